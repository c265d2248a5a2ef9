import type { Plot, Series } from "../plot/plot.js";

/** About how many characters of labels fit side by side under the chart. */
const LABEL_ROOM = 84;
const MAX_SIDEWAYS_BARS = 60;
const MAX_LABELLED_BARS = 24;

/** How a plot is arranged so that it can be read. */
export interface Layout {
  /** How many labels fit side by side. */
  labelsThatFit: number;
  /** Whether the labels are dates or numbers in order, of which some can be skipped. */
  isSequence: boolean;
  isStacked: boolean;
  /** Whether the bars lie down, so that each name can be read. */
  sideways: boolean;
  /** Whether each bar carries its value. */
  labelled: boolean;
  /** The series that has an axis of its own, on the right. */
  dwarfed?: Series;
}

export function layoutOf({ kind, places, series, mayHaveTwoAxes }: Plot): Layout {
  const hasBars = kind !== "line" && kind !== "scatter";
  const bars = hasBars ? places.length * (kind === "bar" ? series.length : 1) : 0;
  const labelsThatFit =
    LABEL_ROOM / (2 + places.reduce((most, { label }) => Math.max(most, label.length), 0));
  const labels = places.flatMap(({ label, key }) => (key === null ? [] : label));
  const isSequence =
    labels.every((label) => /^[\d\s:./TWQ-]+$/.test(label)) &&
    (isSorted(labels) || isSorted(labels.toReversed()));
  const sideways = hasBars && bars <= MAX_SIDEWAYS_BARS && !isSequence && places.length > labelsThatFit;
  const labelled = kind === "bar" && (sideways || bars <= MAX_LABELLED_BARS);
  const isStacked = kind === "stacked" || kind === "share";
  const dwarfed = mayHaveTwoAxes && !sideways && !isStacked ? dwarfedSeries(series) : undefined;
  return { labelsThatFit, isSequence, isStacked, sideways, labelled, dwarfed };
}

function isSorted(labels: string[]): boolean {
  const { compare } = new Intl.Collator("en", { numeric: true });
  return labels.every((label, index) => compare(labels[index - 1] ?? label, label) <= 0);
}

/** Of two measures, one that would lie flat on the other's axis, as a count does beside revenue. */
function dwarfedSeries(series: Series[]): Series | undefined {
  // With negative values, the two zeros would be at different heights.
  if (series.length !== 2 || series.some(({ values }) => values.some((value) => (value ?? 0) < 0)))
    return undefined;
  const peaks = series.map(({ values }) =>
    values.reduce((peak: number, value) => Math.max(peak, value ?? 0), 0),
  );
  const lowest = Math.min(...peaks);
  return lowest > 0 && lowest * 20 < Math.max(...peaks) ? series[peaks.indexOf(lowest)] : undefined;
}
