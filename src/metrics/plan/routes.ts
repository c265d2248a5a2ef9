import type { Definitions, Reference } from "../../definitions/definitions.js";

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

/** How many references in a row a shared dimension or an entity is looked for behind. */
const MAX_HOPS = 3;

export function routeOf(definitions: Definitions, collection: string, path: string, hops: Hop[] = []): Route {
  for (const [key, { reference }] of definitions.collections.get(collection)?.fields ?? []) {
    if (!reference) continue;
    const alias = reference.as ?? key;
    if (path === alias) return { collection, path: key, hops };
    // The document in force is a computed field, which the query path works out.
    if (!path.startsWith(`${alias}.`) || reference.asOf) continue;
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

/** The collections that one reaches, nearest first, each with the aliases that lead there, as in `account.`. */
function* reachedFrom(
  definitions: Definitions,
  collection: string,
): Generator<[prefix: string, collection: string][]> {
  let level: [string, string][] = [["", collection]];
  for (let hops = 0; hops <= MAX_HOPS; hops++) {
    yield level;
    level = level.flatMap(([prefix, name]) =>
      [...(definitions.collections.get(name)?.fields ?? [])].flatMap(
        ([key, { reference }]): [string, string][] =>
          reference && !reference.asOf ? [[`${prefix}${reference.as ?? key}.`, reference.collection]] : [],
      ),
    );
  }
}

/** What a path stands for, so that it is equal for two paths to one dimension. A key stands for the field that it refers to. */
export function dimensionAt(definitions: Definitions, collection: string, path: string): Place {
  const { collection: owner, path: last } = routeOf(definitions, collection, path);
  const { sameAs, reference } = definitions.collections.get(owner)?.fields.get(last) ?? {};
  const other = sameAs ?? (reference?.asOf ? undefined : reference);
  return other ? { collection: other.collection, path: other.field } : { collection: owner, path: last };
}

/** The shortest paths by which a collection reaches a dimension. */
export function pathsTo(definitions: Definitions, collection: string, wanted: Place): string[] {
  for (const level of reachedFrom(definitions, collection)) {
    const paths = level.flatMap(([prefix, name]) => {
      const fields = [...(definitions.collections.get(name)?.fields ?? [])];
      const same = fields.flatMap(([key, { reference }]) => {
        const { collection: owner, path } = dimensionAt(definitions, name, reference?.as ?? key);
        return owner === wanted.collection && path === wanted.path ? [reference?.as ?? key] : [];
      });
      return (name === wanted.collection ? [wanted.path] : same).map((path) => prefix + path);
    });
    if (paths.length > 0) return paths;
  }
  return [];
}
