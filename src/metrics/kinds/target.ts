import type { Metric } from "../../definitions/metric.js";
import { bucketsIn, daysIn, earliest, latest, type Span } from "../../time/spans.js";
import type { Grain } from "../../time/units.js";
import type { Ask } from "../plan/ask.js";
import type { AggregateNode, Node } from "../plan/nodes.js";
import { over, planFormula } from "./formula.js";

/** `target`, `expected` or `attainment`. Each of the target's documents is spread evenly over the days of its unit. */
export function planTarget(
  { name, target }: Metric & Required<Pick<Metric, "target">>,
  part: string,
  ask: Ask,
): Node {
  if (part === "attainment")
    return planFormula(over(name, `${name}.target`), (figure) => ask.plan(figure, ask));
  const spans = ask.rows.filter((row) => row !== undefined);
  const [first, last] = [spans[0], spans.at(-1)];
  const whole = first && last && { start: first.start, end: last.end };
  const units = whole ? bucketsIn(whole, target.per as Grain, ask.definitions.calendar) : [];
  const sharesOf = (row: Span): [number, number][] => {
    const end = part === "expected" ? earliest(row.end, ask.now) : row.end;
    return units.flatMap((unit, at) => {
      if (+unit.end <= +row.start || +unit.start >= +row.end) return [];
      const shared = { start: latest(unit.start, row.start), end: earliest(unit.end, end) };
      return [[at, daysIn(shared) / daysIn(unit)]];
    });
  };
  // The definitions file allows only a dated sum as a target.
  const input = ask.plan(target.metric, { ...ask, rows: units }) as AggregateNode;
  return { kind: "spread", input, shares: ask.rows.map((row) => (row ? sharesOf(row) : [])) };
}
