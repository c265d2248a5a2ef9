import pLimit from "p-limit";
import { unlessRefused } from "../driver/failure.js";
import type { Caps, Reader } from "../driver/reader.js";
import type { Running } from "../run/run.js";

const LARGEST = 20;

export interface Stats {
  /** Sizes are bytes on disk. A view takes none. */
  collections: { name: string; count: number; storageSize: number }[];
  /** How many collections there are to choose from. */
  total: number;
}

export async function collectionStats(
  name: string | undefined,
  { catalog, visibility, caps }: Running,
): Promise<Stats> {
  const { reader } = catalog;
  if (name) {
    await catalog.under(visibility.hide).require(name);
    const count = Number((await reader.command({ count: name }, caps)).n);
    return { collections: [{ name, count, storageSize: await storageSize(reader, name, caps) }], total: 1 };
  }
  const names = await catalog.names(visibility, { fresh: true });
  const listing = await catalog.listing();
  // Counting a view runs all of it. A collection's count is stored, and is far cheaper than its size.
  const stored = names.filter((other) => listing.get(other)?.type !== "view");
  const counted = await pLimit(8).map(stored, async (other) => {
    const counting = reader.command({ count: other }, caps);
    return { name: other, count: Number((await unlessRefused(counting))?.n ?? 0) };
  });
  const largest = counted.sort((a, b) => b.count - a.count).slice(0, LARGEST);
  const sized = largest.map(async (entry) => ({
    ...entry,
    storageSize: await storageSize(reader, entry.name, caps),
  }));
  return { collections: await Promise.all(sized), total: names.length };
}

async function storageSize(reader: Reader, name: string, caps: Caps): Promise<number> {
  // A sharded collection gives a row for each shard.
  const pipeline = [
    { $collStats: { storageStats: {} } },
    { $group: { _id: null, size: { $sum: "$storageStats.storageSize" } } },
  ];
  return Number((await unlessRefused(reader.aggregate(name, pipeline, caps)))?.rows[0]?.size ?? 0);
}
