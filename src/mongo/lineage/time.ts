import { type StoredTime, unixScale } from "../../time/stored.js";
import { isNumeric } from "../language/values.js";
import { sampled } from "./origin.js";
import { itemsOf, meaningOf, type Shape, storedIn, typesOf } from "./shape.js";

export interface UnixUnit {
  name: string;
  /** The milliseconds in one. */
  scale: number;
}

const SECONDS = { name: "seconds", scale: 1000 };
const MILLISECONDS = { name: "milliseconds", scale: 1 };
/** From 1989 to 2100, in milliseconds. */
const [EARLIEST, LATEST] = [6e11, 4.1e12];

/** The unit in which every one of the numbers is a plausible instant. */
export function unixUnitOf(...numbers: number[]): UnixUnit | undefined {
  return [SECONDS, MILLISECONDS].find(({ scale }) =>
    numbers.every((number) => number * scale >= EARLIEST && number * scale <= LATEST),
  );
}

export function storedTimeOf(shape: Shape): StoredTime | undefined {
  return meaningOf(shape)?.definition.stored;
}

/** The milliseconds in each unit of a field that is defined as Unix time. */
export function unixScaleOf(shape: Shape): number | undefined {
  return unixScale(storedTimeOf(shape));
}

export function isUtcDay(shape: Shape): boolean {
  return storedTimeOf(shape) === "utc_day";
}

/** Whether it holds time as text: ISO text, or text in a format that its definition gives. */
export function isTimeText(shape: Shape): boolean {
  return typeof storedTimeOf(shape) === "object" || storedIn(shape).some(({ field }) => field?.dateText);
}

/** Whether it holds time as text that does not sort as its instants do. */
export function isUnsortedTimeText(shape: Shape): boolean {
  return typeof storedTimeOf(shape) === "object" || storedIn(shape).some(({ field }) => field?.hasOffsets);
}

/** The unit that a value has if it holds Unix time: by the definitions of its fields, or else by the size of their numbers. */
export function unixGuessOf(shape: Shape): UnixUnit | undefined {
  const [first, ...others] = itemsOf(shape).flatMap((variant) => {
    const stored = storedTimeOf([variant]);
    if (stored) return [[SECONDS, MILLISECONDS].find(({ scale }) => scale === unixScale(stored))];
    if ("constant" in variant) return [];
    const { numbers, types = [] } = (variant.kind === "stored" && variant.field) || {};
    const isNumber = numbers && types.some(isNumeric) && !types.includes("Date");
    return [isNumber ? unixUnitOf(numbers.least, numbers.greatest) : undefined];
  });
  return others.every((other) => other === first) ? first : undefined;
}

/** What `instantOf` comes to where the sample has only dates since 1970. Undefined for anything else. */
export function briefInstant(value: unknown, shape: Shape, zone: string): unknown {
  const first = sampled(shape)?.field.dates?.first;
  if (typeof value !== "string" || typesOf(shape).join() !== "Date" || !first || first.getTime() < 0)
    return undefined;
  const day = { year: { $year: value }, month: { $month: value }, day: { $dayOfMonth: value } };
  const instant = isUtcDay(shape) && zone !== "UTC" ? { $dateFromParts: { ...day, timezone: zone } } : value;
  return { $cond: [{ $gt: [value, new Date(0)] }, instant, null] };
}
