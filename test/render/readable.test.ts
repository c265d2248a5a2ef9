import { Decimal128, Long } from "mongodb";
import { describe, expect, it } from "vitest";
import { readableFields, readablePivot, readableRows } from "../../src/render/table/readable.js";
import { FIGURE, KEY, rowsOf, tableFrom, TOTAL } from "./support.js";

const USD = { format: "USD" };
const PERCENT = { format: "percent" };

it.each([
  ["revenue", 122283335.875421, {}, "122,283,335.88"],
  ["orders", 1234567, {}, "1,234,567"],
  ["count", 2026, TOTAL, "2,026"],
  ["total", new Decimal128("1234567890123456789.505"), {}, "1,234,567,890,123,456,789.51"],
  ["total", Long.fromString("9007199254740993"), {}, "9,007,199,254,740,993"],
  ["total", -1234.5, USD, "-$1,234.50"],
  ["total", 1234.5, { format: "JPY" }, "¥1,235"],
  ["total", 0.5, USD, "$0.50"],
  ["total", 0.0004, USD, "$0.0004"],
  ["rate", 0.25, PERCENT, "25%"],
  ["rate", 0.9999, PERCENT, "99.99%"],
  ["rate", 0.00002, PERCENT, "0.002%"],
  ["mean", 0.000012345, {}, "0.0000123"],
  ["mean", -3e-12, {}, "-3E-12"],
  ["mean", 0.3, { format: "integer" }, "0.3"],
  ["mean", NaN, {}, "NaN"],
  ["mean", null, FIGURE, "—"],
  ["plan", null, KEY, "(none)"],
  ["founded", 1998, {}, "1998"],
  ["accountNumber", 12345678, {}, "12345678"],
  ["customer_id", 12345678, {}, "12345678"],
  ["_id", 12345678, {}, "12345678"],
  ["tenant", 12345678, KEY, "12345678"],
  ["serial", 12345678, { format: "id" }, "12345678"],
  ["paid", 12345678, {}, "12,345,678"],
  ["revenuePerAccount", 1234567, FIGURE, "1,234,567"],
  ["revenuePerAccount", 12345.678, FIGURE, "12,345.68"],
  ["lastYear", 12345.678, {}, "12,345.68"],
  ["top", 12345678, { role: "figure", storedAs: "accountNumber" }, "12345678"],
  ["lat", 59.913868, {}, "59.913868"],
  ["status", 2, { labels: [["2", "active"]] }, "active"],
  ["at", new Date("2026-03-01T10:00:05.120Z"), {}, "2026-03-01 05:00:05"],
  ["at", 1772359200, { stored: "unix_seconds" }, "2026-03-01 05:00"],
  ["at", new Date("2026-03-01"), { stored: "utc_day" }, "2026-03-01"],
  ["period", "2026-03-01", { grain: "month", partial: ["2026-03-01"] }, "2026-03 (partial)"],
  ["tags", ["a, b", "c"], {}, "a, b; c"],
  ["tags", [], {}, "(empty)"],
  [
    "items",
    [
      { sku: "a", qty: 1 },
      { sku: "b", qty: 2 },
    ],
    {},
    "sku: a, qty: 1; sku: b, qty: 2",
  ],
  ["payload", '{"a":1}', {}, '{"a":1}'],
])("writes %s of %s, with %j, as %s", (name, value, kind, text) => {
  const table = tableFrom([{ other: 1, [name]: value }], { [name]: kind }, { timeZone: "America/New_York" });
  expect(readableRows(table).rows[0][1]).toBe(text);
});

it("follows the model's format where the definitions have none, and keeps the cells exact", () => {
  const show = { title: "T", formats: { a: "EUR", b: "EUR" } };
  const table = tableFrom([{ a: 1.234, b: 1.234 }], { a: USD }, { show });
  expect(readableRows(table).rows).toEqual([["$1.23", "€1.23"]]);
  expect(table.rows).toEqual([[1.234, 1.234]]);
});

it("has no heading _id", () => {
  const headings = (row, kinds = {}) => readableRows(tableFrom([row], kinds)).columns;
  expect(headings({ _id: 1, owner: { _id: 2 } })).toEqual(["id", "owner.id"]);
  expect(headings({ _id: "NO" }, { _id: KEY })).toEqual(["group"]);
  expect(headings({ _id: { plan: "pro", year: 2026, month: 3 } })).toEqual(["plan", "month"]);
});

it.each([
  [112.5, 100, USD, "▲ 12.5% from $100.00"],
  [10_008, 10_000, TOTAL, "▲ 0.08% from 10,000"],
  [0, 40, TOTAL, "▼ 100% from 40"],
  [5, 0, TOTAL, "▲ 5 from 0"],
  [-5, -10, TOTAL, "▲ 5 from -10"],
  [0.25, 0.2, PERCENT, "▲ 5 points from 20%"],
  [0.1 + 0.2, 0.3, {}, "no change from 0.30"],
  [7, null, {}, undefined],
])("gives the change to %s from %s", (now, before, kind, change) => {
  const table = tableFrom([{ now, before }], { now: kind, before: { earlierOf: "now" } });
  expect(readableFields(table).map((field) => field.change)).toEqual([change]);
});

it("has a column for the change, beside the earlier figure", () => {
  const rows = [
    { plan: "pro", n: 3, was: 2 },
    { plan: "new", n: 1, was: null },
  ];
  const table = tableFrom(rows, { n: { heading: "Seats" }, was: { earlierOf: "n" } });
  expect(readableRows(table)).toMatchObject({
    columns: ["plan", "Seats", "Seats before", "Change"],
    rows: [
      ["pro", "3", "2", "▲ 50%"],
      ["new", "1", "—", "—"],
    ],
  });
});

describe("a pivot", () => {
  const kinds = { plan: KEY, month: KEY, n: TOTAL };
  const grid = rowsOf(9, (n) => ({ plan: "abc"[n % 3], month: `2026-0${[2, 1, 3][Math.floor(n / 3)]}`, n }));

  it("has time downwards and in order, and a count of 0 where there is no row", () => {
    expect(readablePivot(tableFrom(grid.slice(0, 8), kinds))).toMatchObject({
      columns: ["month", "a", "b", "c"],
      rows: [
        ["2026-01", "3", "4", "5"],
        ["2026-02", "0", "1", "2"],
        ["2026-03", "6", "7", "0"],
      ],
    });
  });

  it("has no average where there is no row", () => {
    expect(readablePivot(tableFrom(grid.slice(0, 8), { ...kinds, n: FIGURE })).rows[2][3]).toBe("—");
  });

  it("has the largest first, so that a narrow screen loses the smallest", () => {
    const rows = grid.map((row, n) => ({ ...row, plan: "bac"[n % 3] }));
    expect(readablePivot(tableFrom(rows, kinds)).columns).toEqual(["month", "c", "a", "b"]);
  });

  it.each([
    ["a ranking", grid.slice(0, 7).toReversed()],
    ["a pair that repeats", [...grid, grid[0]]],
    ["mostly holes", rowsOf(8, (n) => ({ plan: `p${n % 2}`, month: `m${n}`, n }))],
    ["a second figure", grid.map((row) => ({ ...row, more: 1 }))],
  ])("is not made of %s", (_, rows) => {
    expect(readablePivot(tableFrom(rows, kinds))).toBeUndefined();
  });
});
