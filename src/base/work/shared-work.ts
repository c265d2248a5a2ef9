import { setMaxListeners } from "node:events";
import { abortable } from "./abortable.js";

interface Flight<Result> {
  /** The newest asker's. */
  work: (signal: AbortSignal) => Promise<Result>;
  stop: AbortController;
  waiting: number;
  done: Promise<Result>;
}

/**
 * Lets a crowd that wants the same thing at once share the work. Whoever comes while it is under way waits for one more
 * run, which all such latecomers share. So nobody gets a result that was begun before they asked, and nothing is kept.
 */
export class SharedWork<Result> {
  readonly #lines = new Map<string, { running: Flight<Result>; next?: Flight<Result> }>();

  /** The work is stopped only once everybody who waits for it has left. */
  async run(key: string, signal: AbortSignal | undefined, work: Flight<Result>["work"]): Promise<Result> {
    signal?.throwIfAborted();
    const flight = this.#flightFor(key, work);
    flight.waiting++;
    try {
      return await (signal ? abortable(flight.done, signal) : flight.done);
    } finally {
      if (--flight.waiting === 0) flight.stop.abort(signal?.reason);
    }
  }

  #flightFor(key: string, work: Flight<Result>["work"]): Flight<Result> {
    const line = this.#lines.get(key);
    if (line?.next && !line.next.stop.signal.aborted) return Object.assign(line.next, { work });
    const flight = { work, stop: new AbortController(), waiting: 0 } as Flight<Result>;
    setMaxListeners(0, flight.stop.signal);
    const start = async (): Promise<Result> => {
      flight.stop.signal.throwIfAborted();
      this.#lines.set(key, { running: flight });
      return flight.work(flight.stop.signal);
    };
    const end = (): void => {
      const current = this.#lines.get(key);
      if (current && (current.next ?? current.running) === flight) this.#lines.delete(key);
    };
    flight.done = line ? line.running.done.then(start, start) : start();
    flight.done.then(end, end);
    if (line) line.next = flight;
    return flight;
  }
}
