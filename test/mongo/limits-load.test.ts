import { beforeAll, describe, expect, it } from "vitest";
import { freshDb } from "../support/mongo.js";
import { everythingIn, SLOW_STAGE, toolsOn, turnOf, watched } from "./support.js";

const times = (length, make) => Array.from({ length }, (_, at) => make(at));
const find = (filter, more) => ({ operation: "find", collection: "orders", filter, ...more });
const aggregate = (collection, ...pipeline) => ({ operation: "aggregate", collection, pipeline });
const join = (foreignField) => ({ $lookup: { from: "orders", localField: "_id", foreignField, as: "o" } });
const correlated = (field) => ({
  $lookup: {
    from: "orders",
    let: { id: "$_id" },
    pipeline: [{ $match: { $expr: { $eq: [field, "$$id"] } } }],
    as: "o",
  },
});

let db;
beforeAll(async () => {
  db = await freshDb({
    orders: times(300, (_id) => ({ _id, shop: _id % 3, total: _id, cost: 1, note: "a" })),
    shops: times(3, (_id) => ({ _id })),
  });
  await db.collection("orders").createIndexes([{ key: { shop: 1 } }, { key: { total: 1, cost: 1 } }]);
  await db.createCollection("all_orders", { viewOn: "orders", pipeline: [] });
  await db.createCollection("shop_orders", { viewOn: "shops", pipeline: [join("note")] });
});

describe("concurrentQueries", () => {
  it("holds queries back without using their time, while probes and samples go ahead", async () => {
    const watcher = watched(db);
    const { run, tools, database } = toolsOn(watcher.db, { concurrentQueries: 1, queryTimeoutMs: 20_000 });
    const sent = (name) => watcher.commands.filter(({ comment }) => comment === `mango ${name}`);
    const stop = new AbortController();
    const scan = run(aggregate("orders", SLOW_STAGE), { signal: stop.signal, turn: turnOf("scan") });
    await expect.poll(() => sent("scan")).toHaveLength(1);

    const waiting = run(find({ _id: 1 }), { turn: turnOf("waiting") });
    expect((await database.check(find({ missing: 1 }))).missing).toEqual(["orders.missing"]);
    expect((await tools.execute("explain_query", find({ shop: 1 }))).success).toBe(true);
    expect(sent("waiting")).toEqual([]);

    stop.abort(new Error("Stopped"));
    await expect(scan).rejects.toThrow("Stopped");
    expect((await waiting).data.rows).toHaveLength(1);
    expect(sent("waiting")).toMatchObject([{ maxTimeMS: 20_000 }]);
    expect(sent("scan")).toMatchObject([{ allowDiskUse: true }]);
  });
});

describe("an aborted query", () => {
  it.each([
    ["find", {}],
    ["count", {}],
    ["distinct", { distinct_field: "note" }],
  ])("ends on the server: %s", async (operation, more) => {
    const running = () =>
      db.client
        .db("admin")
        .aggregate([{ $currentOp: {} }, { $match: { "command.comment": `mango ${db.databaseName}` } }])
        .toArray();
    const stop = new AbortController();
    const request = { operation, collection: "orders", filter: SLOW_STAGE.$match, ...more };
    const outcome = toolsOn(db).run(request, { signal: stop.signal, turn: turnOf(db.databaseName) });
    await expect.poll(running).toHaveLength(1);
    stop.abort(new Error("Stopped"));
    await expect(outcome).rejects.toThrow("Stopped");
    await expect.poll(running).toEqual([]);
  });
});

describe("scanDocuments", () => {
  let shop;
  beforeAll(() => {
    shop = toolsOn(db, { scanDocuments: 100 });
  });

  it.each([
    [find({ note: "a" })],
    [find({ note: "a", shop: { $ne: null } })],
    [find({ note: "b" }, { sort: { _id: 1 }, limit: 1 })],
    [find({}, { sort: { note: 1 }, limit: 1 })],
    [{ operation: "distinct", collection: "orders", distinct_field: "note" }],
    [aggregate("orders", { $group: { _id: "$note" } })],
    [aggregate("shops", join("note"))],
    [aggregate("shops", correlated("$note"))],
    [aggregate("shops", { $facet: { a: [{ $unionWith: "orders" }] } })],
    [aggregate("shop_orders")],
  ])("refuses %j, and names the indexes", async (request) => {
    expect((await shop.run(request)).error).toMatch(/scan all of "orders".*\{"shop":1\}/);
  });

  it.each([
    [find({ shop: 1, note: "a" })],
    [find({ _id: 1 })],
    [find({}, { limit: 5 })],
    [find({}, { sort: { total: -1 }, limit: 5 })],
    [{ operation: "distinct", collection: "orders", distinct_field: "shop" }],
    [aggregate("shops", join("shop"))],
    [aggregate("shops", correlated("$shop"))],
    [aggregate("all_orders", { $match: { shop: 1 } })],
  ])("allows %j", async (request) => {
    expect((await shop.run(request)).error).toBeUndefined();
  });

  it("names no index that covers a hidden field", async () => {
    const { error } = await shop.run(find({ note: "a" }), { turn: turnOf("t", { fields: ["orders.cost"] }) });
    expect(error).toMatch(/Its indexes: \{"_id":1\}, \{"shop":1\}\.$/);
  });

  it("covers a view, and leaves the tools that look at the data working", async () => {
    expect((await shop.run(aggregate("all_orders", { $match: { note: "a" } }))).error).toContain("scan all");
    const described = await shop.tools.execute("describe_collection", { collection: "orders" });
    expect(described.data.samples).toHaveLength(3);
    const inspected = await shop.tools.execute("inspect_field", { collection: "orders", field: "note" });
    expect(inspected.asText()).toContain("in the first 100 documents");
  });
});

describe("explain_query", () => {
  it("gives each collection's plan and size, and runs nothing", async () => {
    const watcher = watched(db);
    const result = await toolsOn(watcher.db).tools.execute("explain_query", aggregate("shops", join("shop")));
    expect(result.data.collections).toEqual([
      { name: "shops", isScanned: true, indexes: [], count: 3 },
      { name: "orders", isScanned: false, indexes: [{ name: "shop_1", key: { shop: 1 } }], count: 300 },
    ]);
    expect(result.asText()).toContain('orders (300 documents): no full scan, using {"shop":1}');
    expect(watcher.commands.filter((command) => command.aggregate)).toEqual([]);
  });

  it("names every index that could serve under a row filter, since other rows decide which wins", async () => {
    const hide = { rows: [{ collections: "orders", filter: { shop: 1 } }] };
    const { data } = await toolsOn(db, { hide }).tools.execute("explain_query", find({ total: 4 }));
    expect(data.collections[0].indexes.map(({ name }) => name)).toEqual(["shop_1", "total_1_cost_1"]);
  });

  it("is under the same guard and masks as a query", async () => {
    const { tools } = toolsOn(db, { hide: { fields: ["orders.cost"], collections: ["shops"] } });
    const explain = (request) => tools.execute("explain_query", request);
    expect((await explain(aggregate("orders", { $out: "x" }))).error).toContain("read-only");
    expect((await explain(find({ cost: 1 }))).error).toContain("hidden");
    expect((await explain(aggregate("orders", { $unionWith: "shops" }))).error).toContain("No collection");
    const result = await explain(find({ total: 5 }));
    expect(result.data.collections[0].isScanned).toBe(false);
    expect(everythingIn(result)).not.toContain("cost");
  });
});
