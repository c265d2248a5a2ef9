import { randomUUID } from "node:crypto";
import { BSON, type Document } from "mongodb";
import { z } from "zod";
import { describeIssues, MangoError, messageOf } from "../base/errors.js";
import type { FileRecord } from "../base/records.js";
import { operatorPolicy, type Policy, turnContext } from "../chat/access/policy.js";
import { answer } from "../chat/answering/answer.js";
import type { CommandServices } from "../chat/commands/services.js";
import { NEW_CONVERSATION } from "../chat/turns/history.js";
import type { Outcome } from "../chat/turns/outcome.js";
import { SAVE_NOTE } from "../memory/tools.js";
import type { QueryResult } from "../mongo/language/query.js";
import type { Table } from "../render/table/table.js";
import { tabulate } from "../render/table/tabulate.js";
import { ToolRegistry } from "../tools/registry.js";
import { haveSameValues } from "./compare.js";

const caseSchema = z
  .object({
    question: z.string().trim().min(1),
    request: z.looseObject({}).nullish(),
    rows: z.array(z.looseObject({})).nullish(),
    ordered: z.boolean().nullish(),
  })
  .refine(({ request, rows }) => request ?? rows, 'needs "request" or "rows"');

export interface Trial {
  line: number;
  question: string;
  correct: boolean;
  expected: Table;
  outcome: Outcome;
}

/** Asks each case in a new thread, and stores nothing. A case that cannot be read is yielded as a problem. */
export async function* evaluate(
  liveServices: CommandServices,
  records: FileRecord[],
  useMemory: boolean,
): AsyncIterable<Trial | { line: number; problem: string }> {
  const services = {
    ...liveServices,
    tools: withoutSaving(liveServices.tools),
    quotas: liveServices.quotas.withoutBudget(),
  };
  const live = operatorPolicy(services.access);
  const policy = useMemory ? live : { ...live, scope: { ...live.scope, read: [] } };

  for (const record of records) {
    const { line } = record;
    const read =
      "problem" in record
        ? record
        : await readCase(services, policy, record.value).catch((error: unknown) => ({
            problem: messageOf(error),
          }));
    if ("problem" in read) {
      yield { line, problem: read.problem };
      continue;
    }
    const { question, expected, ordered } = read;
    const outcome = await answer(services, {
      id: randomUUID(),
      platform: "terminal",
      text: question,
      policy,
      conversation: NEW_CONVERSATION,
    });
    const { status, tables } = outcome.reply;
    const correct =
      status === "answered" &&
      tables.some((table) => !table.truncated && haveSameValues(expected, table, ordered));
    yield { line, question, correct, expected, outcome };
  }
}

async function readCase(
  services: CommandServices,
  policy: Policy,
  value: unknown,
): Promise<{ question: string; expected: Table; ordered: boolean }> {
  const parsed = caseSchema.safeParse(value);
  if (!parsed.success) throw new MangoError(describeIssues(parsed.error));
  const { question, request, rows, ordered } = parsed.data;
  const documents = rows
    ? (BSON.EJSON.deserialize(rows, { relaxed: false }) as Document[])
    : await rowsOf(services, policy, request ?? {});
  return { question, expected: tabulate(documents, services.timeZone), ordered: ordered ?? false };
}

async function rowsOf({ mongoTools }: CommandServices, policy: Policy, request: object): Promise<Document[]> {
  // Only a shown query returns more than a preview's rows.
  const input = { ...request, show: { title: "Expected" } };
  const { data, error } = await mongoTools.execute("run_mql", input, { turn: turnContext(policy) });
  if (error !== undefined) throw new MangoError(`its request failed: ${error}`);
  const { rows, truncated } = data as QueryResult;
  if (truncated) throw new MangoError("its request returns too many rows to compare");
  return rows;
}

/** The model sees the same tools as in a real turn, but its notes go nowhere. */
function withoutSaving(tools: ToolRegistry): ToolRegistry {
  const discard = { handler: () => ({ id: "0" }) };
  return new ToolRegistry().addMany(
    tools.list().map((tool) => (tool.name === SAVE_NOTE ? { ...tool, ...discard } : tool)),
  );
}
