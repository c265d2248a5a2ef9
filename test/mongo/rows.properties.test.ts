import fc from "fast-check";
import { beforeAll, describe, expect, it } from "vitest";
import { parseDefinitions } from "../../src/definitions/parse.js";
import { tableOf } from "../../src/mongo/run/table.js";
import { freshDb } from "../support/mongo.js";
import { everythingIn, toolsOn } from "./support.js";

const definitions = parseDefinitions(`
collections:
  accounts:
    defaults:
      real: { filter: { isTest: { $ne: true } } }
    fields:
      parent: { values: { 3: third } }
  users:
    fields:
      account: { references: accounts, inherit: true }
  billing.invoices:
    fields:
      account: { references: accounts, inherit: true }
`);
const hide = {
  rows: [
    { collections: "accounts", filter: { $or: [{ region: "EMEA" }, { region: "UK" }] } },
    { collections: "acc*", filter: { tier: { $ne: "secret" } } },
    { collections: "*", filter: {} },
  ],
};

const PERMITTED = {
  accounts: [1, 2, 3].map((_id) => ({
    _id,
    region: "EMEA",
    name: `${_id}`,
    parent: _id + 2,
    isTest: _id === 2,
  })),
  users: [1, 2, 3].map((_id) => ({ _id, account: _id, name: `${_id}0` })),
  invoices: [1, 1, 2, [3, 4]].map((account, _id) => ({ _id, account, name: "7", total: _id })),
};
const others = (text, more) => ({
  accounts: [
    { _id: 4, region: "NA", name: text, parent: 1, ...more },
    { _id: 5, region: "emea", name: text, ...more },
    { _id: 6, region: "EMEA", tier: "secret", name: text, ...more },
  ],
  users: [4, 5, 6, 99, null].map((account, at) => ({ _id: -1 - at, account, name: text, ...more })),
  invoices: [4, "6", undefined].map((account, at) => ({
    _id: -1 - at,
    account,
    name: text,
    total: 100,
    ...more,
  })),
});

/** The same permitted rows, among other rows, other ones, and none. */
const WORLDS = [others("Leak", { extra: 1 }), others("LEAKS", { isTest: true, total: "x" }), {}];

async function open(rest) {
  const all = (name) => [...(rest[name] ?? []), ...PERMITTED[name]];
  const app = await freshDb({
    accounts: all("accounts"),
    users: all("users"),
    open: [{ _id: 4, account: 4, name: "4" }],
  });
  await app.createCollection("named", { viewOn: "users", pipeline: [] });
  const billing = await freshDb({ invoices: all("invoices") });
  return toolsOn(app, { others: new Map([["billing", billing]]), definitions, hide });
}

const RUNS = 100;
const oneOf = (...values) => fc.constantFrom(...values);
const collection = oneOf("accounts", "accounts", "users", "billing.invoices", "open", "named");
const field = oneOf("_id", "account", "name", "region", "parent", "total", "extra");
const filter = oneOf(
  {},
  { name: "leak" },
  { name: { $regex: "^L" } },
  { region: "NA" },
  { _id: 4 },
  { extra: { $exists: true } },
  { $or: [{ region: { $ne: "EMEA" } }, { _id: { $gt: 2 } }] },
  { $expr: { $gt: [{ $toInt: "$name" }, 1] } },
  { $or: [{ $expr: { $gt: [{ $toInt: "$name" }, 1] } }, { _id: 0 }] },
  { $nor: [{ $expr: { $divide: [1, { $subtract: [{ $strLenCP: "$name" }, 4] }] } }] },
);
const inner = filter.map(($match) => [{ $match }]);
const stage = fc.oneof(
  filter.map(($match) => ({ $match })),
  fc
    .record(
      { from: collection, localField: field, foreignField: field, pipeline: inner, as: oneOf("j") },
      { requiredKeys: ["from", "localField", "foreignField", "as"] },
    )
    .map(($lookup) => ({ $lookup })),
  fc.record({ coll: collection, pipeline: inner }).map(($unionWith) => ({ $unionWith })),
  // The server gives a graph's documents in any order.
  collection.map((from) => [
    { $graphLookup: { from, startWith: "$_id", connectFromField: "parent", connectToField: "_id", as: "j" } },
    { $set: { j: { $setUnion: ["$j._id"] } } },
  ]),
  collection.map((coll) => ({ $facet: { all: [{ $unionWith: coll }, { $count: "n" }] } })),
  oneOf({ $unwind: "$j" }, { $match: { $expr: { $toInt: "$j.name" } } }, { $count: "n" }, { $set: { x: 1 } }),
);
const options = {
  collection,
  ignore_defaults: oneOf(undefined, ["real"]),
  collation: oneOf(undefined, undefined, { locale: "en", strength: 1 }),
};
const call = fc.oneof(
  {
    weight: 5,
    arbitrary: fc.tuple(
      oneOf("run_mql", "run_mql", "run_mql", "explain_query"),
      fc.record({
        operation: oneOf("aggregate"),
        pipeline: fc.array(stage, { maxLength: 3 }).map((stages) => stages.flat()),
        ...options,
      }),
    ),
  },
  {
    weight: 2,
    arbitrary: fc.tuple(
      oneOf("run_mql"),
      fc.record({ operation: oneOf("find", "count"), filter, ...options }),
    ),
  },
  fc.tuple(
    oneOf("run_mql"),
    fc.record({ operation: oneOf("distinct"), distinct_field: field, filter, ...options }),
  ),
  fc.tuple(oneOf("inspect_field"), fc.record({ collection, field })),
  fc.tuple(oneOf("describe_collection", "collection_stats"), fc.record({ collection })),
);

describe("a channel's row filters", () => {
  let worlds;
  beforeAll(async () => {
    worlds = await Promise.all(WORLDS.map(open));
  });

  it("keep the rows that all of them permit, and those that refer to one", async () => {
    const [{ rowsOf, run }] = worlds;
    const idsOf = async (name) =>
      (await rowsOf({ operation: "find", collection: name, ignore_defaults: ["real"] })).map(
        ({ _id }) => _id,
      );
    expect(await Promise.all(["accounts", "users", "billing.invoices", "open"].map(idsOf))).toEqual([
      [1, 2, 3],
      [1, 2, 3],
      [0, 1, 2, 3],
      [4],
    ]);

    const { query } = tableOf((await run({ operation: "count", collection: "accounts" })).data);
    expect(query).toContain("ROW_FILTER_ACCOUNTS");
    expect(query).not.toMatch(/EMEA|secret/);
  });

  it("give the same outputs when the other rows are changed or deleted", async () => {
    const property = fc.asyncProperty(call, async ([tool, input]) => {
      const [first, ...rest] = await Promise.all(
        worlds.map(async ({ tools }) => everythingIn(await tools.execute(tool, input))),
      );
      for (const output of rest) expect(output).toBe(first);
    });
    await fc.assert(property, { seed: 15, numRuns: RUNS });
    const overviews = await Promise.all(worlds.map(({ database }) => database.overview()));
    expect(new Set(overviews).size).toBe(1);
  });

  it.each([
    [
      "an expression that fails on other rows",
      { filter: { $or: [{ $expr: { $toInt: "$name" } }, { _id: 0 }] } },
    ],
    ["a collation", { collation: { locale: "en", strength: 1 } }],
  ])("are not got around by %s", async (_how, request) => {
    const rows = [{ collections: "accounts", filter: { region: "EMEA", tier: null } }];
    const db = await freshDb({ accounts: [...WORLDS[0].accounts, ...PERMITTED.accounts] });
    const { rowsOf } = toolsOn(db, { hide: { rows } });
    expect(await rowsOf({ operation: "find", collection: "accounts", ...request })).toEqual(
      PERMITTED.accounts,
    );
  });

  it.each([
    [{ region: { $like: "LEAK" } }],
    [{ $where: "LEAK" }],
    [{ $segment: "LEAK" }],
    [{ parent: { $ne: "LEAK" } }],
  ])("refuse the query if %j cannot be applied", async (broken) => {
    const rows = [{ collections: "accounts", filter: broken }];
    const { run } = toolsOn(await freshDb(PERMITTED), { definitions, hide: { rows } });
    for (const name of ["accounts", "users"]) {
      const result = await run({ operation: "find", collection: name });
      expect(result.error).toContain("cannot be applied");
      expect(everythingIn(result)).not.toContain("LEAK");
    }
  });
});
