import { describe, expect, it } from "vitest";
import { freshDb } from "../support/mongo.js";
import { metricsOn } from "./support.js";

const invoices = [
  ["01-05", "paid", "JPY", 7000, "Asia"],
  ["02-03", "paid", "USD", 10, "NA"],
  ["02-04", "paid", "USD", 20, "NA"],
  ["02-05", "failed", "JPY", 9000, "Asia"],
  ["03-02", "paid", "USD", 100, "NA"],
  ["03-03", "paid", "EUR", 50, "EMEA"],
].map(([day, state, currency, amount, region]) => ({
  at: new Date(`2026-${day}T10:00Z`),
  state,
  currency,
  amount,
  region,
  billed: amount,
  taxRate: 0.1,
  hours: 2,
  hourlyRate: amount,
  fxRate: 2,
  homeAmount: 1,
}));
const costs = [{ at: new Date("2026-02-03T10:00Z"), currency: "EUR", amount: 5 }];
const rates = ["USD", "EUR", "JPY"].map((code) => ({ code, from: new Date("2026-01-01"), usd: 1 }));
const { query, call, explain } = metricsOn(
  await freshDb({ invoices, costs, rates }),
  `collections:
  invoices:
    label: region
    fields: { currency: { as: rate, references: { collection: rates, field: code, asOf: { at: at, from: from } } } }
metrics:
  revenue: { collection: invoices, filter: { state: paid }, value: { $sum: $amount }, time: at, format: USD, dimensions: [currency] }
  billed: { collection: invoices, value: { $sum: $billed }, time: at, format: USD }
  tax: { collection: invoices, value: { $sum: { $multiply: [$amount, $taxRate] } }, time: at }
  fees: { collection: invoices, value: { $sum: { $multiply: [$hours, $hourlyRate] } }, time: at, format: USD }
  hours: { collection: invoices, value: { $sum: $hours }, time: at }
  converted: { collection: invoices, value: { $sum: { $multiply: [$amount, $fxRate] } }, time: at, format: USD }
  at_home: { collection: invoices, value: { $sum: $homeAmount }, time: at, format: USD }
  invoices: { collection: invoices, value: { $sum: 1 }, time: at }
  dollars: { metric: revenue, filter: { currency: USD } }
  euros: { metric: revenue, filter: { currency: EUR } }
  by_hand: { formula: dollars + euros * 1.1, format: USD }
  costs: { collection: costs, value: { $sum: $amount }, time: at, format: EUR }
  profit: { formula: revenue - costs, format: USD }`,
  { now: new Date("2026-04-15T12:00Z") },
);
const formatOf = ({ about }, column) => new Map(about.kinds).get(column).format;

it.each([
  ["billed", "2026-03", { USD: 100, EUR: 50 }],
  ["tax", "2026-03", { USD: 10, EUR: 5 }],
  ["fees", "2026-03", { USD: 200, EUR: 100 }],
  ["profit", "2026-02", { USD: 30, EUR: -5 }],
])("gives %s for each currency", async (metric, period, figures) => {
  const { rows, total } = await query({ metrics: [metric], period });
  expect([Object.fromEntries(rows.map((row) => [row.currency, row[metric]])), total]).toEqual([
    figures,
    undefined,
  ]);
});

it.each([
  ["2026-03", { hours: 4, converted: 300, at_home: 2 }],
  ["2026-03", { dollars: 100, euros: 50, by_hand: 155 }],
  ["2026-02", { revenue: 30, invoices: 3 }],
  ["2026-01", { revenue: 7000, costs: 0, profit: 7000 }],
])("in %s does not split %j", async (period, row) => {
  expect(await query({ metrics: Object.keys(row), period })).toMatchObject({ rows: [row], warnings: [] });
});

it.each([
  ["revenue", { period: "2026-01" }, "JPY"],
  ["revenue", { period: "2026-02" }, "USD"],
  ["revenue", { filter: { region: "EMEA" } }, "EUR"],
  ["euros", {}, "EUR"],
  ["by_hand", {}, "USD"],
])("draws %s for %j in %s", async (metric, more, format) => {
  expect(formatOf(await query({ metrics: [metric], ...more }), metric)).toBe(format);
});

it("never sets one currency against another", async () => {
  for (const period of ["2026-02", "2026-03"])
    expect((await call("explain_change", { metric: "revenue", period })).error).toContain(
      "one currency at a time",
    );
  const { rows } = await query({ metrics: ["revenue"], period: "2026-02", compare: "previous" });
  expect(rows).toEqual([
    { currency: "USD", revenue: 30, revenue_before: 0 },
    { currency: "JPY", revenue: 0, revenue_before: 7000 },
  ]);
  const euros = await explain({ metric: "revenue", period: "2026-03", filter: { currency: "EUR" } });
  expect([euros.after, formatOf(euros, "after")]).toEqual([50, "EUR"]);
});

describe("a figure that cannot be split by currency", async () => {
  const from = new Date("2026-03-05T10:00Z");
  const { query: ask } = metricsOn(
    await freshDb({
      accounts: ["Acme", "Birch"].map((name, _id) => ({ _id, name })),
      plans: ["USD", "EUR"].map((currency, _id) => ({ _id, currency, price: 10 + _id })),
      subscriptions: ["USD", "EUR", null].map((currency, at) => ({
        account: at % 2,
        plan: at % 2,
        currency,
        seats: 2,
        amount: 3 + at,
        from,
      })),
    }),
    `collections:
  accounts: { label: name, link: "https://crm.example/{_id}" }
  subscriptions: { fields: { account: { references: accounts }, plan: { references: plans } } }
metrics:
  MRR: { collection: subscriptions, value: { $sum: $amount }, active: [from], format: USD }
  listed: { collection: subscriptions, value: { $sum: { $multiply: [$seats, $plan.price] } }, active: [from] }
  bridge: { movements: { of: accounts, metric: MRR } }
  listed_bridge: { movements: { of: accounts, metric: listed } }`,
    { now: new Date("2026-04-15T12:00Z") },
  );

  it.each([
    ["bridge.new", "currency", { null: 5, EUR: 4, USD: 3 }],
    ["listed_bridge.new", "plan.currency", { EUR: 22, USD: 40 }],
  ])("is worked out for each: %s", async (metric, column, figures) => {
    const { rows, about } = await ask({ metrics: [metric] });
    expect(Object.fromEntries(rows.map((row) => [row[column], row[metric]]))).toEqual(figures);
    expect(new Map(about.kinds).get(metric).currencyIn).toBe(column);
  });

  it("keeps to the one that a filter names", async () => {
    const result = await ask({ metrics: ["bridge.new"], filter: { currency: "EUR", name: "Birch" } });
    expect([result.rows, formatOf(result, "bridge.new")]).toEqual([[{ "bridge.new": 4 }], "EUR"]);
  });

  it("lists who is behind each", async () => {
    const { rows, total, about } = await ask({ metrics: ["MRR"], behind: true });
    expect([rows.map(Object.values), total]).toEqual([
      [
        [null, "Acme", 5],
        ["EUR", "Birch", 4],
        ["USD", "Acme", 3],
      ],
      undefined,
    ]);
    expect(new Map(about.kinds).get("account").links.map((link) => link.at(-1))).toEqual(["0", "1", "0"]);
  });
});
