import type { Document } from "mongodb";
import type { AttachedList } from "../../tools/attached-list.js";
import type { Dataset } from "../catalog/dataset.js";
import { decode } from "../language/decode.js";
import type { Query } from "../language/query.js";
import type { Request } from "../language/request.js";
import type { Calendar } from "../language/time.js";
import { prefixesOf } from "../language/values.js";
import { built, computed, itemsOf, type Shape } from "../lineage/shape.js";
import { doubtKey } from "./doubts.js";
import { frameOf } from "./expression.js";
import { bindFilter } from "./filter.js";
import { Findings, type Gap } from "./findings.js";
import { bindPipeline } from "./pipeline.js";
import { bindProjection, isFindSlice } from "./projection.js";
import { bindSort } from "./sort.js";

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
): BoundQuery {
  const findings = new Findings(datasets, calendar, lists);
  const bound = bindOperation(request, findings);
  // From here on it is the rows that lead to paths, and they have their own limit.
  findings.room.steps = Infinity;
  return bound;
}

function bindOperation(request: Request, findings: Findings): BoundQuery {
  const { operation, collection, limit, skip, distinct_field: distinctField } = request;
  const { calendar } = findings;
  const frame = frameOf(findings.root(collection), { findings });
  const query: Query = { operation, collection };
  if (request.pipeline) {
    const { value, shape } = bindPipeline(decode(request.pipeline, calendar), frame);
    query.pipeline = limit ? [...value, { $limit: limit }] : value;
    return { query, pipeline: query.pipeline, shape, findings };
  }

  const pipeline: Document[] = [];
  const add = (stage: Document): void => {
    pipeline.push(stage);
    if (findings.inspected.length === 0) findings.blindStages.add(stage);
  };
  let shape = frame.current;
  if (request.filter) add({ $match: (query.filter = bindFilter(decode(request.filter, calendar), frame)) });
  if (request.sort) add({ $sort: (query.sort = bindSort(request.sort, shape, findings)) });
  if (skip) add({ $skip: (query.skip = skip) });
  if (limit) query.limit = limit;
  if (request.projection) {
    const bound = bindProjection(decode(request.projection, calendar) as Document, frame, true);
    query.projection = bound.value as Document;
    pipeline.push(...projectionStages(query.projection));
    shape = bound.shape;
  }
  if (operation === "count") {
    add({ $count: "count" });
    if (findings.inspected.length === 0) findings.finalStages.add(pipeline.at(-1) as Document);
    shape = built([["count", computed("Number")]]);
  }
  if (distinctField) {
    query.distinctField = distinctField.replace(/^\$/, "");
    const values = findings.read(shape, query.distinctField);
    findings.inspect(values);
    doubtKey(itemsOf(values), findings);
    pipeline.push(...distinctStages(query.distinctField));
    shape = built([[query.distinctField, values]]);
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
