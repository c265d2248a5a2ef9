import { setImmediate } from "node:timers/promises";

let lastInLine: Promise<void> = Promise.resolve();

/** Lets one caller through in each pass of the event loop, so that heavy work which arrives together cannot stall it. */
export function pace(): Promise<void> {
  lastInLine = lastInLine.then(() => setImmediate());
  return lastInLine;
}
