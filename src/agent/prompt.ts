import type Anthropic from "@anthropic-ai/sdk";
import { INSTRUCTIONS } from "./instructions.js";

/** An earlier turn of the thread, as the model reads it. Written once, so that it stays cached. */
export interface Exchange {
  question: string;
  /** `input` is JSON text, since a query's keys are not safe to store as field names. */
  calls: { name: string; input: string; result: string }[];
  answer: string;
}

/** From stable to changing, which is the order that prompt caching needs. */
export interface Prompt {
  catalog: string;
  /** The team's rules, metrics and notes. */
  standing?: string;
  history: Exchange[];
  /** What changes with each question: the clock, schemas and examples. */
  briefing: string;
  question: string;
}

const BREAKPOINT = { cache_control: { type: "ephemeral" } } as const;

/** A request may have four breakpoints: two here, one after the history and one at its end. */
export function systemBlocks({ catalog, standing }: Prompt): Anthropic.TextBlockParam[] {
  const texts = [INSTRUCTIONS, `<schema>\n${catalog}\n</schema>`, ...(standing ? [standing] : [])];
  return texts.map((text, at) => ({ ...textBlock(text), ...(at >= texts.length - 2 && BREAKPOINT) }));
}

/** Marks the last block that Mango wrote, since Bedrock refuses `cache_control` on the request itself. */
export function cachedToEnd(messages: Anthropic.MessageParam[]): Anthropic.MessageParam[] {
  const last = messages.findLastIndex(({ role }) => role === "user");
  const blocks = messages[last]?.content as Anthropic.TextBlockParam[];
  const content = blocks.map((block, at) => (at === blocks.length - 1 ? { ...block, ...BREAKPOINT } : block));
  return messages.with(last, { role: "user", content });
}

export function openingMessages({ history, briefing, question }: Prompt): Anthropic.MessageParam[] {
  return [
    ...history.flatMap((exchange, index) => messagesOf(exchange, index, index === history.length - 1)),
    { role: "user", content: [textBlock(briefing), textBlock(question)] },
  ];
}

function messagesOf(exchange: Exchange, turn: number, isLast: boolean): Anthropic.MessageParam[] {
  const calls = exchange.calls.map((call, index) => ({ ...call, id: `earlier_${turn}_${index}` }));
  const toolRound: Anthropic.MessageParam[] = [
    {
      role: "assistant",
      content: calls.map(({ id, name, input }) => ({ type: "tool_use", id, name, input: JSON.parse(input) })),
    },
    {
      role: "user",
      content: calls.map(({ id, result }) => ({
        type: "tool_result",
        tool_use_id: id,
        content: result.toWellFormed(),
      })),
    },
  ];
  return [
    { role: "user", content: [textBlock(exchange.question)] },
    ...(calls.length > 0 ? toolRound : []),
    { role: "assistant", content: [{ ...textBlock(exchange.answer), ...(isLast && BREAKPOINT) }] },
  ];
}

export function textBlock(text: string): Anthropic.TextBlockParam {
  // The API refuses half a surrogate pair, which a cut or a stored value may hold.
  return { type: "text", text: text.toWellFormed() };
}
