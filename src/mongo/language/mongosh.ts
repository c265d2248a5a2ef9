import {
  Binary,
  BSON,
  BSONRegExp,
  DBRef,
  Decimal128,
  Double,
  Int32,
  Long,
  ObjectId,
  Timestamp,
} from "mongodb";
import { isDocument, isUuid } from "../../base/documents.js";
import { briefFormOf, Placeholder, type Query } from "./query.js";

const LINE_WIDTH = 80;
const INDENT = "  ";
/** A longer list of plain values is shown by its first few. */
const LONGEST_LIST = 100;
const FIRST_FEW = 10;
const IDENTIFIER = /^[A-Za-z_$][\w$]*$/;
/** Invisible characters, and the backtick, which would end the code block that the query is shown in. */
const UNPRINTABLE = /[\p{Cc}\p{Cs}\p{Bidi_Control}\u2028\u2029`]/gu;

/**
 * `db.stats` is a method, not a collection. The shell's methods are these words or camelCase, so any
 * other lower-case name is safe after the dot.
 */
const PLAIN_COLLECTION = /^[a-z][a-z\d_]*$/;
const DB_WORDS = new Set(
  "aggregate auth constructor hello help inspect logout prototype sql stats then version watch".split(" "),
);

/** Source text, or a bracketed list that can be broken over lines. */
type Syntax = string | Group;

interface Group {
  open: string;
  items: Syntax[];
  close: string;
}

/** The query as text that gives the same rows when pasted into mongosh, unless a comment in it says otherwise. */
export function toMongosh(query: Query): string {
  const { database, comments = [] } = query;
  const collection = query.collection.slice(database ? database.length + 1 : 0);
  const db = database ? `db.getSiblingDB(${quote(database)})` : "db";
  const isPlain = PLAIN_COLLECTION.test(collection) && !DB_WORDS.has(collection);
  let text = isPlain ? `${db}.${collection}` : `${db}.getCollection(${quote(collection)})`;
  // Lines break only inside brackets: the shell runs each pasted line that is complete by itself.
  const calls = callsOf(query);
  for (const [index, group] of calls.entries()) {
    const column = text.length - text.lastIndexOf("\n") - 1;
    const following = calls
      .slice(index + 1)
      .map(oneLine)
      .join("").length;
    text += layOut(group, "", LINE_WIDTH - column - Math.min(following, LINE_WIDTH / 2));
  }
  return [...comments.map((comment) => `// ${printable(comment)}`), text].join("\n");
}

function callsOf(query: Query): Group[] {
  const { filter = {}, projection, sort, skip, limit, collation } = query;
  const options = collation ? [{ collation }] : [];
  const filters = isEmpty(filter) && !collation ? [] : [filter];
  switch (query.pipeline ? "aggregate" : query.operation) {
    case "aggregate":
      return [call("aggregate", query.pipeline ?? [], ...options)];
    case "distinct":
      return [call("distinct", query.distinctField, ...filters, ...options)];
    case "count":
      return [call("countDocuments", ...filters, ...options)];
    case "find":
      return [
        call("find", ...(isEmpty(projection) ? filters : [filter, projection])),
        ...(collation ? [call("collation", collation)] : []),
        // The shell's sort() ignores a Map without a word, but takes its pairs.
        ...(isEmpty(sort) ? [] : [call("sort", sort instanceof Map && isReordered(sort) ? [...sort] : sort)]),
        ...(skip ? [call("skip", skip)] : []),
        ...(limit ? [call("limit", limit)] : []),
      ];
  }
}

function isEmpty(document: object | undefined): boolean {
  return (document instanceof Map ? document.size : Object.keys(document ?? {}).length) === 0;
}

function call(method: string, ...values: unknown[]): Group {
  const items = values.map(sourceOf);
  const [only] = items;
  if (items.length === 1 && only) return wrap(`.${method}(`, only, ")");
  return { open: `.${method}(`, items, close: ")" };
}

function wrap(before: string, syntax: Syntax, after = ""): Group {
  if (typeof syntax === "string") return { open: before + syntax, items: [], close: after };
  return { open: before + syntax.open, items: syntax.items, close: syntax.close + after };
}

function oneLine(syntax: Syntax): string {
  if (typeof syntax === "string") return syntax;
  const space = syntax.open.endsWith("{") && syntax.items.length > 0 ? " " : "";
  return syntax.open + space + syntax.items.map(oneLine).join(", ") + space + syntax.close;
}

function layOut(syntax: Syntax, indent: string, room: number): string {
  const line = oneLine(syntax);
  if (typeof syntax === "string" || syntax.items.length === 0 || line.length <= room) return line;
  const inner = indent + INDENT;
  const innerRoom = LINE_WIDTH - inner.length - ",".length;
  const items = syntax.items.map((item) => layOut(item, inner, innerRoom));
  const lines = syntax.items.every((item) => typeof item === "string") ? fill(items, innerRoom) : items;
  return `${syntax.open}\n${inner}${lines.join(`,\n${inner}`)}\n${indent}${syntax.close}`;
}

/** Packs a list of plain values, such as that of an `$in`, several to a line. */
function fill(items: string[], room: number): string[] {
  const lines: string[] = [];
  for (const item of items) {
    const joined = `${lines.at(-1)}, ${item}`;
    if (lines.length > 0 && joined.length <= room) lines[lines.length - 1] = joined;
    else lines.push(item);
  }
  return lines;
}

function sourceOf(given: unknown): Syntax {
  const value = briefFormOf(given);
  if (value instanceof Placeholder) return value.name;
  if (Array.isArray(value)) return { open: "[", items: itemsSource(value), close: "]" };
  if (value instanceof Map && isReordered(value)) return wrap("new Map(", sourceOf([...value]), ")");
  if (value instanceof Map) return documentSource([...value]);
  if (value instanceof DBRef) return sourceOf(value.toJSON());
  return isDocument(value) ? documentSource(Object.entries(value)) : literal(value);
}

function itemsSource(items: unknown[]): Syntax[] {
  if (items.length <= LONGEST_LIST || items.some(isDocument)) return items.map(sourceOf);
  const rest = (items.length - FIRST_FEW).toLocaleString("en-US");
  return [...items.slice(0, FIRST_FEW).map(sourceOf), `/* shortened: ${rest} more values */`];
}

/** Whether an object would move some of this Map's keys, the integer-like ones, to the front. */
function isReordered(value: Map<string, unknown>): boolean {
  const keys = Object.keys(Object.fromEntries(value));
  return [...value.keys()].some((key, index) => key !== keys[index]);
}

function documentSource(entries: [string, unknown][]): Syntax {
  const items = entries.map(([key, value]) => wrap(`${keySource(key)}: `, sourceOf(value)));
  return { open: "{", items, close: "}" };
}

function keySource(key: string): string {
  // Unless it is computed, this key sets the prototype and its condition is lost.
  if (key === "__proto__") return `[${quote(key)}]`;
  return IDENTIFIER.test(key) ? key : quote(key);
}

function literal(value: unknown): string {
  if (value == null) return "null";
  if (typeof value === "string") return quote(value);
  if (typeof value === "number" || typeof value === "boolean")
    return Object.is(value, -0) ? "-0" : String(value);
  if (value instanceof Date) return dateSource(value);
  if (value instanceof ObjectId) return `ObjectId("${value.toHexString()}")`;
  if (value instanceof Timestamp) return `Timestamp({ t: ${value.t}, i: ${value.i} })`;
  if (typeof value === "bigint" || value instanceof Long) return `Long("${value.toString()}")`;
  if (value instanceof Decimal128) return `Decimal128("${value.toString()}")`;
  if (value instanceof Double) return `Double(${literal(value.value)})`;
  if (value instanceof Int32) return literal(value.value);
  // The driver drops or renames some of JavaScript's flags, so write those that it sent.
  if (value instanceof RegExp)
    return literal(BSON.deserialize(BSON.serialize({ value }), { bsonRegExp: true }).value);
  if (value instanceof BSONRegExp) return regexSource(value.pattern, value.options);
  if (value instanceof Uint8Array) return literal(new Binary(value));
  if (value instanceof Binary) return binarySource(value);
  if (value instanceof BSON.MinKey) return "MinKey()";
  if (value instanceof BSON.MaxKey) return "MaxKey()";
  return `EJSON.parse(${quote(BSON.EJSON.stringify(value, { relaxed: false }))})`;
}

function dateSource(date: Date): string {
  const iso = date.toJSON() as string | null;
  // ISODate reads only four-digit years.
  return iso && /^\d/.test(iso) ? `ISODate("${iso.replace(".000Z", "Z")}")` : `new Date(${date.getTime()})`;
}

function binarySource(binary: Binary): string {
  if (isUuid(binary)) return `UUID("${binary.toUUID().toString()}")`;
  return `BinData(${binary.sub_type}, "${binary.toString("base64")}")`;
}

/** A literal only where JavaScript accepts the pattern unchanged and the driver sends its flags. */
function regexSource(pattern: string, flags: string): string {
  const isLiteral = /^[im]*$/.test(flags) && pattern.search(UNPRINTABLE) < 0 && survivesAsLiteral(pattern);
  return isLiteral ? `/${pattern}/${flags}` : `BSONRegExp(${quote(pattern)}, ${quote(flags)})`;
}

function survivesAsLiteral(pattern: string): boolean {
  try {
    // Newer engines accept groups such as (?i:a) that an older shell does not.
    return new RegExp(pattern).source === pattern && !/\(\?[a-z-]/.test(pattern);
  } catch {
    return false;
  }
}

function quote(text: string): string {
  return printable(JSON.stringify(text));
}

function printable(text: string): string {
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replaceAll(UNPRINTABLE, escape);
}
