import type { Document } from "mongodb";
import type { PathRead } from "../../results/table.js";
import { endOf } from "../catalog/sampling/sample.js";
import { fieldAt, inferSchema } from "../catalog/schema.js";
import type { VisibleReader } from "../catalog/visible-reader.js";

const FRESH_DOCUMENTS = 100;
const CAPS = { maxTimeMS: 1000, bytes: 2 ** 22 };

/** How the data has moved from under a saved query. `subject` is the `collection.path` concerned. */
export type Drift =
  | { code: "collection-unavailable" | "field-hidden" }
  /** No document has the field, or the search for one ran out of time. */
  | { code: "field-gone" | "field-unsettled"; subject: string }
  | { code: "type-changed"; subject: string; was: string[]; now: string[] };

export function driftText(drift: Drift): string {
  switch (drift.code) {
    case "collection-unavailable":
      return "it reads a collection that is not available";
    case "field-hidden":
      return "it reads a field that is not available";
    case "field-gone":
      return `${drift.subject} no longer exists`;
    case "field-unsettled":
      return `${drift.subject} could not be found in time`;
    case "type-changed":
      return `${drift.subject} was ${drift.was.join(" or ")} and is now ${drift.now.join(" or ")}`;
  }
}

/**
 * How the paths that a query read have changed, going by the data and not by the cache. A field that is merely
 * absent is reported only if there is nothing graver, since a watch goes on without it.
 */
export async function driftOf(reads: PathRead[], reader: VisibleReader): Promise<Drift | undefined> {
  const drifts: Drift[] = [];
  for (const collection of new Set(reads.map((read) => read.collection))) {
    const own = reads.filter((read) => read.collection === collection);
    const dataset = await reader.outline(collection);
    if (!dataset) return { code: "collection-unavailable" };
    if (own.some(({ path }) => dataset.hides(path))) return { code: "field-hidden" };
    drifts.push(...(await driftsIn(collection, own, reader)));
  }
  return drifts.find(({ code }) => code !== "field-gone" && code !== "field-unsettled") ?? drifts[0];
}

async function driftsIn(collection: string, reads: PathRead[], reader: VisibleReader): Promise<Drift[]> {
  if (!(await reader.typeOf(collection))) return [{ code: "collection-unavailable" }];
  const fresh = await freshDocuments(collection, topFieldsOf(reads), reader);
  if (fresh.length === 0) {
    if (!(await reader.typeOf(collection, { fresh: true }))) return [{ code: "collection-unavailable" }];
    // A queue that has drained has lost no field, and a watch on it should clear.
    if ((await firstWith({}, collection, reads, reader))?.length === 0) return [];
  }
  const schema = inferSchema(fresh);
  const drifts: Drift[] = [];
  const witnesses: Document[] = [];
  for (const read of reads) {
    const { path, types: was } = read;
    const subject = `${collection}.${path}`;
    const seen = fieldAt(schema, path);
    const documents = seen
      ? fresh
      : await firstWith({ [path]: { $exists: true } }, collection, [read], reader);
    if (!documents?.length) {
      drifts.push({ code: documents ? "field-gone" : "field-unsettled", subject });
      continue;
    }
    const typesIn = (some: Document[]): string[] => fieldAt(inferSchema(some), path)?.types ?? [];
    const now = seen?.types ?? typesIn(documents);
    if (!hasNewType(now, was)) continue;
    drifts.push({ code: "type-changed", subject, was, now });
    witnesses.push(...documents.filter((document) => hasNewType(typesIn([document]), was)).slice(0, 3));
  }
  // The next query needs the schema as it is now.
  if (drifts.some(({ code }) => code !== "field-unsettled"))
    await reader.learn(
      collection,
      witnesses.map(({ _id }) => _id as unknown),
    );
  return drifts;
}

function hasNewType(now: string[], was: string[]): boolean {
  const kindsOf = (types: string[]): string[] =>
    types.filter((type) => type !== "Null").map((type) => (type === "Long" ? "Number" : type));
  const known = kindsOf(was);
  return known.length > 0 && kindsOf(now).some((kind) => !known.includes(kind));
}

/** One document that matches, or none. Undefined if that could not be settled quickly. */
function firstWith(
  filter: Document,
  collection: string,
  reads: PathRead[],
  reader: VisibleReader,
): Promise<Document[] | undefined> {
  return reader.probe(collection, { filter, projection: topFieldsOf(reads), limit: 1 }, CAPS);
}

/** The oldest and the newest, where a migration or a new writer shows first. */
async function freshDocuments(
  collection: string,
  projection: Document,
  reader: VisibleReader,
): Promise<Document[]> {
  if ((await reader.typeOf(collection)) !== "collection") {
    // Without an index on _id, sorting would read everything.
    return (await reader.probe(collection, { projection, limit: FRESH_DOCUMENTS }, CAPS)) ?? [];
  }
  const ends = ([1, -1] as const).map((order) =>
    endOf(reader, collection, order, FRESH_DOCUMENTS, projection),
  );
  return (await Promise.all(ends)).flat();
}

function topFieldsOf(reads: PathRead[]): Document {
  return Object.fromEntries(reads.map(({ path }) => [path.split(".")[0] ?? path, 1]));
}
