import { standIns } from "../base/attributes.js";
import { quote } from "../base/text.js";
import type { Access } from "../chat/access/access.js";
import { hideInScope } from "../chat/access/policy.js";
import { attributesReadBy } from "../definitions/personal.js";
import { type Example, isVerified, SHARED_SCOPE, wordingOf } from "../memory/entry.js";
import type { Memory } from "../memory/memory.js";
import type { Database } from "../mongo/database.js";
import { type ResultTable, UNTITLED } from "../results/table.js";
import type { Hide, ToolContext } from "../tools/context.js";
import type { ToolRegistry } from "../tools/registry.js";

/** The database, and its own tools. */
export interface Checked {
  database: Database;
  mongoTools: ToolRegistry;
}

export interface Team extends Checked {
  memory: Memory;
  access: Access;
}

/** A verified question's queries, with the policy of the place where it was verified. */
export interface Verified {
  subject: string;
  example: Example;
  calls: { tool: string; input: Record<string, unknown> }[];
  hide: Hide;
}

/** Leaves out the calls that cannot run without their turn: a team's own tools, the web, and attached lists. */
export async function verifiedQuestions({ memory, access, mongoTools, database }: Team): Promise<Verified[]> {
  const verified: Verified[] = [];
  for await (const example of memory.all()) {
    if (example.kind !== "example" || !isVerified(example)) continue;
    const calls = example.calls
      .filter(({ tool, input }) => mongoTools.get(tool)?.replayable && !input.includes('"$column"'))
      .map(({ tool, input }) => ({ tool, input: JSON.parse(input) as Record<string, unknown> }));
    const me = standIns(calls.flatMap(({ input }) => attributesReadBy(input, database.definitions)));
    const hide = { ...hideInScope(access, example.scope), me };
    if (calls.length > 0)
      verified.push({ subject: `question ${quote(wordingOf(example))}`, example, calls, hide });
  }
  return verified;
}

/** The tables of the calls, or the first error. */
export async function runCalls(
  { mongoTools }: Checked,
  { calls, hide }: Pick<Verified, "calls" | "hide">,
  now: Date,
): Promise<ResultTable[] | string> {
  const turn: ToolContext["turn"] = { id: "check", hide, scope: SHARED_SCOPE, now, urls: new Set() };
  const tables: ResultTable[] = [];
  for (const { tool, input } of calls) {
    // Without `show`, a query gives only its first hundred rows.
    const result = await mongoTools.execute(
      tool,
      { ...input, show: input.show ?? { title: UNTITLED } },
      { turn },
    );
    if (result.error !== undefined) return result.error;
    tables.push(...mongoTools.tablesOf(tool, result));
  }
  return tables;
}
