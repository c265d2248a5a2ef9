import { BSON, BSONRegExp, type Document } from "mongodb";
import { inAnyCase } from "../base/operators.js";
import { lastNameOf } from "../base/text.js";
import { wordsOf } from "../english/names.js";
import type { Checked, Comparison } from "../mongo/run/dry/check.js";

export interface Place {
  collection: string;
  path: string;
}

/** A value, or a pattern, that a query compares a stored field with. */
export interface Sought extends Place, Pick<Comparison, "text" | "isNegated"> {
  /** The condition that finds a document which holds it. */
  condition: unknown;
  /** Whether a result with rows proves that it is stored. */
  isRequired: boolean;
}

const STATE_WORDS = new Set<unknown>(["status", "state", "stage", "phase", "outcome"]);
const HAS_ALTERNATIVES = /"\$(?:or|nor|in|not|expr|unionWith|facet)"/;

/** The values that a request writes itself. Those of a segment are the team's, who may list some in advance. */
export function soughtIn(request: Document, { comparisons }: Checked): Sought[] {
  const json = JSON.stringify({ ...request, show: undefined });
  const isWritten = ({ text }: Comparison): boolean =>
    !json.includes('"$segment"') ||
    json.toLowerCase().includes(JSON.stringify(text).slice(1, -1).toLowerCase());
  return comparisons.filter(isWritten).map(({ value, isTidied, isFirst, ...sought }) => ({
    ...sought,
    condition: conditionOf(value, isTidied),
    isRequired: isFirst && !sought.isNegated && !HAS_ALTERNATIVES.test(json),
  }));
}

function conditionOf(value: unknown, isTidied: boolean): unknown {
  if (value instanceof BSONRegExp) return { $regex: value.pattern, $options: value.options };
  if (typeof value === "string") return isTidied ? inAnyCase(value) : value;
  return BSON.EJSON.serialize(value);
}

/** Whether a field says where in its life a document is. */
export function isState(path: string): boolean {
  return wordsOf(lastNameOf(path)).some((word) => STATE_WORDS.has(word));
}
