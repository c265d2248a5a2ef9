import type { Document } from "mongodb";
import type { Attributes } from "../../base/attributes.js";
import type { Calendar } from "../../time/calendar.js";
import type { AttachedList } from "../../tools/attached-list.js";
import type { Dataset } from "../catalog/dataset.js";
import type { Query } from "../language/query.js";
import type { Request } from "../language/request.js";
import { prefixesOf } from "../language/values.js";
import { built, itemsOf, marked, type Shape, type Feed } from "../lineage/shape.js";
import { countAt } from "./groups.js";
import { bindPipeline, bindStages } from "./pipeline.js";
import { bindProjection, isFindSlice } from "./projection.js";
import { needsJoin, withComputedFields } from "./values/computed.js";
import { Findings, type Gap } from "./values/findings.js";
import { type Frame, frameOf } from "./values/frame.js";
import type { Planned } from "./values/planned.js";

export interface BoundQuery {
  query: Query;
  /** The same query as a pipeline, which is the form that can be masked. */
  pipeline: Document[];
  /** The shape of a row. */
  shape: Shape;
  findings: Findings;
}

export interface Prepared extends BoundQuery {
  /** Paths that it reads and that were not found. `isCertain` if every document was looked at. */
  gaps: (Gap & { isCertain: boolean })[];
}

export function bindQuery(
  request: Request,
  datasets: Map<string, Dataset>,
  calendar: Calendar,
  lists: AttachedList[] = [],
  labels?: Findings["labels"],
  me?: Attributes,
  screened?: string,
): BoundQuery {
  // A computed field is added where its collection is read, so binding repeats until it finds no new one.
  const computes = new Map<string, Set<string>>();
  for (;;) {
    const findings = new Findings(datasets, calendar, lists, computes, labels, me, screened);
    const feed = findings.enter(request.collection);
    const bound = (request.pipeline ? bindAggregate : bindSimple)(request, feed, findings);
    findings.finish();
    const grown = findings.feeds.filter(({ id, computes: { size } }) => size > (computes.get(id)?.size ?? 0));
    if (grown.length === 0) return bound;
    for (const each of grown) computes.set(each.id, each.computes);
  }
}

function bindAggregate(
  { operation, collection, pipeline, limit }: Request,
  feed: Feed,
  findings: Findings,
): BoundQuery {
  const stages = [...(findings.decode(pipeline) as Document[]), ...(limit ? [{ $limit: limit }] : [])];
  const { value, shape } = bindPipeline(stages, feed, { findings });
  return { query: { operation, collection, pipeline: value }, pipeline: value, shape, findings };
}

/** A `find`, `count` or `distinct`. */
function bindSimple(request: Request, feed: Feed, findings: Findings): BoundQuery {
  const { operation, collection, filter, sort, limit, skip } = request;
  const stages: Planned[] = [];
  if (filter) stages.push({ stage: { $match: findings.decode(filter) }, written: { $match: filter } });
  for (const stage of [sort && { $sort: sort }, skip && { $skip: skip }])
    if (stage) stages.push({ stage, written: stage });
  // With the limit ahead of it, a join is worked out only for the rows that are returned.
  const isJoining = [...feed.computes].some((path) => needsJoin({ [path]: 1 }, feed.dataset));
  if (limit && operation === "find" && isJoining)
    stages.push({ stage: { $limit: limit }, written: { $limit: limit } });
  const start = frameOf(feed.root, { findings, step: findings.start(feed) });
  const bound = bindStages(withComputedFields(stages, feed, findings), start);
  const pipeline = bound.value;
  let { shape, last } = bound;
  const frameFor = (name: string, written?: Document): Frame => {
    last = findings.account.add({ name, written, input: shape, previous: last });
    return frameOf(shape, { findings, step: last });
  };

  const isComputing = pipeline.some((stage) => "$set" in stage);
  const query: Query = { operation, collection, ...(isComputing && { pipeline }) };
  for (const { $match, $sort, $skip } of isComputing ? [] : pipeline)
    Object.assign(query, $match && { filter: $match }, $sort && { sort: $sort }, $skip && { skip: $skip });
  if (limit) query.limit = limit;
  if (limit && operation === "find" && !isJoining) frameFor("$limit", { $limit: limit });
  if (request.projection) {
    const projection = findings.decode(request.projection) as Document;
    const projected = bindProjection(projection, frameFor("$project"), true);
    query.projection = projected.value as Document;
    pipeline.push(...projectionStages(query.projection));
    shape = projected.shape;
  }
  if (operation === "count") {
    const stage = { $count: "count" };
    pipeline.push(stage);
    if (findings.inspected.length === 0)
      for (const safe of [findings.blindStages, findings.finalStages]) safe.add(stage);
    shape = built([["count", countAt(frameFor("$count"))]]);
  }
  if (request.distinct_field) {
    const path = (query.distinctField = request.distinct_field.replace(/^\$/, ""));
    const { step } = frameFor("$group");
    const values = findings.read(shape, path);
    findings.inspect(values);
    findings.account.groupings.push({ written: `$${path}`, parts: new Map([["", itemsOf(values)]]), step });
    pipeline.push(...distinctStages(path));
    shape = built([[path, marked(values, { isKey: true })]]);
  }
  return { query, pipeline, shape, findings };
}

function projectionStages(projection: Document): Document[] {
  const entries = Object.entries(projection);
  const slices = entries.flatMap(([path, value]) => {
    if (!isFindSlice(value)) return [];
    const field = `$${path}`;
    return [
      [path, { $cond: [{ $isArray: field }, { $slice: [field, ...[value.$slice].flat()] }, field] }] as const,
    ];
  });
  const rest = entries.filter(([, value]) => !isFindSlice(value));
  const kept = rest.some(([, value]) => value) ? [...rest, ...slices.map(([path]) => [path, 1])] : rest;
  return [
    ...(slices.length > 0 ? [{ $set: Object.fromEntries(slices) }] : []),
    ...(kept.length > 0 ? [{ $project: Object.fromEntries(kept) }] : []),
  ];
}

/** Like the server's own distinct, this looks through an array at any step and keeps a stored null. */
function distinctStages(path: string): Document[] {
  return [
    ...prefixesOf(path).map((prefix) => ({
      $unwind: { path: `$${prefix}`, preserveNullAndEmptyArrays: true },
    })),
    { $match: { [path]: { $exists: true } } },
    { $group: { _id: `$${path}` } },
    { $sort: { _id: 1 } },
  ];
}
