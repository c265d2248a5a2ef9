import type Anthropic from "@anthropic-ai/sdk";

/** Requests and replies have the Messages API's shape, whoever serves them. */
export type ModelRequest = Omit<Anthropic.MessageStreamParams, "model">;

export interface ModelReply {
  content: Anthropic.ContentBlock[];
  stop_reason: string | null;
  stop_details?: unknown;
  usage: Pick<Anthropic.Usage, "input_tokens" | "output_tokens"> & Partial<Anthropic.Usage>;
}

/** One try at a request. */
export type Send = (request: ModelRequest & { model: string }, signal: AbortSignal) => Promise<ModelReply>;
