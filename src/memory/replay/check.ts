import { type Baseline, type Example, inputOf, type Lesson } from "../entry.js";
import { holdOn, sentencesAbout } from "../holds.js";
import type { Fit, Inspector } from "../inspector.js";
import type { Obstacle } from "../obstacle.js";
import { pointsTo } from "../query/pointing.js";
import { hasUnstatedDate } from "../query/sources.js";
import type { Recall } from "../recall.js";
import { unusedTerms } from "../terms.js";
import type { Doubt } from "./doubts.js";

/** Why an example cannot be replayed now, going by memory and the schema. Without an obstacle, how it fits. */
export async function checkBefore(
  example: Example,
  recall: Recall,
  inspector: Inspector,
): Promise<{ obstacle: Obstacle; fit?: undefined } | { fit: Fit; obstacle?: undefined }> {
  const obstacle =
    recall.obstacleTo(example) ??
    example.obstacle ??
    faultOf(example, inspector) ??
    (await holdOn(example, recall, inspector));
  if (obstacle) return { obstacle };
  const fit = await inspector.fitSince(example);
  if (fit.misfit) return { obstacle: fit.misfit };
  // An imported example had no turn in which its dates were judged.
  const isDated =
    !example.doubts &&
    example.calls.some((call) => hasUnstatedDate(inputOf(call), example.question, fit.fixedDates));
  return isDated ? { obstacle: { code: "fixed_date" } } : { fit };
}

/** Checks what a turn would have checked, since an imported example had no turn. */
function faultOf(example: Example, { tools, database }: Inspector): Obstacle | undefined {
  if (example.calls.some(({ tool }) => !tools.get(tool)?.replayable)) return { code: "other_tools" };
  const inputs = example.calls.map(inputOf);
  if (inputs.some(({ show }) => show?.reusable === false)) return { code: "momentary" };
  const code = pointsTo(example.question, inputs, database.definitions);
  return code && { code };
}

/** What an approval at this moment would record. */
export async function baselineOf(
  lesson: Lesson,
  { meaning, drawn }: Fit,
  doubts: Doubt[] | undefined,
  recall: Recall,
  inspector: Inspector,
): Promise<Baseline> {
  const { notes, rules } = await sentencesAbout(lesson, recall, inspector);
  return {
    doubts: doubts?.map(({ mark }) => mark),
    unsettled: doubts?.flatMap(({ mark, warning }) => (warning ? mark : [])),
    meaning,
    drawn,
    notes: notes.map(({ _id }) => _id),
    rules: rules.map(({ _id }) => _id),
    terms: unusedTerms(lesson, inspector.database.definitions),
  };
}
