import { beforeAll, describe, expect, it } from "vitest";
import { isCredential } from "../../src/base/credentials.js";
import { freshDb } from "../support/mongo.js";
import { everythingIn, toolsOn } from "./support.js";

const RANDOM = "LEAK4x9Qm2Zt7Bv1Nc8Kd3";
// Put together here, so that no scanner takes this file for a leak.
const STRIPE = ["sk", "live", RANDOM].join("_");
const CREDENTIALS = {
  hash: `$2b$10$${RANDOM}${RANDOM}abcdefghi`,
  salt: `$2b$10$${RANDOM}`,
  billing: STRIPE,
  model: `sk-${RANDOM}`,
  tokens: [`eyJhbGciOiJIUzI1NiJ9.eyJ${RANDOM}.${RANDOM}`],
  databaseUrl: `postgres://app:${RANDOM}@db.example/app`,
};
const COMMIT = { _id: 1, hash: "3f786850e387550fdab836ed7e6dc881de23001b", tokens: 120, salt2: "1 tsp" };

describe("credentials", () => {
  let shop;
  beforeAll(async () => {
    const notes = ["a", "b", "c", `use ${STRIPE}`].map((text, _id) => ({ _id, text }));
    const db = await freshDb({
      users: [
        { _id: 1, name: "Ann", ...CREDENTIALS, stripe_key: RANDOM, local: { hash: RANDOM, salt: RANDOM } },
      ],
      api_keys: [{ _id: 1, key: RANDOM, owner: "Ann" }],
      commits: [COMMIT],
      notes,
      late: [{ _id: 1, hash: "none" }],
    });
    shop = toolsOn(db);
    await shop.database.overview();
    await db.collection("late").insertOne({ _id: 2, ...CREDENTIALS, salt: RANDOM });
  });

  it.each([
    "https://example.com:8080/a@b",
    "sk-telecom-annual-report-for-investors",
    "task_live_deployment",
    "It costs $5$ or $10",
    "550e8400-e29b-41d4-a716-446655440000",
  ])("do not include %s", (text) => expect(isCredential(text)).toBe(false));

  it("are hidden by their values, and other hashes and tokens are not", async () => {
    const all = (collection) => shop.rowsOf({ operation: "find", collection });
    expect(await all("users")).toEqual([{ _id: 1, name: "Ann", local: {} }]);
    expect(await all("api_keys")).toEqual([{ _id: 1, owner: "Ann" }]);
    expect(await all("commits")).toEqual([COMMIT]);
    expect((await all("notes")).map(({ text }) => text)).toEqual(["a", "b", "c", "[hidden]"]);
    expect(await shop.database.overview()).not.toContain("LEAK");
  });

  it.each([
    ["late", [{ $match: {} }]],
    ["late", [{ $group: { _id: "$hash" } }]],
    ["late", [{ $match: { _id: 2 } }, { $project: { n: { $toInt: "$hash" } } }]],
    ["late", [{ $project: { part: { $substrCP: ["$billing", 8, 20] } } }]],
    ["notes", [{ $project: { part: { $substrCP: ["$text", 12, 20] } } }]],
    [
      "notes",
      [{ $match: { text: { $regex: "live_L" } } }, { $project: { found: { $concat: ["LE", "AK"] } } }],
    ],
  ])("stay in, also where the sample of %s has few or none: %j", async (collection, pipeline) => {
    expect(everythingIn(await shop.aggregate(collection, ...pipeline))).not.toContain("LEAK");
  });
});

describe("an index with a hidden field", () => {
  let shop;
  beforeAll(async () => {
    const people = [20, 10, 30].map((salary, _id) => ({ _id, name: "abc"[_id], team: "core", salary }));
    const db = await freshDb({ people, teams: [{ _id: "core" }] });
    await db.collection("people").createIndex({ team: 1, salary: -1 });
    await db.createCollection("names", {
      viewOn: "people",
      pipeline: [{ $project: { _id: 0, name: 1, team: 1 } }],
    });
    shop = toolsOn(db, { hide: { fields: ["*.salary"] } });
  });
  const core = { team: "core" };
  const aggregate = (collection, ...pipeline) => ({ operation: "aggregate", collection, pipeline });

  it.each([
    [{ operation: "find", collection: "people", filter: core }, "abc"],
    [{ operation: "find", collection: "people", sort: { team: 1 }, limit: 2 }, "ab"],
    [{ operation: "find", collection: "names", filter: core }, "abc"],
    [aggregate("people", { $project: { name: 1, team: 1 } }, { $match: core }), "abc"],
    [aggregate("people", { $group: { _id: "$team", name: { $first: "$name" } } }), "a"],
    [
      aggregate("teams", { $lookup: { from: "people", localField: "_id", foreignField: "team", as: "p" } }),
      "abc",
    ],
    [aggregate("teams", { $unionWith: { coll: "people", pipeline: [{ $match: core }] } }), "abc"],
  ])("does not order %j", async (request, names) => {
    expect(
      JSON.stringify(await shop.rowsOf(request))
        .match(/(?<="name":")./g)
        .join(""),
    ).toBe(names);
  });
});
