import pLimit from "p-limit";
import { isToolError } from "../../base/tool-error.js";
import type { VisibleReader } from "../catalog/visible-reader.js";
import { DownError, unlessRefused } from "../driver/failure.js";
import type { Caps } from "../driver/reader.js";

const LARGEST = 20;
export const BEFORE_DEFAULTS = "No default is applied to these counts.";

export interface Stats {
  /**
   * Sizes are bytes on disk. A view takes none, and under a row filter the size is left out.
   * So is a count that could not be made.
   */
  collections: { name: string; count?: number; storageSize?: number }[];
  /** How many collections there are to choose from. */
  total: number;
  /** Set if a count includes documents that a default would leave out. */
  ignoresDefaults?: true;
  /** The databases that did not answer, if any. */
  unreachable?: string[];
}

export async function collectionStats(
  name: string | undefined,
  reader: VisibleReader,
  caps: Caps,
): Promise<Stats> {
  const { counted, ...rest } = name ? await countOne(name, reader, caps) : await countLargest(reader, caps);
  const collections = await Promise.all(
    counted.map(async (entry) =>
      reader.visibility.restrictsRows(entry.name)
        ? entry
        : { ...entry, storageSize: await storageSize(reader, entry.name, caps) },
    ),
  );
  const hasDefaults = counted.some((entry) => {
    const { defaults = [], fields = [] } = reader.visibility.definitions.collections.get(entry.name) ?? {};
    return defaults.length > 0 || [...fields].some(([, { reference }]) => reference?.inherit);
  });
  return { collections, ...rest, ...(hasDefaults && { ignoresDefaults: true }) };
}

type Counts = Pick<Stats, "total" | "unreachable"> & { counted: Stats["collections"] };

async function countOne(name: string, reader: VisibleReader, caps: Caps): Promise<Counts> {
  await reader.require(name);
  return { counted: [{ name, count: await reader.count(name, caps) }], total: 1 };
}

async function countLargest(reader: VisibleReader, caps: Caps): Promise<Counts> {
  const names = await reader.names({ fresh: true });
  const all = await pLimit(8).map(names, async (name): Promise<Stats["collections"]> => {
    try {
      // Counting a view runs all of it. A collection's count is stored, and is far cheaper than its size.
      if (reader.isDown(name) || (await reader.typeOf(name)) === "view") return [];
      return [{ name, count: await unlessRefused(reader.count(name, caps)) }];
    } catch (error) {
      if (!isToolError(error)) throw error;
      return error instanceof DownError ? [] : [{ name }];
    }
  });
  const counted = all.flat().sort((a, b) => (b.count ?? -1) - (a.count ?? -1));
  const { down } = reader;
  return {
    counted: counted.slice(0, LARGEST),
    total: names.length,
    ...(down.length > 0 && { unreachable: down }),
  };
}

async function storageSize(reader: VisibleReader, name: string, caps: Caps): Promise<number> {
  // A sharded collection gives a row for each shard.
  const pipeline = [
    { $collStats: { storageStats: {} } },
    { $group: { _id: null, size: { $sum: "$storageStats.storageSize" } } },
  ];
  return Number((await unlessRefused(reader.aggregate(name, pipeline, caps)))?.rows[0]?.size ?? 0);
}
