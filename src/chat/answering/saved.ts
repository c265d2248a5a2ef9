import { holdOn } from "../../memory/holds.js";
import { obstacleText } from "../../memory/obstacle.js";
import { checkBefore, doubtsOf, newDoubt } from "../../memory/replay/check.js";
import type { ResultTable } from "../../results/table.js";
import type { Policy } from "../access/policy.js";
import { type Known, memoryUnder } from "../teaching/services.js";
import { NEW_CONVERSATION } from "../turns/history.js";
import type { Outcome, Question } from "../turns/outcome.js";
import { Attempt } from "./attempt.js";
import type { AnswerPlan } from "./plan.js";
import { runCalls } from "./replay.js";
import type { AnsweringServices } from "./services.js";
import { isRedefined, labelOf, WAYS } from "./ways.js";

/** The obstacles that arise with time, and say nothing against the query that was approved. */
const HOLDS = new Set<unknown>([
  "note",
  "rule",
  "note_removed",
  "defined",
  "changed",
  "missing",
  "disputed",
  "corrected",
]);
const UNVOUCHED = { text: "Live result of the query that this was set up with." };

/**
 * How a question is answered with no model, or why not as a clause. Undefined if only the model knows it.
 * `ignoreHolds` gives a verified question's queries even if notes or the data have changed since.
 */
export async function planFor(
  services: AnsweringServices,
  question: Pick<Question, "text" | "policy" | "platform">,
  { ignoreHolds = false } = {},
): Promise<AnswerPlan | { obstacle: string } | undefined> {
  const known = await memoryUnder(services, question.policy);
  for (const way of WAYS) {
    const found = await way(question, known);
    if (!found) continue;
    if ("plan" in found) return found.plan;
    const { example, obstacle } = found;
    if (!ignoreHolds || example.obstacle || !HOLDS.has(obstacle.code))
      return { obstacle: obstacleText(obstacle) };
    const label = labelOf(example, question.platform, services.timeZone);
    return { kind: "verified", calls: known.live.callsOf(example), example: example._id, label };
  }
  return undefined;
}

/**
 * Runs a plan as it is, whatever memory has learned since. It has its badge only while a replay would.
 * Throws if the database stays out of reach.
 */
export async function runPlan(
  services: AnsweringServices,
  plan: AnswerPlan,
  asked: Pick<Question, "id" | "policy"> & Partial<Question>,
  { signal }: { signal: AbortSignal },
): Promise<{ outcome: Outcome; tables: ResultTable[] }> {
  const attempt = new Attempt(
    services,
    { text: "", platform: "", conversation: NEW_CONVERSATION, ...asked },
    signal,
  );
  attempt.begin(plan.kind === "metric" ? "metric" : "memory");
  const error = await runCalls(attempt, plan.calls);
  const tables = attempt.transcript.shownTables();
  if (error) return { outcome: attempt.failed(error), tables };
  if (!plan.example) return { outcome: attempt.answered(plan.label), tables };

  const known = await memoryUnder(services, asked.policy, attempt.context);
  const isVouched = await earnsBadge(plan, tables, known);
  const isOwn =
    isVouched &&
    plan.kind === "verified" &&
    known.recall.peek(plan.example)?.scope === asked.policy.scope.write;
  const outcome = attempt.answered(isVouched ? plan.label : UNVOUCHED);
  return { outcome: { ...outcome, replayed: { id: plan.example, isOwn } }, tables };
}

async function earnsBadge(
  plan: AnswerPlan,
  tables: ResultTable[],
  { recall, live }: Known,
): Promise<boolean> {
  const example = recall.peek(plan.example ?? "");
  if (example?.kind !== "example") return false;
  const checked = await checkBefore(example, recall, live);
  if (!checked.fit || isRedefined(example, checked.fit)) return false;
  const fit = plan.kind === "verified" ? checked.fit : await live.fitOf(plan);
  return !newDoubt(example, await doubtsOf(fit, tables, live), tables);
}

export type PlanStanding = "sound" | "withdrawn" | "gone" | "replaced" | "disputed" | "held";

/** What has become of the example that a plan came from. "gone" is forgotten, or hidden from this policy. */
export async function standingOf(
  services: AnsweringServices,
  plan: AnswerPlan,
  policy: Policy,
): Promise<PlanStanding> {
  if (!plan.example) return "sound";
  const { recall, live } = await memoryUnder(services, policy);
  const example = recall.peek(plan.example);
  if (example?.kind !== "example") return "gone";
  // Values are left out of this test: one that is no longer stored must not end a watch.
  if (!(await live.readsNothingHidden(plan))) return "gone";
  const code = (recall.obstacleTo(example) ?? (await holdOn(example, recall, live)))?.code;
  if (code === "withdrawn" || code === "replaced") return code;
  if (code === "disputed" || code === "corrected") return "disputed";
  return code ? "held" : "sound";
}
