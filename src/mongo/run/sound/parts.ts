import type { Document } from "mongodb";
import { typeOf } from "../../language/values.js";
import { KEY_LIMITS, TooManyKeysError } from "../../restrict/key-list.js";
import { MOST_IN_A_ROW } from "../../restrict/near-side.js";
import type { Running } from "../run.js";
import type { SoundOptions, SoundReport } from "./sound.js";

/** A read that inherits more keys than a command holds is made in parts, each narrow enough to bring its own keys. */
export async function wholeOrInParts(
  collection: string,
  running: Running,
  options: SoundOptions,
  read: (options: SoundOptions) => Promise<SoundReport>,
): Promise<SoundReport[]> {
  try {
    return [await read(options)];
  } catch (error) {
    const parts = error instanceof TooManyKeysError && (await partsOf(collection, running));
    if (!parts) throw error;
    const [take, reports] = [options.begin(), [] as SoundReport[]];
    for (const part of parts) {
      // A part may start over by itself, so its rows are held until it has ended.
      let batches: Document[][] = [];
      const begin = () => {
        batches = [];
        return async (rows: Document[]) => void batches.push(rows);
      };
      const report = await read({ ...options, part, begin });
      if (batches.length > 0) reports.push(report);
      for (const rows of batches) await take(rows);
    }
    return reports;
  }
}

/** Ranges of `_id` that hold every document once. Undefined if there are none such, as with ids of several types. */
async function partsOf(
  collection: string,
  { reader, caps, keyLimits }: Running,
): Promise<Document[] | undefined> {
  const { whole } = reader;
  if ((await whole.typeOf(collection)) !== "collection") return undefined;
  const idAt = async (filter: Document, order: 1 | -1, skip: number): Promise<unknown> => {
    const find = { filter, sort: { _id: order }, skip, limit: 1, projection: { _id: 1 } };
    return (await whole.find(collection, find, caps)).rows[0]?._id;
  };
  const [first, last] = [await idAt({}, 1, 0), await idAt({}, -1, 0)];
  if (typeOf(first) !== typeOf(last) || typeOf(first) === "Object") return undefined;

  const size = Math.min(MOST_IN_A_ROW, (keyLimits ?? KEY_LIMITS).most);
  const starts = [first];
  for (let next; (next = await idAt({ _id: { $gte: starts.at(-1) } }, 1, size)) !== undefined;)
    starts.push(next);
  return starts.map(($gte, at) => ({ $gte, ...(at + 1 < starts.length && { $lt: starts[at + 1] }) }));
}
