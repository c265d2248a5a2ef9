import type { ChartConfiguration, ChartDataset, Plugin, Scale } from "chart.js";
import type { ChartSpec } from "../mongo/query.js";
import type { Plot, Series } from "./plot.js";
import { shorten } from "./text-table.js";

const WIDTH = 880;
const HEIGHT = 480;
const INK = "#1f2933";
const MUTED = "#5f6b7a";
const GRID = "#e8ebef";
/** Neighbours differ in lightness as well as hue, for readers who are colour-blind. */
const COLOURS = ["#f59e0b", "#2563a8", "#2a9d78", "#c8442f", "#8a63c9", "#62b8e0", "#7a5230", "#e58ab8"];
/** About how many characters of labels fit side by side under the chart. */
const LABEL_ROOM = 84;
const MAX_SIDEWAYS_BARS = 60;
const MAX_LABELLED_BARS = 24;

type Kind = ChartSpec["kind"];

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
  const bars = kind === "bar" ? labels.length * series.length : 0;
  const longest = labels.reduce((most, label) => Math.max(most, label.length), 0);
  // Names are turned sideways so that each can be read. Dates and numbers stay along the foot, where some can be skipped.
  const isSequence =
    labels.every((label) => /^[\d\s:./TWQ-]+$/.test(label)) &&
    (isSorted(labels) || isSorted(labels.toReversed()));
  const sideways =
    bars > 0 && bars <= MAX_SIDEWAYS_BARS && !isSequence && labels.length * (longest + 2) > LABEL_ROOM;
  const labelled = bars > 0 && (sideways || bars <= MAX_LABELLED_BARS);
  const [labelAxis, valueAxis] = sideways ? (["y", "x"] as const) : (["x", "y"] as const);
  const dwarfed = plot.yName === undefined && !sideways ? dwarfedSeries(series) : undefined;
  const font = (size: number, family = fonts.regular) => ({ family, size, weight: "normal" as const });
  const axisTitle = (text = "") => ({
    display: text !== "",
    text: shorten(text, 48),
    color: MUTED,
    font: font(13),
  });
  const ticks = { color: MUTED, font: font(13), padding: 6 };

  const valueScale = (own: Series[], name: string | undefined) => {
    const values = own.flatMap((one) => one.values).filter((value) => value !== null);
    const compact = values.some((value) => Math.abs(value) >= (sideways ? 1e4 : 1e6));
    return {
      type: "linear" as const,
      beginAtZero: kind === "bar" || dwarfed !== undefined,
      grace: labelled ? "8%" : "2%",
      border: { display: false },
      grid: {
        drawTicks: false,
        color: ({ tick }: { tick?: { value: number } }) => (tick?.value === 0 ? MUTED : GRID),
      },
      title: axisTitle(name),
      ticks: {
        ...ticks,
        maxTicksLimit: 10,
        precision: values.every(Number.isInteger) ? 0 : undefined,
        callback: (value: string | number) => tickText(Number(value), compact),
      },
    };
  };
  const labelScale = {
    grid: {
      drawOnChartArea: false,
      drawTicks: !sideways && !labelled,
      offset: false,
      tickLength: 4,
      tickColor: MUTED,
    },
    border: { display: kind === "line", color: GRID },
    title: axisTitle(sideways || plot.xName === "_id" ? "" : plot.xName.replace(/^_id\./, "")),
    ticks: {
      ...ticks,
      color: sideways ? INK : MUTED,
      autoSkip: !sideways,
      autoSkipPadding: 16,
      maxRotation: isSequence ? 0 : 50,
    },
  };
  const mainSeries = series.filter((one) => one !== dwarfed);

  return {
    width: WIDTH,
    height: sideways ? Math.max(320, 150 + labels.length * (12 + series.length * 16)) : HEIGHT,
    config: {
      type: kind,
      data: {
        labels: positions ? undefined : labels.map((label) => shorten(label, sideways ? 44 : 24)),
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
        indexAxis: labelAxis,
        layout: { padding: { top: 16, right: 28, bottom: 16, left: 20 } },
        scales: {
          [labelAxis]: positions ? toScale(labelScale, labels, positions, longest) : labelScale,
          [valueAxis]: valueScale(mainSeries, dwarfed ? mainSeries[0]?.name : plot.yName),
          ...(dwarfed && {
            right: { ...valueScale([dwarfed], dwarfed.name), position: "right", grid: { display: false } },
          }),
        },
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
            labels: { color: INK, font: font(13), boxWidth: 12, boxHeight: 12, padding: 14 },
          },
        },
      },
      plugins: [whiteBackground, ...(labelled ? [barLabels(series, sideways, fonts.regular)] : [])],
    },
  };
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

function datasetOf(
  { values }: Series,
  kind: Kind,
  colour: string,
  positions?: number[],
): ChartDataset<Kind, unknown[]> {
  const data = positions ? values.map((y, index) => ({ x: positions[index], y })) : values;
  const shared = { data, backgroundColor: colour, borderColor: colour };
  if (kind === "bar") {
    const dense = values.length > MAX_SIDEWAYS_BARS;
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

/** An axis drawn to scale. Its ticks are at rows' own labels, so no date or year is reformatted. */
function toScale<Base extends { ticks: object }>(
  base: Base,
  labels: string[],
  positions: number[],
  longest: number,
) {
  const [min = 0, max = 0] = [positions[0], positions.at(-1)];
  const spacing = ((max - min) * (longest + 2)) / LABEL_ROOM;
  const shown = new Map<number, string>();
  let next = min;
  for (const [index, position] of positions.entries()) {
    if (position < next) continue;
    shown.set(position, labels[index] ?? "");
    next = position + spacing;
  }
  return {
    ...base,
    type: "linear" as const,
    min,
    max,
    afterBuildTicks: (scale: Scale): void => {
      scale.ticks = [...shown.keys()].map((value) => ({ value }));
    },
    ticks: {
      ...base.ticks,
      autoSkip: false,
      maxRotation: 0,
      callback: (value: string | number) => shown.get(Number(value)),
    },
  };
}

function tickText(value: number, compact = false): string {
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-6)) return Number(value.toPrecision(12)).toExponential();
  return value.toLocaleString("en-US", {
    notation: compact ? "compact" : "standard",
    maximumSignificantDigits: 12,
  });
}

function barText(value: number): string {
  const size = Math.abs(value);
  if (size >= 1e6 && size < 1e15)
    return value.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 3 });
  return tickText(size >= 1 ? Number(value.toFixed(size >= 1000 ? 0 : 2)) : Number(value.toPrecision(3)));
}

/** A transparent picture cannot be read in a dark theme. */
const whiteBackground: Plugin<Kind> = {
  id: "whiteBackground",
  beforeDraw({ ctx, width, height }) {
    ctx.save();
    ctx.fillStyle = "#ffffff";
    ctx.fillRect(0, 0, width, height);
    ctx.restore();
  },
};

/** Writes each value at the end of its bar, unless neighbours would then overlap. */
function barLabels(series: Series[], sideways: boolean, family: string): Plugin<Kind> {
  return {
    id: "barLabels",
    afterDatasetsDraw(chart) {
      const { ctx } = chart;
      const marks = series.flatMap(({ values }, set) =>
        chart.getDatasetMeta(set).data.flatMap(({ x, y }, index) => {
          const value = values[index];
          return value == null ? [] : [{ x, y, text: barText(value), sign: value < 0 ? -1 : 1 }];
        }),
      );
      ctx.save();
      ctx.font = `12px ${family}`;
      ctx.fillStyle = INK;
      ctx.textAlign = "center";
      ctx.textBaseline = "middle";
      const places = marks.map(({ x }) => x).sort((a, b) => a - b);
      const room = Math.min(...places.map((x, index) => (places[index + 1] ?? Infinity) - x));
      if (sideways || marks.every(({ text }) => ctx.measureText(text).width < room)) {
        for (const { x, y, text, sign } of marks) {
          if (sideways) ctx.fillText(text, x + sign * (6 + ctx.measureText(text).width / 2), y);
          else ctx.fillText(text, x, y - sign * 10);
        }
      }
      ctx.restore();
    },
  };
}
