import type { Logger } from "pino";
import { MangoError } from "../../base/errors.js";
import { isUnreachable } from "../../store/connect.js";
import { isToolError } from "../../tools/tool.js";

/** A failure as one sentence that is safe to show. The details go to the log. */
export function causeOf(error: unknown, logger: Logger): string {
  if (isUnreachable(error)) {
    logger.warn({ err: error }, "MongoDB could not be reached");
    return "I could not reach MongoDB; please try again in a few minutes.";
  }
  if (error instanceof MangoError || isToolError(error)) {
    logger.warn({ err: error }, "Could not answer");
    return error.message;
  }
  logger.error({ err: error }, "Unexpected failure");
  return "Something went wrong on my side; the cause is in my log.";
}
