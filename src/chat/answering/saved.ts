import { holdOn } from "../../memory/holds.js";
import { obstacleText } from "../../memory/obstacle.js";
import { checkBefore } from "../../memory/replay/check.js";
import { type Doubt, doubtsOf, verdictOn, warningsOf } from "../../memory/replay/doubts.js";
import { noveltiesSince } from "../../memory/replay/survey.js";
import { warningOf } from "../../mongo/spoilers/spoiler.js";
import type { ResultTable } from "../../results/table.js";
import type { Policy } from "../access/policy.js";
import { memoryUnder } from "../teaching/services.js";
import { NEW_CONVERSATION } from "../turns/history.js";
import type { Outcome, Question } from "../turns/outcome.js";
import { Attempt } from "./attempt.js";
import type { AnswerPlan } from "./plan.js";
import { runCalls } from "./replay.js";
import type { AnsweringServices } from "./services.js";
import { isRedefined, WAYS } from "./ways.js";

const UNVOUCHED = { text: "Live result of the query that this was set up with." };

/** How a question is answered with no model, or why not as a clause. Undefined if only the model knows it. */
export async function planFor(
  services: AnsweringServices,
  question: Pick<Question, "text" | "policy" | "platform">,
): Promise<AnswerPlan | { obstacle: string } | undefined> {
  const known = await memoryUnder(services, question.policy);
  for (const way of WAYS) {
    const found = await way(question, known);
    if (found) return "plan" in found ? found.plan : { obstacle: obstacleText(found.obstacle) };
  }
  return undefined;
}

export interface PlanResult {
  outcome: Outcome;
  tables: ResultTable[];
  /** What the first call gave. */
  data?: unknown;
  /** Its warnings, and what the data has against it, apart from what a teacher has accepted. */
  doubts: Doubt[];
}

/**
 * Runs a plan as it is, whatever memory has learned since. It has its badge only while a replay would.
 * `survey` is that of the data when the plan was saved. Throws if the database stays out of reach.
 */
export async function runPlan(
  services: AnsweringServices,
  plan: AnswerPlan,
  asked: Pick<Question, "id" | "policy"> & Partial<Question>,
  { signal, survey }: { signal: AbortSignal; survey?: string | undefined },
): Promise<PlanResult> {
  const question = { text: "", platform: "", conversation: NEW_CONVERSATION, ...asked };
  const attempt = new Attempt(services, question, signal);
  attempt.begin(plan.kind === "metric" ? "metric" : "memory");
  const error = await runCalls(attempt, plan.calls);
  const tables = attempt.transcript.shownTables();
  if (error)
    return {
      outcome: attempt.failed(error),
      tables,
      doubts: warningsOf([{ warnings: attempt.withheld().map(warningOf) }]),
    };

  const { recall, inspector } = await memoryUnder(services, asked.policy, attempt.context);
  const entry = recall.peek(plan.example ?? "");
  const example = entry?.kind === "example" ? entry : undefined;
  const fit = await inspector.fitOf(plan);
  const inData = await noveltiesSince(
    example?.survey ?? survey,
    { ...plan, question: question.text },
    fit,
    inspector,
  );
  const doubts = [...warningsOf(tables), ...inData].filter(({ mark }) => !example?.accepted?.includes(mark));
  if (!plan.example)
    return {
      outcome: attempt.answered(plan.label),
      tables,
      doubts,
      data: attempt.transcript.calls[0]?.result?.data,
    };

  const checked = example && doubts.length === 0 && (await checkBefore(example, recall, inspector)).fit;
  const isVouched =
    checked &&
    !isRedefined(example, checked) &&
    !verdictOn(example, await doubtsOf(fit, tables, inspector), tables).obstacle;
  const isOwn = isVouched === true && plan.kind === "verified" && example?.scope === asked.policy.scope.write;
  const outcome = attempt.answered(isVouched ? plan.label : UNVOUCHED);
  return { outcome: { ...outcome, replayed: { id: plan.example, isOwn } }, tables, doubts };
}

export type PlanStanding = "sound" | "withdrawn" | "gone" | "replaced" | "disputed" | "held";

/** What has become of the example that a plan came from. "gone" is forgotten, or hidden from this policy. */
export async function standingOf(
  services: AnsweringServices,
  plan: AnswerPlan,
  policy: Policy,
): Promise<PlanStanding> {
  if (!plan.example) return "sound";
  const { recall, inspector } = await memoryUnder(services, policy);
  const example = recall.peek(plan.example);
  if (example?.kind !== "example") return "gone";
  // Values are left out of this test: one that is no longer stored must not end a watch.
  if (!(await inspector.readsNothingHidden(plan))) return "gone";
  const code = (recall.obstacleTo(example) ?? (await holdOn(example, recall, inspector)))?.code;
  if (code === "withdrawn" || code === "replaced") return code;
  if (code === "disputed" || code === "corrected") return "disputed";
  return code ? "held" : "sound";
}
