import { DateTime } from "luxon";
import { expect, it } from "vitest";
import { parseDefinitions } from "../../src/definitions/parse.js";
import { readQuestion } from "../../src/metrics/question.js";

const definitions = parseDefinitions(`metrics:
  revenue: { synonyms: [sales, Net Income], collection: a, value: { $sum: $x }, time: at, dimensions: [account.region, account.status, status, paymentMethod, year, owner.name, account.name] }
  revenue_per_payer: { collection: a, value: { $avg: $x }, time: at }
  orders: { synonyms: [volume], collection: a, value: { $sum: 1 }, time: at }
  units: { synonyms: [volume, orders today], collection: a, value: { $sum: $n }, time: at }
  stock: { collection: b, value: { $sum: $n } }
`);
const read = (question) =>
  readQuestion(question, [...definitions.metrics.values()], definitions, DateTime.utc(2026, 5, 5));
const compared = (period) => ({ period, compare: "previous" });

it.each([
  ["revenue", { metrics: ["revenue"] }],
  [
    "What were our SALES  by region last month?",
    { metrics: ["revenue"], by: ["account.region"], ...compared("last month") },
  ],
  ["what is the net income for 2026-q1", { metrics: ["revenue"], ...compared("2026-Q1") }],
  ["Revenue per payer in 2025.", { metrics: ["revenue_per_payer"], ...compared("2025") }],
  [
    "revenue_per_payer by week last 12 weeks",
    { metrics: ["revenue_per_payer"], grain: "week", period: "last 12 weeks" },
  ],
  [
    "revenue by payment method 2026-01-01..2026-02-15",
    { metrics: ["revenue"], by: ["paymentMethod"], ...compared("2026-01-01..2026-02-15") },
  ],
  ["revenue by account.status", { metrics: ["revenue"], by: ["account.status"] }],
  ["What's our stock?", { metrics: ["stock"] }],
])("reads %j", (question, input) => {
  expect(read(question)).toEqual({ ...input, show: expect.anything() });
});

it.each([
  ["a word left over", "What was revenue in EMEA last month?"],
  ["a word left over", "revenue last month without refunds"],
  ["a word left over", "Why revenue?"],
  ["a word left over", "revenue in"],
  ["a near-synonym", "What was our turnover?"],
  ["a name of two metrics", "volume last month"],
  ["a name that is also a metric and a period", "orders today"],
  ["a name of two dimensions", "revenue by name"],
  ["a name of two dimensions", "revenue by status"],
  ["a dimension that is also a grain", "revenue by year"],
  ["another metric's dimension", "orders by region"],
  ["a period that does not exist", "revenue 2026-02-30"],
  ["a period that has not begun", "revenue in 2027"],
  ["a period for a figure of now", "stock last month"],
])("leaves %s to the model: %j", (_reason, question) => {
  expect(read(question)).toBeUndefined();
});

it("draws a series as a line, and groups as bars beside their earlier figures", () => {
  expect(read("orders by month").show).toEqual({
    title: "Orders by month",
    chart: { kind: "line", x: "period", y: ["orders"] },
  });
  expect(read("sales by region last month").show.chart).toEqual({
    kind: "bar",
    x: "account.region",
    y: ["revenue", "revenue_before"],
  });
  expect(read("sales today").show).toEqual({ title: "Revenue today" });
});
