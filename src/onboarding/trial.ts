import { BSON, type Document } from "mongodb";
import type { Definitions } from "../definitions/definitions.js";
import type { Measure, Metric } from "../definitions/metric.js";
import { metricTools } from "../metrics/tools.js";
import type { Database } from "../mongo/database.js";
import { DownError, unlessRefused } from "../mongo/driver/failure.js";
import { allOf } from "../mongo/language/stage-facts.js";
import { isNumeric, typeOf } from "../mongo/language/values.js";
import { mongoTools } from "../mongo/tools/tools.js";
import { ToolRegistry } from "../tools/registry.js";
import { SEARCH } from "./fields.js";
import { guessTime } from "./guess-time.js";

export const NEWEST_DOCUMENTS = 10_000;
const RECENT_PERIOD = "last 30 days";

/** The team's definitions, with each metric kept to a part of its collection. References still lead to any document. */
export interface Trial {
  tools: ToolRegistry;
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
  const tried: Definitions = {
    ...definitions,
    metrics: new Map(metrics.map((metric) => [metric.name, bounded(metric)])),
  };
  const under = database.withDefinitions(tried);
  return { tools: new ToolRegistry().addMany([...mongoTools(under), ...metricTools(under)]), parts };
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
