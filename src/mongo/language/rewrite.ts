import type { Document } from "mongodb";
import { isDocument, mapValues } from "../../base/documents.js";
import { conditionsOf } from "./values.js";

type Rename = (path: string) => string;

/** One `$match` for the conditions, or no stage if there are none. */
export function matchOf(conditions: Document[]): Document[] {
  if (conditions.length === 0) return [];
  const merged = Object.fromEntries(conditions.flatMap((condition) => Object.entries(condition)));
  return [{ $match: Object.keys(merged).length === conditions.length ? merged : { $and: conditions } }];
}

export function renameInExpression(expression: unknown, rename: Rename): unknown {
  if (typeof expression === "string") {
    return /^\$[^$]/.test(expression) ? `$${rename(expression.slice(1))}` : expression;
  }
  if (Array.isArray(expression)) return expression.map((item) => renameInExpression(item, rename));
  if (!isDocument(expression) || "$literal" in expression) return expression;
  return mapValues(expression, (item) => renameInExpression(item, rename));
}

/** `segment` gives the filter that stands in for a `$segment`, or nothing to leave it to the query path. */
export function renameInFilter(
  filter: Document,
  rename: Rename,
  segment: (name: string) => Document | undefined = () => undefined,
): Document {
  const conditions = Object.entries(filter).map(([key, value]): Document => {
    if (key === "$segment") return segment(String(value)) ?? { $segment: value };
    if (key === "$expr") return { $expr: renameInExpression(value, rename) };
    if (!key.startsWith("$")) return { [rename(key)]: value };
    if (!Array.isArray(value)) return { [key]: value };
    return { [key]: value.map((part) => (isDocument(part) ? renameInFilter(part, rename, segment) : part)) };
  });
  return matchOf(conditions.flatMap((condition) => conditionsOf(condition)))[0]?.$match ?? {};
}
