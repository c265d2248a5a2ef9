import { expect, it } from "vitest";
import { driversOf } from "../../src/metrics/series/drivers.js";
import { freshDb } from "../support/mongo.js";
import { metricsOn } from "./support.js";

const parts = (movements) =>
  Object.entries(movements).map(([value, [before, after, was = 0, is = was]]) => ({
    value,
    before,
    after,
    weights: [was, is],
  }));
const sumOf = (items, key) => items.reduce((sum, item) => sum + item[key], 0);
function explain(movements) {
  const all = parts(movements);
  return driversOf(
    { before: sumOf(all, "before"), after: sumOf(all, "after") },
    new Map([["d", all]]),
    "sum",
  );
}

it.each([
  ["a fall", { large: [1000, 900], small: [100, 10] }, "small"],
  ["a rise", { large: [1000, 1100], small: [100, 190], shrinking: [300, 200] }, "small"],
  ["a new group", { old: [100, 110], new: [0, 50] }, "new"],
  ["a start from nothing", { a: [0, 10], b: [0, 90] }, "b"],
])("leads with what moved most beyond its share in %s", (_kind, movements, leader) => {
  const { drivers, standsOut } = explain(movements);
  expect([drivers[0].value, standsOut]).toEqual([leader, true]);
});

it.each([
  [{ a: [1000, 800], b: [100, 81] }],
  [{ a: [100, 50], b: [100, 150] }],
  [{ a: [1000, 1002], b: [1000, 999] }],
])("finds that nothing stands out in %j", (movements) => expect(explain(movements).standsOut).toBe(false));

it("leaves out a dimension whose one value repeats the whole", () => {
  const dimensions = new Map([
    ["region", parts({ EMEA: [10, 30] })],
    ["plan", parts({ pro: [5, 25], free: [5, 5] })],
  ]);
  const { drivers } = driversOf({ before: 10, after: 30 }, dimensions, "sum");
  expect(drivers.map(({ value }) => value)).toEqual(["pro", "free"]);
});

it("does not let a few documents lead the change in an average", () => {
  const groups = parts({ rare: [50, 5, 2], common: [50, 40, 500], steady: [50, 50, 500] });
  expect(driversOf({ before: 50, after: 45 }, new Map([["d", groups]]), "rate").drivers[0].value).toBe(
    "common",
  );
});

it.each([
  ["a shift of mix", 91, 19, { a: [100, 100, 9, 1], b: [10, 10, 1, 9] }],
  ["a group that vanished", 505, 10, { a: [10, 10, 1, 1], b: [1000, null, 1, 0] }],
])("finds %s behind an average", (_kind, before, after, groups) => {
  const { drivers, standsOut } = driversOf({ before, after }, new Map([["d", parts(groups)]]), "rate");
  expect([drivers[0].value, standsOut]).toEqual(["b", true]);
});

const invoices = ["2026-01-10", "2026-02-10"].flatMap((day, isLater) =>
  Array.from({ length: 60 }, (_, at) => ({
    at: new Date(day),
    accountId: at % 20,
    method: at % 3 ? "card" : "transfer",
    total: 10.1,
  })).filter(({ accountId, method }) => !(isLater && accountId < 5 && method === "card")),
);
const accounts = Array.from({ length: 19 }, (_, _id) => ({ _id, region: _id < 5 ? 1 : 2 }));
const shop = metricsOn(
  await freshDb({ invoices, accounts }),
  `collections:
  accounts: { fields: { region: { values: { 1: EMEA, 2: NA } } } }
  invoices: { fields: { accountId: { references: accounts, as: account } } }
metrics:
  revenue: { collection: invoices, value: { $sum: $total }, time: at, dimensions: [method, accountId, account.region] }
  payers: { collection: invoices, distinct: accountId, time: at }
  per_payer: { ratio: [revenue, payers] }`,
  { now: new Date("2026-03-05") },
);

it("finds where a sum's change lies, with parts that add up and small values folded", async () => {
  const { before, after, drivers, finding } = await shop.explain({ metric: "revenue", period: "last month" });
  expect([before, after]).toEqual([606, 505]);
  expect(drivers[0]).toEqual({
    dimension: "account.region",
    value: 1,
    before: 151.5,
    after: 50.5,
    change: -101,
  });
  expect(finding).toBe("The fall lies most in EMEA (region). That is where it lies, not its cause.");
  for (const dimension of ["method", "accountId", "account.region"]) {
    expect(
      sumOf(
        drivers.filter((driver) => driver.dimension === dimension),
        "change",
      ),
    ).toBeCloseTo(-101);
  }
  expect(drivers.filter(({ dimension }) => dimension === "accountId")).toHaveLength(8);
  expect(drivers.at(-1).value).toBe("(13 others)");

  const within = await shop.explain({
    metric: "revenue",
    period: "last month",
    filter: { "account.region": "EMEA" },
  });
  expect(within.drivers[0]).toMatchObject({ dimension: "method", value: "card", after: 0 });
});

it("gives each group's own figures for a ratio and a distinct count, and says that they do not add up", async () => {
  const ratio = await shop.explain({ metric: "per_payer", period: "last month", by: ["account.region"] });
  expect(ratio.drivers[0]).toMatchObject({
    value: 1,
    before: expect.closeTo(30.3),
    after: expect.closeTo(10.1),
  });
  const count = await shop.explain({ metric: "payers", period: "last month", by: ["method"] });
  expect(count).toMatchObject({
    before: 20,
    after: 20,
    finding: expect.stringContaining("Nothing stands out"),
  });
  expect(count.drivers[0]).toMatchObject({ value: "card", before: 20, after: 15 });
  for (const { warnings } of [ratio, count]) expect(warnings.join()).toContain("do not add up");
});
