import type { Document } from "mongodb";
import { escapeRegex } from "../../base/text.js";
import { ToolExecutionError } from "../../base/tool-error.js";
import { prefixesOf } from "../language/values.js";
import { type Running, runQuery } from "../run/run.js";
import { tableText, valueText } from "./result-text.js";

const MAX_SCANNED = 100_000;

export interface Inspection {
  collection: string;
  field: string;
  /** By the server's names for them, with an array's items counted one by one. */
  types: { type: string; count: number; min?: unknown; max?: unknown }[];
  /** The commonest first. */
  values: { value: unknown; count: number }[];
  distinct: number;
  /** Whether it stopped before the end of the collection. */
  isPartial: boolean;
  isArray: boolean;
  /** The defaults that were applied, as sentences. */
  basis?: string[];
  /** The most documents that were looked at, if `isPartial`. */
  scanned?: number;
}

export async function inspectField(
  { collection, field, top, like }: { collection: string; field: string; top: number; like?: string },
  reading: Running,
): Promise<Inspection> {
  const scanned = Math.min(MAX_SCANNED, reading.reader.queries.scanDocuments ?? Infinity);
  // A default's filter before the limit would make these count as full scans.
  const bounded = { ...reading, caps: { ...reading.caps, mayScan: true } };
  // For a UUID, $convert wants a format, which older servers refuse.
  const converted = { $convert: { input: "$value", to: "string", onError: "", onNull: "" } };
  const asText = { $cond: [{ $eq: [{ $type: "$value" }, "binData"] }, { $toString: "$value" }, converted] };
  const scalar = { $cond: [{ $in: [{ $type: "$value" }, ["object", "array"]] }, null, "$value"] };
  const counted = [
    { $match: { value: { $exists: true } } },
    { $group: { _id: "$value", count: { $sum: 1 } } },
  ];
  const pipeline: Document[] = [
    // A value that is searched for may be anywhere.
    ...(like ? [] : [{ $limit: scanned }]),
    { $project: { _id: 0, value: `$${field}` } },
    ...prefixesOf(field).map(() => ({ $unwind: { path: "$value", preserveNullAndEmptyArrays: true } })),
    ...(like
      ? [
          {
            $match: {
              $expr: { $regexMatch: { input: asText, regex: { $literal: patternOf(like) }, options: "i" } },
            },
          },
        ]
      : []),
    {
      $facet: {
        types: [
          {
            $group: {
              _id: { $type: "$value" },
              count: { $sum: 1 },
              min: { $min: scalar },
              max: { $max: scalar },
            },
          },
          { $sort: { count: -1, _id: 1 } },
        ],
        values: [...counted, { $sort: { count: -1, _id: 1 } }, { $limit: top }],
        distinct: [...counted, { $count: "count" }],
      },
    },
  ];
  const [{ rows, reads, warnings, basis }, beyond] = await Promise.all([
    runQuery({ operation: "aggregate", collection, pipeline }, like ? reading : bounded),
    like
      ? undefined
      : runQuery(
          {
            operation: "find",
            collection,
            projection: { more: { $literal: true } },
            skip: scanned,
            limit: 1,
          },
          bounded,
        ),
  ]);
  const [read] = reads;
  if (!read && warnings[0]) throw new ToolExecutionError(warnings[0]);
  const { types = [], values = [], distinct = [] } = (rows[0] ?? {}) as Record<string, Document[]>;
  const isPartial = Boolean(beyond?.rows.length);
  return {
    collection,
    field,
    types: types.map(({ _id, count, min, max }) => ({ type: _id, count, ...(min != null && { min, max }) })),
    values: values.map(({ _id, count }) => ({ value: _id, count })),
    distinct: distinct[0]?.count ?? 0,
    isPartial,
    isArray: read?.types.includes("Array") ?? false,
    ...(isPartial && { scanned }),
    ...(basis.length > 0 && { basis }),
  };
}

/** A part of the value, in which `*` and `%` stand for anything. */
function patternOf(like: string): string {
  return like.split(/[*%]/).filter(Boolean).map(escapeRegex).join(".*");
}

export function inspectionText(
  { types, values, distinct, isPartial, isArray, scanned, basis = [] }: Inspection,
  zone: string,
): string {
  const lines = types.map(({ type, count, min, max }) => {
    const range =
      min === undefined ? "" : `, from ${valueText(min, zone, 60)} to ${valueText(max, zone, 60)}`;
    return `${type}${isArray ? " in arrays" : ""}: ${count}${range}`;
  });
  const extent = isPartial ? ` in the first ${scanned} documents` : "";
  return [`${distinct} distinct values${extent}`, ...basis, ...lines, tableText(values, zone, 10_000).text]
    .join("\n")
    .trim();
}
