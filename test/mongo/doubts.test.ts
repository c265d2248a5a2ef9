import { beforeAll, expect, it } from "vitest";
import { freshDb } from "../support/mongo.js";
import { fixtureDb, fixtureHide, toolsOn } from "./support.js";

const match = ($match) => [{ $match }];
const expr = ($expr) => match({ $expr });
const total = (all) => ({ $group: { _id: null, all } });
const user = { $lookup: { from: "users", localField: "userId", foreignField: "_id", as: "u" } };
const joinUsers = ($match) => ({
  $lookup: { from: "users", let: { id: "$userId" }, pipeline: [{ $match }], as: "u" },
});
const since = (date) => expr({ $gte: ["$createdAt", date] });
const delivered = "$shipping.deliveredAt";

let shop;
let newYork;
beforeAll(async () => {
  const db = await fixtureDb();
  await db.collection("imports").insertMany([
    { amount: 5, rank: "9", sent: "12/01/2023", due: new Date("2024-01-15") },
    { amount: "7", rank: "10", sent: "01/15/2024", due: new Date("2024-01-16") },
    { amount: "n/a", rank: "100", sent: "02/03/2024", due: new Date("2024-01-17") },
  ]);
  await db.createCollection("drafts");
  shop = toolsOn(db, { hide: fixtureHide });
  newYork = toolsOn(db, { timeZone: "America/New_York" });
});

async function warningsOf(tools, collection, pipeline) {
  const { data, error } = await tools.aggregate(collection, ...pipeline);
  expect(error).toBeUndefined();
  return data.warnings;
}

it.each([
  [
    'Did you mean "shipping.country"',
    "orders",
    [{ $group: { _id: "$billing.country" } }, { $sort: { _id: 1 } }],
  ],
  ["$sum skips arrays", "orders", [total({ $sum: "$items.qty" })]],
  ["that are text", "imports", [total({ $sum: "$amount" })]],
  ["compares it whole", "orders", [user, ...expr({ $eq: ["$u.name", "Ada"] })]],
  ["ObjectId but logs.userId is String", "logs", [joinUsers({ $expr: { $eq: ["$_id", "$$id"] } })]],
  [
    "misses some",
    "users",
    [{ $lookup: { from: "events", localField: "_id", foreignField: "ref", as: "e" } }],
  ],
  ["has no documents", "drafts", match({ state: "new", owner: "Ada" })],
  ["missing or null", "orders", expr({ $lt: [delivered, "2024-02-01"] })],
  [
    "missing or null",
    "orders",
    expr({ $lte: [{ $dateDiff: { startDate: "$createdAt", endDate: delivered, unit: "day" } }, 3] }),
  ],
  [
    "missing or null",
    "orders",
    expr({ $lte: [{ $divide: [{ $subtract: [delivered, "$createdAt"] }, 86_400_000] }, 3] }),
  ],
  ['write "$status"', "orders", expr({ $eq: ["status", "Shipped"] })],
  ["numbers as text", "imports", [{ $sort: { rank: -1 } }]],
  ["numbers as text", "imports", [total({ $max: "$rank" })]],
  ["dates as text", "imports", match({ sent: { $gte: "2024-01-01" } })],
  ["ordered by type", "events", [{ $sort: { at: -1 } }]],
  ["counted as two", "events", [{ $group: { _id: { who: "$ref" } } }]],
  ["all of that month", "logs", match({ day: { $lte: "2024-01" } })],
  ["no time of day", "logs", match({ day: { $gte: "2024-01-15T00:00:00Z" } })],
  ['Did you mean "02134"', "logs", match({ zip: 2134 })],
  ["mere data", "logs", [joinUsers({ name: "$$id" })]],
  ["mere data", "orders", match({ items: { qty: { $gt: 1 } } })],
  ["whole document", "orders", match({ shipping: { country: "Peru" } })],
  ["not an array", "orders", match({ shipping: { $elemMatch: { country: "Peru" } } })],
  ["another case", "orders", match({ status: { $regex: "^ship" } })],
  ["Unwind that first", "orders", [{ $unwind: "$items.qty" }]],
  ["runs only from", "orders", [{ $facet: { late: match({ createdAt: { $gte: "2030" } }) } }]],
])("one warning says %j on %s %j", async (advice, collection, pipeline) => {
  expect(await warningsOf(shop, collection, pipeline)).toEqual([expect.stringContaining(advice)]);
});

it.each([
  ["orders", [total({ $sum: { $sum: "$items.qty" } })]],
  ["orders", [{ $unwind: "$items" }, total({ $sum: "$items.qty" })]],
  ["orders", [total({ $sum: { $max: "$items.qty" } })]],
  ["orders", [user, ...expr({ $eq: [{ $first: "$u.name" }, "Ada"] })]],
  ["orders", [joinUsers({ $expr: { $eq: ["$_id", "$$id"] } })]],
  ["orders", expr({ $and: [{ $gte: [delivered, "2024-01-01"] }, { $lt: [delivered, "2024-02-01"] }] })],
  ["orders", match({ "shipping.deliveredAt": { $ne: null }, $expr: { $lt: [delivered, "2024-02-01"] } })],
  ["orders", expr({ $gt: [delivered, "$createdAt"] })],
  ["orders", [{ $group: { _id: "total", sum: { $sum: "$total" } } }]],
  ["orders", match({ status: { $in: ["Cancelled", "Canceled", "cancelled"] } })],
  ["orders", match({ status: { $regex: "^ship", $options: "i" }, _id: 2 })],
  ["orders", expr({ $ne: ["$status", []] })],
  ["logs", [{ $sort: { zip: 1, day: 1 } }]],
  ["events", [...match({ at: { $type: "date" } }), { $sort: { at: -1 } }]],
  ["events", [{ $group: { _id: { $toString: "$ref" } } }]],
  ["orders", [{ $group: { _id: { $month: "$createdAt" } } }]],
  ["orders", since({ $toDate: "2024-01-15" })],
  ["logs", match({ createdAt: { $gte: "2024-01-15" } })],
  ["logs", match({ zip: 10_001 })],
])("nothing is said of %s %j", async (collection, pipeline) => {
  expect(await warningsOf(shop, collection, pipeline)).toEqual([]);
});

it.each([
  ["orders", [{ $group: { _id: { $month: "$createdAt" } } }], ["works in UTC"]],
  ["orders", [{ $set: { day: { $dateTrunc: { date: "$createdAt", unit: "day" } } } }], ["works in UTC"]],
  ["orders", [{ $group: { _id: { $month: { date: "$createdAt", timezone: "America/New_York" } } } }], []],
  ["orders", since({ $toDate: "2024-01-15" }), ["$toDate reads"]],
  ["orders", since({ $convert: { input: "2024-01-15 09:00", to: "date" } }), ["$convert reads"]],
  ["orders", since({ $dateFromString: { dateString: "2024-01-15" } }), ["$dateFromString reads"]],
  ["orders", since({ $dateFromParts: { year: 2024, month: 1, day: 15 } }), ["$dateFromParts reads"]],
  ["orders", since({ $dateFromParts: { year: 2024, timezone: "America/New_York" } }), []],
  ["orders", since({ $toDate: "2024-01-15T00:00:00Z" }), []],
  ["logs", match({ createdAt: { $gte: "2024-01-15" } }), ['"2024-01-15T05:00:00Z"']],
  ["logs", match({ createdAt: { $lt: "2024-07-01T09:00:00" } }), ['"2024-07-01T13:00:00Z"']],
  ["logs", match({ createdAt: { $gte: "2024-01-15T05:00:00Z" } }), []],
  ["logs", match({ day: { $gte: "2024-01-15" } }), []],
  ["imports", [{ $group: { _id: { $month: "$due" } } }], []],
  ["imports", match({ due: "2024-01-15" }), []],
  ["imports", match({ due: "2024-01-15T00:00:00Z" }), []],
])("in New York, %s %j warns of %j", async (collection, pipeline, advice) => {
  expect(await warningsOf(newYork, collection, pipeline)).toEqual(
    advice.map((text) => expect.stringContaining(text)),
  );
});

it("finds the spelling of a value that is too rare for the sample", async () => {
  const db = await freshDb({ payments: Array.from({ length: 200 }, () => ({ kind: "Paid" })) });
  const tools = toolsOn(db);
  expect(await warningsOf(tools, "payments", match({ kind: "Paid" }))).toEqual([]);
  await db.collection("payments").insertOne({ kind: "Refunded" });
  expect(await warningsOf(tools, "payments", match({ kind: "refunded" }))).toEqual([
    expect.stringContaining('Did you mean "Refunded"'),
  ]);
});

it.each([["$$NOW"], ["$createdAt"], [{ $dateSubtract: { startDate: "$$NOW", unit: "day", amount: 7 } }]])(
  "the expression %j is refused as the bound of a filter",
  async ($gte) => {
    expect((await shop.aggregate("orders", ...match({ createdAt: { $gte } }))).error).toContain("Use $expr");
  },
);
