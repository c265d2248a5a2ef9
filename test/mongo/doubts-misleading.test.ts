import { Decimal128 } from "mongodb";
import { beforeAll, describe, expect, it } from "vitest";
import { parseDefinitions } from "../../src/definitions/parse.js";
import { bindQuery } from "../../src/mongo/bind/query.js";
import { warningsOf } from "../../src/mongo/doubts/diagnose.js";
import { Calendar } from "../../src/time/calendar.js";
import { freshDb } from "../support/mongo.js";
import { everythingIn, toolsOn, watched } from "./support.js";

const numbered = (documents) => documents.map((document, at) => ({ _id: at + 1, ...document }));
const each = (key, ...values) => numbered(values.map((value) => ({ [key]: value })));
const noon = (day) => new Date(`${day}T12:00:00Z`);
const line = (sku, qty) => ({ sku, qty });

const data = {
  orders: numbered([
    { total: 30, rep: 1, tags: ["a", "b"], lines: [line("x", 1), line("y", 2), line("y", 3)] },
    { total: 10, rep: 2, tags: ["a"], lines: [line("x", 4)] },
  ]),
  boxes: numbered([
    { order: 1, fee: 2 },
    { order: 1, fee: 3 },
    { order: 2, fee: 4 },
  ]),
  reps: numbered([
    { name: "adam", team: "n", deals: 9, quota: 5, scores: [{ n: 2 }, { n: 2 }] },
    { name: "Zoe", team: "n", deals: 9, quota: null, scores: [{ n: 1 }] },
    { name: "Émile", team: "s", deals: 4, quota: 7, scores: [] },
    { name: "Bea", team: "s", deals: 2, quota: 6, scores: [] },
  ]),
  tickets: numbered([{ state: "closed", closedAt: noon("2026-05-02") }, { state: "open" }]),
  visits: each("at", ...["2026-03-28", "2026-03-28", "2026-03-29", "2026-04-01"].map(noon)),
  logins: numbered([
    { ts: 1_777_723_200, ms: 1_777_723_200_000, either: 1_777_723_200, bytes: 1.7e9 },
    { ts: 1_746_187_200, ms: 1_746_187_200_000, either: 1_746_187_200_000, bytes: 1.8e9 },
  ]),
  readings: numbered([
    { site: "a", level: 9 },
    { site: "a", level: Decimal128.fromString("NaN") },
    { site: "b", level: 5 },
  ]),
  people: numbered(
    [
      ["Oslo", true],
      ["oslo", "yes"],
      ["Oslo ", 1],
      ["Rome", false],
      ["Rome", "no"],
    ].map(([city, ok]) => ({ city, ok })),
  ),
  bills: numbered([
    { amount: 5, year: 1 },
    { amount: 6, year: 1 },
    { pricing: { total: 7 }, year: 2 },
    { pricing: { total: 8 }, year: 2 },
  ]),
  carts: numbered([
    {
      lines: [
        { price: 3, currency: "USD" },
        { price: 4, currency: "EUR" },
      ],
    },
    { lines: [{ price: 5, currency: "EUR" }] },
  ]),
  euros: numbered([{ amount: 1, currency: "EUR" }]),
  yen: numbered([{ amount: 100, currency: "JPY" }]),
  methods: numbered([
    { last4: "1234", kind: "card" },
    { iban: "DE1", kind: "bank" },
    { last4: "5678", kind: "card" },
  ]),
  payments: numbered(
    [
      ["EUR", "de"],
      ["EUR", "de"],
      ["JPY", "jp"],
    ].map(([currency, land], at) => ({ currency, land, amount: 10 + at, amountUsd: 3, qty: 1 })),
  ),
};

const match = ($match) => ({ $match });
const expr = ($expr) => match({ $expr });
const group = (value, _id = null) => ({ $group: { _id, value } });
const sum = (value, key = null) => group({ $sum: value }, key);
const top = ($sort, $limit = 1) => [{ $sort }, { $limit }];
const join = (from, localField, foreignField) => ({ $lookup: { from, localField, foreignField, as: "j" } });
const [lines, joined] = [{ $unwind: "$lines" }, { $unwind: "$j" }];
const trunc = (unit, more = {}) => ({ $dateTrunc: { date: "$at", unit, ...more } });
const perDay = sum(1, { $dateToString: { date: "$at", format: "%Y-%m-%d" } });
const densify = (unit) => ({ $densify: { field: "_id", range: { step: 1, unit, bounds: "full" } } });
const numbering = (operator) => [
  { $setWindowFields: { sortBy: { deals: -1 }, output: { place: { [operator]: {} } } } },
  match({ place: 1 }),
];

/** Keeps every document, and takes the server some milliseconds for each. */
const BRIEFLY_SLOW = expr({
  $reduce: {
    input: { $range: [0, 20_000] },
    initialValue: { $rand: {} },
    in: { $add: ["$$value", "$$this"] },
  },
});

let db;
let tools;
beforeAll(async () => {
  db = await freshDb(data);
  tools = toolsOn(db);
});

async function codesOf(collection, pipeline, on = tools) {
  const { data: result, error } = await on.aggregate(collection, ...pipeline);
  expect(error).toBeUndefined();
  return result.doubts.map(({ code }) => code);
}

// Each kind: its collection, the pipelines that mislead, and those that are sound.
describe.each([
  [
    "repeated-amount",
    "orders",
    [
      [lines, sum("$total")],
      [{ $project: { lines: 1, worth: { $multiply: ["$total", 2] } } }, lines, group({ $avg: "$worth" })],
      [lines, sum("$total", "$lines.sku")],
      [lines, { $replaceWith: { $mergeObjects: ["$lines", { worth: "$total" }] } }, sum("$worth")],
      [lines, group({ $first: "$total" }, { order: "$_id", sku: "$lines.sku" }), sum("$value")],
      [lines, sum({ $add: ["$total", { $multiply: ["$lines.qty", 2] }] })],
      [lines, group({ $push: "$total" }), { $project: { all: { $sum: "$value" } } }],
      [lines, { $unwind: "$tags" }, sum("$lines.qty")],
      [join("boxes", "_id", "order"), joined, sum("$total", "$rep")],
      [
        {
          $lookup: {
            from: "boxes",
            let: { id: "$_id" },
            pipeline: [expr({ $eq: ["$order", "$$id"] })],
            as: "j",
          },
        },
        joined,
        sum("$total"),
      ],
      [sum("$total", "$_id"), join("boxes", "_id", "order"), joined, sum("$value")],
      [
        {
          $facet: {
            all: [
              lines,
              { $bucketAuto: { groupBy: "$rep", buckets: 1, output: { value: { $sum: "$total" } } } },
            ],
          },
        },
      ],
    ],
    [
      [lines, sum({ $multiply: ["$total", "$lines.qty"] })],
      [lines, match({ "lines.sku": "x" }), sum("$total")],
      [{ $unwind: "$tags" }, sum("$total", "$tags")],
      [lines, group({ $first: "$total" }, "$_id"), sum("$value")],
      [lines, group({ $avg: "$total" }, "$_id")],
      [lines, group({ $first: "$total" }, { order: "$_id", rep: "$rep" }), sum("$value")],
      [join("reps", "rep", "_id"), joined, sum("$total")],
      [join("boxes", "_id", "order"), joined, sum("$j.fee")],
    ],
  ],
  [
    "repeated-amount",
    "boxes",
    [
      [join("orders", "order", "_id"), joined, sum("$j.total")],
      [join("orders", "order", "_id"), sum({ $first: "$j.total" })],
    ],
    [[sum("$fee", "$order"), join("orders", "_id", "_id"), joined, sum("$j.total")]],
  ],
  [
    "tie",
    "reps",
    [
      [...top({ deals: -1 }), { $project: { name: 1 } }],
      [{ $sortByCount: "$team" }, { $limit: 1 }],
      [{ $sort: { deals: -1 } }, { $skip: 1 }, { $limit: 1 }],
      [{ $sort: { deals: -1 } }, group({ $first: "$name" }, "$team")],
      [group({ $bottom: { sortBy: { deals: 1 }, output: "$name" } })],
      numbering("$documentNumber"),
      top({ deals: -1, _id: 1 }),
      [{ $sort: { deals: -1 } }, match({ team: "n" }), { $limit: 1 }],
      [
        { $sort: { deals: -1 } },
        group({ $push: "$name" }, "$team"),
        { $project: { best: { $slice: ["$value", 1] } } },
      ],
      [
        {
          $lookup: {
            from: "reps",
            localField: "team",
            foreignField: "team",
            pipeline: top({ deals: -1 }),
            as: "best",
          },
        },
      ],
      [sum("$deals", "$name"), ...top({ value: -1 })],
      [{ $set: { best: { $first: { $sortArray: { input: "$scores", sortBy: { n: -1 } } } } } }],
    ],
    [
      top({ deals: -1 }, 2),
      top({ deals: -1, quota: -1 }),
      [...top({ deals: -1 }), { $project: { _id: 0, deals: 1 } }],
      [{ $sort: { deals: -1 } }, group({ $first: "$deals" }, "$team")],
      [...top({ deals: 1 }, 3), { $limit: 1 }],
      numbering("$rank"),
      [{ $sort: { deals: -1 } }, match({ team: "s" }), { $limit: 1 }],
      [sum("$deals", "$name"), ...top({ value: -1 }, 2)],
    ],
  ],
  [
    "nothing-first",
    "reps",
    [
      top({ quota: 1 }),
      [{ $set: { gap: { $subtract: ["$quota", "$deals"] } } }, ...top({ gap: 1 }), { $project: { name: 1 } }],
      [{ $sort: { quota: -1 } }, group({ $last: "$name" })],
    ],
    [top({ quota: -1 }), [match({ quota: { $ne: null } }), ...top({ quota: 1 })], [{ $sort: { quota: 1 } }]],
  ],
  [
    "missing-is-not-null",
    "tickets",
    [
      [sum({ $cond: [{ $ne: ["$closedAt", null] }, 1, 0] })],
      [{ $project: { done: "$closedAt" } }, expr({ $in: ["$done", [null, ""]] })],
      [expr({ $eq: [null, "$closedAt"] })],
    ],
    [
      [match({ closedAt: { $ne: null } })],
      [expr({ $ne: [{ $ifNull: ["$closedAt", null] }, null] })],
      [match({ state: "closed" }), expr({ $ne: ["$closedAt", null] })],
      [sum(1, "$closedAt"), expr({ $ne: ["$_id", null] })],
      [expr({ $gt: ["$closedAt", null] })],
      [
        group({
          $avg: { $cond: [{ $ne: ["$closedAt", null] }, { $subtract: ["$$NOW", "$closedAt"] }, null] },
        }),
      ],
    ],
  ],
  [
    "missing-is-not-null",
    "reps",
    [
      [
        join("orders", "_id", "rep"),
        { $set: { order: { $first: "$j" } } },
        expr({ $eq: ["$order.total", null] }),
      ],
    ],
    [
      [join("orders", "_id", "rep"), joined, expr({ $ne: ["$j.total", null] })],
      [expr({ $eq: ["$quota", null] })],
    ],
  ],
  [
    "year-with-iso-week",
    "visits",
    [
      [sum(1, { year: { $year: "$at" }, week: { $isoWeek: "$at" } })],
      [{ $set: { day: "$at" } }, sum(1, { $dateToString: { date: "$day", format: "%Y-%V" } })],
    ],
    [[sum(1, { year: { $isoWeekYear: "$at" }, week: { $isoWeek: "$at" } })]],
  ],
  [
    "week-start",
    "visits",
    [[sum(1, trunc("week"))], [sum(1, { $week: "$at" })]],
    [[sum(1, trunc("week", { startOfWeek: "Mon" }))]],
  ],
  [
    "densify-in-zone",
    "visits",
    [[sum(1, trunc("day", { timezone: "Europe/Berlin" })), densify("day")]],
    [
      [sum(1, trunc("day")), densify("day")],
      [sum(1, trunc("day", { timezone: "Asia/Tokyo" })), densify("day")],
    ],
  ],
  [
    "empty-periods",
    "visits",
    [
      [perDay, group({ $avg: "$value" })],
      [group({ $addToSet: "$_id" }, trunc("day")), group({ $avg: { $size: "$value" } })],
      [
        perDay,
        { $group: { _id: null, all: { $sum: "$value" }, days: { $sum: 1 } } },
        { $project: { each: { $divide: ["$all", "$days"] } } },
      ],
      [sum(1, trunc("day")), { $project: { n: "$value" } }, group({ $avg: "$n" })],
      [match({ at: { $period: "2026-03" } }), perDay, group({ $avg: "$value" })],
    ],
    [
      [match({ at: { $period: "2026-03-28..2026-03-29" } }), perDay, group({ $avg: "$value" })],
      [sum(1, trunc("month")), group({ $avg: "$value" })],
      [expr({ $gte: [{ $isoDayOfWeek: "$at" }, 3] }), perDay, group({ $avg: "$value" })],
      [sum(1, trunc("day")), densify("day"), group({ $avg: { $ifNull: ["$value", 0] } })],
    ],
  ],
  [
    "unix-unit",
    "logins",
    [
      [match({ ts: { $gte: 1_767_225_600_000 } })],
      [match({ ms: { $lt: 1_767_225_600 } })],
      [match({ ts: { $period: "2026" } })],
      [match({ ts: { $gte: "2026-01-01" } })],
      [{ $project: { at: { $toLong: "$ts" } } }, sum(1, { $toDate: "$at" })],
      [sum(1, { $toDate: { $multiply: ["$ms", 1000] } })],
      [expr({ $gt: ["$ts", { $subtract: [{ $toLong: "$$NOW" }, 86_400_000] }] })],
      [sum({ $subtract: ["$ms", "$ts"] })],
      [sum(1, { $toDate: "$ts" })],
      [expr({ $lt: ["$ts", "$$NOW"] })],
      [match({ either: { $gte: 1_767_225_600 } })],
    ],
    [
      [match({ ts: { $gte: 1_767_225_600 } })],
      [match({ bytes: { $lt: 2e12 } })],
      [sum(1, { $toDate: { $multiply: ["$ts", 1000] } })],
      [sum(1, { $toDate: "$ms" })],
      [expr({ $gt: ["$ts", { $divide: [{ $toLong: "$$NOW" }, 1000] }] })],
    ],
  ],
  [
    "nan",
    "readings",
    [
      [sum("$level", "$site"), ...top({ value: -1 })],
      [{ $set: { twice: { $multiply: ["$level", 2] } } }, group({ $avg: "$twice" })],
    ],
    [
      [match({ level: { $ne: { $numberDouble: "NaN" } } }), sum("$level")],
      [match({ site: "b" }), sum("$level")],
      [group({ $max: "$level" })],
    ],
  ],
  [
    "spellings",
    "people",
    [
      [match({ city: "Oslo" })],
      [match({ city: { $nin: ["Oslo", "oslo"] } })],
      [match({ city: { $regex: "^Oslo" } })],
      [{ $project: { town: "$city" } }, { $sortByCount: "$town" }],
      [group({ $addToSet: "$city" })],
      [sum(1, { $ifNull: ["$city", "none"] })],
      [sum(1, { $toLower: "$city" })],
      [match({ ok: true })],
      [sum(1, "$ok")],
      [sum({ $cond: ["$ok", 1, 0] })],
    ],
    [
      [match({ city: "Rome" })],
      [match({ city: "Oslo", _id: 1 })],
      [match({ city: { $regex: "^oslo", $options: "i" } })],
      [match({ _id: { $gt: 2 } }), sum(1, "$city")],
      [sum(1, { $toLower: { $trim: { input: "$city" } } })],
      [match({ ok: { $in: [true, "yes", 1] } })],
    ],
  ],
  [
    "two-shapes",
    "bills",
    [[sum("$amount")], [match({ "pricing.total": { $gt: 1 } })]],
    [[sum({ $ifNull: ["$amount", "$pricing.total"] })], [match({ year: 1 }), sum("$amount")]],
  ],
  [
    "mixed-currencies",
    "carts",
    [[lines, sum("$lines.price")], [{ $set: { all: { $sum: "$lines.price" } } }]],
    [[match({ _id: 2 }), { $set: { all: { $sum: "$lines.price" } } }]],
  ],
  [
    "mixed-currencies",
    "euros",
    [[{ $unionWith: "yen" }, sum("$amount")]],
    [[{ $unionWith: "yen" }, sum("$amount", "$currency")], [sum("$amount")]],
  ],
  ["two-shapes", "methods", [], [[sum(1, "$last4")]]],
  [
    "mixed-currencies",
    "payments",
    [
      [sum("$amount")],
      [{ $project: { paid: "$amount" } }, group({ $avg: "$paid" })],
      [sum("$amount", "$currency"), sum("$value")],
    ],
    [
      [sum("$amount", "$currency")],
      [sum("$amount", "$land")],
      [match({ currency: "EUR" }), sum("$amount")],
      [sum({ $multiply: ["$amount", { $cond: [{ $eq: ["$currency", "JPY"] }, 0.006, 1] }] })],
      [sum("$amountUsd")],
      [sum("$qty")],
    ],
  ],
  [
    "alphabetical-order",
    "reps",
    [[{ $sort: { name: 1 } }], top({ name: 1 }, 2), [{ $sort: { team: 1, name: 1 } }]],
    [[{ $sort: { team: 1 } }]],
  ],
])("%s in %s", (code, collection, misleading, sound) => {
  it.each(misleading.map((pipeline) => [pipeline]))("is found in %j", async (pipeline) => {
    expect(await codesOf(collection, pipeline)).toEqual([code]);
  });
  it.each(sound.map((pipeline) => [pipeline]))("is not found in %j", async (pipeline) => {
    expect(await codesOf(collection, pipeline)).toEqual([]);
  });
});

it("sorts by a collation, and then has nothing to say", async () => {
  const { data: result } = await tools.run({
    operation: "find",
    collection: "reps",
    sort: { name: 1 },
    collation: { locale: "en" },
  });
  expect(result.rows.map(({ name }) => name)).toEqual(["adam", "Bea", "Émile", "Zoe"]);
  expect(result.warnings).toEqual([]);
});

it("goes by the team's first month of the year", async () => {
  const fiscal = toolsOn(db, { definitions: parseDefinitions("calendar: { yearStarts: 2 }") });
  const earlier = { $dateSubtract: { startDate: "$at", unit: "month", amount: 1 } };
  for (const key of [trunc("quarter"), { $year: "$at" }])
    expect(await codesOf("visits", [sum(1, key)], fiscal)).toEqual(["year-start"]);
  for (const pipeline of [
    [sum(1, { year: { $year: "$at" }, month: { $month: "$at" } })],
    [sum(1, trunc("quarter", { date: earlier }))],
    [match({ at: { $period: "2026" } }), sum(1, trunc("quarter"))],
  ])
    expect(await codesOf("visits", pipeline, fiscal)).toEqual([]);
});

it("goes by the team's first day of the week", async () => {
  const sundays = toolsOn(db, { definitions: parseDefinitions("calendar: { weekStarts: sunday }") });
  expect(await codesOf("visits", [sum(1, trunc("week"))], sundays)).toEqual([]);
  expect(await codesOf("visits", [sum(1, { $isoWeek: "$at" })], sundays)).toEqual(["week-start"]);
});

it.each([
  ["payments", sum("$amount"), { fields: ["payments.currency"] }, /currency|JPY/],
  [
    "payments",
    sum("$amount"),
    { rows: [{ collections: "payments", filter: { land: "de" } }] },
    /currenc|JPY/,
  ],
  ["bills", sum("$amount"), { fields: ["bills.pricing"] }, /pricing/],
  ["people", match({ city: "Oslo" }), { rows: [{ collections: "people", filter: { _id: 1 } }] }, /oslo/],
])("a warning about %s %j reveals nothing of %j", async (collection, stage, hide, secret) => {
  const result = await toolsOn(db, { hide }).aggregate(collection, stage);
  expect(result.data.warnings).toEqual([]);
  expect(everythingIn(result)).not.toMatch(secret);
});

it("sees a tie that came after the sample was taken", async () => {
  const fresh = await freshDb({ reps: each("deals", 9, 2) });
  const later = toolsOn(fresh);
  expect(await codesOf("reps", top({ deals: -1 }), later)).toEqual([]);
  await fresh.collection("reps").insertOne({ deals: 9 });
  expect(await codesOf("reps", top({ deals: -1 }), later)).toEqual(["tie"]);
});

it.each([
  [{ refundedAt: { $gte: "2026-01-01" } }, 5, []],
  [{ refundedAt: { $gte: "2026-01-01" } }, 0, ["absent-field"]],
  [{ refundedAt: { $ne: "2026-01-01" } }, 5, ["absent-field"]],
])(
  "when a field could not be looked for in time, %j counting %d warns of %j",
  async (filter, count, codes) => {
    const reader = tools.database.reader();
    const request = { operation: "count", collection: "orders", filter } as const;
    const bound = bindQuery(
      request,
      new Map([["orders", await reader.dataset("orders")]]),
      new Calendar("UTC", new Date()),
    );
    const prepared = { ...bound, gaps: bound.findings.gaps.map((gap) => ({ ...gap, isCertain: false })) };
    const warnings = await warningsOf({
      request,
      prepared,
      rows: [{ count }],
      reader,
      probe: async () => undefined,
    });
    expect(warnings.map(({ code }) => code)).toEqual(codes);
  },
);

it.each([
  ["tie-unchecked", "reps", [...top({ deals: -1 }), { $project: { name: 1 } }]],
  ["empty-periods-unchecked", "visits", [perDay, group({ $avg: "$value" })]],
])("tells of %s when its probe runs out of time", async (code, collection, pipeline) => {
  const hurried = toolsOn(db, { probeTimeoutMs: 1 });
  expect(await codesOf(collection, [BRIEFLY_SLOW, ...pipeline], hurried)).toEqual([code]);
});

describe("with amounts that are defined", () => {
  const perUnit = JSON.parse(
    '{"$switch":{"branches":[{"case":{"$eq":["$currency","GBP"]},"then":2},{"case":{"$eq":["$currency","CHF"]},"then":3}],"default":1}}',
  );
  const parts = {
    $concatArrays: [[{ delta: { $multiply: ["$total", 2] } }], [{ delta: { $add: ["$total", 1] } }]],
  };
  const split = [{ $set: { parts } }, { $unwind: "$parts" }];
  const lookedUp = { $getField: { field: "$currency", input: { EUR: 1, JPY: 2 } } };

  it.each([
    ["payments", "amount: { format: USD }", [sum("$amount")], ["mixed-currencies"]],
    ["payments", "amount: { format: USD, currency: USD }", [sum("$amount")], []],
    ["payments", "home: { expression: { $abs: $amount }, currency: USD }", [sum("$home")], []],
    ["payments", "", [sum({ $multiply: ["$amount", perUnit] })], []],
    ["payments", "", [sum({ $multiply: ["$amount", lookedUp] })], []],
    ["payments", "", [sum({ $cond: [{ $eq: ["$currency", "GBP"] }, 1, 0] })], ["absent-value"]],
    ["orders", "", [...split, sum("$parts.delta")], []],
    ["orders", "", [...split, lines, sum("$parts.delta")], ["repeated-amount"]],
  ])("on %s with {%s}, %j draws %j", async (collection, field, pipeline, codes) => {
    const definitions = parseDefinitions(`collections: { payments: { fields: { ${field} } } }`);
    expect(await codesOf(collection, pipeline, toolsOn(db, { definitions }))).toEqual(codes);
  });
});

it("sends no further query without a suspicion", async () => {
  const { db: spied, commands } = watched(db);
  const quiet = toolsOn(spied);
  const ask = () =>
    Promise.all([
      codesOf("orders", [lines, sum("$lines.qty", "$lines.sku")], quiet),
      codesOf("orders", top({ total: -1 }), quiet),
    ]);
  await ask();
  commands.length = 0;
  await ask();
  expect(commands).toHaveLength(2);
});
