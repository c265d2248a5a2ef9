import { MangoError } from "../../base/errors.js";
import type { StopCause, Turn, Turns } from "./turns.js";

const POLL_MS = 200;
const WORDS: Record<StopCause, string> = {
  asked: "Stopped, as you asked.",
  deleted: "Stopped, since the question was deleted.",
};

/** Ends this process's answers when they are stopped. The stop may arrive at any replica, so it goes by the store. */
export class Stops {
  readonly #answering = new Map<Turn, AbortController>();
  #isPolling = false;

  constructor(private readonly turns: Turns) {}

  /** `work` gets a signal that aborts, with a reason that is fit to show, once the turn is stopped. */
  async watch<Result>(turn: Turn, work: (stopped: AbortSignal) => Promise<Result>): Promise<Result> {
    const stop = new AbortController();
    if (turn.stopped) stop.abort(new MangoError(WORDS[turn.stopped]));
    this.#answering.set(turn, stop);
    this.#pollSoon();
    try {
      return await work(stop.signal);
    } finally {
      this.#answering.delete(turn);
    }
  }

  #pollSoon(): void {
    if (this.#isPolling || this.#answering.size === 0) return;
    this.#isPolling = true;
    setTimeout(() => void this.#poll(), POLL_MS).unref();
  }

  async #poll(): Promise<void> {
    const ids = [...this.#answering.keys()].map(({ _id }) => _id);
    // In an outage no stop can be recorded either, and the next poll looks again.
    const causes = await this.turns.stoppedAmong(ids).catch(() => undefined);
    for (const [turn, stop] of this.#answering) {
      const cause = causes?.get(turn._id);
      if (!cause) continue;
      turn.stopped = cause;
      stop.abort(new MangoError(WORDS[cause]));
    }
    this.#isPolling = false;
    this.#pollSoon();
  }
}
