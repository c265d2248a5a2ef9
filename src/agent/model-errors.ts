import { APIConnectionError, APIError } from "@anthropic-ai/sdk/error";
import { MangoError } from "../base/errors.js";
import type { Connection } from "./providers.js";

const RETRY_DELAYS_MS = [500, 1000, 2000, 4000, 8000];
const LONGEST_RETRY_AFTER_MS = 120_000;
const SPEND_CAPS = new Set<unknown>([
  "enforced_spend_limit_reached",
  "contract_spend_limit_reached",
  "insufficient_quota",
]);
/** How the AWS and Google libraries say that they found nothing to sign a request with. */
const NO_CREDENTIALS = /credentials/i;

/** The model gave no reply: its service is down or refuses. The question is not at fault. */
export class ModelError extends MangoError {}

/** Undefined if trying again cannot help. */
export function retryDelay(error: unknown, attempt: number): number | undefined {
  const backoff = RETRY_DELAYS_MS[attempt];
  if (backoff === undefined || lacksCredentials(error)) return undefined;
  // With no status, the connection or the stream broke.
  if (!(error instanceof APIError) || error.status === undefined) return backoff;
  if (isSpent(error)) return undefined;
  if (error.status < 500 && ![408, 409, 429].includes(error.status)) return undefined;

  const asked = Number.parseFloat((error as APIError).headers?.get("retry-after") ?? "") * 1000;
  if (Number.isNaN(asked)) return backoff * (0.75 + Math.random() / 2);
  return asked <= LONGEST_RETRY_AFTER_MS ? asked : undefined;
}

export function explain(
  error: unknown,
  model: string,
  { credential, address }: Omit<Connection, "send">,
): string {
  if (lacksCredentials(error)) return `I could not load ${credential} for the model.`;
  if (error instanceof APIConnectionError) return "I could not reach the model, or it stopped responding.";
  if (!(error instanceof APIError)) return "The model's reply kept breaking off; please ask again.";
  if (error.status === 529 || error.type === "overloaded_error") {
    return "The model is overloaded; please ask again in a few minutes.";
  }
  if (isSpent(error)) {
    return `The model's account has reached its spend limit, which its owner must raise: ${reasonIn(error.error)}`;
  }
  switch (error.status) {
    case 401:
      return `The model's API rejected the key; check ${credential}.`;
    case 402:
      return `The model's API reports a billing problem with this account: ${reasonIn(error.error)}`;
    case 403:
      return `The model's API refused ${credential} for ${model}: ${reasonIn(error.error)}`;
    case 404:
      return `The model ${model} was not found; check MANGO_MODEL and ${address}.`;
    case 413:
      return "This conversation is too large for the model; please start a new thread.";
    case 429:
      return "The model's rate limit was reached; please ask again in a few minutes.";
    case 400:
    case 422:
      return `The model's API refused the request: ${reasonIn(error.error)}`;
    default:
      return `The model's API failed (${error.status ?? error.type ?? "no status"}); please ask again later.`;
  }
}

/** Anthropic says so in a code, and OpenAI in the type. */
function isSpent({ errorCode, type }: Pick<APIError, "errorCode" | "type">): boolean {
  return SPEND_CAPS.has(errorCode) || SPEND_CAPS.has(type);
}

function lacksCredentials(error: unknown): boolean {
  if (!(error instanceof Error) || (error as APIError).status !== undefined) return false;
  return NO_CREDENTIALS.test(error.message) || lacksCredentials(error.cause);
}

interface ErrorBody {
  error?: { message?: unknown };
  message?: unknown;
  Message?: unknown;
}

/** One status has causes that only its text tells apart. AWS puts the text at the top, and Google may use a list. */
function reasonIn(body: unknown): string {
  const [first] = [body].flat() as (ErrorBody | undefined)[];
  const message = first?.error?.message ?? first?.message ?? first?.Message;
  if (typeof message !== "string") return "it gave no reason.";
  return message
    .replaceAll(/\bsk-[\w-]+/g, "[redacted]")
    .replaceAll(/\s+/g, " ")
    .slice(0, 300);
}
