import type { DateTime } from "luxon";
import type { Document } from "mongodb";
import { isDocument } from "../../base/documents.js";
import { isWithin, pathsInExpression, pathsInFilter, segmentsIn } from "../../base/paths.js";
import type { Definitions } from "../../definitions/definitions.js";
import type { Measure } from "../../definitions/metric.js";
import type { Field } from "../../mongo/catalog/schema.js";
import { conditionsOf, prefixesOf } from "../../mongo/language/values.js";
import { canRegroup, Grouping } from "./grouping.js";
import { matchOf, renameInExpression, renameInFilter } from "./rewrite.js";
import { type Hop, type Place, type Route, routeOf } from "./routes.js";
import { TimeField } from "./time-field.js";

/** Above 0 in a group where some document met more than one on the other side of a reference. */
export const REPEATS = "#repeats";

/** True in a group that has a document dated after now, where that was asked. */
export const LATER = "#later";

/** What is known of the data while a pipeline is written. */
export interface Ground {
  definitions: Definitions;
  now: DateTime;
  fieldAt(place: Place): Field | undefined;
}

/** How a pass is cut in time: the conditions on its documents, and the key of a series. */
export interface Timing {
  conditions: Document[];
  key?: unknown;
  /** Stages that make `key`. */
  stages?: Document[];
  /** An expression for whether a document is dated after now. */
  isLater?: Document;
}

/** Measures of one collection, filter and time, which one pipeline works out together. */
export class Pass {
  readonly first: Measure;

  /** `by` and `filter` have their paths as this collection reaches them. */
  constructor(
    readonly measures: [Measure, ...Measure[]],
    readonly by: string[],
    readonly filter: Document,
    private readonly ground: Ground,
  ) {
    [this.first] = measures;
  }

  route(path: string): Route {
    return routeOf(this.ground.definitions, this.first.collection, path);
  }

  timeField(path: string): TimeField {
    const { definitions, now } = this.ground;
    const route = this.route(path);
    const stored = definitions.collections.get(route.collection)?.fields.get(route.path)?.stored;
    return new TimeField(
      this.#inPipeline(path),
      stored,
      this.ground.fieldAt(route)?.types ?? [],
      now.zone.name,
    );
  }

  /** The array on the way to a path that leaves a document with several values there, if there is one. */
  arrayOn(path: string): string | undefined {
    const route = this.route(path);
    return [...route.hops, route].flatMap((place, at) =>
      this.#arraysOn(place).filter((array) => at > 0 || !isWithin(this.first.unwind ?? "", array)),
    )[0];
  }

  /** The `run_mql` request. Its rows have the keys `period` and `by0`, `by1`… in `_id`. */
  request(
    { conditions: timeConditions, key, isLater, stages = [] }: Timing,
    { isLarge = false } = {},
  ): Document {
    const { collection, filter, unwind, time, active = [] } = this.first;
    const conditions = [...conditionsOf(filter), ...conditionsOf(this.filter)];
    const [joined, local] = partition(conditions, (condition) => this.#isJoined(pathsInFilter(condition)));
    const timePaths = [time, ...active].filter((path) => path !== undefined);
    const measured = this.measures.flatMap(({ value, distinct }) => distinct ?? pathsInExpression(value));
    const hops = this.#hopsOn([...this.by, ...measured, ...timePaths, ...joined.flatMap(pathsInFilter)]);
    // Grouping first leaves one look-up for each key, not one for each document.
    const isJoinedLater =
      hops.length > 0 &&
      this.measures.every(canRegroup) &&
      !this.#isJoined([...measured, ...timePaths]) &&
      joined.every(
        (each) =>
          segmentsIn(each).length === 0 && pathsInFilter(each).every((path) => this.#isJoined([path])),
      );

    const rename = (path: string): string => this.#inPipeline(path);
    const renamed = (filters: Document[]): Document[] =>
      filters.flatMap((each) => conditionsOf(renameInFilter(each, rename)));
    const [early, late] = this.#isJoined(timePaths) ? [[], timeConditions] : [timeConditions, []];
    const [ofItems, ofDocuments] = partition([...early, ...renamed(local)], (each) =>
      testsItems(each, unwind),
    );
    const unwound = unwind ? [...new Set([...this.#arraysOn({ collection, path: unwind }), unwind])] : [];
    const pipeline = [
      // A range on an array holds if it holds for one item, so it can use an index before `$unwind`.
      ...matchOf([...ofDocuments, ...(time ? early.filter((each) => ofItems.includes(each)) : [])]),
      ...unwound.map((path) => ({ $unwind: `$${path}` })),
      ...matchOf(ofItems),
    ];

    const measures = this.measures.map((measure) => ({
      ...measure,
      value: renameInExpression(measure.value, rename) as Document | undefined,
    }));
    // A set of values for each group is quicker than a key of several parts, but it cannot spill to disk.
    const usesSets = !isLarge && !isJoinedLater && (key !== undefined || this.by.length > 0);
    const grouping = new Grouping(measures, (path) => this.#groupKey(path), { isJoinedLater, usesSets });
    const keys = new Map(this.by.map((path, at): [string, unknown] => [`by${at}`, this.#groupKey(path)]));
    if (isLater) grouping.accumulate(LATER, "$max", isLater);
    if (key !== undefined) keys.set("period", key);
    for (const [name, expression] of keys) grouping.keys.set(name, expression);
    for (const [at, hop] of hops.entries()) grouping.keys.set(`key${at}`, `$${this.#keyOf(hop, hops)}`);

    if (isJoinedLater) {
      const atHand = [...keys.keys()].filter((_name, at) => !this.#isJoined(this.by.slice(at, at + 1)));
      const firstKeys = hops.flatMap((hop, at) => (parentOf(hop, hops) ? [] : [`key${at}`]));
      pipeline.push(...stages, grouping.step([...atHand, ...firstKeys]));
    }
    const positions: string[] = [];
    for (const [at, hop] of hops.entries()) {
      const as = nameInPipeline(hop);
      pipeline.push(lookupOf(hop, String(grouping.keys.get(`key${at}`)).slice(1)));
      // Only a filter goes through an array of keys, and it holds if it holds for any of them.
      if (this.arrayOn(`${hop.name}.${hop.reference.field}`)) continue;
      pipeline.push({
        $unwind: { path: `$${as}`, preserveNullAndEmptyArrays: true, includeArrayIndex: `${as}#` },
      });
      positions.push(`$${as}#`);
    }
    if (positions.length > 0)
      grouping.accumulate(REPEATS, "$max", positions.length > 1 ? { $max: positions } : positions[0]);
    pipeline.push(...matchOf([...late, ...renamed(joined)]), ...(isJoinedLater ? [] : stages));
    return {
      operation: "aggregate",
      collection,
      pipeline: [...pipeline, ...grouping.finish([...keys.keys()])],
    };
  }

  /** A request whose one row has the least of these dates as `earliest`. */
  earliest(date: unknown): Document {
    const measure = { ...this.first, name: "earliest", distinct: undefined, value: { $min: date } };
    return new Pass([measure], [], this.filter, this.ground).request({ conditions: [] });
  }

  /** Whether its values are told apart as they are stored, so that one in two types would be two. */
  groupsAsStored(name: string): boolean {
    return [...this.by, ...this.measures.flatMap(({ distinct }) => distinct ?? [])].some((path) => {
      const route = this.route(path);
      return `${route.collection}.${route.path}` === name && !this.#mixesIdTypes(route);
    });
  }

  #groupKey(path: string): unknown {
    const field = `$${this.#inPipeline(path)}`;
    return this.#mixesIdTypes(this.route(path))
      ? { $convert: { input: field, to: "string", onError: field } }
      : field;
  }

  /** Whether a field holds keys both as text and as ObjectIds or, if it is a reference, as numbers. */
  #mixesIdTypes(place: Place): boolean {
    const types = this.ground.fieldAt(place)?.types ?? [];
    const { reference } =
      this.ground.definitions.collections.get(place.collection)?.fields.get(place.path) ?? {};
    return (
      types.includes("String") &&
      (types.includes("ObjectId") || (reference !== undefined && types.includes("Number")))
    );
  }

  #isJoined(paths: string[]): boolean {
    return paths.some((path) => this.route(path).hops.length > 0);
  }

  /** Each once, and after the one that it starts from. */
  #hopsOn(paths: string[]): Hop[] {
    return [
      ...new Map(paths.flatMap((path) => this.route(path).hops).map((hop) => [hop.name, hop])).values(),
    ];
  }

  #keyOf(hop: Hop, hops: Hop[]): string {
    const parent = parentOf(hop, hops);
    return parent ? `${nameInPipeline(parent)}.${hop.path}` : hop.path;
  }

  #inPipeline(path: string): string {
    const { hops, path: last } = this.route(path);
    const hop = hops.at(-1);
    return hop ? `${nameInPipeline(hop)}.${last}` : last;
  }

  #arraysOn({ collection, path }: Place): string[] {
    return prefixesOf(path).filter((prefix) =>
      this.ground.fieldAt({ collection, path: prefix })?.types.includes("Array"),
    );
  }
}

function parentOf(hop: Hop, hops: Hop[]): Hop | undefined {
  return hops.findLast(({ name }) => hop.name.startsWith(`${name}.`));
}

function nameInPipeline({ name }: Hop): string {
  return `_${name.replaceAll(".", "__")}_`;
}

function lookupOf(hop: Hop, localField: string): Document {
  const { collection: from, field: foreignField } = hop.reference;
  // Otherwise a document with no key would meet every one that has none either.
  const pipeline = foreignField === "_id" ? undefined : [{ $match: { [foreignField]: { $ne: null } } }];
  return {
    $lookup: { from, localField, foreignField, ...(pipeline && { pipeline }), as: nameInPipeline(hop) },
  };
}

/** Whether a condition is about each item of the unwound array, and not about the array as a whole. */
function testsItems(condition: Document, unwind: string | undefined): boolean {
  if (!unwind) return false;
  const outermost = unwind.split(".")[0] ?? unwind;
  const [operand] = Object.values(condition);
  if (isDocument(operand) && ["$elemMatch", "$size", "$all"].some((operator) => operator in operand))
    return false;
  return pathsInFilter(condition).some((path) => isWithin(path, outermost));
}

function partition<Item>(items: Item[], test: (item: Item) => boolean): [Item[], Item[]] {
  return [items.filter(test), items.filter((item) => !test(item))];
}
