import type { Scale } from "chart.js";
import type { Plot, Series } from "../plot/plot.js";
import { secondsIn } from "../table/number.js";
import { shorten } from "../table/text-table.js";
import type { Layout } from "./layout.js";
import { font, GRID, INK, MUTED, tickStep, tickText } from "./look.js";

/** Up to this many names fit along the foot when slanted. A skipped name cannot be guessed as a date can. */
const MAX_SLANTED_NAMES = 40;

export function scalesOf(plot: Plot, layout: Layout, family: string) {
  const { sideways, dwarfed } = layout;
  const main = plot.series.filter((one) => one !== dwarfed);
  const labels = plot.xFormat ? numberScale(plot, layout, family) : labelScale(plot, layout, family);
  const values = valueScale(plot, main, dwarfed ? main[0]?.name : plot.yName, layout, family);
  if (sideways) return { x: values, y: labels };
  if (!dwarfed) return { x: labels, y: values };
  const right = valueScale(plot, [dwarfed], dwarfed.name, layout, family);
  return { x: labels, y: values, right: { ...right, position: "right" as const, grid: { display: false } } };
}

function titleOf(text: string, family: string) {
  return { display: text !== "", text: shorten(text, 48), color: MUTED, font: font(13, family) };
}

function ticksOf(family: string) {
  return { color: MUTED, font: font(13, family), padding: 6 };
}

/** A scatter's x axis, where it holds amounts. */
function numberScale(plot: Plot, layout: Layout, family: string) {
  const { positions = [], xFormat, xName } = plot;
  return valueScale(
    plot,
    [{ name: xName, values: positions, format: xFormat, absent: null }],
    xName,
    layout,
    family,
  );
}

function valueScale(
  { kind }: Plot,
  series: Series[],
  name: string | undefined,
  layout: Layout,
  family: string,
) {
  const { isStacked, sideways, labelled, dwarfed } = layout;
  const isShare = kind === "share";
  const formats = new Set(series.map((one) => one.format));
  const [format] = isShare ? ["percent"] : formats.size === 1 ? formats : [];
  const values = series.flatMap((one) => one.values).filter((value) => value !== null);
  const compact = !isShare && values.some((value) => Math.abs(value) >= (sideways ? 1e4 : 1e6));
  // The value of a bar that points left must not run into its name.
  const roomForValues = sideways && values.some((value) => value < 0) ? "35%" : "8%";
  const reach = values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  return {
    type: "linear" as const,
    stacked: isStacked,
    max: isShare ? 1 : undefined,
    // An axis that starts above zero makes a small change in a total look like a collapse.
    beginAtZero:
      kind !== "scatter" &&
      (kind !== "line" ||
        secondsIn(format) !== undefined ||
        dwarfed !== undefined ||
        series.some(({ absent }) => absent === 0)),
    grace: labelled ? roomForValues : 0,
    border: { display: false },
    grid: {
      drawTicks: false,
      color: ({ tick }: { tick?: { value: number } }) => (tick?.value === 0 ? MUTED : GRID),
    },
    title: titleOf(isShare ? `share${name ? ` of ${name}` : ""}` : (name ?? ""), family),
    ticks: {
      ...ticksOf(family),
      maxTicksLimit: 10,
      stepSize: secondsIn(format) && !isStacked ? tickStep(reach, 7, format) : undefined,
      precision: !isShare && format !== "percent" && values.every(Number.isInteger) ? 0 : undefined,
      callback: (value: string | number) => tickText(Number(value), format, compact),
    },
  };
}

function labelScale({ kind, places, positions, xName }: Plot, layout: Layout, family: string) {
  const labels = places.map(({ label }) => label);
  const { isStacked, sideways, labelled, isSequence, labelsThatFit } = layout;
  const base = {
    stacked: isStacked,
    grid: {
      drawOnChartArea: false,
      drawTicks: !sideways && !labelled,
      offset: false,
      tickLength: 4,
      tickColor: MUTED,
    },
    border: { display: kind === "line" || kind === "scatter", color: GRID },
    title: titleOf(sideways ? "" : xName, family),
  };
  if (!positions) {
    const ticks = {
      ...ticksOf(family),
      color: sideways ? INK : MUTED,
      autoSkip: isSequence || (!sideways && labels.length > MAX_SLANTED_NAMES),
      autoSkipPadding: 16,
      maxRotation: isSequence ? 0 : 60,
    };
    return { ...base, ticks };
  }

  // An axis drawn to scale has its ticks at rows' own labels, so that no date or year is reformatted.
  const shown = spacedLabels(labels, positions, labelsThatFit);
  return {
    ...base,
    type: "linear" as const,
    min: positions[0],
    max: positions.at(-1),
    afterBuildTicks: (scale: Scale): void => {
      scale.ticks = [...shown.keys()].map((value) => ({ value }));
    },
    ticks: {
      ...ticksOf(family),
      autoSkip: false,
      maxRotation: 0,
      callback: (value: string | number) => shown.get(Number(value)),
    },
  };
}

/** By position, the labels that are far enough apart not to touch. */
function spacedLabels(labels: string[], positions: number[], labelsThatFit: number): Map<number, string> {
  const [min = 0, max = 0] = [positions[0], positions.at(-1)];
  const shown = new Map<number, string>();
  let next = min;
  for (const [index, position] of positions.entries()) {
    if (position < next) continue;
    shown.set(position, labels[index] ?? "");
    next = position + (max - min) / labelsThatFit;
  }
  return shown;
}
