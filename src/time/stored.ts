import type { Document } from "mongodb";

export const STORED_NAMES = ["unix_seconds", "unix_ms", "utc_day"] as const;

/** How a field holds time, where its values do not say. A Date, an ObjectId and ISO text need none. */
export type StoredTime = (typeof STORED_NAMES)[number] | { text: string };

/** A day, with or without a time and an offset. The server reads these patterns too. */
export const ISO_TEXT = /^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)? ?(Z|[+-]\d\d(:?\d\d)?)?)?$/i;
const NONE_TEXT = /^\s*(null|n\/a|0|0000-00-00.*)?\s*$/i;

/** Programs write year 1 for "none", and no real event is dated before this. */
export const FIRST_REAL_TIME = new Date("0002-01-01");
const LAST_REAL_TIME = new Date("+010000-01-02");
/** As milliseconds these fall in early 1970, so they are seconds in the wrong field. */
const SECONDS_OF_OUR_TIME = [1e9, 4e9] as const;

/** Whether these milliseconds are an instant, and not a way to write "none". */
export function isRealTime(time: number): boolean {
  return time >= FIRST_REAL_TIME.getTime() && time !== 0;
}

export function isNoTime(text: string): boolean {
  return NONE_TEXT.test(text);
}

/** The milliseconds in each unit of a Unix time. */
export function unixScale(stored: StoredTime | undefined): number | undefined {
  return stored === "unix_seconds" ? 1000 : stored === "unix_ms" ? 1 : undefined;
}

export function storedText(stored: StoredTime): string {
  if (typeof stored === "object") return `text, written ${stored.text}`;
  return { unix_seconds: "Unix seconds", unix_ms: "Unix milliseconds", utc_day: "a day in UTC" }[stored];
}

export function isTextFormat(format: string): boolean {
  return [/%Y/, /%[mbB]/, /%d/].every((part) => part.test(format)) && !/%[^YmbBdHMSLz]|%$/.test(format);
}

/**
 * An expression for the instant that a value stands for, in whichever form it is stored. It gives null both for "none"
 * and for what cannot be read; `isUnreadableTime` tells them apart. A day with no zone begins at midnight in `zone`.
 */
export function instantOf(value: unknown, stored: StoredTime | undefined, zone: string): Document {
  const day = { year: { $year: "$$at" }, month: { $month: "$$at" }, day: { $dayOfMonth: "$$at" } };
  const isMoved = stored === "utc_day" && zone !== "UTC";
  const instant = isMoved ? { $dateFromParts: { ...day, timezone: zone } } : "$$at";
  const isReal = { $and: [{ $gte: ["$$at", FIRST_REAL_TIME] }, { $ne: ["$$at", new Date(0)] }] };
  const any = { $let: { vars: { at: parsed(value, stored, zone) }, in: { $cond: [isReal, instant, null] } } };
  if (typeof value !== "string" || isMoved || typeof stored === "object") return any;
  // Values sort by type first, so a comparison or two settles the usual case.
  const scale = unixScale(stored);
  if (!scale) return { $cond: [{ $gt: [value, new Date(0)] }, value, any] };
  const isUsual = [
    { $gt: [value, SECONDS_OF_OUR_TIME[1] / scale] },
    { $lt: [value, Number(LAST_REAL_TIME) / scale] },
  ];
  return { $cond: [{ $and: isUsual }, { $toDate: unixMilliseconds(value, scale) }, any] };
}

/** An expression for a Unix time in milliseconds. The server makes no date of a 32-bit integer, or of digits as text. */
export function unixMilliseconds(value: unknown, scale: number): Document {
  return scale === 1 ? { $toDouble: value } : { $multiply: [{ $toDouble: value }, scale] };
}

/** An expression for whether a value is neither a time nor a way to write "none". */
export function isUnreadableTime(value: unknown, stored: StoredTime | undefined, zone: string): Document {
  const text = { $convert: { input: value, to: "string", onError: "?", onNull: "" } };
  const isNone = { $regexMatch: { input: text, regex: NONE_TEXT.source, options: "i" } };
  return { $cond: [{ $eq: [parsed(value, stored, zone), null] }, { $not: [isNone] }, false] };
}

function parsed(value: unknown, stored: StoredTime | undefined, zone: string): Document {
  const isType = (type: string): Document => ({ $eq: [{ $type: "$$time" }, type] });
  const unix = fromUnix("$$time", unixScale(stored));
  const iso = fromIsoText("$$time", stored === "utc_day" ? "UTC" : zone, unix);
  const text = typeof stored === "object" ? fromText("$$time", zone, iso, stored.text) : iso;
  const other = { $cond: [isType("objectId"), { $toDate: "$$time" }, unix] };
  const date = { $cond: [isType("date"), "$$time", { $cond: [isType("string"), text, other] }] };
  return { $let: { vars: { time: value }, in: date } };
}

function fromUnix(value: string, scale: number | undefined): Document | null {
  if (!scale) return null;
  const number = { $convert: { input: value, to: "double", onError: null } };
  const [least, most] = SECONDS_OF_OUR_TIME;
  const isTime = [
    { $gte: ["$$ms", Date.parse("0000-12-30")] },
    { $lt: ["$$ms", LAST_REAL_TIME.getTime()] },
    ...(scale === 1 ? [{ $or: [{ $lt: ["$$ms", least] }, { $gt: ["$$ms", most] }] }] : []),
  ];
  return {
    $let: {
      vars: { ms: { $multiply: [number, scale] } },
      in: { $cond: [{ $and: isTime }, { $toDate: "$$ms" }, null] },
    },
  };
}

/** The server would also guess at other text, and read 03/04/2025 as 4 March. */
function fromIsoText(value: string, zone: string, otherwise: unknown): Document {
  const isIso = { $regexMatch: { input: value, regex: ISO_TEXT.source, options: "i" } };
  // Text with an offset of its own is an error beside `timezone`.
  const withOffset = { $dateFromString: { dateString: value, onError: null } };
  return { $cond: [isIso, fromText(value, zone, withOffset), otherwise] };
}

function fromText(dateString: string, zone: string, onError: unknown, format?: string): Document {
  const timezone = !format?.includes("%z") && { timezone: zone };
  return { $dateFromString: { dateString, ...(format && { format }), ...timezone, onError } };
}
