import type { Document } from "mongodb";
import { entriesWithin, isDocument } from "./documents.js";

const HOLDS_PATHS = /^\$(and|n?or|not|elemMatch|all|eq|ne|n?in|[gl]te?)$/;

/** The paths of the current document that an aggregation expression reads. */
export function pathsInExpression(expression: unknown): string[] {
  if (typeof expression === "string") {
    const path = /^\$(?:\$(?:ROOT|CURRENT)\.)?([^$].*)$/s.exec(expression)?.[1];
    return path ? [path] : [];
  }
  if (Array.isArray(expression)) return expression.flatMap(pathsInExpression);
  if (!isDocument(expression) || "$literal" in expression) return [];
  return Object.values(expression).flatMap(pathsInExpression);
}

/** The paths that a filter tests itself, leaving aside those of the segments that it names. */
export function pathsInFilter(filter: Document): string[] {
  return pathsTestedBy(filter, pathsInExpression);
}

/** The same, with another way to read an `$expr`. */
export function pathsTestedBy(
  filter: unknown,
  inExpression: (expression: unknown) => string[],
  parent = "",
): string[] {
  if (Array.isArray(filter)) return filter.flatMap((item) => pathsTestedBy(item, inExpression, parent));
  return Object.entries(isDocument(filter) ? filter : {}).flatMap(([key, value]) => {
    if (key === "$expr") return inExpression(value);
    if (key.startsWith("$")) return HOLDS_PATHS.test(key) ? pathsTestedBy(value, inExpression, parent) : [];
    const path = parent ? `${parent}.${key}` : key;
    return [path, ...pathsTestedBy(value, inExpression, path)];
  });
}

export function segmentsIn(filter: Document): string[] {
  return [...entriesWithin(filter)].flatMap(([key, name]) =>
    key === "$segment" && typeof name === "string" ? [name] : [],
  );
}

/** Whether the path is the other one, or lies inside it. */
export function isWithin(path: string, other: string): boolean {
  return path === other || path.startsWith(`${other}.`);
}
