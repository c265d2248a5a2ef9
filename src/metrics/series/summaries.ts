import type { Value } from "../plan/nodes.js";
import { firstAbove, tidy } from "./arithmetic.js";

/** What some documents come to, in a form that can be merged with that of others. Its meaning is its summariser's. */
export type Summary = number[];

export interface Summariser {
  /** The summary of `count` documents that all have this value. */
  of(value: number, count: number): Summary;
  merge(into: Summary, other: Summary): void;
  figure(summary: Summary): number | null;
}

type Four = [number, number, number, number];

/** The sum, what rounding has lost of it, the sum of the sizes of its terms, and their number. */
export const SUM: Summariser = {
  of: (value, count) => [value * count, 0, Math.abs(value * count), count],
  merge(into, other) {
    const [a, b] = [into as Four, other as Four];
    const sum = a[0] + b[0];
    a[1] += b[1] + (Math.abs(a[0]) >= Math.abs(b[0]) ? a[0] - sum + b[0] : b[0] - sum + a[0]);
    a[0] = sum;
    a[2] += b[2];
    a[3] += b[3];
  },
  figure: ([sum = 0, lost = 0, size = 0]) => tidy(sum + lost, size),
};

const AVERAGE: Summariser = {
  ...SUM,
  figure: ([sum = 0, lost = 0, , count]) => (count ? (sum + lost) / count : null),
};

const extreme = (pick: (...numbers: number[]) => number): Summariser => ({
  of: (value) => [value],
  merge(into, other) {
    if (other.length > 0) into[0] = pick(...into, ...other);
  },
  figure: ([value = null]) => value,
});

/** The count, the mean, and the sum of squared distances from it. */
const deviation = (lostFreedom: number): Summariser => ({
  of: (value, count) => [count, value, 0],
  merge(into, [count = 0, mean = 0, squares = 0]) {
    if (count === 0) return;
    const own = into as Four;
    const [all, distance] = [own[0] + count, mean - own[1]];
    own[2] += squares + (distance ** 2 * own[0] * count) / all;
    own[1] += (distance * count) / all;
    own[0] = all;
  },
  figure: ([count = 0, , squares = 0]) =>
    count > lostFreedom ? Math.sqrt(squares / (count - lostFreedom)) : null,
});

/** Each value followed by how often it occurs. The figure lies between the two values nearest to its rank. */
const percentile = (p: number): Summariser => ({
  of: (value, count) => [value, count],
  merge(into, other) {
    for (const number of other) into.push(number);
  },
  figure(pairs) {
    const values = Float64Array.from({ length: pairs.length / 2 }, (_, at) => pairs[2 * at] as number).sort();
    // Those that occur more than once are few, so each is placed by a search.
    const ranks = new Float64Array(values.length).fill(1);
    for (let at = 0; at < pairs.length; at += 2) {
      const more = (pairs[at + 1] as number) - 1;
      if (more > 0) (ranks[firstAbove(values, pairs[at] as number) - 1] as number) += more;
    }
    for (let at = 1; at < ranks.length; at++) (ranks[at] as number) += ranks[at - 1] as number;
    const rank = (((ranks.at(-1) ?? 0) - 1) * p) / 100;
    const [below, above] = [Math.floor(rank), Math.ceil(rank)].map((each) => values[firstAbove(ranks, each)]);
    if (below === undefined || above === undefined) return null;
    return tidy(below + (above - below) * (rank % 1), Math.max(Math.abs(below), Math.abs(above)));
  },
});

export function summariserOf(value: Value): Summariser {
  switch (value.kind) {
    case "sum":
    case "distinct":
      return SUM;
    case "avg":
      return AVERAGE;
    case "min":
      return extreme(Math.min);
    case "max":
      return extreme(Math.max);
    case "stdDevPop":
      return deviation(0);
    case "stdDevSamp":
      return deviation(1);
    case "percentile":
      return percentile(value.p);
  }
}
