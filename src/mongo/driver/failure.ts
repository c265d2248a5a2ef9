import type { MongoError } from "mongodb";
import { beforeCredential } from "../../base/credentials.js";
import { quote, shorten } from "../../base/text.js";
import { ToolExecutionError } from "../../base/tool-error.js";
import { isUnreachable } from "../../store/connect.js";

export const UNAUTHORIZED = 13;
export const TIMED_OUT = 50;
const ATLAS_REFUSAL = 8000;

/** A database's server gives no answer, or its client cannot log in. */
export class DownError extends ToolExecutionError {
  /** `database` is left out where there is only one. */
  constructor(database: string | undefined, cause: unknown) {
    const isRefusal = serverCode(cause) !== undefined && !isUnreachable(cause);
    super(isRefusal ? `${subjectOf(database)} refused Mango's login.` : downText(database), { cause });
  }
}

export function downText(database: string | undefined): string {
  return `${subjectOf(database)} cannot be reached right now.`;
}

function subjectOf(database: string | undefined): string {
  return database ? `The database ${quote(database)}` : "The database";
}

export function serverCode(error: unknown): unknown {
  if (!(error instanceof Error) || error.name !== "MongoServerError") return undefined;
  const { code } = error as MongoError;
  // Atlas's small clusters have one code for all their refusals, which only the message tells apart.
  return code === ATLAS_REFUSAL && /not allowed to do action|not authorized/i.test(error.message)
    ? UNAUTHORIZED
    : code;
}

/** For a look-up that can be done without: the server's refusal or time limit gives undefined. */
export async function unlessRefused<Result>(work: Promise<Result>): Promise<Result | undefined> {
  try {
    return await work;
  } catch (error) {
    if (serverCode(error) === undefined) throw error;
    return undefined;
  }
}

/** Turns the driver's errors into sentences that the model may read. */
export async function plainly<Result>(work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    const sentence = explain(error);
    throw sentence ? new ToolExecutionError(sentence, { cause: error }) : error;
  }
}

function explain(error: unknown): string | undefined {
  if (!(error instanceof Error) || error instanceof ToolExecutionError) return undefined;
  const code = serverCode(error);
  if (code === UNAUTHORIZED) return "The database user is not allowed to read that.";
  if (code === TIMED_OUT) return "The database did not answer within the time limit.";
  if (code !== undefined) return `MongoDB refused the query: ${withoutDocuments(error.message)}`;
  if (error.name.startsWith("BSON")) return `The query cannot be sent: ${shorten(error.message, 300)}`;
  return error.name.startsWith("Mongo") ? `The database request failed (${error.name}).` : undefined;
}

/** The server quotes the documents that it fails on, and they may hold a hidden field that no sample showed. */
function withoutDocuments(message: string): string {
  const cause = message.split(":: caused by :: ").at(-1) ?? message;
  return shorten(beforeCredential(cause).replace(/\{ ?[^$\s}].*/s, "{…}"), 500);
}
