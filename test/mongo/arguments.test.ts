import { beforeAll, describe, expect, it } from "vitest";
import { fixtureDb, fixtureHide, toolsOn } from "./support.js";

let shop;
beforeAll(async () => {
  shop = toolsOn(await fixtureDb(), { hide: fixtureHide });
});

describe("the arguments", () => {
  it("may be null, empty or JSON text", async () => {
    const unused = { filter: null, projection: {}, sort: null, limit: 0, distinct_field: "", show: null };
    const result = await shop.run({
      operation: "aggregate",
      collection: "orders",
      pipeline: '[{"$count":"n"}]',
      ...unused,
    });
    expect(result.data.rows).toEqual([{ n: 7 }]);
    expect(result.data.request).toEqual({
      operation: "aggregate",
      collection: "orders",
      pipeline: [{ $count: "n" }],
    });
  });

  it.each([
    [{ operation: "count", sort: { total: 1 } }, "would ignore sort"],
    [{ pipeline: [{ $count: "n" }] }, "would ignore pipeline"],
    [{ operation: "distinct" }, "needs distinct_field"],
    [{ query: { status: "Shipped" } }, "query"],
    [{ filter: "{status: 1}" }, "not valid JSON"],
    [
      { operation: "aggregate", pipeline: '[{$match: {_id: ObjectId("65a1f0c2e4b0a1b2c3d4e5f6")}}]' },
      '[{"$match":{"_id":"65a1',
    ],
    [{ operation: "aggregate", pipeline: ['{$match: {at: ISODate("2024-01-01")}}'] }, "not shell text"],
    [{ collation: { locale: "en", strenght: 2 } }, "strenght"],
    [{ show: { title: "Orders", formats: { total: "money" } } }, "currency code"],
    [{ filter: { createdAt: { $gte: "last week" } } }, "holds dates"],
    [{ filter: { createdAt: { $regex: "^2024" } } }, "holds dates"],
    [{ filter: { createdAt: { $date: "2024-01-01", $lt: 1 } } }, "must be alone"],
    [{ filter: { createdAt: { $time: { ago: { fortnights: 1 } } } } }, "$time takes"],
    [{ filter: { _id: { $numberInt: "3000000000" } } }, "not a valid $numberInt"],
    [{ filter: { note: "x".repeat(70_000) } }, "64 KB"],
    [{ filter: JSON.parse(`${'{"a":'.repeat(60)}1${"}".repeat(60)}`) }, "50 levels"],
    [{ filter: JSON.parse(`${'{"a":'.repeat(5000)}1${"}".repeat(5000)}`) }, "100 levels"],
    [
      { operation: "aggregate", pipeline: [{ $unionWith: { db: "admin", coll: "products" } }] },
      "this database",
    ],
  ])("are refused with a reason: %#", async (input, reason) => {
    expect((await shop.run({ operation: "find", collection: "orders", ...input })).error).toContain(reason);
  });
});
