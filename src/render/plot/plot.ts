import type { CHART_KINDS, Trend } from "../../results/table.js";

/** Those that can be asked for, and those that a result brings with it. */
export type ChartKind = (typeof CHART_KINDS)[number] | "funnel" | "waterfall" | "heat" | "trends";

export interface Series {
  name: string;
  /** One for each place. Null is a gap, never a zero. */
  values: (number | null)[];
  /** A currency code or "percent", where the values have a unit. */
  format?: string | undefined;
  /** What stands where there is no row: 0 for a sum or a count, and otherwise a gap. */
  absent: 0 | null;
  /** Set on the series that gathers the small ones. */
  isOther?: boolean;
  /** Its place in the palette, where the colour means something. */
  colour?: number;
  /** In a heat map, the places at which its unit is not over. */
  unfinished?: boolean[];
}

/** A bar, a point or a slice, in every series. */
export interface Place {
  label: string;
  /** The exact value that the label stands for. */
  key: string | null;
  /** Whether its period is unfinished or cut. */
  isPartial: boolean;
}

/** What a chart shows, apart from how it looks. */
export interface Plot {
  kind: ChartKind;
  places: Place[];
  /** Where each place lies, on an axis that is drawn to scale. */
  positions?: number[];
  series: Series[];
  /** Empty when the column's name says nothing. */
  xName: string;
  /** What the values are, unless the legend says so. */
  yName?: string | undefined;
  /** The unit of a scatter's positions. */
  xFormat?: string | undefined;
  /** Whether two series measure things so unlike that each may have an axis. */
  mayHaveTwoAxes?: boolean;
  /** Each has periods of its own, in place of `places` and `series`. */
  trends?: Trend[];
  /** Sentences on what the picture leaves out. */
  footnotes: string[];
}

export interface Obstacle {
  /** A clause, for the reader and for the model. */
  obstacle: string;
}

/** The places from `plot` in a new order, with new ones among them for which there is no row. */
export function rearranged(plot: Plot, order: (number | Place)[]): Plot {
  return {
    ...plot,
    places: order.flatMap((at) => (typeof at === "number" ? (plot.places[at] ?? []) : at)),
    series: plot.series.map((series) => ({
      ...series,
      values: order.map((at) => (typeof at === "number" ? (series.values[at] ?? null) : series.absent)),
    })),
  };
}
