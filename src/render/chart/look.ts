import { amountText, formatted, secondsIn, unitOf } from "../table/number.js";

export const INK = "#1f2933";
export const MUTED = "#5f6b7a";
export const GRID = "#e8ebef";
export const [GAIN, LOSS, LEVEL] = ["#2a9d78", "#c8442f", "#2563a8"];
const OTHER = "#aab2bd";
/** Neighbours differ in lightness as well as hue, for readers who are colour-blind. */
const COLOURS = ["#f59e0b", "#2563a8", "#2a9d78", "#c8442f", "#8a63c9", "#62b8e0", "#7a5230", "#e58ab8"];

/** In seconds. */
const CLOCK_STEPS = [0.1, 0.5, 1, 5, 10, 30, 60, 300, 600, 1800, 3600, 7200, 21_600, 43_200, 86_400];

export function colourOf(index: number, isOther: boolean | undefined): string {
  return isOther ? OTHER : (COLOURS[index] ?? INK);
}

/** For a period that is unfinished or cut. */
export function faint(colour: string): string {
  return `${colour}59`;
}

export function font(size: number, family: string) {
  return { family, size, weight: "normal" as const };
}

export function tickText(value: number, format: string | undefined, compact = false): string {
  if (secondsIn(format)) return amountText(value, format ?? "");
  const size = Math.abs(value);
  const isExtreme = size >= 1e15 || (size > 0 && size < 1e-6);
  return formatted(value + 0, {
    ...unitOf(format),
    notation: isExtreme ? "scientific" : compact ? "compact" : "standard",
    maximumSignificantDigits: 12,
  });
}

/** A round distance between ticks, which gives at most `count` steps. A duration's is round on a clock. */
export function tickStep(range: number, count: number, format: string | undefined): number {
  const least = (range || 1) / count;
  const seconds = secondsIn(format);
  const onClock = seconds && CLOCK_STEPS.find((step) => step >= least * seconds);
  if (seconds && onClock) return onClock / seconds;
  const unit = seconds ? 86_400 / seconds : 1;
  const power = unit * 10 ** Math.floor(Math.log10(least / unit));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

export function barText(value: number, format: string | undefined): string {
  if (secondsIn(format)) return amountText(value, format ?? "");
  const size = Math.abs(value);
  if (size >= 1e6 || size < 1 || format === "percent")
    return tickText(Number(value.toPrecision(3)), format, size >= 1e6);
  const digits = size >= 1000 || Number.isInteger(value) ? 0 : 2;
  return formatted(value, {
    ...unitOf(format),
    minimumFractionDigits: digits,
    maximumFractionDigits: digits,
  });
}
