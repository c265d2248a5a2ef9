import { typeOf } from "../../language/values.js";
import type { Dataset } from "../dataset.js";
import { bestMatches, type KeyField } from "../references/key-matches.js";
import { type KeyMatch, References } from "../references/references.js";
import type { VisibleReader } from "../visible-reader.js";

const CAPS = { maxTimeMS: 2000 };
const MAX_FIELDS = 300;
/** Among more collections than this, references are guessed from names alone. */
const MAX_COLLECTIONS = 600;

interface IdField {
  /** `collection.path`. */
  name: string;
  keys: string[];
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

function candidatesIn({ name, fields, definition }: Dataset): IdField[] {
  return fields.flatMap(([path, { ids, types }]) =>
    ids && path !== "_id" && !definition.fields.get(path)?.reference
      ? [{ name: `${name}.${path}`, keys: ids, isText: !types.includes("ObjectId") }]
      : [],
  );
}

async function matchesOf(
  fields: IdField[],
  datasets: Dataset[],
  reader: VisibleReader,
): Promise<Map<string, KeyMatch>> {
  const targets: KeyField[] = [];
  for (const dataset of datasets) {
    const { name } = dataset;
    // Only a plain collection is sure to have an index on _id.
    if (!reader.isDown(name) && !dataset.hides("_id") && (await reader.typeOf(name)) === "collection")
      targets.push({ collection: name, path: "_id" });
  }
  const matches = await bestMatches(
    reader,
    fields.map((field) => ({ ...field, targets })),
    CAPS,
  );
  return new Map(
    matches.flatMap(({ name, isText, target: { collection }, held }): [string, KeyMatch][] => {
      const convertTo = isText ? "ObjectId" : "String";
      return held.length > 0
        ? [[name, { collection, ...(typeOf(held[0]) === convertTo && { convertTo }) }]]
        : [];
    }),
  );
}
