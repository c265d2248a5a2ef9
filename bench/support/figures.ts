/** One row of the report. */
export interface Figure {
  measure: string;
  figure: string;
  target?: { text: string; met: boolean };
}

type Format = (value: number) => string;

export const whole: Format = (value) => Math.round(value).toLocaleString("en-US");
export const decimal: Format = (value) => String(Number(value.toFixed(2)));
export const times: Format = (value) => `${value.toFixed(2)}x`;
export const percent: Format = (value) => `${(value * 100).toFixed(1)}%`;
export const millis: Format = (value) => `${value < 10 ? value.toFixed(2) : whole(value)} ms`;

function bounded(sign: string, isMet: (value: number, limit: number) => boolean) {
  return (measure: string, value: number, limit: number, format: Format, detail?: string): Figure => ({
    measure,
    figure: format(value) + (detail ? ` (${detail})` : ""),
    target: { text: `${sign} ${format(limit)}`, met: isMet(value, limit) },
  });
}

export const atMost = bounded("≤", (value, limit) => value <= limit);
export const atLeast = bounded("≥", (value, limit) => value >= limit);

/** One time over another, with both beside the ratio. */
export function ratio(measure: string, ms: number, baseMs: number, limit?: number): Figure {
  const detail = `${millis(ms)} over ${millis(baseMs)}`;
  if (limit) return atMost(measure, ms / baseMs, limit, times, detail);
  return { measure, figure: `${times(ms / baseMs)} (${detail})` };
}

export const TABLE_HEAD = "| Measure | Figure | Target | Result |\n|---|---|---|---|";

export function tableRow({ measure, figure, target }: Figure): string {
  const result = target && (target.met ? "met" : "**missed**");
  return `| ${measure} | ${figure} | ${target?.text ?? ""} | ${result ?? ""} |`;
}
