import { Binary, type Document } from "mongodb";
import { ToolExecutionError } from "../../tools/tool.js";

export const NUMBER_TEXT = /^-?\d+(\.\d+)?$/;

export function isDocument(value: unknown): value is Document {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}

/** `Object.fromEntries` keeps a key named `__proto__` as data, which assignment does not. */
export function mapValues(document: Document, change: (value: unknown, key: string) => unknown): Document {
  return Object.fromEntries(Object.entries(document).map(([key, value]) => [key, change(value, key)]));
}

export function documentIn(value: unknown, what: string): Document {
  if (!isDocument(value)) throw new ToolExecutionError(`${what} must be an object.`);
  return value;
}

export function textIn(value: unknown, what: string): string {
  if (typeof value !== "string" || !value) throw new ToolExecutionError(`${what} must be a name.`);
  return value;
}

export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [value];
}

/** Every key with its value, at any depth. An array's items go by the array's key. */
export function* entriesWithin(value: unknown, key = ""): Generator<[key: string, value: unknown]> {
  yield [key, value];
  if (Array.isArray(value)) for (const item of value) yield* entriesWithin(item, key);
  else if (isDocument(value))
    for (const [name, item] of Object.entries(value)) yield* entriesWithin(item, name);
}

/** Integers and doubles are one type, since they compare alike. A Long is one too big for a double. */
export function typeOf(value: unknown): string {
  if (typeof value === "string") return "String";
  if (typeof value === "number") return "Number";
  if (typeof value === "boolean") return "Boolean";
  if (value == null) return "Null";
  if (Array.isArray(value)) return "Array";
  if (value instanceof Date) return "Date";
  if (isDocument(value)) return "Object";
  // By name, since the caller's Db may come from another copy of the driver.
  const { _bsontype: type = "Binary", sub_type: subtype } = value as {
    _bsontype?: string;
    sub_type?: number;
  };
  if (subtype === Binary.SUBTYPE_UUID) return "UUID";
  if (subtype === Binary.SUBTYPE_UUID_OLD) return "LegacyUUID";
  return type === "Int32" || type === "Double" ? "Number" : type;
}

export function isNumeric(type: string): boolean {
  return type === "Number" || type === "Long" || type === "Decimal128";
}

export function isIndex(segment: string): boolean {
  return /^\d+$/.test(segment);
}

export function joinPath(parent: string, key: string): string {
  return parent ? `${parent}.${key}` : key;
}

/** `a`, `a.b` and `a.b.c` for `a.b.c`. */
export function prefixesOf(path: string): string[] {
  const prefixes: string[] = [];
  for (const segment of path.split(".")) prefixes.push(joinPath(prefixes.at(-1) ?? "", segment));
  return prefixes;
}

export function shorten(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text;
}

export function quote(text: string): string {
  return JSON.stringify(shorten(text, 120));
}

export function escapeRegex(text: string): string {
  return text.replaceAll(/[\\^$.*+?()[\]{}|]/g, "\\$&").replaceAll("\0", "\\x00");
}
