import { ObjectId } from "mongodb";
import { beforeAll, describe, expect, it } from "vitest";
import { parseDefinitions } from "../../src/definitions/parse.js";
import { codesOf, isFlag, unixUnit } from "../../src/mongo/catalog/hints.js";
import { inferSchema } from "../../src/mongo/catalog/schema.js";
import { freshDb } from "../support/mongo.js";
import { everythingIn, toolsOn } from "./support.js";

const times = (length, make) => Array.from({ length }, (_, at) => make(at));
const idOf = (number) => new ObjectId(String(number).padStart(24, "a"));
const definitions = parseDefinitions(`
collections:
  accounts:
    description: One for each company.
    defaults:
      real: { description: without isTest accounts, filter: { isTest: { $ne: true } } }
    segments:
      large: { description: 100 seats or more, filter: { seats: { $gte: 100 } } }
    fields:
      status: { description: Where it is in its life, values: { 1: trial, 2: active } }
  invoices:
    fields:
      tenantId: { references: accounts, inherit: true }
      issuedAt: { stored: unix_seconds }
      total: { expression: { $divide: [$cents, 100] }, format: USD }
`);
const account = (at, region) => ({ _id: idOf(at), region, status: 1 + (at % 3), seats: at, isTest: false });
const invoice = (at) => ({
  _id: at,
  tenantId: String(idOf(at)),
  cents: at * 100,
  issuedAt: 1_760_000_000 + at,
});

describe("a hint", () => {
  it.each([
    ["ts", [1_760_000_000, 0], "unix_seconds"],
    ["createdAt", [1_760_000_000_000], "unix_ms"],
    ["t", [1_760_000_000], "unix_seconds"],
    ["phone", [1_760_000_000], undefined],
    ["orderId", [1_760_000_000], undefined],
    ["time", [12, 1_760_000_000], undefined],
    ["status", [1, 2, 1, 2, 1, 2], "codes"],
    ["quantity", [1, 2, 1, 2, 1, 2], undefined],
    ["ram_gb", [8, 16, 8, 16, 8, 16], undefined],
    ["isTest", [true], "flag"],
    ["deleted_at", [new Date(), null], "flag"],
    ["testScore", [1.5], undefined],
  ])("for %s holding %j is %s", (path, values, hint) => {
    const field = inferSchema(values.map((value) => ({ [path]: value }))).children.get(path);
    const found =
      unixUnit(field, path) ??
      (codesOf(field, path) && "codes") ??
      (isFlag(field, path) ? "flag" : undefined);
    expect(found).toBe(hint);
  });
});

describe("the schema", () => {
  let db;
  beforeAll(async () => {
    db = await freshDb({ accounts: times(12, (at) => account(at, "EMEA")), invoices: times(12, invoice) });
  });

  it("points out what a newcomer would miss", async () => {
    expect((await toolsOn(db).database.overview()).split("\n")).toEqual(
      expect.arrayContaining([
        "isTest Boolean (flag)",
        "status Number = 1|2|3 (codes?)",
        "issuedAt Number likely Unix seconds",
      ]),
    );
  });

  it("has what the definitions say, in the prompt and in a description", async () => {
    const { database, tools } = toolsOn(db, { definitions });
    const described = await Promise.all(
      ["accounts", "invoices"].map((collection) => tools.execute("describe_collection", { collection })),
    );
    for (const text of [await database.overview(), described.map((each) => each.asText()).join("\n")])
      expect(text.split("\n")).toEqual(
        expect.arrayContaining([
          "## accounts — One for each company.",
          '(default real) {"isTest":{"$ne":true}} — without isTest accounts',
          '(segment large) {"seats":{"$gte":100}} — 100 seats or more',
          "status Number = 1:trial|2:active|3 — Where it is in its life",
          "issuedAt Number Unix seconds: use as a date",
          "tenantId String →accounts (left out with it)",
          'total computed = {"$divide":["$cents",100]} USD',
        ]),
      );
  });

  it("gives the model a result's dates and labels, while its rows stay as stored", async () => {
    const { run } = toolsOn(db, { definitions });
    const first = (collection, projection) => run({ operation: "find", collection, projection, limit: 1 });
    const dated = await first("invoices", { _id: 0, issuedAt: 1 });
    expect(dated.data.rows).toEqual([{ issuedAt: 1_760_000_000 }]);
    expect(dated.asText()).toMatch(/issuedAt\n2025-10-09T08:53:20Z$/);
    expect((await first("accounts", { status: 1 })).asText()).toContain("status: 1 is trial, 2 is active");
  });

  it("leaves out the definitions that read something hidden", async () => {
    const hide = { fields: ["accounts.isTest", "accounts.seats", "accounts.status", "invoices.cents"] };
    const { database, tools } = toolsOn(db, { definitions, hide });
    const overview = await database.overview();
    const { data } = await tools.execute("describe_collection", { collection: "accounts" });
    expect(overview).toContain("(default real) cannot be lifted here");
    expect(overview + JSON.stringify(data)).not.toMatch(/isTest|seats|trial|cents|total/);
  });
});

describe("under a row filter", () => {
  const hide = { rows: [{ collections: "accounts", filter: { region: "EMEA" } }] };
  async function everythingSeen(others) {
    const db = await freshDb({
      accounts: [
        ...times(6, (at) => account(at, "EMEA")),
        ...times(others, (at) => ({ ...account(50 + at, "NA"), rare: "x" })),
      ],
      invoices: [...times(6, invoice), ...times(others, (at) => ({ ...invoice(50 + at), cents: "none" }))],
      notes: [{ _id: 1, about: idOf(50) }],
    });
    await db.collection("accounts").createIndexes([{ key: { region: 1 } }, { key: { seats: 1 } }]);
    await db.createCollection("everyone", { viewOn: "accounts", pipeline: [] });
    const { database, tools } = toolsOn(db, { definitions, hide });
    // Whatever another channel has had sampled must not show either.
    await database.overview({});
    const calls = ["accounts", "invoices", "everyone"].flatMap((collection) => [
      ["describe_collection", { collection }],
      ["collection_stats", { collection }],
      ["inspect_field", { collection, field: "region" }],
      ["inspect_field", { collection, field: "rare" }],
      ["explain_query", { operation: "count", collection, filter: { seats: { $gte: 0 } } }],
    ]);
    const results = [];
    for (const [name, input] of [...calls, ["list_collections"]])
      results.push(await tools.execute(name, input));
    const { collections } = (await tools.execute("collection_stats")).data;
    return [await database.overview(), collections.slice(0, 2), ...results.map(everythingIn)];
  }

  it("the schema, samples, values, counts and plans do not depend on the other rows", async () => {
    const seen = await everythingSeen(200);
    expect(seen).toEqual(await everythingSeen(0));
    expect(seen[0]).toContain("region String = EMEA\n");
    expect(seen[1]).toEqual([
      { name: "accounts", count: 6 },
      { name: "invoices", count: 6 },
    ]);
  });
});
