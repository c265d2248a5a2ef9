import { Decimal128, ObjectId } from "mongodb";
import { beforeAll, describe, expect, it } from "vitest";
import { parseDefinitions } from "../../src/definitions/parse.js";
import { tableOf } from "../../src/mongo/run/table.js";
import { freshDb } from "../support/mongo.js";
import { everythingIn, toolsOn, watched } from "./support.js";

const day = (text) => new Date(`2026-${text}T12:00:00Z`);
const id = (number) => new ObjectId(String(number).padStart(24, "0"));
const invoice = (_id, account, state, amount, currency, issued, more = {}) => ({
  _id,
  account: String(id(account)),
  state,
  amount,
  currency,
  issuedAt: day(issued),
  unix: day(issued).getTime() / 1000,
  desk: "north",
  ...more,
});

const main = {
  accounts: [
    { _id: id(1), name: "Acme Corp", code: "a" },
    { _id: id(2), name: "Globex", code: "b" },
    { _id: id(3), name: "Globex" },
  ],
};
const billing = {
  invoices: [
    invoice(1, 1, "paid", 10, "EUR", "01-10", { codes: ["a", "b", "a"] }),
    invoice(2, 1, "paid", 20, "EUR", "02-10", { desk: "south", codes: ["a"] }),
    invoice(3, 1, "open", 1, "GBP", "03-10"),
    invoice(4, 2, "open", 2, "GBP", "01-10"),
    invoice(5, 2, "paid", 500, "EUR", "01-05", { isTest: true }),
    invoice(6, 1, "open", 2, "EUR", "03-20"),
  ],
};
const rates = [
  { _id: 1, code: "EUR", from: day("01-01"), usd: 2, source: "LEAK" },
  { _id: 2, code: "EUR", from: day("02-10"), usd: 3 },
  { _id: 3, code: "EUR", from: day("03-01"), until: day("03-20"), usd: 100 },
  { _id: 4, code: "GBP", from: day("02-01").toISOString(), usd: Decimal128.fromString("1.5") },
  { _id: 5, code: "EUR", from: day("01-01"), usd: 9, isDraft: true },
  { _id: 6, code: "EUR", from: day("02-10"), usd: 3 },
];

const definitionsFor = (invoices, defaults = "") =>
  parseDefinitions(`
collections:
  accounts:
    label: name
    ${defaults}
    segments:
      paying: { filter: { paid: { $gt: 0 } } }
      ringed: { filter: { ring: 1 } }
    fields:
      firstPaidAt: { rollup: { from: ${invoices}, via: account, filter: { state: paid }, value: { $min: $unix } } }
      paid: { rollup: { from: ${invoices}, via: account, filter: { state: paid }, value: { $sum: $usd } } }
      parent: { references: accounts }
      billed: { rollup: { from: ${invoices}, via: account, value: { $sum: $usd } } }
      bills: { rollup: { from: ${invoices}, via: account, value: { $count: {} } } }
      usual: { rollup: { from: ${invoices}, via: account, value: { $median: $amount } } }
      mentions: { rollup: { from: ${invoices}, via: codes, value: { $sum: 1 } } }
      perBill: { expression: { $divide: [$paid, { $max: [1, $bills] }] } }
      ring: { rollup: { from: accounts, filter: { $segment: ringed }, value: { $sum: 1 } } }
  ${invoices}:
    defaults:
      real: { filter: { isTest: { $ne: true } } }
    fields:
      account: { references: accounts, inherit: true }
      codes: { references: { collection: accounts, field: code } }
      unix: { stored: unix_seconds }
      usd: { expression: { $multiply: [$amount, $rate.usd] } }
      currency: { as: rate, references: { collection: rates, field: code, asOf: { at: issuedAt, from: from, until: until } } }
  rates:
    defaults:
      final: { filter: { isDraft: { $ne: true } } }
`);

let home, away;
beforeAll(async () => {
  [home, away] = await Promise.all([freshDb({ ...main, ...billing, rates }), freshDb(billing)]);
});

describe.each(["invoices", "billing.invoices"])("with %s", (invoices) => {
  const on = (options = {}, db = home) =>
    toolsOn(db, { others: new Map([["billing", away]]), definitions: definitionsFor(invoices), ...options });
  const column = async (tools, collection, path, more = {}) => {
    const projection = { value: `$${path}` };
    const { data, error } = await tools.run({
      operation: "find",
      collection,
      projection,
      sort: { _id: 1 },
      ...more,
    });
    expect(error).toBeUndefined();
    return data.rows.map(({ value }) => (value instanceof Decimal128 ? Number(String(value)) : value));
  };
  let tools;
  beforeAll(() => void (tools = on()));

  it.each([
    ["firstPaidAt", [day("01-10"), null, null]],
    ["paid", [80, 0, 0]],
    ["bills", [4, 1, 0]],
    ["usual", [6, 2, null]],
    ["mentions", [2, 1, 0]],
    ["perBill", [20, 0, 0]],
  ])("rolls up %s under the other side's defaults", async (path, values) => {
    expect(await column(tools, "accounts", path)).toEqual(values);
    expect(await column(tools, "accounts", path, { limit: 1 })).toEqual(values.slice(0, 1));
  });

  it("takes a rollup in a filter, a segment and a join, with no warning", async () => {
    for (const filter of [{ firstPaidAt: { $period: "2026-01" } }, { $segment: "paying" }]) {
      const { data } = await tools.run({ operation: "count", collection: "accounts", filter });
      expect(data).toMatchObject({ rows: [{ count: 1 }], warnings: [] });
    }
    const { data } = await tools.aggregate(
      invoices,
      { $lookup: { from: "accounts", localField: "account", foreignField: "_id", as: "a" } },
      { $unwind: "$a" },
      { $group: { _id: "$a.bills", count: { $sum: 1 } } },
      { $sort: { _id: 1 } },
    );
    expect(data.rows).toEqual([
      { _id: 1, count: 1 },
      { _id: 4, count: 4 },
    ]);
  });

  it("takes a rollup in a default, even one that the other side inherits", async () => {
    const definitions = definitionsFor(invoices, "defaults: { customers: { filter: { $segment: paying } } }");
    const customers = on({ definitions });
    expect(await column(customers, "accounts", "name")).toEqual(["Acme Corp"]);
    expect(await customers.idsOf(invoices, {})).toEqual([1, 2, 3, 6]);
    expect(await column(customers, "accounts", "bills", { ignore_defaults: ["customers"] })).toEqual([
      4, 1, 0,
    ]);
  });

  it("rolls up only the rows that may be seen", async () => {
    const rows = [
      { collections: invoices, filter: { desk: "north" } },
      ...["accounts", "rates"].map((collections) => ({ collections, filter: {} })),
    ];
    expect(await column(on({ hide: { rows } }), "accounts", "paid")).toEqual([20, 0, 0]);
  });

  it.each([
    [{ collections: [invoices] }, "accounts", "bills"],
    [{ fields: [`${invoices}.state`] }, "accounts", "firstPaidAt"],
    [{ fields: [`${invoices}.account`] }, "accounts", "bills"],
    [{ fields: ["rates.usd"] }, "accounts", "perBill"],
    [{ fields: ["rates.usd"] }, invoices, "rate.usd"],
    [{ fields: ["rates.from"] }, invoices, "usd"],
    [{ collections: ["rates"] }, invoices, "usd"],
  ])("under %j, hides %s.%s", async (hide, collection, path) => {
    const { run, database } = on({ hide });
    const request = { operation: "count", collection, filter: { [path]: 1 } };
    expect((await run(request)).error).toMatch(`${collection}.${path}" is hidden by policy`);
    expect(await database.permits(request)).toBe(false);
    expect(await database.fieldPaths(collection)).not.toContain(path);
  });

  it("refuses a rollup only for a document that lacks a rate", async () => {
    const request = { operation: "find", collection: "accounts", projection: { billed: 1 } };
    expect((await tools.run(request)).error).toMatch(`some documents have no ${invoices}.rate.usd`);
    expect(await column(tools, "accounts", "billed", { filter: { code: "a" } })).toEqual([87.5]);
  });

  it("refuses a ring of rollups that runs through a segment", async () => {
    const { error } = await tools.run({ operation: "count", collection: "accounts", filter: { ring: 1 } });
    expect(error).toMatch("accounts.ring is worked out from itself");
  });

  it("reads the document in force through its alias, with no join on the server", async () => {
    const { db, commands } = watched(home);
    expect(await column(on({}, db), invoices, "rate.usd")).toEqual([2, 3, 1.5, undefined, 3]);
    expect(JSON.stringify(commands)).not.toContain("$lookup");
    expect(await tools.idsOf(invoices, { "rate.usd": 3 })).toEqual([2, 6]);
    const { data } = await tools.aggregate(invoices, { $group: { _id: null, usd: { $sum: "$usd" } } });
    expect([String(data.rows[0].usd), data.warnings]).toEqual([
      "87.5",
      [expect.stringContaining("Some documents have no rate.usd")],
    ]);
    const paid = await tools.aggregate(
      invoices,
      { $match: { state: "paid" } },
      { $group: { _id: null, usd: { $sum: "$usd" } } },
    );
    expect(paid.data).toMatchObject({ rows: [{ usd: 80 }], warnings: [] });
  });

  it("masks the document in force", async () => {
    const result = await on({ hide: { fields: ["*.source"] } }).aggregate(
      invoices,
      { $limit: 1 },
      { $project: { rate: 1 } },
      { $project: { rate: { _id: 0 } } },
    );
    expect(everythingIn(result)).not.toContain("LEAK");
    expect(result.data.rows[0].rate).toEqual({ code: "EUR", from: day("01-01"), usd: 2 });
  });

  it.each([
    [undefined, [[2], [3], [], [3]]],
    [
      [{ $match: { usd: 2 } }, { $project: { usd: 1 } }],
      [[2], [], [], []],
    ],
  ])("gives a written join with the pipeline %j only the document in force", async (pipeline, found) => {
    const join = {
      from: "rates",
      localField: "money",
      foreignField: "code",
      as: "r",
      ...(pipeline && { pipeline }),
    };
    const { data, error } = await tools.aggregate(
      invoices,
      { $match: { _id: { $ne: 3 } } },
      { $project: { money: "$currency", when: "$issuedAt" } },
      { $lookup: join },
      { $project: { usd: "$r.usd" } },
    );
    expect(error).toBeUndefined();
    expect(data.rows.map(({ usd }) => usd)).toEqual(found);
  });

  it("refuses a dated join once the date is gone, and two rates in force at once", async () => {
    const join = { $lookup: { from: "rates", localField: "_id", foreignField: "code", as: "r" } };
    const grouped = await tools.aggregate(invoices, { $group: { _id: "$currency" } }, join);
    expect(grouped.error).toMatch(/in force at "issuedAt".*"\$rate.<field>"/);
    const drafts = await tools.run({
      operation: "count",
      collection: invoices,
      filter: { usd: 1 },
      ignore_defaults: ["final"],
    });
    expect(drafts.error).toMatch(
      'Two documents of rates with the code "EUR" are in force at once, from 2026-01-01',
    );
  });

  it.each([
    ["acme corp", [1, 2, 3, 6], []],
    [String(id(2)), [4], []],
    [{ $nin: ["Acme Corp"] }, [4], []],
    ["Globex", [4], ["shared-label"]],
    ["Initech", [], ["absent-value"]],
  ])("takes %j for a reference to a labelled collection", async (account, ids, codes) => {
    const { data } = await tools.run({
      operation: "find",
      collection: invoices,
      filter: { account },
      sort: { _id: 1 },
    });
    expect(data.rows.map(({ _id }) => _id)).toEqual(ids);
    expect(data.doubts.map(({ code }) => code)).toEqual(codes);
  });

  it("takes no label that is hidden", async () => {
    expect(
      await on({ hide: { fields: ["accounts.name"] } }).idsOf(invoices, { account: "Acme Corp" }),
    ).toEqual([]);
  });

  it("plans them without running them", async () => {
    const { error } = await tools.tools.execute("explain_query", {
      operation: "count",
      collection: "accounts",
      filter: { paid: 1 },
    });
    expect(error).toBeUndefined();
  });

  it("tells the model of them", async () => {
    const overview = await tools.database.overview();
    expect(overview).toContain(`bills computed = {"$count":{}} over its ${invoices}`);
    expect(overview).toContain("in force at issuedAt; read its fields as rate.<field>");
    expect(overview).toContain("(a filter also takes its name)");
  });
});

describe("on untidy keys", () => {
  let tools;
  beforeAll(async () => {
    const many = Array.from({ length: 5001 }, (_, at) => ({ _id: at + 10 }));
    const db = await freshDb({
      teams: [{ _id: 1 }, { _id: 2 }, ...many],
      goals: [1, "1", 2].map((team, _id) => ({
        _id,
        team,
        minute: 10 * (_id + 1),
        path: `teams/${team}`,
        on: day("01-01"),
      })),
      seasons: [{ team: 1, from: "soon" }],
    });
    const definitions = parseDefinitions(`
collections:
  teams:
    fields:
      usual: { rollup: { from: goals, via: team, value: { $avg: $minute } } }
      scored: { rollup: { from: goals, via: parsed, value: { $sum: 1 } } }
  goals:
    fields:
      team: { references: teams }
      parsed: { expression: { $toInt: { $substr: [$path, 6, 9] } }, references: teams }
      _id: { as: season, references: { collection: seasons, field: team, asOf: { at: on, from: from } } }
`);
    tools = toolsOn(db, { definitions });
  });

  it("rolls up keys of several types, and a computed one, for few documents and for many", async () => {
    const few = await tools.aggregate("teams", { $limit: 3 }, { $project: { usual: 1, scored: 1 } });
    expect(few.data.rows).toEqual([
      { _id: 1, usual: 15, scored: 2 },
      { _id: 2, usual: 30, scored: 1 },
      { _id: 10, usual: null, scored: 0 },
    ]);
    expect(await tools.idsOf("teams", { scored: { $gt: 0 } })).toEqual([1, 2]);
  });

  it("refuses a start that is no date", async () => {
    const { error } = await tools.aggregate("goals", { $project: { from: "$season.from" } });
    expect(error).toMatch('seasons with the team "1" has a start or an end that is no date');
  });
});

it("shows a query that gives the same rows when the server runs it alone", async () => {
  const tools = toolsOn(home, { definitions: definitionsFor("invoices") });
  const { data } = await tools.aggregate("accounts", {
    $project: { firstPaidAt: 1, paid: 1, usual: 1, mentions: 1 },
  });
  expect(data.rows[0].paid).toBe(80);
  expect(tableOf(data).query.replaceAll(/\s+/g, "")).toContain(
    'mangoAt:{$cond:[{$gt:["$issuedAt",ISODate("1970-01-01T00:00:00Z")]},"$issuedAt",null]}',
  );
  expect(await home.collection("accounts").aggregate(data.query.pipeline).toArray()).toEqual(data.rows);
});
