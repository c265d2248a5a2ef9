import type { Document } from "mongodb";
import { sendable } from "../../driver/decoding.js";
import { unlessRefused } from "../../driver/failure.js";
import type { Caps, Find, Reader } from "../../driver/reader.js";

const SAMPLE_SIZE = 1000;
/** For what cannot be sampled at random. */
const FIRST = 200;
const NEWEST = 20;
export const SAMPLE_CAPS = { maxTimeMS: 5000, bytes: 4 * 2 ** 20 };

export interface Sample {
  documents: Document[];
  /** Whether these are all the documents that there are. */
  isWhole: boolean;
  /** The random choice, kept so that a refresh reads the same documents and the prompt stays the same. */
  panel?: { ids: unknown[]; outOf: number };
}

/** A collection to sample. */
export interface Subject {
  reader: Reader;
  collection: string;
  type: string;
  /** The rows that may be seen, if not all of them. */
  permitted?: Document;
  caps: Caps;
}

/**
 * All of a small collection; else random documents, and the newest, which have the newest fields.
 * Throws if it can read no document, so that a failure never passes for an empty collection.
 */
export async function sampleOf(subject: Subject, earlier?: Sample["panel"]): Promise<Sample> {
  const { reader, collection, type, permitted, caps } = subject;
  // Counting or sampling a view runs all of it.
  if (type === "view") return first(subject, FIRST);
  if (permitted) return type === "collection" ? bothEnds(subject) : first(subject, SAMPLE_SIZE);
  const random = [{ $sample: { size: SAMPLE_SIZE } }];
  if (type === "timeseries") {
    const found = await unlessRefused(reader.aggregate(collection, random, caps));
    return found
      ? { documents: found.rows, isWhole: !found.truncated && found.rows.length < SAMPLE_SIZE }
      : first(subject, FIRST);
  }

  const count = Number((await unlessRefused(reader.command({ count: collection }, caps)))?.n ?? 0);
  if (count <= SAMPLE_SIZE) return first(subject, SAMPLE_SIZE);
  let panel = earlier && count < earlier.outOf * 1.5 ? earlier : undefined;
  let documents = panel ? await withIds(subject, panel.ids) : [];
  if (documents.length < SAMPLE_SIZE / 2) {
    // Choosing among ids alone keeps the server from sorting whole documents.
    const chosen = await unlessRefused(
      reader.aggregate(collection, [...random, { $project: { _id: 1 } }], caps),
    );
    panel = { ids: chosen?.rows.map(({ _id }) => _id as unknown) ?? [], outOf: count };
    documents = await withIds(subject, panel.ids);
  }
  if (documents.length === 0) return first(subject, FIRST);
  return { documents: [...documents, ...(await newest(subject, NEWEST))], isWhole: false, panel };
}

/** Under a row filter nothing is left to chance or to a count, so other rows have no say in what is chosen. */
async function bothEnds(subject: Subject): Promise<Sample> {
  const oldest = await unlessRefused(first(subject, SAMPLE_SIZE, { _id: 1 }));
  if (!oldest) return first(subject, FIRST);
  if (oldest.isWhole) return oldest;
  return { documents: [...oldest.documents, ...(await newest(subject, FIRST))], isWhole: false };
}

async function first(subject: Subject, limit: number, sort?: Find["sort"]): Promise<Sample> {
  const { reader, collection, permitted: filter, caps } = subject;
  const found = await reader.find(collection, { filter, sort, limit: limit + 1 }, { ...caps, rows: limit });
  return { documents: found.rows, isWhole: !found.truncated };
}

export async function withIds(subject: Subject, ids: unknown[]): Promise<Document[]> {
  const { reader, collection, permitted, caps } = subject;
  const filter = bothOf(permitted, { _id: { $in: ids.map(sendable) } });
  return (await unlessRefused(reader.find(collection, { filter, limit: SAMPLE_SIZE }, caps)))?.rows ?? [];
}

async function newest({ reader, collection, permitted, caps }: Subject, limit: number): Promise<Document[]> {
  const find = { filter: permitted, sort: { _id: -1 }, limit };
  return (await unlessRefused(reader.find(collection, find, caps)))?.rows ?? [];
}

export function bothOf(permitted: Document | undefined, filter: Document | undefined): Document | undefined {
  return permitted && filter ? { $and: [permitted, filter] } : (permitted ?? filter);
}

/** The oldest or newest documents, going by `_id`. */
export async function endOf(
  reader: Pick<Reader, "find">,
  name: string,
  order: 1 | -1,
  limit: number,
  projection?: Document,
): Promise<Document[]> {
  const find = { sort: { _id: order }, limit, projection };
  return (await unlessRefused(reader.find(name, find, SAMPLE_CAPS)))?.rows ?? [];
}
