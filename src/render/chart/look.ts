export const INK = "#1f2933";
export const MUTED = "#5f6b7a";
export const GRID = "#e8ebef";
/** Neighbours differ in lightness as well as hue, for readers who are colour-blind. */
export const COLOURS = [
  "#f59e0b",
  "#2563a8",
  "#2a9d78",
  "#c8442f",
  "#8a63c9",
  "#62b8e0",
  "#7a5230",
  "#e58ab8",
];

export function font(size: number, family: string) {
  return { family, size, weight: "normal" as const };
}

export function tickText(value: number, compact = false): string {
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-6)) return Number(value.toPrecision(12)).toExponential();
  return value.toLocaleString("en-US", {
    notation: compact ? "compact" : "standard",
    maximumSignificantDigits: 12,
  });
}

export function barText(value: number): string {
  const size = Math.abs(value);
  if (size >= 1e6 && size < 1e15)
    return value.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 3 });
  return tickText(size >= 1 ? Number(value.toFixed(size >= 1000 ? 0 : 2)) : Number(value.toPrecision(3)));
}
