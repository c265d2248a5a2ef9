import type { Document } from "mongodb";
import { unlessRefused } from "../driver/failure.js";
import type { Reader } from "../driver/reader.js";

const SAMPLE_SIZE = 1000;
const NEWEST = 20;
export const SAMPLE_CAPS = { maxTimeMS: 5000, bytes: 4 * 2 ** 20 };

export interface Sample {
  documents: Document[];
  /** Whether these are all the documents that there are. */
  isWhole: boolean;
  /** The random choice, kept so that a refresh reads the same documents and the prompt stays the same. */
  panel?: { ids: unknown[]; outOf: number };
}

/** All of a small collection; else random documents, and the newest, which have the newest fields. */
export async function sampleOf(
  reader: Reader,
  name: string,
  type: string,
  earlier?: Sample["panel"],
): Promise<Sample> {
  const first = async (limit: number): Promise<Sample> => {
    const found = await unlessRefused(
      reader.find(name, { limit: limit + 1 }, { ...SAMPLE_CAPS, rows: limit }),
    );
    return { documents: found?.rows ?? [], isWhole: found?.truncated === false };
  };
  // Counting or sampling a view runs all of it.
  if (type === "view") return first(200);
  const random = [{ $sample: { size: SAMPLE_SIZE } }];
  if (type === "timeseries") {
    const found = await unlessRefused(reader.aggregate(name, random, SAMPLE_CAPS));
    return found
      ? { documents: found.rows, isWhole: !found.truncated && found.rows.length < SAMPLE_SIZE }
      : first(200);
  }

  const count = Number((await unlessRefused(reader.command({ count: name }, SAMPLE_CAPS)))?.n ?? 0);
  if (count <= SAMPLE_SIZE) return first(SAMPLE_SIZE);
  const read = async (ids: unknown[]): Promise<Document[]> =>
    (
      await unlessRefused(
        reader.find(name, { filter: { _id: { $in: ids } }, limit: SAMPLE_SIZE }, SAMPLE_CAPS),
      )
    )?.rows ?? [];

  let panel = earlier && count < earlier.outOf * 1.5 ? earlier : undefined;
  let documents = panel ? await read(panel.ids) : [];
  if (documents.length < SAMPLE_SIZE / 2) {
    // Choosing among ids alone keeps the server from sorting whole documents.
    const chosen = await unlessRefused(
      reader.aggregate(name, [...random, { $project: { _id: 1 } }], SAMPLE_CAPS),
    );
    panel = { ids: chosen?.rows.map(({ _id }) => _id as unknown) ?? [], outOf: count };
    documents = await read(panel.ids);
  }
  if (documents.length === 0) return first(200);
  return { documents: [...documents, ...(await endOf(reader, name, -1, NEWEST))], isWhole: false, panel };
}

/** The oldest or newest documents, going by `_id`. */
export async function endOf(
  reader: Reader,
  name: string,
  order: 1 | -1,
  limit: number,
  projection?: Document,
): Promise<Document[]> {
  return (
    (await unlessRefused(reader.find(name, { sort: { _id: order }, limit, projection }, SAMPLE_CAPS)))
      ?.rows ?? []
  );
}
