import { isDeepStrictEqual } from "node:util";
import { DateTime } from "luxon";
import type { Document } from "mongodb";
import { isToolError } from "../base/tool-error.js";
import type { Definitions } from "../definitions/definitions.js";
import { type Metric, metricsWithin } from "../definitions/metric.js";
import { attributesAskedBy } from "../definitions/personal.js";
import { listOn } from "../metrics/emit/source.js";
import { emptyAsk, plan } from "../metrics/kinds/plan.js";
import { collectionsOf, traitsOf } from "../metrics/kinds/traits.js";
import { VisibleMetrics } from "../metrics/offered.js";
import { readsOf, type Source } from "../metrics/plan/nodes.js";
import { dimensionAt, pathsTo, type Place, placesOn, routeOf } from "../metrics/plan/routes.js";
import { figureInWords } from "../metrics/table/columns.js";
import { filterText } from "../metrics/table/filter-text.js";
import type { Dataset } from "../mongo/catalog/dataset.js";
import { toJson } from "../mongo/language/request.js";
import type { Running } from "../mongo/run/run.js";
import { valueAt } from "../results/link.js";
import type { ResultTable, Trend, Warning } from "../results/table.js";

const MONTHS = 12;
/** As many as one call takes. */
const MOST_METRICS = 20;

/** Runs `query_metrics`. */
export type AskMetrics = (input: Document) => Promise<ResultTable>;

/** Metrics that one call can keep to a record: `path` must equal the record's `key`. */
export interface Batch {
  metrics: string[];
  path: string;
  key: string;
  isOverPeriod: boolean;
}

/** How a metric reaches a record: the path, what that reads, and the metric's sources split by it. */
interface Way {
  path: string;
  places: Place[];
  sources: Source[];
}

/** The visible metrics that can be filtered to one document of the collection. */
export async function batchesFor(collection: string, { reader }: Running): Promise<Batch[]> {
  const { definitions } = reader.visibility;
  const visible = new VisibleMetrics(reader, definitions);
  const referred = [...definitions.collections.values()].flatMap(({ fields }) =>
    [...fields.values()].flatMap(({ reference }) =>
      reference?.collection === collection ? [reference.field] : [],
    ),
  );
  const batches = new Map<string, Batch>();
  for (const metric of (await visible.offered()).filter((each) =>
    saysSomething(each, collection, definitions),
  )) {
    for (const key of new Set(["_id", ...referred])) {
      const way = wayTo({ collection, path: key }, metric, definitions);
      if (!way || !(await visible.sees(way.places)) || (await crossesList(way, reader))) continue;
      const { timing, needsPeriod } = traitsOf(metric.name, definitions);
      const own = { path: way.path, key, isOverPeriod: timing === "flow" || needsPeriod };
      const batch = batches.get(JSON.stringify(own)) ?? { ...own, metrics: [] };
      if (batch.metrics.length < MOST_METRICS) batch.metrics.push(metric.name);
      batches.set(JSON.stringify(own), batch);
      break;
    }
  }
  return [...batches.values()];
}

/** Of one record, a count of its own kind is 1 and a funnel is 0% or 100%. Somebody's "my" figure is not about it. */
function saysSomething(metric: Metric, collection: string, definitions: Definitions): boolean {
  const isOwnCount =
    metric.kind === "measure" &&
    metric.collection === collection &&
    isDeepStrictEqual(metric.value, { $sum: 1 });
  const isJourney = metricsWithin([metric], definitions.metrics).some((each) => "of" in each);
  return !isOwnCount && !isJourney && attributesAskedBy({ metric: metric.name }, definitions).length === 0;
}

/** A path that leads to the key from every collection that the metric reads, and in one way only. */
function wayTo(key: Place, metric: Metric, definitions: Definitions): Way | undefined {
  const collections = collectionsOf(metric, definitions);
  for (const collection of collections) {
    const [path, another] = pathsTo(definitions, collection, key);
    if (!path || another) return undefined;
    const ask = { ...emptyAsk(definitions, DateTime.now()), by: [path], collections };
    const sources = unlessRefused(() => readsOf([plan(metric.name, ask)])).map(({ source }) => source);
    const leadsThere = sources.every(({ collection: from, by: [own = ""] }) =>
      isDeepStrictEqual(dimensionAt(definitions, from, own), key),
    );
    // Every collection has an `_id` of its own, so that path cannot stand for another's.
    if (!leadsThere || sources.length === 0 || (path === "_id" && collections.length > 1)) continue;
    const places = sources.flatMap(({ collection: from, by: [own = ""] }) =>
      placesOn(routeOf(definitions, from, own)),
    );
    return { path, places, sources };
  }
  return undefined;
}

/** Through a list that is not unwound, a product's revenue would be that of whole orders which contain it. */
async function crossesList({ places, sources }: Way, reader: Running["reader"]): Promise<boolean> {
  const datasets = new Map<string, Dataset>();
  for (const { collection } of places) datasets.set(collection, await reader.dataset(collection));
  const known = { definitions: reader.visibility.definitions, dataset: (name: string) => datasets.get(name) };
  return sources.some((source) => listOn(source, source.by[0] ?? "", known));
}

function unlessRefused<Item>(work: () => Item[]): Item[] {
  try {
    return work();
  } catch (error) {
    if (!isToolError(error)) throw error;
    return [];
  }
}

/** A batch's figures for one record, with their last months as trends. A warning if they are refused or withheld. */
export async function figuresOf(
  { metrics, path, key, isOverPeriod }: Batch,
  record: Document,
  ask: AskMetrics,
  { reader, now, timeZone }: Running,
): Promise<ResultTable | Warning | undefined> {
  const value = valueAt(record, key);
  if (value == null) return undefined;
  const filter = { [path]: toJson(value) };
  const first = DateTime.fromJSDate(now, { zone: timeZone })
    .minus({ months: MONTHS - 1 })
    .startOf("month");
  const period = `since ${first.toISODate()}`;
  const dated = metrics.filter((name) => traitsOf(name, reader.visibility.definitions).timing !== "now");
  try {
    const [table, series] = await Promise.all([
      ask({ metrics, filter, ...(isOverPeriod && { period }) }),
      dated.length > 0 ? ask({ metrics: dated, filter, period, grain: "month" }) : undefined,
    ]);
    // With several currencies, a month has several rows.
    const trends = series?.rows.length === MONTHS ? dated.map((name) => trendOf(name, series)) : [];
    const title = isOverPeriod ? `Past ${MONTHS} months` : "Now";
    // The card says whose figures they are, and the key would tell the reader nothing.
    const basis = table.basis.filter(
      (line) => line !== `Only where ${filterText(filter, (_path, own) => own)}.`,
    );
    return { ...table, basis, show: { title }, ...(trends.length > 0 && { trends }) };
  } catch (error) {
    if (!isToolError(error) || error.fatal) throw error;
    const text = `${metrics.map(figureInWords).join(", ")}: ${error.message}`;
    return { code: "withheld", subject: metrics.join(), forModel: text, forReader: text };
  }
}

/** Joins the single rows that have one title, although their metrics reach the record by different paths. */
export function merged(tables: ResultTable[]): ResultTable[] {
  const all = new Map<unknown, ResultTable>();
  for (const table of tables) {
    const key = table.rows.length === 1 ? table.show?.title : table;
    const other = all.get(key);
    all.set(key, other ? both(other, table) : table);
  }
  return [...all.values()];
}

function both(a: ResultTable, b: ResultTable): ResultTable {
  const { display: _ofOneMetric, ...first } = a;
  const joined = <Item>(one: Item[] = [], other: Item[] = []): Item[] => [...new Set([...one, ...other])];
  return {
    ...first,
    rows: [{ ...a.rows[0], ...b.rows[0] }],
    kinds: new Map([...a.kinds, ...b.kinds]),
    isEmpty: a.isEmpty && b.isEmpty,
    query: `${a.query}\n\n${b.query}`,
    ...((a.trends ?? b.trends) && { trends: joined(a.trends, b.trends) }),
    dates: joined(a.dates, b.dates),
    basis: joined(a.basis, b.basis),
    details: joined(a.details, b.details),
    warnings: joined(a.warnings, b.warnings),
    reads: joined(a.reads, b.reads),
  };
}

function trendOf(metric: string, { rows, kinds }: ResultTable): Trend {
  const { partial = [] } = kinds.get("period") ?? {};
  const points = rows.map(({ period, [metric]: value }) => ({
    period: String(period),
    value: value as number | null,
    ...(partial.includes(period) && { mark: "partial" as const }),
  }));
  return { name: figureInWords(metric), format: kinds.get(metric)?.format, grain: "month", points };
}
