import type { Document } from "mongodb";
import { isIndex } from "../language/values.js";

// The two sides of a $lookup read a path differently. These expressions list a document's keys as the server does.

/** The values that `localField` looks for: each item of an array, and null if there is no value at all. */
export function localKeys(path: string): Document {
  const [first = "", ...rest] = path.split(".");
  const field = `$${first}`;
  const orNull = (keys: unknown): Document =>
    withValue(keys, (all) => ({ $cond: [{ $size: all }, all, [null]] }));
  // Inside brackets, a missing field is null.
  if (rest.length === 0) return { $cond: [{ $isArray: field }, orNull(field), [field]] };
  return orNull(localValues(field, rest));
}

function localValues(value: string, [key, ...rest]: string[]): Document {
  if (key === undefined) {
    return { $cond: [{ $isArray: value }, value, { $cond: [hasType(value, "missing"), [], [value]] }] };
  }
  if (!isIndex(key)) return flatMap(value, (item) => localValues(`${item}.${key}`, rest));
  const item = { $cond: [{ $isArray: value }, { $arrayElemAt: [value, Number(key)] }, `${value}.${key}`] };
  return withValue(item, (inner) => localValues(inner, rest));
}

/** The values that find a document through `foreignField`. An array is found by each item, and as a whole. */
export function foreignKeys(path: string): Document {
  const [first = "", ...rest] = path.split(".");
  return foreignValues(`$${first}`, rest);
}

function foreignValues(value: string, [key, ...rest]: string[]): Document {
  if (key !== undefined) return flatMap(value, (item) => foreignValues(`${item}.${key}`, rest));
  return { $cond: [{ $isArray: value }, { $concatArrays: [value, [value]] }, [value]] };
}

/** A path goes on through the documents of an array, and passes over its other items. */
function flatMap(value: string, valuesOf: (item: string) => Document): Document {
  const documents = { $filter: { input: value, cond: hasType("$$this", "object") } };
  return {
    $reduce: {
      input: { $cond: [{ $isArray: value }, documents, [value]] },
      initialValue: [],
      in: { $concatArrays: ["$$value", valuesOf("$$this")] },
    },
  };
}

export function withValue(expression: unknown, use: (variable: string) => Document): Document {
  return { $let: { vars: { held: expression }, in: use("$$held") } };
}

export function hasType(value: string, type: string): Document {
  return { $eq: [{ $type: value }, type] };
}
