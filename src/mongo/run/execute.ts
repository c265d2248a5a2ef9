import { BSON, type Document } from "mongodb";
import { scrubCredentials } from "../../base/credentials.js";
import { serverCode } from "../driver/failure.js";
import type { Caps, Rows, Sink } from "../driver/reader.js";
import { carryAcross } from "../joins/across.js";
import { UNFETCHED_KEY } from "../joins/carried.js";
import { keysKeptChanging, noneInForce } from "../joins/refusals.js";
import { COMMAND_BYTES } from "../joins/sides.js";
import { NONE_IN_FORCE } from "../language/defined-joins.js";
import { joinIn } from "../language/stages.js";
import { commandTooLarge, compile, type Compiled } from "./compile.js";
import { maskRows } from "./mask.js";
import type { Lane, ReadyQuery } from "./ready-query.js";
import { sidesOf } from "./sides.js";

const DISTINCT_TOO_BIG = 17_217;
const JOIN_ATTEMPTS = 3;

export interface RowCaps {
  rows: number;
  bytes: number;
  begin?: Sink;
}

/** Runs a query under its masks, defaults and row filters. */
export async function execute(plan: ReadyQuery, lane: Lane, rowCaps: RowCaps): Promise<Rows> {
  const { findings, shape, request } = plan;
  const { visibility } = plan.restrictions.reader;
  const masked = (rows: Document[]): Document[] => {
    const roots = [...findings.datasets.keys()].flatMap((name) => findings.root(name));
    if (visibility.fieldPattern) maskRows(rows, shape, roots);
    if (visibility.hidesSecrets) scrubCredentials(rows);
    return rows;
  };
  const caps = { ...lane.caps, ...rowCaps, collation: request.collation };
  const { begin } = rowCaps;
  if (begin) {
    caps.begin = () => {
      const take = begin();
      return (rows) => take(masked(rows));
    };
  }
  const { rows, truncated } = await fetchRows(plan, await compile(plan, lane), lane, caps);
  return { rows: masked(rows), truncated };
}

async function fetchRows(
  plan: ReadyQuery,
  compiled: Compiled,
  lane: Lane,
  caps: Caps & RowCaps,
): Promise<Rows> {
  const { query } = plan;
  const { operation, collection, distinctField = "" } = query;
  const { plainFilter: filter, pipeline, restrictedNames } = compiled;
  if (restrictedNames.size > 0 && BSON.calculateObjectSize({ pipeline }) > COMMAND_BYTES)
    throw commandTooLarge();
  // One row past the cap shows whether any were cut.
  const limit = Math.min(query.limit ?? Infinity, caps.rows + 1);
  const aggregate = (): Promise<Rows> => {
    const stages = limit < Infinity ? [...pipeline, { $limit: limit }] : pipeline;
    return stages.some((stage) => joinIn(stage) ?? stage.$facet)
      ? withJoins(plan, { ...compiled, pipeline: stages }, lane, caps)
      : lane.reader.aggregate(collection, stages, caps);
  };

  if (operation === "find" && filter)
    return lane.reader.find(collection, { ...query, filter, sort: compiled.plainSort, limit }, caps);
  if (operation === "find" || operation === "aggregate") return aggregate();
  if (operation === "count")
    return { rows: [{ count: (await aggregate()).rows[0]?.count ?? 0 }], truncated: false };

  const asRow = (value: unknown): Document => ({ [distinctField]: value });
  try {
    const values = filter && (await lane.reader.distinct?.(collection, distinctField, filter, caps));
    if (values) return withinCaps(values.slice(0, limit).map(asRow), caps);
  } catch (error) {
    if (serverCode(error) !== DISTINCT_TOO_BIG) throw error;
  }
  const { rows, truncated } = await aggregate();
  return { rows: rows.map(({ _id }) => asRow(_id)), truncated };
}

/** A join that fetched only this side's keys stops if another has appeared since, and is then tried again. */
async function withJoins(
  plan: ReadyQuery,
  compiled: Compiled,
  lane: Lane,
  caps: Caps & RowCaps,
): Promise<Rows> {
  const { collection } = plan.query;
  const sides = sidesOf(plan, compiled, lane);
  for (let attempt = 1; ; attempt++) {
    try {
      return await lane.reader.aggregate(
        collection,
        await carryAcross(collection, compiled.pipeline, sides),
        caps,
      );
    } catch (error) {
      const { message = "" } = serverCode(error) === undefined ? {} : (error as Error);
      if (message.includes(NONE_IN_FORCE))
        throw noneInForce(message.split(NONE_IN_FORCE)[1]?.split("'")[0], error);
      if (!message.includes(UNFETCHED_KEY)) throw error;
      if (attempt === JOIN_ATTEMPTS) throw keysKeptChanging(error);
    }
  }
}

function withinCaps(all: Document[], caps: Caps & RowCaps): Rows {
  let bytes = 0;
  const rows = all
    .slice(0, caps.rows)
    .filter((row, at) => (bytes += BSON.calculateObjectSize(row)) <= caps.bytes || at === 0);
  return { rows, truncated: rows.length < all.length };
}
