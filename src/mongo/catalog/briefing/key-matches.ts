import { ObjectId } from "mongodb";
import pLimit from "p-limit";
import { isToolError } from "../../../base/tool-error.js";
import { unlessRefused } from "../../driver/failure.js";
import { typeOf } from "../../language/values.js";
import type { Dataset } from "../dataset.js";
import { type KeyMatch, References } from "../references.js";
import type { VisibleReader } from "../visible-reader.js";

const CAPS = { maxTimeMS: 2000 };
const MAX_FIELDS = 300;
/** Among more collections than this, references are guessed from names alone. */
const MAX_COLLECTIONS = 600;

interface Candidate {
  /** `collection.path`. */
  name: string;
  ids: string[];
  isText: boolean;
}

const known = new WeakMap<VisibleReader, { key: string; references: Promise<References> }>();

/**
 * The references among the collections that are sampled. A name such as `tenantId` does not say that it means
 * `accounts`, so a few of each field's ids are looked up. The same object until the collections or those fields change.
 */
export async function likelyReferences(reader: VisibleReader): Promise<References> {
  const names = await reader.names();
  const datasets = names.length <= MAX_COLLECTIONS ? await reader.sampled(names) : [];
  const candidates = datasets.flatMap(candidatesIn).slice(0, MAX_FIELDS);
  const targets = datasets.filter(({ schema }) => schema?.children.get("_id")?.ids);
  const key = JSON.stringify([names, candidates.map(({ name }) => name), targets.length, reader.down]);
  let entry = known.get(reader);
  if (entry?.key !== key) {
    const references = matchesOf(candidates, targets, reader).then(
      (matches) => new References(names, reader.visibility.databases.others, matches),
    );
    known.set(reader, (entry = { key, references }));
  }
  return entry.references;
}

function candidatesIn({ name, fields, definition }: Dataset): Candidate[] {
  return fields.flatMap(([path, { ids, types }]) =>
    ids && path !== "_id" && !definition.fields.get(path)?.reference
      ? [{ name: `${name}.${path}`, ids, isText: !types.includes("ObjectId") }]
      : [],
  );
}

async function matchesOf(
  candidates: Candidate[],
  targets: Dataset[],
  reader: VisibleReader,
): Promise<Map<string, KeyMatch>> {
  const ids = [...new Set(candidates.flatMap((candidate) => candidate.ids))];
  if (ids.length === 0) return new Map();
  const found = await pLimit(4).map(targets, async (target) => ({
    collection: target.name,
    types: await typesOfIds(ids, target, reader),
  }));
  return new Map(
    candidates.flatMap(({ name, ids: own, isText }): [string, KeyMatch][] => {
      const [best] = found
        .map(({ collection, types }) => ({ collection, hits: own.flatMap((id) => types.get(id) ?? []) }))
        .sort((a, b) => b.hits.length - a.hits.length);
      const [type] = best?.hits ?? [];
      if (!best || !type) return [];
      const convertTo = isText ? "ObjectId" : "String";
      return [[name, { collection: best.collection, ...(type === convertTo && { convertTo }) }]];
    }),
  );
}

/** Those of the ids that the collection has, each with the type that it is stored as. */
async function typesOfIds(
  ids: string[],
  target: Dataset,
  reader: VisibleReader,
): Promise<Map<string, string>> {
  const { name } = target;
  const isDown = reader.isDown(name);
  try {
    // Only a plain collection is sure to have an index on _id.
    if (isDown || target.hides("_id") || (await reader.typeOf(name)) !== "collection") return new Map();
    const filter = { _id: { $in: ids.flatMap((id) => [id, new ObjectId(id)]) } };
    const found = await unlessRefused(
      reader.find(name, { filter, projection: { _id: 1 }, limit: ids.length }, CAPS),
    );
    return new Map(found?.rows.map(({ _id }) => [String(_id), typeOf(_id)]));
  } catch (error) {
    if (isToolError(error)) return new Map();
    throw error;
  }
}
