import { randomUUID } from "node:crypto";
import type Anthropic from "@anthropic-ai/sdk";
import { APIConnectionError, APIError } from "@anthropic-ai/sdk/error";
import OpenAI, { type ClientOptions } from "openai";
import { isDocument } from "../base/documents.js";
import { ModelError } from "./model-errors.js";
import type { ModelReply, Send } from "./request.js";

/** Text has about four characters to a token, and no real prompt comes near this many. */
const MOST_CHARS_PER_TOKEN = 7;
const STOP_REASONS: Record<string, Anthropic.StopReason | undefined> = {
  // No limit is sent, so asking again would give no more room.
  length: "model_context_window_exceeded",
  content_filter: "refusal",
};

/** Gemini signs each call in `extra_content`, and refuses the next request unless it comes back. */
type Signed = { extra_content?: unknown };
type CallPiece = Partial<OpenAI.ChatCompletionChunk.Choice.Delta.ToolCall> & Signed;
type Call = Signed & { id: string; index?: number; name: string; json: string };

class Client extends OpenAI {
  /** One kind of error for every provider. The SDK's own would also drop Gemini's reason, which comes in a list. */
  protected override makeStatusError(
    status: number,
    body: object,
    text: string | undefined,
    headers: Headers,
  ): never {
    throw APIError.generate(status, body, text, headers);
  }
}

/** Takes and gives what the Messages API does, over any server that speaks Chat Completions. */
export function chatCompletions(options: ClientOptions): Send {
  const client = new Client(options);
  return async (request, signal) => {
    const tools = ((request.tools ?? []) as Anthropic.Tool[]).map(({ name, description, input_schema }) => ({
      type: "function" as const,
      function: { name, description, parameters: input_schema },
    }));
    const messages = [
      ...(request.system ? [{ role: "system" as const, content: textOf(request.system) }] : []),
      ...request.messages.flatMap(messagesOf),
    ];
    // There is no limit on tokens: OpenAI and Ollama name it differently, and vLLM refuses one that passes its window.
    const body = {
      model: request.model,
      messages,
      ...(tools.length > 0 && { tools }),
      ...(request.tool_choice?.type === "none" && { tool_choice: "none" as const }),
      stream_options: { include_usage: true },
    };
    const chunks = await client.chat.completions
      .create({ ...body, stream: true }, { signal })
      .catch((cause: Error) => {
        throw cause instanceof OpenAI.APIConnectionError ? new APIConnectionError({ cause }) : cause;
      });
    const reply = await replyOf(chunks);
    const texts = [
      ...messages.map(({ content }) => content),
      ...tools.map((tool) => tool.function.description),
    ];
    refuseCutPrompt(
      reply,
      texts.reduce((sum, text) => sum + (text?.length ?? 0), 0),
    );
    return reply;
  };
}

/** Ollama drops what does not fit its window without a word, and the model then answers without the schema or the rules. */
function refuseCutPrompt({ usage }: ModelReply, chars: number): void {
  const tokens = usage.input_tokens + (usage.cache_read_input_tokens ?? 0);
  if (tokens === 0 || tokens * MOST_CHARS_PER_TOKEN >= chars) return;
  throw new ModelError(
    `The model's server read only ${tokens} tokens of a longer prompt. Give it a context of 32,768 or more; in Ollama, set OLLAMA_CONTEXT_LENGTH.`,
  );
}

function textOf(content: string | Anthropic.ContentBlockParam[]): string {
  if (typeof content === "string") return content;
  return content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n\n");
}

function messagesOf({ role, content }: Anthropic.MessageParam): OpenAI.ChatCompletionMessageParam[] {
  const text = textOf(content);
  const blocks = typeof content === "string" ? [] : content;
  if (role !== "assistant") {
    const results = blocks
      .filter((block) => block.type === "tool_result")
      .map((result) => ({
        role: "tool" as const,
        tool_call_id: result.tool_use_id,
        content: `${result.is_error ? "Error: " : ""}${result.content as string}`,
      }));
    return [...results, ...(text ? [{ role: "user" as const, content: text }] : [])];
  }
  const calls = blocks
    .filter((block) => block.type === "tool_use")
    .map(({ id, name, input, extra_content }: Anthropic.ToolUseBlockParam & Signed) => ({
      id,
      type: "function" as const,
      // Ollama and vLLM refuse a history whose arguments are not an object.
      function: { name, arguments: JSON.stringify(isDocument(input) ? input : {}) },
      extra_content,
    }));
  return [{ role, content: text || null, ...(calls.length > 0 && { tool_calls: calls }) }];
}

async function replyOf(chunks: AsyncIterable<OpenAI.ChatCompletionChunk>): Promise<ModelReply> {
  const calls: Call[] = [];
  let [said, finish, isRefusal] = ["", "", false];
  let usage: OpenAI.CompletionUsage | undefined;
  for await (const chunk of chunks) {
    const [choice] = chunk.choices ?? [];
    usage = chunk.usage ?? usage;
    finish = choice?.finish_reason || finish;
    said += choice?.delta?.content ?? "";
    isRefusal ||= Boolean(choice?.delta?.refusal);
    for (const piece of choice?.delta?.tool_calls ?? []) addPiece(calls, piece);
  }
  if (!finish) throw new Error("The stream ended before the reply did.");

  // A server with no parser for its model's thinking leaves that in the text.
  const text = said.replace(/^.*<\/think>/s, "").trim();
  const uses = calls.map(({ id, name, json, extra_content }) => ({
    type: "tool_use",
    id: id || `call_${randomUUID().replaceAll("-", "")}`,
    name,
    input: argumentsOf(json),
    extra_content,
  }));
  const { prompt_tokens: input = 0, completion_tokens: output = 0, total_tokens: total = 0 } = usage ?? {};
  const cached = usage?.prompt_tokens_details?.cached_tokens ?? 0;
  return {
    content: [...(text ? [{ type: "text", text }] : []), ...uses] as Anthropic.ContentBlock[],
    // Gemini ends on "stop" even when it calls a tool.
    stop_reason: isRefusal ? "refusal" : (STOP_REASONS[finish] ?? stopAfter(finish, uses.length)),
    // Gemini counts thinking in the total alone.
    usage: {
      input_tokens: input - cached,
      cache_read_input_tokens: cached,
      output_tokens: Math.max(output, total - input),
    },
  };
}

function stopAfter(finish: string, calls: number): string {
  if (finish !== "stop" && finish !== "tool_calls") return finish;
  return calls > 0 ? "tool_use" : "end_turn";
}

/** OpenAI and vLLM number the calls. Gemini does not, and Ollama may give them all 0, so a new id begins a call too. */
function addPiece(calls: Call[], { id, index, function: part, extra_content }: CallPiece): void {
  const isSame = (call: Call): boolean =>
    id
      ? call.id === id
      : index === undefined
        ? !part?.name
        : call.index === index && !(part?.name && call.json);
  let call = calls.findLast(isSame);
  if (!call) calls.push((call = { id: id ?? "", index, name: "", json: "" }));
  call.name ||= part?.name ?? "";
  call.json += part?.arguments ?? "";
  call.extra_content ??= extra_content;
}

/** Broken JSON stays text, which the tool refuses, so that the model can try again. */
function argumentsOf(json: string): unknown {
  try {
    return JSON.parse(json.trim() || "{}");
  } catch {
    return json;
  }
}
