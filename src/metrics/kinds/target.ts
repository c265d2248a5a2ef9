import type { Metric } from "../../definitions/metric.js";
import { bucketsIn, daysIn, earliest, latest } from "../../time/spans.js";
import type { Grain } from "../../time/units.js";
import type { Ask, Row } from "../plan/ask.js";
import type { AggregateNode, Node } from "../plan/nodes.js";
import { over, planFormula } from "./formula.js";
import { traitsOf } from "./traits.js";

/**
 * `target`, `expected` or `attainment`. Each of the target's documents is spread evenly over the days of its unit.
 * What does not add up over time is not spread: a level aims at the target of the row's end, and a rate at the mean.
 */
export function planTarget(
  { name, target }: Metric & Required<Pick<Metric, "target">>,
  part: string,
  ask: Ask,
): Node {
  if (part === "attainment")
    return planFormula(over(name, `${name}.target`), (figure) => ask.plan(figure, ask));
  const spans = ask.rows.filter((row) => row !== undefined);
  const [first, last] = [spans[0], spans.at(-1)];
  const whole = first && last && { start: first.start, end: last.uncutEnd ?? last.end };
  const units = whole ? bucketsIn(whole, target.per as Grain, ask.definitions.calendar) : [];
  const { nature, timing } = traitsOf(name, ask.definitions);
  const sharesOf = (row: Row): [number, number][] => {
    const end = part === "expected" ? earliest(row.end, ask.now) : (row.uncutEnd ?? row.end);
    const shares = units.flatMap((unit, at): [number, number][] => {
      if (+unit.end <= +row.start || +unit.start >= +latest(end, row.end)) return [];
      const shared = { start: latest(unit.start, row.start), end: earliest(unit.end, end) };
      return [[at, daysIn(shared) / daysIn(unit)]];
    });
    const last = shares.findLast(([, share]) => share > 0);
    return timing !== "level" ? shares : last ? [[last[0], 1]] : [];
  };
  // The definitions file allows only a dated sum as a target.
  const input = ask.plan(target.metric, { ...ask, rows: units }) as AggregateNode;
  const shares = ask.rows.map((row) => (row ? sharesOf(row) : []));
  return { kind: "spread", input, shares, isMean: nature === "rate" };
}
