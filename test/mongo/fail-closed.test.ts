import { beforeAll, describe, expect, it } from "vitest";
import { accessSchema } from "../../src/chat/access/access.js";
import { hideIn } from "../../src/chat/access/policy.js";
import { parseDefinitions } from "../../src/definitions/parse.js";
import { Database } from "../../src/mongo/database.js";
import { policyFindings, refuseSlips } from "../../src/onboarding/check-rows.js";
import { freshDb } from "../support/mongo.js";
import { everythingIn, toolsOn, turnOf } from "./support.js";

const accounts = [
  { _id: 1, name: "A", region: "EMEA", tenant: "tenant12", state: "paid", owner: 1, parent: 2 },
  { _id: 2, name: "Bravo", region: "NA", tenant: "tenant12", state: "cancelled", owner: 2 },
];
const policyOf = (config) => hideIn(accessSchema.parse(config), "C1");
const EMEA = { accounts: { region: "EMEA" } };

describe("a slip in a policy", () => {
  let db;
  beforeAll(async () => {
    const people = Array.from({ length: 200 }, (_, _id) => ({
      _id,
      name: _id < 199 ? `P${_id}` : "Acme Corp",
    }));
    const visits = Array.from({ length: 1500 }, (_, _id) => ({ _id, place: { country: "FR" } }));
    db = await freshDb({ accounts, people, visits, payroll_runs: [{ total: 1 }], later: [] });
  });
  const opened = (config) => {
    const definitions = parseDefinitions(`
confirmed: [canceled]
collections:
  accounts:
    segments: { abroad: { filter: { regoin: { $ne: NA } } } }`);
    return [new Database(db, { definitions }), accessSchema.parse(config)] as const;
  };
  const filtered = (filter) => ({ rows: { accounts: filter, "*": {} } });

  it.each([
    [filtered({ regoin: { $ne: "NA" } }), "region"],
    [filtered({ Region: null }), "region"],
    [filtered({ regoin: { $exists: false } }), "region"],
    [filtered({ region: { $ne: "na" } }), "NA"],
    [filtered({ $nor: [{ region: { $in: ["APAC", "N-A"] } }] }), "NA"],
    [filtered({ $expr: { $ne: ["$region", "na"] } }), "NA"],
    [filtered({ $segment: "abroad" }), "region"],
    [{ rows: { people: { name: { $nin: ["Acme Crop"] } } } }, "Acme Corp"],
    [{ rows: { account: { region: "EMEA" } } }, "accounts"],
    [{ channels: { C1: filtered({ region: { $not: { $eq: "na" } } }) } }, "NA"],
    [filtered({ region: { $ne: ["NA"] } }), "NA"],
    [filtered({ region: { $nin: ["APAC, NA"] } }), "NA"],
    [filtered({ "accounts.region": { $ne: "NA" } }), "region"],
    [{ rows: { visits: { country: { $ne: "FR" } } } }, "place.country"],
    [{ hide: { fields: ["visits.country"] } }, "visits.place.country"],
    [{ hide: { fields: ["accounts.nmae"] } }, "accounts.name"],
    [{ hide: { fields: ["acounts.name"] } }, "accounts.name"],
    [{ hide: { fields: ["accounts.{region,nmae}"] } }, "accounts.name"],
    [{ hide: { fields: ["*.regoin"] } }, "accounts.region"],
    [{ hide: { fields: ["regoin"] } }, "accounts.region"],
    [{ hide: { collections: ["payrollRuns"] } }, "payroll_runs"],
    [{ hide: { collections: ["payrol_*"] } }, "payroll_runs"],
  ])("stops start-up for %j, and names %s", async (config, nearest) => {
    await expect(refuseSlips(...opened(config))).rejects.toThrow(`but "${nearest}" is`);
  });

  it.each([
    [{ rows: { visits: { restriced: { $ne: true } } } }, { restricted: true }, "restricted"],
    [{ rows: { visits: { "place.scret": null } } }, { "place.secret": true }, "place.secret"],
    [{ hide: { fields: ["visits.salery"] } }, { salary: 1 }, "visits.salary"],
  ])("stops start-up for %j, though the sample lacks the field", async (config, $set, nearest) => {
    const [database, access] = opened(config);
    await database.reader(access.hide).whole.dataset("visits");
    await db.collection("visits").updateOne({ _id: 700 }, { $set });
    await expect(refuseSlips(database, access)).rejects.toThrow(`but "${nearest}" is`);
  });

  it("stops start-up for a path through a reference, which would let every row through", async () => {
    const file = "collections: { accounts: { fields: { owner: { references: people } } } }";
    const database = new Database(db, { definitions: parseDefinitions(file) });
    const access = accessSchema.parse(filtered({ "owner.team": { $ne: "legal" } }));
    await expect(refuseSlips(database, access)).rejects.toThrow('rows has "owner.team"');
  });

  it.each([
    [{ fields: ["accounts"] }, "collections"],
    [{ collections: ["accounts.name"] }, "fields"],
  ])("stops start-up for %j, which is the wrong list", async (hide, list) => {
    await expect(refuseSlips(...opened({ hide }))).rejects.toThrow(`belongs in hide.${list}`);
  });

  it.each([
    [filtered({ regoin: "EMEA" }), "region"],
    [filtered({ region: "emea" }), "EMEA"],
    [filtered({ $nor: [{ region: { $ne: "emea" } }] }), "EMEA"],
    [{ rows: { ...EMEA, peopel: {} } }, "people"],
  ])("only warns of %j, which shows less", async (config, nearest) => {
    await refuseSlips(...opened(config));
    expect(await policyFindings(...opened(config))).toContainEqual(
      expect.objectContaining({ isBroken: false, problem: expect.stringContaining(`but "${nearest}" is`) }),
    );
  });

  it.each([
    filtered({ tenant: "tenant13" }),
    filtered({ tenant: { $ne: "tenant13" }, state: { $nin: ["unpaid", "canceled"] }, deletedAt: null }),
    { rows: { later: { region: { $ne: "NA" } } } },
    { rows: { visits: { deletedAt: null, tags: { $ne: [] } } }, hide: { fields: ["visits.iban"] } },
    { hide: { collections: ["audit_*"], fields: ["*.iban", "name", "later.name", "accounts.names"] } },
  ])("is not found in %j", async (config) => {
    const [database, { hide }] = opened(config);
    expect(await database.slips(hide, true)).toEqual([]);
  });

  const rename = (from, to) => (own) =>
    own.collection("accounts").updateMany({}, { $rename: { [from]: to } });
  it.each([
    ["a filter's field", filtered({ region: { $ne: "NA" } }), rename("region", "Region"), "accounts"],
    [
      "a filter's value",
      filtered({ region: { $ne: "NA" } }),
      (own) => own.collection("accounts").updateOne({ _id: 2 }, { $set: { region: "na" } }),
      "accounts",
    ],
    ["a hidden field", { hide: { fields: ["accounts.name"] } }, rename("name", "names"), "accounts"],
    [
      "a filtered collection",
      filtered({ region: "EMEA" }),
      (own) => own.renameCollection("accounts", "account"),
      "account",
    ],
    [
      "a hidden collection",
      { hide: { collections: ["accounts"] } },
      (own) => own.renameCollection("accounts", "account"),
      "account",
    ],
  ])(
    "withholds the collection once %s is renamed, and logs why",
    async (_what, config, change, collection) => {
      const [own, logged] = [await freshDb({ accounts }), []];
      const logger = { error: (line) => logged.push(line) };
      const { run, database } = toolsOn(own, { hide: policyOf(config), logger });
      expect(everythingIn(await run({ operation: "find", collection: "accounts" }))).not.toContain("Bravo");

      await change(own);
      expect((await run({ operation: "find", collection })).error).toMatch(/is withheld|No collection named/);
      expect(await database.overview()).not.toContain("Bravo");
      expect(logged).toEqual([expect.stringMatching(`^"${collection}" is withheld: .* is stored nowhere`)]);
    },
  );
});

describe("a gap in a set of rows", () => {
  const definitions = parseDefinitions(`
collections:
  accounts: { fields: { owner: { references: users }, parent: { references: accounts } } }
  users: { fields: { account: { references: accounts } } }
  invoices: { fields: { account: { references: accounts }, plan: { references: plans } } }
  lines: { fields: { invoice: { references: invoices } } }
  transfers: { fields: { from: { references: accounts }, legs.to: { references: accounts } } }
`);
  const numbered = (...rows) => rows.map((row, at) => ({ _id: at + 1, ...row }));
  const data = {
    accounts,
    users: numbered({ account: 1 }, { account: 2 }),
    invoices: numbered({ account: 1, plan: 1 }, { account: 2, plan: 1 }, { plan: 2 }, { account: 1 }),
    lines: numbered({ invoice: 1 }, { invoice: 2 }),
    transfers: numbered(
      { from: 1, legs: [{ to: 1 }] },
      { from: 1, legs: [] },
      { from: null, legs: [{ to: 1 }] },
      { from: 1, legs: [{ to: 2 }, {}] },
      { from: 2, legs: [{ to: 1 }] },
      { from: null },
    ),
    plans: numbered({}, {}),
  };
  const THROUGH = { accounts: [1], users: [1], invoices: [1, 4], lines: [1], transfers: [1, 2, 3] };
  let shop;
  beforeAll(async () => {
    const db = await freshDb(data);
    await db.createCollection("names", { viewOn: "accounts", pipeline: [{ $project: { name: 1 } }] });
    shop = toolsOn(db, { definitions });
  });

  it.each([
    [{ rows: EMEA }, THROUGH],
    [{ rows: { ...EMEA, "*": {} } }, { ...THROUGH, plans: [1, 2] }],
    [{ rows: { ...EMEA, plans: {}, invoices: {}, names: {} } }, { ...THROUGH, plans: [1, 2] }],
    [{ rows: { ...EMEA, invoices: { plan: 1 } } }, { ...THROUGH, invoices: [1] }],
    [{ rows: { ...EMEA, plans: { _id: 1 } } }, { ...THROUGH, plans: [1] }],
    [{ rows: EMEA, channels: { C1: { rows: { "*": {} } } } }, THROUGH],
    [{ rows: { "*": {} }, channels: { C1: { rows: EMEA } } }, THROUGH],
    [
      { rows: EMEA, channels: { C1: { rows: { plans: { _id: 1 } } } } },
      { invoices: [1], lines: [1] },
    ],
  ])("is closed under %j", async (config, expected) => {
    const context = { turn: turnOf("t", policyOf(config)) };
    const names = await shop.database.collectionNames(context.turn.hide);
    const seen = await Promise.all(names.map(async (name) => [name, await shop.idsOf(name, {}, context)]));
    expect(Object.fromEntries(seen)).toEqual(expected);
  });

  it("is named, with the line that opens it", async () => {
    const findings = await policyFindings(shop.database, accessSchema.parse({ rows: EMEA }));
    expect(findings.map(({ problem }) => problem)).toEqual([
      expect.stringMatching(/hidden: plans\. .*"plans": \{\}/),
      expect.stringMatching(/views .* hidden: names\./),
    ]);
  });

  it("never shares a sample between two row filters", async () => {
    const describeUnder = async (region) => {
      const turn = turnOf("t", policyOf({ rows: { accounts: { region } } }));
      return everythingIn(
        await shop.tools.execute("describe_collection", { collection: "accounts" }, { turn }),
      );
    };
    expect(await describeUnder("EMEA")).toContain("parent Number");
    expect(await describeUnder("NA")).not.toMatch(/parent Number|EMEA/);
  });
});
