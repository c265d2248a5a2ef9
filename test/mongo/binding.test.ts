import { Binary, DBRef, Decimal128, Long, ObjectId } from "mongodb";
import { beforeAll, describe, expect, it } from "vitest";
import { freshDb } from "../support/mongo.js";
import { fixtureDb, fixtureHide, toolsOn } from "./support.js";

const ADA = "65a000000000000000000001";
const turnAt = (now) => ({ turn: { id: "t", hide: {}, now: new Date(now) } });
const numbered = (field, values) => values.map((value, at) => ({ _id: at + 1, [field]: value }));

let shop;
beforeAll(async () => {
  shop = toolsOn(await fixtureDb(), { hide: fixtureHide });
});

describe("a filter", () => {
  it.each([
    ["orders", { createdAt: { $gt: "2024-01-31" } }, [5, 6, 7]],
    ["orders", { createdAt: { $ne: "2024-02-01" } }, [1, 2, 3, 4, 7]],
    ["orders", { createdAt: { $in: ["2024-02-01", "2024-01-15T12:00:00Z"] } }, [3, 5, 6]],
    ["orders", { createdAt: { $nin: ["2024-02-01", "2024-01"] } }, [1, 7]],
    ["orders", { createdAt: { $lte: "2024-02-01", $lt: "2024-01-01" } }, [1]],
    ["orders", { createdAt: { $gte: Date.UTC(2024, 2, 1) } }, [7]],
    ["orders", { createdAt: { $gte: 'ISODate("2024-03-01T00:00:00Z")' } }, [7]],
    // Order 3 has one item before that day and one after it.
    ["orders", { "items.shippedAt": "2024-02-02" }, [5]],
    [
      "orders",
      { "items.productId": { $all: ["65b000000000000000000001", "65b000000000000000000003"] } },
      [3],
    ],
    ["orders", { total: "19.99" }, [1, 5]],
    ["orders", { note: { $exists: "false" } }, [1, 5, 6, 7]],
    [
      "orders",
      { status: { $regex: { $regularExpression: { pattern: "^can", options: "" } }, $options: "i" } },
      [4],
    ],
    ["orders", { $expr: { $eq: ["$createdAt", "2024-02-01"] } }, [5, 6]],
    ["orders", { $expr: { $gte: ["2024-01-01", "$createdAt"] } }, [1, 2]],
    ["orders", { $expr: { $in: ["$userId", [ADA]] } }, [1, 2]],
    ["orders", { $expr: { $in: ["65b000000000000000000002", "$items.productId"] } }, [2, 6]],
    ["orders", { $expr: { $eq: [{ $multiply: ["$total", 2] }, 39.98] } }, [1, 5]],
    ["orders", { $expr: { $setIsSubset: [["65b000000000000000000002"], "$items.productId"] } }, [2, 6]],
    ["orders", { $expr: { $setIsSubset: [["$userId"], [ADA]] } }, [1, 2]],
    ["orders", { $expr: { $eq: [{ $max: "$items.shippedAt" }, "2024-02-03"] } }, [3]],
    ["orders", { $expr: { $eq: [{ $subtract: ["$createdAt", "2024-01-01"] }, 0] } }, [2]],
    [
      "orders",
      {
        $expr: { $eq: [{ $dateDiff: { startDate: "2024-01-01", endDate: "$createdAt", unit: "month" } }, 2] },
      },
      [7],
    ],
    ["orders", { $expr: { $in: ["$userId", { $literal: [ADA] }] } }, [1, 2]],
    [
      "orders",
      { $expr: { $in: ["$userId", [ADA, { $toObjectId: "65a000000000000000000004" }]] } },
      [1, 2, 6],
    ],
    [
      "orders",
      { $expr: { $eq: [{ $indexOfArray: ["$items.productId", "65b000000000000000000003"] }, 1] } },
      [3],
    ],
    ["orders", { $expr: { $gt: [{ $max: ["$createdAt", "2024-01-01"] }, "$createdAt"] } }, [1]],
    ["orders", { note: { $eq: { $out: "copy" } } }, []],
    ["orders", { userId: new ObjectId(ADA), createdAt: { $lt: new Date("2024-01-01") } }, [1]],
    ["orders", JSON.parse('{"__proto__": 1}'), []],
    ["events", { at: { $gte: "2024-01-01" } }, [1, 2]],
    ["events", { at: { $lte: "2024-01-12" } }, [1, 2, 3, 4]],
    ["events", { at: { $not: { $gte: { $date: "2024-01-01T00:00:00Z" } } } }, [3, 4, 5]],
    ["events", { $expr: { $gte: ["$at", "2024-01-01T00:00:00Z"] } }, [1, 2]],
    ["logs", { createdAt: { $gte: { $date: "2024-01-15T12:00:00Z" } } }, [2, 3]],
    ["logs", { userId: { $oid: ADA } }, [1]],
    ["logs", { zip: 10_001 }, [2]],
    ["ledger", { txId: "9007199254740993" }, [2]],
  ])("on %s %j", async (collection, filter, ids) => {
    expect(await shop.idsOf(collection, filter)).toEqual(ids);
  });

  it("binds each item of an array, mixed numbers, references and old UUIDs", async () => {
    const uuid = "3b241101-e2bb-4255-8caf-4136c566a961";
    const { idsOf } = toolsOn(
      await freshDb({
        visits: numbered("days", [
          [new Date("2024-01-01"), new Date("2024-01-03")],
          [new Date("2024-01-02T09:00Z")],
        ]),
        prices: numbered("price", [19.99, new Decimal128("19.99"), 25, Long.fromString("9007199254740993")]),
        posts: numbered("author", [new DBRef("users", new ObjectId(ADA))]),
        old: numbered("id", [new Binary(Buffer.from(uuid.replaceAll("-", ""), "hex"), 3)]),
      }),
    );
    expect(await idsOf("visits", { days: "2024-01-02" })).toEqual([2]);
    expect(
      await idsOf("visits", { days: { $elemMatch: { $gte: "2024-01-02", $lte: "2024-01-02" } } }),
    ).toEqual([2]);
    expect(await idsOf("prices", { price: 19.99 })).toEqual([1, 2]);
    expect(await idsOf("prices", { price: { $gt: 19.99 } })).toEqual([3, 4]);
    expect(await idsOf("posts", { "author.$id": ADA })).toEqual([1]);
    expect(await idsOf("old", { id: uuid })).toEqual([1]);
  });

  it("keeps the bounds of an $elemMatch to one kind of number", async () => {
    const { idsOf, aggregate } = toolsOn(
      await freshDb({
        bids: numbered("at", [[1.1], [new Decimal128("1.1")], [1.2], [new Decimal128("1.2")]]),
      }),
    );
    expect(await idsOf("bids", { at: { $elemMatch: { $gt: 1.1, $lt: 2.5 } } })).toEqual([3, 4]);
    const { data } = await aggregate(
      "bids",
      { $project: { roots: { $map: { input: "$at", in: { $sqrt: "$$this" } } } } },
      { $match: { roots: { $elemMatch: { $not: { $gt: 1.05 } } } } },
    );
    expect(data.rows.map(({ _id }) => _id)).toEqual([1, 2]);
  });

  it("learns the type of a field that is new, or has changed, since the sample", async () => {
    const db = await freshDb({ jobs: numbered("at", [new Date("2024-01-01")]) });
    const { idsOf } = toolsOn(db);
    expect(await idsOf("jobs", { at: "2024-01-01" })).toEqual([1]);
    await db.collection("jobs").updateMany({}, { $set: { doneAt: new Date("2024-05-01T10:00Z") } });
    expect(await idsOf("jobs", { doneAt: "2024-05-01" })).toEqual([1]);
    await db.collection("jobs").updateMany({}, { $set: { at: "2024-01-01" } });
    expect(await idsOf("jobs", { at: "2024-01-01" })).toEqual([1]);
  });
});

describe("types follow", () => {
  const late = { $gte: "2024-03-01" };
  it.each([
    [
      "$unwind and $replaceRoot",
      [{ $unwind: "$items" }, { $replaceRoot: { newRoot: "$items" } }, { $match: { shippedAt: late } }],
    ],
    ["a compound group key", [{ $group: { _id: { day: "$createdAt" } } }, { $match: { "_id.day": late } }]],
    [
      "$$ROOT",
      [{ $group: { _id: "$_id", doc: { $first: "$$ROOT" } } }, { $match: { "doc.createdAt": late } }],
    ],
    [
      "$facet",
      [
        { $facet: { all: [{ $project: { at: "$createdAt" } }] } },
        { $unwind: "$all" },
        { $match: { "all.at": late } },
      ],
    ],
    [
      "$dateTrunc",
      [
        { $set: { month: { $dateTrunc: { date: "$createdAt", unit: "month" } } } },
        { $match: { month: "2024-03-01" } },
      ],
    ],
    [
      "$filter",
      [
        {
          $set: {
            kept: { $filter: { input: "$items", cond: { $gte: ["$$this.shippedAt", "2024-03-01"] } } },
          },
        },
        { $unwind: "$kept" },
      ],
    ],
    [
      "a join's let",
      [
        {
          $lookup: {
            from: "categories",
            let: { at: "$createdAt" },
            pipeline: [{ $match: { $expr: { $gte: ["$$at", "2024-03-01"] } } }, { $limit: 1 }],
            as: "c",
          },
        },
        { $unwind: "$c" },
      ],
    ],
    [
      "a window",
      [
        {
          $setWindowFields: {
            sortBy: { _id: "asc" },
            output: { last: { $max: "$createdAt", window: { documents: [-1, 0] } } },
          },
        },
        { $match: { last: late } },
      ],
    ],
    [
      "$objectToArray",
      [
        { $project: { pair: { $objectToArray: "$shipping" } } },
        { $unwind: "$pair" },
        { $match: { "pair.v": "2024-03-13" } },
      ],
    ],
    [
      "$reduce",
      [
        {
          $set: {
            sum: { $reduce: { input: "$items", initialValue: 0, in: { $add: ["$$value", "$total"] } } },
          },
        },
        { $match: { sum: { $lte: 0.1, $gte: 0.1 } } },
      ],
    ],
    [
      "$bucket",
      [
        { $bucket: { groupBy: "$createdAt", boundaries: ["2024-03-01", "2025-01-01"], default: 0 } },
        { $match: { count: 1 } },
      ],
    ],
  ])("%s", async (_name, pipeline) => {
    const { data, error } = await shop.aggregate("orders", ...pipeline, { $count: "n" });
    expect(error).toBeUndefined();
    expect(data).toMatchObject({ rows: [{ n: 1 }], warnings: [] });
  });
});

it("binds the literal that a graph starts with", async () => {
  const graph = {
    from: "users",
    startWith: ADA,
    connectFromField: "_id",
    connectToField: "managerId",
    as: "team",
  };
  const { data } = await shop.aggregate("users", { $limit: 1 }, { $graphLookup: graph });
  expect(data.rows[0].team.map(({ name }) => name).sort()).toEqual(["Bo", "Cy", "Di"]);
});

it("inspects UUIDs by a part of their text", async () => {
  const input = { collection: "orders", field: "requestId", like: "a963" };
  expect((await shop.tools.execute("inspect_field", input)).asText()).toContain("1 distinct");
});

describe("dates in a time zone", () => {
  // In Oslo, 31 March 2024 had 23 hours.
  const times = ["2024-03-30T22:59Z", "2024-03-30T23:00Z", "2024-03-31T21:59Z", "2024-03-31T22:00Z"];
  let oslo;
  beforeAll(async () => {
    const db = await freshDb({
      visits: numbered(
        "at",
        times.map((time) => new Date(time)),
      ),
    });
    oslo = toolsOn(db, { timeZone: "Europe/Oslo" });
  });

  it("takes a bare day and a bare time on that zone's clocks", async () => {
    expect(await oslo.idsOf("visits", { at: "2024-03-31" })).toEqual([2, 3]);
    expect(await oslo.idsOf("visits", { at: "2024-04-01 00:00" })).toEqual([4]);
  });

  it("binds $time at run time, says to what, and keeps the request unbound", async () => {
    const filter = {
      at: { $gte: { $time: { startOf: "day", offset: -1 } }, $lt: { $time: { startOf: "week" } } },
    };
    const result = await oslo.run(
      { operation: "find", collection: "visits", filter },
      turnAt("2024-04-01T08:00Z"),
    );
    expect(result.data).toMatchObject({
      rows: [{ _id: 2 }, { _id: 3 }],
      request: { filter },
      dates: [
        "The start of yesterday is 2024-03-31 00:00 (Europe/Oslo).",
        "The start of this week is 2024-04-01 00:00 (Europe/Oslo).",
      ],
    });
    expect(result.asText()).toContain("2024-03-31T23:59:00+02:00");
  });
});
