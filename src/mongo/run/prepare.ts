import type { Document } from "mongodb";
import { quote } from "../../base/text.js";
import type { PathRead } from "../../tools/table.js";
import { nameOf } from "../bind/findings.js";
import { type BoundQuery, bindQuery, type Prepared } from "../bind/query.js";
import type { Catalog } from "../catalog/catalog.js";
import type { Dataset } from "../catalog/dataset.js";
import { searchesHidden } from "../catalog/indexes.js";
import { fieldAt, inferSchema } from "../catalog/schema.js";
import { unlessRefused } from "../driver/failure.js";
import { MAX_PROBES, PROBE } from "../driver/probe.js";
import { guard } from "../language/guard.js";
import type { Request } from "../language/request.js";
import { Calendar } from "../language/time.js";
import { HiddenError, type Visibility } from "../visibility/visibility.js";

/** Who is asking, of what, and when. */
export interface Reading {
  catalog: Catalog;
  visibility: Visibility;
  timeZone: string;
  now: Date;
}

/** Everything up to running: guard, decode and bind. Throws for a request that is refused. */
export async function prepare(
  request: Request,
  { catalog, visibility, timeZone, now }: Reading,
): Promise<Prepared> {
  const collections = guard(request);
  const bind = async (): Promise<BoundQuery> => {
    const datasets = new Map<string, Dataset>();
    for (const name of collections) datasets.set(name, await catalog.dataset(name, visibility));
    return bindQuery(request, datasets, new Calendar(timeZone, now));
  };
  let bound = await bind();

  // A path that the sample lacks may be rare or new, and then its type is needed too.
  const unseen = new Map(
    bound.findings.gaps.flatMap(({ places }) => places.map((place) => [nameOf(place), place] as const)),
  );
  const witnesses = new Map<string, Document[] | undefined>();
  const found = new Map<string, unknown[]>();
  await Promise.all(
    [...unseen].slice(0, MAX_PROBES).map(async ([name, { dataset, path }]) => {
      const rows = await withPath(catalog, dataset.name, path);
      witnesses.set(name, rows);
      // Sampling again is of no use for a path that inference passes over, such as one far down an array.
      if (!rows?.[0] || !fieldAt(inferSchema(rows), path)) return;
      found.set(dataset.name, [...(found.get(dataset.name) ?? []), rows[0]._id]);
    }),
  );
  if (found.size > 0) {
    await Promise.all([...found].map(([name, ids]) => catalog.learn(name, ids)));
    bound = await bind();
  }

  for (const { dataset, kind } of bound.findings.searches) {
    if (await searchesHidden(catalog.reader, dataset, kind)) {
      const advice = kind === "text" ? "Use $regex on a field." : "Name a visible field as its key.";
      throw new HiddenError(
        `The ${kind} index of ${quote(dataset.name)} cannot be searched under this policy. ${advice}`,
      );
    }
  }
  const gaps = bound.findings.gaps.flatMap((gap) => {
    const results = gap.places.map((place) => witnesses.get(nameOf(place)));
    return results.some((rows) => rows?.length) ? [] : [{ ...gap, isCertain: results.every(Boolean) }];
  });
  return { ...bound, gaps };
}

export function topFieldsOf(paths: string[]): Document {
  return Object.fromEntries(paths.map((path) => [path.split(".")[0] ?? path, 1]));
}

/** One document, unmasked, that has the path, or none. Undefined if that could not be settled quickly. */
export async function withPath(
  catalog: Catalog,
  collection: string,
  path: string,
  caps = PROBE,
): Promise<Document[] | undefined> {
  const find = { filter: { [path]: { $exists: true } }, projection: topFieldsOf([path]), limit: 1 };
  return (await unlessRefused(catalog.reader.find(collection, find, caps)))?.rows;
}

export function readsOf({ findings }: BoundQuery): PathRead[] {
  const places = new Map([...findings.reads].map((place) => [nameOf(place), place]));
  return [...places.values()].map(({ dataset, path, field }) => ({
    collection: dataset.name,
    path,
    types: field?.types ?? [],
  }));
}
