import type { Ranges } from "../plan/nodes.js";
import { firstAbove, type Series } from "./arithmetic.js";
import type { Summariser, Summary } from "./summaries.js";

/** The ranges of a node that have a span. They are in order, so those that hold an instant are neighbours. */
export class Rows {
  readonly starts: number[];
  readonly ends: number[];
  /** For each range of the node, its place here, or -1. */
  readonly places: number[];

  constructor(ranges: Ranges) {
    const real = ranges.filter((range) => range !== null);
    let next = 0;
    this.starts = real.map(([start]) => start);
    this.ends = real.map(([, end]) => end);
    this.places = ranges.map((range) => (range ? next++ : -1));
  }

  get size(): number {
    return this.ends.length;
  }

  /** From the first row that holds the instant, up to the first after it that does not. */
  holding(instant: number): [first: number, end: number] {
    return [firstAbove(this.ends, instant), firstAbove(this.starts, instant)];
  }

  /** The range of rows at whose last instant something that lasts from `from` to `until` is in force. */
  endingWithin(from: number, until: number): [first: number, end: number] {
    return [firstAbove(this.ends, from), firstAbove(this.ends, until)];
  }
}

/** The summaries of one node, for each group and row. */
export class Tally {
  /** A tree over the rows of each group, so that adding to a long run of rows touches few of its cells. */
  readonly #cells = new Map<number, Summary>();
  #hasRuns = false;

  /** `onGrowth` hears of each new cell. */
  constructor(
    readonly rows: Rows,
    private readonly summariser: Summariser,
    private readonly onGrowth: () => void,
  ) {}

  add(group: number, first: number, end: number, summary: Summary): void {
    const { size } = this.rows;
    this.#hasRuns ||= end - first > 1;
    for (let left = first + size, right = end + size; left < right; left >>= 1, right >>= 1) {
      if (left & 1) this.#merge(group * 2 * size + left++, summary);
      if (right & 1) this.#merge(group * 2 * size + --right, summary);
    }
  }

  /** Undefined for a row with no documents. */
  figuresOf(group: number): (Series[number] | undefined)[] {
    const { size, places } = this.rows;
    return places.map((place) => {
      if (place < 0) return undefined;
      const cells: Summary[] = [];
      for (let cell = place + size; cell > 0; cell >>= 1) {
        const summary = this.#cells.get(group * 2 * size + cell);
        if (summary) cells.push(summary);
        if (!this.#hasRuns && summary) break;
      }
      const [first, ...others] = cells;
      const all = first && others.length > 0 ? [...first] : first;
      if (all) for (const other of others) this.summariser.merge(all, other);
      return all && this.summariser.figure(all);
    });
  }

  get isEmpty(): boolean {
    return this.#cells.size === 0;
  }

  #merge(cell: number, summary: Summary): void {
    const own = this.#cells.get(cell);
    if (own) return this.summariser.merge(own, summary);
    this.#cells.set(cell, [...summary]);
    this.onGrowth();
  }
}
