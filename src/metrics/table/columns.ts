import { capitalised } from "../../base/text.js";
import type { Definitions } from "../../definitions/definitions.js";
import { baseOf, partsOf, splitFigure, TARGET_PARTS } from "../../definitions/metric.js";
import { inWords } from "../../english/names.js";
import type { ColumnKind, Display } from "../../results/table.js";
import type { Span } from "../../time/spans.js";
import { retentionUnits } from "../kinds/retention.js";
import { metricOf, traitsOf } from "../kinds/traits.js";
import type { Ask } from "../plan/ask.js";
import { firstAbove } from "../series/arithmetic.js";
import type { TimeRow } from "./periods.js";

/** A wider triangle cannot be read. A later unit can still be asked for by its number. */
const MOST_LATER_UNITS = 60;

type Timing = Pick<Ask, "now" | "grain" | "definitions"> & { rows: TimeRow[] };

/** A figure and, if it is a whole metric with parts, each of them. */
export function withParts(figure: string, timing: Timing): string[] {
  const { definitions } = timing;
  const metric = definitions.metrics.get(figure);
  if (!metric) return [figure];
  const parts = partsOf(metric, definitions.metrics);
  const isRetention = baseOf(metric, definitions.metrics).kind === "retention";
  const units = isRetention ? Math.min(MOST_LATER_UNITS + 1, Math.max(2, retentionUnits(timing).length)) : 0;
  return [figure, ...[...parts, ...Array(units).keys()].map((part) => `${figure}.${part}`)];
}

export function figureInWords(figure: string): string {
  return capitalised(inWords(figure));
}

/** `isBesideItsMetric` for a part whose metric has a column too. */
export function figureKind(figure: string, definitions: Definitions, isBesideItsMetric = false): ColumnKind {
  const { nature, format } = traitsOf(figure, definitions);
  return {
    // Distinct counts do not add up, so a chart must not sum them into "Other".
    role: nature === "sum" ? "total" : "figure",
    heading: figureInWords((isBesideItsMetric && splitFigure(figure)[1]) || figure),
    ...(nature === "count" && { isCount: true }),
    ...(format && { format }),
  };
}

/** A value as people know it: its label, if it has one. */
export function labelled(value: unknown, kind: ColumnKind | undefined): unknown {
  return kind?.labels?.find(([code]) => code === String(value))?.[1] ?? value;
}

/** The display of its own that a table gets if it holds one metric and its parts. */
export function displayOf(figures: string[], timing: Timing): Display | undefined {
  const { definitions } = timing;
  const [first = "", ...others] = figures;
  const metric = metricOf(first, definitions);
  const { name } = metric;
  if (first !== name) return undefined;
  if (
    TARGET_PARTS.every((part) => others.includes(`${name}.${part}`)) &&
    others.length === TARGET_PARTS.length
  )
    return { kind: "target", metric: name };
  const base = baseOf(metric, definitions.metrics);
  if (others.length > 0) return undefined;
  if (base.kind === "funnel") return { kind: "funnel", metric: name, steps: base.steps };
  if (base.kind === "retention")
    return {
      kind: "retention",
      metric: name,
      grain: timing.grain ?? "month",
      unfinished: unfinishedCells(timing),
    };
  return base.kind === "movements" ? { kind: "movements", metric: name } : undefined;
}

/** The parts in which a row's cohorts are in the present unit. */
function unfinishedCells(timing: Timing): [period: string | null, part: number][] {
  const starts = retentionUnits(timing).map(({ start }) => +start);
  const partAt = (time: Span["start"] | number): number =>
    firstAbove(starts, +timing.now) - firstAbove(starts, +time);
  return timing.rows.flatMap(({ name = null, start, end }) => {
    const [least, most] = [Math.max(0, partAt(+end - 1)), start > timing.now ? -1 : partAt(start)];
    return Array.from({ length: most - least + 1 }, (_, at): [string | null, number] => [name, least + at]);
  });
}
