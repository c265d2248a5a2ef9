import type { Document } from "mongodb";
import { mapValues } from "../base/documents.js";
import type { Database } from "../mongo/database.js";
import { plainly } from "../mongo/driver/failure.js";
import { tableText } from "../mongo/tools/result-text.js";
import type { Hide, ToolContext } from "../tools/context.js";
import { RESULT_BUDGET } from "../tools/result.js";
import type { Tool } from "../tools/tool.js";
import { type About, labelled, resultTableOf } from "./about.js";
import { type ChangeResult, explainChange, planChange } from "./change.js";
import { requestsOf } from "./figures.js";
import {
  CHANGE_SCHEMA,
  type ChangeInput,
  changeInput,
  METRICS_SCHEMA,
  type MetricsInput,
  metricsInput,
} from "./input.js";
import { inWords } from "./measures.js";
import { offeredMetrics } from "./offered.js";
import { Planner } from "./plan.js";
import { type MetricsResult, queryMetrics } from "./query.js";

/** A call may run several queries, one after another. */
const QUERIES_IN_A_ROW = 3;
const FIXED_WORKINGS =
  "A metric's query cannot be rewritten. Unless a filter or another of this tool's arguments mends it, tell the reader and do not retry.";
const SAMPLING_MS = 30_000;

/** `query_metrics` and `explain_change`, or none if the definitions have no metric. */
export function metricTools(database: Database): Tool[] {
  if (database.definitions.metrics.size === 0) return [];
  const plannerFor = ({ turn }: ToolContext): Planner => new Planner(database, turn?.hide, turn?.now);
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
      "The team's metrics. period: as $period. by and filter take any field, through references too (account.region). compare adds <metric>_before; with a grain, previous is the row before. limit keeps the largest groups.",
    inputSchema: METRICS_SCHEMA,
    validator: metricsInput,
    progress: ({ metrics }) => `Working out ${metrics.map(inWords).join(", ")}`,
    handler: (input, context) =>
      database.serve(context, (running) => queryMetrics(input, plannerFor(context), running)),
    reads: (input, hide) => plainly(async () => requestsOf(await new Planner(database, hide).plan(input))),
  };

  const change: Tool<ChangeInput, ChangeResult> = {
    ...shared,
    name: "explain_change",
    description:
      "Where a metric's change from the period before lies, the most telling first. Not its cause.",
    inputSchema: CHANGE_SCHEMA,
    validator: changeInput,
    progress: ({ metric }) => `Looking at the change in ${inWords(metric)}`,
    handler: (input, context) =>
      database.serve(context, (running) => explainChange(input, plannerFor(context), running)),
    reads: (input, hide) =>
      plainly(async () => {
        const [whole, plans] = await planChange(input, new Planner(database, hide));
        return [whole, ...plans.values()].flatMap(requestsOf);
      }),
  };
  return [query, change];
}

function textOf(rows: Document[], { kinds: pairs, warnings, dates, basis }: About, zone: string): string {
  const kinds = new Map(pairs);
  const partial = kinds.get("period")?.partial ?? [];
  const preface = [
    ...warnings.map(({ forModel }) => `Warning: ${forModel}`),
    ...(warnings.length > 0 ? [FIXED_WORKINGS] : []),
    ...dates,
    ...(partial.length > 0 ? [`Unfinished or cut periods: ${partial.slice(0, 5).join(", ")}.`] : []),
    ...basis,
  ].join("\n");
  const readable = rows.map((row) => mapValues(row, (value, column) => labelled(value, kinds.get(column))));
  const { text, count } = tableText(readable, zone, RESULT_BUDGET - preface.length - 200);
  const summary = `${rows.length} ${rows.length === 1 ? "row" : "rows"}`;
  return [preface, count < rows.length ? `${summary}. Only the first ${count} fit here` : summary, text].join(
    "\n",
  );
}
