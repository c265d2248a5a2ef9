import { ObjectId } from "mongodb";
import { beforeAll, describe, expect, it } from "vitest";
import { parseDefinitions } from "../../src/definitions/parse.js";
import { tableOf } from "../../src/mongo/run/table.js";
import { freshDb } from "../support/mongo.js";
import { everythingIn, toolsOn, watched } from "./support.js";

const FILE = `
collections:
  accounts:
    defaults:
      real: { description: without test accounts, filter: { isTest: { $ne: true } } }
  plans:
    defaults:
      sold: { filter: { state: live } }
  users:
    fields:
      account: { references: accounts, inherit: true }
      plan: { references: { collection: plans, field: code }, inherit: true }
  billing.invoices:
    fields:
      tenantId: { references: accounts, inherit: true }
  billing.refunds:
    fields:
      invoice: { references: billing.invoices, inherit: true }
`;
const id = (digit) => new ObjectId(String(digit).repeat(24));
const at = (x) => ({ type: "Point", coordinates: [x, 0] });

let app, billing, shop;
const open = (file = FILE, options = {}, db = app) =>
  toolsOn(db, { others: new Map([["billing", billing]]), definitions: parseDefinitions(file), ...options });

beforeAll(async () => {
  app = await freshDb({
    accounts: [
      { _id: id(1), name: "Alder shop", slug: "a", at: at(1), parent: id(2) },
      { _id: id(2), name: "Birch shop", slug: "b", at: at(2), parent: id(3), isTest: true },
      { _id: id(3), name: "Cedar shop", slug: "c", at: at(3) },
    ],
    plans: [
      { code: "team", state: "live" },
      { code: "team", state: "retired" },
      { code: "old", state: "retired" },
      { code: "loud", state: "LIVE" },
      { state: "retired" },
    ],
    users: [
      { _id: 1, account: id(1), slug: "a", plan: "team" },
      { _id: 2, account: id(2), slug: "b" },
      { _id: 3, account: id(3), slug: "b", plan: "old" },
      { _id: 4 },
    ],
    visits: [1, 2].map((_id) => ({ _id, account: id(_id), slug: "ab"[_id - 1] })),
  });
  await app.collection("accounts").createIndexes([{ key: { name: "text" } }, { key: { at: "2dsphere" } }]);
  await app.createCollection("all_accounts", { viewOn: "accounts", pipeline: [] });
  const tenants = [String(id(1)), String(id(2)), id(2), String(id(9)), null];
  billing = await freshDb({
    invoices: tenants.map((tenantId, _id) => ({ _id, tenantId })),
    refunds: [0, 1].map((_id) => ({ _id, invoice: _id })),
  });
  shop = open();
});

describe("a default", () => {
  const join = { from: "accounts", localField: "account", foreignField: "_id", as: "a" };
  const correlated = {
    let: { id: "$account" },
    pipeline: [{ $match: { $expr: { $eq: ["$_id", "$$id"] } } }],
  };
  const graph = {
    from: "accounts",
    startWith: "$account",
    connectFromField: "parent",
    connectToField: "_id",
    as: "a",
  };
  const on = (collection, ...pipeline) => ({ operation: "aggregate", collection, pipeline });

  it.each([
    ["find", { operation: "find", collection: "accounts" }],
    [
      "a filter on its own field",
      { operation: "find", collection: "accounts", filter: { isTest: { $in: [true, null] } } },
    ],
    ["distinct", { operation: "distinct", collection: "accounts", distinct_field: "name" }],
    ["$text", { operation: "find", collection: "accounts", filter: { $text: { $search: "shop" } } }],
    ["$near", { operation: "find", collection: "accounts", filter: { at: { $near: { $geometry: at(0) } } } }],
    ["$geoNear", on("accounts", { $geoNear: { near: at(0), distanceField: "far" } })],
    ["$facet", on("accounts", { $facet: { all: [{ $limit: 9 }] } })],
    ["$lookup", on("visits", { $lookup: join })],
    [
      "$lookup with no index",
      on("visits", { $lookup: { ...join, localField: "slug", foreignField: "slug" } }),
    ],
    ["$lookup with let", on("visits", { $lookup: { from: "accounts", as: "a", ...correlated } })],
    ["$graphLookup", on("visits", { $graphLookup: graph })],
    [
      "$unionWith in a $facet in a union",
      on("visits", {
        $unionWith: { coll: "visits", pipeline: [{ $facet: { all: [{ $unionWith: "accounts" }] } }] },
      }),
    ],
    ["another database", on("billing.refunds", { $unionWith: "accounts" })],
  ])("holds in %s, until it is lifted", async (_where, request) => {
    const applied = await shop.run(request);
    expect(JSON.stringify(applied.data?.rows ?? applied.error)).toMatch(/^(?!.*Birch).*Alder/);
    expect(applied.data.basis).toEqual(["By default: without test accounts."]);

    const lifted = await shop.run({ ...request, ignore_defaults: ["real"] });
    expect(JSON.stringify(lifted.data.rows)).toContain("Birch");
    expect(lifted.data.basis).toEqual(['The default "real" (without test accounts) is lifted here.']);
  });

  it("joins the first $match, as sent and as shown", async () => {
    const { db, commands } = watched(app);
    const { data } = await open(FILE, {}, db).aggregate(
      "accounts",
      { $match: { slug: { $lt: "c" } } },
      { $count: "n" },
    );

    const first = { $match: { slug: { $lt: "c" }, isTest: { $ne: true } } };
    expect(data.rows).toEqual([{ n: 1 }]);
    expect(data.query.pipeline[0]).toEqual(first);
    expect(commands.findLast(({ aggregate }) => aggregate).pipeline[0]).toEqual(first);
  });

  it("does not pass to a view", async () => {
    expect(await shop.rowsOf({ operation: "count", collection: "all_accounts" })).toEqual([{ count: 3 }]);
  });

  it("is not loosened by a collation", async () => {
    const collation = { locale: "en", strength: 1 };
    const request = { operation: "distinct", collection: "plans", distinct_field: "code", collation };
    expect(await shop.rowsOf(request)).toEqual([{ code: "team" }]);
  });

  it.each([
    [{ operation: "count", filter: { isTest: true } }, true],
    [{ operation: "aggregate", pipeline: [{ $set: { flag: "$isTest" } }, { $sortByCount: "$flag" }] }, true],
    [{ operation: "count", filter: { isTest: true }, ignore_defaults: ["real"] }, false],
    [{ operation: "count", filter: { slug: "a" } }, false],
  ])("warns of %j: %s", async (request, warns) => {
    const { data } = await shop.run({ collection: "accounts", ...request });
    expect(data.warnings.some((warning) => warning.includes('"ignore_defaults":["real"]'))).toBe(warns);
  });

  it.each([
    ["accounts", { isTest: { $ne: true } }, false],
    ["accounts", { isTest: { $in: [false, null] } }, false],
    ["accounts", { isTest: { $in: [true, null] } }, true],
    ["accounts", { $or: [{ isTest: false }, { slug: "b" }] }, true],
    ["plans", { state: "live" }, false],
    ["plans", { state: { $ne: "retired" } }, true],
  ])("on %s, tells the reader too of %j: %s", async (collection, filter, tells) => {
    const { data } = await shop.run({ operation: "count", collection, filter });
    expect(data.warnings.join()).toContain("ignore_defaults");
    expect(data.doubts.some(({ code }) => code === "default-tested")).toBe(tells);
  });

  it("is shown with the limit of a find that computes", async () => {
    const file = FILE.replace(
      "  plans:",
      "    fields: { loud: { expression: { $toUpper: $name } } }\n  plans:",
    );
    const { data } = await open(file).run({
      operation: "find",
      collection: "accounts",
      sort: { loud: -1 },
      limit: 1,
    });
    expect(data.rows.map(({ slug }) => slug)).toEqual(["c"]);
    expect(tableOf(data).query).toMatch(/isTest.*\$toUpper.*\$limit: 1/s);
  });

  it.each([
    ["isTset", ["default-field-absent"]],
    ["archivedOn", []],
  ])("says that no document has %s, and warns if it looks like a slip", async (field, codes) => {
    const { data } = await open(FILE.replace("isTest", field)).run({
      operation: "count",
      collection: "billing.invoices",
    });
    expect(data.basis.join(" ")).toContain(`No document was found with ${field}`);
    expect(data.doubts.map(({ code }) => code)).toEqual(codes);
  });

  it("cannot be lifted by a wrong name", async () => {
    const { error } = await shop.run({
      operation: "count",
      collection: "accounts",
      ignore_defaults: ["reel"],
    });
    expect(error).toBe('There is no default named "reel". Did you mean "real"?');
  });

  it.each([
    ["field", { fields: ["accounts.isTest"] }, "accounts", 2, /isTest/i],
    ["collection", { collections: ["accounts"] }, "billing.invoices", 3, /isTest|accounts/i],
  ])("applies unnamed and for good when its %s is hidden", async (_what, hide, collection, count, secret) => {
    const { run, database } = open(FILE.replace("without test accounts", "no isTest accounts"), { hide });
    const result = await run({ operation: "count", collection });

    expect(result.data.rows).toEqual([{ count }]);
    expect(result.data.basis).toHaveLength(1);
    expect(everythingIn(result) + tableOf(result.data).query).not.toMatch(secret);
    const lifting = { operation: "count", collection, ignore_defaults: ["real"] };
    expect((await run(lifting)).error).toBe('The default "real" cannot be lifted here.');
    expect(await database.permits(lifting)).toBe(false);
  });
});

describe("inherit", () => {
  it("leaves out what refers to something left out, in either type, and keeps what refers to nothing", async () => {
    expect(await shop.idsOf("billing.invoices")).toEqual([0, 3, 4]);
    expect(await shop.idsOf("billing.refunds")).toEqual([0]);
  });

  it("keeps what refers to a key that a kept document has too", async () => {
    expect(await shop.idsOf("users")).toEqual([1, 4]);
  });

  it("is lifted with the default", async () => {
    const request = { operation: "count", collection: "billing.refunds", ignore_defaults: ["real"] };
    expect(await shop.rowsOf(request)).toEqual([{ count: 2 }]);
  });

  it("matches an id that is stored as upper-case text", async () => {
    const accounts = [{ _id: id("a"), isTest: true }];
    const db = await freshDb({
      accounts,
      plans: [],
      users: [{ _id: 1, account: "A".repeat(24) }, { _id: 2 }],
    });
    expect(await open(FILE, {}, db).idsOf("users")).toEqual([2]);
  });

  it("warns of a default that tries to follow the reference itself", async () => {
    const own = "  billing.invoices:\n    defaults: { kept: { filter: { tenantId.slug: { $ne: a } } } }";
    const { run } = open(FILE.replace("  billing.invoices:", own));
    const { data } = await run({ operation: "count", collection: "billing.invoices" });
    expect(data.doubts).toMatchObject([{ code: "default-field-absent", subject: "kept" }]);
  });

  it("warns if no document has the field that refers", async () => {
    const { run } = open(FILE.replace("tenantId:", "customer:"));
    const { data } = await run({ operation: "count", collection: "billing.refunds" });
    expect(data.doubts).toMatchObject([
      { code: "default-field-absent", subject: "billing.invoices.customer" },
    ]);
  });

  it("follows a change at once", async () => {
    const db = await freshDb({ accounts: [{ _id: 1 }], plans: [], users: [{ _id: 1, account: "1" }] });
    const { idsOf } = open(FILE, {}, db);
    expect(await idsOf("users")).toEqual([1]);
    await db.collection("accounts").updateOne({}, { $set: { isTest: true } });
    expect(await idsOf("users")).toEqual([]);
  });

  it("shows a name in place of its keys", async () => {
    const { data } = await shop.run({ operation: "count", collection: "billing.invoices" });
    expect(tableOf(data).query.replaceAll(/\s+/g, " ")).toContain(
      "{ tenantId: { $nin: LEFT_OUT_ACCOUNTS } }",
    );
  });

  it("refuses the query if the other collection is gone", async () => {
    const { run } = open(FILE, {}, await freshDb({ users: [{ _id: 1 }] }));
    expect((await run({ operation: "count", collection: "users" })).error).toContain("cannot be applied");
  });
});
