import type { Document } from "mongodb";
import { pathsInExpression } from "../../../base/paths.js";
import { type Computed, rollupKey } from "../../../definitions/computed.js";
import type { FieldDefinition, Rollup } from "../../../definitions/definitions.js";
import type { Dataset } from "../../catalog/dataset.js";
import { fieldAt } from "../../catalog/schema.js";
import { NONE_IN_FORCE, ROLLED_UP } from "../../language/defined-joins.js";

/** A computed field that reads another collection. */
export type Joined = Exclude<Computed, { kind: "expression" }>;

export function otherSideOf(field: Joined): string {
  return field.kind === "rollup" ? field.rollup.from : field.reference.collection;
}

/** The `$lookup` that a field stands for, as a request would have it, and the field's value once that has run. */
export function joinFor(
  path: string,
  field: Joined,
  { stored }: FieldDefinition,
  other: Dataset,
): { lookup: Document; value: unknown } {
  const join = { from: other.name, as: path };
  if (field.kind === "inForce") {
    const lookup = { ...join, localField: field.key, foreignField: field.reference.field };
    return { lookup, value: { $first: `$${path}` } };
  }
  const { via, filter } = field.rollup;
  const localField = rollupKey(field.rollup, other.visibility.definitions);
  // A document with no key would otherwise be given all those that refer to nothing.
  const filters = [filter ?? [], localField === "_id" ? [] : { [via]: { $ne: null } }].flat();
  const [operator, given] = accumulatorOf(field.rollup, stored ? undefined : other);
  const operand = needingRates(given, other);
  const pipeline = [
    ...filters.map(($match) => ({ $match })),
    ...(operator === "$median"
      ? median(operand)
      : [{ $group: { _id: null, [ROLLED_UP]: { [operator]: operand } } }]),
  ];
  // The join gives one row or none, and these give 0 or null for none.
  const pick = operator === "$sum" || operator === "$count" ? "$sum" : "$max";
  return {
    lookup: { ...join, localField, foreignField: via, pipeline },
    value: { [pick]: `$${path}.${ROLLED_UP}` },
  };
}

/** The first or last of some times is taken among real dates, however `other` stores them. */
function accumulatorOf({ value }: Rollup, other: Dataset | undefined): [operator: string, operand: unknown] {
  const [operator = "", operand] = Object.entries(value)[0] ?? [];
  if (operator === "$median") return [operator, operand?.input ?? operand];
  const path = /^\$(min|max)$/.test(operator) && typeof operand === "string" ? operand.slice(1) : "";
  const { types = [], dateText } = (other?.schema && fieldAt(other.schema, path)) ?? {};
  const isTime = other?.storedTime(path) ?? dateText ?? types.includes("Date");
  return [operator, isTime ? { $instant: operand } : operand];
}

/** The value, but it stops the query where it is null for want of a document in force. A sum would pass over that. */
function needingRates(value: unknown, other: Dataset): unknown {
  const paths = new Set(pathsInExpression(value));
  const stops: Document[] = [];
  for (const path of paths) {
    const field = other.computed.get(other.computedAt(path));
    if (field?.kind === "expression")
      for (const input of pathsInExpression(field.expression)) paths.add(input);
    if (field?.kind !== "inForce") continue;
    const key = `$${field.key}`;
    const stop = { $toInt: { $concat: [`${NONE_IN_FORCE}${other.name}.${path}'`, { $type: key }] } };
    const isLacking = { $and: [{ $gt: [key, null] }, { $lte: [`$${path}`, null] }] };
    stops.push({ $cond: [isLacking, stop, null] });
  }
  return stops.length > 0 ? { $ifNull: [value, ...stops, null] } : value;
}

/** The server's own `$median` needs MongoDB 7, and never gives a value between two. */
function median(input: unknown): Document[] {
  const values = `$${ROLLED_UP}`;
  const middle = { $divide: [{ $subtract: [{ $size: values }, 1] }, 2] };
  const neighbours = ["$floor", "$ceil"].map((round) => ({ $arrayElemAt: [values, { [round]: middle }] }));
  return [
    { $set: { [ROLLED_UP]: input } },
    { $match: { [ROLLED_UP]: { $type: "number" } } },
    { $sort: { [ROLLED_UP]: 1 } },
    { $group: { _id: null, [ROLLED_UP]: { $push: values } } },
    { $set: { [ROLLED_UP]: { $avg: neighbours } } },
  ];
}
