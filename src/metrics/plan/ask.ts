import type { DateTime } from "luxon";
import type { Document } from "mongodb";
import type { Definitions } from "../../definitions/definitions.js";
import { renameInFilter } from "../../mongo/language/rewrite.js";
import { conditionsOf } from "../../mongo/language/values.js";
import type { Span } from "../../time/spans.js";
import type { Grain } from "../../time/units.js";
import type { Node, Ranges, Source } from "./nodes.js";
import { dimensionAt, pathsTo, type Place, routeOf } from "./routes.js";

export interface Row extends Span {
  /** For a row that is cut short to compare it with an unfinished one, where it would have ended. */
  uncutEnd?: DateTime;
}

/** What a metric is planned for. A kind changes it on the way to its inputs. */
export interface Ask {
  definitions: Definitions;
  now: DateTime;
  /** A row with no span has no figure. */
  rows: (Row | undefined)[];
  grain?: Grain;
  by: string[];
  /** The filters of the variants on the way, and the request's own. */
  filters: Document[];
  asked?: Document;
  /** The collections of all the metrics in the request, any of which a path may be written for. */
  collections: string[];
  /** Whether the data is known to have a field. */
  has(place: Place): boolean;
  /** Plans a metric or a part. It is passed in, so that a kind need not import the others. */
  plan(figure: string, ask: Ask): Node;
}

export function rangesOf(rows: Ask["rows"]): Ranges {
  return rows.map((row) => (row ? [+row.start, +row.end] : null));
}

/** A path as one collection reaches it. In a table of invoices and accounts, `account.region` is the accounts' own `region`. */
function pathFor(
  collection: string,
  path: string,
  ask: Pick<Ask, "definitions" | "collections" | "has">,
): string {
  const { definitions } = ask;
  const isLinked = (owner: string): boolean => {
    const route = routeOf(definitions, owner, path);
    return route.hops.length > 0 || route.path !== path;
  };
  const isKnown = (owner: string): boolean =>
    isLinked(owner) ||
    ask.has({ collection: owner, path }) ||
    Boolean(definitions.collections.get(owner)?.fields.has(path));
  if (isKnown(collection)) return path;
  const owners = [
    ...ask.collections.filter(isKnown),
    ...[...definitions.collections.keys()].filter(isLinked),
  ];
  for (const owner of owners) {
    const [only, another] = pathsTo(definitions, collection, dimensionAt(definitions, owner, path));
    if (only && !another) return only;
  }
  return path;
}

/** The documents of a collection that the ask's filters leave, split by its dimensions. */
export function sourceOf(
  {
    name,
    collection,
    unwind,
    filter,
  }: { name: string; collection: string; unwind?: string; filter?: Document },
  ask: Ask,
): Source {
  const own = (path: string): string => pathFor(collection, path, ask);
  const reached = (each: Document = {}): Document[] =>
    conditionsOf(renameInFilter(each, own, (segment) => ({ $segment: own(segment) })));
  return {
    metric: name,
    collection,
    ...(unwind && { unwind }),
    conditions: [...conditionsOf(filter), ...ask.filters.flatMap(reached)],
    asked: reached(ask.asked),
    by: ask.by.map(own),
  };
}
