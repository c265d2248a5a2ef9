import type { Document } from "mongodb";
import { isWithin, pathsInFilter } from "../../base/paths.js";
import type { Dataset } from "../catalog/dataset.js";
import { leadsToHiddenOrder } from "../catalog/indexes.js";
import { hasOperator, mapJoins } from "../language/stage-facts.js";
import { partsOf } from "../language/stages.js";
import { canFail, shielded } from "../restrict/shield.js";
import type { ReadyQuery } from "./ready-query.js";

// An index on `{team: 1, salary: -1}` hands out a team's people by salary. No mask can undo that, and the server
// cannot be told to avoid one index, so such a read is sorted by something visible.

/** By collection, the sort that its documents are given. */
export type FixedOrders = Map<string, Document>;

/** The server sorts by at most 32 keys. */
const MAX_KEYS = 20;
const ORDER_BLIND = new Set(["$sum", "$avg", "$min", "$max", "$count"]);

/** For the collections that the query could read through such an index. `filtersOf` gives their defaults and row filters. */
export async function fixedOrdersOf(
  plan: ReadyQuery,
  filtersOf: (name: string) => Document[],
): Promise<FixedOrders> {
  const orders: FixedOrders = new Map();
  for (const [name, dataset] of plan.findings.datasets) {
    const paths = [
      ...[...plan.findings.reads].flatMap((place) => (place.dataset === dataset ? [place.path] : [])),
      ...filtersOf(name).flatMap(pathsInFilter),
    ];
    // A view's own filter can use an index too.
    const isUsed = (key: string): boolean =>
      dataset.ruleNames.length > 1 || paths.some((path) => isWithin(key, path));
    if (await leadsToHiddenOrder(plan.restrictions.reader, dataset, isUsed))
      orders.set(name, visibleOrder(dataset));
  }
  return orders;
}

function visibleOrder({ fields }: Dataset): Document {
  const plain = fields.flatMap(([path, { types }]) =>
    /[.$]/.test(path) || types.includes("Array") || types.includes("Object") ? [] : [path],
  );
  const hasId = plain.length === 0 || fields.some(([path]) => path === "_id");
  return Object.fromEntries((hasId ? ["_id"] : plain.slice(0, MAX_KEYS)).map((path) => [path, 1]));
}

/** The pipeline with each collection's order wherever that collection is read. */
export function inFixedOrder(collection: string, pipeline: Document[], orders: FixedOrders): Document[] {
  if (orders.size === 0) return pipeline;
  // An error quotes the first document that fails, so a condition that can fail waits for the sort.
  const joined = mapJoins(shielded(pipeline), ({ name, from, options }) =>
    orders.has(from) && name !== "$graphLookup" && options.foreignField !== "_id"
      ? { ...options, pipeline: ordered(options.pipeline ?? [], orders.get(from)) }
      : options,
  );
  return ordered(joined, orders.get(collection));
}

function ordered(pipeline: Document[], order: Document | undefined): Document[] {
  const end = pipeline.findIndex((stage) => !stage.$match && !stage.$sort);
  const [leading, rest] = end < 0 ? [pipeline, []] : [pipeline.slice(0, end), pipeline.slice(end)];
  const [next, ...later] = rest;
  if (!order || next?.$count || next?.$geoNear) return pipeline;
  if (leading.some((stage) => stage.$sort))
    return [
      ...leading.map((stage) => (stage.$sort ? { $sort: thenBy(stage.$sort, order) } : stage)),
      ...rest,
    ];
  // Sorting the groups is far cheaper than sorting their documents.
  const { _id: key, ...values } = next?.$group ?? {};
  const parts = Object.values(values).map(partsOf);
  const isBlind = parts.every(([name]) => ORDER_BLIND.has(name)) && !canFail({ $expr: [key, parts] });
  return next?.$group && isBlind
    ? [...leading, next, { $sort: { _id: 1 } }, ...later]
    : [...leading, { $sort: order }, ...rest];
}

/** The sort of a plain find. A search by distance has an order of its own. */
export function sortOfFind(
  filter: Document,
  sort: Sort | undefined,
  order: Document | undefined,
): Sort | undefined {
  return order && (sort || !hasOperator(filter, "$near", "$nearSphere")) ? thenBy(sort ?? {}, order) : sort;
}

type Sort = Document | Map<string, unknown>;

/** Settles a sort's ties, which would otherwise keep the order of the index. */
function thenBy(sort: Sort, order: Document): Sort {
  const own = sort instanceof Map ? sort : new Map(Object.entries(sort));
  if (own.has("$natural")) return sort;
  const all = [...own, ...Object.entries(order).filter(([path]) => !own.has(path))];
  return sort instanceof Map ? new Map(all) : Object.fromEntries(all);
}
