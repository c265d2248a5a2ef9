import type { Collection, Document } from "mongodb";
import { FORMAT, newerFormatError } from "./format.js";

/** What takes one collection's documents from the format before `to` to that one. */
export interface UpgradeStep {
  to: number;
  /** Stages of an update pipeline, run on each document. */
  stages?: Document[];
  /** For what a pipeline cannot work out: the update for each document that `filter` finds. It must bear repeating. */
  convert?: { filter: Document; update: (document: any) => Document };
  /** Indexes that the changed documents would break. */
  dropIndexes?: string[];
}

const BATCH = 500;
const NOTHING_TO_DROP = new Set<unknown>(["IndexNotFound", "NamespaceNotFound"]);

/**
 * Brings a collection to today's format, and refuses one that is newer. A document changes in the same write
 * as its `format`, so replicas may run this together, and the next start finishes what a killed one left.
 */
export async function upgrade<Stored extends { format: number }>(
  stored: Collection<Stored>,
  steps: UpgradeStep[] = [],
): Promise<void> {
  const collection = stored as unknown as Collection<{ format: number }>;
  await collection.createIndex({ format: 1 });
  const other = await collection.findOne(
    { $or: [{ format: { $lt: FORMAT } }, { format: { $gt: FORMAT } }] },
    { sort: { format: -1 }, projection: { format: 1 } },
  );
  if (other && other.format > FORMAT) {
    throw newerFormatError(`The state collection "${collection.collectionName}"`, other.format);
  }
  for (const index of steps.flatMap(({ dropIndexes = [] }) => dropIndexes)) {
    await collection.dropIndex(index).catch((error: { codeName?: string }) => {
      if (!NOTHING_TO_DROP.has(error.codeName)) throw error;
    });
  }
  for (let to = 2; other && to <= FORMAT; to++) {
    const own = steps.filter((step) => step.to === to);
    const stages = own.flatMap((step) => step.stages ?? []);
    for (const convert of own.flatMap((step) => step.convert ?? []))
      await convertEach(collection, { ...convert.filter, format: to - 1 }, convert.update);
    await collection.updateMany({ format: to - 1 }, [...stages, { $set: { format: to } }]);
  }
}

/** Gives each document that the filter finds an update of its own. */
export async function convertEach(
  collection: Collection<any>,
  filter: Document,
  update: (document: any) => Document,
): Promise<void> {
  const cursor = collection.find(filter, { batchSize: BATCH });
  while (await cursor.hasNext()) {
    const writes = cursor.readBufferedDocuments().map((document) => ({
      updateOne: { filter: { ...filter, _id: document._id }, update: update(document) },
    }));
    await collection.bulkWrite(writes, { ignoreUndefined: true });
  }
}
