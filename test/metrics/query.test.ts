import { ObjectId } from "mongodb";
import { describe, expect, it } from "vitest";
import { metricsPrompt } from "../../src/chat/answering/prompt/metrics.js";
import { termsOf } from "../../src/metrics/terms.js";
import { watched } from "../mongo/support.js";
import { freshDb } from "../support/mongo.js";
import { metricsOn } from "./support.js";

const now = new Date("2026-03-30T12:00:00Z");
const order = (day, total, more = {}) => ({
  at: new Date(day),
  total,
  customerId: 1,
  channel: "web",
  ...more,
});
const MEGABYTE = {
  $reduce: { input: { $range: [0, 20] }, initialValue: "x", in: { $concat: ["$$value", "$$value"] } },
};
const item = (sku, quantity) => ({ sku, quantity });
const DATA = {
  customers: [
    { _id: 1, region: "EMEA", tier: 1, seats: 200, tags: ["a", "b"] },
    { _id: 2, region: "NA", tier: 2, seats: 5, tags: [] },
    { _id: 3, region: "NA", tier: 2, seats: 5, isTest: true },
  ],
  products: [{ sku: "p", kind: "pen" }, { sku: "q", kind: "ink" }, { kind: "draft" }],
  prices: [
    { sku: "p", list: "old" },
    { sku: "p", list: "new" },
  ],
  orders: [
    order("2025-03-10", 1, { channel: "fax" }),
    order("2026-01-15", 10, { items: [item("p", 1), item("q", 2)], cost: 3, coupon: "x" }),
    order("2026-01-31T23:00Z", 20, { customerId: 2, channel: "app", items: [item("p", 4), { quantity: 8 }] }),
    order("2026-02-28T20:00Z", 40),
    order("2026-03-02", 100, { customerId: 2, channel: "app" }),
    order("2026-03-23T11:00Z", 200),
    order("2026-03-23T13:00Z", 400),
    order("2026-03-30T09:00Z", 800),
    order("2026-03-30T10:00Z", 5000, { customerId: 3 }),
  ],
};
const DEFINITIONS = `
collections:
  customers:
    defaults: { real: { description: without test accounts, filter: { isTest: { $ne: true } } } }
    segments: { small: { filter: { seats: { $not: { $gte: 100 } } } } }
    fields: { tier: { values: { 1: gold, 2: silver } } }
  orders:
    fields:
      customerId: { references: customers, as: customer, inherit: true }
      items.sku: { references: { collection: products, field: sku }, as: product }
      margin: { expression: { $subtract: [$total, $cost] } }
  products:
    fields: { sku: { references: { collection: prices, field: sku }, as: price } }
metrics:
  revenue: { description: Order totals, synonyms: [sales], collection: orders, value: { $sum: $total }, time: at, format: USD, dimensions: [channel, customer.region] }
  orders: { collection: orders, value: { $count: {} }, time: at }
  buyers: { collection: orders, distinct: customerId, time: at }
  typical: { collection: orders, value: { $avg: $total }, time: at }
  profit: { collection: orders, value: { $sum: $margin }, time: at }
  profit_rate: { ratio: [profit, revenue] }
  units: { collection: orders, unwind: items, value: { $sum: $items.quantity }, time: at }
  customers: { collection: customers, value: { $sum: 1 } }
  products: { collection: products, value: { $sum: 1 } }
  online: { collection: orders, filter: { channel: web }, distinct: coupon, time: at }
  refunds: { collection: orders, value: { $sum: $refunded }, time: at }
  latest: { collection: orders, value: { $max: $at } }
`;
const db = await freshDb(DATA);
const { database, query, rowsOf, errorOf, call } = metricsOn(db, DEFINITIONS, { now });
const revenue = (input, hide) => rowsOf({ metrics: ["revenue"], ...input }, hide);

describe("comparing", () => {
  it.each([
    ["last month", "previous", 40, 30],
    ["this week", "previous", 800, 200],
    ["this month", "previous", 1500, 40],
    ["this month", "year", 1500, 1],
    ["last 2 months", "previous", 70, 0],
    ["last 4 hours", "previous", 800, 0],
  ])("%s with the %s one", async (period, compare, after, before) => {
    expect(await revenue({ period, compare })).toEqual([{ revenue: after, revenue_before: before }]);
  });

  it("keeps a group that had figures only before", async () => {
    expect(await revenue({ period: "last month", compare: "previous", by: ["channel"] })).toEqual([
      { channel: "web", revenue: 40, revenue_before: 10 },
      { channel: "app", revenue: 0, revenue_before: 20 },
    ]);
  });

  it("compares each period of a series with the one before, and the unfinished one with the same part", async () => {
    expect(await revenue({ period: "2026-03-23..2026-04-12", grain: "week", compare: "previous" })).toEqual([
      { period: "2026-03-23", revenue: 600, revenue_before: 0 },
      { period: "2026-03-30", revenue: 800, revenue_before: 200 },
    ]);
    const months = await revenue({ grain: "month", compare: "year" });
    expect(months).toHaveLength(13);
    expect(months.at(-1)).toEqual({ period: "2026-03-01", revenue: 1500, revenue_before: 1 });
  });
});

it("marks the periods that are cut or unfinished, and says what the figures rest on", async () => {
  const { rows, about } = await query({
    metrics: ["revenue", "typical"],
    period: "2025-11-15..2026-03-31",
    grain: "month",
  });
  expect(rows[1]).toEqual({ period: "2025-12-01", revenue: 0, typical: null });
  expect(new Map(about.kinds).get("period").partial).toEqual(["2025-11-01", "2026-03-01"]);
  expect(about.dates).toEqual(["The period is 2025-11-15 to 2026-03-31 (UTC).", "It is not over yet."]);
  expect(about.basis.join(" ")).toMatch(/Revenue: Order totals\..*without test accounts/i);
  expect(about.warnings).toEqual([]);
  expect((await query({ metrics: ["revenue"] })).about.dates).toEqual(["Covers all time."]);
  expect((await query({ metrics: ["customers"] })).about.dates).toEqual([
    "As of now, 2026-03-30 12:00 (UTC).",
  ]);
});

it("keeps the largest groups, and says how many it left out", async () => {
  for (const more of [{}, { period: "2025..2026", compare: "year" }, { grain: "year" }]) {
    const { rows, warnings } = await query({ metrics: ["revenue"], by: ["channel"], limit: 2, ...more });
    expect([...new Set(rows.map(({ channel }) => channel))]).toEqual(["web", "app"]);
    expect(warnings).toEqual(["Only the 2 largest of 3 groups by revenue: 1 left out."]);
  }
});

it("ranks the groups of a distinct count by the whole span, not by the sum of its periods", async () => {
  const loyal = ["2026-01-01", "2026-02-01", "2026-03-01"].map((day) => order(day, 1));
  const passing = [2, 4].map((customerId) => order("2026-01-01", 1, { customerId, channel: "app" }));
  const shop = metricsOn(await freshDb({ ...DATA, orders: [...loyal, ...passing] }), DEFINITIONS, { now });
  const rows = await shop.rowsOf({ metrics: ["buyers"], by: ["channel"], grain: "month", limit: 1 });
  expect(rows.map(({ channel, buyers }) => [channel, buyers])).toEqual([
    ["app", 2],
    ["app", 0],
    ["app", 0],
  ]);
});

it("puts metrics of different collections in one table, with codes for programs and labels for the model", async () => {
  const result = await call("query_metrics", { metrics: ["revenue", "customers"], by: ["customer.tier"] });
  expect(result.data.rows).toEqual([
    { "customer.tier": 1, revenue: 1451, customers: 1 },
    { "customer.tier": 2, revenue: 120, customers: 1 },
  ]);
  expect(result.asText()).toContain("gold\t1451\t1");
});

it("measures and filters the items of an array, and keeps those with no key in a group of their own", async () => {
  expect(await rowsOf({ metrics: ["units"], by: ["product.kind"] })).toEqual([
    { "product.kind": null, units: 8 },
    { "product.kind": "pen", units: 5 },
    { "product.kind": "ink", units: 2 },
  ]);
  expect(await rowsOf({ metrics: ["units"], filter: { "items.sku": "q" } })).toEqual([{ units: 2 }]);
  expect(await revenue({ filter: { "product.kind": { $in: ["pen", "ink"] } } })).toEqual([{ revenue: 30 }]);
});

it("filters by another collection's segment, and lifts a default", async () => {
  const filter = { $segment: "customer.small" };
  expect(await revenue({ filter })).toEqual([{ revenue: 120 }]);
  expect(await revenue({ filter, ignore_defaults: ["real"] })).toEqual([{ revenue: 5120 }]);
  const both = await query({ metrics: ["revenue", "products"], ignore_defaults: ["real"] });
  expect(both).toMatchObject({ rows: [{ revenue: 6571, products: 3 }], warnings: [] });
});

it("counts distinct values that are too large to hold as a set", async () => {
  const blobs = Array.from({ length: 110 }, (_, at) => ({ at }));
  const shop = metricsOn(
    await freshDb({ blobs }),
    JSON.stringify({
      collections: {
        blobs: {
          fields: {
            large: { expression: { $concat: [{ $toString: "$at" }, MEGABYTE] } },
            kind: { expression: "all" },
          },
        },
      },
      metrics: { blobs: { collection: "blobs", distinct: "large" } },
    }),
  );
  expect(await shop.rowsOf({ metrics: ["blobs"], by: ["kind"] })).toEqual([{ kind: "all", blobs: 110 }]);
});

it("warns only when the question tests a field that the metric's own filter does", async () => {
  const warningsOf = async (input) => (await query({ metrics: ["online"], ...input })).warnings;
  expect(await warningsOf({ filter: { channel: "app" } })).toContainEqual(
    expect.stringContaining('online counts only {"channel":"web"}'),
  );
  expect(await warningsOf({ by: ["channel"] })).toHaveLength(1);
  expect(await warningsOf({ filter: { channel: "web" } })).toEqual([]);
  expect(await warningsOf({ grain: "year" })).toEqual([]);
});

it("takes a key that is stored as an ObjectId and as text for one", async () => {
  const _id = new ObjectId();
  const orders = [_id, String(_id), null].map((customerId) => order("2026-02-02", 10, { customerId }));
  const shop = metricsOn(
    await freshDb({ orders, customers: [{ _id, region: "EMEA", isTest: false }] }),
    DEFINITIONS,
    { now },
  );
  for (const [path, value] of [
    ["customer", String(_id)],
    ["customer.region", "EMEA"],
  ]) {
    expect(await shop.query({ metrics: ["revenue", "buyers"], by: [path] })).toMatchObject({
      rows: [
        { [path]: value, revenue: 20, buyers: 1 },
        { [path]: null, revenue: 10, buyers: 0 },
      ],
      warnings: [],
    });
  }
});

it("warns when an unfinished period with later dates is compared with a part of the earlier one", async () => {
  const input = { metrics: ["revenue"], period: "this month", compare: "previous" };
  const earlier = metricsOn(db, DEFINITIONS, { now: new Date("2026-03-15") });
  expect((await earlier.query(input)).warnings).toEqual([expect.stringContaining("dated after now")]);
  expect((await earlier.explain({ metric: "revenue", period: "this month" })).warnings).toHaveLength(1);
  expect((await query(input)).warnings).toEqual([]);
});

it("shares one pass among the metrics of one collection and filter", async () => {
  const { db: spied, commands } = watched(db);
  const shop = metricsOn(spied, DEFINITIONS, { now });
  await shop.query({ metrics: ["revenue", "orders", "buyers", "typical"], period: "last month" });
  expect(
    commands.filter(({ pipeline }) => pipeline?.some(({ $group }) => $group?.revenue ?? $group?.buyers)),
  ).toHaveLength(1);
});

it.each([
  ["utc_day", (day) => new Date(day), "stored: utc_day"],
  ["text", (day) => day, ""],
  ["text with an offset", (day) => `${day}T12:00:00Z`, ""],
])("keeps a day stored as %s on its own date, west of UTC", async (_kind, store, stored) => {
  const shop = metricsOn(
    await freshDb({
      stays: [
        ["2026-01-31", "2026-02-01"],
        ["2026-02-01", "2026-03-01"],
        ["2026-02-28", "2026-03-09"],
        ["2026-03-01", "2026-03-02"],
      ].map(([from, to]) => ({ from: store(from), to: store(to) })),
    }),
    `collections: { stays: { fields: { from: { ${stored} }, to: { ${stored} } } } }
metrics:
  arrivals: { collection: stays, value: { $sum: 1 }, time: from }
  guests: { collection: stays, value: { $sum: 1 }, active: [from, to] }`,
    { now, timeZone: "America/Los_Angeles" },
  );
  const metrics = ["arrivals", "guests"];
  expect(await shop.rowsOf({ metrics, period: "last month" })).toEqual([{ arrivals: 2, guests: 2 }]);
  expect(await shop.rowsOf({ metrics, grain: "month" })).toEqual([
    { period: "2026-01-01", arrivals: 1, guests: 1 },
    { period: "2026-02-01", arrivals: 2, guests: 2 },
    { period: "2026-03-01", arrivals: 1, guests: 0 },
  ]);
});

it.each([
  [{ metrics: ["revenu"] }, 'Did you mean "revenue"?'],
  [{ metrics: ["sales"] }, 'Did you mean "revenue"?'],
  [{ by: ["region"] }, 'Did you mean "customer.region"?'],
  [{ filter: { chanel: "web" } }, 'Did you mean "channel"?'],
  [{ metrics: ["revenue", "customers"], by: ["channel"] }, 'customers has no dimension or field "channel"'],
  [{ by: ["items.sku"] }, "counted twice"],
  [{ by: ["product.kind"] }, "counted twice"],
  [{ by: ["customer.tags"] }, "counted twice"],
  [{ metrics: ["units"], by: ["product.price.list"] }, "counted twice"],
  [{ metrics: ["customers"], period: "today" }, "takes no period"],
  [{ metrics: ["refunds"] }, 'needs "refunded", which no document of orders has'],
  [{ metrics: ["latest"] }, "not a number"],
  [{ period: "before March" }, "is not a period"],
  [{ compare: "year" }, "needs a period"],
  [{ period: "1900..2026", grain: "day" }, "more than 10000 days"],
  [{ filter: { $where: "true" } }, "not allowed"],
])("refuses %j", async (input, message) => {
  expect(await errorOf({ metrics: ["revenue"], ...input })).toContain(message);
});

describe("under a policy", () => {
  const hide = { fields: ["orders.cost", "customers.region", "customers.seats", "customers.isTest"] };

  it("neither offers nor confirms a metric, dimension or segment that reads something hidden", async () => {
    const told = [
      await metricsPrompt(database, hide),
      JSON.stringify(await termsOf(database, hide)),
      await errorOf({ metrics: ["nothing"] }, hide),
      await errorOf({ metrics: ["revenue"], by: ["regio"] }, hide).then((text) => text.replace("regio", "")),
    ];
    expect(told[0]).toContain("revenue (orders; dated at; also sales; by channel) Order totals");
    expect(told.join()).not.toMatch(/profit|margin|cost|region|seats|isTest/);
    expect(await errorOf({ metrics: ["profit_rate"] }, hide)).toContain('No metric named "profit_rate"');
    expect(await errorOf({ metrics: ["revenue"], by: ["customer.region"] }, hide)).toContain(
      "has no dimension",
    );
    expect(await errorOf({ metrics: ["revenue"], filter: { $segment: "customer.small" } }, hide)).not.toMatch(
      /^$|seats/,
    );
  });

  it("still applies a default on a hidden field", async () => {
    const result = await call("query_metrics", { metrics: ["revenue"] }, hide);
    expect(result.data.rows).toEqual([{ revenue: 1571 }]);
    expect(JSON.stringify(result.data)).not.toContain("isTest");
  });

  it("counts only the permitted rows", async () => {
    const rows = [{ collections: "customers", filter: { region: "NA" } }];
    expect(await revenue({ by: ["customer.region"] }, { rows })).toEqual([
      { "customer.region": "NA", revenue: 120 },
    ]);
  });

  it("offers no tool where no metric is left", async () => {
    const { mongoTools } = metricsOn(db, DEFINITIONS);
    const offered = async (collections) =>
      (await mongoTools.offeredUnder({ collections })).get("query_metrics");
    expect(await offered(["orders"])).toBeDefined();
    expect(await offered(["orders", "customers", "products"])).toBeUndefined();
  });
});

it.each([
  ["2025-03-04", { period: "2025-03-04", visits: 0 }],
  ["2026-01-01", { period: "2025-03-01", visits: 1 }],
])(
  "ends a series with no period today if its events have only paused, as seen on %s",
  async (today, last) => {
    const own = await freshDb({ visits: ["2025-01-01", "2025-03-01"].map((day) => ({ at: new Date(day) })) });
    const visits = { collection: "visits", value: { $sum: 1 }, time: "at" };
    const { rowsOf } = metricsOn(own, { metrics: { visits } }, { now: new Date(`${today}T12:00Z`) });
    expect((await rowsOf({ metrics: ["visits"], grain: "day" })).at(-1)).toEqual(last);
  },
);
