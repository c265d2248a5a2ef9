import { compileFunction } from "node:vm";
import fc from "fast-check";
import { Binary, BSON, BSONRegExp, Decimal128, Long, ObjectId, Timestamp, UUID } from "mongodb";
import { expect, it } from "vitest";
import { toMongosh } from "../../src/mongo/language/mongosh.js";
import { freshDb } from "../support/mongo.js";

/** The shell's globals, over the driver. */
function evaluate(text, database) {
  const getCollection = (name) => {
    const collection = database.collection(name);
    return Object.assign(Object.create(null), {
      find: (filter, projection) => collection.find(filter ?? {}, { projection }),
      aggregate: (pipeline) => collection.aggregate(pipeline),
      countDocuments: (filter) => collection.countDocuments(filter),
      distinct: (field, filter = {}) => collection.distinct(field, filter),
    });
  };
  const shell = {
    db: new Proxy({ getCollection, stats() {} }, { get: (own, name) => own[name] ?? getCollection(name) }),
    ISODate: (iso) => new Date(iso),
    ObjectId: (hex) => new ObjectId(hex),
    Long: (digits) => Long.fromString(digits),
    Decimal128: (digits) => new Decimal128(digits),
    UUID: (hex) => new UUID(hex),
    BinData: (type, base64) => Binary.createFromBase64(base64, type),
    BSONRegExp: (pattern, flags) => new BSONRegExp(pattern, flags),
    Timestamp: (parts) => new Timestamp(parts),
    MinKey: () => new BSON.MinKey(),
  };
  return compileFunction(`return ${text}`, Object.keys(shell))(...Object.values(shell));
}

async function run(db, query) {
  const result = await evaluate(toMongosh({ operation: "find", collection: "things", ...query }), db);
  return result.toArray ? result.toArray() : result;
}

it("writes a short query on one line", () => {
  const query = { filter: { "a.b": /^x/i }, sort: new Map([["n", -1]]), skip: 2, limit: 5 };
  expect(toMongosh({ operation: "find", collection: "orders", ...query })).toBe(
    'db.orders.find({ "a.b": /^x/i }).sort({ n: -1 }).skip(2).limit(5)',
  );
  expect(toMongosh({ operation: "count", collection: "orders", filter: {} })).toBe(
    "db.orders.countDocuments()",
  );
});

it("breaks a long query inside its brackets", () => {
  const pipeline = [
    { $match: { status: "shipped", at: { $gte: new Date("2026-03-01"), $lt: new Date("2026-04-01") } } },
    { $group: { _id: "$region", total: { $sum: "$total" } } },
  ];
  expect(toMongosh({ operation: "aggregate", collection: "orders", pipeline })).toBe(`db.orders.aggregate([
  {
    $match: {
      status: "shipped",
      at: {
        $gte: ISODate("2026-03-01T00:00:00Z"),
        $lt: ISODate("2026-04-01T00:00:00Z")
      }
    }
  },
  { $group: { _id: "$region", total: { $sum: "$total" } } }
])`);
});

it.each([
  ["an id", new ObjectId(), new ObjectId()],
  ["a long", Long.fromString("9007199254740993"), Long.fromString("9007199254740992")],
  ["a bigint", 9007199254740993n, 9007199254740992n],
  ["a decimal", new Decimal128("0.10"), 0.1],
  ["a UUID", new UUID(), new UUID()],
  ["a legacy UUID", new Binary(Buffer.alloc(16), 3), new Binary(Buffer.alloc(16), 4)],
  ["a date", new Date(1001), new Date(1000)],
  ["a distant date", new Date(4e14), new Date(0)],
  ["a timestamp", new Timestamp({ t: 1, i: 2 }), new Timestamp({ t: 2, i: 1 })],
  ["MinKey", new BSON.MinKey(), null],
  ["NaN", NaN, null],
  ["awkward text", '"```\\\n\u202E', ""],
])("finds %s and not its neighbour", async (_, value, neighbour) => {
  const db = await freshDb({
    things: [
      { _id: 1, value },
      { _id: 2, value: neighbour },
    ],
  });
  expect(await run(db, { filter: { value }, projection: { _id: 1 } })).toEqual([{ _id: 1 }]);
});

it.each([
  /^a\/b/im,
  new BSONRegExp("a/b"),
  new BSONRegExp("b.c", "s"),
  new BSONRegExp("a / b", "x"),
  new BSONRegExp("(?i)A/B"),
])("matches by the regex %o", async (value) => {
  const db = await freshDb({ things: [{ value: "a/b\nc" }, { value: "z" }] });
  expect(await run(db, { operation: "count", filter: { value } })).toBe(1);
});

it.each(["stats", "order-items", "2026", "a.b", "_private", 'q"uote', "getCollection"])(
  "reaches the collection %s",
  async (collection) => {
    const db = await freshDb({ [collection]: [{ n: 1 }, { n: 2 }] });
    expect(
      await run(db, { operation: "distinct", collection, distinctField: "n", filter: { n: 2 } }),
    ).toEqual([2]);
  },
);

it("keeps integer-like sort keys in order", async () => {
  const db = await freshDb({
    things: [
      { _id: 1, name: "b", 2026: 1 },
      { _id: 2, name: "a", 2026: 2 },
    ],
  });
  const sort = new Map([
    ["name", 1],
    ["2026", 1],
  ]);
  expect(toMongosh({ operation: "find", collection: "things", sort })).toContain(
    '.sort([["name", 1], ["2026", 1]])',
  );
  expect(await run(db, { sort, limit: 1 })).toMatchObject([{ _id: 2 }]);
  expect(await run(db, { operation: "aggregate", pipeline: [{ $sort: sort }, { $limit: 1 }] })).toMatchObject(
    [{ _id: 2 }],
  );
});

it("keeps a condition on __proto__", async () => {
  const filter = JSON.parse('{"__proto__":{"$gt":1}}');
  const db = await freshDb({ things: [JSON.parse('{"__proto__":2}'), { other: 1 }] });
  expect(await run(db, { operation: "count", filter })).toBe(1);
});

it("gives back any JSON, in text that cannot end a code block", () => {
  const database = { collection: () => ({ aggregate: (pipeline) => pipeline }) };
  const property = fc.property(fc.array(fc.jsonValue({ stringUnit: "binary" })), (pipeline) => {
    const text = toMongosh({ operation: "aggregate", collection: "things", pipeline });
    expect(JSON.stringify(evaluate(text, database))).toBe(JSON.stringify(pipeline));
    expect(text).not.toMatch(/[`\p{Bidi_Control}]/u);
  });
  fc.assert(property, { seed: 4, numRuns: 300 });
});
