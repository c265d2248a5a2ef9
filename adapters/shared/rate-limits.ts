import { setTimeout as sleep } from "node:timers/promises";
import pRetry from "p-retry";

/** Repeats a call for as long as the platform answers that it must wait. `waitMs` reads that from its error. */
export function outlastingLimits<Result>(
  call: () => Promise<Result>,
  waitMs: (error: Error) => number | false,
  signal: AbortSignal,
): Promise<Result> {
  return pRetry(call, {
    retries: Infinity,
    factor: 1,
    minTimeout: 0,
    async shouldRetry({ error }) {
      const wait = waitMs(error);
      return wait !== false && sleep(wait, true, { signal });
    },
  });
}
