import type { Definitions, Reference } from "../../definitions/definitions.js";
import type { Measure } from "../../definitions/metric.js";

export interface Place {
  collection: string;
  path: string;
}

/** One reference that is followed, from the field that holds its key. */
export interface Hop extends Place {
  reference: Reference;
  /** The part of the whole path that leads through it, such as `account` or `account.owner`. */
  name: string;
}

/** Where a path such as `account.region` ends, and the references on the way. */
export interface Route extends Place {
  hops: Hop[];
}

export function routeOf(definitions: Definitions, collection: string, path: string, hops: Hop[] = []): Route {
  for (const [key, { reference }] of definitions.collections.get(collection)?.fields ?? []) {
    if (!reference) continue;
    const alias = reference.as ?? key;
    if (path === alias) return { collection, path: key, hops };
    if (!path.startsWith(`${alias}.`)) continue;
    const name = [hops.at(-1)?.name, alias].filter(Boolean).join(".");
    const hop = { collection, path: key, reference, name };
    return routeOf(definitions, reference.collection, path.slice(alias.length + 1), [...hops, hop]);
  }
  return { collection, path, hops };
}

/** Every field that following the route reads. */
export function placesOn({ hops, collection, path }: Route): Place[] {
  return [
    ...hops.flatMap((hop) => [hop, { collection: hop.reference.collection, path: hop.reference.field }]),
    { collection, path },
  ];
}

/** In a table of invoices and accounts, `account.region` is plain `region` for the accounts. */
export function pathFor(definitions: Definitions, measure: Measure, all: Measure[], path: string): string {
  if (routeOf(definitions, measure.collection, path).hops.length > 0) return path;
  const arrival = all
    .filter((other) => other.collection !== measure.collection)
    .flatMap((other) => routeOf(definitions, other.collection, path).hops)
    .find(({ reference }) => reference.collection === measure.collection);
  return arrival ? path.slice(arrival.name.length + 1) : path;
}
