import { DateTime } from "luxon";
import type { Document } from "mongodb";
import { onlyAttributes } from "../base/attributes.js";
import { mapValues } from "../base/documents.js";
import { SharedWork } from "../base/work/shared-work.js";
import { attributesReadBy } from "../definitions/personal.js";
import { inWords } from "../english/names.js";
import type { Database } from "../mongo/database.js";
import { plainly } from "../mongo/driver/failure.js";
import { toJson } from "../mongo/language/request.js";
import type { Running } from "../mongo/run/run.js";
import { tableText } from "../mongo/tools/result-text.js";
import { type Hide, identityOf, type ToolContext } from "../tools/context.js";
import { RESULT_BUDGET } from "../tools/result.js";
import type { Tool } from "../tools/tool.js";
import type { ChangeResult } from "./change.js";
import { layOut } from "./emit/source.js";
import { plan } from "./kinds/plan.js";
import { offeredMetrics } from "./offered.js";
import { LIMITS } from "./passes/evaluation.js";
import type { Ask } from "./plan/ask.js";
import {
  CHANGE_SCHEMA,
  type ChangeInput,
  changeInput,
  METRICS_SCHEMA,
  type MetricsInput,
  metricsInput,
} from "./plan/input.js";
import { readsOf, timePathsOf } from "./plan/nodes.js";
import { Planner } from "./planner.js";
import { type About, resultTableOf } from "./table/about.js";
import { labelled } from "./table/columns.js";
import type { MetricsResult } from "./table/table.js";
import { withOverviews } from "./unusual/tools.js";

/** A call may run several queries, one after another. */
const QUERIES_IN_A_ROW = 3;
const FIXED_WORKINGS =
  "A metric's query cannot be rewritten. Unless a filter or another of this tool's arguments mends it, tell the reader and do not retry.";
const SAMPLING_MS = 30_000;

// Start-up does not wait for these many modules.
const querying = () => import("./query.js");
const explaining = () => import("./change.js");

/** The tools that work out metrics, or none if the definitions have no metric. */
export function metricTools(database: Database, ownLimits: Partial<typeof LIMITS> = {}): Tool[] {
  const limits = { ...LIMITS, ...ownLimits };
  if (database.definitions.metrics.size === 0) return [];
  const crowd = new SharedWork<{ about: About }>();
  /** Askers who may see the same, and ask the same in the same hour, share the work. Each keeps their own `show`. */
  const served = async <Input extends { show?: About["show"] }, Result extends { about: About }>(
    work: (input: Input, planner: Planner, running: Running, limits: typeof LIMITS) => Promise<Result>,
    { show, ...input }: Input,
    { turn, signal }: ToolContext,
  ): Promise<Result> => {
    const hour = DateTime.fromJSDate(turn?.now ?? new Date(), { zone: database.timeZone }).startOf("hour");
    const asked = toJson(input) as Document;
    const me = onlyAttributes(turn?.hide.me ?? {}, attributesReadBy(asked, database.definitions));
    const key = JSON.stringify([turn?.hide && identityOf(turn.hide), me, +hour, asked]);
    const result = await crowd.run(key, signal, (own) =>
      database.serve({ turn, signal: own }, (running) =>
        work(input as Input, new Planner(database, turn?.hide, turn?.now), running, limits),
      ),
    );
    return { ...(result as Result), about: { ...result.about, ...(show && { show }) } };
  };
  const shared = {
    parallelSafe: true,
    replayable: true,
    timeoutMs: QUERIES_IN_A_ROW * database.queryTimeoutMs + SAMPLING_MS,
    offered: async (hide: Hide) => (await offeredMetrics(database, hide)).length > 0,
    tables: ({ rows, about }: { rows: Document[]; about: About }) => [resultTableOf(rows, about)],
    toText: ({ rows, about }: { rows: Document[]; about: About }) => textOf(rows, about, database.timeZone),
  };

  const query: Tool<MetricsInput, MetricsResult> = {
    ...shared,
    name: "query_metrics",
    description:
      "The team's metrics, or their parts (metric.part). period: as $period. by and filter take any field, through references too (account.region). compare adds <metric>_before; with a grain, previous is the row before. limit keeps the largest groups.",
    inputSchema: METRICS_SCHEMA,
    validator: metricsInput,
    progress: ({ metrics }) => `Working out ${metrics.map(inWords).join(", ")}`,
    handler: async (input, context) => served((await querying()).queryMetrics, input, context),
    reads: (input, hide) =>
      plainly(async () => {
        const planner = new Planner(database, hide);
        const { checkQuery } = await querying();
        return requestsOf(input, [(await checkQuery(input, planner)).ask], planner);
      }),
  };

  const change: Tool<ChangeInput, ChangeResult> = {
    ...shared,
    name: "explain_change",
    description:
      "Where a metric's change from the period before lies, the most telling first. Not its cause.",
    inputSchema: CHANGE_SCHEMA,
    validator: changeInput,
    progress: ({ metric }) => `Looking at the change in ${inWords(metric)}`,
    handler: async (input, context) => served((await explaining()).explainChange, input, context),
    reads: (input, hide) =>
      plainly(async () => {
        const planner = new Planner(database, hide);
        const { checkChange } = await explaining();
        return requestsOf(
          { ...input, metrics: [input.metric] },
          (await checkChange(input, planner)).asks,
          planner,
        );
      }),
  };
  const { paced, overviews } = withOverviews(database, { query, change, offeredMetrics });
  return [paced, change, ...overviews];
}

/** What a call reads, as `run_mql` requests that are the same at any moment. They are checked, and never run. */
function requestsOf(
  { metrics, period, ignore_defaults }: MetricsInput,
  asks: Ask[],
  planner: Planner,
): Document[] {
  return readsOf(asks.flatMap((ask) => metrics.map((figure) => plan(figure, ask)))).map(
    ({ source, dating, values }) => {
      const dated = timePathsOf(dating).map((path) => ({
        [path]: period ? { $period: period } : { $exists: true },
      }));
      const conditions = [...source.conditions, ...source.asked, ...dated];
      const { stages, columns } = layOut(
        {
          ...source,
          conditions,
          columns: [...source.by.map((path) => `$${path}`), ...values.map(({ of }) => of)],
        },
        planner,
        false,
      );
      const pipeline = [...stages, { $group: { _id: columns } }];
      return {
        operation: "aggregate",
        collection: source.collection,
        pipeline,
        ...(ignore_defaults && { ignore_defaults }),
      };
    },
  );
}

function textOf(
  rows: Document[],
  { kinds: pairs, warnings, dates, basis, total }: About,
  zone: string,
): string {
  const kinds = new Map(pairs);
  const partial = kinds.get("period")?.partial ?? [];
  const preface = [
    ...warnings.map(({ forModel }) => `Warning: ${forModel}`),
    ...(warnings.length > 0 ? [FIXED_WORKINGS] : []),
    ...dates,
    ...(partial.length > 0 ? [`Unfinished or cut periods: ${partial.slice(0, 5).join(", ")}.`] : []),
    ...basis,
    ...(total ? [`Without by: ${JSON.stringify(total)}.`] : []),
  ].join("\n");
  const readable = rows.map((row) => mapValues(row, (value, column) => labelled(value, kinds.get(column))));
  const { text, count } = tableText(readable, zone, RESULT_BUDGET - preface.length - 200);
  const summary = `${rows.length} ${rows.length === 1 ? "row" : "rows"}`;
  return [preface, count < rows.length ? `${summary}. Only the first ${count} fit here` : summary, text].join(
    "\n",
  );
}
