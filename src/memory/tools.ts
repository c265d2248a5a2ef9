import { z } from "zod";
import { metricTools } from "../metrics/tools.js";
import type { Database } from "../mongo/database.js";
import { mongoTools } from "../mongo/tools/tools.js";
import type { ToolContext } from "../tools/context.js";
import { ToolRegistry } from "../tools/registry.js";
import { type Tool, tool } from "../tools/tool.js";
import { definitionTools } from "./describe.js";
import { type Example, inputOf, NOTE_LIMIT, SHARED_SCOPE } from "./entry.js";
import { isOutranked } from "./holds.js";
import { Inspector } from "./inspector.js";
import type { Memory } from "./memory.js";
import { type Obstacle, obstacleText } from "./obstacle.js";
import { unlessDown } from "./probes.js";
import { pointsTo } from "./query/pointing.js";
import type { Recall } from "./recall.js";

export const SAVE_NOTE = "save_text_memory";
export const SEARCH_EXAMPLES = "search_saved_correct_tool_uses";

export interface ExampleSummary {
  id: string;
  question: string;
  earlier: string[];
  /** Whether its values were true only when it was asked. */
  frozen: boolean;
  calls: { tool: string; input: unknown }[];
  /** How it no longer fits the data, if it does not. */
  misfit?: string;
}

export function memoryTools(memory: Memory, database: Database): Tool[] {
  const dataTools = new ToolRegistry().addMany([...mongoTools(database), ...metricTools(database)]);
  const recallFor = async (context: ToolContext): Promise<{ inspector: Inspector; recall: Recall }> => {
    const inspector = new Inspector(
      database,
      dataTools,
      context.turn?.hide ?? database.reader().visibility.hide,
      context,
    );
    return { inspector, recall: await memory.recall(context.turn?.scope ?? SHARED_SCOPE, inspector) };
  };
  return [
    ...definitionTools(database, async (topic, context) =>
      (await recallFor(context)).recall.notesFor(topic).map(({ text }) => text),
    ),
    tool({
      name: SEARCH_EXAMPLES,
      description: "Verified questions and their queries. Already run for the current question.",
      input: z.strictObject({
        question: z.string().min(1).max(8_000),
        limit: z.int().min(1).max(50).nullish(),
      }),
      progress: () => "Looking for verified questions",
      reads: () => [],
      showsValues: false,
      handler: async ({ question, limit }, context) => {
        const { inspector, recall } = await recallFor(context);
        const examples = await recall.similarExamples(question, limit ?? 3);
        return { examples: await Promise.all(examples.map((example) => summarise(example, inspector))) };
      },
      toText: ({ examples }) =>
        examples.map(exampleText).join("\n") || "No verified question is like this one.",
    }),
    tool({
      name: SAVE_NOTE,
      description: "Propose a lasting definition or rule that the asker stated. It counts after a thumbs-up.",
      input: z.strictObject({ content: z.string().trim().min(1).max(NOTE_LIMIT) }),
      parallelSafe: false,
      reads: () => [],
      showsValues: false,
      progress: () => "Drafting a note",
      handler: async ({ content }, { turn }) => {
        const note = await memory.propose(content, (turn?.scope ?? SHARED_SCOPE).write);
        return { id: note._id, text: note.text };
      },
      toText: ({ id }) =>
        `Note ${id} is shown with your reply, and counts once someone gives it a thumbs-up.`,
    }),
  ];
}

export async function summarise(example: Example, inspector: Inspector): Promise<ExampleSummary> {
  const { _id: id, question, earlier } = example;
  const frozen =
    example.frozen === true ||
    pointsTo(question, example.calls.map(inputOf), inspector.database.definitions) !== undefined;
  const calls = inspector
    .callsOf(example)
    .map((call) => ({ tool: call.tool, input: structuredClone(inputOf(call)) }));
  const misfit: Obstacle | undefined = isOutranked(example, inspector)
    ? { code: "defined" }
    : (await unlessDown(inspector.fitSince(example)))?.misfit;
  return { id, question, earlier, frozen, calls, ...(misfit && { misfit: obstacleText(misfit) }) };
}

export function exampleText({
  question,
  earlier,
  frozen,
  calls,
  misfit,
}: Omit<ExampleSummary, "id">): string {
  const context = earlier.length > 0 ? ` (after ${JSON.stringify(earlier)})` : "";
  return [
    `Q: ${JSON.stringify(question)}${context}`,
    ...calls.map(({ tool: name, input }) => `${name} ${JSON.stringify(input)}`),
    ...(frozen ? ["Its dates, ids and other values may be stale: derive them again."] : []),
    ...(misfit ? [`It is out of date, so do not copy it as it is: ${misfit}.`] : []),
  ].join("\n");
}
