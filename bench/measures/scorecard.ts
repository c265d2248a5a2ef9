import { parseDefinitions } from "../../src/definitions/parse.js";
import { metricTools } from "../../src/metrics/tools.js";
import { judge } from "../../src/metrics/unusual/judge.js";
import { Database } from "../../src/mongo/database.js";
import { ToolRegistry } from "../../src/tools/registry.js";
import { atMost, decimal, type Figure, ratio } from "../support/figures.js";
import type { Rig } from "../support/rig.js";
import { interleave, median, timed } from "../support/timing.js";

const DOCUMENTS = 1_000_000;
const BATCH = 10_000;
const HOUR_MS = 3_600_000;
const START = Date.UTC(2025, 0);
/** 416 days have just under 10,000 hours. */
const [HOURS, PERIOD] = [416 * 24, "2025-01-01..2026-02-20"];

const METRICS = {
  revenue: { value: { $sum: "$total" }, filter: { state: "paid" } },
  refunds: { value: { $sum: "$total" }, filter: { state: "refunded" } },
  orders: { value: { $sum: 1 } },
  paid: { value: { $sum: 1 }, filter: { state: "paid" } },
  largest: { value: { $max: "$total" } },
  mean: { value: { $avg: "$total" } },
  items: { value: { $sum: "$items" } },
  large: { value: { $sum: 1 }, filter: { total: { $gte: 90 } } },
};
const FORMULAS = { net: { formula: "revenue - refunds" }, paid_share: { formula: "paid / orders" } };

/** On a million orders: how often a scorecard of ten metrics reads them, and what judging their hours costs. */
export async function scorecard({ shop }: Pick<Rig, "shop">): Promise<Figure[]> {
  const db = shop.client.db("scorecard");
  for (let first = 0; first < DOCUMENTS; first += BATCH) {
    const orders = Array.from({ length: BATCH }, (_, at) => {
      const n = first + at;
      const state = n % 20 ? "paid" : "refunded";
      return {
        at: new Date(START + (n / DOCUMENTS) * HOURS * HOUR_MS),
        total: (n * n) % 101,
        items: n % 3,
        state,
      };
    });
    await db.collection("orders").insertMany(orders);
  }
  const measures = Object.entries(METRICS).map(([name, own]) => [
    name,
    { ...own, collection: "orders", time: "at" },
  ]);
  const metrics = { ...Object.fromEntries(measures), ...FORMULAS };
  const definitions = parseDefinitions(JSON.stringify({ scorecard: Object.keys(metrics), metrics }));
  const tools = new ToolRegistry().addMany(
    metricTools(new Database(db, { queryTimeoutMs: 120_000, definitions })),
  );
  const run = async (tool: string, input: object) => {
    const { data, error } = await tools.execute(tool, input);
    if (error) throw new Error(error);
    return data as { rows: { period: string; revenue: number }[] };
  };
  const examined = async (): Promise<number> =>
    Number((await db.admin().serverStatus()).metrics.queryExecutor.scannedObjects);

  const hourly = { metrics: ["revenue"], period: PERIOD, grain: "hour" };
  const readings = (await run("query_metrics", hourly)).rows.map(({ period, revenue }) => ({
    period,
    value: revenue,
  }));
  const ms = await interleave(
    {
      query: () => timed(() => run("query_metrics", hourly)),
      judging: () => timed(async () => judge(readings, "hour")),
    },
    { rounds: 3, warmUp: 0 },
  );
  const before = await examined();
  await run("show_scorecard", { period: "2026-01" });
  const passes = ((await examined()) - before) / DOCUMENTS;
  return [
    ratio("Judging 10,000 hours, over the query that made them", median(ms.judging), median(ms.query), 0.1),
    atMost("A scorecard of ten metrics: passes over their collection", Number(passes.toFixed(1)), 1, decimal),
  ];
}
