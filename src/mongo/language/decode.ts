import { BSON, BSONRegExp, Decimal128, type Document, Long, ObjectId, UUID } from "mongodb";
import type { Attributes } from "../../base/attributes.js";
import { isDocument, mapValues } from "../../base/documents.js";
import { shorten } from "../../base/text.js";
import { ToolExecutionError } from "../../base/tool-error.js";
import type { Calendar } from "../../time/calendar.js";
import { decodeAttribute, misplacedAttribute } from "./attribute.js";

/** Returns undefined, or throws, for a malformed argument. */
type Decoder = (argument: unknown, calendar: Calendar) => unknown;

export const OBJECT_ID = /^[\da-f]{24}$/i;

/** A field's name, or a comparison. */
const TAKES_VALUE = /^[^$]|^\$(eq|ne|n?in|all|[gl]te?)$/;

const viaDriver =
  (key: string): Decoder =>
  (argument) =>
    BSON.EJSON.deserialize({ [key]: argument }, { relaxed: false });

// EJSON.parse alone drops sibling keys, wraps integers that overflow, and accepts dates that do not exist.
const DECODERS = new Map<string, Decoder>([
  ["$time", (token, calendar) => calendar.resolve(token)],
  ["$period", (text, calendar) => calendar.span(text)],
  ["$date", dateOf],
  ["$oid", (hex) => (typeof hex === "string" && OBJECT_ID.test(hex) ? new ObjectId(hex) : undefined)],
  ["$uuid", (text) => (typeof text === "string" ? new UUID(text) : undefined)],
  ["$numberLong", longOf],
  ["$numberInt", (text) => (longOf(text)?.toNumber() === (Number(text) | 0) ? Number(text) : undefined)],
  ["$numberDouble", doubleOf],
  ["$numberDecimal", (text) => Decimal128.fromString(String(text))],
  ["$regularExpression", regexOf],
  ...["$binary", "$timestamp", "$minKey", "$maxKey"].map((key) => [key, viaDriver(key)] as const),
]);

const written = new WeakMap<object, unknown>();

/** A decoded value as the request has it, so that it can be put in another request. */
export function asWritten(value: unknown): unknown {
  return typeof value === "object" && value !== null ? (written.get(value) ?? value) : value;
}

/** Turns Extended JSON, `$time`, `$period` and `$me` into driver values, refusing whatever it would have to guess at. */
export function decode(value: unknown, calendar: Calendar, me: Attributes = {}, parent = ""): unknown {
  const decoded = decodeOne(value, calendar, me, parent);
  if (typeof decoded === "object" && decoded !== null) written.set(decoded, value);
  return decoded;
}

function decodeOne(value: unknown, calendar: Calendar, me: Attributes, parent: string): unknown {
  if (typeof value === "number") return exact(value);
  if (Array.isArray(value)) return value.map((item) => decode(item, calendar, me, parent));
  if (!isDocument(value)) return value;
  if ("$me" in value) {
    if (!TAKES_VALUE.test(parent)) throw misplacedAttribute();
    return decodeAttribute(value, me);
  }

  const keys = Object.keys(value);
  const key = keys.find((name) => DECODERS.has(name));
  if (!key) return withPlainRegex(mapValues(value, (item, name) => decode(item, calendar, me, name)));
  if (keys.length > 1) {
    const place = key === "$period" ? "field" : "$gte";
    throw new ToolExecutionError(`${key} must be alone in its object, as in {"${place}":{"${key}":…}}.`);
  }
  try {
    const decoded = DECODERS.get(key)?.(value[key], calendar);
    if (decoded !== undefined) return decoded;
  } catch (error) {
    if (error instanceof ToolExecutionError) throw error;
  }
  const advice = key === "$date" ? " Write an ISO date that exists, or use $time." : "";
  throw new ToolExecutionError(`${shorten(JSON.stringify(value), 120)} is not a valid ${key}.${advice}`);
}

function exact(number: number): number {
  if (Number.isInteger(number) && !Number.isSafeInteger(number) && Math.abs(number) <= 2 ** 63) {
    throw new ToolExecutionError(
      `A bare number near ${number} has already lost digits. Write it as {"$numberLong":"…"}, or as {"$numberDouble":"…"} if it need not be exact.`,
    );
  }
  return number;
}

export function longOf(argument: unknown): Long | undefined {
  const text = String(typeof argument === "number" ? exact(argument) : argument);
  if (!/^-?\d{1,19}$/.test(text) || BigInt.asIntN(64, BigInt(text)) !== BigInt(text)) return undefined;
  return Long.fromBigInt(BigInt(text));
}

function doubleOf(argument: unknown): number | undefined {
  const text = String(argument);
  return text === "NaN" || (text.trim() && !Number.isNaN(Number(text))) ? Number(text) : undefined;
}

function dateOf(argument: unknown, calendar: Calendar): Date | undefined {
  if (typeof argument === "string") return calendar.parse(argument);
  const inner = decode(argument, calendar);
  if (inner instanceof Date) return inner;
  calendar.fixed.add(String(inner));
  const date = new Date(inner instanceof Long ? inner.toNumber() : typeof inner === "number" ? inner : NaN);
  return Number.isNaN(date.getTime()) ? undefined : date;
}

function regexOf(argument: unknown): BSONRegExp | undefined {
  if (!isDocument(argument) || typeof argument.pattern !== "string") return undefined;
  return new BSONRegExp(argument.pattern, argument.options ?? "");
}

/** The server refuses options that are given both in a regex and beside it. */
function withPlainRegex(document: Document): Document {
  const { $regex: regex, $options: options } = document;
  if (!(regex instanceof BSONRegExp) || typeof options !== "string") return document;
  return { ...document, $regex: regex.pattern, $options: [...new Set(regex.options + options)].join("") };
}
