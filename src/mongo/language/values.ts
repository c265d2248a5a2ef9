import { Binary, type Document } from "mongodb";
import { isDocument } from "../../base/documents.js";
import { ToolExecutionError } from "../../base/tool-error.js";

export const LOGIC = new Set(["$and", "$or", "$nor"]);
export const NUMBER_TEXT = /^-?\d+(\.\d+)?$/;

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

/** The conditions that must all hold, each as a filter of its own. */
export function conditionsOf(filter: Document = {}): Document[] {
  return Object.entries(filter).flatMap(([key, value]) =>
    key === "$and" && Array.isArray(value) && value.every(isDocument)
      ? value.flatMap((part) => conditionsOf(part))
      : [{ [key]: value }],
  );
}
