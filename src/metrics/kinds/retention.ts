import type { Retention } from "../../definitions/metric.js";
import { type Bucket, bucketsIn, latest } from "../../time/spans.js";
import { type Ask, rangesOf } from "../plan/ask.js";
import type { Journey, Node } from "../plan/nodes.js";
import { over, planFormula } from "./formula.js";
import { entitiesOf, trailOf } from "./journey.js";

/** All the parts of one ask share its journey, since its units are slow to work out. */
const journeys = new WeakMap<Ask["rows"], Map<string, Journey>>();

/**
 * The journey's parts are `size`, and for each later unit `active N` and `begun N`. A row of several cohorts weighs each
 * by its size, and leaves out those for which the unit has not begun.
 */
export function planRetention(retention: Retention, part = "1", ask: Ask): Node {
  const entities = entitiesOf(retention, ask);
  const known = journeys.get(ask.rows) ?? new Map<string, Journey>();
  const key = JSON.stringify([entities, ask.grain]);
  const journey = known.get(key) ?? {
    kind: "retention",
    entities,
    ranges: rangesOf(ask.rows),
    now: +ask.now,
    cohort: trailOf(retention.cohort, retention.of, ask),
    activity: trailOf(retention.activity, retention.of, ask),
    units: retentionUnits(ask).flatMap(({ start, end }, at) => (at > 0 ? [+end] : [+start, +end])),
  };
  journeys.set(ask.rows, known.set(key, journey));
  const count = (name: string): Node => ({ kind: "part", journey, part: name });
  return part === "size" ? count(part) : planFormula(over(`active ${part}`, `begun ${part}`), count);
}

/** From the first row's unit to the present one. */
export function retentionUnits({
  rows,
  now,
  grain = "month",
  definitions,
}: Pick<Ask, "rows" | "now" | "grain" | "definitions">): Bucket[] {
  const start = rows.find((row) => row !== undefined)?.start;
  return start ? bucketsIn({ start, end: latest(start, now).plus(1) }, grain, definitions.calendar) : [];
}
