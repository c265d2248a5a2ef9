import { z } from "zod";
import { describeIssues, MangoError } from "../base/errors.js";
import { NO_DEFINITIONS } from "../definitions/definitions.js";
import { FORMAT, newerFormatError } from "../store/format.js";
import { type Entry, type Example, inputOf, newExample, newNote, SHARED, type Vote } from "./entry.js";
import { OBSTACLE_CODES } from "./obstacle.js";
import { baselineAsOf, upgradedExport } from "./upgrades.js";

const MAX_CALL_CHARS = 64 * 1024;

const words = z.string().trim().min(1).max(8_000);
const instant = z.iso.datetime({ offset: true }).transform((text) => new Date(text));
const callInput = z
  .custom<object>((value) => value?.constructor === Object, "expected an object of arguments")
  .transform((input) => JSON.stringify(input))
  .refine((json) => json.length <= MAX_CALL_CHARS, "is over 64 KB");

const ids = z.array(z.string()).optional();
const obstacle = z.object({ code: z.enum(OBSTACLE_CODES), detail: z.string().optional() }).optional();

const exported = {
  format: z.int().min(1).max(FORMAT),
  scope: z.string().min(1),
  learnedAt: instant,
  settledAt: instant.optional(),
  votes: z.array(
    z.object({
      user: z.string(),
      vote: z.enum(["up", "down"]),
      on: z.string(),
      at: instant,
      askedAt: instant.optional(),
    }),
  ),
};

const exampleRecord = z.object({
  ...exported,
  kind: z.literal("example"),
  question: words,
  earlier: z.array(z.string()),
  calls: z.array(z.object({ tool: z.string().min(1), input: callInput })).min(1),
  reads: z.array(z.object({ collection: z.string(), path: z.string(), types: z.array(z.string()) })),
  obstacle,
  frozen: z.boolean().optional(),
  notes: ids,
  rules: ids,
  terms: ids,
  doubts: ids,
  unsettled: ids,
  accepted: ids,
  survey: z.string().optional(),
  drawn: ids,
  meaning: z.string().optional(),
  rows: z.string().optional(),
  corrects: z.object({ question: z.string(), pattern: z.string().optional(), obstacle }).optional(),
  replacedBy: z.string().optional(),
  reasons: z
    .array(z.object({ scope: z.string(), user: z.string(), text: z.string(), at: instant }))
    .optional(),
});
const mangoRecord = z.discriminatedUnion("kind", [
  z.object({ ...exported, kind: z.literal("note"), text: words, kept: ids }),
  exampleRecord,
]);

const pythonNote = z.object({ text: words, source: z.string().nullish(), verified: z.boolean().nullish() });
const pythonExample = z.object({
  type: z.enum(["training", "tool"], 'expected "training", "tool" or "text"').nullish(),
  question: words,
  tool_name: z.string().min(1),
  tool_args: callInput,
  verified: z.boolean().nullish(),
});

export function recordOf(entry: Entry): object {
  const { _id: id, kind, scope, learnedAt, votes, settledAt } = entry;
  const [head, tail] = [
    { format: FORMAT, kind, id, scope },
    { learnedAt, votes, settledAt },
  ];
  if (entry.kind === "note") return { ...head, text: entry.text, kept: entry.kept, ...tail };
  const calls = entry.calls.map((call) => ({ tool: call.tool, input: inputOf(call) }));
  const keys = Object.keys(exampleRecord.shape).filter((key) => !(key in exported)) as (keyof Example)[];
  return { ...head, ...Object.fromEntries(keys.map((key) => [key, entry[key]])), calls, ...tail };
}

export function importVote(at: Date): Vote {
  return { user: "import", vote: "up", on: "import", at };
}

/** Reads one record that Mango, the Python mango-ai or a person wrote. Throws a `MangoError` with the cause. */
export function entryOf(record: unknown, now: Date, definitions = NO_DEFINITIONS): Entry {
  const { format, type, text: given, question: asked } = parse(z.looseObject({}), record);
  if (typeof format === "number" && format > FORMAT) throw newerFormatError("This entry", format);
  if (format !== undefined) {
    const { format: written, ...entry } = parse(mangoRecord, upgradedExport(record as object));
    if (entry.kind === "example")
      return newExample({ ...entry, ...baselineAsOf(written, entry, definitions) }, entry.votes);
    return { ...entry, ...newNote(entry.scope, entry.text, entry.learnedAt, entry.votes) };
  }

  const votesIf = (verified: boolean): Vote[] => (verified ? [importVote(now)] : []);
  if (type === "text" || (type == null && given !== undefined && asked === undefined)) {
    const { text, source, verified } = parse(pythonNote, record);
    return newNote(SHARED, text, now, votesIf(verified !== false && source !== "llm"));
  }
  const { question, tool_name: tool, tool_args: input, verified } = parse(pythonExample, record);
  const lesson = {
    scope: SHARED,
    question,
    earlier: [],
    calls: [{ tool, input }],
    reads: [],
    learnedAt: now,
  };
  // "tool" entries were saved whenever a query ran, right or wrong.
  return newExample(lesson, votesIf(type !== "tool" && verified !== false));
}

function parse<Schema extends z.ZodType>(schema: Schema, record: unknown): z.output<Schema> {
  const parsed = schema.safeParse(record);
  if (!parsed.success) throw new MangoError(describeIssues(parsed.error));
  return parsed.data;
}
