import type { Collection } from "mongodb";
import { MangoError } from "../base/errors.js";

/** The version of everything that Mango stores or exports. A change to a stored document takes a step in `upgrade`. */
export const FORMAT = 2;

export function newerFormatError(what: string, format: number): MangoError {
  return new MangoError(
    `${what} was written by a newer Mango (format ${format}; this one reads ${FORMAT}), so upgrade Mango to open it.`,
  );
}

export async function refuseNewerFormat<Stored extends { format: number }>(
  stored: Collection<Stored>,
): Promise<void> {
  const collection = stored as unknown as Collection<{ format: number }>;
  await collection.createIndex({ format: 1 });
  const newer = await collection.findOne({ format: { $gt: FORMAT } }, { projection: { format: 1 } });
  if (newer) throw newerFormatError(`The state collection "${collection.collectionName}"`, newer.format);
}
