import { type Document, ObjectId, UUID } from "mongodb";
import pLimit from "p-limit";
import { isDocument } from "../../../base/documents.js";
import { isToolError } from "../../../base/tool-error.js";
import { unlessRefused } from "../../driver/failure.js";
import type { Caps } from "../../driver/reader.js";
import { OBJECT_ID } from "../../language/decode.js";
import { isNumeric, typeOf } from "../../language/values.js";
import type { VisibleReader } from "../visible-reader.js";

const DOCUMENTS = 300;
const KEYS = 100;
const UUID_TEXT = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** Keys by their text, which is the same for an id in any of its stored types. */
type Keys = Map<string, unknown>;

export interface KeyField {
  collection: string;
  path: string;
}

/** Some keys of a field, and where they may lead. The earlier target wins a tie. */
export interface Candidate {
  keys: unknown[];
  targets: KeyField[];
}

/** Some of the different keys that a field holds. */
export async function sampleKeys(
  reader: VisibleReader,
  { collection, path }: KeyField,
  caps: Caps,
): Promise<unknown[]> {
  const has = { $match: { [path]: { $ne: null } } };
  const only = { $project: { [path]: 1 } };
  // A random sample can miss a rare field altogether.
  for (const pipeline of [
    [{ $sample: { size: DOCUMENTS } }, only],
    [has, { $limit: DOCUMENTS }, only],
  ]) {
    const found = await unlessRefused(reader.aggregate(collection, pipeline, caps));
    const keys = keysIn(found?.rows ?? [], path);
    if (keys.size > 0) return [...keys.values()].slice(0, KEYS);
  }
  return [];
}

/**
 * Each candidate with the target that holds most of its keys, and those keys as the target stores them. One query asks
 * a target for every candidate's keys. A candidate none of whose targets answered in time is left out.
 */
export async function bestMatches<Each extends Candidate>(
  reader: VisibleReader,
  candidates: Each[],
  caps: Caps,
): Promise<(Each & { target: KeyField; held: unknown[] })[]> {
  const idOf = ({ collection, path }: KeyField): string => `${collection}\0${path}`;
  const asked = new Map<string, { target: KeyField; lists: unknown[][] }>();
  for (const { keys, targets } of candidates) {
    for (const target of targets) {
      if (!asked.has(idOf(target))) asked.set(idOf(target), { target, lists: [] });
      asked.get(idOf(target))?.lists.push(keys);
    }
  }
  const answers = new Map(
    await pLimit(4).map(
      asked,
      async ([id, { target, lists }]) => [id, await keysAt(reader, target, lists.flat(), caps)] as const,
    ),
  );
  return candidates.flatMap((candidate) => {
    const texts = candidate.keys.map(textOf);
    const matches = candidate.targets.flatMap((target) => {
      const found = answers.get(idOf(target));
      return found
        ? { target, held: texts.flatMap((text) => (found.has(text) ? [found.get(text)] : [])) }
        : [];
    });
    const [best] = matches.sort((a, b) => b.held.length - a.held.length);
    return best ? { ...candidate, ...best } : [];
  });
}

async function keysAt(
  reader: VisibleReader,
  { collection, path }: KeyField,
  keys: unknown[],
  caps: Caps,
): Promise<Keys | undefined> {
  const pipeline = [
    { $match: { [path]: { $in: [...new Set(keys)].flatMap(formsOf) } } },
    { $group: { _id: `$${path}` } },
  ];
  const found = await unlessRefused(reader.aggregate(collection, pipeline, caps)).catch((error: unknown) => {
    if (!isToolError(error)) throw error;
  });
  return found ? keysIn(found.rows, "_id") : undefined;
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
