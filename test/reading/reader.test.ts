import { beforeAll, expect, it } from "vitest";
import { likelyFollowUps, nearestQuestions } from "../../src/metrics/reading/suggestions.js";
import { COMPANIES } from "./companies.js";
import { readerOf, shorthandOf } from "./support.js";

let market;
beforeAll(async () => void (market = await readerOf(COMPANIES.market)));
const showOf = async (wording) => (await market.read(wording)).calls[0].input.show;

it.each([
  ["whats revenu for nov 2025", "Revenue in November 2025"],
  ["top 3 customers by MRR >> only EMEA", "Top 3 accounts by MRR for EMEA"],
  ["revenue from vip customers excluding card by month", "Revenue for vip accounts excluding card by month"],
  ["signups September vs October", "Signups in October vs September"],
  [
    "EMEA and APAC revenue last month vs last year",
    "Revenue for EMEA and APAC by region last month vs a year earlier",
  ],
  ["my pipeline", "Pipeline for my deals"],
  ["why did MRR drop last month", "Change in MRR last month"],
])("titles %j as %j", async (wording, title) => {
  expect((await showOf(wording)).title).toBe(title);
});

it("names a segment in place of what it narrows", async () => {
  const { read } = await readerOf(COMPANIES.shop);
  expect((await read("large orders last month")).calls[0].input.show.title).toBe("Large orders last month");
});

it.each([
  ["revenue by month", { kind: "line", x: "period", y: ["revenue"] }],
  ["revenue by method by week", { kind: "line", x: "period", y: ["revenue"], series: "method" }],
  ["revenue by method last month", { kind: "bar", x: "method", y: ["revenue", "revenue_before"] }],
  ["revenue and signups by month", undefined],
  ["revenue today", undefined],
])("charts %j", async (wording, chart) => {
  expect((await showOf(wording)).chart).toEqual(chart);
});

it.each([
  ["a metric that reads a hidden field", "refunds", { fields: ["invoices.refunded"] }],
  ["a hidden dimension", "revenue by method", { fields: ["invoices.method"] }],
  ["a value of a hidden dimension", "EMEA revenue", { fields: ["organizations.region"] }],
  ["a hidden label", "revenue for Globex", { fields: ["organizations.name"] }],
  ["a segment that reads a hidden field", "vip revenue", { fields: ["organizations.tags"] }],
  [
    "a value of withheld rows",
    "APAC revenue",
    { rows: [{ collections: "organizations", filter: { region: "EMEA" } }] },
  ],
  [
    "a withheld record",
    "revenue for Globex",
    { rows: [{ collections: "organizations", filter: { region: "EMEA" } }] },
  ],
])("takes %s for an unknown word", async (_what, wording, hide) => {
  expect((await market.read(wording)).calls).toBeDefined();
  const miss = await market.read(wording, hide);
  expect(miss.unknown).toEqual([expect.stringMatching(/^(refunds|method|EMEA|APAC|Globex|vip)$/)]);
  expect((await nearestQuestions(miss, market.askingUnder(hide))).join()).not.toContain(miss.unknown[0]);
});

it("offers the nearest questions that would work, and the likeliest follow-ups", async () => {
  const miss = await market.read("net revenue by method in October");
  expect(miss.unknown).toEqual(["net"]);
  expect((await nearestQuestions(miss, market.askingUnder({})))[0]).toBe("Revenue by method October");
  const followUpsOf = async (wording) => likelyFollowUps(await market.read(wording), market.askingUnder({}));
  expect(await followUpsOf("revenue last month")).toEqual([
    "By region",
    "Why?",
    "By month",
    "Who is behind this?",
  ]);
  expect(await followUpsOf("open tickets by priority")).toEqual([
    "Top 10 by account",
    "Who is behind this?",
    "Top 10 by agent",
  ]);
  expect(await followUpsOf("MRR bridge")).toEqual(expect.arrayContaining(["Who churned?", "Who upgraded?"]));
  expect(await followUpsOf("activation")).toContain("Who stalled at logins?");
});

it("looks a value up among many, and loads none of the others", async () => {
  const cities = Array.from({ length: 2000 }, (_, at) => ({ city: `Town ${at}x`, n: 1 }));
  const { db, read } = await readerOf({
    definitions: "metrics: { visits: { collection: visits, value: { $sum: $n }, dimensions: [city] } }",
    data: { visits: [...cities, { city: "São Paulo", n: 1 }] },
  });
  await read("visits");
  await db.command({ profile: 2 });
  expect(shorthandOf(await read("visits in sao paulo"))).toBe('visits {"city":"São Paulo"}');
  expect(shorthandOf(await read("visits by city"))).toBe("visits by city");
  await db.command({ profile: 0 });
  const queries = await db
    .collection("system.profile")
    .find({ ns: /visits$/ })
    .toArray();
  expect(queries).toHaveLength(1);
  expect(queries[0].responseLength).toBeLessThan(500);
});

it.each([
  ["volume last month", "a name of two metrics"],
  ["orders today", "a name that is also a metric and a period"],
  ["orders by name", "a name of two dimensions"],
  ["orders by year", "a dimension that is also a grain"],
  ["contacts", "a collection's name, one slip from a metric's"],
])("leaves %j to the model: %s", async (wording) => {
  const { read } = await readerOf({
    definitions: `metrics:
      orders: { synonyms: [volume], collection: a, value: { $sum: 1 }, time: at, dimensions: [year, owner.name, payer.name] }
      contracts: { synonyms: [volume, orders today], collection: a, value: { $sum: $n }, time: at }`,
    data: { a: [], contacts: [] },
  });
  expect(shorthandOf(await read("orders by owner name"))).toBe("orders by owner.name");
  expect(shorthandOf(await read(wording))).toBe("-");
});

it.each([
  ["revenue through November", "-"],
  ["revenue over last year", "-"],
  ["revenue over the last 3 months", "revenue @last 3 months"],
  ["revenue in EUR", "-"],
  ["USD revenue last month", "-"],
  ["revenue last month >> in EUR", "-"],
  ["revenue last month >> only EUR", 'revenue @last month {"currency":"EUR"}'],
  ["revenue excluding EUR", 'revenue {"currency":{"$ne":"EUR"}}'],
  ["revenue in currency EUR", 'revenue {"currency":"EUR"}'],
  ["highest priority tickets", "-"],
  ["top 2 regions revenue", "revenue by account.region top 2"],
  ["ticket 2025", "-"],
  ["tickets 2025", "tickets @2025"],
  ["revenue ytd last year", "-"],
  ["revenue ytd last month", "revenue_ytd @last month"],
  ["MAU last month", "MAU @last month"],
  ["MAU last quarter", "MAU @last quarter /week"],
  ["MAU Q3 vs Q2", "-"],
  ["MRR from January to June", "MRR @January to June /month"],
  ["customers since March", "customers @since March /month"],
  ["revenue by vip", "-"],
  ["ios only active users", "-"],
  ["active users >> only ios", 'active_users {"platform":"ios"}'],
  ["compare revenue October to November", "-"],
  ["why did revenue drop from October to November", "-"],
  ["why did revenue drop from last month", "-"],
  ["why did revenue drop since October", "-"],
  ["revenue last year >> only November", "-"],
  ["revenue last year >> and last month?", "revenue @last month"],
  ["revenue in March >> in 2025", "-"],
  ["revenue excluding EMEA >> and APAC", "-"],
  ["revenue excluding EMEA >> only APAC", 'revenue {"account.region":"APAC"}'],
  ["top 3 customers by revenue >> break that down by region", "-"],
])("tells %j from its near neighbours", async (wording, reading) => {
  expect(shorthandOf(await market.read(wording))).toBe(reading);
});
