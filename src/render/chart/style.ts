import type { ChartConfiguration, ChartDataset } from "chart.js";
import { shorten } from "../table/text-table.js";
import { scalesOf } from "./axes.js";
import { shortenApart } from "./labels.js";
import { layoutOf } from "./layout.js";
import { COLOURS, font, INK } from "./look.js";
import type { Plot, Series } from "./plot.js";
import { barLabels, whiteBackground } from "./plugins.js";

const WIDTH = 880;
const HEIGHT = 480;
const MAX_ROUNDED_BARS = 60;

type Kind = "bar" | "line";

export interface ChartStyle {
  width: number;
  height: number;
  config: ChartConfiguration<Kind, unknown[], string>;
}

export function styleOf(
  plot: Plot,
  kind: Kind,
  title: string,
  fonts: { regular: string; bold: string },
): ChartStyle {
  const { labels, series, positions } = plot;
  const layout = layoutOf(plot, kind);
  const { sideways, labelled, dwarfed } = layout;
  return {
    width: WIDTH,
    height: sideways ? Math.max(320, 150 + labels.length * (12 + series.length * 16)) : HEIGHT,
    config: {
      type: kind,
      data: {
        labels: positions ? undefined : shortenApart(labels, sideways ? 44 : 24),
        datasets: series.map((one, index) => ({
          ...datasetOf(one, kind, COLOURS[index] ?? INK, positions),
          label: shorten(one.name, 32) + (one === dwarfed ? " (right axis)" : ""),
          yAxisID: one === dwarfed ? "right" : "y",
        })),
      },
      options: {
        animation: false,
        responsive: false,
        devicePixelRatio: 2,
        indexAxis: sideways ? "y" : "x",
        layout: { padding: { top: 16, right: 28, bottom: 16, left: 20 } },
        scales: scalesOf(plot, layout, fonts.regular),
        plugins: {
          title: {
            display: title !== "",
            text: shorten(title, 72),
            align: "start",
            color: INK,
            font: font(18, fonts.bold),
            padding: { bottom: series.length > 1 ? 6 : 20 },
          },
          legend: {
            display: series.length > 1,
            align: "end",
            labels: { color: INK, font: font(13, fonts.regular), boxWidth: 12, boxHeight: 12, padding: 14 },
          },
        },
      },
      plugins: [whiteBackground, ...(labelled ? [barLabels(series, sideways, fonts.regular)] : [])],
    },
  };
}

function datasetOf(
  { values }: Series,
  kind: Kind,
  colour: string,
  positions?: number[],
): ChartDataset<Kind, unknown[]> {
  const data = positions ? values.map((y, index) => ({ x: positions[index], y })) : values;
  const shared = { data, backgroundColor: colour, borderColor: colour };
  if (kind === "bar") {
    const dense = values.length > MAX_ROUNDED_BARS;
    return {
      ...shared,
      borderRadius: dense ? 0 : 3,
      maxBarThickness: 72,
      categoryPercentage: dense ? 0.9 : 0.8,
    };
  }
  // A value between two gaps has no line to show it.
  const isAlone = (index: number): boolean => values[index - 1] == null && values[index + 1] == null;
  return {
    ...shared,
    borderWidth: values.length > 400 ? 1 : 2,
    borderJoinStyle: "round",
    clip: 8,
    pointRadius: values.map((_, index) => (values.length <= 40 || isAlone(index) ? 2.5 : 0)),
  };
}
