import { entriesWithin } from "../../base/documents.js";
import { inAnyCase } from "../../base/operators.js";
import { quote } from "../../base/text.js";
import { inputOf } from "../../memory/entry.js";
import type { Sought } from "../../memory/sought.js";
import type { ResultTable } from "../../results/table.js";
import { turnContext } from "../access/policy.js";
import type { AnswerPlan } from "../answering/plan.js";
import { memoryUnder } from "../teaching/services.js";
import { isOfMetrics, RUN_MQL } from "./plans.js";
import type { Watching } from "./services.js";

const MAX_SOUGHT = 10;
/**
 * The warnings which say that a query misses rows because the data is now written differently.
 * A value or a field that is merely absent is not among them: that is what a true all-clear looks like.
 */
const STALE_QUERY = new Set(["misspelt-value", "spellings", "type-mismatch", "unlike-types", "unix-unit"]);

/** Sentences on why a result may be missing rows that it would once have found. */
export function staleWarnings(results: ResultTable[]): string[] {
  return results.flatMap(({ warnings }) =>
    warnings.filter(({ code }) => STALE_QUERY.has(code)).map(({ forReader }) => forReader),
  );
}

/** The same from the data itself, since warnings go by a sample that may be older than the change. */
export async function respeltValues(watching: Watching, plan: AnswerPlan): Promise<string[]> {
  const { services, question, signal } = watching;
  const { live } = await memoryUnder(services, question.policy, { signal });
  const sought = (await live.fitOf(plan)).sought.filter(({ condition }) => typeof condition === "string");
  const sentences = new Set<string>();
  for (const each of sought.slice(0, MAX_SOUGHT)) {
    const other = (await spellingsOf(watching, each)).find(
      (spelling) => !sought.some(({ text }) => text === spelling),
    );
    if (other)
      sentences.add(
        `The query looks for ${quote(each.text)}, but ${each.collection}.${each.path} has ${quote(other)}.`,
      );
  }
  return [...sentences];
}

async function spellingsOf(
  { services: { tools }, question, signal }: Watching,
  { collection, path, text }: Sought,
): Promise<string[]> {
  const condition = inAnyCase(text);
  const filter = { [path]: condition };
  const turn = { ...turnContext(question.policy, question.id), asker: question.asker };
  const result = await tools.execute(
    RUN_MQL,
    { operation: "distinct", collection, distinct_field: path, filter },
    { signal, turn },
  );
  const values = [...entriesWithin(tools.tablesOf(RUN_MQL, result).map(({ rows }) => rows))].map(
    ([, value]) => value,
  );
  return values.filter(
    (value): value is string => typeof value === "string" && new RegExp(condition.$regex, "i").test(value),
  );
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
