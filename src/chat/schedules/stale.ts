import { quote } from "../../base/text.js";
import { inputOf } from "../../memory/entry.js";
import type { Live } from "../../memory/live.js";
import type { ResultTable } from "../../tools/table.js";
import type { Plan } from "../answering/plan.js";
import { RUN_MQL } from "./plans.js";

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
export async function respeltValues(live: Live, plan: Plan): Promise<string[]> {
  // A metric's own filter shows only in the queries that it compiles to.
  const requests = await Promise.all(
    plan.calls.map((call) => live.tools.readsOf(call.tool, inputOf(call), live.hide)),
  );
  const calls = requests.flat().map((request) => ({ tool: RUN_MQL, input: JSON.stringify(request ?? {}) }));
  const sentences: string[] = [];
  for (const sought of await live.absent((await live.fitOf({ calls })).sought, false)) {
    const spelling = await live.spellingAt(sought, sought.text);
    if (!spelling) continue;
    const { collection, path, text } = sought;
    sentences.push(
      `The query looks for ${quote(text)}, but ${collection}.${path} now has ${quote(spelling)}.`,
    );
  }
  return sentences;
}
