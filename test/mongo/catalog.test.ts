import { ObjectId } from "mongodb";
import { afterEach, beforeAll, describe, expect, it, vi } from "vitest";
import { groupNames } from "../../src/mongo/catalog/briefing/names.js";
import { freshDb } from "../support/mongo.js";
import { fixtureDb, fixtureHide, toolsOn } from "./support.js";

const times = (length, make) => Array.from({ length }, (_, at) => make(at));
const dataOf = async ({ tools }, name, input) => {
  const { data, error } = await tools.execute(name, input);
  expect(error).toBeUndefined();
  return data;
};

afterEach(() => vi.useRealTimers());

describe("a small database", () => {
  let shop;
  beforeAll(async () => {
    shop = toolsOn(await fixtureDb(), { hide: fixtureHide });
  });

  it("has every path in the overview, with types, values and references", async () => {
    expect((await shop.database.overview()).split("\n")).toEqual(
      expect.arrayContaining([
        "## orders",
        "createdAt Date 2023-2024",
        "items [Object]",
        "items.productId ObjectId →products",
        "shipping.deliveredAt Date? 2024",
        "status String = Cancelled|Pending|Shipped",
        "total Decimal128",
        "day String like 9999-99-99",
      ]),
    );
    expect(await shop.database.relevantSchemas("How many orders?", ["orders"])).toBe("");
  });

  it("is searched by glob or word, ignoring case", async () => {
    const search = async (pattern) => (await dataOf(shop, "search_collections", { pattern })).names;
    expect(await search("ORDER*")).toEqual(["orders"]);
    expect(await search("order")).toEqual(["orders", "shipped_orders"]);
    expect(await search("*_log")).toEqual([]);
  });

  it("is described with frequencies, indexes and samples", async () => {
    const users = await dataOf(shop, "describe_collection", { collection: "users" });
    expect(users.fields).toContainEqual(
      expect.objectContaining({ path: "cards.brand", types: ["String"], frequency: 0.5 }),
    );
    expect(users.indexes).toEqual([{ name: "_id_", key: { _id: 1 } }]);
    expect(users.samples[0].profile).toEqual({ city: "Oslo" });
    const view = await dataOf(shop, "describe_collection", { collection: "shipped_orders" });
    expect(view).toMatchObject({ indexes: [], samples: { length: 3 } });
  });

  it("is measured, largest first", async () => {
    const { collections, total } = await dataOf(shop, "collection_stats");
    expect(collections[0]).toEqual({ name: "orders", count: 7, storageSize: expect.any(Number) });
    expect(collections[0].storageSize).toBeGreaterThan(0);
    expect(total).toBe(9);
    const view = await dataOf(shop, "collection_stats", { collection: "shipped_orders" });
    expect(view.collections).toEqual([{ name: "shipped_orders", count: 4, storageSize: 0 }]);
  });

  it("has its fields inspected", async () => {
    const inspect = (input) => shop.tools.execute("inspect_field", { collection: "orders", ...input });
    expect((await inspect({ field: "items.qty", top_k: 1 })).data).toMatchObject({
      types: [{ type: "int", count: 8, min: 1, max: 5 }],
      values: [{ value: 1, count: 5 }],
      distinct: 3,
    });
    expect((await inspect({ field: "status", like: "SHIP" })).data.values).toEqual([
      { value: "Shipped", count: 4 },
    ]);
    expect((await inspect({ field: "staus" })).error).toContain('"status"');
  });

  it("has progress lines in plain words", () => {
    expect(shop.tools.describeCall("run_mql", { operation: "count", collection: "orders" })).toBe(
      "Counting orders",
    );
    expect(shop.tools.describeCall("describe_collection", { collection: "users" })).toBe(
      "Reading the schema of users",
    );
  });
});

describe("the sample", () => {
  it("has the newest fields, folds keys that are data, and is the same after a refresh", async () => {
    const events = times(3000, (at) => ({
      _id: at,
      kind: at % 400 ? "common" : `rare${at}`,
      seenBy: { [new ObjectId().toHexString()]: { n: 1 } },
    }));
    const shop = toolsOn(await freshDb({ events: [...events, { _id: 3000, added: true }] }));
    const overview = await shop.database.overview();
    expect(overview).toContain("added Boolean?");
    expect(overview).toContain("seenBy.<key>.n Number");
    await dataOf(shop, "describe_collection", { collection: "events" });
    expect(await shop.database.overview()).toBe(overview);
  });

  it("is refreshed in the background once it is old", async () => {
    const db = await freshDb({ users: [{ name: "Ada" }] });
    const { database } = toolsOn(db);
    const before = await database.overview();
    await db.collection("users").insertOne({ age: 36 });
    await db.collection("teams").insertOne({ size: 2 });
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 15 * 60_000, shouldAdvanceTime: true });
    expect(await database.overview()).toBe(before);
    await expect.poll(() => database.overview()).toMatch(/size Number.*age Number/s);
  });

  it("writes a long list of values once", async () => {
    const orders = times(40, (at) => ({ from: `Country ${at % 10}`, to: `Country ${at % 10}` }));
    const overview = await toolsOn(await freshDb({ orders })).database.overview();
    expect(overview).toMatch(/from String = Country 0.*Country 9\nto String with the values of orders.from/);
  });

  it("covers a time series", async () => {
    const db = await freshDb();
    await db.createCollection("readings", { timeseries: { timeField: "at", metaField: "meter" } });
    await db
      .collection("readings")
      .insertMany(times(50, (at) => ({ at: new Date(Date.UTC(2024, 0, 1, at)), meter: "a", token: "LEAK" })));
    const shop = toolsOn(db);
    const { fields, samples } = await dataOf(shop, "describe_collection", { collection: "readings" });
    expect(fields.map(({ path }) => path)).toEqual(["_id", "at", "meter"]);
    expect(JSON.stringify(samples)).not.toContain("LEAK");
    expect((await dataOf(shop, "collection_stats")).collections).toMatchObject([
      { name: "readings", count: 50 },
    ]);
    expect(
      await shop.rowsOf({ operation: "count", collection: "readings", filter: { at: "2024-01-02" } }),
    ).toEqual([{ count: 24 }]);
  });

  it("keeps stored names and values from passing for lines of the prompt", async () => {
    const { database } = toolsOn(await freshDb({ notes: times(2, () => ({ "a\n## admin": "x\n## root" })) }));
    expect((await database.overview()).match(/^## .*/gm)).toEqual(["## notes"]);
  });
});

describe("a database of many collections", () => {
  let shop;
  beforeAll(async () => {
    const db = await freshDb({
      invoices: [{ amount: 5, vendorId: new ObjectId() }],
      vendors: [{ name: "Acme" }],
      weather: [{ rainfall: 3 }],
    });
    // Views are far quicker to create than collections.
    for (let at = 0; at < 120; at++)
      await db.createCollection(`tenant_${at}_log`, {
        viewOn: "weather",
        pipeline: [{ $project: { _id: 1 } }],
      });
    shop = toolsOn(db);
  });

  it("is listed by pattern", async () => {
    const result = await shop.tools.execute("list_collections");
    expect(result.data).toEqual({
      total: 123,
      names: ["invoices", "vendors", "weather"],
      groups: [{ pattern: "tenant_*_log", count: 120 }],
    });
    expect(result.asText()).toContain("tenant_*_log x 120");
    expect(await shop.database.overview()).toContain("invoices, tenant_*_log, vendors, weather");
  });

  it("gives a question the schemas that it needs, and those that they refer to", async () => {
    const namesFor = async (...input) =>
      (await shop.database.relevantSchemas(...input)).match(/(?<=^## ).*/gm);
    expect(await namesFor("What is the total amount invoiced?", [])).toEqual(["invoices", "vendors"]);
    expect(await namesFor("And by month?", ["weather", "gone"])).toEqual(["weather"]);
    expect((await namesFor("What is in tenant_77_log?", []))[0]).toBe("tenant_77_log");
    expect(
      await namesFor("What is the total amount invoiced?", ["vendors"], { collections: ["vendors"] }),
    ).toEqual(["invoices"]);
  });

  it("groups names by whichever part varies", () => {
    const names = ["acme", "globex", "initech", "hooli"].flatMap((tenant) => [
      `${tenant}_orders`,
      `${tenant}_users`,
    ]);
    const days = times(5, (at) => `events_2024_0${at + 1}_1${at}`);
    expect(groupNames([...names, ...days, "settings"])).toEqual({
      groups: [
        { pattern: "events_*", count: 5 },
        { pattern: "*_orders", count: 4 },
        { pattern: "*_users", count: 4 },
      ],
      rest: ["settings"],
    });
  });
});
