import { DateTime } from "luxon";
import { type Binary, type BSONRegExp, type Document, UUID } from "mongodb";
import { isDocument } from "../../base/documents.js";
import { shorten } from "../../base/text.js";
import type { ColumnKind } from "../../results/table.js";
import { storedInstant } from "../../time/text-dates.js";
import { RESULT_BUDGET } from "../../tools/result.js";
import type { QueryResult } from "../language/query.js";
import { typeOf } from "../language/values.js";

/** A string is bare unless it could be mistaken for another value, or break the table. */
const NEEDS_QUOTES = /^$|^[\s"[{]|\s$|[\p{Cc}\u2028\u2029]|^(?:-?[\d.]+(?:e[+-]?\d+)?|null|true|false)$/u;
const LEAST_CELL_ROOM = 600;

export function resultText(
  { rows, truncated, warnings, dates, basis, kinds }: QueryResult,
  zone: string,
): string {
  const preface = [
    ...warnings.map((warning) => `Warning: ${shorten(warning, 500)}`).slice(0, 8),
    ...dates,
    ...basis,
    ...kinds.flatMap(labelLine),
  ];
  const room = RESULT_BUDGET - preface.join("\n").length - 300;
  const { text, count } = tableText(withDates(rows, kinds, zone), zone, room);
  let summary = `${rows.length} ${rows.length === 1 ? "row" : "rows"}`;
  if (truncated) summary += ", cut at the limit: more matched, so do not count or total these";
  if (count < rows.length) summary += `. Only the first ${count} fit here`;
  return [...preface, summary, ...(text ? [text] : [])].join("\n");
}

/** The model reads stored codes, while the reader sees labels. Its words must agree with the table. */
function labelLine([column, { labels = [] }]: [string, ColumnKind]): string[] {
  return labels.length > 0
    ? [shorten(`${column}: ${labels.map((pair) => pair.join(" is ")).join(", ")}`, 400)]
    : [];
}

/** The rows with their Unix times and days as the reader sees them, so that the model works out no date itself. */
function withDates(rows: Document[], kinds: QueryResult["kinds"], zone: string): Document[] {
  return kinds.reduce(
    (all, [column, { stored }]) =>
      stored ? (datedAt(all, column.split("."), stored, zone) as Document[]) : all,
    rows,
  );
}

function datedAt(value: unknown, keys: string[], stored: ColumnKind["stored"], zone: string): unknown {
  if (Array.isArray(value)) return value.map((item) => datedAt(item, keys, stored, zone));
  const [key, ...rest] = keys;
  if (key !== undefined)
    return isDocument(value) && key in value
      ? { ...value, [key]: datedAt(value[key], rest, stored, zone) }
      : value;
  if (stored === "utc_day")
    return value instanceof Date ? dateText(value, "UTC").replace(/T00:00:00Z$/, "") : value;
  const instant = storedInstant(value, stored, zone);
  return instant === undefined ? value : instant;
}

/** A header and one tab-separated line a row, for as many rows as fit. An empty cell is a missing field. */
export function tableText(rows: Document[], zone: string, room: number): { text: string; count: number } {
  const cellRoom = Math.max(LEAST_CELL_ROOM, Math.floor(room / Math.max(1, rows.length)));
  const columns = new Map<string, number>();
  const lines: string[] = [];
  let used = 0;
  for (const row of rows) {
    const cells: string[] = [];
    const known = columns.size;
    const keys = Object.keys(row);
    let length = 0;
    for (const key of keys) {
      if (!columns.has(key)) length += key.length + 3;
      const column = columns.get(key) ?? columns.size;
      columns.set(key, column);
      // The first row always fits, with its later cells shortened if need be.
      const left = lines.length === 0 ? room - length - (keys.length - column) * 30 : cellRoom;
      length += (cells[column] = cellText(row[key], zone, Math.max(20, Math.min(cellRoom, left)))).length;
    }
    used += length + cells.length;
    if (used > room && lines.length > 0) {
      for (const key of [...columns.keys()].slice(known)) columns.delete(key);
      break;
    }
    lines.push(cells.join("\t"));
  }
  const header = [...columns.keys()]
    .map((key) => (/^$|[\p{Cc}"]/u.test(key) ? JSON.stringify(key) : key))
    .join("\t");
  return { text: lines.length > 0 ? [header, ...lines].join("\n") : "", count: lines.length };
}

function cellText(value: unknown, zone: string, room: number): string {
  if (typeof value !== "string") return shorten(valueText(value, zone, room), room);
  const text = shorten(value, room);
  return NEEDS_QUOTES.test(text) ? JSON.stringify(text) : text;
}

/** Like JSON with fewer quotes, and exact. It stops soon after `room`, however large the value. */
export function valueText(value: unknown, zone: string, room: number): string {
  if (typeof value === "string") return JSON.stringify(shorten(value, Math.max(0, room)));
  if (typeof value === "number" || typeof value === "boolean") return String(value);
  if (typeof value !== "object" || value === null) return "null";
  if (value instanceof Date) return dateText(value, zone);
  if (Array.isArray(value)) {
    let text = "";
    for (const item of value) {
      if (text.length > room) break;
      text += `,${valueText(item, zone, room - text.length)}`;
    }
    return `[${text.slice(1)}]`;
  }
  if (!isDocument(value)) return driverValueText(value, zone, room);
  let text = "";
  for (const key in value) {
    if (text.length > room) break;
    text += `,${/^\w+$/.test(key) ? key : JSON.stringify(key)}:${valueText(value[key], zone, room - text.length)}`;
  }
  return `{${text.slice(1)}}`;
}

function dateText(date: Date, zone: string): string {
  if (Number.isNaN(date.getTime())) return "Invalid Date";
  if (zone !== "UTC") return DateTime.fromJSDate(date, { zone }).toISO({ suppressMilliseconds: true }) ?? "";
  const year = date.getUTCFullYear();
  if (year < 1000 || year > 9999) return date.toISOString().replace(".000Z", "Z");
  // Several times quicker than toISOString, which is the slowest part of a table.
  const day = `${year}-${two(date.getUTCMonth() + 1)}-${two(date.getUTCDate())}`;
  const time = `${two(date.getUTCHours())}:${two(date.getUTCMinutes())}:${two(date.getUTCSeconds())}`;
  const millis = date.getUTCMilliseconds();
  return `${day}T${time}${millis ? `.${String(millis).padStart(3, "0")}` : ""}Z`;
}

function two(number: number): string {
  return number < 10 ? `0${number}` : `${number}`;
}

function driverValueText(value: object, zone: string, room: number): string {
  const type = typeOf(value);
  if (["ObjectId", "Decimal128", "Long", "UUID"].includes(type))
    return (value as { toString(): string }).toString();
  // In its stored order of bytes, as the reader sees it. A filter finds it again.
  if (type === "LegacyUUID" && (value as Binary).length() === 16)
    return new UUID((value as Binary).toString("hex")).toString();
  if (type === "Binary" || type === "LegacyUUID") return `(${(value as Binary).length()} bytes)`;
  if (type === "BSONRegExp") return valueText(`/${(value as BSONRegExp).pattern}/`, zone, room);
  if (type === "DBRef" || type === "Timestamp")
    return valueText((value as { toJSON(): Document }).toJSON(), zone, room);
  return `(${type})`;
}
