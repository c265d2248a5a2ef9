import { ToolExecutionError } from "../../tools/tool.js";
import { diagnose, isEmpty } from "../doubts/diagnose.js";
import { changedSince } from "./drift.js";
import { execute } from "./execute.js";
import { serverCode, TIMED_OUT } from "../driver/failure.js";
import { indexText, visibleIndexes } from "../catalog/indexes.js";
import { hasLiteralDate } from "../language/literal-date.js";
import { type Asking, prepare, type Prepared, readsOf } from "./prepare.js";
import type { QueryResult } from "../language/query.js";
import type { Limits, Rows } from "../driver/reader.js";
import { parseRequest, type Request } from "../language/request.js";
import type { Source } from "../catalog/dataset.js";

const DEFAULT_ROWS = 100;
const MAX_ROWS = 10_000;
const MAX_DATES = 8;
const MAX_BYTES = 8 * 2 ** 20;

export interface Running extends Asking {
  limits: Limits;
  /** Told of each collection that a query is about to read. */
  onRead(source: Source): Promise<void>;
}

/** The one query path: parse, guard, bind, mask, run, diagnose. */
export async function runQuery(input: unknown, asking: Running): Promise<QueryResult> {
  const request = parseRequest(input);
  let prepared = await prepare(request, asking);
  for (const source of prepared.findings.sources.values()) await asking.onRead(source);
  let result = await run(request, prepared, asking);
  // Literals that were bound to types which have since changed match nothing.
  if (isEmpty(result.rows) && (await changedSince(readsOf(prepared), asking))) {
    prepared = await prepare(request, asking);
    result = await run(request, prepared, asking);
  }
  return {
    ...result,
    request,
    query: prepared.query,
    ...(request.show && { show: request.show }),
    dates: [...prepared.findings.calendar.resolved].slice(0, MAX_DATES),
    warnings: await diagnose(asking.catalog.reader, prepared, result.rows),
    reads: readsOf(prepared),
    hasLiteralDate: hasLiteralDate(request),
  };
}

async function run(
  { show, limit }: Request,
  prepared: Prepared,
  { catalog, limits }: Running,
): Promise<Rows> {
  const caps = { ...limits, bytes: MAX_BYTES, rows: show || limit ? MAX_ROWS : DEFAULT_ROWS };
  try {
    return await execute(catalog.reader, prepared, caps);
  } catch (error) {
    if (serverCode(error) !== TIMED_OUT) throw error;
    const indexes = [...prepared.findings.sources.values()].map(async (source) => {
      const known = await visibleIndexes(catalog.reader, source);
      return `Indexes on ${source.name}: ${known.map(indexText).join(", ") || "none"}.`;
    });
    const stopped = `The query was stopped at the time limit of ${limits.maxTimeMS / 1000} s. Narrow it, or filter on an indexed field first.`;
    throw new ToolExecutionError([stopped, ...(await Promise.all(indexes))].join(" "), { cause: error });
  }
}
