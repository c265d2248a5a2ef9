import type { Document } from "mongodb";
import { ToolExecutionError } from "../../base/tool-error.js";
import { kindsOf } from "../bind/kinds.js";
import type { DatabaseRead } from "../catalog/collections.js";
import { indexText, visibleIndexes } from "../catalog/indexes.js";
import { isBlank, warningsOf } from "../doubts/diagnose.js";
import { limitThatMayCutATie } from "../doubts/rankings.js";
import { serverCode, TIMED_OUT } from "../driver/failure.js";
import type { Caps, Rows } from "../driver/reader.js";
import { stepsOf } from "../joins/steps.js";
import type { QueryResult } from "../language/query.js";
import { parseRequest, type Request } from "../language/request.js";
import { foundNothing } from "../lineage/emptiness.js";
import { Screen } from "../spoilers/screen.js";
import { type Spoiler, warningOf } from "../spoilers/spoiler.js";
import { compile } from "./compile.js";
import { shared } from "./crowd.js";
import { driftOf } from "./drift.js";
import { execute, type RowCaps } from "./execute.js";
import { withLinks } from "./links.js";
import { prepare, type QueryContext, readsOf } from "./prepare.js";
import type { ReadyQuery } from "./ready-query.js";
import { shownQuery } from "./shown.js";

const DEFAULT_ROWS = 100;
const MAX_ROWS = 10_000;
const MAX_DATES = 8;
const MAX_BYTES = 8 * 2 ** 20;

type Fetched = Rows & { spareRows?: Document[] };

export interface Running extends QueryContext {
  caps: Caps;
  /** No model will look the result over, so the query also counts what would spoil it. */
  isUnattended?: boolean | undefined;
}

/** The one query path: parse, guard, bind, restrict rows, mask, run, diagnose. */
export async function runQuery(
  input: unknown,
  running: Running,
  { diagnose = true } = {},
): Promise<QueryResult> {
  const request = parseRequest(input);
  const { reader } = running;
  const rowCaps = rowCapsOf(request);
  let plan = await prepare(request, running);
  const fetch = (): Promise<Fetched & { spoilers: Spoiler[] }> => {
    const [ready, kept] = [plan, diagnose ? limitThatMayCutATie(plan) : undefined];
    return shared(
      ready,
      running.caps,
      { kept, rowCaps, isUnattended: running.isUnattended },
      async (caps) => {
        const screen = running.isUnattended
          ? new Screen(ready.findings, ready.restrictions, caps, false)
          : undefined;
        const fetched = await fetchWith(ready, { ...running, caps }, rowCaps, screen, kept);
        return { ...fetched, spoilers: screen?.spoilers ?? [] };
      },
    );
  };
  let result = await fetch();
  // Literals that were bound to types which have since changed match nothing.
  if (diagnose && isBlank(result.rows) && (await driftOf(readsOf(plan), reader))) {
    plan = await prepare(request, running);
    result = await fetch();
  }
  const { rows, truncated, spareRows, spoilers } = result;
  const { disclosure, findings } = plan;
  const probe = (other: Request, options?: { isPatient: boolean }) => probeRows(other, running, options);
  const found = [
    ...disclosure.warnings,
    ...spoilers.map(warningOf),
    ...(diagnose ? await warningsOf({ request, prepared: plan, rows, spareRows, reader, probe }) : []),
  ];
  const kinds = kindsOf(plan, rows);
  return {
    rows,
    truncated,
    isEmpty: foundNothing(rows, plan.shape),
    request,
    query: shownQuery(plan),
    ...(request.show && { show: request.show }),
    dates: [...new Set([...findings.calendar.resolved, ...disclosure.dates])].slice(0, MAX_DATES),
    warnings: [...found, ...disclosure.clashes].map(({ forModel }) => forModel),
    doubts: [
      ...found,
      ...disclosure.clashes.flatMap(({ isHarmless, ...warning }) => (isHarmless ? [] : warning)),
    ],
    basis: disclosure.basis,
    kinds: [...(request.show ? await withLinks(kinds, plan, rows, reader) : kinds)],
    reads: readsOf(plan),
  };
}

/** What each database would be asked, without running the query. The pipelines hold what must not be shown. */
export async function plannedSteps(input: unknown, running: Running): Promise<DatabaseRead[]> {
  const plan = await prepare(parseRequest(input), running);
  const { pipeline } = await compile(plan, { reader: running.reader.queries, caps: running.caps });
  const { collection, limit } = plan.query;
  return stepsOf(collection, limit ? [...pipeline, { $limit: limit }] : pipeline, plan.locate);
}

function rowCapsOf({ show, limit }: Request): RowCaps {
  return { bytes: MAX_BYTES, rows: show || limit ? MAX_ROWS : DEFAULT_ROWS };
}

/** With `kept`, the query's own limit, it also fetches the row that comes next, to show whether a tie was cut. */
export async function fetchWith(
  plan: ReadyQuery,
  { reader, caps }: Running,
  rowCaps: RowCaps,
  screen?: Screen,
  kept?: number,
): Promise<Fetched> {
  const lane = { reader: reader.queries, caps, screen };
  const fetch = (query: ReadyQuery): Promise<Rows> =>
    screen?.run(() => execute(query, lane, rowCaps)) ?? execute(query, lane, rowCaps);
  try {
    if (kept === undefined || kept >= rowCaps.rows) return await fetch(plan);
    const { rows, truncated } = await fetch(withLimit(plan, kept + 1));
    return {
      rows: rows.slice(0, kept),
      truncated: truncated && rows.length < kept,
      spareRows: rows.slice(kept),
    };
  } catch (error) {
    if (serverCode(error) !== TIMED_OUT) throw error;
    const indexes = [...plan.findings.datasets.values()].map(async (dataset) => {
      const known = await visibleIndexes(reader, dataset);
      return `Indexes on ${dataset.name}: ${known.map(indexText).join(", ") || "none"}.`;
    });
    const stopped = `The query was stopped at the time limit of ${caps.maxTimeMS / 1000} s. Narrow it, or filter on an indexed field first.`;
    throw new ToolExecutionError([stopped, ...(await Promise.all(indexes))].join(" "), { cause: error });
  }
}

/** For a plan with one limit. */
function withLimit(plan: ReadyQuery, limit: number): ReadyQuery {
  const { query, pipeline, findings } = plan;
  const stage = { $limit: limit };
  // A limit reads no field, so a mask need not go ahead of it.
  findings.blindStages.add(stage);
  return {
    ...plan,
    query: query.limit ? { ...query, limit } : query,
    pipeline: pipeline.map((each) => (each.$limit ? stage : each)),
  };
}

/** A check's own query, on the same path. Undefined if it is refused, or takes long and is not patient. */
async function probeRows(
  request: Request,
  running: Running,
  { isPatient = false } = {},
): Promise<Document[] | undefined> {
  const { reader, caps } = running;
  // The row filters are in the query already. The whole reader adds none, and does not wait behind scans.
  const lane = isPatient
    ? { reader: reader.queries, caps }
    : { reader: reader.whole, caps: { ...caps, ...reader.probeCaps } };
  try {
    const [plan, rowCaps] = [await prepare(request, running), rowCapsOf(request)];
    const read = (own: Caps): Promise<Rows> => execute(plan, { ...lane, caps: own }, rowCaps);
    return (await shared(plan, lane.caps, { isPatient, rowCaps }, read)).rows;
  } catch (error) {
    if (error instanceof ToolExecutionError || serverCode(error) !== undefined) return undefined;
    throw error;
  }
}
