import { ToolExecutionError } from "../tools/tool.js";
import { diagnose } from "./diagnose.js";
import { execute } from "./execute.js";
import { serverCode, TIMED_OUT } from "./failure.js";
import { indexText, visibleIndexes } from "./indexes.js";
import { hasLiteralDate } from "./literal-date.js";
import { type Asking, prepare, readsOf } from "./prepare.js";
import type { QueryResult } from "./query.js";
import type { Limits } from "./reader.js";
import { parseRequest } from "./request.js";

const DEFAULT_ROWS = 100;
const MAX_ROWS = 10_000;
const MAX_BYTES = 8 * 2 ** 20;

/** The one query path: parse, guard, bind, mask, run, diagnose. */
export async function runQuery(input: unknown, asking: Asking & { limits: Limits }): Promise<QueryResult> {
  const { limits, catalog } = asking;
  const request = parseRequest(input);
  const prepared = await prepare(request, asking);
  const { query, findings } = prepared;
  const caps = { ...limits, bytes: MAX_BYTES, rows: request.show || request.limit ? MAX_ROWS : DEFAULT_ROWS };

  const { rows, truncated } = await execute(catalog.reader, prepared, caps).catch(async (error: unknown) => {
    if (serverCode(error) !== TIMED_OUT) throw error;
    const indexes = [...findings.sources.values()].map(async (source) => {
      const known = await visibleIndexes(catalog.reader, source);
      return `Indexes on ${source.name}: ${known.map(indexText).join(", ") || "none"}.`;
    });
    const stopped = `The query was stopped at the time limit of ${limits.maxTimeMS / 1000} s. Narrow it, or filter on an indexed field first.`;
    throw new ToolExecutionError([stopped, ...(await Promise.all(indexes))].join(" "), { cause: error });
  });
  return {
    rows,
    truncated,
    request,
    query,
    ...(request.show && { show: request.show }),
    dates: [...findings.calendar.resolved],
    warnings: await diagnose(catalog.reader, prepared, rows),
    reads: readsOf(prepared),
    hasLiteralDate: hasLiteralDate(request),
  };
}
