import { formatted, unitOf } from "../table/number.js";

export const INK = "#1f2933";
export const MUTED = "#5f6b7a";
export const GRID = "#e8ebef";
const OTHER = "#aab2bd";
/** Neighbours differ in lightness as well as hue, for readers who are colour-blind. */
const COLOURS = ["#f59e0b", "#2563a8", "#2a9d78", "#c8442f", "#8a63c9", "#62b8e0", "#7a5230", "#e58ab8"];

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
  const size = Math.abs(value);
  const isExtreme = size >= 1e15 || (size > 0 && size < 1e-6);
  return formatted(value + 0, {
    ...unitOf(format),
    notation: isExtreme ? "scientific" : compact ? "compact" : "standard",
    maximumSignificantDigits: 12,
  });
}

export function barText(value: number, format: string | undefined): string {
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
