import fc from "fast-check";
import { Decimal128 } from "mongodb";
import { describe, expect, it } from "vitest";
import { watched } from "../mongo/support.js";
import { freshDb } from "../support/mongo.js";
import {
  DAY,
  dayIn,
  daysBetween,
  firstDay,
  plusDays,
  plusMonths,
  rounded,
  rowsOfDays,
  seeded,
  sum,
} from "./plain.js";
import { metricsOn } from "./support.js";

const now = new Date("2025-03-20T16:00:00Z");
const timeZone = "America/New_York";
const calendar = { weekStarts: "sunday", yearStarts: 2 };
const [dayOf, today] = [dayIn(timeZone), "2025-03-20"];
const { random, pick } = seeded(5);
/** Often near a leap day, the start of the team's year or a change of the clocks. */
const moment = () =>
  new Date(
    Math.round(
      random() < 0.5
        ? Date.parse(
            pick(["2024-02-01", "2024-02-29", "2024-03-10", "2024-11-03", "2025-02-01", "2025-03-01"]),
          ) +
            (random() - 0.4) * 3 * DAY
        : +now - random() * 480 * DAY,
    ),
  );

const accounts = Array.from({ length: 24 }, (_, _id) => ({
  _id,
  name: `Shop ${_id % 23}`,
  region: pick(["EMEA", "NA", "APAC"]),
  ...(_id % 8 === 7 && { isTest: true }),
}));
const sales = Array.from({ length: 400 }, () => ({
  account: pick(accounts),
  at: moment(),
  cents: Math.floor(random() * 99_999),
  currency: pick(["USD", "EUR"]),
  state: pick(["paid", "paid", "void"]),
  wait: pick([undefined, Math.floor(random() * 20), random() * 500]),
}));
const plans = Array.from({ length: 60 }, () => ({
  account: pick(accounts),
  from: moment(),
  days: pick([undefined, random() * 200]),
})).map((plan) => ({ ...plan, until: plan.days && new Date(+plan.from + Math.round(plan.days * DAY)) }));
const counts = Array.from({ length: 120 }, () => ({
  account: pick(accounts),
  at: moment(),
  onHand: Math.floor(random() * 50),
}));
const months = daysBetween("2023-10-01", "2025-04-01").filter((day) => day.endsWith("-01"));
const rates = months.flatMap((month) => [
  { code: "USD", month, usd: 1 },
  { code: "EUR", month, usd: 1 + Math.round(random() * 20) / 100 },
]);
const targets = months
  .slice(4)
  .flatMap((month) =>
    ["EMEA", "NA", "APAC"].map((region) => ({ month, region, goal: 1000 * Math.ceil(random() * 9) })),
  );

const stored = (all) => all.map(({ account, ...rest }) => ({ ...rest, accountId: account._id }));
const withDates = (all) => all.map(({ month, ...rest }) => ({ ...rest, month: new Date(month) }));
const [main, billing] = await Promise.all([
  freshDb({
    accounts,
    plans: stored(plans),
    counts: stored(counts),
    rates: withDates(rates),
    targets: withDates(targets),
  }),
  freshDb({
    sales: stored(sales).map(({ cents, ...rest }) => ({
      ...rest,
      amount: Decimal128.fromString((cents / 100).toFixed(2)),
    })),
  }),
]);
await main.collection("counts").createIndex({ at: 1 });
const ACCOUNT = "accountId: { references: accounts, as: account, inherit: true }";
const DEFINITIONS = `
calendar: ${JSON.stringify(calendar)}
collections:
  accounts:
    label: name
    link: https://crm.example/accounts/{_id}
    defaults: { real: { filter: { isTest: { $ne: true } } } }
    fields: { firstPaidAt: { rollup: { from: billing.sales, filter: { state: paid }, value: { $min: $at } } } }
  billing.sales:
    fields:
      ${ACCOUNT}
      amount: { currency: USD }
      currency: { as: rate, references: { collection: rates, field: code, asOf: { at: at, from: month } } }
  plans: { fields: { ${ACCOUNT} } }
  counts: { fields: { ${ACCOUNT} } }
  targets: { fields: { region: { sameAs: { collection: accounts, field: region } } } }
metrics:
  gross: { collection: billing.sales, value: { $sum: $amount }, time: at, dimensions: [account.region, state] }
  revenue: { metric: gross, filter: { state: paid }, target: { metric: goal, per: month } }
  voided: { metric: gross, filter: { state: void } }
  margin: { formula: (revenue - voided) / revenue * 100 }
  converted: { collection: billing.sales, value: { $sum: { $multiply: [$amount, $rate.usd] } }, time: at }
  goal: { collection: targets, value: { $sum: $goal }, time: month }
  emea_a_year_ago: { metric: revenue, filter: { account.region: EMEA }, offset: 1 year }
  month_before: { metric: gross, offset: 1 month }
  fortnight_before: { metric: gross, offset: 14 days }
  ytd: { metric: gross, window: year }
  ytd_a_year_ago: { metric: ytd, offset: 1 year }
  ever: { metric: gross, window: all }
  three_months: { metric: gross, window: 3 months }
  buyers: { collection: billing.sales, distinct: accountId, time: at }
  DAU: { metric: buyers, window: 1 day }
  MAU: { metric: buyers, window: 28 days }
  stickiness: { formula: DAU / MAU }
  slow: { collection: billing.sales, percentile: { of: wait, p: 90 }, time: at, format: minutes }
  slow_week: { metric: slow, window: 7 days }
  customers: { collection: plans, distinct: accountId, active: [from, until], dimensions: [account.region] }
  opening: { metric: customers, at: start }
  ended: { collection: plans, distinct: accountId, time: until, dimensions: [account.region, days] }
  churn: { ratio: [ended, opening] }
  stock: { collection: counts, value: { $sum: $onHand }, snapshot: at }
  opening_stock: { metric: stock, at: start }
  first_payers: { collection: accounts, value: { $sum: 1 }, time: firstPaidAt }
`;
const options = { now, timeZone, others: new Map([["billing", billing]]) };
const shop = metricsOn(main, DEFINITIONS, options);

// Each takes a row of days, whether an account is in the group, and whether it meets the filter.
const isReal = ({ isTest }) => !isTest;
const within = (all, { first, last }, chosen, date = "at") =>
  all.filter(
    (each) =>
      each[date] &&
      isReal(each.account) &&
      chosen(each.account) &&
      dayOf(each[date]) >= first &&
      dayOf(each[date]) <= last,
  );
const money = (some) => sum(some.map(({ cents }) => cents)) / 100;
const accountsIn = (some) => new Set(some.map(({ account }) => account)).size;
const divided = (above, below) => (above === null || !below ? null : above / below);
const isWholeMonths = ({ first, last }) => first.endsWith("-01") && plusDays(last, 1).endsWith("-01");
const monthsBack = (row, count) => ({
  first: plusMonths(row.first, -count),
  last: isWholeMonths(row)
    ? plusDays(plusMonths(plusDays(row.last, 1), -count), -1)
    : plusMonths(row.last, -count),
});
const endOf = ({ last }) => (last < today ? last : today);
const trailing = (row, days) => ({ first: plusDays(endOf(row), 1 - days), last: endOf(row) });
const inForce = (day, chosen) =>
  accountsIn(
    plans.filter(
      ({ account, from, until }) =>
        isReal(account) &&
        chosen(account) &&
        dayOf(from) <= day &&
        (!until || (day === today ? until > now : dayOf(until) > day)),
    ),
  );
function percentile(some) {
  const values = some.flatMap(({ wait }) => wait ?? []).sort((a, b) => a - b);
  const rank = (values.length - 1) * 0.9;
  return values.length > 0
    ? values[Math.floor(rank)] + (values[Math.ceil(rank)] - values[Math.floor(rank)]) * (rank % 1)
    : null;
}
function stockIn(row, chosen, filtered) {
  const day = within(counts, row, filtered)
    .map(({ at }) => dayOf(at))
    .sort()
    .at(-1);
  return day ? sum(within(counts, { first: day, last: day }, chosen).map(({ onHand }) => onHand)) : null;
}
function goalFor(row, chosen, shareOf = () => 1) {
  const parts = daysBetween(row.first, row.last).flatMap((day) => {
    const length = Number(plusDays(plusMonths(`${day.slice(0, 8)}01`, 1), -1).slice(8));
    return targets
      .filter((each) => chosen(each) && each.month.startsWith(day.slice(0, 7)))
      .map(({ goal }) => (goal / length) * shareOf(day));
  });
  return parts.length > 0 ? sum(parts) : null;
}
const FIGURES = {
  gross: (row, chosen) => money(within(sales, row, chosen)),
  revenue: (row, chosen) => money(within(sales, row, chosen).filter(({ state }) => state === "paid")),
  margin: (row, chosen) =>
    divided(
      (2 * FIGURES.revenue(row, chosen) - FIGURES.gross(row, chosen)) * 100,
      FIGURES.revenue(row, chosen),
    ),
  converted: (row, chosen) =>
    sum(
      within(sales, row, chosen).map(
        ({ cents, currency, at }) =>
          (cents / 100) * rates.findLast(({ code, month }) => code === currency && month <= dayOf(at)).usd,
      ),
    ),
  emea_a_year_ago: (row, chosen) =>
    FIGURES.revenue(monthsBack(row, 12), (account) => chosen(account) && account.region === "EMEA"),
  month_before: (row, chosen) => FIGURES.gross(monthsBack(row, 1), chosen),
  fortnight_before: ({ first, last }, chosen) =>
    FIGURES.gross({ first: plusDays(first, -14), last: plusDays(last, -14) }, chosen),
  ytd: (row, chosen) =>
    FIGURES.gross({ first: firstDay(endOf(row), "year", calendar), last: row.last }, chosen),
  ytd_a_year_ago: (row, chosen) => FIGURES.ytd(monthsBack(row, 12), chosen),
  ever: ({ last }, chosen) => FIGURES.gross({ first: "", last }, chosen),
  three_months: (row, chosen) =>
    FIGURES.gross({ first: plusMonths(plusDays(endOf(row), 1), -3), last: row.last }, chosen),
  MAU: (row, chosen) => accountsIn(within(sales, trailing(row, 28), chosen)),
  stickiness: (row, chosen) =>
    divided(accountsIn(within(sales, trailing(row, 1), chosen)), FIGURES.MAU(row, chosen)),
  slow: (row, chosen) => percentile(within(sales, row, chosen)),
  slow_week: (row, chosen) => FIGURES.slow(trailing(row, 7), chosen),
  customers: (row, chosen) => inForce(endOf(row), chosen),
  opening: ({ first }, chosen) => inForce(plusDays(first, -1), chosen),
  churn: (row, chosen) =>
    divided(accountsIn(within(plans, row, chosen, "until")), FIGURES.opening(row, chosen)),
  stock: stockIn,
  opening_stock: ({ first }, ...rest) => stockIn({ first: "", last: plusDays(first, -1) }, ...rest),
  "revenue.target": (row, chosen) => goalFor(row, chosen),
  "revenue.expected": (row, chosen) =>
    goalFor(row, chosen, (day) => (day < today ? 1 : day === today ? 0.5 : 0)),
  "revenue.attainment": (row, chosen) => divided(FIGURES.revenue(row, chosen), goalFor(row, chosen)),
  first_payers: (row, chosen) => {
    const paid = sales.filter(({ state }) => state === "paid").sort((a, b) => a.at - b.at);
    return within(
      accounts.flatMap((account) => paid.find((sale) => sale.account === account) ?? []),
      row,
      chosen,
    ).length;
  },
};
const RANGES = [
  ["2024-01-28", "2024-03-12"],
  ["2024-04-01", "2024-04-30"],
  ["2024-10-27", "2024-11-09"],
  ["2024-02-01", "2025-01-31"],
  ["2025-02-01", "2025-03-31"],
];
const FILTERS = [
  [undefined, () => true],
  [{ "account.region": { $in: ["EMEA", "NA"] } }, ({ region }) => region !== "APAC"],
  [{ "account.region": { $ne: "NA" } }, ({ region }) => region !== "NA"],
];

it.each(Object.keys(FIGURES))("gives the %s that plain JavaScript does", async (metric) => {
  const requests = fc.record({
    range: fc.constantFrom(...RANGES),
    grain: fc.constantFrom(undefined, "day", "week", "month", "quarter", "year"),
    isSplit: fc.boolean(),
    filter: fc.constantFrom(...FILTERS),
    beside: fc.constantFrom(...Object.keys(FIGURES)),
  });
  const property = fc.asyncProperty(
    requests,
    async ({ range, grain, isSplit, filter: [filter, filtered], beside }) => {
      fc.pre(grain !== "day" || range !== RANGES[3]);
      const metrics = [...new Set([metric, beside])];
      const { rows, total, warnings } = await shop.query({
        metrics,
        grain,
        filter,
        period: range.join(".."),
        by: isSplit ? ["account.region"] : [],
      });
      const figures = (row, chosen) =>
        Object.fromEntries(metrics.map((name) => [name, FIGURES[name](row, chosen, filtered)]));
      const regions = isSplit ? [...new Set(rows.map((row) => row["account.region"]))] : [undefined];
      const begun = rowsOfDays(range, grain, calendar).filter(({ first }) => first <= today);
      const expected = begun.flatMap((row) =>
        regions.map((region) => ({
          period: row.period,
          "account.region": region,
          ...figures(row, (account) => filtered(account) && (!region || account.region === region)),
        })),
      );
      expect(rows.slice(0, expected.length).map(rounded)).toEqual(expected.map(rounded));
      // A region is left out only if it has no figure.
      for (const { region } of isSplit
        ? accounts.filter((account) => filtered(account) && !regions.includes(account.region))
        : [])
        expect(
          begun
            .flatMap((row) => Object.values(figures(row, (account) => account.region === region)))
            .filter(Boolean),
        ).toEqual([]);
      expect(rounded(total)).toEqual(
        isSplit ? rounded(figures({ first: range[0], last: range[1] }, filtered)) : undefined,
      );
      const isAcross = ({ first, last }) =>
        ["2024-02-01", "2025-05-01"].some((edge) => first < edge && edge <= last);
      const hasGap =
        metrics.some((name) => name.includes(".")) && rowsOfDays(range, grain, calendar).some(isAcross);
      expect(warnings.map((text) => text.split(/ counts only|, so the target/)[0])).toEqual([
        ...metrics.filter((name) => filter && name === "emea_a_year_ago"),
        ...(hasGap ? ["Part of the period has no goal"] : []),
      ]);
    },
  );
  await fc.assert(property, { seed: Object.keys(FIGURES).indexOf(metric), numRuns: 4, endOnFailure: true });
});

const days = (first, last) => ({ first, last });
const everyone = () => true;

describe("comparing", () => {
  it.each([
    ["2024-07..2024-08", "previous", days("2024-05-01", "2024-06-30")],
    ["2025-02-28", "year", days("2024-02-28", "2024-02-28")],
    ["2025-02", "year", days("2024-02-01", "2024-02-29")],
    ["2024-11", "2024-03", days("2024-03-01", "2024-03-31")],
  ])("%s with %s", async (period, compare, earlier) => {
    const [row] = await shop.rowsOf({ metrics: ["gross", "customers"], period, compare });
    expect([row.gross_before, row.customers_before]).toEqual([
      FIGURES.gross(earlier, everyone),
      FIGURES.customers(earlier, everyone),
    ]);
  });

  it("sets the rows of a series beside those of another period, and names both", async () => {
    const { rows, about } = await shop.query({
      metrics: ["gross"],
      period: "2025-02",
      compare: "2024-02",
      grain: "day",
    });
    expect(rows.map(({ gross_before }) => gross_before)).toEqual(
      daysBetween("2024-02-01", "2024-02-28").map((day) => FIGURES.gross(days(day, day), everyone)),
    );
    expect(about.kinds.flatMap(([, { periodName }]) => periodName ?? [])).toEqual([
      "February 2025",
      "February 2024",
    ]);
  });
});

it("gives no figure for a period that has not begun", async () => {
  expect(await shop.rowsOf({ metrics: ["gross", "customers", "MAU", "opening"], period: "2027-05" })).toEqual(
    [{ gross: null, customers: null, MAU: null, opening: null }],
  );
});

it("takes last month for a figure that needs a period, and ends a window today", async () => {
  const { rows, about } = await shop.query({ metrics: ["churn"] });
  expect(rows).toEqual([{ churn: FIGURES.churn(days("2025-02-01", "2025-02-28"), everyone) }]);
  expect(about.dates[0]).toContain("last month");
  expect(await shop.rowsOf({ metrics: ["MAU", "stock"] })).toEqual([
    { MAU: FIGURES.MAU(days("", today), everyone), stock: stockIn(days("", today), everyone, everyone) },
  ]);
});

it("cuts the day on which the clocks go back into local hours", async () => {
  const rows = await shop.rowsOf({ metrics: ["gross"], period: "2024-11-03", grain: "hour" });
  const hourOf = (at) =>
    `${new Intl.DateTimeFormat("sv", { timeZone, dateStyle: "short", timeStyle: "short" }).format(at).replace(" ", "T").slice(0, 13)}:00`;
  const hours = Array.from({ length: 24 }, (_, hour) => `2024-11-03T${String(hour).padStart(2, "0")}:00`);
  const ofDay = within(sales, days("2024-11-03", "2024-11-03"), everyone);
  expect(rows).toEqual(
    hours.map((period) => ({ period, gross: money(ofDay.filter(({ at }) => hourOf(at) === period)) })),
  );
});

it("keeps money exact to the cent, however it is put together", async () => {
  const { total, rows } = await shop.query({
    metrics: ["ever"],
    by: ["account.region"],
    grain: "month",
    period: "2024",
  });
  expect(total).toEqual({ ever: FIGURES.ever(days("", "2024-12-31"), everyone) });
  expect(rows.map(({ ever }) => String(ever)).filter((text) => /\.\d{3}/.test(text))).toEqual([]);
});

it("groups by a key, shows its label and link, and keeps two of one name apart", async () => {
  const { rows, about } = await shop.query({
    metrics: ["gross"],
    by: ["account"],
    ignore_defaults: ["real"],
  });
  expect(rows.filter(({ account }) => account === "Shop 0")).toHaveLength(2);
  const sizes = accounts
    .map((account) => [account, money(sales.filter((sale) => sale.account === account))])
    .sort(([, a], [, b]) => b - a);
  expect(rows).toEqual(sizes.map(([{ name }, gross]) => ({ account: name, gross })));
  expect(new Map(about.kinds).get("account").links[0]).toBe(
    `https://crm.example/accounts/${sizes[0][0]._id}`,
  );

  const lowest = await shop.rowsOf({
    metrics: ["gross"],
    by: ["account"],
    ignore_defaults: ["real"],
    order: "lowest",
    limit: 2,
  });
  expect(lowest).toEqual(rows.slice(-2).reverse());
  const [{ account: key }] = await shop.rowsOf(
    { metrics: ["gross"], by: ["account"], ignore_defaults: ["real"] },
    { fields: ["accounts.name"] },
  );
  expect(key).toBe(sizes[0][0]._id);
});

it("says when a top few cut through a tie, and states the filter", async () => {
  const { about } = await shop.query({
    metrics: ["buyers"],
    by: ["account"],
    limit: 3,
    filter: { state: "paid", "account.region": { $ne: "NA" } },
  });
  expect(about.basis[0]).toBe("Only where state is paid and region is not NA.");
  expect(about.basis.at(-1)).toMatch(/^\d+ of those have the same figure as the last one shown/);
});

it("reads a collection once for a formula of its metrics, and for every day of a window", async () => {
  const { db, commands } = watched(billing);
  const spied = metricsOn(main, DEFINITIONS, { ...options, others: new Map([["billing", db]]) });
  await spied.query({ metrics: ["gross"], period: "2024" });
  for (const input of [
    { metrics: ["margin", "ytd"], compare: "year" },
    { metrics: ["stickiness"], grain: "day" },
    { metrics: ["slow"] },
  ]) {
    commands.length = 0;
    await spied.query({ ...input, period: "2025-02" });
    expect(commands.filter(({ aggregate }) => aggregate)).toHaveLength(1);
  }
});

it("never puts all of a percentile's values in one document", async () => {
  const { db, commands } = watched(billing);
  const spied = metricsOn(main, DEFINITIONS, { ...options, others: new Map([["billing", db]]) });
  await spied.query({ metrics: ["slow"], period: "2024" });
  const { pipeline } = commands.findLast(({ aggregate }) => aggregate);
  const sizes = (await billing.collection("sales").aggregate(pipeline).toArray()).map(
    ({ slow }) => slow.length,
  );
  expect(Math.max(...sizes)).toBeLessThan(sizes.reduce((sum, size) => sum + size) / 2);
});

it("offers a formula only the dimensions that all its metrics list, and warns of another", async () => {
  const { drivers, metrics, finding } = await shop.explain({ metric: "churn", period: "2024-11" });
  expect(new Set(drivers.map(({ dimension }) => dimension))).toEqual(new Set(["account.region"]));
  const [october, november] = [days("2024-10-01", "2024-10-31"), days("2024-11-01", "2024-11-30")];
  expect(metrics.find(({ metric }) => metric === "opening")).toMatchObject({
    before: FIGURES.opening(october, everyone),
    after: FIGURES.opening(november, everyone),
  });
  expect(finding).toMatch(/opening went from \d+ to \d+/i);
  expect((await shop.query({ metrics: ["churn"], by: ["days"] })).about.warnings).toMatchObject([
    { code: "one-sided-split" },
  ]);
});

it.each(Object.keys(FIGURES))("explains a change in %s", async (metric) => {
  const { before, after } = await shop.explain({ metric, period: "2024-11", by: ["account.region"] });
  const expected = [days("2024-10-01", "2024-10-31"), days("2024-11-01", "2024-11-30")].map((row) =>
    FIGURES[metric](row, everyone, everyone),
  );
  expect(rounded([before, after])).toEqual(rounded(expected));
});

it("withholds a converted figure for want of a rate, with the count", async () => {
  const sold = await freshDb({
    sales: ["2023-01-05", "2023-02-05", "2024-05-05"].map((day) => ({
      accountId: 0,
      at: new Date(`${day}T12:00Z`),
      amount: 1,
      currency: "EUR",
    })),
  });
  const early = metricsOn(main, DEFINITIONS, { ...options, others: new Map([["billing", sold]]) });
  expect(await early.errorOf({ metrics: ["converted"] })).toContain(
    "2 documents of billing.sales have no rate.usd",
  );
  expect(await early.rowsOf({ metrics: ["converted"], period: "2024" })).toEqual([
    { converted: rates.find(({ code, month }) => code === "EUR" && month === "2024-05-01").usd },
  ]);
});

it("applies a factor behind a reference after grouping, and withholds if it is a rate that is missing", async () => {
  const db = await freshDb({
    lines: [
      ["a", 2, "EUR"],
      ["a", 3, "EUR"],
      ["b", 1, "EUR"],
      ["gone", 9, "JPY"],
    ].map(([sku, quantity, currency]) => ({ sku, quantity, currency, orderId: quantity % 2 })),
    products: [
      { _id: "a", price: 10 },
      { _id: "b", price: 7 },
    ],
    orders: [
      { _id: 0, at: new Date("2025-01-05T12:00Z") },
      { _id: 1, at: new Date("2025-02-05T12:00Z") },
    ],
    fx: [{ _id: "EUR", usd: 2 }],
  });
  const { query, errorOf } = metricsOn(
    db,
    `collections: { lines: { fields: { sku: { references: products, as: product }, orderId: { references: orders, as: order }, currency: { references: fx, as: rate } } } }
metrics:
  goods: { collection: lines, value: { $sum: { $multiply: [$quantity, $product.price] } }, time: order.at }
  typical: { collection: lines, value: { $avg: $product.price }, time: order.at }
  dollars: { collection: lines, value: { $sum: { $multiply: [$quantity, $rate.usd] } } }`,
    { now },
  );
  const { rows, about } = await query({ metrics: ["goods", "typical"], grain: "month" });
  expect(rows).toEqual([
    { period: "2025-01-01", goods: 20, typical: 10 },
    { period: "2025-02-01", goods: 37, typical: 8.5 },
  ]);
  expect(about.basis).toEqual(["1 document of lines has no product.price: left out."]);
  expect((await query({ metrics: ["goods"], period: "2025-02" })).rows).toEqual([{ goods: 37 }]);
  expect(await errorOf({ metrics: ["dollars"] })).toContain("1 document of lines has no rate.usd");
});

it.each([
  [{ metrics: ["revenue.target"], by: ["state"] }, 'goal has no dimension or field "state"'],
  [{ metrics: ["revenue.targte"] }, 'Did you mean "target"?'],
  [{ metrics: ["gross"], period: "2024", compare: "then" }, "is not a period"],
])("refuses %j", async (input, reason) => expect(await shop.errorOf(input)).toContain(reason));

it.each([
  [{ collections: ["rates"] }, "converted"],
  [{ fields: ["rates.usd"] }, "converted"],
  [{ fields: ["billing.sales.state"] }, "first_payers"],
  [{ fields: ["accounts.region"] }, "emea_a_year_ago"],
  [{ fields: ["plans.until"] }, "churn"],
  [{ collections: ["targets"] }, "revenue.attainment"],
])("under %j does not offer %s", async (hide, metric) => {
  expect(await shop.errorOf({ metrics: [metric] }, hide)).toMatch(
    /^No metric named|has no part "attainment"\.$/,
  );
});
