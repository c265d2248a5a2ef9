import type { Document } from "mongodb";
import { mapValues } from "../../base/documents.js";
import type { Definitions } from "../../definitions/definitions.js";
import { CHART_KINDS } from "../../results/table.js";
import type { InputSchema } from "../../tools/tool.js";

// Written by hand: the model pays for each character, and `parseRequest` accepts more than these ask for.
const OBJECT = { type: "object" };
const TEXT = { type: "string" };
const NAMES = { type: "array", items: TEXT };

const SHOW_INPUT = {
  type: "object",
  description: "Shows the reader these rows",
  properties: {
    title: TEXT,
    chart: {
      type: "object",
      properties: { kind: { enum: [...CHART_KINDS] }, x: TEXT, y: NAMES, series: TEXT },
      required: ["kind", "x", "y"],
    },
    formats: {
      type: "object",
      description: "By column: USD etc., percent (0.25 is 25%), integer, id, minutes etc.",
    },
    reusable: { type: "boolean" },
    final: { type: "boolean" },
  },
  required: ["title"],
};

const REQUIRED = { operation: { enum: ["find", "aggregate", "count", "distinct"] }, collection: TEXT };

export function runMqlInput({ collections }: Definitions): InputSchema {
  const hasDefaults = [...collections.values()].some(({ defaults }) => defaults.length > 0);
  return {
    type: "object",
    properties: {
      ...REQUIRED,
      filter: OBJECT,
      projection: OBJECT,
      sort: OBJECT,
      limit: { type: "integer" },
      skip: { type: "integer" },
      pipeline: { type: "array", items: OBJECT },
      distinct_field: TEXT,
      ...(hasDefaults && { ignore_defaults: NAMES }),
      collation: OBJECT,
      show: SHOW_INPUT,
    },
    required: Object.keys(REQUIRED),
  };
}

/** The other arguments of `run_mql` are accepted too. */
export const EXPLAIN_INPUT: InputSchema = {
  type: "object",
  properties: { ...REQUIRED, filter: OBJECT, sort: OBJECT, pipeline: { type: "array", items: OBJECT } },
  required: Object.keys(REQUIRED),
};

/** Without what only the validator needs to know: that null is accepted, and that other arguments are not. */
export function compact({ additionalProperties: _closed, properties, ...schema }: Document): Document {
  return { ...schema, properties: mapValues(properties, (property) => withoutNull(property as Document)) };
}

function withoutNull(property: Document): Document {
  if (Array.isArray(property.type)) return { ...property, type: property.type[0] };
  return property.anyOf?.[0] ?? property;
}
