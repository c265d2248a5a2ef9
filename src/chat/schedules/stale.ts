import { capitalised } from "../../base/text.js";
import { inputOf } from "../../memory/entry.js";
import { obstacleText } from "../../memory/obstacle.js";
import type { Doubt } from "../../memory/replay/doubts.js";
import type { ResultTable } from "../../results/table.js";
import type { AnswerPlan } from "../answering/plan.js";
import { isOfMetrics } from "./plans.js";
import type { Watching } from "./services.js";

/**
 * The warnings which say that a query misses rows because the data is now written differently.
 * A value or a field that is merely absent is not among them: that is what a true all-clear looks like.
 */
const STALE_QUERY = new Set([
  "misspelt-value",
  "spellings",
  "type-mismatch",
  "unlike-types",
  "unix-unit",
  "two-shapes",
]);

export function makesUnsure({ warning }: Doubt): boolean {
  return !warning || STALE_QUERY.has(warning);
}

export function sentenceOf({ obstacle }: Doubt): string {
  const isSentence = obstacle.code === "warned" || obstacle.code === "spoiled";
  return isSentence ? (obstacle.detail ?? "") : `${capitalised(obstacleText(obstacle))}.`;
}

/**
 * Says what the plan needs that is no longer there. A query on a dropped collection may simply find nothing,
 * and where it fails, its error is worded for the model.
 */
export async function lossOf(
  { services, question }: Watching,
  plan: AnswerPlan,
  results: ResultTable[],
): Promise<string | undefined> {
  if (isOfMetrics(plan) && services.database.definitions.metrics.size === 0)
    return "Its metric is no longer defined.";
  const names = [
    ...plan.calls.map((call) => inputOf(call).collection as unknown),
    ...results.flatMap(({ reads }) => reads.map(({ collection }) => collection)),
  ];
  const reads = [...new Set(names)].flatMap((collection) =>
    typeof collection === "string" ? [{ collection, path: "_id", types: [] }] : [],
  );
  const drift = await services.database.drift(reads, question.policy.hide);
  return drift?.code === "collection-unavailable" ? "A collection that it reads is gone." : undefined;
}
