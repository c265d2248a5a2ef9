import { describe, expect, it } from "vitest";
import { judge } from "../../src/metrics/unusual/judge.js";
import { shopSeries } from "../support/shop-series.js";

const unusualIn = (...judged) => judge(...judged).flatMap((verdict, at) => (verdict?.isUnusual ? at : []));
const daily = (values) =>
  values.map((value, day) => ({
    period: new Date(Date.UTC(2025, 0, 6 + day)).toISOString().slice(0, 10),
    value,
  }));
const repeated = (length, valueAt) => Array.from({ length }, (_, at) => valueAt(at));

describe("a generated shop", () => {
  it.each([
    ["day", 3],
    ["day", 3000],
    ["hour", 200],
  ])("by the %s at %i orders a day has at most one false alarm in 100 days", (grain, ordersADay) => {
    for (const series of Object.values(shopSeries({ grain, ordersADay, growth: 0.008, days: 220 })))
      expect(unusualIn(series, grain).length).toBeLessThanOrEqual(2);
  });

  it("has each day of a lost region found, and the range for the next incident no wider", () => {
    const lost = [70, 71, 72, 73, 74, 84];
    const shop = { ordersADay: 3000, days: 90 };
    const [calm, hit] = [
      shopSeries(shop),
      shopSeries({ ...shop, kept: (day) => (lost.includes(day) ? 0.6 : 1) }),
    ];
    expect(unusualIn(hit.orders, "day")).toEqual(lost);
    const [before, after] = [calm, hit].map(({ orders }) => judge(orders, "day")[84]);
    expect((after.high - after.low) / (before.high - before.low)).toBeLessThan(1.1);
  });

  it("has a lasting change taken as normal after three weeks", () => {
    const { orders } = shopSeries({ ordersADay: 3000, days: 120, kept: (day) => (day >= 70 ? 0.5 : 1) });
    expect(unusualIn(orders, "day")).toEqual(repeated(21, (at) => 70 + at));
  });

  it("has each row judged by the rows before it alone", () => {
    const { revenue } = shopSeries({ days: 60 });
    const later = daily([...revenue.map(({ value }) => value), -5e6, 0, 9e9]);
    expect(judge(later, "day").slice(0, 60)).toEqual(judge(revenue, "day"));
  });
});

it.each([
  ["a weekend's figure on a Monday", repeated(57, (day) => (day % 7 < 5 && day < 56 ? 500 : 100)), [56]],
  ["three events where there is usually one", [...repeated(56, () => 1), 3, 0], []],
  ["thirty where there is usually one", [...repeated(56, () => 1), 30], [56]],
  ["one sale among days with none", repeated(80, (day) => (day % 9 === 0 ? 49.5 + day : 0)), []],
  ["a loss in a series that crosses zero", [...repeated(56, (day) => ((day * 7) % 11) - 5), -90], [56]],
  [
    "a second burst among days with next to none",
    repeated(90, (day) => ([60, 61, 80].includes(day) ? 50 : Number(day === 0))),
    [60, 61, 80],
  ],
  ["the first day after a launch", [...repeated(56, () => 0), 400, 380], []],
])("judges %s", (_, values, found) => {
  expect(unusualIn(daily(values), "day")).toEqual(found);
});

it("finds a level's fall once, and not on each day that it stays down", () => {
  const values = repeated(80, (day) => 50_000 + 200 * Math.floor(day / 5) - (day >= 70 ? 9000 : 0));
  expect(unusualIn(daily(values), "day", { isLevel: true })).toEqual([70]);
});

it.each([
  [1, 0.7],
  [0, 0.3],
])("finds a share that leaves %i, within a range from 0 to 1", (usual, value) => {
  const { low, high, isUnusual } = judge(daily([...repeated(56, () => usual), value]), "day", {
    isShare: true,
  })[56];
  expect([isUnusual, low >= 0, high <= 1]).toEqual([true, true, true]);
});

it("soon stops marking a share that often leaves 100% by a little", () => {
  const values = repeated(200, (day) => (day > 30 && day % 6 === 0 ? 0.97 : 1));
  expect(unusualIn(daily(values), "day", { isShare: true }).length).toBeLessThanOrEqual(3);
});

it("gives no verdict with too little history, or with no value", () => {
  const verdicts = judge(daily([...repeated(20, () => 100), null]), "day");
  expect(verdicts.flatMap((verdict, day) => (verdict ? day : []))).toEqual([17, 18, 19]);
});
