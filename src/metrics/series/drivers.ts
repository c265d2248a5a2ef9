import { tidy } from "./arithmetic.js";

/** The most values of one dimension that get a row of their own. */
const MAX_VALUES = 8;
/** To stand out, a value must move beyond its share by this much of the whole change, and of the whole figure. */
const LEAST_OF_CHANGE = 0.1;
const LEAST_OF_FIGURE = 0.01;

export interface Movement {
  before: number | null;
  after: number | null;
}

export interface Driver extends Movement {
  dimension: string;
  value: unknown;
  change: number | null;
}

export interface Part extends Movement {
  value: unknown;
  /** For an average or a ratio, how much it rests on in each period: its documents, or its denominator. */
  weights: [before: number, after: number];
}

/** How a metric's groups relate to its whole: they add up to it, they overlap, or it lies among them. */
export type Nature = "sum" | "count" | "rate";

export function changeOf({ before, after }: Movement): number | null {
  if (before === null || after === null) return null;
  return tidy(after - before, Math.max(Math.abs(before), Math.abs(after)));
}

/** The values of each dimension, the most telling first, and whether the first one stands out. */
export function driversOf(
  whole: Movement,
  dimensions: Map<string, Part[]>,
  nature: Nature,
): { drivers: Driver[]; standsOut: boolean; omitted: number } {
  const scored: { driver: Driver; score: number }[] = [];
  const folded: Driver[] = [];
  let omitted = 0;
  for (const [dimension, parts] of dimensions) {
    // A dimension with one value, as after "only EMEA", would repeat the whole.
    if (parts.length === 1 && [...dimensions.values()].some(({ length }) => length > 1)) continue;
    const scoreOf = scorer(whole, parts, nature);
    const all = parts.map((part) => {
      const driver = {
        dimension,
        value: part.value,
        before: part.before,
        after: part.after,
        change: changeOf(part),
      };
      const score = scoreOf(part);
      return {
        driver,
        score,
        size: Math.max(Math.abs(score), nature === "rate" ? 0 : Math.abs(driver.change ?? 0)),
      };
    });
    const best = all.reduce((most, { score }) => Math.max(most, score), -Infinity);
    const leader = all.find(({ score }) => score === best);
    all.sort((a, b) => Number(b === leader) - Number(a === leader) || b.size - a.size);
    const rest = all.length > MAX_VALUES ? all.splice(MAX_VALUES - 1).map(({ driver }) => driver) : [];
    scored.push(...all);
    if (nature !== "sum") omitted += rest.length;
    else if (rest.length > 0) {
      const sums = { before: sumOf(rest, "before"), after: sumOf(rest, "after") };
      folded.push({ dimension, value: `(${rest.length} others)`, ...sums, change: changeOf(sums) });
    }
  }
  scored.sort((a, b) => b.score - a.score);
  const change = Math.abs(changeOf(whole) ?? 0);
  const figure = Math.max(Math.abs(whole.before ?? 0), Math.abs(whole.after ?? 0));
  const least = Math.max(change * LEAST_OF_CHANGE, figure * LEAST_OF_FIGURE);
  return {
    drivers: [...scored.map(({ driver }) => driver), ...folded],
    standsOut: change > 0 && (scored[0]?.score ?? 0) >= least,
    omitted,
  };
}

/** How much further a part moved, in the direction of the whole, than it would have by keeping its share. */
function scorer(whole: Movement, parts: Part[], nature: Nature): (part: Part) => number {
  const change = changeOf(whole) ?? 0;
  const directed = (excess: number): number => (change === 0 ? Math.abs(excess) : excess * Math.sign(change));
  if (nature === "rate") {
    // A group moves an average by its own figure and by its weight, so a few documents hardly move it.
    const totals = [0, 1].map((at) => parts.reduce((sum, { weights }) => sum + (weights[at] ?? 0), 0) || 1);
    const pull = (figure: number | null): number => (figure === null ? 0 : figure - (whole.before ?? 0));
    return ({ before, after, weights }) => {
      const [was = 0, is = 0] = weights.map((weight, at) => weight / (totals[at] ?? 1));
      return directed(is * pull(after) - was * pull(before) - ((was + is) / 2) * change);
    };
  }
  const base =
    nature === "sum"
      ? parts.reduce((sum, { before }) => sum + Math.abs(before ?? 0), 0)
      : (whole.before ?? 0);
  const shareOf = ({ before }: Part): number =>
    base === 0 ? 1 / parts.length : Math.abs(before ?? 0) / base;
  return (part) => directed((changeOf(part) ?? 0) - shareOf(part) * change);
}

function sumOf(drivers: Driver[], key: keyof Movement): number {
  // Tidied at each step, so that the noise of many additions does not build up.
  return drivers.reduce((sum, driver) => tidy(sum + (driver[key] ?? 0)), 0);
}
