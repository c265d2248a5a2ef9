import { Info } from "luxon";
import { Binary, BSONRegExp, Code, DBRef, Decimal128, Double, Int32, Long, Timestamp, UUID } from "mongodb";
import { isDocument, isUuid } from "../../base/documents.js";
import { twoDigits } from "./period.js";
import type { Cell } from "./table.js";

const DAY_MS = 86_400_000;
const LAST_TIME = 8.64e15;
/** Enough for any hash or key. More is a file, which nobody reads as base64. */
const MAX_BINARY_BYTES = 256;

/** Writes an instant as `2026-03-01 14:05:00.000` on a zone's clocks. */
export type WallClock = (date: Date) => string;

export function wallClockOf(timeZone: string): WallClock {
  const zone = Info.normalizeZone(timeZone);
  if (!zone.isValid) throw new RangeError(`"${timeZone}" is not a time zone.`);
  // Looking up an offset is the slow part, and it changes on few days.
  const offsets = new Map<number, number>();
  const offsetOn = (day: number): number => {
    if (!offsets.has(day)) offsets.set(day, zone.offset(day * DAY_MS));
    return offsets.get(day) ?? 0;
  };
  let last = { day: NaN, text: "" };
  return (date) => {
    const time = date.getTime();
    const day = Math.floor(time / DAY_MS);
    const minutes = offsetOn(day) === offsetOn(day + 1) ? offsetOn(day) : zone.offset(time);
    const shifted = time + Math.round(minutes * 60_000);
    if (Number.isNaN(shifted) || Math.abs(shifted) > LAST_TIME) return "Invalid Date";
    const localDay = Math.floor(shifted / DAY_MS);
    // Writing a whole date is slow too, and rows often share their day.
    if (localDay !== last.day) last = { day: localDay, text: new Date(shifted).toISOString().slice(0, -14) };
    return `${last.text} ${timeOfDay(shifted - localDay * DAY_MS)}`;
  };
}

function timeOfDay(ms: number): string {
  const [hour, minute, second] = [ms / 3_600_000, (ms / 60_000) % 60, (ms / 1000) % 60].map((part) =>
    twoDigits(Math.floor(part)),
  );
  return `${hour}:${minute}:${second}.${String(ms % 1000).padStart(3, "0")}`;
}

/** Drops the parts of the time that are zero in all of these, so that a column has one format. */
export function withoutZeroTime(times: string[]): string[] {
  const zeros = [" 00:00:00.000", ":00.000", ".000"].find((end) => times.every((time) => time.endsWith(end)));
  return zeros ? times.map((time) => time.slice(0, -zeros.length)) : times;
}

export function isQuantity(value: unknown): boolean {
  if (typeof value === "number" || typeof value === "bigint") return true;
  return (
    [Decimal128, Long, Double, Int32].some((type) => value instanceof type) && !(value instanceof Timestamp)
  );
}

export function toCell(value: unknown, clock: WallClock): Cell {
  const plain = toPlain(value, clock);
  if (typeof plain !== "object" || plain === null) return plain;
  return isSimpleList(plain) ? plain.join(", ") : JSON.stringify(plain);
}

/** Whether joining with commas leaves no doubt about what the items were. */
function isSimpleList(value: Plain): value is Cell[] {
  return (
    Array.isArray(value) &&
    value.length > 0 &&
    value.every((item) =>
      typeof item === "string" ? item !== "" && !item.includes(",") : typeof item !== "object",
    )
  );
}

type Plain = Cell | Plain[] | { [key: string]: Plain };

function toPlain(value: unknown, clock: WallClock): Plain {
  if (typeof value === "string" || typeof value === "boolean") return value;
  // Adding zero turns -0 into 0.
  if (typeof value === "number") return Number.isFinite(value) ? value + 0 : String(value);
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (typeof value !== "object" || value === null) return null;
  if (Array.isArray(value)) return value.map((item) => toPlain(item, clock));
  if (isDocument(value)) {
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, toPlain(item, clock)]));
  }
  if (value instanceof Date) return withoutZeroTime([clock(value)]).join("");
  return toPlain(unwrap(value), clock);
}

/** A driver value as something that JavaScript has of its own. */
function unwrap(value: object): unknown {
  if (value instanceof Timestamp) return `Timestamp(${value.t}, ${value.i})`;
  if (value instanceof Long) return value.toBigInt();
  if (value instanceof Double || value instanceof Int32) return value.value;
  if (value instanceof Uint8Array) return new Binary(value);
  if (value instanceof Binary) return binaryText(value);
  if (value instanceof BSONRegExp) return `/${value.pattern}/${value.options}`;
  if (value instanceof Code) return value.code;
  if (value instanceof DBRef) return value.toJSON();
  if (value instanceof Map) return Object.fromEntries(value);
  // ObjectId, Decimal128 and RegExp write themselves. MinKey and MaxKey are only their names.
  const { toString } = value as { toString: () => string };
  return toString === Object.prototype.toString ? value.constructor.name : toString.call(value);
}

function binaryText(binary: Binary): string {
  const bytes = binary.length();
  // A legacy UUID is written in its stored order of bytes, which a filter finds again.
  const isLegacyUuid = binary.sub_type === Binary.SUBTYPE_UUID_OLD && bytes === 16;
  if (isUuid(binary) || isLegacyUuid) return new UUID(binary.toString("hex")).toString();
  return bytes <= MAX_BINARY_BYTES ? binary.toString("base64") : `(${bytes} bytes)`;
}
