import { isDeepStrictEqual } from "node:util";
import { type Baseline, type Example, inputOf, rowsMark, type SavedCall } from "../../memory/entry.js";
import { awaitsBaseline } from "../../memory/holds.js";
import { type Obstacle, obstacleText } from "../../memory/obstacle.js";
import { baselineOf } from "../../memory/replay/check.js";
import { type Doubt, doubtsOf, type Verdict, verdictOn } from "../../memory/replay/doubts.js";
import { noveltiesSince, surveyOf } from "../../memory/replay/survey.js";
import { UNTITLED } from "../../results/table.js";
import { literal } from "../port/reply.js";
import type { Known } from "../teaching/services.js";
import { hasHistory } from "../turns/history.js";
import type { Outcome } from "../turns/outcome.js";
import type { Attempt } from "./attempt.js";
import type { Found } from "./ways.js";

export const HISTORY_IGNORED = "This answer takes no account of earlier messages.";

/** An answer, or else why not. With both, the answer is fit to show only where the model cannot be asked. */
export type Replayed = { outcome: Outcome; obstacle?: undefined } | { outcome?: Outcome; obstacle: Obstacle };

/** Runs a plan on live data, and holds the result against what was true when it was approved. */
export async function replay(
  attempt: Attempt,
  found: Found,
  { recall, inspector }: Known,
): Promise<Replayed> {
  const { plan, example } = found;
  attempt.begin(plan.kind === "metric" ? "metric" : "memory");
  const error = await runCalls(attempt, plan.calls);
  if (error && attempt.withheld().length > 0)
    return { obstacle: { code: "spoiled", detail: error }, outcome: attempt.failed(error) };
  if (error) return { obstacle: { code: "failed", detail: error } };

  const tables = attempt.transcript.shownTables();
  const fit =
    (plan.kind === "verified" && found.fit) || (await attempt.patiently(() => inspector.fitOf(found.lesson)));
  const doubts = await attempt.patiently(() => doubtsOf(fit, tables, inspector));
  const baseline = await attempt.patiently(() => baselineOf(found.lesson, fit, doubts, recall, inspector));
  const lesson = { ...found.lesson, reads: tables.flatMap(({ reads }) => reads), ...baseline };
  const notices = isHistoryExpected(attempt) ? [HISTORY_IGNORED] : [];
  const outcome = { ...attempt.answered({ ...plan.label, notices }), lesson };
  if (!example) return { outcome };

  const inData = await attempt.patiently(() => noveltiesSince(example.survey, found.lesson, fit, inspector));
  const isPattern = plan.kind === "pattern";
  const approved = isPattern ? { ...example, doubts: example.doubts ?? [] } : example;
  const verdict = verdictOn(approved, [...doubts, ...inData], tables);
  const { obstacle, warning } = verdict;
  // Its thumbs-up saves the lesson, and only a thumbs-down reaches the example that it came from.
  const replayed = { id: example._id, isOwn: false };
  const unbadged = (text: string): Outcome => ({
    ...attempt.answered({ text: literal(text), notices }),
    lesson,
    replayed,
  });
  const shown = warning ? unbadged(warnedText(example._id)) : { ...outcome, replayed };
  const unsure = (why: Obstacle): Replayed => ({
    obstacle: why,
    outcome: {
      ...unbadged(`This query was approved, but its result is in doubt: ${obstacleText(why)}.`),
      isUnsure: true,
    },
  });
  if (isPattern) {
    if (found.doubtsZero && tables.some(({ isEmpty }) => isEmpty)) return { obstacle: { code: "copied" } };
    if (obstacle) return unsure(obstacle);
    return { outcome: { ...shown, past: shown.past && { ...shown.past, pattern: example._id } } };
  }

  const isOwn = example.scope === recall.scope.write;
  // Another scope, or a person with other rows, may see other data, so their result says nothing here.
  const seesSame = isOwn && (!recall.scope.person || rowsMark(attempt.question.policy.hide) === example.rows);
  if (seesSame)
    await record(attempt, example, verdict, [
      ...doubts.filter((each) => obstacle ?? each.warning),
      ...inData,
    ]);
  if (obstacle) return unsure(obstacle);
  if (!example.doubts) await setBaseline(attempt, example, baseline);
  if (seesSame && example.survey === undefined) {
    const survey = await attempt.patiently(() => surveyOf(example, fit, inspector));
    await attempt.services.memory.change([example._id], { $set: { survey } });
  }
  if (warning || !plan.label.verified) return { outcome: shown };
  return { outcome: { ...outcome, lesson: undefined, replayed: { ...replayed, isOwn } } };
}

function warnedText(id: string): string {
  return `Live result of an approved query. It is not verified while it draws a warning, unless a teacher keeps it (${id}).`;
}

/** Leaves the doubts for the review to list, and for `keep` to accept. */
async function record(
  { services }: Attempt,
  example: Example,
  { obstacle }: Verdict,
  doubts: Doubt[],
): Promise<void> {
  const $set = { isDoubted: obstacle !== undefined, unsettled: doubts.map(({ mark }) => mark) };
  if (!isDeepStrictEqual($set, { isDoubted: example.isDoubted ?? false, unsettled: example.unsettled ?? [] }))
    await services.memory.change([example._id], { $set });
}

/** An example that never ran here, such as an imported one, takes its first replay as approved. */
function setBaseline(
  { services }: Attempt,
  example: Example,
  { doubts, meaning, drawn, rules, terms }: Baseline,
): Promise<void> {
  const $set = awaitsBaseline(example) ? { doubts, meaning, drawn, rules, terms } : { doubts };
  return services.memory.change([example._id], { $set });
}

/** Runs saved calls side by side, and returns the first error, if any. */
export async function runCalls(attempt: Attempt, calls: SavedCall[]): Promise<string | undefined> {
  const results = await Promise.all(
    calls.map((saved, index) => {
      const input = structuredClone(inputOf(saved));
      const properties = attempt.services.tools.get(saved.tool)?.inputSchema.properties ?? {};
      // An imported query may have no `show`, and would then return only a preview's rows.
      if (saved.tool === "run_mql" || Object.hasOwn(properties, "show")) input.show ??= { title: UNTITLED };
      return attempt.run(`replay_${index}`, saved.tool, input);
    }),
  );
  return results.find(({ error }) => error)?.error;
}

/** With no model, nothing but a follow-up to a metric ever takes account of earlier messages. */
export function isHistoryExpected({ question: { conversation }, services }: Attempt): boolean {
  return hasHistory(conversation) && (services.model !== undefined || !conversation.outsideThread);
}
