import { type Document, ObjectId, UUID } from "mongodb";
import { isDocument } from "../base/documents.js";
import type { Place } from "../metrics/compile/routes.js";
import type { VisibleReader } from "../mongo/catalog/visible-reader.js";
import { unlessRefused } from "../mongo/driver/failure.js";
import { OBJECT_ID } from "../mongo/language/decode.js";
import { isNumeric, typeOf } from "../mongo/language/values.js";

const CAPS = { maxTimeMS: 10_000 };
const DOCUMENTS = 300;
const KEYS = 100;
const UUID_TEXT = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** Keys by their text, which is the same for an id in any of its stored types. */
export type Keys = Map<string, unknown>;

/** Some of the different keys that a field holds. */
export async function sampleKeys(reader: VisibleReader, { collection, path }: Place): Promise<Keys> {
  const has = { $match: { [path]: { $ne: null } } };
  const only = { $project: { [path]: 1 } };
  // A random sample can miss a rare field altogether.
  for (const pipeline of [
    [{ $sample: { size: DOCUMENTS } }, only],
    [has, { $limit: DOCUMENTS }, only],
  ]) {
    const found = await unlessRefused(reader.aggregate(collection, pipeline, CAPS));
    const keys = keysIn(found?.rows ?? [], path);
    if (keys.size > 0) return new Map([...keys].slice(0, KEYS));
  }
  return new Map();
}

/** Those of the keys that the field holds. Undefined if that could not be settled in time. */
export async function keysFoundAt(
  reader: VisibleReader,
  { collection, path }: Place,
  keys: Keys,
): Promise<Keys | undefined> {
  const pipeline = [
    { $match: { [path]: { $in: [...keys.values()].flatMap(formsOf) } } },
    { $group: { _id: `$${path}` } },
  ];
  const found = await unlessRefused(reader.aggregate(collection, pipeline, CAPS));
  return found && keysIn(found.rows, "_id");
}

export function countAmong(keys: Keys, found: Keys | undefined): number {
  return [...keys.keys()].filter((key) => found?.has(key)).length;
}

function keysIn(documents: Document[], path: string): Keys {
  const values = path
    .split(".")
    .reduce<unknown[]>(
      (items, key) => items.flatMap((item) => (isDocument(item) ? (item[key] ?? []) : [])),
      documents,
    );
  return new Map(
    values.filter((value) => value !== "" && value !== null).map((value) => [textOf(value), value]),
  );
}

function textOf(key: unknown): string {
  const type = typeOf(key);
  return isNumeric(type) || ["String", "ObjectId", "UUID"].includes(type) ? String(key) : JSON.stringify(key);
}

function formsOf(key: unknown): unknown[] {
  const text = textOf(key);
  if (OBJECT_ID.test(text)) return [text, new ObjectId(text)];
  if (UUID_TEXT.test(text)) return [text, new UUID(text)];
  return /^-?\d{1,15}$/.test(text) ? [text, Number(text)] : [key];
}
