import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, it, vi } from "vitest";
import { replyTableOf } from "../../src/chat/port/reply.js";
import { readQuestion } from "../../src/metrics/reading/read.js";
import { sampleQuestions } from "../../src/metrics/reading/suggestions.js";
import { tableOf } from "../../src/mongo/run/table.js";
import { checkDefinitions } from "../../src/onboarding/check-definitions.js";
import { chartObstacle } from "../../src/render/chart/chart.js";
import { SAMPLE_DEFINITIONS_FILE } from "../../src/sample/definitions.js";
import { sampleExamples } from "../../src/sample/examples.js";
import { ensureSample } from "../../src/sample/shop.js";
import { metricsOn } from "../metrics/support.js";
import { freshDb } from "../support/mongo.js";

const timeZone = "Asia/Tokyo";
const now = new Date("2031-03-12T09:30:00Z");
const examples = sampleExamples(timeZone);

let shop;
let mango;
beforeAll(async () => {
  vi.useFakeTimers({ toFake: ["Date"], now, shouldAdvanceTime: true });
  shop = await freshDb();
  await ensureSample(shop, now);
  mango = metricsOn(shop, readFileSync(SAMPLE_DEFINITIONS_FILE, "utf8"), { timeZone, now });
});
afterAll(() => void vi.useRealTimers());

async function answerTo(words) {
  const { request } = examples.find(({ question }) => question.includes(words));
  const { data, error } = await mango.call("run_mql", request);
  expect(error).toBeUndefined();
  return data;
}

it.each(examples)("answers $question with rows that can be replayed", async ({ question }) => {
  const answer = await answerTo(question);
  expect(answer).toMatchObject({ truncated: false, doubts: [] });
  expect(answer.rows.length).toBeGreaterThan(0);
});

it.each(examples.filter(({ request }) => request.show.chart))("charts $question", async ({ question }) => {
  const table = replyTableOf(tableOf(await answerTo(question)), timeZone);
  expect(table.chart).toBeDefined();
  expect(await chartObstacle(table)).toBeUndefined();
});

it("counts whole weeks and months on the team's clocks", async () => {
  const between = (from, to) => ({
    $gte: new Date(`${from}T00:00+09:00`),
    $lt: new Date(`${to}T00:00+09:00`),
  });
  const count = (collection, filter) => shop.collection(collection).countDocuments(filter);

  expect((await answerTo("shipped last week")).rows).toEqual([
    { "Orders shipped": await count("orders", { shippedAt: between("2031-03-03", "2031-03-10") }) },
  ]);

  const months = (await answerTo("revenue by month")).rows;
  expect(months).toHaveLength(12);
  expect(months.at(-1)).toMatchObject({
    Month: "2031-02",
    Orders: await count("orders", {
      status: { $ne: "cancelled" },
      placedAt: between("2031-02-01", "2031-03-01"),
    }),
  });

  const weeks = (await answerTo("signed up each week")).rows;
  expect(weeks).toHaveLength(12);
  expect(weeks.at(-1)).toEqual({
    Week: "2031-W10",
    Customers: await count("customers", { signedUpAt: between("2031-03-03", "2031-03-10") }),
  });
});

it("suggests revenue by region first, and answers it with no model", async () => {
  const [question] = await sampleQuestions(mango);
  expect(question).toBe("Revenue by region last month");
  const rows = await mango.rowsOf((await readQuestion(question, mango)).calls[0].input);
  expect(rows.map(({ region }) => region)).toEqual(["Americas", "Europe", "Asia-Pacific"]);
});

it("has one incident to find, and names where it lies", async () => {
  const { data } = await mango.call("find_unusual", {});
  const rates = data.unusual.filter(({ driver }) => driver?.value === "card");
  expect(rates.length).toBeGreaterThan(0);
  expect(new Set(data.unusual.map(({ metric }) => metric))).toEqual(new Set(["payment_failure_rate"]));
});

it("has definitions that pass mango check, and a revenue that agrees with its verified question", async () => {
  expect((await checkDefinitions(mango.database)).findings).toEqual([]);
  const verified = (await answerTo("revenue by month")).rows.map(({ Revenue }) => Number(Revenue));
  const rows = await mango.rowsOf({ metrics: ["revenue"], period: "last 12 months", grain: "month" });
  expect(rows.map(({ revenue }) => revenue)).toEqual(verified);
});

it.each([
  "how many orders did we get yesterday?",
  "top 5 products by units sold",
  "sales this month vs last month",
  "weekly signups from France",
  "how many customers do we have",
  "top 10 customers by revenue",
  "AOV by country this year",
  "Europe revenue in November",
  "payment failure rate excluding card",
  "stock by category",
])("answers a newcomer's %j with no model", async (question) => {
  const { calls } = await readQuestion(question, mango);
  expect((await mango.rowsOf(calls[0].input)).length).toBeGreaterThan(0);
});
