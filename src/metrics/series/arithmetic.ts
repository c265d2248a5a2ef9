import type { Formula } from "../../definitions/formula.js";
import type { SpreadNode } from "../plan/nodes.js";

/** One figure for each row. Null is no figure. */
export type Series = (number | null)[];

/** Drops the noise that adding binary fractions leaves beyond the 15th digit of `scale`. */
export function tidy(figure: number, scale = figure): number {
  if (Number.isInteger(figure) || !Number.isFinite(figure)) return figure + 0;
  const decimals = 14 - Math.floor(Math.log10(Math.abs(scale)));
  if (decimals > 22) return figure;
  const power = 10 ** Math.max(0, decimals);
  return Math.round(figure * power) / power + 0;
}

/** A null, or a division by 0, gives null. */
export function calculated(formula: Formula, figureOf: (name: string) => number | null): number | null {
  if (typeof formula !== "object") return typeof formula === "number" ? formula : figureOf(formula);
  const [left, right] = [calculated(formula.left, figureOf), calculated(formula.right, figureOf)];
  if (left === null || right === null) return null;
  const scale = Math.max(Math.abs(left), Math.abs(right));
  switch (formula.operator) {
    case "+":
      return tidy(left + right, scale);
    case "-":
      return tidy(left - right, scale);
    case "*":
      return tidy(left * right);
    case "/":
      return right === 0 ? null : left / right + 0;
  }
}

/** A row none of whose units has a figure has none either. */
export function spread(units: Series, { shares, isMean }: SpreadNode): Series {
  return shares.map((row) => {
    const set = row.filter(([at]) => units[at] != null);
    const sum = set.reduce((all, [at, share]) => all + (units[at] as number) * share, 0);
    const weight = isMean ? set.reduce((all, [, share]) => all + share, 0) : Math.sign(set.length);
    return weight > 0 ? tidy(sum / weight) : null;
  });
}

/** The first index whose item is greater than the value, in a sorted list. */
export function firstAbove(sorted: ArrayLike<number>, value: number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((sorted[middle] as number) > value) high = middle;
    else low = middle + 1;
  }
  return low;
}
