import { type Unit, UNITS } from "./units.js";

/** A length of time in calendar units, so that a month is as long as the months that it covers. */
export interface Length {
  unit: Unit;
  count: number;
}

/** How far back from a row's end a figure reaches. */
export type Window = { kind: "trailing"; length: Length } | { kind: "toDate"; unit: Unit } | { kind: "all" };

const LENGTH = new RegExp(`^([1-9]\\d{0,3}) ?(${UNITS.join("|")})s?$`, "i");

/** Reads "28 days" or "1 year". */
export function lengthOf(text: string): Length | undefined {
  const [, count, unit] = LENGTH.exec(text) ?? [];
  return unit ? { unit: unit.toLowerCase() as Unit, count: Number(count) } : undefined;
}

export function lengthText({ unit, count }: Length): string {
  return `${count} ${unit}${count === 1 ? "" : "s"}`;
}

export function windowOf(text: string): Window | undefined {
  if (text === "all") return { kind: "all" };
  if (/^(week|month|quarter|year)$/.test(text)) return { kind: "toDate", unit: text as Unit };
  const length = lengthOf(text);
  return length && length.unit !== "minute" && length.unit !== "hour"
    ? { kind: "trailing", length }
    : undefined;
}
