import type { ChartDataset } from "chart.js";
import type { Plot, Series } from "../plot/plot.js";
import { faint } from "./look.js";
import { thinnedLine, thinnedScatter } from "./thin.js";

const MAX_ROUNDED_BARS = 60;
const MAX_MARKED_POINTS = 40;

export type Dataset = ChartDataset<"bar" | "line" | "scatter", unknown[]>;

/** One series as chart.js draws it. */
export function datasetOf(plot: Plot, series: Series, colour: string): Dataset {
  if (plot.kind === "line") return lineOf(plot, series, colour);
  return plot.kind === "scatter" ? scatterOf(plot, series, colour) : barsOf(plot, series, colour);
}

function barsOf({ kind, places, series: all }: Plot, { values }: Series, colour: string): Dataset {
  const dense = values.length > MAX_ROUNDED_BARS;
  const totalAt = (at: number): number => all.reduce((sum, series) => sum + (series.values[at] ?? 0), 0);
  return {
    data: kind === "share" ? values.map((value, at) => value && value / totalAt(at)) : values,
    backgroundColor: places.map(({ isPartial }) => (isPartial ? faint(colour) : colour)),
    borderColor: colour,
    borderRadius: dense || kind !== "bar" ? 0 : 3,
    maxBarThickness: 72,
    categoryPercentage: dense ? 0.9 : 0.8,
  };
}

function lineOf({ places, positions }: Plot, { values }: Series, colour: string): Dataset {
  const shown = positions ? thinnedLine(positions, values) : [...values.keys()];
  const valueAt = (point: number): number | null => values[shown[point] ?? -1] ?? null;
  const isPartial = (point: number): boolean => places[shown[point] ?? -1]?.isPartial ?? false;
  // A value between two gaps has no line to show it.
  const isAlone = (point: number): boolean => valueAt(point - 1) === null && valueAt(point + 1) === null;
  return {
    data: shown.map((at) => (positions ? { x: positions[at], y: values[at] } : values[at])),
    backgroundColor: colour,
    borderColor: colour,
    borderWidth: values.length > 400 ? 1 : 2,
    borderJoinStyle: "round",
    clip: 8,
    pointRadius: shown.map((_, point) =>
      isPartial(point) ? 4 : shown.length <= MAX_MARKED_POINTS || isAlone(point) ? 2.5 : 0,
    ),
    pointBackgroundColor: shown.map((_, point) => (isPartial(point) ? "#ffffff" : colour)),
    ...(places.some((place) => place.isPartial) && {
      segment: {
        borderDash: ({ p0DataIndex, p1DataIndex }) =>
          isPartial(p0DataIndex) || isPartial(p1DataIndex) ? [4, 4] : undefined,
      },
    }),
  };
}

function scatterOf({ positions = [] }: Plot, { values }: Series, colour: string): Dataset {
  return {
    data: thinnedScatter(positions, values).map((at) => ({ x: positions[at], y: values[at] })),
    backgroundColor: `${colour}b3`,
    borderColor: colour,
    borderWidth: 0,
    pointRadius: positions.length > 500 ? 2 : 4,
    clip: 8,
  };
}
