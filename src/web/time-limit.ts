import { ToolExecutionError } from "../base/tool-error.js";

const TIME_LIMIT_MS = 15_000;

/** Gives `action` a signal that aborts with the caller's, or at the limit. `what` starts the error's sentence. */
export async function withinTimeLimit<Result>(
  what: string,
  signal: AbortSignal | undefined,
  action: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const deadline = AbortSignal.timeout(TIME_LIMIT_MS);
  try {
    return await action(signal ? AbortSignal.any([signal, deadline]) : deadline);
  } catch (cause) {
    signal?.throwIfAborted();
    if (!deadline.aborted) throw cause;
    throw new ToolExecutionError(`${what} timed out after ${TIME_LIMIT_MS / 1000} s.`, { cause });
  }
}
