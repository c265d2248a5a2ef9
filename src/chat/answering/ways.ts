import { DateTime } from "luxon";
import { isDrawnOtherwise } from "../../memory/drawn.js";
import { approvedAt, type Example, type Lesson, rowsMark } from "../../memory/entry.js";
import { awaitsBaseline } from "../../memory/holds.js";
import type { Fit } from "../../memory/inspector.js";
import type { Obstacle } from "../../memory/obstacle.js";
import { checkBefore } from "../../memory/replay/check.js";
import { matchPattern } from "../../memory/replay/patterns.js";
import { type Reading, readQuestion } from "../../metrics/reading/read.js";
import { literal } from "../port/reply.js";
import type { Known } from "../teaching/services.js";
import { vouchersOf } from "../teaching/vouchers.js";
import type { Question } from "../turns/outcome.js";
import type { AnswerPlan } from "./plan.js";

type Asked = Pick<Question, "text" | "platform">;

/** A plan that is ready to run, with what is needed to judge its result. */
export interface Found {
  plan: AnswerPlan;
  /** What a vote on its answer is about. */
  lesson: Lesson;
  example?: Example;
  /** How the example's own queries fit today. */
  fit?: Fit;
  /** Whether a result of nothing is in doubt. */
  doubtsZero?: boolean;
}

/** Memory has an answer to these very words, and it must not be replayed. */
export interface Blocked {
  example: Example;
  obstacle: Obstacle;
}

type Way = (asked: Asked, known: Known) => Promise<Found | Blocked | undefined>;

const REDEFINED =
  "This query was approved before a definition that it rests on changed. It follows today's definitions, and a thumbs-up approves it again.";

const verifiedQuestion: Way = async (asked, { recall, inspector }) => {
  const example = await recall.sameQuestion(asked.text);
  if (!example) return undefined;
  const checked = await checkBefore(example, recall, inspector);
  // A definition outranks an approval, so the ways that use it get their turn.
  if (checked.obstacle?.code === "defined") return undefined;
  if (!checked.fit) return { example, obstacle: checked.obstacle };
  const label = labelOf(example, asked.platform, inspector.database.timeZone, checked.fit);
  const { question, earlier, reads, rows } = example;
  const calls = inspector.callsOf(example);
  return {
    plan: { kind: "verified", calls, example: example._id, label },
    lesson: { scope: recall.scope.write, question, earlier, calls, reads, rows, learnedAt: new Date() },
    example,
    fit: checked.fit,
  };
};

const verifiedPattern: Way = async (asked, { recall, inspector }) => {
  const match = await matchPattern(asked.text, recall, inspector);
  if (!match) return undefined;
  const { example, fit, lesson, fillings, borrows } = match;
  const values = fillings.map(({ slot, typed, value }) => (slot.kind === "value" ? value : typed));
  const label = labelOf(example, asked.platform, inspector.database.timeZone, fit);
  const text = `${label.text} Filled in: ${literal(values.join(", "))}.`;
  const plan: AnswerPlan = {
    kind: "pattern",
    calls: lesson.calls,
    example: example._id,
    label: { ...label, text },
  };
  return { plan, lesson, example, fit, doubtsZero: borrows };
};

const readWords: Way = async ({ text }, known) => {
  const reading = await readQuestion(text, {
    database: known.inspector.database,
    hide: known.inspector.hide,
  });
  const isPlan = reading.calls && reading.request && (await isOffered(reading, known));
  return isPlan && known.recall.correctionsOf(text).length === 0 ? foundBy(text, reading, known) : undefined;
};

/** The ways to answer from memory, in the order that they are tried. The reader comes next, and the model last. */
export const VERIFIED_WAYS: Way[] = [verifiedQuestion, verifiedPattern];
/** The ways that give a plan which a schedule can keep. */
export const WAYS: Way[] = [...VERIFIED_WAYS, readWords];

export async function isOffered({ calls }: Reading, { inspector: { tools, hide } }: Known): Promise<boolean> {
  const tool = tools.get(calls[0]?.tool ?? "");
  // The reader knows only the metrics that are offered, so their own tools need no second look.
  const isOfMetrics = tool?.name === "query_metrics" || tool?.name === "explain_change";
  return tool !== undefined && (isOfMetrics || ((await tool.offered?.(hide)) ?? true));
}

export function foundBy(question: string, reading: Reading, { recall, inspector }: Known): Found {
  const calls = reading.calls.map(({ tool, input }) => ({ tool, input: JSON.stringify(input) }));
  const lesson = {
    scope: recall.scope.write,
    question,
    earlier: [],
    calls,
    reads: [],
    rows: rowsMark(inspector.hide),
    learnedAt: new Date(),
  };
  return { plan: { kind: "metric", calls, label: { text: "" } }, lesson };
}

/** Says who vouched for a replay. Only people of the asker's own platform can be named. */
export function labelOf(
  example: Example,
  platform: string,
  timeZone: string,
  fit?: Fit,
): AnswerPlan["label"] {
  if (fit && isRedefined(example, fit)) return { text: REDEFINED };
  const { by, origin } = vouchersOf(example, platform);
  return {
    text: `Live result of a verified query${origin ? ` ${origin}` : ""}.`,
    verified: { by, on: DateTime.fromMillis(approvedAt(example), { zone: timeZone }).toISODate() ?? "" },
  };
}

export function isRedefined(example: Example, { meaning, drawn }: Fit): boolean {
  const isChanged = (meaning ?? "") !== (example.meaning ?? "") || isDrawnOtherwise(example.drawn, drawn);
  return isChanged && !awaitsBaseline(example);
}
