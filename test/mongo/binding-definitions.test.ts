import { Binary, Decimal128, ObjectId } from "mongodb";
import { beforeAll, describe, expect, it } from "vitest";
import { parseDefinitions } from "../../src/definitions/parse.js";
import { freshDb } from "../support/mongo.js";
import { everythingIn, toolsOn, watched } from "./support.js";

const definitions = parseDefinitions(`
calendar: { weekStarts: sunday }
collections:
  accounts:
    segments:
      large: { description: 100 seats or more, filter: { seats: { $gte: 100 } } }
      live: { filter: { status: active, $segment: large } }
    fields:
      status: { values: { 1: trial, 2: active, 3: churned } }
      renews: { stored: utc_day }
      parent: { references: accounts }
      slug: { expression: { $toLower: $name } }
      size.double: { expression: { $multiply: [$seats, 2] } }
  invoices:
    segments:
      big: { filter: { total: { $gt: 100 } } }
    fields:
      tenantId: { references: accounts }
      watchers: { references: accounts }
      issuedAt: { stored: unix_seconds }
      paidAt: { stored: unix_ms }
      total: { expression: { $divide: [$cents, 100] }, format: USD }
      gross: { expression: { $multiply: [$total, 2] } }
  refunds:
    defaults:
      large: { filter: { total: { $gte: 5 }, kind: manual } }
    fields:
      total: { expression: { $divide: [$cents, 100] } }
  carts:
    fields:
      owner: { references: accounts }
      total: { expression: { $divide: [$cents, 100] } }
      items.worth: { expression: { $multiply: [$items.qty, 2] } }
`);
const [a, b, c] = ["a", "b", "c"].map((digit) => new ObjectId(digit.repeat(24)));
const seconds = (text) => Date.parse(text) / 1000;
const invoice = (_id, account, issued, cents) => ({
  _id,
  tenantId: String(account),
  watchers: [String(account), String(c)],
  issuedAt: seconds(issued),
  paidAt: Date.parse(issued) + 86_400_000,
  cents,
  handle: account === a ? "acme" : "bolt",
});
const turnAt = (more = {}) => ({
  turn: {
    id: "t",
    hide: {},
    scope: { read: [], write: "" },
    now: new Date("2026-04-15T12:00:00Z"),
    urls: new Set(),
    ...more,
  },
});

let db;
let shop;
let commands;
beforeAll(async () => {
  db = await freshDb({
    accounts: [
      { _id: a, name: "Acme", status: 2, seats: 200, renews: new Date("2026-03-01"), parent: String(c) },
      { _id: b, name: "Bolt", status: 1, seats: 5, renews: new Date("2026-04-01") },
      { _id: c, name: "Core", status: 3, seats: 100, renews: new Date("2026-02-28") },
    ],
    invoices: [
      invoice(1, a, "2026-03-01T04:59:59Z", 5000),
      invoice(2, a, "2026-03-01T05:00:00Z", 20_000),
      invoice(3, b, "2026-04-01T03:59:59Z", 30_050),
      invoice(4, b, "2026-04-01T04:00:00Z", 100),
    ],
    carts: [
      { _id: 1, owner: a, cents: 100, total: 5, items: [{ qty: 1 }], at: new Date("2026-03-10T10:00Z") },
    ],
    refunds: [
      { _id: 1, cents: 900, kind: "manual" },
      { _id: 2, cents: 100, kind: "manual" },
      { _id: 3, cents: 900, kind: "MANUAL" },
      { _id: 4, kind: "manual" },
    ],
  });
  const spied = watched(db);
  commands = spied.commands;
  shop = toolsOn(spied.db, { definitions, timeZone: "America/New_York" });
});

async function resultOf(collection, pipeline, more = {}) {
  const { data, error } = await shop.run({ operation: "aggregate", collection, pipeline }, turnAt(more));
  expect(error).toBeUndefined();
  return data;
}
const join = (from, localField, foreignField, more = {}) => ({
  $lookup: { from, localField, foreignField, as: "j", ...more },
});
const only = (value) => ({ $project: { _id: 0, value } });
const zoned = (unit) => ({ $dateTrunc: { date: "$issuedAt", unit, timezone: "America/New_York" } });

describe("a filter", () => {
  it.each([
    ["invoices", { issuedAt: { $period: "last month" } }, [2, 3]],
    ["invoices", { issuedAt: { $not: { $period: "2026-03" } } }, [1, 4]],
    ["invoices", { issuedAt: { $lte: "2026-03-31" } }, [1, 2, 3]],
    ["invoices", { issuedAt: { $gte: { $date: "2026-03-01T04:59:59.001Z" } } }, [2, 3, 4]],
    ["invoices", { paidAt: { $period: "2026-04-01" } }, [3]],
    ["invoices", { $expr: { $gte: ["$issuedAt", { $time: { startOf: "month" } }] } }, [4]],
    ["invoices", { $expr: { $gt: ["$paidAt", "$issuedAt"] } }, [1, 2, 3, 4]],
    ["invoices", { $expr: { $gt: ["$issuedAt", { $toDate: "2026-04-01T00:00:00Z" }] } }, [3, 4]],
    ["invoices", { total: { $gt: 100 }, issuedAt: { $period: "2026-Q1" } }, [2, 3]],
    ["invoices", { gross: 100 }, [1]],
    ["invoices", { $or: [{ $segment: "big" }, { _id: 4 }] }, [2, 3, 4]],
    ["accounts", { status: "active" }, [a]],
    ["accounts", { status: { $nin: ["Trial", "3"] } }, [a]],
    ["accounts", { $expr: { $eq: ["$status", "churned"] } }, [c]],
    ["accounts", { $segment: "live" }, [a]],
    ["accounts", { $nor: [{ $segment: "large" }] }, [b]],
    ["accounts", { renews: { $period: "last month" } }, [a]],
    ["accounts", { renews: "2026-02-28" }, [c]],
    ["accounts", { slug: { $regex: "^bo" } }, [b]],
    ["accounts", { "size.double": 10 }, [b]],
  ])("on %s %j finds %j", async (collection, filter, ids) => {
    const { data, error } = await shop.run(
      { operation: "find", collection, filter, sort: { _id: 1 } },
      turnAt(),
    );
    expect(error).toBeUndefined();
    expect(data.rows.map(({ _id }) => _id)).toEqual(ids);
    expect(data.warnings).toEqual([]);
  });

  it.each([
    [{ $segment: "larg" }, 'Did you mean "large"'],
    [{ renews: { $period: "lately" } }, "last 7 days"],
    [{ renews: { $period: "today", $ne: null } }, "must be alone"],
    [{ name: { $in: { $column: "Name" } } }, "none is attached"],
  ])("%j is refused", async (filter, reason) => {
    expect((await shop.run({ operation: "count", collection: "accounts", filter })).error).toContain(reason);
  });

  it("with a label that is not defined is told the labels", async () => {
    const { warnings } = await resultOf("accounts", [{ $match: { status: "paused" } }]);
    expect(warnings).toEqual([expect.stringContaining('"trial", "active", "churned"')]);
  });

  it("states a period's bounds and a segment's meaning, and can be replayed unless the period is fixed", async () => {
    const moving = await resultOf("accounts", [
      { $match: { $segment: "large", renews: { $period: "last month" } } },
    ]);
    expect(moving).toMatchObject({
      dates: ["Last month is 2026-03-01 to 2026-03-31 (America/New_York)."],
      basis: ["Large: 100 seats or more."],
    });
  });

  it("tests stored fields before any is computed, so that an index can serve", async () => {
    await resultOf("invoices", [{ $match: { total: { $gt: 1 }, issuedAt: { $period: "2026-03" } } }]);
    expect(commands.findLast(({ aggregate }) => aggregate).pipeline[0]).toEqual({
      $match: { issuedAt: { $gte: seconds("2026-03-01T05:00Z"), $lt: seconds("2026-04-01T04:00Z") } },
    });
  });
});

describe("a pipeline", () => {
  it.each([
    ["invoices", [{ $sort: { total: -1 } }, { $limit: 1 }, only("$total")], [300.5]],
    ["invoices", [{ $group: { _id: 0, all: { $push: "$$ROOT" } } }, only({ $sum: "$all.total" })], [551.5]],
    ["invoices", [{ $facet: { big: [{ $match: { $segment: "big" } }] } }, only({ $size: "$big" })], [2]],
    ["invoices", [only({ $month: { date: "$issuedAt", timezone: "America/New_York" } })], [2, 3, 3, 4]],
    ["invoices", [{ $limit: 1 }, only({ $toDate: "$issuedAt" })], [new Date("2026-03-01T04:59:59Z")]],
    [
      "invoices",
      [{ $limit: 1 }, only({ $dateDiff: { startDate: "$issuedAt", endDate: "$paidAt", unit: "hour" } })],
      [24],
    ],
    [
      "invoices",
      [join("accounts", "tenantId", "_id"), { $unwind: "$j" }, only("$j.slug")],
      ["acme", "acme", "bolt", "bolt"],
    ],
    ["invoices", [{ $limit: 1 }, join("accounts", "watchers", "_id"), only("$j.name")], [["Acme", "Core"]]],
    ["invoices", [{ $limit: 1 }, join("accounts", "handle", "slug"), only("$j.name")], [["Acme"]]],
    [
      "invoices",
      [
        { $group: { _id: { key: "$tenantId" } } },
        join("accounts", "_id.key", "_id"),
        { $unwind: "$j" },
        { $match: { "j.status": "trial" } },
        only("$j.name"),
      ],
      ["Bolt"],
    ],
    ["accounts", [join("invoices", "_id", "tenantId"), only({ $sum: "$j.total" })], [250, 301.5, 0]],
    [
      "accounts",
      [
        join("invoices", "_id", "tenantId", {
          let: { seats: "$seats" },
          pipeline: [{ $match: { $expr: { $gt: ["$total", "$$seats"] } } }],
        }),
        only("$j._id"),
      ],
      [[], [3], []],
    ],
    [
      "accounts",
      [
        {
          $lookup: {
            from: "invoices",
            let: { id: "$_id" },
            pipeline: [{ $match: { $expr: { $eq: ["$tenantId", "$$id"] } } }],
            as: "j",
          },
        },
        only("$j._id"),
      ],
      [[1, 2], [3, 4], []],
    ],
    [
      "accounts",
      [
        { $limit: 1 },
        {
          $graphLookup: {
            from: "accounts",
            startWith: "$parent",
            connectFromField: "parent",
            connectToField: "_id",
            maxDepth: 0,
            restrictSearchWithMatch: { slug: "core" },
            as: "j",
          },
        },
        only("$j.size.double"),
      ],
      [[200]],
    ],
    [
      "accounts",
      [{ $limit: 1 }, { $unionWith: "invoices" }, { $match: { total: { $lt: 10 } } }, only("$total")],
      [1],
    ],
    [
      "accounts",
      [{ $limit: 1 }, only({ $dayOfMonth: { date: "$renews", timezone: "America/New_York" } })],
      [1],
    ],
  ])("on %s %j gives %j", async (collection, pipeline, values) => {
    const { rows, doubts } = await resultOf(collection, pipeline);
    expect(rows.map(({ value }) => value)).toEqual(values);
    expect(doubts.filter(({ code }) => code !== "absent-field")).toEqual([]);
  });
});

describe("definitions on two sides", () => {
  const timesOf = (coll, at) => ({ $unionWith: { coll, pipeline: [{ $project: { at } }] } });
  const inMarch = [{ $match: { at: { $period: "2026-03" } } }, { $count: "value" }];

  it.each([
    ["invoices", [{ $project: { at: "$issuedAt" } }, timesOf("carts", 1), ...inMarch], [3]],
    ["carts", [timesOf("invoices", "$issuedAt"), ...inMarch], [3]],
    ["invoices", [{ $project: { at: "$issuedAt" } }, timesOf("invoices", "$paidAt"), ...inMarch], [4]],
    [
      "invoices",
      [
        { $project: { owner: "$tenantId" } },
        { $unionWith: "carts" },
        { $group: { _id: "$owner" } },
        join("accounts", "_id", "_id"),
        { $unwind: "$j" },
        { $count: "value" },
      ],
      [2],
    ],
    [
      "invoices",
      [
        { $group: { _id: null, billed: { $addToSet: "$tenantId" } } },
        { $lookup: { from: "accounts", pipeline: [], as: "all" } },
        only({ $setDifference: ["$all._id", "$billed"] }),
      ],
      [[c]],
    ],
    [
      "invoices",
      [
        {
          $setWindowFields: {
            sortBy: { issuedAt: 1 },
            output: { n: { $sum: 1, window: { range: [-7, "current"], unit: "day" } } },
          },
        },
        only("$n"),
      ],
      [1, 2, 1, 2],
    ],
  ])("on %s %j give %j", async (collection, pipeline, values) => {
    const { rows, warnings } = await resultOf(collection, pipeline);
    expect(rows.map(({ value }) => value)).toEqual(values);
    expect(warnings).toEqual([]);
  });

  it.each([
    ["unix-unit", [{ $set: { at: { $first: [["$issuedAt", "$$NOW"]] } } }, ...inMarch]],
    [
      "mixed-type-key",
      [
        { $project: { key: "$handle" } },
        { $unionWith: { coll: "carts", pipeline: [{ $project: { key: "$owner" } }] } },
        { $sortByCount: "$key" },
      ],
    ],
  ])("draw the warning %s where they cannot be reconciled", async (code, pipeline) => {
    expect((await resultOf("invoices", pipeline)).doubts).toMatchObject([{ code }]);
  });

  it("refuse a $graphLookup that would stop after one step", async () => {
    const climb = {
      from: "accounts",
      startWith: "$parent",
      connectFromField: "parent",
      connectToField: "_id",
      as: "j",
    };
    expect((await shop.aggregate("accounts", { $graphLookup: climb })).error).toContain(
      "past its first step",
    );
  });
});

describe("a computed field", () => {
  it("replaces a stored field of its name, and cannot lie inside an array", async () => {
    expect(await shop.rowsOf({ operation: "find", collection: "carts" })).toMatchObject([{ total: 1 }]);
    expect((await shop.aggregate("carts", { $unwind: "$items" }, only("$items.worth"))).error).toContain(
      "inside the array",
    );
  });

  it("works in count and distinct", async () => {
    const count = (filter) => shop.rowsOf({ operation: "count", collection: "invoices", filter });
    expect([await count({ total: { $gt: 100 } }), await count({ total: 7 })]).toEqual([
      [{ count: 2 }],
      [{ count: 0 }],
    ]);
    expect(
      await shop.rowsOf({ operation: "distinct", collection: "accounts", distinct_field: "slug", limit: 2 }),
    ).toEqual([{ slug: "acme" }, { slug: "bolt" }]);
  });

  it("works in a default, which a collation does not loosen", async () => {
    const request = { operation: "distinct", collection: "refunds", distinct_field: "_id" };
    expect(await shop.rowsOf(request)).toEqual([{ _id: 1 }]);
    expect(await shop.rowsOf({ ...request, collation: { locale: "en", strength: 1 } })).toEqual([{ _id: 1 }]);
  });

  it("is hidden with the field that it reads", async () => {
    const request = { operation: "find", collection: "invoices", projection: { gross: 1 } };
    const result = await shop.run(request, turnAt({ hide: { fields: ["invoices.cents"] } }));
    expect(result.error).toContain("hidden");
    expect(everythingIn(result)).not.toContain("cents");
  });
});

describe("the kinds of columns", () => {
  const kindsOf = async (...query) => Object.fromEntries((await resultOf(...query)).kinds);

  it("follow values through groups and renames", async () => {
    const pipeline = [
      join("accounts", "tenantId", "_id"),
      { $unwind: "$j" },
      { $group: { _id: "$j.status", sum: { $sum: "$total" }, n: { $sum: 1 }, last: { $max: "$issuedAt" } } },
      { $project: { revenue: { $round: ["$sum", 2] }, each: { $divide: ["$sum", "$n"] }, last: 1 } },
    ];
    expect(await kindsOf("invoices", pipeline)).toEqual({
      _id: {
        role: "key",
        heading: "status",
        storedAs: "status",
        labels: [
          ["1", "trial"],
          ["2", "active"],
          ["3", "churned"],
        ],
      },
      revenue: { role: "total", format: "USD" },
      each: { role: "figure", format: "USD" },
      last: { role: "figure", storedAs: "issuedAt", stored: "unix_seconds" },
    });
  });

  it("mark the periods that a bound or the clock cuts short", async () => {
    const months = { $group: { _id: zoned("month"), n: { $sum: 1 } } };
    expect(
      (await kindsOf("invoices", [{ $match: { issuedAt: { $gte: "2026-02-10" } } }, months]))._id,
    ).toEqual({
      role: "key",
      heading: "month",
      grain: "month",
      partial: ["2026-02-01", "2026-04-01"],
    });
    expect(
      (await kindsOf("invoices", [{ $match: { issuedAt: { $period: "2026-Q1" } } }, months]))._id.partial,
    ).toBeUndefined();
  });

  it("are known with no rows, and for stored documents", async () => {
    expect(
      await kindsOf("invoices", [{ $match: { _id: 9 } }, { $group: { _id: "all", n: { $sum: 1 } } }]),
    ).toEqual({ n: { role: "total" } });
    expect(await kindsOf("invoices", [])).toEqual({
      issuedAt: { stored: "unix_seconds" },
      paidAt: { stored: "unix_ms" },
    });
  });

  it("call a distinct count a total only where there is nothing to add it to", async () => {
    const payers = (_id) => [
      { $group: { _id, all: { $addToSet: "$tenantId" } } },
      { $project: { n: { $size: "$all" } } },
    ];
    expect((await kindsOf("invoices", payers(null))).n).toEqual({ role: "total" });
    expect((await kindsOf("invoices", payers("$handle"))).n).toEqual({ role: "figure", isCount: true });
  });

  it("do not call a sum a total once rows are chosen by it", async () => {
    const { count } = await kindsOf("invoices", [
      { $sortByCount: "$tenantId" },
      { $match: { count: { $gt: 1 } } },
    ]);
    expect(count).toEqual({ role: "figure", isSum: true });
  });
});

describe("a column of an attached list", () => {
  const rows = [
    [String(a), "Acme", "200"],
    [String(c), "Nobody Ltd", "5"],
    ["not an id", " Bolt ", ""],
  ];
  const lists = [{ name: "list.csv", columns: ["Id", "Company", "Seats"], rows }];

  it.each([
    [
      { _id: { $in: { $column: "Id" } } },
      ["Acme", "Core"],
      "1 of the 3 values in the column Id matched nothing in accounts._id: not an id.",
    ],
    [{ name: { $nin: { $column: "company" } } }, ["Core"], "accounts.name: Nobody Ltd."],
    [
      { $expr: { $in: [{ $trim: { input: "$name" } }, { $column: "Company" }] } },
      ["Acme", "Bolt"],
      "accounts.name: Nobody Ltd.",
    ],
    [{ seats: { $in: { $column: "Seats" } }, status: "active" }, ["Acme"], ""],
  ])("in %j finds %j, and only the reader is told what it did not find", async (filter, names, told) => {
    const { rows: found, doubts } = await resultOf("accounts", [{ $match: filter }], { lists });
    expect(found.map(({ name }) => name)).toEqual(names);
    expect(doubts.map(({ forReader }) => forReader.slice(-told.length))).toEqual(told ? [told] : []);
    expect(doubts.map(({ forModel }) => forModel).join()).not.toMatch(/Nobody|not an id/);
  });

  it("says when values are stored with other capitals", async () => {
    const typed = [{ name: "list.csv", columns: ["Company"], rows: [["acme"], ["Nobody"], ["Bolt"]] }];
    const { warnings } = await resultOf("accounts", [{ $match: { name: { $in: { $column: "Company" } } } }], {
      lists: typed,
    });
    expect(warnings).toEqual([
      expect.stringMatching(/2 of the 3 .* \(1 only because of capitals\).*"strength":2/),
    ]);
  });

  it("reads numbers and days as people write them, and asks where they read two ways", async () => {
    const tools = toolsOn(
      await freshDb({
        sales: [
          { _id: 1, sum: 1250.5, at: new Date("2026-11-25T12:00Z"), code: "1,250.5" },
          { _id: 2, sum: 1.25, at: new Date("2026-04-03T12:00Z"), code: "1250.5" },
        ],
      }),
    );
    const run = (field, cell, more = {}) =>
      tools.run(
        { operation: "find", collection: "sales", filter: { [field]: { $in: { $column: "A", ...more } } } },
        turnAt({ lists: [{ name: "list.csv", columns: ["A"], rows: [[cell]] }] }),
      );
    for (const [id, ...query] of [
      [1, "sum", "1,250.5"],
      [1, "code", "1,250.5"],
      [1, "at", "25/11/2026"],
      [2, "sum", "1,250", { notation: "1.234,5" }],
      [2, "at", "03/04/2026", { notation: "day first" }],
    ] as const) {
      const result = await run(query[0], query[1], query[2]);
      expect(result.data.rows).toMatchObject([{ _id: id }]);
      expect(result.asText()).not.toMatch(/matched nothing|could not be checked/);
    }
    expect((await run("at", "03/04/2026")).asText()).toContain('two ways: "day first" or "month first"');
  });

  it("may have 20,000 values, which the model does not see", async () => {
    const many = [
      {
        name: "list.csv",
        columns: ["Company"],
        rows: [...Array.from({ length: 19_999 }, (_, n) => [`Firm ${n}`]), ["Acme"]],
      },
    ];
    const result = await shop.run(
      { operation: "count", collection: "accounts", filter: { name: { $in: { $column: "Company" } } } },
      turnAt({ lists: many }),
    );
    expect(result.data.rows).toEqual([{ count: 1 }]);
    expect(result.asText()).toContain("19999 of the 20000");
    expect(result.asText()).not.toContain("Firm 20");
  });
});

it("searches a field of unknown type in each likely form", async () => {
  const rare = await freshDb({ things: [{ _id: 0, value: null }] });
  const tools = toolsOn(rare);
  await tools.idsOf("things", {});
  const uuid = "00112233445566778899aabbccddeeff";
  const values = [
    new Date("2026-02-01T10:00Z"),
    a,
    Decimal128.fromString("19.99"),
    new Binary(Buffer.from(uuid, "hex"), 3),
  ];
  await rare.collection("things").insertMany(values.map((value, at) => ({ _id: at + 1, value })));
  const conditions = [{ $gte: "2026-01-01", $lt: "2026-03" }, String(a), 19.99, uuid];
  expect(await Promise.all(conditions.map((value) => tools.idsOf("things", { value })))).toEqual([
    [1],
    [2],
    [3],
    [4],
  ]);
});
