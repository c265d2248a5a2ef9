import { quote } from "../../base/text.js";
import { ToolExecutionError } from "../../base/tool-error.js";

/** The rows that a join needs do not fit in one command. */
export class TooLargeError extends ToolExecutionError {}

export function tooLargeToJoin(from: string): TooLargeError {
  return new TooLargeError(
    `${quote(from)} is in another database, and the part of it that this query needs is over the 16 MB that can be carried across. ` +
      "Put a $match or a $group before the join, or give the join a pipeline that matches, projects or groups.",
  );
}

export function correlatedJoin(from: string): ToolExecutionError {
  return new ToolExecutionError(
    `${quote(from)} is in another database, so a join to it cannot use variables from let. ` +
      "Join with localField and foreignField, after a $set if the key is computed. It may have a pipeline too. Compare other fields after the join.",
  );
}

export function graphAcross(from: string): ToolExecutionError {
  return new ToolExecutionError(
    `${quote(from)} is in another database, which $graphLookup cannot reach. ` +
      `Use a $lookup with localField and foreignField, and put the $graphLookup in its pipeline.`,
  );
}

export function keysKeptChanging(cause: unknown): ToolExecutionError {
  return new ToolExecutionError(
    "The keys of this join changed between its two steps, and a part is never joined. " +
      "Before the join, avoid $sample, sort by a unique field ahead of $limit, or match a period that has ended.",
    { cause },
  );
}

export function noneInForce(path: string | undefined, cause: unknown): ToolExecutionError {
  return new ToolExecutionError(
    `A rollup would be wrong, because some documents have no ${path}: none was in force at their time. Add the missing rates, or give the rollup a filter or an $ifNull.`,
    { cause },
  );
}
