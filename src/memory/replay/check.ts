import { hashOf } from "../../base/hash.js";
import { quote } from "../../base/text.js";
import type { ResultTable } from "../../results/table.js";
import { type Baseline, type Example, inputOf, type Lesson } from "../entry.js";
import { holdOn, sentencesAbout } from "../holds.js";
import type { Fit, Live } from "../live.js";
import type { Obstacle } from "../obstacle.js";
import { pointsTo } from "../query/pointing.js";
import { hasUnstatedDate } from "../query/sources.js";
import type { Recall } from "../recall.js";
import type { Sought } from "../sought.js";
import { unusedTerms } from "../terms.js";

/** Something about a result that calls it into question. */
export interface Doubt {
  /** The same whenever the same fault recurs. */
  mark: string;
  obstacle: { code: "warned" | "value_gone" | "zero"; detail: string };
}

/** Why an example cannot be replayed now, going by memory and the schema. Without an obstacle, how it fits. */
export async function checkBefore(
  example: Example,
  recall: Recall,
  live: Live,
): Promise<{ obstacle: Obstacle; fit?: undefined } | { fit: Fit; obstacle?: undefined }> {
  const obstacle =
    recall.obstacleTo(example) ??
    example.obstacle ??
    faultOf(example, live) ??
    (await holdOn(example, recall, live));
  if (obstacle) return { obstacle };
  const fit = await live.fitSince(example);
  return fit.misfit ? { obstacle: fit.misfit } : { fit };
}

/** Checks what a turn would have checked, since an imported example had no turn. */
function faultOf(example: Example, { tools }: Live): Obstacle | undefined {
  if (example.calls.some(({ tool }) => !tools.get(tool)?.replayable)) return { code: "other_tools" };
  const inputs = example.calls.map(inputOf);
  if (inputs.some(({ show }) => show?.reusable === false)) return { code: "momentary" };
  const code = pointsTo(example.question, inputs);
  if (code) return { code };
  const isDated = !example.doubts && inputs.some((input) => hasUnstatedDate(input, example.question));
  return isDated ? { code: "fixed_date" } : undefined;
}

/** The values that a result looked for in vain, and its warnings. */
export async function doubtsOf(
  { sought, unplaced = [] }: Fit,
  tables: ResultTable[],
  live: Live,
): Promise<Doubt[]> {
  const hasZero = tables.some(({ isEmpty }) => isEmpty);
  const isProven = tables.every(
    ({ rows, isEmpty }) => !isEmpty && (rows.length > 1 || Object.values(rows[0] ?? {}).some(isFigure)),
  );
  const absent = await live.absent(
    sought.filter(({ isRequired }) => !(isRequired && isProven)),
    hasZero,
  );
  return [
    ...absent.map(absenceOf),
    ...(hasZero ? unplaced : []).map((text): Doubt => ({
      mark: hashOf(text, 12),
      obstacle: { code: "zero", detail: quote(text) },
    })),
    ...tables.flatMap(({ warnings }) =>
      warnings.map(({ code, subject, forReader }): Doubt => ({
        mark: hashOf([code, subject], 12),
        obstacle: { code: "warned", detail: forReader },
      })),
    ),
  ];
}

function absenceOf({ collection, path, text }: Sought): Doubt {
  return {
    mark: hashOf([collection, path, text], 12),
    obstacle: { code: "value_gone", detail: `${quote(text)} in ${collection}.${path}` },
  };
}

/** The doubt that a replay would meet, as far as that is known without running it. */
export async function doubtAhead(
  example: Example,
  { sought }: Fit,
  live: Live,
): Promise<Obstacle | undefined> {
  const absent = example.doubts ? (await live.absent(sought, false)).map(absenceOf) : [];
  return newDoubt(example, absent, []) ?? (example.isDoubted ? { code: "doubted" } : undefined);
}

function isFigure(value: unknown): boolean {
  return Boolean(value) && !Array.isArray(value);
}

/** The first doubt that an example did not have when it was approved. With no baseline, only a zero is doubted. */
export function newDoubt(
  { doubts: known }: Baseline,
  doubts: Doubt[],
  tables: ResultTable[],
): Obstacle | undefined {
  if (known) return doubts.find(({ mark }) => !known.includes(mark))?.obstacle;
  const hasZero = tables.some(({ isEmpty }) => isEmpty);
  return doubts.find(({ obstacle }) => hasZero && obstacle.code !== "warned")?.obstacle;
}

/** What an approval at this moment would record. */
export async function baselineOf(
  lesson: Lesson,
  { meaning, drawn }: Fit,
  doubts: Doubt[] | undefined,
  recall: Recall,
  live: Live,
): Promise<Baseline> {
  const { notes, rules } = await sentencesAbout(lesson, recall, live);
  return {
    doubts: doubts?.map(({ mark }) => mark),
    meaning,
    drawn,
    notes: notes.map(({ _id }) => _id),
    rules: rules.map(({ _id }) => _id),
    terms: unusedTerms(lesson, live.database.definitions),
  };
}
