import type { Column } from "../table/columns.js";
import { isRanking } from "../table/pivot.js";
import { type Plot, rearranged } from "./plot.js";
import { alongAxis } from "./timeline.js";

/** More bars than this, side by side, are too thin to compare. */
export const MAX_BARS = 60;
const MAX_KEPT = 30;

/** Too many bars become lines if they lie along time or numbers. Otherwise only the largest are drawn. */
export function uncrowded(plot: Plot, x: Column[], timeZone: string | undefined): Plot {
  const { kind, places, series, footnotes } = plot;
  const barsInPlace = kind === "bar" ? series.length : 1;
  if (places.length * barsInPlace <= MAX_BARS) return plot;

  const sizes = places.map((_, at) => series.reduce((sum, { values }) => sum + Math.abs(values[at] ?? 0), 0));
  const isTime = x.some((column) => column.kind.grain);
  const isRanked = isRanking(series[0]?.values ?? []);
  if (isTime || (!isRanked && !x.some(({ isId }) => isId))) {
    const lines = series.map((one) =>
      kind === "share"
        ? {
            ...one,
            format: "percent",
            values: one.values.map((value, at) => value && value / (sizes[at] ?? 1)),
          }
        : one,
    );
    const line = alongAxis({ ...plot, kind: "line", series: lines }, x, timeZone);
    if (line.positions) return line;
  }
  // A list that starts with its lowest is about those.
  const isLowest = isRanking(series[0]?.values.toReversed() ?? []);
  const count = Math.min(MAX_KEPT, Math.floor(MAX_BARS / barsInPlace));
  const order = [...places.keys()];
  if (!isLowest && !isRanked) order.sort((a, b) => (sizes[b] ?? 0) - (sizes[a] ?? 0));
  const omission = `The ${count} ${isLowest ? "lowest" : "largest"} of ${places.length.toLocaleString("en-US")} are drawn.`;
  return { ...rearranged(plot, order.slice(0, count)), footnotes: [...footnotes, omission] };
}
