import { randomUUID } from "node:crypto";
import { BSON, type Document } from "mongodb";
import { z } from "zod";
import { isDocument } from "../base/documents.js";
import { describeIssues, MangoError, messageOf } from "../base/errors.js";
import type { FileRecord } from "../base/records.js";
import { operatorPolicy, type Policy, turnContext } from "../chat/access/policy.js";
import { answer } from "../chat/answering/answer.js";
import type { CommandServices } from "../chat/commands/services.js";
import { replyTableOf } from "../chat/port/reply.js";
import { NEW_CONVERSATION } from "../chat/turns/history.js";
import type { Outcome } from "../chat/turns/outcome.js";
import { inputOf, isVerified, needsContext } from "../memory/entry.js";
import { entryOf } from "../memory/file-format.js";
import { SAVE_NOTE } from "../memory/tools.js";
import type { Table } from "../render/table/table.js";
import { tabulate } from "../render/table/tabulate.js";
import { ToolRegistry } from "../tools/registry.js";
import { haveSameValues, isNearMiss } from "./compare.js";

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
  /** "near": the right values, but with further columns or rounded. */
  verdict: "correct" | "near" | "wrong";
  expected: Table[];
  outcome: Outcome;
}

interface Case {
  question: string;
  expected: Table[];
  ordered: boolean;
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
    if (!read) continue;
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
    const whole = status === "answered" ? tables.filter(({ truncated }) => !truncated) : [];
    const isMet = (...tests: (typeof haveSameValues)[]): boolean =>
      expected.every((wanted) => whole.some((table) => tests.some((test) => test(wanted, table, ordered))));
    const verdict = isMet(haveSameValues) ? "correct" : isMet(haveSameValues, isNearMiss) ? "near" : "wrong";
    yield { line, question, verdict, expected, outcome };
  }
}

/** Undefined for an entry of an export that makes no case, such as a note. */
async function readCase(
  services: CommandServices,
  policy: Policy,
  value: unknown,
): Promise<Case | undefined> {
  if (
    isDocument(value) &&
    ("format" in value || "tool_name" in value || "text" in value) &&
    !value.request &&
    !value.rows
  ) {
    const entry = entryOf(value, new Date());
    if (
      entry.kind === "note" ||
      !isVerified(entry) ||
      entry.replacedBy ||
      entry.frozen ||
      needsContext(entry)
    )
      return undefined;
    if (entry.calls.some(({ tool }) => !services.mongoTools.get(tool)?.tables)) return undefined;
    const tables = await Promise.all(
      entry.calls.map((call) => tablesOf(services, policy, call.tool, inputOf(call))),
    );
    return { question: entry.question, expected: tables.flat(), ordered: false };
  }
  const parsed = caseSchema.safeParse(value);
  if (!parsed.success) throw new MangoError(describeIssues(parsed.error));
  const { question, request, rows, ordered } = parsed.data;
  const expected = rows
    ? [tabulate(BSON.EJSON.deserialize(rows, { relaxed: false }) as Document[], services.timeZone)]
    : await tablesOf(services, policy, "run_mql", request ?? {});
  return { question, expected, ordered: ordered ?? false };
}

async function tablesOf(
  { mongoTools, timeZone }: CommandServices,
  policy: Policy,
  tool: string,
  input: object,
): Promise<Table[]> {
  // Only a shown query returns more than a preview's rows.
  const result = await mongoTools.execute(
    tool,
    { ...input, show: { title: "Expected" } },
    { turn: turnContext(policy) },
  );
  if (result.error !== undefined) throw new MangoError(`its request failed: ${result.error}`);
  const tables = mongoTools.tablesOf(tool, result);
  if (tables.some(({ truncated }) => truncated))
    throw new MangoError("its request returns too many rows to compare");
  return tables.map((table) => replyTableOf(table, timeZone));
}

/** The model sees the same tools as in a real turn, but its notes go nowhere. */
function withoutSaving(tools: ToolRegistry): ToolRegistry {
  const discard = { handler: () => ({ id: "0" }) };
  return new ToolRegistry().addMany(
    tools.list().map((tool) => (tool.name === SAVE_NOTE ? { ...tool, ...discard } : tool)),
  );
}
