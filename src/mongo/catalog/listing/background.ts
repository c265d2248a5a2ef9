import { setMaxListeners } from "node:events";
import { ToolExecutionError } from "../../../base/tool-error.js";

/** Work that outlives the question which started it, and ends when the catalog closes. */
export class Background {
  readonly #closing = new AbortController();
  readonly #running = new Set<Promise<unknown>>();

  constructor() {
    setMaxListeners(0, this.#closing.signal);
  }

  run<Result>(work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
    const running = work(this.#closing.signal);
    this.#running.add(running);
    return running.finally(() => this.#running.delete(running));
  }

  async close(): Promise<void> {
    this.#closing.abort(new ToolExecutionError("The database connection is closing."));
    // A client that is still trying to connect cannot be interrupted.
    await within(1000, Promise.allSettled(this.#running));
  }
}

/** Undefined if the work takes longer. It goes on either way. */
export async function within<Result>(ms: number, work: Promise<Result>): Promise<Result | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<undefined>((resolve) => (timer = setTimeout(() => resolve(undefined), ms)));
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}
