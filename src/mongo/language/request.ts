import { BSON, type Document } from "mongodb";
import { z } from "zod";
import { isDocument, mapValues } from "../../base/documents.js";
import { describeIssues } from "../../base/errors.js";
import { ToolExecutionError } from "../../base/tool-error.js";
import { CHART_KINDS, DURATIONS } from "../../results/table.js";
import { collationSchema } from "./collation.js";
import type { Operation } from "./query.js";

const MAX_BYTES = 64 * 1024;
export const MAX_DEPTH = 50;

const ARGUMENTS: Record<Operation, string[]> = {
  find: ["filter", "projection", "sort", "limit", "skip"],
  aggregate: ["pipeline", "limit"],
  count: ["filter"],
  distinct: ["distinct_field", "filter", "limit"],
};
const STRUCTURED = new Set(["filter", "projection", "sort", "pipeline", "show", "limit", "skip"]);
const NAME_OR_STRUCTURED = new Set(["ignore_defaults", "collation"]);
const JSON_FORM =
  'Write JSON, not shell text: quote every key, and give ids and dates as plain strings, as in [{"$match":{"_id":"65a1f0c2e4b0a1b2c3d4e5f6","at":{"$gte":"2026-01-01"},"name":{"$regex":"^a","$options":"i"}}}]. No ObjectId(…), ISODate(…), /pattern/ or db.….';

// zod's own objects and records would drop a key named __proto__, and its condition with it.
const document = z.custom<Document>(isDocument, "must be an object");
const optional = <Schema extends z.ZodType>(schema: Schema) =>
  z.preprocess((value) => value ?? undefined, schema.optional()).optional();

const names = z.preprocess(
  (given) => (typeof given === "string" ? [given] : given),
  z.array(z.string()).min(1),
);
const format = z.preprocess(
  (given) =>
    typeof given === "string" ? given[given.length === 3 ? "toUpperCase" : "toLowerCase"]() : given,
  z
    .string()
    .regex(
      new RegExp(`^(percent|integer|id|${DURATIONS.join("|")}|[A-Z]{3})$`),
      `must be a currency code, percent, integer, id, ${DURATIONS.join(", ")}`,
    ),
);

/** The `show` argument of any tool that makes a table. */
export const showSchema = z.strictObject({
  title: z.string().trim().min(1),
  chart: optional(
    z.strictObject({
      kind: z.enum(CHART_KINDS),
      x: z.string(),
      y: names,
      series: optional(z.string()),
    }),
  ),
  formats: optional(z.record(z.string(), format)),
  reusable: optional(z.boolean()),
  final: optional(z.boolean()),
});

const requestSchema = z.strictObject({
  operation: z.enum(["find", "aggregate", "count", "distinct"]),
  collection: z.string().min(1).max(255),
  filter: document.optional(),
  projection: document.optional(),
  sort: z.union([document, z.array(z.unknown())]).optional(),
  limit: z.int().positive().optional(),
  skip: z.int().positive().optional(),
  pipeline: z.array(document).optional(),
  distinct_field: z.string().optional(),
  ignore_defaults: names.optional(),
  collation: z
    .preprocess((given) => (typeof given === "string" ? { locale: given } : given), collationSchema)
    .optional(),
  show: showSchema.optional(),
});

/** The arguments of `run_mql` as plain JSON, without those that were left empty. */
export type Request = z.output<typeof requestSchema>;

export function parseRequest(input: unknown): Request {
  if (!isDocument(input)) throw new ToolExecutionError("The arguments must be an object.");
  const given = toJson(mapValues(input, unwrap)) as Document;
  const parsed = requestSchema.safeParse(
    Object.fromEntries(Object.entries(given).filter(([, value]) => !isUnused(value))),
  );
  if (!parsed.success) throw new ToolExecutionError(`Bad input for run_mql: ${describeIssues(parsed.error)}`);

  const request = parsed.data;
  const { operation } = request;
  const known = ["operation", "collection", "show", "ignore_defaults", "collation", ...ARGUMENTS[operation]];
  const ignored = Object.keys(request).filter((name) => !known.includes(name));
  if (ignored.length > 0) {
    const advice =
      operation === "aggregate" ? "Write it as a stage of the pipeline" : "Use aggregate, or leave it out";
    throw new ToolExecutionError(`${operation} would ignore ${ignored.join(" and ")}. ${advice}.`);
  }
  if (operation === "distinct" && !request.distinct_field) {
    throw new ToolExecutionError("distinct needs distinct_field.");
  }
  if (operation === "aggregate" && !Array.isArray(given.pipeline)) {
    throw new ToolExecutionError("aggregate needs a pipeline.");
  }
  return operation === "aggregate" ? { ...request, pipeline: request.pipeline ?? [] } : request;
}

/** Models sometimes send an argument as JSON text. */
function unwrap(value: unknown, name: string): unknown {
  if (name === "pipeline" && Array.isArray(value))
    return value.map((stage) => (typeof stage === "string" ? unwrap(stage, name) : stage));
  if (typeof value !== "string" || !value.trim()) return value;
  if (!STRUCTURED.has(name) && !(NAME_OR_STRUCTURED.has(name) && /^\s*[[{]/.test(value))) return value;
  if (value.length > MAX_BYTES) throw tooLarge();
  try {
    return JSON.parse(value);
  } catch (cause) {
    throw new ToolExecutionError(`${name} is not valid JSON. ${JSON_FORM}`, { cause });
  }
}

function isUnused(value: unknown): boolean {
  if (typeof value === "object" && value !== null) return Object.keys(value).length === 0;
  return value === null || value === "" || value === 0;
}

function tooLarge(): ToolExecutionError {
  return new ToolExecutionError(`The request is too large: the limit is ${MAX_BYTES / 1024} KB.`);
}

/** A copy within the limits, with a program's driver values written as Extended JSON. */
export function toJson(input: unknown): unknown {
  let bytes = 0;
  const copy = (value: unknown, depth: number, key = ""): unknown => {
    bytes += (key ? Buffer.byteLength(key) + 3 : 0) + 1;
    if (typeof value === "string") bytes += Buffer.byteLength(value) + 2;
    if (typeof value === "number") bytes += String(value).length;
    if (bytes > MAX_BYTES) throw tooLarge();
    if (depth > MAX_DEPTH) {
      throw new ToolExecutionError(`The request is nested too deeply: the limit is ${MAX_DEPTH} levels.`);
    }
    if (value == null) return null;
    if (typeof value === "string" || typeof value === "boolean" || Number.isFinite(value)) return value;
    if (Array.isArray(value) || value instanceof Map)
      return Array.from(value, (item) => copy(item, depth + 1));
    if (isDocument(value)) return mapValues(value, (item, name) => copy(item, depth + 1, name));
    if (typeof value === "function") throw new ToolExecutionError("A request cannot hold JavaScript.");
    return copy(BSON.EJSON.serialize(value, { relaxed: false }), depth);
  };
  return copy(input, 0);
}
