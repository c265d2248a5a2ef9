import { DateTime } from "luxon";
import type { Document } from "mongodb";
import { present } from "../../base/documents.js";
import type { Metric } from "../../definitions/metric.js";
import type { Database } from "../../mongo/database.js";
import type { ResultTable } from "../../results/table.js";
import type { Hide, ToolContext } from "../../tools/context.js";
import type { Tool } from "../../tools/tool.js";
import {
  type ChangeInput,
  type MetricsInput,
  SCORECARD_SCHEMA,
  type ScorecardInput,
  scorecardInput,
  UNUSUAL_SCHEMA,
  type UnusualInput,
  unusualInput,
} from "../plan/input.js";
import type { MetricsResult } from "../table/table.js";
import type { Unusual } from "./find.js";
import type { Scorecard } from "./scorecard.js";
import type { Explanation, Source } from "./source.js";

/** What these tools stand on. */
interface Engine {
  query: Tool<MetricsInput, MetricsResult>;
  change: Tool<ChangeInput, Explanation>;
  offeredMetrics(database: Database, hide?: Hide): Promise<Metric[]>;
}

/** `query_metrics` with a picture of the pace for a result against its target, `find_unusual` and `show_scorecard`. */
export function withOverviews(database: Database, engine: Engine): { paced: Tool; overviews: Tool[] } {
  const { query, change } = engine;
  const scopeOf = async (hide: Hide | undefined, now = new Date()) => ({
    now: DateTime.fromJSDate(now, { zone: database.timeZone }),
    definitions: database.definitions,
    offered: await engine.offeredMetrics(database, hide),
  });
  const sourceOf = async (context: ToolContext): Promise<Source> => ({
    ...(await scopeOf(context.turn?.hide, context.turn?.now)),
    query: async (input) => query.handler(present(input), context),
    explain: async (input) => change.handler(present(input), context),
  });
  const readsOf = async (calls: MetricsInput[], hide: Hide): Promise<unknown[]> =>
    (await Promise.all(calls.map(async (call) => (await query.reads?.(present(call), hide)) ?? []))).flat();
  const { parallelSafe, replayable, timeoutMs } = query;
  const shared = {
    parallelSafe,
    replayable,
    timeoutMs,
    offered: async (hide: Hide) => (await engine.offeredMetrics(database, hide)).length > 0,
    tables: ({ tables }: { tables: ResultTable[] }) => tables,
  };

  const paced: typeof query = {
    ...query,
    async handler(input, context) {
      const result = await query.handler(input, context);
      if (result.about.display?.kind !== "target") return result;
      const { paceTrends } = await import("./pace.js");
      const trends = await paceTrends(input, result.about, await sourceOf(context));
      return { ...result, about: { ...result.about, trends } };
    },
  };
  const unusual: Tool<UnusualInput, Unusual> = {
    ...shared,
    name: "find_unusual",
    description:
      "Shows the finished days (or grain) in which metrics left their usual range. Default: the scorecard's.",
    inputSchema: UNUSUAL_SCHEMA,
    validator: unusualInput,
    progress: () => "Looking for unusual values",
    handler: async (input, context) =>
      (await import("./find.js")).findUnusual(input, await sourceOf(context)),
    reads: async (input, hide) => {
      const { unusualRequest } = await import("./find.js");
      const { period, metrics } = unusualRequest(input, await scopeOf(hide));
      return readsOf([{ metrics, period: period.name, filter: input.filter }], hide);
    },
    toText: ({ unusual: found, tables }) => textOf(found, tables),
  };
  const card: Tool<ScorecardInput, Scorecard> = {
    ...shared,
    name: "show_scorecard",
    description: "Shows how the team is doing: its main metrics, their change and pace.",
    inputSchema: SCORECARD_SCHEMA,
    validator: scorecardInput,
    progress: () => "Working out the scorecard",
    handler: async (input, context) =>
      (await import("./scorecard.js")).scorecard(input, await sourceOf(context)),
    reads: async (input, hide) => {
      const { batchesOf } = await import("./scorecard.js");
      const { period, batches } = batchesOf(input, await scopeOf(hide));
      return readsOf(
        batches.map(({ metrics, call }) => ({ metrics, period: call.period && period.name })),
        hide,
      );
    },
    toText: ({ scorecard: scores, tables }) => textOf(scores, tables),
  };
  return { paced, overviews: [unusual, card] };
}

function textOf(lines: Document[], [table]: ResultTable[]): string {
  const { warnings = [], dates = [], basis = [], emptyText = "" } = table ?? {};
  const rounded = (_key: string, value: unknown): unknown =>
    typeof value === "number" && !Number.isInteger(value) ? Number(value.toFixed(4)) : value;
  return [
    ...warnings.map(({ forModel }) => `Warning: ${forModel}`),
    ...dates,
    ...basis,
    ...(lines.length > 0 ? lines.map((line) => JSON.stringify(line, rounded)) : [emptyText]),
  ].join("\n");
}
