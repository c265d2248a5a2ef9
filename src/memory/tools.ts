import { z } from "zod";
import type { Database } from "../mongo/database.js";
import { type Tool, tool } from "../tools/tool.js";
import { type Example, NOTE_LIMIT, SHARED_SCOPE } from "./entry.js";
import type { Memory } from "./memory.js";

export const SAVE_NOTE = "save_text_memory";
export const SEARCH_EXAMPLES = "search_saved_correct_tool_uses";

export interface ExampleSummary {
  id: string;
  question: string;
  earlier: string[];
  /** Whether its values were true only when it was asked. */
  frozen: boolean;
  calls: { tool: string; input: unknown }[];
}

export function memoryTools(memory: Memory, database: Database): Tool[] {
  return [
    tool({
      name: SEARCH_EXAMPLES,
      description: "Verified questions and their queries. Already run for the current question.",
      input: z.strictObject({
        question: z.string().min(1).max(8_000),
        limit: z.int().min(1).max(50).nullish(),
      }),
      progress: () => "Looking for verified questions",
      handler: async ({ question, limit }, { turn }) => {
        const permits = (input: unknown): Promise<boolean> => database.permits(input, turn?.hide);
        const recall = await memory.recall(turn?.scope ?? SHARED_SCOPE, permits);
        return { examples: (await recall.similarExamples(question, limit ?? 3)).map(summarise) };
      },
      toText: ({ examples }) =>
        examples.map(exampleText).join("\n") || "No verified question is like this one.",
    }),
    tool({
      name: SAVE_NOTE,
      description: "Propose a lasting definition or rule that the asker stated. It counts after a thumbs-up.",
      input: z.strictObject({ content: z.string().trim().min(1).max(NOTE_LIMIT) }),
      parallelSafe: false,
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

export function summarise({ _id, question, earlier, frozen = false, calls }: Example): ExampleSummary {
  return {
    id: _id,
    question,
    earlier,
    frozen,
    calls: calls.map(({ tool: name, input }) => ({ tool: name, input: JSON.parse(input) as unknown })),
  };
}

export function exampleText({ question, earlier, frozen, calls }: ExampleSummary): string {
  const context = earlier.length > 0 ? ` (after ${JSON.stringify(earlier)})` : "";
  const lines = calls.map(({ tool: name, input }) => `${name} ${JSON.stringify(input)}`);
  const caveat = frozen ? ["Its dates, ids and other values may be stale: derive them again."] : [];
  return [`Q: ${JSON.stringify(question)}${context}`, ...lines, ...caveat].join("\n");
}
