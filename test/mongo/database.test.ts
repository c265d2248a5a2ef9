import { MongoClient } from "mongodb";
import { beforeAll, describe, expect, it } from "vitest";
import { Database } from "../../src/mongo/database.js";
import { freshDb, uriOf } from "../support/mongo.js";
import { fixtureDb, fixtureHide, watched } from "./support.js";

const count = (collection, filter) => ({ operation: "count", collection, filter });
const aggregate = (...pipeline) => ({ operation: "aggregate", collection: "orders", pipeline });

let db;
let database;
beforeAll(async () => {
  db = await fixtureDb();
  database = new Database(db, { hide: fixtureHide });
});

describe("permits", () => {
  const join = { $lookup: { from: "users", localField: "userId", foreignField: "_id", as: "u" } };
  it.each([
    [count("users", { team: "core" }), true],
    [count("logs", { ssn: "n/a" }), true],
    [count("not_there", { a: 1 }), true],
    [aggregate(join, { $group: { _id: "$u.name" } }), true],
    [{ query: "price of tea" }, true],
    [count("users", { ssn: "901" }), false],
    [count("not_there", { password: "x" }), false],
    [count("key_list", {}), false],
    [aggregate(join, { $group: { _id: "$u.salary" } }), false],
    [aggregate({ $out: "x" }, { $unionWith: "api_keys" }), false],
    [{ collection: "users", field: "ssn" }, false],
  ])("%j: %s", async (request, isPermitted) => {
    const watcher = watched(db);
    expect(await new Database(watcher.db, { hide: fixtureHide }).permits(request)).toBe(isPermitted);
    expect(watcher.commands.map((command) => Object.keys(command)[0])).toEqual(["listCollections"]);
  });
});

describe("check", () => {
  it("gives the paths that a request reads and those that are missing, or refuses it", async () => {
    expect(await database.check(count("orders", { total: { $gt: 2000 }, "shipping.zone": 1 }))).toMatchObject(
      {
        reads: [{ collection: "orders", path: "total", types: ["Decimal128"] }],
        missing: ["orders.shipping.zone"],
      },
    );
    await expect(database.check(aggregate({ $out: "copy" }))).rejects.toThrow("read-only");
  });

  it("names what is read through a join by where it is stored", async () => {
    const join = { $lookup: { from: "users", localField: "userId", foreignField: "_id", as: "u" } };
    const { reads } = await database.check(aggregate(join, { $unwind: "$u" }, { $sort: { "u.name": 1 } }));
    expect(reads.map(({ collection, path }) => `${collection}.${path}`)).toEqual([
      "orders.userId",
      "users._id",
      "users.name",
    ]);
    expect(await database.changedSince(reads)).toBeUndefined();
  });
});

describe("the fixed dates of a request", () => {
  let films;
  beforeAll(async () => {
    const film = (name, price, season, due) => ({
      name,
      price,
      season,
      due,
      term: `Fall ${season}`,
      at: new Date(),
      ts: 1.7e9,
      size: 4 * price,
      code: `ORD-${season}0131-0000${price}`,
      views: { "2024-01-05": 1 },
    });
    films = new Database(
      await freshDb({
        films: [film("May", 5, 2023, "May"), film("Ada", 1999, 2024, "June"), film("Bo", 3, 2024, "July")],
      }),
    );
  });

  it.each([
    [{ at: { $gte: "2024-01-01" } }, ["2024-01-01"]],
    [{ at: { $gte: { $date: "2024-01-01T00:00:00Z" } } }, ["2024-01-01T00:00:00Z"]],
    [{ at: { $gte: 1_704_067_200_000 } }, ["1704067200000"]],
    [{ ts: { $gte: 1_704_067_200 } }, ["1704067200"]],
    [{ name: { $regex: "^2024-01" } }, ["^2024-01"]],
    [{ due: "March" }, ["March"]],
    [{ term: "Fall 2024" }, ["Fall 2024"]],
    [{ fiscalYear: { $in: [2000] } }, ["2000"]],
    [{ season: { $gt: 2024 } }, ["2024"]],
    [{ "views.2024-01-05": 1 }, ["2024-01-05"]],
    [{ $expr: { $eq: [{ $year: "$at" }, 2024] } }, ["2024"]],
    [{ $expr: { $eq: [{ $month: "$at" }, 12] } }, ["12"]],
    [{ $expr: { $gt: [{ $subtract: [2025, "$season"] }, 1] } }, ["2025"]],
    [{ _id: { $gte: "65a000000000000000000001" } }, ["65a000000000000000000001"]],
    [{ at: { $gte: { $time: { ago: { days: 2000 } } } } }, []],
    [{ $expr: { $eq: [{ $year: "$at" }, { $year: "$$NOW" }] } }, []],
    [{ _id: "65a000000000000000002024", code: "ORD-20240131-00001" }, []],
    [{ name: "May", price: 1999, size: { $gt: 1.7e9 } }, []],
  ])("in %j are %j", async (filter, dates) => {
    expect([...new Set((await films.check(count("films", filter))).fixedDates)]).toEqual(dates);
  });
});

describe("changedSince", () => {
  it.each([
    [(orders) => orders.insertOne({ _id: 900, total: 1.5, paid: null }), undefined],
    [(orders) => orders.deleteMany({}), undefined],
    [(orders) => orders.drop(), "it reads a collection that is not available"],
    [(orders) => orders.updateMany({}, { $rename: { total: "amount" } }), "orders.total no longer exists"],
    [(orders) => orders.updateMany({}, { $unset: { "paid.at": 1 } }), "orders.paid.at no longer exists"],
    [
      (orders) => orders.insertOne({ _id: 900, total: "7" }),
      "orders.total was Number and is now Number or String",
    ],
    [
      (orders) => orders.updateOne({ _id: 150 }, { $set: { "paid.at": "today" } }),
      "orders.paid.at was Date and is now String",
    ],
  ])("notices a change made a moment ago: %#", async (change, reason) => {
    const orders = Array.from({ length: 300 }, (_, _id) => ({
      _id,
      total: 1,
      ...(_id === 150 && { paid: { at: new Date() } }),
    }));
    const own = await freshDb({ orders });
    const shop = new Database(own);
    const { reads } = await shop.check(count("orders", { total: 1, "paid.at": { $exists: true } }));
    expect(await shop.changedSince(reads)).toBeUndefined();
    expect(await shop.changedSince(reads, { fields: ["orders.paid"] })).toContain("not available");
    await change(own.collection("orders"));
    expect(await shop.changedSince(reads)).toBe(reason);
  });
});

describe("canWrite", () => {
  it.each([
    ["read", false],
    ["readWrite", true],
  ])("for the role %s is %s", async (role, expected) => {
    await db.command({
      createUser: role,
      pwd: "test",
      roles: [role, { role: "readWrite", db: "elsewhere" }],
    });
    const client = new MongoClient(uriOf(db), { auth: { username: role, password: "test" } });
    expect(await new Database(client.db()).canWrite()).toBe(expected);
    await client.close();
  });

  it("is true without a user", async () => {
    expect(await database.canWrite()).toBe(true);
  });
});
