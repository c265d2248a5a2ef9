import type { AgentEvent, Stop, Tokens } from "../../agent/loop.js";
import type { ResultTable } from "../../results/table.js";
import type { ToolCall } from "../../tools/batches.js";
import type { ToolRegistry } from "../../tools/registry.js";
import type { ToolResult } from "../../tools/result.js";
import { type Reply, replyOf, type ReplyTable, replyTableOf } from "../port/reply.js";

export interface Called extends ToolCall {
  round: number;
  label: string;
  result?: ToolResult;
  /** Empty unless it succeeded and its tool makes tables. */
  tables: ResultTable[];
}

/** What has happened in a turn so far, folded from the loop's events. */
export class Transcript {
  readonly calls: Called[] = [];
  readonly tokens: Tokens = { input: 0, cached: 0, output: 0 };
  modelCalls = 0;
  ending: { text: string; stop: Stop } | undefined;
  readonly #tables = new Map<ResultTable["rows"], ReplyTable>();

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
      this.calls.push({ ...call, round, tables: [], label: this.tools.describeCall(call.name, call.input) });
    } else if (event.type === "tool_finished") {
      const called = this.calls.findLast(({ id }) => id === event.call.id);
      if (called)
        Object.assign(called, {
          result: event.result,
          tables: this.tools.tablesOf(called.name, event.result),
        });
    } else {
      this.ending = event;
    }
  }

  succeeded(): Called[] {
    return this.calls.filter(({ result }) => result?.success);
  }

  /** The shown queries of the latest round that had any, else the last successful query. */
  shown(): Called[] {
    const queries = this.calls.filter(({ tables }) => tables.length > 0);
    const shown = queries.filter(isShown);
    const round = shown.at(-1)?.round;
    return round === undefined ? queries.slice(-1) : shown.filter((query) => query.round === round);
  }

  shownTables(): ResultTable[] {
    return this.shown().flatMap(({ tables }) => tables);
  }

  reply(status: Reply["status"], parts: Partial<Reply> = {}): Reply {
    const unfinished = status === "working" ? "running" : "failed";
    // Under a failure, a query that only explored would read as the answer.
    const queries = this.shown().filter((call) => status !== "failed" || isShown(call));
    return replyOf({
      status,
      steps: this.calls.map(({ label, result }) => ({
        label,
        state: result ? (result.success ? "done" : "failed") : unfinished,
      })),
      tables: queries.flatMap(({ tables }) => tables).map((table) => this.tableOf(table)),
      ...parts,
    });
  }

  /** Kept, since tabulating many rows is slow, and a reply is drawn at every step. */
  tableOf(result: ResultTable): ReplyTable {
    const kept = this.#tables.get(result.rows);
    if (kept?.query === result.query && kept.title === result.show?.title) return kept;
    const table = replyTableOf(result, this.timeZone);
    this.#tables.set(result.rows, table);
    return table;
  }
}

export function isShown({ tables }: Called): boolean {
  return tables.some(({ show }) => show);
}
