import type { AgentEvent, Stop, Tokens } from "../../agent/loop.js";
import { toMongosh } from "../../mongo/language/mongosh.js";
import type { QueryResult } from "../../mongo/language/query.js";
import { tabulate } from "../../render/table/tabulate.js";
import type { ToolCall } from "../../tools/batches.js";
import type { ToolRegistry } from "../../tools/registry.js";
import type { ToolResult } from "../../tools/result.js";
import { type Reply, replyOf, type ReplyTable } from "../port/reply.js";

export const RUN_MQL = "run_mql";

export interface Called extends ToolCall {
  round: number;
  label: string;
  result?: ToolResult;
  /** Set for a query that succeeded. */
  found?: QueryResult;
}

export type Queried = Called & { found: QueryResult };

/** What has happened in a turn so far, folded from the loop's events. */
export class Transcript {
  readonly calls: Called[] = [];
  readonly tokens: Tokens = { input: 0, cached: 0, output: 0 };
  modelCalls = 0;
  ending: { text: string; stop: Stop } | undefined;
  readonly #tables = new Map<Called, ReplyTable>();

  constructor(
    private readonly tools: ToolRegistry,
    private readonly timeZone: string,
  ) {}

  record(event: AgentEvent): void {
    if (event.type === "model_responded") {
      this.modelCalls++;
      for (const kind of ["input", "cached", "output"] as const) this.tokens[kind] += event.tokens[kind];
    } else if (event.type === "tool_started") {
      const { call, round } = event;
      this.calls.push({ ...call, round, label: this.tools.describeCall(call.name, call.input) });
    } else if (event.type === "tool_finished") {
      const called = this.calls.findLast(({ id }) => id === event.call.id);
      if (called) Object.assign(called, { result: event.result, found: queryResultOf(called, event.result) });
    } else {
      this.ending = event;
    }
  }

  succeeded(): Called[] {
    return this.calls.filter(({ result }) => result?.success);
  }

  /** The shown queries of the latest round that had any, else the last successful query. */
  shown(): Queried[] {
    const queries = this.calls.filter((call): call is Queried => call.found !== undefined);
    const shown = queries.filter(({ found }) => found.show);
    const round = shown.at(-1)?.round;
    return round === undefined ? queries.slice(-1) : shown.filter((query) => query.round === round);
  }

  reply(status: Reply["status"], parts: Partial<Reply> = {}): Reply {
    const unfinished = status === "working" ? "running" : "failed";
    // Under a failure, a query that only explored would read as the answer.
    const queries = this.shown().filter(({ found }) => status !== "failed" || found.show);
    return replyOf({
      status,
      steps: this.calls.map(({ label, result }) => ({
        label,
        state: result ? (result.success ? "done" : "failed") : unfinished,
      })),
      tables: queries.map((query) => this.#tableOf(query)),
      ...parts,
    });
  }

  #tableOf(query: Queried): ReplyTable {
    const table = this.#tables.get(query) ?? tableOf(query.found, this.timeZone);
    this.#tables.set(query, table);
    return table;
  }
}

/** A team's own tool of this name may return anything. */
function queryResultOf(
  { name }: ToolCall,
  { data }: ToolResult<Partial<QueryResult>>,
): QueryResult | undefined {
  return name === RUN_MQL && data?.rows && data.query ? (data as QueryResult) : undefined;
}

function tableOf(
  { rows, truncated, query, show, dates, warnings }: QueryResult,
  timeZone: string,
): ReplyTable {
  const table = tabulate(rows, timeZone);
  return {
    ...(show && { title: show.title }),
    ...table,
    rowCount: table.rows.length,
    truncated,
    query: toMongosh(query),
    notes: [...dates, ...warnings],
    ...(show?.chart && { chart: show.chart }),
  };
}
