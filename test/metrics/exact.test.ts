import fc from "fast-check";
import { Decimal128, ObjectId } from "mongodb";
import { beforeAll, expect, it } from "vitest";
import { freshDb } from "../support/mongo.js";
import { DAY, dayIn, daysBetween, firstDay, rounded, seeded, sum } from "./plain.js";
import { metricsOn } from "./support.js";

const now = new Date("2019-03-20T15:30:00Z");
const { random, pick } = seeded(11);
/** Often within hours of a New Year, a month's start or a change of the clocks. */
const moment = () =>
  Math.round(
    (random() < 0.5
      ? Date.parse(
          pick(["2018-01-01", "2018-03-11", "2018-11-04", "2018-12-31", "2019-02-01", "2019-02-17"]),
        ) +
        (random() - 0.5) * 2 * DAY
      : +now - random() * 500 * DAY) / 1000,
  ) * 1000;

const accounts = Array.from({ length: 30 }, (_, at) => ({
  _id: new ObjectId(at.toString(16).padStart(24, "a")),
  ...pick([{ region: "EMEA" }, { region: "NA" }, { region: "APAC" }, { region: null }, {}]),
  status: pick([1, 2]),
  ...(at % 10 === 0 && { isTest: true }),
}));
const sales = Array.from({ length: 500 }, () => ({
  account: random() < 0.1 ? undefined : pick(accounts),
  at: random() < 0.05 ? undefined : moment(),
  cents: random() < 0.05 ? undefined : Math.floor(random() * 100_000),
  method: pick(["card", "card", "transfer", undefined]),
  length: pick([undefined, Math.round(random() * 200) * DAY]),
}));
const stored = sales.map(({ account, at, cents, method, length }, index) => ({
  ...(account ? { tenantId: String(account._id) } : index % 2 && { tenantId: "f".repeat(24) }),
  ...(at && { at: new Date(at), ts: at / 1000, ...(length !== undefined && { until: at + length }) }),
  ...(cents !== undefined && { cents, amount: Decimal128.fromString((cents / 100).toFixed(2)) }),
  ...(method ? { method } : index % 2 && { method: null }),
}));
const payerOf = (sale) => stored[sales.indexOf(sale)].tenantId;

const collection = "billing.sales";
const definitionsWith = (calendar) => ({
  calendar,
  collections: {
    accounts: {
      defaults: { real: { filter: { isTest: { $ne: true } } } },
      fields: { status: { values: { 1: "trial", 2: "active" } } },
    },
    [collection]: {
      fields: {
        tenantId: { references: "accounts", as: "account", inherit: true },
        ts: { stored: "unix_seconds" },
        until: { stored: "unix_ms" },
        total: { expression: { $divide: ["$cents", 100] } },
      },
    },
  },
  metrics: {
    decimal: { collection, value: { $sum: "$amount" }, time: "at" },
    revenue: { collection, value: { $sum: "$total" }, time: "ts" },
    mean: { collection, value: { $avg: "$cents" }, time: "ts" },
    largest: { collection, value: { $max: "$cents" }, time: "at" },
    spread: { collection, value: { $stdDevPop: "$cents" }, time: "at" },
    payers: { collection, distinct: "tenantId", time: "ts" },
    methods: { collection, distinct: "method", time: "ts" },
    per_payer: { ratio: ["revenue", "payers"] },
    live: { collection, distinct: "tenantId", active: ["at", "until"] },
  },
});

const centsOf = (some) => some.flatMap(({ cents }) => cents ?? []);
const mean = (numbers) => (numbers.length > 0 ? sum(numbers) / numbers.length : null);
const distinct = (values) => new Set(values.filter(Boolean)).size;
const FIGURES = {
  decimal: (some) => sum(centsOf(some)) / 100,
  revenue: (some) => sum(centsOf(some)) / 100,
  mean: (some) => mean(centsOf(some)),
  largest: (some) => (centsOf(some).length > 0 ? Math.max(...centsOf(some)) : null),
  spread: (some) => {
    const middle = mean(centsOf(some));
    return middle === null ? null : Math.sqrt(mean(centsOf(some).map((cents) => (cents - middle) ** 2)));
  },
  payers: (some) => distinct(some.map(payerOf)),
  methods: (some) => distinct(some.map(({ method }) => method)),
  per_payer: (some) => (FIGURES.payers(some) ? FIGURES.revenue(some) / FIGURES.payers(some) : null),
};
const DIMENSIONS = {
  method: ({ method }) => method ?? null,
  "account.region": ({ account }) => account?.region ?? null,
  "account.status": ({ account }) => account?.status ?? null,
};
const FILTERS = [
  [undefined, () => true],
  [{ "account.status": "active" }, ({ account }) => account?.status === 2],
  [
    { "account.region": null, method: "card" },
    ({ account, method }) => !account?.region && method === "card",
  ],
  [
    { $or: [{ method: "transfer" }, { "account.region": "NA" }] },
    ({ account, method }) => method === "transfer" || account?.region === "NA",
  ],
];
const RANGES = [
  ["2017-12-20", "2018-01-10"],
  ["2018-03-01", "2018-03-31"],
  ["2018-10-28", "2018-11-06"],
  ["2018-12-25", "2019-02-20"],
];

let db;
let billing;
beforeAll(async () => {
  [db, billing] = await Promise.all([freshDb({ accounts }), freshDb({ sales: stored })]);
});

const SETTINGS = [
  ["UTC", { weekStarts: "monday", yearStarts: 1 }],
  ["America/Sao_Paulo", { weekStarts: "sunday", yearStarts: 2 }],
  ["America/New_York", { weekStarts: "monday", yearStarts: 4 }],
];
const requests = (metrics) =>
  fc.record({
    metrics,
    by: fc.subarray(Object.keys(DIMENSIONS), { maxLength: 2 }),
    filter: fc.constantFrom(...FILTERS),
    grain: fc.constantFrom(undefined, "day", "week", "month", "quarter", "year"),
    range: fc.option(fc.constantFrom(...RANGES), { nil: undefined }),
    lifted: fc.boolean(),
  });

function setUp(timeZone, calendar) {
  const { rowsOf } = metricsOn(db, definitionsWith(calendar), {
    now,
    timeZone,
    others: new Map([["billing", billing]]),
  });
  return {
    dayOf: dayIn(timeZone),
    ask: ({ filter: [filter], range, lifted, ...rest }) =>
      rowsOf({ ...rest, filter, period: range?.join(".."), ignore_defaults: lifted ? ["real"] : [] }),
  };
}

const chosen = ({ filter: [, matches], lifted }) =>
  sales.filter((sale) => (lifted || !sale.account?.isTest) && matches(sale));
const keyOf = (sale, by) => JSON.stringify(by.map((path) => [path, DIMENSIONS[path](sale)]));

it.each(SETTINGS)("gives the figures that plain JavaScript does, in %s", async (timeZone, calendar) => {
  const { ask, dayOf } = setUp(timeZone, calendar);
  const property = fc.asyncProperty(
    requests(fc.subarray(Object.keys(FIGURES), { minLength: 1, maxLength: 4 })),
    async (request) => {
      const { metrics, by, grain, range } = request;
      fc.pre(range !== undefined || grain !== "day");
      const some = chosen(request).filter(
        ({ at }) => at && (!range || (dayOf(at) >= range[0] && dayOf(at) <= range[1])),
      );
      const periodOf = ({ at }) => (grain ? firstDay(dayOf(at), grain, calendar) : null);
      const dated = some
        .flatMap(({ at }) => at ?? [])
        .sort((a, b) => a - b)
        .map(dayOf);
      const periods = grain
        ? new Set(
            daysBetween(...(range ?? [dated[0], dated.at(-1)])).map((day) => firstDay(day, grain, calendar)),
          )
        : [];
      const cells = new Map();
      for (const key of new Set(by.length > 0 ? some.map((sale) => keyOf(sale, by)) : ["[]"]))
        for (const period of grain ? periods : [null])
          cells.set(`${period} ${key}`, { period, key, members: [] });
      for (const sale of some) {
        const [period, key] = [periodOf(sale), keyOf(sale, by)];
        if (!cells.has(`${period} ${key}`)) cells.set(`${period} ${key}`, { period, key, members: [] });
        cells.get(`${period} ${key}`).members.push(sale);
      }
      const expected = [...cells.values()].map(({ period, key, members }) => ({
        ...(grain && { period }),
        ...Object.fromEntries([...JSON.parse(key), ...metrics.map((name) => [name, FIGURES[name](members)])]),
      }));

      const rows = await ask(request);
      expect(rows.map(rounded).sort()).toEqual(expected.map(rounded).sort());
      const order = rows.map(({ period }) => period ?? "none");
      expect(order).toEqual(order.toSorted());
    },
  );
  await fc.assert(property, {
    seed: timeZone.length,
    numRuns: 20,
    endOnFailure: true,
  });
});

it.each(SETTINGS)(
  "counts what was in force at each period's last instant, in %s",
  async (timeZone, calendar) => {
    const { ask, dayOf } = setUp(timeZone, calendar);
    const property = fc.asyncProperty(requests(fc.constant(["live"])), async (request) => {
      const { by, grain, range } = request;
      fc.pre(range !== undefined);
      const lastDays = new Map(
        daysBetween(...range).map((day) => [grain && firstDay(day, grain, calendar), day]),
      );
      const expected = [...lastDays].flatMap(([period, last]) => {
        const live = chosen(request).filter(
          ({ at, length }) => at && dayOf(at) <= last && (length === undefined || dayOf(at + length) > last),
        );
        return [...new Set(live.map((sale) => keyOf(sale, by)))].map((key) => ({
          period,
          ...Object.fromEntries(JSON.parse(key)),
          live: FIGURES.payers(live.filter((sale) => keyOf(sale, by) === key)),
        }));
      });
      const [got, wanted] = [await ask(request), expected].map((rows) =>
        rows
          .filter(({ live }) => live > 0)
          .map(rounded)
          .sort(),
      );
      expect(got).toEqual(wanted);
    });
    await fc.assert(property, {
      seed: timeZone.length,
      numRuns: 10,
      endOnFailure: true,
    });
  },
);
