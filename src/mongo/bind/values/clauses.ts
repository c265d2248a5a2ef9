import type { Document } from "mongodb";
import { isDocument } from "../../../base/documents.js";
import { ToolExecutionError } from "../../../base/tool-error.js";
import { isAttribute } from "../../language/attribute.js";
import type { Shape } from "../../lineage/shape.js";
import type { Frame } from "./frame.js";

/** The field that a condition is on. */
export interface Subject {
  path: string;
  shape: Shape;
  frame: Frame;
  isNegated?: boolean;
}

export function negated(clause: Document, subject: Subject): Document {
  const own = operatorsIn(clause, subject);
  if (!own) return { $nor: clause.$or ?? [clause] };
  return {
    [subject.path]: "$eq" in own ? { $ne: own.$eq } : "$in" in own ? { $nin: own.$in } : { $not: own },
  };
}

/** The clause's operators, if it is nothing but operators on the subject. */
export function operatorsIn(clause: Document, { path }: Subject): Document | undefined {
  const keys = Object.keys(clause);
  return keys.length === 1 && keys[0] === path && isDocument(clause[path]) ? clause[path] : undefined;
}

export function allOf(clauses: Document[]): Document {
  const entries = clauses.flatMap((clause) => Object.entries(clause));
  return new Set(entries.map(([key]) => key)).size === entries.length
    ? Object.fromEntries(entries)
    : { $and: clauses };
}

export function anyOf(clauses: Document[]): Document {
  return clauses.length === 1 && clauses[0] ? clauses[0] : { $or: clauses };
}

export function isOperators(value: unknown): value is Document {
  const [first = ""] = isDocument(value) ? Object.keys(value) : [];
  return isOperator(first) && !isAttribute(value);
}

/** The three keys of a DBRef are fields. */
export function isOperator(key: string): boolean {
  return key.startsWith("$") && key !== "$ref" && key !== "$id" && key !== "$db";
}

export function arrayIn(value: unknown, operator: string): unknown[] {
  if (!Array.isArray(value)) throw new ToolExecutionError(`${operator} takes an array.`);
  return value;
}
