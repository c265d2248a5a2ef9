import type { Document } from "mongodb";
import { entriesWithin, isDocument } from "./documents.js";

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
  return Object.entries(filter).flatMap(([key, value]) => {
    if (key === "$expr") return pathsInExpression(value);
    if (key.startsWith("$"))
      return Array.isArray(value) ? value.filter(isDocument).flatMap(pathsInFilter) : [];
    if (!isDocument(value) || !isDocument(value.$elemMatch)) return [key];
    return [key, ...pathsInFilter(value.$elemMatch).map((path) => `${key}.${path}`)];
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
