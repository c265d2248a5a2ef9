import { describe, expect, it } from "vitest";
import { NO_DEFINITIONS } from "../../src/definitions/definitions.js";
import { Dataset } from "../../src/mongo/catalog/dataset.js";
import { ruleNames } from "../../src/mongo/visibility/views.js";
import { Visibility } from "../../src/mongo/visibility/visibility.js";

const databases = { main: "shop", others: ["billing"] };
const defining = (collections) => ({
  ...NO_DEFINITIONS,
  collections: new Map(
    Object.entries(collections).map(([name, { fields = {}, ...rest }]) => [
      name,
      { defaults: [], segments: [], ...rest, fields: new Map(Object.entries(fields)) },
    ]),
  ),
});

describe("a glob", () => {
  const names = ["people", "billing.people", "orders", "billing.orders"];

  it.each([
    ["people", ["people", "billing.people"]],
    ["db.people", ["people", "billing.people"]],
    ["SHOP.people", ["people"]],
    ["shop.*", ["people", "orders"]],
    ["billing.people", ["billing.people"]],
    ["billing.*", ["billing.people", "billing.orders"]],
    ["s*", []],
    ["people orders", names],
  ])("%s hides the collections %j", (glob, hidden) => {
    const visibility = new Visibility({ collections: [glob] }, { databases });
    expect(names.filter((name) => visibility.hidesCollection(name))).toEqual(hidden);
  });

  it.each([
    ["people.ssn", ["people", "billing.people"]],
    ["db.people.ssn", ["people", "billing.people"]],
    ["shop.people.ssn", ["people"]],
    ["shop.*.ssn", ["people", "orders"]],
    ["billing.people.ssn", ["billing.people"]],
    ["billing.*.ssn", ["billing.people", "billing.orders"]],
    ["ssn", names],
    ["orders.x people.ssn", ["people", "billing.people"]],
    ["orders.x;people.ssn", ["people", "billing.people"]],
  ])("%s hides ssn in %j, with no sample", (glob, hidden) => {
    const visibility = new Visibility({ fields: [glob] }, { databases });
    expect(names.filter((name) => visibility.hidesField(name, "ssn"))).toEqual(hidden);
    expect(names.filter((name) => visibility.literalPaths(name).includes("ssn"))).toEqual(hidden);
  });

  it("is not needed for system collections, in any database", () => {
    const visibility = new Visibility({}, { databases });
    const all = ["system.views", "billing.system.profile", "billing.systems"];
    expect(all.filter((name) => !visibility.hidesCollection(name))).toEqual(["billing.systems"]);
  });
});

describe("a view", () => {
  const view = (on, prefix = "", pipeline = []) => ({ type: "view", prefix, view: { on, pipeline } });
  const listing = new Map([
    ["on_accounts", view("accounts")],
    ["on_view", view("on_accounts")],
    ["joining", view("plans", "", [{ $unionWith: "accounts" }])],
    ["on_plans", view("plans")],
    ["billing.on_invoices", view("invoices", "billing.")],
  ]);
  const definitions = defining({
    "billing.invoices": {
      fields: { tenantId: { reference: { collection: "accounts", field: "_id", inherit: true } } },
    },
  });
  const rows = (...globs) => ({
    rows: [
      { collections: "*", filter: {} },
      ...globs.map((collections) => ({ collections, filter: { a: 1 } })),
    ],
  });

  it.each([
    [rows("accounts"), ["on_plans"]],
    [rows("*"), []],
    [{ rows: [{ collections: "on_plans", filter: { a: 1 } }] }, ["on_plans"]],
    [{ rows: [...rows("accounts").rows, { collections: "on_accounts", filter: {} }] }, ["on_plans"]],
    [
      { rows: [...rows("accounts").rows, { collections: "on_accounts", filter: { a: 1 }, set: "channel" }] },
      [],
    ],
    [rows("accounts", "on_accounts"), ["on_accounts", "on_plans"]],
    [{ collections: ["billing.invoices"] }, ["on_accounts", "on_view", "joining", "on_plans"]],
  ])("under %j is seen only if it is one of %j", (hide, seen) => {
    const visibility = new Visibility(hide, { databases, definitions });
    expect([...listing.keys()].filter((name) => ruleNames(name, listing, visibility))).toEqual(seen);
  });
});

describe("a dataset's definitions", () => {
  const lines = (field) => ({ $sum: { $map: { input: "$items", in: `$$this.${field}` } } });
  const definitions = defining({
    orders: {
      defaults: [
        { name: "real", filter: { isTest: false } },
        { name: "gainful", filter: { $expr: { $gt: ["$margin", 0] } } },
      ],
      segments: [
        { name: "large", filter: { total: { $gt: 9 } } },
        { name: "dear", filter: { $or: [{ items: { $elemMatch: { cost: { $gt: 9 } } } }] } },
        { name: "also_dear", filter: { $segment: "dear" } },
      ],
      fields: {
        margin: { expression: { $subtract: ["$total", "$cost"] } },
        cost: { expression: lines("cost") },
        total: { expression: lines("price") },
        "items.cost": { description: "What we paid" },
        staffId: { description: "Who sold it", reference: { collection: "staff", field: "_id" } },
      },
    },
  });
  const under = (hide) => new Dataset("orders", undefined, new Visibility(hide, { definitions }), ["orders"]);

  it("are all there when nothing is hidden", () => {
    expect(under({}).definition).toMatchObject({ segments: { length: 3 }, fields: { size: 5 } });
  });

  it("lack whatever reads or names something hidden", () => {
    const dataset = under({ fields: ["orders.items.cost"], collections: ["staff"] });
    const { defaults, segments, fields } = dataset.definition;
    expect(defaults.map(({ isHidden }) => isHidden)).toEqual([false, true]);
    expect(segments.map(({ name }) => name)).toEqual(["large"]);
    expect([...fields.keys()]).toEqual(["total", "staffId"]);
    expect(fields.get("staffId")).toEqual({ description: "Who sold it" });
    expect(dataset.hides("margin")).toBe(true);
  });
});
