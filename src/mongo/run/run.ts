import { ToolExecutionError } from "../../tools/tool.js";
import type { Prepared } from "../bind/query.js";
import type { Dataset } from "../catalog/dataset.js";
import { indexText, visibleIndexes } from "../catalog/indexes.js";
import { diagnose, isEmpty } from "../doubts/diagnose.js";
import { serverCode, TIMED_OUT } from "../driver/failure.js";
import type { Caps, Rows } from "../driver/reader.js";
import { hasLiteralDate } from "../language/literal-date.js";
import type { QueryResult } from "../language/query.js";
import { parseRequest, type Request } from "../language/request.js";
import { changedSince } from "./drift.js";
import { foundNothing } from "./emptiness.js";
import { execute } from "./execute.js";
import { type Reading, prepare, readsOf } from "./prepare.js";

const DEFAULT_ROWS = 100;
const MAX_ROWS = 10_000;
const MAX_DATES = 8;
const MAX_BYTES = 8 * 2 ** 20;

export interface Running extends Reading {
  caps: Caps;
  /** Told of each collection that a query is about to read. */
  onRead(dataset: Dataset): Promise<void>;
}

/** The one query path: parse, guard, bind, mask, run, diagnose. */
export async function runQuery(input: unknown, reading: Running): Promise<QueryResult> {
  const request = parseRequest(input);
  let prepared = await prepare(request, reading);
  for (const dataset of prepared.findings.datasets.values()) await reading.onRead(dataset);
  let result = await run(request, prepared, reading);
  // Literals that were bound to types which have since changed match nothing.
  if (isEmpty(result.rows) && (await changedSince(readsOf(prepared), reading))) {
    prepared = await prepare(request, reading);
    result = await run(request, prepared, reading);
  }
  const warnings = await diagnose(reading.catalog.reader, prepared, result.rows);
  return {
    ...result,
    isEmpty: foundNothing(prepared.query, result.rows),
    request,
    query: prepared.query,
    ...(request.show && { show: request.show }),
    dates: [...prepared.findings.calendar.resolved].slice(0, MAX_DATES),
    warnings,
    doubts: warnings.map((text) => ({ code: "doubt", subject: text, forModel: text, forReader: text })),
    basis: [],
    kinds: [],
    reads: readsOf(prepared),
    hasLiteralDate: hasLiteralDate(request),
  };
}

async function run({ show, limit }: Request, prepared: Prepared, { catalog, caps }: Running): Promise<Rows> {
  const rowCaps = { ...caps, bytes: MAX_BYTES, rows: show || limit ? MAX_ROWS : DEFAULT_ROWS };
  try {
    return await execute(catalog.reader, prepared, rowCaps);
  } catch (error) {
    if (serverCode(error) !== TIMED_OUT) throw error;
    const indexes = [...prepared.findings.datasets.values()].map(async (dataset) => {
      const known = await visibleIndexes(catalog.reader, dataset);
      return `Indexes on ${dataset.name}: ${known.map(indexText).join(", ") || "none"}.`;
    });
    const stopped = `The query was stopped at the time limit of ${caps.maxTimeMS / 1000} s. Narrow it, or filter on an indexed field first.`;
    throw new ToolExecutionError([stopped, ...(await Promise.all(indexes))].join(" "), { cause: error });
  }
}
