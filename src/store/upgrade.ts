import type { Collection, Document } from "mongodb";
import { FORMAT, newerFormatError } from "./format.js";

/** What takes one collection's documents from the format before `to` to that one. */
export interface UpgradeStep {
  to: number;
  /** Stages of an update pipeline, run on each document. */
  stages: Document[];
  /** Indexes that the changed documents would break. */
  dropIndexes?: string[];
}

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
    const stages = steps.filter((step) => step.to === to).flatMap((step) => step.stages);
    await collection.updateMany({ format: to - 1 }, [...stages, { $set: { format: to } }]);
  }
}
