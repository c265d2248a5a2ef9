import fc from "fast-check";
import { BSON, Decimal128, ObjectId } from "mongodb";
import { describe, expect, it } from "vitest";
import { freshDb } from "../support/mongo.js";
import { everythingIn, toolsOn } from "./support.js";

const RUNS = { seed: 20_240_131, numRuns: 150 };
const keyed = (key, value) => fc.tuple(key, value).map(([name, item]) => ({ [name]: item }));
const oneOf = (...values) => fc.constantFrom(...values);

describe("any request", () => {
  const path = oneOf(
    ..."_id name boss profile profile.city cards cards.0 cards.brand x y x.profile x.cards y.v y.0".split(
      " ",
    ),
    ..."name profile cards x y ssn profile.pin cards.0.number x.ssn x.password password profile.api_key".split(
      " ",
    ),
  );
  const literal = oneOf(
    1,
    null,
    "Oslo",
    "LEAK-m",
    [],
    {},
    { city: "Oslo", pin: "LEAK-m" },
    { $regex: "^LEAK-a" },
  );
  const { expression, filter, pipeline } = fc.letrec((tie) => {
    const inner = tie("expression");
    const pair = fc.tuple(inner, inner);
    const from = oneOf("people", "teams", "people_view");
    const output = oneOf("x", "y", "profile.extra", "cards.0.number");
    return {
      expression: fc.oneof(
        { maxDepth: 3 },
        fc.oneof(
          path.map((name) => `$${name}`),
          oneOf("$$ROOT", "$$CURRENT", "$profile", "$cards", "$x"),
        ),
        literal.map((value) => ({ $literal: value })),
        keyed(
          oneOf(
            "$objectToArray",
            "$bsonSize",
            "$toString",
            "$toInt",
            "$first",
            "$reverseArray",
            "$max",
            "$type",
            "k",
          ),
          inner,
        ),
        keyed(
          oneOf("$eq", "$gt", "$cmp", "$ifNull", "$mergeObjects", "$concatArrays", "$setUnion", "$in"),
          pair,
        ),
        fc.tuple(inner),
        inner.map((input) => ({ $arrayElemAt: [input, 0] })),
        inner.map((input) => ({ $arrayToObject: [[{ k: "k", v: input }]] })),
        inner.map((input) => ({ $getField: { field: { $concat: ["pass", "word"] }, input } })),
        inner.map((input) => ({ $map: { input, in: { $objectToArray: "$$this" } } })),
        inner.map((input) => ({ $reduce: { input, initialValue: null, in: "$$this" } })),
        inner.map((input) => ({ $sortArray: { input, sortBy: 1 } })),
        pair.map(([value, body]) => ({ $let: { vars: { CURRENT: value }, in: body } })),
        pair.map(([test, value]) => ({ $cond: [test, value, 0] })),
      ),
      filter: fc.oneof(
        { maxDepth: 2 },
        keyed(path, literal),
        keyed(path, keyed(oneOf("$gt", "$ne", "$elemMatch", "$not", "$exists"), literal)),
        keyed(path, fc.record({ $elemMatch: tie("filter") })),
        keyed(path, oneOf({ $elemMatch: { $comment: "", number: { $gt: "LEAK-m" } } })),
        fc.record({ $expr: inner }),
        fc.constant({ $jsonSchema: { patternProperties: { "^(ssn|pass)": { pattern: "^LEAK-a" } } } }),
      ),
      stage: fc.oneof(
        { maxDepth: 2 },
        keyed(oneOf("$set", "$project"), keyed(output, inner)),
        fc.record({ $project: keyed(path, oneOf(0, 1)) }),
        fc.record({ $match: tie("filter") }),
        fc.tuple(path, oneOf(1, -1)).map(([name, order]) => ({ $sort: { [name]: order, "_id.z": 1 } })),
        fc.record({ $unwind: path.map((name) => `$${name}`) }),
        fc.record({ $replaceWith: inner }),
        fc.record({ $group: fc.record({ _id: inner, x: fc.record({ $sum: fc.constant(1) }) }) }),
        fc.record({
          $group: fc.record({ _id: fc.constant(0), x: keyed(oneOf("$push", "$max", "$first"), inner) }),
        }),
        fc.record({ $lookup: fc.record({ from, localField: path, foreignField: path, as: output }) }),
        fc.record({
          $lookup: fc.record({ from, let: fc.record({ v: inner }), pipeline: tie("pipeline"), as: output }),
        }),
        fc.record({ $unionWith: fc.record({ coll: from, pipeline: tie("pipeline") }) }),
        fc.record({ $facet: fc.record({ x: tie("pipeline") }) }),
        from.map((name) => ({
          $graphLookup: {
            from: name,
            startWith: 1,
            connectFromField: "none",
            connectToField: "_id",
            as: "x",
          },
        })),
        inner.map((test) => ({ $redact: { $cond: [test, "$$DESCEND", "$$PRUNE"] } })),
        oneOf({ $out: "copy" }, { $merge: "teams" }, { $limit: 1 }),
      ),
      pipeline: fc.array(tie("stage"), { minLength: 1, maxLength: 3 }),
    };
  });
  const collection = oneOf("people", "people", "people_view", "teams");
  const aggregate = fc.record({ operation: oneOf("aggregate"), collection, pipeline });
  const request = fc.oneof(
    { arbitrary: aggregate, weight: 4 },
    fc.record({ operation: oneOf("find"), collection, filter, projection: keyed(oneOf("x"), expression) }),
    fc.record({ operation: oneOf("count"), collection, filter }),
    fc.record({ operation: oneOf("distinct"), collection, distinct_field: path }),
  );

  /** Two worlds differ only in their hidden values, some of which arrive after the schema was sampled. */
  async function world(letters) {
    const people = letters.map((letter, at) => ({
      _id: at + 1,
      name: `P${at}`,
      boss: 1,
      ssn: `LEAK-${letter}`,
      profile: { city: "Oslo", pin: `LEAK-${letter}` },
      cards: [
        { brand: "visa", number: `LEAK-${letter}` },
        { brand: "visa", number: "LEAK-m" },
      ],
    }));
    const db = await freshDb({ people, teams: [{ _id: 1, name: "core", boss: 2 }] });
    await db.createCollection("people_view", { viewOn: "people", pipeline: [{ $match: { boss: 1 } }] });
    const tools = toolsOn(db, {
      hide: { fields: ["people.ssn", "people.profile.p*", "people.cards.number"] },
    });
    await tools.database.overview();
    for (const [at, letter] of letters.entries()) {
      const late = `LEAK-${letter}`;
      const $set = {
        password: late,
        "profile.api_key": late,
        "profile.passport": late,
        "cards.0.token": late,
      };
      await db.collection("people").updateOne({ _id: at + 1 }, { $set });
    }
    return { db, run: tools.run };
  }

  it("writes nothing, and has the same outcome whatever the hidden values are", async () => {
    const [one, other] = [await world(["a", "b", "b"]), await world(["zzz", "y", "x"])];
    const before = await one.db.command({ dbHash: 1 });
    // Groups come in no fixed order, so this compares what is there and not where.
    const outcomeOf = ({ success, data }) =>
      success ? BSON.EJSON.stringify(data.rows).split("").sort().join("") : "failed";
    let answered = 0;
    await fc.assert(
      fc.asyncProperty(request, async (input) => {
        const results = await Promise.all([one.run(input), other.run(input)]);
        const [text, otherText] = results.map(
          (result) => result.asText() + BSON.EJSON.stringify(result.data?.rows ?? []),
        );
        expect(text + otherText).not.toMatch(/LEAK-[bxyz]|unexpectedly/);
        expect(everythingIn(results[1])).not.toContain("zzz");
        // After a group, which document comes first is the server's choice.
        const isArbitrary = /\$group.*\$(limit|first|lookup|unionWith)/.test(JSON.stringify(input));
        const [outcome, otherOutcome] = results.map((result) => (isArbitrary ? "" : outcomeOf(result)));
        expect(outcome).toBe(otherOutcome);
        if (results[0].data?.rows.length) answered++;
      }),
      RUNS,
    );
    expect(answered).toBeGreaterThan(RUNS.numRuns / 5);
    expect((await one.db.command({ dbHash: 1 })).md5).toBe(before.md5);
  });
});

describe("a well-typed query", () => {
  const VALUES = {
    at: [0, 1, 2].map((day) => new Date(Date.UTC(2024, 0, 31 + day))),
    ref: ["a", "b", "c"].map((digit) => new ObjectId(digit.repeat(24))),
    price: ["0.10", "19.99", "20"].map((text) => new Decimal128(text)),
    weight: [0.1, 2, 19.99],
    text: ["2024-01-31", "a".repeat(24), "19.99"],
    flag: [true, false, true],
  };
  const condition = oneOf(...Object.keys(VALUES)).chain((field) => {
    const value = oneOf(...VALUES[field], null);
    const comparison = oneOf("$eq", "$ne", "$gt", "$gte", "$lt", "$lte");
    const operators = fc.oneof(
      keyed(comparison, value),
      keyed(oneOf("$in", "$nin", "$all"), fc.array(value, { maxLength: 3 })),
    );
    const both = fc.tuple(operators, operators).map(([a, b]) => ({ ...a, ...b }));
    return fc.oneof(
      keyed(
        oneOf(field, `items.${field}`, `items.0.${field}`),
        fc.oneof(value, both, fc.record({ $not: both })),
      ),
      both.map((some) => ({ items: { $elemMatch: { [field]: some } } })),
      fc.record({
        $expr: keyed(
          comparison,
          fc
            .shuffledSubarray([0, 1], { minLength: 2 })
            .chain((order) => value.map((item) => order.map((at) => [`$${field}`, item][at]))),
        ),
      }),
    );
  });
  const filter = fc.oneof(
    condition,
    keyed(oneOf("$and", "$or", "$nor"), fc.array(condition, { minLength: 1, maxLength: 3 })),
  );

  it("gives the rows that the driver gives", async () => {
    const pick = (seed) =>
      Object.fromEntries(
        Object.entries(VALUES).map(([field, values], at) => [field, values[(seed + at * (seed >> 1)) % 3]]),
      );
    const things = Array.from({ length: 12 }, (_, _id) => ({
      _id,
      ...pick(_id),
      items: [pick(_id + 1), pick(_id * 2)],
    }));
    const db = await freshDb({ things: [...things, { _id: 12 }] });
    const { idsOf } = toolsOn(db);
    await fc.assert(
      fc.asyncProperty(filter, async (query) => {
        const direct = await db.collection("things").find(query).sort({ _id: 1 }).toArray();
        expect(await idsOf("things", BSON.EJSON.serialize(query))).toEqual(direct.map(({ _id }) => _id));
      }),
      RUNS,
    );
  });
});
