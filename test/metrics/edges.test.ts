import { describe, expect, it } from "vitest";
import { freshDb } from "../support/mongo.js";
import { metricsOn } from "./support.js";

const now = new Date("2026-04-16T00:00Z");
const on = (day, hour = 10) => new Date(Date.parse(`2026-${day}`) + hour * 3_600_000);
const times = (length, make) => Array.from({ length }, (_, at) => make(at));

describe("a target", async () => {
  const { query } = metricsOn(
    await freshDb({
      sales: times(4, (at) => ({ at: on(`0${at + 1}-05`), amount: 50 })),
      plans: [{ from: on("01-02"), amount: 60 }],
      goals: times(4, (at) => ({ month: on(`0${at + 1}-01`, 0), goal: 100 + 10 * at })),
    }),
    `metrics:
  goal: { collection: goals, value: { $sum: $goal }, time: month }
  revenue: { collection: sales, value: { $sum: $amount }, time: at, target: &goal { metric: goal, per: month } }
  average: { collection: sales, value: { $avg: $amount }, time: at, target: *goal }
  MRR: { collection: plans, value: { $sum: $amount }, active: [from], target: *goal }`,
    { now },
  );

  it("adds up for a sum, is the last for a level, and the mean for a rate", async () => {
    const row = { "revenue.target": 330, "MRR.target": 120, "MRR.attainment": 0.5, "average.target": 110 };
    expect(await query({ metrics: Object.keys(row), period: "2026-Q1" })).toMatchObject({
      rows: [{ ...row, "average.target": expect.closeTo(110) }],
      warnings: [],
    });
  });

  it("is that of the whole earlier period, when an unfinished one is compared", async () => {
    const metrics = ["revenue.target", "revenue.attainment"];
    const { rows, about } = await query({ metrics, period: "this month", compare: "previous" });
    expect(new Map(about.kinds).get("revenue.target_before").periodName).toBe("Same part of March 2026");
    expect(rows).toMatchObject([
      { "revenue.target": 130, "revenue.target_before": 120, "revenue.attainment_before": 50 / 120 },
    ]);
  });

  it("warns when part of the period has none", async () => {
    const { rows, about } = await query({ metrics: ["revenue.target"], period: "2026" });
    expect([rows, about.warnings]).toMatchObject([[{ "revenue.target": 460 }], [{ code: "target-gap" }]]);
  });
});

it("has no figure for an hour of a day that the month before lacks", async () => {
  const { rowsOf } = metricsOn(
    await freshDb({ visits: times(48, (hour) => ({ at: on("02-28", hour + 0.5) })) }),
    `metrics:
  visits: { collection: visits, value: { $sum: 1 }, time: at }
  earlier: { metric: visits, offset: 1 month }`,
    { now },
  );
  const rows = await rowsOf({ metrics: ["earlier"], grain: "hour", period: "2026-03-28 to 2026-04-01" });
  expect(rows.map(({ earlier }) => earlier)).toEqual(
    times(120, (hour) => (hour < 24 || hour >= 96 ? 1 : null)),
  );
});

describe.each([
  ["a GUID in capitals", (at) => `ABCDEF00-0000-4000-8000-${String(at).padStart(12, "0")}`],
  ["a compound key", (at) => ({ tenant: 1, at })],
])("a few of many entities, each known by %s,", async (_key, keyOf) => {
  const { query, explain } = metricsOn(
    await freshDb({
      accounts: times(20, (at) => ({ _id: keyOf(at), name: `No ${at}`, region: "EMEA" })),
      visits: times(2, (at) => ({ who: keyOf(at), at: on("03-20") })),
    }),
    `collections: { accounts: { label: name }, visits: { fields: { who: { references: accounts } } } }
metrics:
  visits: { collection: visits, value: { $sum: 1 }, time: at }
  again: { metric: visits }
  quick: { funnel: { of: accounts, steps: [visits, again], within: 1 day } }
  slow: { funnel: { of: accounts, steps: [visits, again], within: 60 days } }
  kept: { retention: { of: accounts, cohort: visits, activity: visits } }`,
    { now },
  );

  it("keep their groups and their names", async () => {
    const metrics = ["quick.visits"];
    expect((await query({ metrics, by: ["region"] })).rows).toEqual([{ region: "EMEA", "quick.visits": 2 }]);
    expect((await query({ metrics, behind: true })).rows.map(({ _id }) => _id)).toEqual(["No 0", "No 1"]);
  });

  it.each([
    ["slow.visits", [expect.stringContaining("still open")]],
    ["kept.1", [expect.stringContaining("may still rise")]],
    ["quick.visits", []],
    ["kept.0", []],
  ])("say whether %s alone is settled", async (metric, basis) => {
    expect((await query({ metrics: [metric] })).about.basis).toEqual(basis);
  });

  it("are not explained by a value that is stored nowhere", async () => {
    const { warnings } = await explain({
      metric: "quick.visits",
      period: "2026-03",
      filter: { region: "Mars" },
    });
    expect(warnings).toEqual(['No document of accounts has region "Mars".']);
  });
});

describe("untidy values", async () => {
  const tickets = times(6, (at) => ({
    at: on("03-05"),
    closedAt: [new Date(0), new Date("9999-12-31")][at] ?? on("03-05", 10 + at),
    repliedAt: at === 0 ? new Date("0001-01-01") : on("03-05", 12),
    state: at < 2 ? "canceled" : "paid",
    amount: at === 0 ? NaN : 10,
    isTest: String(at < 2),
    tier: at < 2 ? "5" : "6",
  }));
  const count = (filter) => `{ metric: all, filter: ${filter} }`;
  const { query, rowsOf, errorOf } = metricsOn(
    await freshDb({ tickets }),
    `metrics:
  all: { collection: tickets, value: { $sum: 1 }, time: at }
  real: ${count("{ isTest: false }")}
  sixth: ${count("{ tier: 6 }")}
  careful: ${count("{ state: { $nin: [canceled, cancelled] } }")}
  lost: ${count("{ state: canceled }")}
  slip: ${count("{ state: cancelled }")}
  slip_in_value: { collection: tickets, value: { $avg: { $cond: [{ $eq: [$state, cancelled] }, 1, 0] } } }
  revenue: { collection: tickets, filter: { state: paid }, value: { $sum: $amount }, time: at }
  each: { formula: revenue / all }
  closed: { collection: tickets, value: { $sum: 1 }, time: closedAt }
  wait: { collection: tickets, value: { $avg: { $dateDiff: { startDate: $at, endDate: $repliedAt, unit: hour } } } }`,
    { now },
  );

  it.each([
    ["flags and numbers that are all stored as text", { real: 4, sixth: 4 }],
    ["a filter that lists both spellings", { careful: 4 }],
    ["NaN that only another metric's documents hold", { revenue: 40, all: 6, each: 40 / 6 }],
    ["year 9999 for an event that never came", { closed: 4 }],
    ["year 1 at one end of a duration", { wait: 2 }],
  ])("gives the right figure for %s, together and apart", async (_case, row) => {
    expect(await query({ metrics: Object.keys(row) })).toMatchObject({ rows: [row], warnings: [] });
    for (const [metric, figure] of Object.entries(row))
      expect(await rowsOf({ metrics: [metric] })).toEqual([{ [metric]: figure }]);
  });

  it("withholds a narrow miss in a value, and in a pass that is shared", async () => {
    expect(await errorOf({ metrics: ["slip_in_value"] })).toContain('some have "canceled"');
    expect(await rowsOf({ metrics: ["all", "lost", "slip"] })).toEqual([{ all: 6, lost: 2, slip: null }]);
  });
});

it("needs no document of the asker's own to have a field, and none at all to have one that is confirmed", async () => {
  const plans = [
    { region: "EMEA", amount: 5, from: on("01-05") },
    { region: "NA", amount: 7, from: on("01-05"), until: on("02-05"), isTest: true },
  ];
  const { query, errorOf } = metricsOn(
    await freshDb({ plans }),
    `confirmed: [pausedAt]
metrics:
  MRR: { collection: plans, filter: { isTest: { $ne: true } }, value: { $sum: $amount }, active: [from, until] }
  ended: { collection: plans, value: { $sum: 1 }, time: until }
  unpaused: { collection: plans, value: { $sum: $amount }, active: [from, pausedAt] }
  broken: { collection: plans, value: { $sum: $amount }, active: [from, canceledAt] }`,
    { now },
  );
  const hide = { rows: [{ collections: "plans", filter: { region: "EMEA" } }] };
  expect((await query({ metrics: ["MRR", "ended"] }, hide)).rows).toEqual([{ MRR: 5, ended: 0 }]);
  expect((await query({ metrics: ["unpaused"] })).rows).toEqual([{ unpaused: 12 }]);
  expect(await errorOf({ metrics: ["broken"] }, hide)).toContain('it needs "canceledAt"');
});

it("screens the other dates of a time series", async () => {
  const db = await freshDb();
  const orders = await db.createCollection("orders", { timeseries: { timeField: "at" } });
  await orders.insertOne({ at: on("03-05"), paidAt: on("03-05") });
  const { rowsOf } = metricsOn(
    db,
    "metrics: { paid: { collection: orders, value: { $sum: 1 }, time: paidAt } }",
  );
  const march = { metrics: ["paid"], period: "2026-03" };
  expect(await rowsOf(march)).toEqual([{ paid: 1 }]);
  await orders.insertOne({ at: on("03-05"), paidAt: "2026-03-06T10:00Z" });
  expect(await rowsOf(march)).toEqual([{ paid: 2 }]);
});
