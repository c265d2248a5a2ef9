import { Binary, BSON, Code, DBRef, Decimal128, Long, ObjectId, Timestamp, UUID } from "mongodb";
import { describe, expect, it } from "vitest";
import { tabulate } from "../../src/render/table/tabulate.js";
import { freshDb } from "../support/mongo.js";

const table = (rows, zone = "UTC") => tabulate(rows, zone);
const times = (zone, ...instants) =>
  table(
    instants.map((iso) => ({ at: new Date(iso) })),
    zone,
  ).rows.flat();

describe("cells", () => {
  const id = "65f1c0de0000000000000001";
  const uuid = "123e4567-e89b-42d3-a456-426614174000";

  it.each([
    ["an id", new ObjectId(id), id, false],
    ["a UUID", new UUID(uuid), uuid, false],
    ["a legacy UUID", new Binary(new UUID(uuid).buffer, 3), uuid, false],
    ["a year", 2026, 2026, true],
    ["a postcode", "00123", "00123", false],
    ["a decimal", new Decimal128("-1234567890123456789.50"), "-1234567890123456789.50", true],
    ["a large integer", Long.fromString("9007199254740993"), "9007199254740993", true],
    ["a small bigint", 7n, 7, true],
    ["NaN", NaN, "NaN", true],
    ["false", false, false, false],
    ["a regex", /^a/i, "/^a/i", false],
    ["a short binary", new Binary(Buffer.from("hi")), "aGk=", false],
    ["a file", new Binary(Buffer.alloc(5000)), "(5000 bytes)", false],
    ["a timestamp", new Timestamp({ t: 5, i: 1 }), "Timestamp(5, 1)", false],
    ["code", new Code("f()"), "f()", false],
    ["MinKey", new BSON.MinKey(), "MinKey", false],
    ["a reference", new DBRef("users", new ObjectId(id)), `{"$ref":"users","$id":"${id}"}`, false],
    ["a list", ["red", 2], "red, 2", false],
    ["a list with commas", ["a, b", "c"], '["a, b","c"]', false],
    ["a list of documents", [{ at: new Date(0), n: 1 }], '[{"at":"1970-01-01","n":1}]', false],
    ["an empty list", [], "[]", false],
    ["an empty document", {}, "{}", false],
  ])("keeps %s as the driver returns it", async (_, value, cell, numeric) => {
    const db = await freshDb({ things: [{ _id: 1, value }] });
    const result = table(await db.collection("things").find().toArray());
    expect(result).toEqual({ columns: ["_id", "value"], numeric: [true, numeric], rows: [[1, cell]] });
  });

  it("writes dates on the zone's clocks, on both sides of a change", () => {
    expect(times("America/New_York", "2026-03-08T06:59Z", "2026-03-08T07:00Z", "2026-07-01T03:00Z")).toEqual([
      "2026-03-08 01:59",
      "2026-03-08 03:00",
      "2026-06-30 23:00",
    ]);
  });

  it("gives a column's dates the least precision that loses nothing", () => {
    expect(times("Asia/Kolkata", "2026-02-28T18:30Z")).toEqual(["2026-03-01"]);
    expect(times("UTC", "2026-03-01", "2026-03-01T10:00:05Z")).toEqual([
      "2026-03-01 00:00:00",
      "2026-03-01 10:00:05",
    ]);
    expect(times("UTC", "2026-03-01T10:00:05.120Z")).toEqual(["2026-03-01 10:00:05.120"]);
  });

  it("survives dates out of range, and refuses an unknown zone", () => {
    expect(times("Asia/Tokyo", NaN, 8.64e15)).toEqual(["Invalid Date", "Invalid Date"]);
    expect(() => table([], "Mars/Olympus")).toThrow("not a time zone");
  });
});

describe("columns", () => {
  it("keeps a nested document's paths together, whichever row brings them", () => {
    expect(table([{ at: { city: "Oslo" }, n: 1 }, { at: null }, { at: { zip: "01" }, n: 2 }])).toEqual({
      columns: ["at.city", "at.zip", "n"],
      numeric: [false, false, true],
      rows: [
        ["Oslo", null, 1],
        [null, null, null],
        [null, "01", 2],
      ],
    });
  });

  it("loses nothing when paths clash", () => {
    const result = table([{ a: { b: 1 }, "a.b": 2 }, { a: "text" }, JSON.parse('{"__proto__":3}')]);
    expect(result.columns).toEqual(["a", "a.b", "a.b (2)", "__proto__"]);
    expect(result.rows).toEqual([
      [null, 1, 2, null],
      ["text", null, null, null],
      [null, null, null, 3],
    ]);
  });

  it("drops the _id of a total, but not a null group among others", () => {
    expect(table([{ _id: null, total: 5 }]).columns).toEqual(["total"]);
    expect(
      table([
        { _id: null, n: 5 },
        { _id: "a", n: 1 },
      ]).columns,
    ).toEqual(["_id", "n"]);
    expect(table([{ _id: null }]).columns).toEqual(["_id"]);
  });

  it("stays narrow when every row has keys of its own", () => {
    const rows = Array.from({ length: 3000 }, (_, n) => ({ byUser: { [`u${n}`]: n }, [`k${n}`]: n }));
    const result = table(rows);
    expect(result.columns).toHaveLength(201);
    expect(result.columns.at(-1)).toBe("(other fields)");
    expect(result.rows[2999].filter((cell) => cell !== null)).toEqual(['{"u2999":2999}', '{"k2999":2999}']);
  });

  it("has none for no rows", () => {
    expect(table([])).toEqual({ columns: [], numeric: [], rows: [] });
  });
});

describe("$facet", () => {
  it("puts single results side by side", () => {
    const result = table([{ all: [{ count: 9 }], paid: [{ _id: null, sum: 4 }], late: [] }]);
    expect(result).toMatchObject({ columns: ["all.count", "paid.sum", "late"], rows: [[9, 4, "[]"]] });
  });

  it("stacks lists under their names", () => {
    const result = table([
      {
        top: [
          { _id: "a", n: 2 },
          { _id: "b", n: 1 },
        ],
        all: [{ n: 3 }],
        late: [],
      },
    ]);
    expect(result.columns).toEqual(["(facet)", "_id", "n"]);
    expect(result.rows).toEqual([
      ["top", "a", 2],
      ["top", "b", 1],
      ["all", null, 3],
      ["late", null, null],
    ]);
  });

  it("unfolds a lone list", () => {
    expect(table([{ top: [{ n: 2 }, { n: 1 }] }])).toMatchObject({ columns: ["top.n"], rows: [[2], [1]] });
  });
});
