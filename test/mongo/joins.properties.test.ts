import fc from "fast-check";
import { BSON, Decimal128, Double, Long, ObjectId } from "mongodb";
import { beforeAll, describe, expect, it } from "vitest";
import { carryAcross } from "../../src/mongo/joins/across.js";
import { COMMAND_BYTES } from "../../src/mongo/joins/sides.js";
import { freshDb } from "../support/mongo.js";
import { toolsOn } from "./support.js";

const SEED = 14;
const RUNS = 100;
const oneOf = (...values) => fc.constantFrom(...values);

const scalar = oneOf(
  null,
  1,
  new Double(1),
  Long.fromInt(1),
  Decimal128.fromString("1.0"),
  "1",
  2,
  0,
  -0,
  NaN,
  true,
  "a",
  "A",
  "$v",
  0.5,
  Decimal128.fromString("0.5"),
  0.1,
  Decimal128.fromString("0.1"),
  Long.fromString("9007199254740993"),
  2 ** 53,
  new Date(1),
  new ObjectId("0".repeat(24)),
  "0".repeat(24),
  { x: 1 },
);
const key = fc.oneof(
  { weight: 3, arbitrary: scalar },
  fc.array(fc.oneof(scalar, oneOf([1], [])), { maxLength: 3 }),
);
const holder = fc.record({ k: key }, { requiredKeys: [], noNullPrototype: true });
const document = fc.record(
  {
    k: key,
    n: fc.oneof(holder, fc.array(fc.oneof(holder, oneOf(1, null)), { maxLength: 3 })),
    v: fc.integer({ min: 1, max: 4 }),
    w: oneOf("x", "y", Long.fromInt(7), new Double(3)),
  },
  { requiredKeys: ["v"], noNullPrototype: true },
);
const documents = (seed, numRuns) =>
  fc.sample(document, { seed, numRuns }).map((each, _id) => ({ _id, ...each }));
const DATA = {
  a: documents(1, 25),
  b: documents(2, 25),
  c: documents(3, 8),
  d: documents(4, 8),
  none: [],
  empty: [],
};
/** These are in the other database. */
const FAR = ["b", "d", "empty"];

const path = oneOf("k", "k", "k", "n.k", "v", "_id", "k.0", "absent");
const from = oneOf("b", "b", "b", "d", "c", "empty");
const { pipeline } = fc.letrec((tie) => ({
  inner: fc.oneof(
    { maxDepth: 2 },
    oneOf(
      [],
      [{ $match: { v: { $gt: 1 } } }],
      [{ $project: { v: 1, twice: { $multiply: ["$v", 2] } } }],
      [{ $project: { k: 0, n: 0 } }, { $set: { k: "$v" } }],
      [{ $sort: { v: -1, _id: 1 } }, { $limit: 2 }],
      [{ $group: { _id: null, v: { $sum: "$v" } } }],
      [{ $count: "v" }],
      [{ $replaceWith: { v: "$v", all: "$$ROOT" } }],
    ),
    tie("join").map((join) => [join]),
  ),
  join: fc.oneof(
    fc
      .record({ from, localField: path, foreignField: path, as: oneOf("j", "j", "k", "n.j") })
      .map(($lookup) => ({ $lookup })),
    fc
      .record({ from, localField: path, foreignField: path, pipeline: tie("inner"), as: oneOf("j") })
      .map(($lookup) => ({ $lookup })),
    fc.oneof(
      fc.record({ from, pipeline: tie("inner"), as: oneOf("j") }).map(($lookup) => ({ $lookup })),
      fc.record({ coll: from, pipeline: tie("inner") }).map(($unionWith) => ({ $unionWith })),
    ),
  ),
  joined: fc
    .tuple(
      oneOf([], [{ $match: { v: 2 } }]),
      fc.array(tie("join"), { minLength: 1, maxLength: 2 }),
      oneOf(
        [],
        [{ $unwind: "$j" }, { $group: { _id: "$j.v", n: { $sum: "$v" } } }],
        [{ $project: { size: { $size: { $ifNull: ["$j", []] } }, ids: "$j._id" } }],
        [{ $match: { j: { $ne: [] } } }, { $count: "n" }],
        [{ $unwind: "$j" }, { $match: { v: 2 } }, { $match: { "j.v": 2 } }, { $match: { k: null } }],
        [{ $unwind: "$j" }, { $limit: 9 }, { $count: "n" }],
        [{ $unwind: "$j" }, { $set: { one: "$j" } }, { $project: { type: { $type: "$one.w" } } }],
        [{ $match: { v: { $lt: 3 } } }, { $group: { _id: "$v", types: { $push: { $type: "$w" } } } }],
      ),
    )
    .map((parts) => parts.flat()),
  pipeline: fc.oneof(
    { weight: 3, arbitrary: tie("joined") },
    fc.record({ p: tie("joined"), q: tie("joined") }).map(($facet) => [{ $facet }]),
  ),
}));
const query = fc.record({ collection: oneOf("a", "a", "a", "a", "d", "none"), pipeline });

const byText = (a, b) => (a < b ? -1 : 1);

/** Neither a join nor a group promises an order. */
function canonical(value) {
  if (Array.isArray(value)) return `[${value.map(canonical).sort(byText).join()}]`;
  if (value?.constructor !== Object) return BSON.EJSON.stringify(value);
  return `{${Object.entries(value)
    .map(([name, item]) => `${name}:${canonical(item)}`)
    .sort(byText)
    .join()}}`;
}

const qualify = (name) => (FAR.includes(name) ? `far.${name}` : name);
const qualified = (stages) =>
  JSON.parse(JSON.stringify(stages), (name, value) =>
    name === "from" || name === "coll" ? qualify(value) : value,
  );

describe("a join across databases gives the rows that one database would", () => {
  let one, near, far;
  beforeAll(async () => {
    const part = (isFar) =>
      Object.fromEntries(Object.entries(DATA).filter(([name]) => FAR.includes(name) === isFar));
    [one, near, far] = await Promise.all([freshDb(DATA), freshDb(part(false)), freshDb(part(true))]);
  });
  const expected = async ({ collection, pipeline: stages }, collation) =>
    canonical(await one.collection(collection).aggregate(stages, { collation }).toArray());

  it("through run_mql, with and without a collation", async () => {
    const under = (hide) => toolsOn(near, { others: new Map([["far", far]]), hide });
    // Masks change the pipelines that are sent, but are slow on keys of every type.
    const [masked, plain] = [under({}), under({ secrets: false })];
    let run = 0;
    const collations = oneOf(undefined, undefined, { locale: "en", strength: 2 });
    const property = fc.asyncProperty(query, collations, async (each, collation) => {
      const request = { collection: qualify(each.collection), pipeline: qualified(each.pipeline), collation };
      const rows = await (run++ % 8 ? plain : masked).rowsOf({
        operation: "aggregate",
        limit: 10_000,
        ...request,
      });
      expect(canonical(rows)).toBe(await expected(each, collation));
    });
    await fc.assert(property, { seed: SEED, numRuns: RUNS });
  });

  it("when only this side's keys are fetched", async () => {
    const locate = (name) => ({
      database: name.startsWith("far.") ? "far" : "near",
      collection: name.replace("far.", ""),
    });
    const send = (name, stages, options) =>
      (name.startsWith("far.") ? far : near)
        .collection(locate(name).collection)
        .aggregate(stages, options)
        .toArray();
    const sides = {
      locate,
      read: (name, stages) => send(name, stages, { promoteValues: false }),
      isLarge: async () => true,
      isSlowInPlace: async () => false,
      usedFields: () => undefined,
      mask: () => {},
      isCollated: false,
      commandBytes: COMMAND_BYTES,
    };
    const property = fc.asyncProperty(query, async (each) => {
      const name = qualify(each.collection);
      const rows = await send(name, await carryAcross(name, qualified(each.pipeline), sides));
      expect(canonical(rows)).toBe(await expected(each));
    });
    await fc.assert(property, { seed: SEED + 1, numRuns: RUNS });
  });
});
