import { BSON, type Document } from "mongodb";
import type { Definitions } from "../definitions/definitions.js";
import type { Measure, Metric } from "../definitions/metric.js";
import { metricTools } from "../metrics/tools.js";
import type { Database } from "../mongo/database.js";
import { DownError, unlessRefused } from "../mongo/driver/failure.js";
import { allOf } from "../mongo/language/stage-facts.js";
import { isNumeric, typeOf } from "../mongo/language/values.js";
import { mongoTools } from "../mongo/tools/tools.js";
import { type ResultTable, UNTITLED } from "../results/table.js";
import { ToolRegistry } from "../tools/registry.js";
import { SEARCH } from "./draft/fields.js";
import { guessTime } from "./draft/guess-time.js";

export const NEWEST_DOCUMENTS = 10_000;
const RECENT_PERIOD = "last 30 days";

/** The team's definitions, with each metric kept to a part of its collection. References still lead to any document. */
export interface Trial {
  /** Runs one of the data tools. */
  call: (
    tool: string,
    input: Document,
  ) => Promise<{ error?: string | undefined; table?: ResultTable | undefined }>;
  /** The filter for each collection that is not read whole. */
  parts: Map<string, Document>;
}

/** `newest` is undefined to read everything. `more` are metrics that the file does not have. */
export async function openTrial(
  database: Database,
  more: Measure[],
  newest: number | undefined,
): Promise<Trial> {
  const { definitions } = database;
  const metrics = [...definitions.metrics.values(), ...more];
  const parts = new Map<string, Document>();
  for (const name of new Set(
    metrics.flatMap((metric) => (metric.kind === "measure" ? metric.collection : [])),
  )) {
    const part = newest && (await recentPart(database, name, newest).catch(unlessDown));
    if (part) parts.set(name, part);
  }
  const bounded = (metric: Metric): Metric => {
    const part = metric.kind === "measure" && parts.get(metric.collection);
    return part ? { ...metric, filter: allOf(metric.filter, [part]) } : metric;
  };
  const exact = { ...definitions, metrics: new Map(metrics.map((metric) => [metric.name, bounded(metric)])) };
  const [quickly, exactly] = [callerOn(database, withoutInheriting(exact, parts)), callerOn(database, exact)];
  const call: Trial["call"] = async (tool, input) => {
    const outcome = await quickly(tool, input);
    // What went wrong may lie in a document that an inherited default leaves out.
    const isClean = outcome.error === undefined && !outcome.table?.warnings.length;
    return isClean || parts.size === 0 ? outcome : exactly(tool, input);
  };
  return { call, parts };
}

/** To inherit a large collection's defaults, each query would read all of it. */
function withoutInheriting(definitions: Definitions, large: Map<string, unknown>): Definitions {
  const collections = structuredClone(definitions.collections);
  for (const { fields } of collections.values())
    for (const { reference } of fields.values())
      if (reference && large.has(reference.collection)) reference.inherit = false;
  return { ...definitions, collections };
}

function callerOn(database: Database, definitions: Definitions): Trial["call"] {
  const under = database.withDefinitions(definitions);
  const tools = new ToolRegistry().addMany([...mongoTools(under), ...metricTools(under)]);
  return async (tool, input) => {
    const result = await tools.execute(tool, { ...input, show: { title: UNTITLED } });
    return result.error === undefined ? { table: tools.tablesOf(tool, result)[0] } : { error: result.error };
  };
}

function unlessDown(error: unknown): undefined {
  if (!(error instanceof DownError)) throw error;
}

/** By `_id`, which always has an index. A view or a time series has none there, and goes by its date. */
async function recentPart(database: Database, name: string, newest: number): Promise<Document | undefined> {
  const reader = database.reader();
  const type = await reader.typeOf(name);
  if (!type || !(await reader.outline(name))) return undefined;
  const dataset = await reader.dataset(name);
  if (type === "collection" && !dataset.hides("_id")) {
    const find = { sort: { _id: -1 }, projection: { _id: 1 }, skip: newest, limit: 1 };
    const [last] = (await unlessRefused(reader.find(name, find, SEARCH)))?.rows ?? [];
    if (!last) return undefined;
    const idType = typeOf(last._id);
    if (isNumeric(idType) || ["ObjectId", "String", "UUID"].includes(idType))
      return BSON.EJSON.serialize({ _id: { $gt: last._id } }, { relaxed: idType === "Number" });
  }
  const time = dataset.isWhole ? undefined : guessTime(dataset);
  return time ? { [time]: { $period: RECENT_PERIOD } } : undefined;
}
