import type { Document } from "mongodb";
import type { PathRead } from "../../tools/table.js";
import type { Catalog } from "../catalog/catalog.js";
import { Dataset } from "../catalog/dataset.js";
import { endOf } from "../catalog/sample.js";
import { fieldAt, inferSchema } from "../catalog/schema.js";
import { unlessRefused } from "../driver/failure.js";
import { ruleNames } from "../visibility/views.js";
import { type Reading, topFieldsOf, withPath } from "./prepare.js";

const FRESH_DOCUMENTS = 100;
const CAPS = { maxTimeMS: 1000, bytes: 2 ** 22 };

/** Why paths that a query read are no longer as they were, going by the data and not by the cache. */
export async function changedSince(
  reads: PathRead[],
  { catalog, visibility }: Reading,
): Promise<string | undefined> {
  const listing = await catalog.listing();
  for (const collection of new Set(reads.map((read) => read.collection))) {
    const own = reads.filter((read) => read.collection === collection);
    const rules = ruleNames(collection, listing, visibility);
    if (!rules) return "it reads a collection that is not available";
    const dataset = new Dataset(collection, undefined, visibility, rules);
    if (own.some(({ path }) => dataset.hides(path))) return "it reads a field that is not available";
    const change = await changeIn(collection, own, catalog);
    if (change) return change;
  }
  return undefined;
}

async function changeIn(
  collection: string,
  reads: PathRead[],
  catalog: Catalog,
): Promise<string | undefined> {
  const fresh = await freshDocuments(collection, topFieldsOf(reads.map(({ path }) => path)), catalog);
  // A queue that has drained has lost no field, and a watch on it should clear.
  if (fresh.length === 0 && (await isEmptied(collection, catalog))) return undefined;
  const schema = inferSchema(fresh);
  for (const { path, types } of reads) {
    const seen = fieldAt(schema, path);
    const documents = seen ? fresh : await withPath(catalog, collection, path, CAPS);
    const typesIn = (some: Document[]): string[] => fieldAt(inferSchema(some), path)?.types ?? [];
    const hadType = types.some((type) => type !== "Null");
    const isNew = (type: string): boolean =>
      hadType && type !== "Null" && !types.map(kindOf).includes(kindOf(type));
    const name = `${collection}.${path}`;
    if (!documents) return `${name} could not be found in time`;
    const now = seen?.types ?? typesIn(documents);
    if (documents.length > 0 && !now.some(isNew)) continue;

    // The next query needs the schema as it is now.
    const changed = documents.filter((document) => typesIn([document]).some(isNew)).slice(0, 3);
    await catalog.learn(
      collection,
      changed.map(({ _id }) => _id as unknown),
    );
    return documents.length > 0
      ? `${name} was ${types.join(" or ")} and is now ${now.join(" or ")}`
      : `${name} no longer exists`;
  }
  return undefined;
}

async function isEmptied(collection: string, catalog: Catalog): Promise<boolean> {
  const first = await unlessRefused(
    catalog.reader.find(collection, { projection: { _id: 1 }, limit: 1 }, CAPS),
  );
  return first?.rows.length === 0 && (await catalog.listing({ fresh: true })).has(collection);
}

/** The oldest and the newest, where a migration or a new writer shows first. */
async function freshDocuments(
  collection: string,
  projection: Document,
  catalog: Catalog,
): Promise<Document[]> {
  const { reader } = catalog;
  const { type = "collection" } = (await catalog.listing()).get(collection) ?? {};
  if (type !== "collection") {
    // Without an index on _id, sorting would read everything.
    return (
      (await unlessRefused(reader.find(collection, { projection, limit: FRESH_DOCUMENTS }, CAPS)))?.rows ?? []
    );
  }
  const ends = ([1, -1] as const).map((order) =>
    endOf(reader, collection, order, FRESH_DOCUMENTS, projection),
  );
  return (await Promise.all(ends)).flat();
}

function kindOf(type: string): string {
  return type === "Long" ? "Number" : type;
}
