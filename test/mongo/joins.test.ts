import { BSON, MongoClient } from "mongodb";
import { beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { parseDefinitions } from "../../src/definitions/parse.js";
import { bindQuery } from "../../src/mongo/bind/query.js";
import { carryAcross } from "../../src/mongo/joins/across.js";
import { UNFETCHED_KEY } from "../../src/mongo/joins/carried.js";
import { usedFields } from "../../src/mongo/lineage/used-fields.js";
import { tableOf } from "../../src/mongo/run/table.js";
import { Calendar } from "../../src/time/calendar.js";
import { freshDb } from "../support/mongo.js";
import { everythingIn, toolsOn, watched } from "./support.js";

const toAccounts = { $lookup: { from: "accounts", localField: "account", foreignField: "_id", as: "a" } };
const byRegion = [
  toAccounts,
  { $unwind: "$a" },
  { $group: { _id: "$a.region", sum: { $sum: "$total" } } },
  { $sort: { _id: 1 } },
];

let app, billing;
beforeAll(async () => {
  app = await freshDb({
    accounts: [
      { _id: 1, region: "EMEA", owner: { name: "Ada", ssn: "LEAK" }, password: "LEAK" },
      { _id: 2, region: "NA" },
    ],
    odd: [{ _id: 1, value: new Map([["_bsontype", "ObjectId"]]) }],
    payroll: [{ _id: 1, pay: "LEAK" }],
  });
  billing = await freshDb({
    invoices: [1, 1, 2, 9].map((account, _id) => ({ _id, account, total: 10 })),
    refunds: [{ _id: 0, invoice: 2, tenant: "2", desk: "emea" }],
  });
});
const company = (options = {}, other = billing) =>
  toolsOn(app, { others: new Map([["billing", other]]), ...options });

describe("a join across databases", () => {
  it("is shown as two steps, without the rows that were carried", async () => {
    const refunds = {
      $lookup: { from: "billing.refunds", localField: "_id", foreignField: "invoice", as: "r" },
    };
    const { data } = await company().aggregate("billing.invoices", refunds, ...byRegion);

    expect(data.rows).toEqual([
      { _id: "EMEA", sum: 20 },
      { _id: "NA", sum: 10 },
    ]);
    const { query } = tableOf(data);
    expect(query).toMatch(
      /^\/\/ Two steps: Mango reads accounts .*\ndb.getSiblingDB\("billing"\).invoices.aggregate/,
    );
    expect(query).toContain('from: "refunds"');
    expect(query).not.toContain("EMEA");
  });

  it("sends no hidden value to the other server, and writes nothing", async () => {
    const { db, commands } = watched(billing);
    const { aggregate } = company({ hide: { fields: ["*.ssn"], collections: ["payroll"] } }, db);
    const results = await Promise.all([
      aggregate("billing.invoices", toAccounts),
      aggregate("billing.invoices", { $unionWith: "accounts" }),
      aggregate("billing.invoices", { $lookup: { ...toAccounts.$lookup, pipeline: [{ $limit: 1 }] } }),
    ]);

    for (const result of results) expect(everythingIn(result)).toContain("Ada");
    expect(results.map(everythingIn).join()).not.toContain("LEAK");
    const sent = commands.map((command) => BSON.serialize(command).toString("latin1")).join();
    expect(sent).toContain("Ada");
    expect(sent).not.toMatch(/LEAK|\$out|\$merge|insert/);
    expect((await aggregate("billing.invoices", { $unionWith: "payroll" })).error).toContain(
      "No collection named",
    );
  });

  it.each([
    [
      "a correlated let",
      {
        $lookup: {
          from: "accounts",
          let: { id: "$account" },
          pipeline: [{ $match: { $expr: { $eq: ["$_id", "$$id"] } } }],
          as: "a",
        },
      },
    ],
    [
      "$graphLookup",
      {
        $graphLookup: {
          from: "accounts",
          startWith: "$account",
          connectFromField: "_id",
          connectToField: "_id",
          as: "a",
        },
      },
    ],
  ])("refuses %s, and names a form that works", async (_form, stage) => {
    const { error } = await company().aggregate("billing.invoices", { $facet: { all: [stage] } });
    expect(error).toMatch(/"accounts" is in another database.*localField and foreignField/);
  });

  it("follows the definitions: a reference across types, a computed key and a computed field", async () => {
    const definitions = parseDefinitions(`
collections:
  accounts:
    fields:
      code: { expression: { $toLower: $region } }
  billing.refunds:
    fields:
      tenant: { references: accounts }
`);
    const { aggregate } = company({ definitions });
    const codesBy = async (localField, foreignField) => {
      const $lookup = { from: "accounts", localField, foreignField, as: "a" };
      return (await aggregate("billing.refunds", { $lookup }, { $project: { _id: 0, codes: "$a.code" } }))
        .data.rows;
    };
    expect(await codesBy("tenant", "_id")).toEqual([{ codes: ["na"] }]);
    expect(await codesBy("desk", "code")).toEqual([{ codes: ["emea"] }]);
  });

  it("carries a document that the driver would take for one of its own values", async () => {
    const { data } = await company().aggregate("billing.refunds", { $unionWith: "odd" });
    expect(data.rows.at(-1)).toEqual({ _id: 1, value: { _bsontype: "ObjectId" } });
  });

  it("names a server that is down, and costs no other question", async () => {
    const client = new MongoClient("mongodb://user:hunter2@127.0.0.1:1/billing?serverSelectionTimeoutMS=50");
    onTestFinished(() => client.close());
    const { aggregate } = company({}, client.db());

    const { error } = await aggregate("accounts", { $unionWith: "billing.invoices" });
    expect(error).toBe('The database "billing" cannot be reached right now.');
    expect((await aggregate("accounts", { $count: "n" })).data.rows).toEqual([{ n: 2 }]);
  });
});

describe("a side that does not fit in a command", () => {
  let db;
  beforeAll(async () => {
    const accounts = Array.from({ length: 400 }, (_, _id) => ({
      _id,
      region: `R${_id % 2}`,
      notes: "x".repeat(500),
    }));
    db = await freshDb({ accounts, invoices: accounts.map(({ _id }) => ({ _id, account: _id, total: 1 })) });
  });
  const carry = (pipeline, commandBytes) =>
    carryAcross("invoices", pipeline, {
      locate: (name) => ({ database: name, collection: name }),
      read: async (name, stages, bytes) => {
        const rows = await db.collection(name).aggregate(stages).toArray();
        return BSON.calculateObjectSize({ rows }) > bytes ? undefined : rows;
      },
      isLarge: async () => false,
      isSlowInPlace: async () => false,
      usedFields: () => (pipeline === byRegion ? ["region"] : undefined),
      mask: () => {},
      isCollated: false,
      commandBytes,
    });
  const run = (pipeline) => db.collection("invoices").aggregate(pipeline).toArray();

  it.each([
    ["only the fields that later stages use", byRegion, 40_000],
    ["only the keys that this side has", [{ $match: { _id: { $lt: 3 } } }, toAccounts], 5000],
    ["only the keys that a later limit leaves", [toAccounts, { $sort: { _id: -1 } }, { $limit: 3 }], 5000],
    [
      "only the keys that a later filter leaves",
      [toAccounts, { $unwind: "$a" }, { $match: { _id: 3 } }],
      5000,
    ],
  ])("is fetched with %s", async (_how, pipeline, commandBytes) => {
    expect(await run(await carry(pipeline, commandBytes))).toEqual(await run(pipeline));
  });

  it("is refused when that is still too much", async () => {
    await expect(carry([toAccounts], 40_000)).rejects.toThrow(/over the 16 MB.*Put a \$match/);
    await expect(carry([{ $unionWith: "accounts" }], 40_000)).rejects.toThrow("over the 16 MB");
  });

  it("stops at a key that appeared between the two steps", async () => {
    const pipeline = await carry([{ $match: { total: 2 } }, toAccounts], 5000);
    await db.collection("invoices").insertOne({ account: 7, total: 2 });
    await expect(run(pipeline)).rejects.toThrow(UNFETCHED_KEY);
  });
});

it.each([
  [
    [{ $unwind: "$a" }, { $group: { _id: "$a.region", n: { $max: "$a.plan.seats" } } }],
    ["region", "plan"],
  ],
  [[{ $set: { one: { $first: "$a" } } }, { $sortByCount: "$one.region" }], ["region"]],
  [[{ $match: { a: { $size: 0 } } }, { $count: "n" }], []],
  [[{ $sort: [["a.seats", 1]] }, { $unset: "a" }], ["seats"]],
  [[{ $facet: { x: [{ $sortByCount: "$a.x" }], y: [{ $sortByCount: "$a.y" }] } }], ["x", "y"]],
  [[{ $facet: { x: [{ $count: "n" }], y: [{ $limit: 1 }] } }], undefined],
  [[{ $project: { a: "$a.region" } }], ["region"]],
  [[{ $set: { a: { $first: "$a.region" } } }], ["region"]],
  [[{ $set: { a: { $first: "$a" } } }], undefined],
  [[{ $set: { a: { extra: 1 } } }], undefined],
  [[{ $project: { a: 1 } }], undefined],
  [[{ $match: { "a.region": "NA" } }], undefined],
  [[{ $match: { a: { region: "NA" } } }, { $count: "n" }], undefined],
  [[{ $group: { _id: null, all: { $push: "$$ROOT" } } }], undefined],
  [[{ $project: { r: { $map: { input: "$a", in: "$$this.region" } } } }], ["region"]],
])("knows which joined fields are used by %j", async (stages, fields) => {
  const reader = company().database.reader();
  const datasets = new Map();
  for (const name of ["billing.invoices", "accounts"]) datasets.set(name, await reader.dataset(name));
  const request = {
    operation: "aggregate",
    collection: "billing.invoices",
    pipeline: [toAccounts, ...stages],
  } as const;
  const { findings, shape } = bindQuery(request, datasets, new Calendar("UTC", new Date()));
  expect(usedFields(findings.account, shape, "accounts")).toEqual(fields);
});
