import type { Document } from "mongodb";
import { isDocument } from "../../base/documents.js";
import { isWithin, pathsInExpression, pathsInFilter, segmentsIn } from "../../base/paths.js";
import type { Definitions } from "../../definitions/definitions.js";
import type { Dataset } from "../../mongo/catalog/dataset.js";
import { fieldAt } from "../../mongo/catalog/schema.js";
import { matchOf, renameInExpression, renameInFilter } from "../../mongo/language/rewrite.js";
import { conditionsOf, prefixesOf } from "../../mongo/language/values.js";
import { type Hop, type Place, routeOf } from "../plan/routes.js";
import { isAnyTime } from "./timing.js";

/** In the server's error when a document meets more than one on the other side of a reference. */
export const REPEATED = "mango-repeated-key";

/** The same when a value that is counted turns out to be a list. */
export const LISTED = "mango-listed-value";

/** What is known of the data while stages are written. */
export interface Known {
  definitions: Definitions;
  dataset(collection: string): Dataset | undefined;
}

/** Documents of one collection, and the expressions that are wanted of each. Paths may go through references. */
export interface Selection {
  collection: string;
  unwind?: string;
  conditions: Document[];
  columns: unknown[];
}

/** What a selection wants of the other side of one reference, in that side's own paths. */
export interface Deferred extends Selection {
  hop: Hop;
  /** The place of each of its columns in the selection. */
  places: number[];
}

export interface Layout {
  stages: Document[];
  /** Each column as an expression after the stages. Undefined for one that is deferred. */
  columns: unknown[];
  deferred: Deferred[];
}

/** The lists on the way to a place, as the sample shows them. */
function listsOn({ collection, path }: Place, known: Known): string[] {
  const schema = known.dataset(collection)?.schema;
  return prefixesOf(path).filter((prefix) => schema && fieldAt(schema, prefix)?.types.includes("Array"));
}

/** The list on the way to a path that leaves a document with several values there, if there is one. */
export function listOn(
  { collection, unwind = "" }: Pick<Selection, "collection" | "unwind">,
  path: string,
  known: Known,
): string | undefined {
  const route = routeOf(known.definitions, collection, path);
  return [...route.hops, route].flatMap((place, at) =>
    listsOn(place, known).filter((list) => at > 0 || !isWithin(unwind, list)),
  )[0];
}

/**
 * The stages that choose a selection's documents. Whatever lies wholly behind one reference is deferred, so that it is
 * looked up once for each key and not for each document. The server joins what mixes two sides.
 */
export function layOut(selection: Selection, known: Known, mayDefer = true): Layout {
  const { collection, unwind } = selection;
  const route = (path: string): ReturnType<typeof routeOf> => routeOf(known.definitions, collection, path);
  const conditions = selection.conditions.flatMap((each) =>
    conditionsOf(withSegmentsSpelt(each, collection, known)),
  );
  const parts = [
    ...conditions.map((each) => ({
      paths: pathsInFilter(each),
      isPlain: (!each.$expr || isAnyTime(each)) && segmentsIn(each).length === 0,
    })),
    ...selection.columns.map((each) => ({ paths: pathsInExpression(each), isPlain: true })),
  ].map(({ paths, isPlain }) => ({ hops: paths.map((path) => route(path).hops[0]), paths, isPlain }));

  const firsts = new Map(
    parts.flatMap(({ hops }) => hops.flatMap((hop) => (hop ? [[hop.name, hop] as const] : []))),
  );
  const far = [...firsts.values()].filter(
    ({ name, path, reference }) =>
      mayDefer &&
      !listOn(selection, path, known) &&
      !known.dataset(reference.collection)?.computedAt(reference.field) &&
      parts.every(
        ({ hops, isPlain }) =>
          !hops.some((hop) => hop?.name === name) || (isPlain && hops.every((hop) => hop?.name === name)),
      ),
  );
  const hopOf = (at: number): Hop | undefined => far.find(({ name }) => parts[at]?.hops[0]?.name === name);
  const deferred = far.map((hop): Deferred => {
    const behind = (path: string): string => path.slice(hop.name.length + 1);
    const places = [...selection.columns.keys()].filter((at) => hopOf(conditions.length + at) === hop);
    return {
      hop,
      collection: hop.reference.collection,
      conditions: conditions.flatMap((each, at) => (hopOf(at) === hop ? [renameInFilter(each, behind)] : [])),
      columns: places.map((at) => renameInExpression(selection.columns[at], behind)),
      places,
    };
  });

  const inPipeline = (path: string): string => {
    const { hops, path: last } = route(path);
    return [...hops.slice(-1).map(nameInPipeline), last].join(".");
  };
  const near = conditions.flatMap((each, at) =>
    hopOf(at) ? [] : [{ each: renameInFilter(each, inPipeline), isJoined: parts[at]?.hops.some(Boolean) }],
  );
  const own = near.flatMap(({ each, isJoined }) => (isJoined ? [] : [each]));
  const ofItems = own.filter((each) => testsItems(each, unwind));
  const joined = parts.flatMap(({ paths }, at) =>
    hopOf(at) ? [] : paths.flatMap((path) => route(path).hops),
  );
  const hops = [...new Map(joined.map((hop) => [hop.name, hop])).values()];
  const stages = [
    ...matchOf(own.filter((each) => !ofItems.includes(each) || isRange(each))),
    ...(unwind ? [...new Set([...listsOn({ collection, path: unwind }, known), unwind])] : []).map(
      (path) => ({ $unwind: `$${path}` }),
    ),
    ...matchOf(ofItems),
    ...hops.flatMap((hop) =>
      joinStages(hop, hops, Boolean(listOn(selection, `${hop.name}.${hop.reference.field}`, known))),
    ),
    ...matchOf(near.flatMap(({ each, isJoined }) => (isJoined ? [each] : []))),
  ];
  const columns = selection.columns.map((each, at) =>
    hopOf(conditions.length + at) ? undefined : renameInExpression(each, inPipeline),
  );
  return { stages, columns, deferred };
}

/** A stage that stops the query with this text in its error, at a document for which the test holds. */
export function failing(test: unknown, text: string): Document {
  // The server would work out a constant at once, and fail for every query.
  return { $match: { $expr: { $cond: [test, { $toInt: { $concat: [text, { $type: "$_id" }] } }, true] } } };
}

/** Writes out the segments of other collections, such as `account.large`. The query path knows the collection's own. */
function withSegmentsSpelt(filter: Document, collection: string, known: Known): Document {
  return renameInFilter(filter, String, (name) => {
    const route = routeOf(known.definitions, collection, name);
    const hop = route.hops.at(-1);
    const spell = (wanted: string): Document | undefined => {
      const segment = known
        .dataset(route.collection)
        ?.definition.segments.find((each) => each.name === wanted);
      return segment && renameInFilter(segment.filter, (path) => `${hop?.name}.${path}`, spell);
    };
    const spelt = hop && spell(route.path);
    return spelt && { $and: [{ [`${hop.name}.${hop.reference.field}`]: { $exists: true } }, spelt] };
  });
}

function nameInPipeline({ name }: Hop): string {
  return `_${name.replaceAll(".", "__")}_`;
}

function joinStages(hop: Hop, all: Hop[], hasManyKeys: boolean): Document[] {
  const { collection: from, field: foreignField } = hop.reference;
  const parent = all.findLast(({ name }) => hop.name.startsWith(`${name}.`));
  const localField = parent ? `${nameInPipeline(parent)}.${hop.path}` : hop.path;
  const as = nameInPipeline(hop);
  // Otherwise a document with no key would meet every one that has none either.
  const pipeline = foreignField !== "_id" && { pipeline: [{ $match: { [foreignField]: { $ne: null } } }] };
  const lookup = { $lookup: { from, localField, foreignField, ...pipeline, as } };
  // Only a filter goes through a list of keys, and it holds if it holds for any of them.
  if (hasManyKeys) return [lookup];
  // MongoDB 5.0 takes `a`, `a#` and `a.b` together for a collision of paths, so the mark comes first.
  const unwind = { path: `$${as}`, preserveNullAndEmptyArrays: true, includeArrayIndex: `#${as}` };
  return [lookup, { $unwind: unwind }, failing({ $gt: [`$#${as}`, 0] }, REPEATED)];
}

/** Whether a condition is about each item of the unwound list, and not about the list as a whole. */
function testsItems(condition: Document, unwind: string | undefined): boolean {
  if (!unwind) return false;
  const outermost = unwind.split(".")[0] ?? unwind;
  const [operand] = Object.values(condition);
  if (isDocument(operand) && ["$elemMatch", "$size", "$all"].some((operator) => operator in operand))
    return false;
  return pathsInFilter(condition).some((path) => isWithin(path, outermost));
}

/** A range holds for a list if it holds for one item, so it can also use an index before the list is unwound. */
function isRange(condition: Document): boolean {
  const [operand] = Object.values(condition);
  return (
    !condition.$expr && isDocument(operand) && Object.keys(operand).every((key) => /^\$[gl]te?$/.test(key))
  );
}
