import type Anthropic from "@anthropic-ai/sdk";
import { MangoError } from "../base/errors.js";
import { isTooDeep, TOO_DEEP } from "../base/nesting.js";
import { inBatches, type ToolCall } from "../tools/batches.js";
import type { ToolContext } from "../tools/context.js";
import type { ToolRegistry } from "../tools/registry.js";
import type { ToolResult } from "../tools/result.js";
import { LAST_ROUND } from "./instructions.js";
import type { Model } from "./model.js";
import { cachedToEnd, openingMessages, type Prompt, systemBlocks, textBlock } from "./prompt.js";
import type { ModelReply, ModelRequest } from "./request.js";

export const MAX_ROUNDS = 12;
// Thinking counts against the limit, so a reply that hits the first gets one try at the second.
const MAX_TOKENS = [16_000, 48_000] as const;

export type Stop = "complete" | "step_limit" | "cut_off" | "refused";

export interface Tokens {
  /** The whole prompt, cached or not. */
  input: number;
  cached: number;
  output: number;
}

export type AgentEvent =
  | { type: "model_responded"; tokens: Tokens; refusal?: unknown }
  | { type: "tool_started"; call: ToolCall; round: number }
  | { type: "tool_finished"; call: ToolCall; result: ToolResult }
  | { type: "answered"; text: string; stop: Stop };

export interface Agent {
  model: Model;
  tools: ToolRegistry;
  /** Whether the results of a round are the whole answer, so that the model is not called again. */
  isFinal?: (round: number) => boolean;
}

type Emit = (event: AgentEvent) => void;

/** Runs one question to its `answered` event. Requests only ever grow: thinking is bound to what precedes it. */
export async function runAgent(
  agent: Agent,
  prompt: Prompt,
  context: ToolContext,
  emit: Emit,
): Promise<void> {
  const messages = openingMessages(prompt);
  const fixed = { system: systemBlocks(prompt), tools: agent.tools.getDefinitions() };

  for (let round = 1; ; round++) {
    const isLast = round > MAX_ROUNDS;
    const choice = isLast ? ({ tool_choice: { type: "none" } } as const) : {};
    const request = { ...fixed, ...choice, messages: cachedToEnd(messages) };
    const message = await respond(agent.model, request, context.signal, emit);
    const calls = message.content.filter((block) => block.type === "tool_use");
    const stop = stopOf(message.stop_reason, calls.length > 0, isLast);
    if (stop) return emit({ type: "answered", text: stop === "refused" ? "" : textOf(message), stop });

    // It could be neither sent back to the model nor stored.
    if (calls.some(({ input }) => isTooDeep(input)))
      throw new MangoError(`The model wrote a request that is ${TOO_DEEP}.`);
    messages.push({ role: "assistant", content: message.content });
    if (message.stop_reason === "pause_turn") continue;

    const results = await runCalls(agent.tools, calls, round, context, emit);
    if (agent.isFinal?.(round)) return emit({ type: "answered", text: "", stop: "complete" });
    const closing = round === MAX_ROUNDS ? [textBlock(LAST_ROUND)] : [];
    messages.push({ role: "user", content: [...results, ...closing] });
  }
}

/** How the turn ends, if it does. Only `tool_use` runs tools: a cut-off filter still parses. */
function stopOf(reason: string | null, hasCalls: boolean, isLast: boolean): Stop | undefined {
  const finished = isLast ? "step_limit" : "complete";
  switch (reason) {
    case "end_turn":
    case "stop_sequence":
      return finished;
    case "tool_use":
      return hasCalls && !isLast ? undefined : finished;
    case "pause_turn":
      return isLast ? finished : undefined;
    case "max_tokens":
    case "model_context_window_exceeded":
      return "cut_off";
    case "refusal":
      return "refused";
    case "schema_enforcement_failed":
      throw new MangoError("The model's reply was malformed; please ask again.");
    default:
      throw new MangoError(`The model stopped without an answer (${reason}); please ask again.`);
  }
}

async function respond(
  model: Model,
  request: Omit<ModelRequest, "max_tokens">,
  signal: AbortSignal,
  emit: Emit,
): Promise<ModelReply> {
  const attempt = async (maxTokens: number): Promise<ModelReply> => {
    const message = await model.respond({ ...request, max_tokens: maxTokens }, signal);
    emit({ type: "model_responded", tokens: tokensOf(message.usage), refusal: message.stop_details });
    return message;
  };
  const message = await attempt(MAX_TOKENS[0]);
  return message.stop_reason === "max_tokens" ? attempt(MAX_TOKENS[1]) : message;
}

async function runCalls(
  tools: ToolRegistry,
  calls: ToolCall[],
  round: number,
  context: ToolContext,
  emit: Emit,
): Promise<Anthropic.ToolResultBlockParam[]> {
  const run = async (call: ToolCall): Promise<Anthropic.ToolResultBlockParam> => {
    emit({ type: "tool_started", call, round });
    const result = await tools.execute(call.name, call.input, context);
    emit({ type: "tool_finished", call, result });
    const content = result.asText() || "(empty)";
    return { type: "tool_result", tool_use_id: call.id, content, ...(!result.success && { is_error: true }) };
  };
  const results: Anthropic.ToolResultBlockParam[] = [];
  for (const batch of inBatches(calls, (name) => tools.isParallelSafe(name))) {
    results.push(...(await Promise.all(batch.map(run))));
  }
  return results;
}

function textOf(message: ModelReply): string {
  const texts = message.content.flatMap((block) => (block.type === "text" ? [block.text] : []));
  return texts.join("\n\n").trim();
}

function tokensOf(usage: ModelReply["usage"]): Tokens {
  const cached = usage.cache_read_input_tokens ?? 0;
  const input = (usage.input_tokens ?? 0) + (usage.cache_creation_input_tokens ?? 0) + cached;
  return { input, cached, output: usage.output_tokens ?? 0 };
}
