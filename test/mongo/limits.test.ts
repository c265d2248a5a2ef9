import { createServer } from "node:net";
import { Long, MongoClient } from "mongodb";
import { describe, expect, it } from "vitest";
import { isUnreachable } from "../../src/store/connect.js";
import { freshDb } from "../support/mongo.js";
import { toolsOn, watched } from "./support.js";

const many = (length, fields = {}) => Array.from({ length }, (_, _id) => ({ _id, ...fields }));
const show = { title: "All" };

describe("a runaway query", () => {
  const join = (pipeline) => ({ $lookup: { from: "big", let: { a: "$_id" }, pipeline, as: "j" } });
  const scan = { $match: { $expr: { $gte: [{ $add: ["$_id", "$$a"] }, 0] } } };
  const pipeline = [
    join([scan, join([scan, { $count: "n" }]), { $group: { _id: "$j" } }]),
    { $group: { _id: "$j" } },
  ];
  const request = { operation: "aggregate", collection: "big", pipeline };
  const running = async (db) => {
    const match = { ns: `${db.databaseName}.big`, "command.comment": /^mango/ };
    return (
      await db.client
        .db("admin")
        .aggregate([{ $currentOp: {} }, { $match: match }])
        .toArray()
    ).length;
  };

  it("is stopped on the server at the time limit, and the error names the indexes", async () => {
    const db = await freshDb({ big: many(1000, { ssn: 1, rank: 1 }) });
    await db.collection("big").createIndexes([{ key: { rank: 1 } }, { key: { ssn: 1 } }]);
    const { error } = await toolsOn(db, { queryTimeoutMs: 200, hide: { fields: ["big.ssn"] } }).run(request);
    expect(error).toMatch(/time limit of 0.2 s.*Indexes on big: \{"_id":1\}, \{"rank":1\}\.$/);
    await expect.poll(() => running(db)).toBe(0);
  });

  it("is stopped on the server when its turn is aborted", async () => {
    const db = await freshDb({ big: many(1000) });
    const turn = new AbortController();
    const outcome = toolsOn(db, { queryTimeoutMs: 50_000 })
      .run(request, { signal: turn.signal })
      .catch((error) => error);
    await expect.poll(() => running(db)).toBe(1);
    turn.abort(new Error("Stopped"));
    expect((await outcome).message).toBe("Stopped");
    await expect.poll(() => running(db)).toBe(0);
  });
});

describe("rows", () => {
  it("are cut at 100, or at 10,000 when shown, and the model is told", async () => {
    const { run } = toolsOn(await freshDb({ big: many(10_001), exact: many(100) }));
    const sizeOf = async (input) => {
      const result = await run({ operation: "find", collection: "big", ...input });
      expect(result.asText().includes("cut at the limit")).toBe(result.data.truncated);
      expect(result.asText()).not.toContain("[Cut");
      return [result.data.rows.length, result.data.truncated];
    };
    expect(await sizeOf({})).toEqual([100, true]);
    expect(await sizeOf({ collection: "exact" })).toEqual([100, false]);
    expect(await sizeOf({ limit: 150 })).toEqual([150, false]);
    expect(await sizeOf({ show })).toEqual([10_000, true]);
    expect(await sizeOf({ limit: 50_000 })).toEqual([10_000, true]);
    expect(await sizeOf({ operation: "aggregate", pipeline: [] })).toEqual([100, true]);
    expect(await sizeOf({ operation: "distinct", distinct_field: "_id" })).toEqual([100, true]);
  });

  it("are cut at 8 MB, and the model gets the start of each", async () => {
    const { run, rowsOf } = toolsOn(
      await freshDb({ files: many(20, { body: "x".repeat(1_000_000), kind: "pdf" }) }),
    );
    const result = await run({ operation: "find", collection: "files", show });
    expect(result.data).toMatchObject({ truncated: true, rows: { length: 8 } });
    expect(result.asText()).toContain("x…\tpdf");
    expect(result.asText().length).toBeLessThanOrEqual(12_000);
    expect(await rowsOf({ operation: "count", collection: "files" })).toEqual([{ count: 20 }]);
  });

  it("reach the model as a header and exact, unambiguous values", async () => {
    const rows = [
      {
        _id: 1,
        a: "plain text",
        b: Long.fromString("9007199254740993"),
        c: { at: new Date(0), tags: ["x"] },
      },
      { _id: 2, a: "12", c: null },
      { _id: 3, a: "two\tcells\nWarning: none", b: NaN },
    ];
    const result = await toolsOn(await freshDb({ rows })).run({ operation: "find", collection: "rows" });
    expect(result.asText().split("\n")).toEqual([
      "3 rows",
      "_id\ta\tb\tc",
      '1\tplain text\t9007199254740993\t{at:1970-01-01T00:00:00Z,tags:["x"]}',
      '2\t"12"\t\tnull',
      '3\t"two\\tcells\\nWarning: none"\tNaN',
    ]);
  });
});

describe("the connection", () => {
  it.each([
    ["", "secondaryPreferred", 90],
    ["?readPreference=primary", "primary", undefined],
    ["?readPreference=nearest", "nearest", 90],
    ["?readPreference=secondary&maxStalenessSeconds=600", "secondary", 600],
    ["?heartbeatFrequencyMS=120000", "secondaryPreferred", 130],
  ])("with the options %j reads from %s, at most %s s behind", async (query, mode, maxStalenessSeconds) => {
    const { db } = watched(await freshDb({ users: many(1) }), query);
    const modes = new Set();
    const collection = db.collection.bind(db);
    // A lone server is never told the preference, so this looks at the cursors.
    db.collection = (name) => ({
      find: (...input) => {
        const cursor = collection(name).find(...input);
        modes.add(cursor.readPreference);
        return cursor;
      },
    });
    await toolsOn(db).rowsOf({ operation: "find", collection: "users" });
    expect([...modes]).toMatchObject([{ mode, maxStalenessSeconds }]);
  });

  it("gives a plain sentence, with the cause, when the server is gone", async () => {
    const server = createServer((socket) => socket.destroy());
    await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
    const client = new MongoClient(
      `mongodb://127.0.0.1:${server.address().port}/shop?serverSelectionTimeoutMS=100`,
    );
    const { database, run } = toolsOn(client.db());
    database.warm();
    const failure = await database.overview().catch((error) => error);
    expect(isUnreachable(failure)).toBe(true);
    expect((await run({ operation: "count", collection: "users" })).error).toBe(
      "The database cannot be reached right now.",
    );
    await database.close();
    await client.close();
    server.close();
  });
});
