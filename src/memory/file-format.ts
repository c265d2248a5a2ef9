import { z } from "zod";
import { describeIssues, MangoError } from "../base/errors.js";
import { FORMAT, newerFormatError } from "../store/format.js";
import { type Entry, exampleId, type Lesson, newNote, SHARED, type Vote } from "./entry.js";

const MAX_CALL_CHARS = 64 * 1024;

const words = z.string().trim().min(1).max(8_000);
const instant = z.iso.datetime({ offset: true }).transform((text) => new Date(text));
const callInput = z
  .custom<object>((value) => value?.constructor === Object, "expected an object of arguments")
  .transform((input) => JSON.stringify(input))
  .refine((json) => json.length <= MAX_CALL_CHARS, "is over 64 KB");

const exported = {
  format: z.int().min(1).max(FORMAT),
  scope: z.string().min(1),
  learnedAt: instant,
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

const mangoRecord = z.discriminatedUnion("kind", [
  z.object({ ...exported, kind: z.literal("note"), text: words }),
  z.object({
    ...exported,
    kind: z.literal("example"),
    question: words,
    earlier: z.array(z.string()),
    calls: z.array(z.object({ tool: z.string().min(1), input: callInput })).min(1),
    reads: z.array(z.object({ collection: z.string(), path: z.string(), types: z.array(z.string()) })),
    obstacle: z.string().optional(),
    frozen: z.boolean().optional(),
    notes: z.array(z.string()).optional(),
  }),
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
  const { _id: id, kind, scope, learnedAt, votes } = entry;
  const common = { format: FORMAT, kind, id, scope };
  if (entry.kind === "note") return { ...common, text: entry.text, learnedAt, votes };
  const { question, earlier, reads, obstacle, frozen, notes } = entry;
  const calls = entry.calls.map(({ tool, input }) => ({ tool, input: JSON.parse(input) as unknown }));
  return { ...common, question, earlier, calls, reads, obstacle, frozen, notes, learnedAt, votes };
}

/** Reads one record that Mango or the Python mango-ai wrote. Throws a `MangoError` with the cause. */
export function entryOf(record: unknown, now: Date): Entry {
  const { format, type } = parse(z.looseObject({}), record);
  if (typeof format === "number" && format > FORMAT) throw newerFormatError("This entry", format);
  if (format !== undefined) {
    const { format: _format, ...entry } = parse(mangoRecord, record);
    if (entry.kind === "note") return newNote(entry.scope, entry.text, entry.learnedAt, entry.votes);
    return { ...entry, _id: exampleId(entry) };
  }

  const votesIf = (verified: boolean): Vote[] =>
    verified ? [{ user: "import", vote: "up", on: "import", at: now }] : [];
  if (type === "text") {
    const { text, source, verified } = parse(pythonNote, record);
    return newNote(SHARED, text, now, votesIf(verified !== false && source !== "llm"));
  }
  const { question, tool_name: tool, tool_args: input, verified } = parse(pythonExample, record);
  const lesson: Lesson = {
    scope: SHARED,
    question,
    earlier: [],
    calls: [{ tool, input }],
    reads: [],
    learnedAt: now,
  };
  // "tool" entries were saved whenever a query ran, right or wrong.
  return {
    ...lesson,
    _id: exampleId(lesson),
    kind: "example",
    votes: votesIf(type !== "tool" && verified !== false),
  };
}

function parse<Schema extends z.ZodType>(schema: Schema, record: unknown): z.output<Schema> {
  const parsed = schema.safeParse(record);
  if (!parsed.success) throw new MangoError(describeIssues(parsed.error));
  return parsed.data;
}
