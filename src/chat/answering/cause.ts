import type { Logger } from "pino";
import { MangoError } from "../../base/errors.js";
import { isToolError } from "../../base/tool-error.js";
import { DownError } from "../../mongo/driver/failure.js";
import { isUnreachable } from "../../store/connect.js";
import { failure, type Reply } from "../port/reply.js";

/** A failure as one sentence that is safe to show. The details go to the log. */
export function causeOf(error: unknown, logger: Logger): string {
  if (isUnreachable(error)) {
    logger.warn({ err: error }, "MongoDB could not be reached");
    // With several databases, the tool's message names the one that is down.
    const down = [error, (error as Error).cause].find((cause) => cause instanceof DownError);
    return `I could not reach MongoDB; please try again in a few minutes.${down ? ` ${down.message}` : ""}`;
  }
  if (error instanceof MangoError || isToolError(error)) {
    logger.warn({ err: error }, "Could not answer");
    return error.message;
  }
  logger.error({ err: error }, "Unexpected failure");
  return "Something went wrong on my side; the cause is in my log.";
}

/** A refusal is shown as it is, and not logged. */
export function failureOf(error: unknown, logger: Logger): Reply {
  return failure(error instanceof MangoError ? error.message : causeOf(error, logger));
}
