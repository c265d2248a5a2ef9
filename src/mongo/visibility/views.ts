import type { CollationOptions, Document } from "mongodb";
import { entriesWithin, isDocument } from "../../base/documents.js";
import { stagesWithin } from "../language/stages.js";
import type { Visibility } from "./visibility.js";

export interface Listed {
  type: string;
  /** What goes before the names of its database's collections. A view's own names for them lack it. */
  prefix: string;
  collation?: CollationOptions;
  view?: { on: string; pipeline: Document[] };
  /** Whether the main database and another both have a collection that goes by this name. */
  isAmbiguous?: boolean;
  /** Set for a time series. */
  timeField?: string;
}

/** Every collection of every database, by the name that tools use. */
export type Listing = Map<string, Listed>;

const KEEPS_PLACES = new Set(["$match", "$sort", "$skip", "$limit", "$sample", "$unwind", "$unset"]);
/** These reach fields without naming them. */
const REFLECTION = new Set(["$objectToArray", "$function", "$accumulator", "$where", "$jsonSchema", "$meta"]);

/**
 * The names whose field rules apply to a collection: its own and, for a view, those of all that it reads.
 * Undefined if it is hidden. A view is, if it could show hidden data under another name.
 */
export function ruleNames(name: string, listing: Listing, visibility: Visibility): string[] | undefined {
  const names = namesBehind(name, listing, visibility);
  if (!names || visibility.rows.leavesOut(name)) return undefined;
  const sources = listing.get(name)?.view ? names.slice(1) : [];
  return visibility.rows.leavesOutView(name, sources) ? undefined : names;
}

/** Leaves `rows` aside, since a view with an entry of its own may read a collection that has none. */
function namesBehind(name: string, listing: Listing, visibility: Visibility): string[] | undefined {
  const { view, prefix, isAmbiguous } = listing.get(name) ?? {};
  const { main, others } = visibility.databases;
  // A glob such as `shop.*` passes over names that start like another database's, so this one needs its full name.
  const own =
    prefix === "" && others.some((other) => name.startsWith(`${other}.`))
      ? [name, `${main}.${name}`]
      : [name];
  if (isAmbiguous || own.some((each) => visibility.hidesByName(each))) return undefined;
  if (!view) return own;

  const joined = [...stagesWithin(view.pipeline)].flatMap(({ joins }) => (joins?.from ? [joins.from] : []));
  const datasets: string[] = [];
  // The server refuses views that form a cycle.
  for (const dataset of [view.on, ...joined]) {
    const names =
      typeof dataset === "string" ? namesBehind(prefix + dataset, listing, visibility) : undefined;
    if (!names) return undefined;
    datasets.push(...names);
  }
  const reshapes = !view.pipeline.every(keepsPlaces);
  if (
    datasets.some(
      (dataset) => visibility.hidesByPlace(dataset) && (reshapes || usesExpressions(view.pipeline)),
    )
  ) {
    return undefined;
  }
  const uses = view.pipeline.filter((stage) => !("$unset" in stage || isPlainProjection(stage)));
  for (const [key, value] of visibility.fieldPattern ? entriesWithin(uses) : []) {
    if (REFLECTION.has(key) || (key === "$getField" && isDocument(value) && isDocument(value.field)))
      return undefined;
    const isPath = typeof value === "string" && (value.startsWith("$") || /field$/i.test(key));
    const paths = isPath ? [key, value.replace(/^\$+/, "")] : [key];
    if (paths.some((path) => datasets.some((dataset) => visibility.hidesField(dataset, path))))
      return undefined;
  }
  return [...own, ...new Set(datasets)];
}

function keepsPlaces(stage: Document): boolean {
  return Object.keys(stage).every((name) => KEEPS_PLACES.has(name)) || isPlainProjection(stage);
}

function usesExpressions(pipeline: Document[]): boolean {
  return [...entriesWithin(pipeline)].some(([key]) => key === "$expr" || key === "$elemMatch");
}

function isPlainProjection({ $project: projection }: Document): boolean {
  return (
    isDocument(projection) &&
    Object.values(projection).every((flag) => /^(number|boolean)$/.test(typeof flag))
  );
}
