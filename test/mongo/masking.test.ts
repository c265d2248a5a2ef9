import { beforeAll, describe, expect, it } from "vitest";
import { Visibility } from "../../src/mongo/visibility/visibility.js";
import { freshDb } from "../support/mongo.js";
import { everythingIn, fixture, fixtureDb, fixtureHide, toolsOn, watched } from "./support.js";

describe("a policy", () => {
  it.each(
    "password passwordHash hashed_password PASSWD api_key apiKey x-api-key refresh_token accessToken developer_token token client_secret privateKey loginTokens password_reset_token auth.password.bcrypt cards.0.cvv pw_hash hashed_pw hashedPass encrypted_pin pw smtp_pw headers.authorization connectionString mfaSeed".split(
      " ",
    ),
  )("hides %s by default", (path) => {
    expect(new Visibility({}).hidesField("users", path)).toBe(true);
    expect(new Visibility({ secrets: false }).hidesField("users", path)).toBe(false);
  });

  it.each(
    "token_count input_tokens tokenizer cost_per_token password_changed_at passwordUpdatedAt has_password secretary key sort_key passenger salt authorization_status seed".split(
      " ",
    ),
  )("shows %s", (path) => {
    expect(new Visibility({}).hidesField("tokens", path)).toBe(false);
  });

  it.each([
    ["*.email", "contact.email"],
    ["email", "email"],
    ["**.email", "email"],
    ["users.**.pin", "pin"],
    ["user*.SSN", "ssn"],
    ["users.profile", "profile.city"],
    ["users.{ssn,dob}", "dob"],
    ["users.cards.0.number", "cards.number"],
    ["users.cards[].number", "cards.1.number"],
    ["users.pay(usd)", "pay(usd)"],
  ])("takes %s to hide users.%s", (glob, path) => {
    const policy = new Visibility({ fields: [glob] });
    expect(policy.hidesField("users", path)).toBe(true);
    expect(policy.hidesField("users", "name")).toBe(false);
  });
});

describe("with hidden fields", () => {
  let db;
  let shop;
  beforeAll(async () => {
    db = await fixtureDb();
    shop = toolsOn(db, { hide: fixtureHide });
  });

  it("no tool, prompt or hint shows a hidden name or value", async () => {
    const results = await Promise.all([
      shop.tools.execute("list_collections"),
      shop.tools.execute("search_collections", { pattern: "*" }),
      shop.tools.execute("collection_stats"),
      shop.tools.execute("describe_collection", { collection: "users" }),
      shop.tools.execute("inspect_field", { collection: "users", field: "profile" }),
      shop.tools.execute("inspect_field", { collection: "users", field: "cards" }),
      shop.run({
        operation: "count",
        collection: "users",
        filter: { pasword_hsh: 1, pin: 1, "cards.numbr": 1 },
      }),
    ]);
    expect(results.map(({ error }) => error).filter(Boolean)).toEqual([]);
    const text = results.map(everythingIn).join("\n") + (await shop.database.overview());
    const names = [
      "api_keys",
      "key_list",
      "user_tax",
      "orders_enriched",
      "password_hash",
      "recovery_word",
      "profile.pin",
      "cards.number",
    ];
    for (const hidden of [...fixture.secrets, ...names]) expect(text).not.toContain(hidden);
    expect(text).toContain("profile.city");
  });

  it.each([
    ["describe_collection", { collection: "api_keys" }],
    ["collection_stats", { collection: "api_keys" }],
    ["inspect_field", { collection: "users", field: "ssn" }],
    ["run_mql", { operation: "count", collection: "users", filter: { $text: { $search: "walrus" } } }],
    [
      "run_mql",
      {
        operation: "count",
        collection: "users",
        filter: { cards: { $elemMatch: { $comment: "", number: "x" } } },
      },
    ],
    ["run_mql", { operation: "count", collection: "users", filter: { salary: { $gt: 0 } } }],
  ])("%s %j is refused", async (name, input) => {
    expect((await shop.tools.execute(name, input)).error).toMatch(
      /policy|No collection|not a filter operator/,
    );
  });

  it("a hidden collection reads like a missing one", async () => {
    const errorFor = async (collection) =>
      (await shop.run({ operation: "count", collection })).error.replace(collection, "");
    expect(await errorFor("api_keys")).toBe(await errorFor("api_locks"));
  });

  it("the turn's policy replaces the default one", async () => {
    const turn = { id: "t", now: new Date(), hide: { collections: ["orders"] } };
    const [user] = await shop.rowsOf({ operation: "find", collection: "users", limit: 1 }, { turn });
    expect(user.ssn).toBe("901-55-7311");
    expect(user).not.toHaveProperty("password_hash");
    expect(await shop.database.collectionNames(turn.hide)).not.toContain("shipped_orders");
  });

  it("a pivot keeps a column whose name is a hidden field's", async () => {
    const { data } = await shop.aggregate(
      "users",
      { $group: { _id: null, pairs: { $push: { k: "salary", v: 1 } } } },
      { $replaceWith: { $arrayToObject: "$pairs" } },
    );
    expect(data.rows).toEqual([{ salary: 1 }]);
  });

  it("what is visible stays whole, through a graph and a view too", async () => {
    await db.createCollection("core_users", { viewOn: "users", pipeline: [{ $match: { team: "core" } }] });
    const graph = {
      from: "users",
      startWith: "$managerId",
      connectFromField: "managerId",
      connectToField: "_id",
      as: "up",
    };
    const { data } = await shop.aggregate(
      "core_users",
      { $match: { name: "Bo" } },
      { $graphLookup: graph },
      {
        $project: {
          _id: 0,
          own: { $objectToArray: "$profile" },
          "up.cards": 1,
          n: { $size: { $objectToArray: { $first: "$up" } } },
        },
      },
    );
    expect(data.rows).toEqual([
      { own: [{ k: "city", v: "Lima" }], up: [{ cards: [{ brand: "visa" }] }], n: 8 },
    ]);
  });
});

describe("a hidden field that the sample missed", () => {
  it.each([
    [{ operation: "find" }],
    [{ operation: "find", projection: { moved: "$extra" } }],
    [{ operation: "distinct", distinct_field: "extra" }],
    [{ operation: "aggregate", pipeline: [{ $replaceWith: "$extra" }] }],
    [{ operation: "aggregate", pipeline: [{ $group: { _id: null, all: { $push: "$$ROOT" } } }] }],
    [{ operation: "aggregate", pipeline: [{ $project: { pairs: { $objectToArray: "$$ROOT" } } }] }],
    [
      {
        operation: "aggregate",
        pipeline: [{ $lookup: { from: "users", localField: "_id", foreignField: "_id", as: "u" } }],
      },
    ],
  ])("stays out of %j", async (input) => {
    const db = await freshDb({ users: [{ _id: 1, extra: { kept: "plain" } }] });
    const { database, run } = toolsOn(db, { hide: { fields: ["users.extra.tax_*", "users.ssn"] } });
    await database.overview();
    const $set = {
      ssn: "LEAK",
      password: "LEAK",
      "extra.tax_id": "LEAK",
      "extra.deep": [[{ apiKey: "LEAK" }]],
    };
    await db.collection("users").updateOne({}, { $set });
    const text = everythingIn(await run({ collection: "users", ...input }));
    expect(text).toContain("plain");
    expect(text).not.toContain("LEAK");
  });
});

describe("masking keeps an index in use", () => {
  it.each([
    [{ operation: "find", sort: { score: -1 }, limit: 10 }],
    [
      {
        operation: "aggregate",
        pipeline: [{ $match: { score: { $gt: 5 } } }, { $sort: { score: -1 } }, { $limit: 10 }],
      },
    ],
    [
      {
        operation: "aggregate",
        pipeline: [
          { $sort: { score: 1 } },
          { $limit: 10 },
          { $replaceWith: { all: { $objectToArray: "$$ROOT" } } },
        ],
      },
    ],
    [{ operation: "aggregate", pipeline: [{ $group: { _id: "$team" } }] }],
  ])("for %j", async (input) => {
    const users = Array.from({ length: 500 }, (_, score) => ({ score, team: score % 10, ssn: "LEAK" }));
    const { db, commands } = watched(await freshDb({ users }));
    await db.collection("users").createIndexes([{ key: { score: 1 } }, { key: { team: 1 } }]);
    const result = await toolsOn(db, { hide: { fields: ["users.ssn"] } }).run({
      collection: "users",
      ...input,
    });
    expect(result.data.rows).toHaveLength(10);
    expect(everythingIn(result)).not.toContain("LEAK");

    const { find, aggregate, pipeline, sort, limit } = commands.find(({ comment }) => comment);
    const sent = find ? { find, sort, limit } : { aggregate, pipeline, cursor: {} };
    const plan = await db.command({ explain: sent, verbosity: "executionStats" });
    expect(Number(/"totalDocsExamined":(\d+)/.exec(JSON.stringify(plan))[1])).toBeLessThanOrEqual(11);
  });
});
