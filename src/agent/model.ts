import { setTimeout as sleep } from "node:timers/promises";
import Anthropic, { APIConnectionError, APIError } from "@anthropic-ai/sdk";
import { MangoError } from "../base/errors.js";

export interface ModelSettings {
  name: string;
  baseUrl: string;
  credential: { apiKey: string } | { authToken: string };
  /** How long the model may be silent before the request is made again. */
  stallMs?: number;
}

export type ModelRequest = Omit<Anthropic.MessageStreamParams, "model">;

const RETRY_DELAYS_MS = [500, 1000, 2000, 4000, 8000];
/** Stalls are slow, and their cause should be told before the turn runs out of time. */
const RETRYING_MS = 180_000;
const LONGEST_RETRY_AFTER_MS = 120_000;

export class Model {
  readonly name: string;
  readonly #client: Anthropic;

  constructor({ name, baseUrl, credential, stallMs = 60_000 }: ModelSettings) {
    this.name = name;
    // The SDK does not retry a stream that breaks, so every retry is ours.
    this.#client = new Anthropic({
      ...credential,
      baseURL: baseUrl,
      maxRetries: 0,
      timeout: stallMs,
      streamIdleTimeout: stallMs,
      logLevel: "off",
    });
  }

  /** Retries what may pass. Throws the signal's reason, or a `MangoError` with the cause. */
  async respond(request: ModelRequest, signal: AbortSignal): Promise<Anthropic.Message> {
    const began = Date.now();
    for (let attempt = 0; ; attempt++) {
      try {
        return await this.#client.messages
          .stream({ ...request, model: this.name }, { signal })
          .finalMessage();
      } catch (error) {
        signal.throwIfAborted();
        const delay = Date.now() - began < RETRYING_MS ? retryDelay(error, attempt) : undefined;
        if (delay === undefined) throw new MangoError(explain(error, this.name), { cause: error });
        await sleep(delay, undefined, { signal }).catch(() => signal.throwIfAborted());
      }
    }
  }
}

function retryDelay(error: unknown, attempt: number): number | undefined {
  const backoff = RETRY_DELAYS_MS[attempt];
  if (backoff === undefined) return undefined;
  // With no status, the connection or the stream broke.
  if (!(error instanceof APIError) || error.status === undefined) return backoff;
  if (error.status < 500 && ![408, 409, 429].includes(error.status)) return undefined;

  const asked = Number.parseFloat((error as APIError).headers?.get("retry-after") ?? "") * 1000;
  if (Number.isNaN(asked)) return backoff * (0.75 + Math.random() / 2);
  return asked <= LONGEST_RETRY_AFTER_MS ? asked : undefined;
}

function explain(error: unknown, model: string): string {
  if (error instanceof APIConnectionError) return "I could not reach the model, or it stopped responding.";
  if (!(error instanceof APIError)) return "The model's reply kept breaking off; please ask again.";
  if (error.status === 529 || error.type === "overloaded_error") {
    return "The model is overloaded; please ask again in a few minutes.";
  }
  switch (error.status) {
    case 401:
      return "The model's API rejected the key; check ANTHROPIC_API_KEY.";
    case 402:
      return "The model's API reports a billing problem with this account.";
    case 403:
      return `The API key is not allowed to use the model ${model}.`;
    case 404:
      return `The model ${model} was not found; check MANGO_MODEL and ANTHROPIC_BASE_URL.`;
    case 413:
      return "This conversation is too large for the model; please start a new thread.";
    case 429:
      return "The model's rate limit was reached; please ask again in a few minutes.";
    case 400:
      return `The model's API refused the request: ${detailOf(error.error)}`;
    default:
      return `The model's API failed (${error.status ?? error.type ?? "no status"}); please ask again later.`;
  }
}

/** A 400 has causes that only its text tells apart, such as an empty credit balance. */
function detailOf(body: unknown): string {
  const message = (body as { error?: { message?: unknown } } | undefined)?.error?.message;
  if (typeof message !== "string") return "it gave no reason.";
  return message
    .replaceAll(/sk-[\w-]+/g, "[redacted]")
    .replaceAll(/\s+/g, " ")
    .slice(0, 200);
}
