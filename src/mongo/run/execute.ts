import { BSON, type Document } from "mongodb";
import type { BoundQuery } from "../bind/query.js";
import { serverCode } from "../driver/failure.js";
import type { Caps, Reader, Rows } from "../driver/reader.js";
import { maskPipeline, maskRows } from "./mask.js";

const DISTINCT_TOO_BIG = 17_217;

type RowCaps = Caps & { rows: number; bytes: number };

/** Runs a bound query under its masks. No row leaves the server's side of Mango any other way. */
export async function execute(reader: Reader, bound: BoundQuery, caps: RowCaps): Promise<Rows> {
  const { findings, shape } = bound;
  const result = await fetchRows(reader, bound, caps);
  if ([...findings.datasets.values()].some(({ visibility }) => visibility.fieldPattern)) {
    maskRows(
      result.rows,
      shape,
      [...findings.datasets.keys()].flatMap((name) => findings.root(name)),
    );
  }
  return result;
}

async function fetchRows(
  reader: Reader,
  { query, pipeline, findings }: BoundQuery,
  caps: RowCaps,
): Promise<Rows> {
  const { operation, collection, filter, distinctField = "" } = query;
  // One row past the cap shows whether any were cut.
  const limit = Math.min(query.limit ?? Infinity, caps.rows + 1);
  const aggregate = (): Promise<Rows> =>
    reader.aggregate(collection, [...maskPipeline(pipeline, collection, findings), { $limit: limit }], caps);
  // A query that names nothing hidden and looks into no document needs only its rows masked.
  const isPlain = findings.inspected.length === 0;

  if (operation === "find" && isPlain) return reader.find(collection, { ...query, limit }, caps);
  if (operation === "find" || operation === "aggregate") return aggregate();
  if (operation === "count")
    return { rows: [{ count: (await aggregate()).rows[0]?.count ?? 0 }], truncated: false };

  const asRow = (value: unknown): Document => ({ [distinctField]: value });
  try {
    if (isPlain) {
      const { values } = await reader.command(
        { distinct: collection, key: distinctField, query: filter ?? {} },
        caps,
      );
      return withinCaps((values as unknown[]).slice(0, limit).map(asRow), caps);
    }
  } catch (error) {
    if (serverCode(error) !== DISTINCT_TOO_BIG) throw error;
  }
  const { rows, truncated } = await aggregate();
  return { rows: rows.map(({ _id }) => asRow(_id)), truncated };
}

function withinCaps(all: Document[], caps: RowCaps): Rows {
  let bytes = 0;
  const rows = all
    .slice(0, caps.rows)
    .filter((row, at) => (bytes += BSON.calculateObjectSize(row)) <= caps.bytes || at === 0);
  return { rows, truncated: rows.length < all.length };
}
