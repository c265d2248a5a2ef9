import { setTimeout as sleep } from "node:timers/promises";

/** Does the work after each pause, until the signal aborts. The pauses do not keep the process alive. */
export async function repeat(work: () => Promise<void>, pauseMs: number, signal: AbortSignal): Promise<void> {
  while (await sleep(pauseMs, true, { signal, ref: false }).catch(() => false)) await work();
}
