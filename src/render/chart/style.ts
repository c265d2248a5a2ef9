import type { ChartConfiguration, LegendItem, Plugin } from "chart.js";
import type { ChartKind, Plot } from "../plot/plot.js";
import { amountText } from "../table/number.js";
import { shorten } from "../table/text-table.js";
import { scalesOf } from "./axes.js";
import { Brush, type Fonts, type Painting } from "./brush.js";
import { datasetOf } from "./datasets.js";
import { heat } from "./heat.js";
import { shortenApart } from "./labels.js";
import { layoutOf } from "./layout.js";
import { barText, colourOf, faint, font, INK, MUTED } from "./look.js";
import { barLabels, whiteBackground } from "./plugins.js";
import { funnel, waterfall } from "./steps.js";
import { trends } from "./trends.js";

const WIDTH = 880;
const HEIGHT = 480;
/** About what the title, the footnotes and the margins take. */
const FRAME_HEIGHT = 110;
const PAINTINGS: Partial<Record<ChartKind, (plot: Plot) => Painting>> = { funnel, waterfall, heat, trends };

type Config = ChartConfiguration<"bar" | "line" | "scatter" | "pie", unknown[], string>;

export interface ChartStyle {
  width: number;
  height: number;
  config: Config;
}

export function styleOf(plot: Plot, title: string, fonts: Fonts): ChartStyle {
  if (plot.kind === "pie") return pieStyle(plot, title, fonts);
  const painting = PAINTINGS[plot.kind]?.(plot);
  if (painting) return paintedStyle(plot, painting, title, fonts);
  const { kind, places, series, positions } = plot;
  const layout = layoutOf(plot);
  const { sideways, labelled, dwarfed } = layout;
  const names = shortenApart(
    series.map(({ name }) => name),
    32,
  );
  const colours = series.map(({ isOther, colour }, index) => colourOf(colour ?? index, isOther));
  const legend = series.map((one, index) =>
    legendItem(`${names[index]}${one === dwarfed ? " (right axis)" : ""}`, colours[index]),
  );
  const hasLegend = series.length > 1 || series[0]?.name !== plot.yName;
  const thickness = 12 + (kind === "bar" ? series.length : 1) * 16;
  return {
    width: WIDTH,
    height: sideways ? Math.max(320, 170 + places.length * thickness) : HEIGHT,
    config: {
      type: kind === "line" || kind === "scatter" ? kind : "bar",
      data: {
        labels: positions
          ? undefined
          : shortenApart(
              places.map(({ label }) => label),
              sideways ? 44 : 24,
            ),
        datasets: series.map((one, index) => ({
          ...datasetOf(plot, one, colours[index] ?? INK),
          yAxisID: one === dwarfed ? "right" : "y",
        })),
      },
      options: {
        ...frameOf(plot, title, fonts, hasLegend ? legend : []),
        indexAxis: sideways ? "y" : "x",
        scales: scalesOf(plot, layout, fonts.regular),
      },
      plugins: [whiteBackground, ...(labelled ? [barLabels(series, sideways, fonts.regular)] : [])],
    },
  };
}

/** chart.js draws only the frame, and the painting fills what is left. */
function paintedStyle(
  plot: Plot,
  { height, notes = [], paint }: Painting,
  title: string,
  fonts: Fonts,
): ChartStyle {
  const painter: Plugin = {
    id: "painter",
    afterDraw: ({ ctx, chartArea }) => paint(new Brush(ctx, fonts), chartArea),
  };
  const options = frameOf({ ...plot, footnotes: [...notes, ...plot.footnotes] }, title, fonts, []);
  return {
    width: WIDTH,
    height: height + FRAME_HEIGHT,
    config: { type: "pie", data: { datasets: [] }, options, plugins: [whiteBackground, painter] },
  };
}

/** An angle is hard to judge, so the legend gives each slice's figure and share. */
function pieStyle(plot: Plot, title: string, fonts: Fonts): ChartStyle {
  const { values = [], format, isOther } = plot.series[0] ?? {};
  const total = values.reduce((sum: number, value) => sum + (value ?? 0), 0);
  const colours = plot.places.map(({ isPartial }, at) => {
    const colour = colourOf(at, isOther && at === values.length - 1);
    return isPartial ? faint(colour) : colour;
  });
  const legend = shortenApart(
    plot.places.map(({ label }) => label),
    28,
  ).map((name, at) => {
    const value = values[at] ?? 0;
    return legendItem(
      `${name}: ${barText(value, format)} (${amountText(value / total, "percent")})`,
      colours[at],
    );
  });
  return {
    width: WIDTH,
    height: HEIGHT,
    config: {
      type: "pie",
      data: {
        datasets: [{ data: values, backgroundColor: colours, borderColor: "#ffffff", borderWidth: 2 }],
      },
      options: frameOf(plot, title, fonts, legend),
      plugins: [whiteBackground],
    },
  };
}

function legendItem(text: string, fillStyle: string | undefined): LegendItem {
  return { text, fillStyle, fontColor: INK, lineWidth: 0 };
}

/** What every kind has: the title, the legend and the footnotes. */
function frameOf(plot: Plot, title: string, fonts: Fonts, legend: LegendItem[]): Config["options"] {
  const isPie = plot.kind === "pie";
  const footnotes = [...partialFootnote(plot), ...plot.footnotes];
  return {
    animation: false,
    responsive: false,
    devicePixelRatio: 2,
    layout: { padding: { top: 16, right: 28, bottom: 16, left: 20 } },
    plugins: {
      title: {
        display: title !== "",
        text: shorten(title, 72),
        align: "start",
        color: INK,
        font: font(18, fonts.bold),
        padding: { bottom: legend.length > 0 && !isPie ? 6 : 20 },
      },
      subtitle: {
        display: footnotes.length > 0,
        text: footnotes.map((footnote) => shorten(footnote, 110)),
        position: "bottom",
        align: "start",
        color: MUTED,
        font: font(13, fonts.regular),
        padding: { top: 8 },
      },
      legend: {
        display: legend.length > 0,
        position: isPie ? "right" : "top",
        align: isPie ? "center" : "end",
        maxWidth: isPie ? WIDTH / 2 : undefined,
        labels: {
          generateLabels: () => legend,
          font: font(isPie ? 15 : 13, fonts.regular),
          boxWidth: 12,
          boxHeight: 12,
          padding: 14,
        },
      },
    },
  };
}

function partialFootnote({ kind, places }: Plot): string[] {
  const labels = new Set(places.filter(({ isPartial }) => isPartial).map(({ label }) => label));
  if (labels.size === 0 || kind === "heat") return [];
  const mark = kind === "line" ? "Dashed" : kind === "scatter" ? "Note" : "Faint";
  return [
    `${mark}: ${[...labels].join(" and ")} ${labels.size === 1 ? "is unfinished or cut short" : "are unfinished or cut short"}.`,
  ];
}
