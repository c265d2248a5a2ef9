import { beforeAll, describe, expect, it } from "vitest";
import { drawReply } from "../../adapters/terminal/draw.js";
import { withFiles } from "../../src/chat/answering/files.js";
import { replyOf, replyTableOf } from "../../src/chat/port/reply.js";
import { watched } from "../mongo/support.js";
import { freshDb } from "../support/mongo.js";
import { metricsOn } from "./support.js";

const DAY = 86_400_000;
const timeZone = "Europe/Oslo";
const now = new Date("2026-04-16T00:00+02:00");
const TAKINGS = { Europe: 4000, Americas: 5000, Asia: 1000 };
/** Europe sells nothing on these days. */
const LOST = ["2026-04-07", "2026-04-08"];

const of = (value, rest = {}) => ({ collection: "orders", value, time: "at", ...rest });
const definitions = {
  scorecard: ["revenue", "orders", "spoiled", "pay", "stock"],
  collections: { targets: { fields: { region: { sameAs: { collection: "orders", field: "region" } } } } },
  metrics: {
    revenue: of(
      { $sum: "$total" },
      { format: "USD", dimensions: ["region"], target: { metric: "planned", per: "month" } },
    ),
    orders: of({ $sum: 1 }),
    spoiled: of({ $sum: "$odd" }),
    pay: { collection: "payroll", value: { $sum: "$amount" }, time: "at" },
    stock: { collection: "payroll", value: { $sum: 1 } },
    planned: { collection: "targets", value: { $sum: "$amount" }, time: "month" },
  },
};

// An order for each region and day, up to 15 April, and smaller ones at weekends.
const orders = Array.from(
  { length: 120 },
  (_, back) => new Date(Date.UTC(2026, 3, 15, 10) - back * DAY),
).flatMap((at, back) =>
  Object.entries(TAKINGS)
    .filter(([region]) => region !== "Europe" || !LOST.includes(at.toISOString().slice(0, 10)))
    .map(([region, usual]) => ({
      at,
      region,
      total: (at.getUTCDay() % 6 ? usual : usual / 4) + ((back * 37) % 50),
      odd: back === 3 ? NaN : 1,
    })),
);
const revenueIn = (from, to, region) =>
  orders
    .filter(
      (order) =>
        order.at >= new Date(from) && order.at < new Date(to) && (!region || order.region === region),
    )
    .reduce((sum, { total }) => sum + total, 0);

let db;
let mango;
beforeAll(async () => {
  const month = new Date("2026-04-01T10:00Z");
  db = await freshDb({
    orders,
    payroll: [1, 8, 15].map((day) => ({ at: new Date(Date.UTC(2026, 3, day, 10)), amount: 7 })),
    targets: Object.entries(TAKINGS).map(([region, usual]) => ({ month, region, amount: usual * 24 })),
  });
  mango = metricsOn(db, definitions, { timeZone, now });
});

async function run(tool, input, { hide = {}, on = mango } = {}) {
  const result = await on.call(tool, input, hide);
  expect(result.error).toBeUndefined();
  const tables = on.mongoTools.tablesOf(tool, result);
  const reply = replyOf({ tables: tables.map((table) => replyTableOf(table, timeZone)) });
  return { ...result.data, tables, reply, text: drawReply(reply, { width: 120, colour: false }) };
}

describe("find_unusual", () => {
  it("finds a lost region, names it, and marks it outside the band", async () => {
    const { unusual, tables, text, reply } = await run("find_unusual", {
      metrics: ["revenue"],
      period: "this month",
    });
    expect(unusual).toMatchObject(
      LOST.map((period) => ({ metric: "revenue", period, driver: { dimension: "region", value: "Europe" } })),
    );
    for (const { value, expected, low, high } of unusual) {
      expect(value < low && low < expected && expected < high).toBe(true);
      expect(Math.abs(expected - 10_075)).toBeLessThan(150);
    }
    expect(text).toMatch(/2026-04-07 +\$6,\d{3}.* to .*Europe \(region\)/);
    const marked = tables[0].trends[0].points.filter(({ mark }) => mark === "unusual");
    expect(marked.map(({ period }) => period)).toEqual(LOST);
    const { files } = await withFiles({ logger: console }, reply, () => true);
    expect(files.map(({ kind }) => kind)).toEqual(["chart"]);
  });

  it("finds nothing once the region is filtered out, or withheld from the asker", async () => {
    const input = { metrics: ["revenue"], period: "this month" };
    const filtered = await run("find_unusual", { ...input, filter: { region: "Asia" } });
    expect(filtered.text).toMatch(/Nothing is unusual[^]*Asia/);
    const hide = { rows: [{ collections: "orders", filter: { region: "Asia" } }] };
    expect((await run("find_unusual", input, { hide })).unusual).toEqual([]);
  });

  it("never judges a day that is not over", async () => {
    const on = metricsOn(db, definitions, { timeZone, now: new Date("2026-04-07T23:30+02:00") });
    const { unusual, judgedUpTo } = await run(
      "find_unusual",
      { metrics: ["revenue"], period: "this week" },
      { on },
    );
    expect([unusual, judgedUpTo]).toEqual([[], { revenue: "2026-04-06" }]);
  });

  it("judges hours on the team's clocks, across a clock change", async () => {
    const input = { metrics: ["revenue"], period: "2026-04-14", grain: "hour" };
    const { judgedUpTo, tables } = await run("find_unusual", input);
    expect(judgedUpTo).toEqual({ revenue: "2026-04-14T23:00" });
    expect(tables[0].trends[0].points.findLast(({ value }) => value > 0).period).toBe("2026-04-14T12:00");
  });

  it("says so with too little history", async () => {
    const { unusual, text } = await run("find_unusual", { metrics: ["pay"] });
    expect(unusual).toEqual([]);
    expect(text).toMatch(/Nothing could be judged[^]*Pay has too little history/);
  });
});

describe("the scorecard", () => {
  it("gives each figure with its change, pace and mark, beside one that is withheld", async () => {
    const { scorecard, text, tables } = await run("show_scorecard", {});
    const [value, before] = [revenueIn("2026-04-01", "2026-04-16"), revenueIn("2026-03-01", "2026-03-16")];
    expect(scorecard).toMatchObject([
      { metric: "revenue", value, before, target: 240_000, expected: 120_000, unusual: LOST },
      { metric: "orders", value: 43, before: 45 },
      { metric: "spoiled", value: null },
      { metric: "pay", value: 21 },
      { metric: "stock", value: 3 },
    ]);
    expect(text).toContain(`behind by $${(120_000 - value).toLocaleString("en-US")}.00`);
    expect(text).toMatch(/unusual: 2026-04-07, 2026-04-08[^]*⚠️ Spoiled/);
    expect(tables[0].trends.map(({ name }) => name)).toEqual(["Revenue", "Orders", "Pay"]);
  });

  it("leaves out a hidden metric and a hidden target without a word", async () => {
    const { scorecard, text } = await run(
      "show_scorecard",
      {},
      { hide: { collections: ["payroll", "targets"] } },
    );
    expect(scorecard.map(({ metric }) => metric)).toEqual(["revenue", "orders", "spoiled"]);
    expect(text).not.toMatch(/pay|stock|target/i);
  });

  it("gives amounts in several currencies a line for each", async () => {
    const at = new Date("2026-04-02");
    const data = await freshDb({
      orders: ["USD", "EUR"].map((currency) => ({ at, currency, total: 5 })),
      users: [{ at }],
    });
    const metrics = { signups: of({ $sum: 1 }, { collection: "users" }), revenue: of({ $sum: "$total" }) };
    const { text } = await run("show_scorecard", {}, { on: metricsOn(data, { metrics }, { timeZone, now }) });
    expect(text).toMatch(/Signups: 1 .*\nRevenue \(EUR\): €5.00 .*\nRevenue \(USD\): \$5.00/);
  });

  it("reads a collection once for all its metrics, and says how to choose them if the file does not", async () => {
    const { db: seen, commands } = watched(db);
    const metrics = {
      revenue: of({ $sum: "$total" }),
      largest: of({ $max: "$total" }),
      asia: of({ $sum: 1 }, { filter: { region: "Asia" } }),
      share: { formula: "largest / revenue" },
    };
    const on = metricsOn(seen, { metrics }, { timeZone, now });
    expect((await run("show_scorecard", {}, { on })).text).toContain("Choose others there, as in scorecard:");
    commands.length = 0;
    await run("show_scorecard", { period: "last month" }, { on });
    expect(commands.filter(({ pipeline }) => JSON.stringify(pipeline ?? "").includes("$total"))).toHaveLength(
      1,
    );
  });
});

it("shows the pace of each region, and the running total against the whole target", async () => {
  const metrics = ["revenue", "revenue.target", "revenue.expected", "revenue.attainment"];
  const { text, tables } = await run("query_metrics", {
    metrics,
    period: "this month",
    by: ["region"],
    show: { title: "Pace" },
  });
  const behind = 48_000 - revenueIn("2026-04-01", "2026-04-16", "Europe");
  expect(text).toMatch(
    new RegExp(`Europe.*48,000.00 +\\$96,000.00.*behind by \\$${behind.toLocaleString("en-US")}`),
  );
  const { points } = tables[0].trends[0];
  expect(points[14]).toEqual({
    period: "2026-04-15",
    value: revenueIn("2026-04-01", "2026-04-16"),
    target: 120_000,
  });
  expect(points.at(-1)).toEqual({ period: "2026-04-30", value: null, target: 240_000 });
});
