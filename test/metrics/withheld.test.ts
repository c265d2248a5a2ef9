import { Decimal128, ObjectId } from "mongodb";
import { describe, expect, it } from "vitest";
import { watched } from "../mongo/support.js";
import { freshDb } from "../support/mongo.js";
import { metricsOn } from "./support.js";

const now = new Date("2025-04-10T12:00:00Z");
const timeZone = "America/New_York";
const ids = [1, 2, 3].map((digit) => new ObjectId(String(digit).repeat(24)));
const order = (more = {}) => ({
  at: new Date("2025-03-10T15:00Z"),
  amount: 10,
  state: "paid",
  currency: "USD",
  city: "Oslo",
  isGift: false,
  fee: { net: 1 },
  accountId: ids[0],
  items: [{ price: 2, quantity: 1 }],
  ...more,
});
const CLEAN = {
  accounts: [
    { _id: ids[0], region: "EMEA", kind: "real", isTest: false, seats: 3 },
    { _id: ids[1], region: "NA", kind: "real", isTest: false, seats: 5 },
    { _id: ids[2], region: "NA", kind: "demo", isTest: true, seats: 7 },
  ],
  orders: [
    ...Array.from({ length: 4 }, () => order()),
    order({ at: new Date("2025-02-10T15:00Z") }),
    ...[0, 1].flatMap(() => [order({ state: "open" }), order({ state: "canceled" })]),
  ],
  subscriptions: [
    { org: 1, from: new Date("2025-01-05T10:00Z"), until: null },
    { org: 2, from: new Date("2025-01-05T10:00Z"), until: new Date("2025-02-05T10:00Z") },
  ],
};
const definitionsWith = ({
  ofOrders = "{}",
  ofAccounts = "{ isTest: { $ne: true }, kind: { $ne: demo } }",
  top = "",
} = {}) => `
${top}
collections:
  accounts: { defaults: { real: { filter: ${ofAccounts} } } }
  orders:
    defaults: { live: { filter: ${ofOrders} } }
    fields:
      accountId: { references: accounts, as: account, inherit: true }
      dollars: { expression: { $multiply: [$amount, { $switch: { branches: [{ case: { $eq: [$currency, EUR] }, then: 2 }, { case: { $eq: [$currency, JPY] }, then: 0.01 }], default: 1 } }] } }
      lines: { expression: { $map: { input: $items, in: { total: { $multiply: [$$this.price, $$this.quantity] } } } } }
metrics:
  revenue: { collection: orders, filter: { state: paid }, value: { $sum: $amount }, time: at, format: USD, dimensions: [city] }
  converted: { collection: orders, filter: { state: paid }, value: { $sum: $dollars }, time: at }
  booked: { collection: orders, filter: { state: { $ne: canceled } }, value: { $sum: $amount }, time: at }
  large: { collection: orders, filter: { amount: { $gt: 100 } }, value: { $sum: 1 }, time: at }
  largest: { collection: orders, value: { $max: $amount }, time: at }
  middle: { collection: orders, value: { $median: { input: $amount, method: approximate } }, time: at }
  orders: { collection: orders, value: { $sum: 1 }, time: at }
  fees: { collection: orders, value: { $sum: $fee.net }, time: at }
  gifts: { collection: orders, value: { $sum: { $cond: [$isGift, 1, 0] } }, time: at }
  buyers: { collection: orders, distinct: accountId, time: at }
  paid_share: { collection: orders, value: { $avg: { $cond: [{ $eq: [$state, paid] }, 1, 0] } }, time: at }
  goods: { collection: orders, unwind: lines, value: { $sum: $lines.total }, time: at }
  seats: { collection: orders, value: { $sum: $account.seats }, time: at }
  customers: { collection: subscriptions, distinct: org, active: [from, until] }
  churned: { collection: subscriptions, distinct: org, time: until }
`;

/** A shop whose sample is clean. The strays arrive afterwards, as if they were too rare to be sampled. */
async function shopWith(strays, definitions = definitionsWith()) {
  const db = await freshDb(CLEAN);
  const shop = metricsOn(db, definitions, { now, timeZone });
  await Promise.all(Object.keys(CLEAN).map((name) => shop.database.reader().dataset(name)));
  for (const [name, documents] of Object.entries(strays)) await db.collection(name).insertMany(documents);
  return shop;
}
const march = (metric, more = {}) => ({ metrics: [metric], period: "2025-03", ...more });
const orders = (...all) => ({ orders: all.map(order) });

describe("clean data", async () => {
  const { db, commands } = watched(await freshDb(CLEAN));
  const shop = metricsOn(db, definitionsWith(), { now, timeZone });

  it.each([
    ["revenue", 40],
    ["converted", 40],
    ["booked", 60],
    ["large", 0],
    ["middle", 10],
    ["paid_share", 0.5],
    ["goods", 16],
    ["seats", 24],
    ["customers", 1],
  ])("gives %s with no warning and no note", async (metric, figure) => {
    const { rows, warnings, about } = await shop.query(march(metric));
    expect([rows, warnings]).toEqual([[{ [metric]: figure }], []]);
    expect(about.basis.filter((sentence) => !sentence.includes("default"))).toEqual([]);
  });

  it("costs one read of the collection", async () => {
    await shop.query(march("revenue"));
    commands.length = 0;
    await shop.query(march("revenue"));
    expect(commands.filter(({ aggregate }) => aggregate === "orders")).toHaveLength(1);
  });
});

it.each([
  [
    "a number as text",
    orders({ amount: "50000" }, { amount: " 0.5" }),
    march("revenue"),
    50_040.5,
    "2 values of orders.amount are stored as text",
  ],
  [
    "the same inside a computed field",
    orders({ amount: "5", currency: "EUR" }),
    march("converted"),
    50,
    "stored as text",
  ],
  ["the same in a bound", orders({ amount: "500" }), march("large"), 1, "stored as text"],
  ["the same under $max", orders({ amount: "9" }), march("largest"), 10, "stored as text"],
  [
    "the same in a list",
    orders({
      items: [
        { price: "3", quantity: 2 },
        { price: 1, quantity: 1 },
      ],
    }),
    march("goods"),
    23,
    "items.price",
  ],
  [
    "the same behind a reference",
    { accounts: [{ _id: "x", seats: "6" }], ...orders({ accountId: "x" }) },
    march("seats"),
    30,
    "accounts.seats",
  ],
  [
    "a date as text",
    orders({ at: "2025-03-31 23:30" }, { at: "2025-03-01" }),
    march("revenue"),
    60,
    "2 values of orders.at",
  ],
  [
    "an offset",
    orders({ at: "2025-02-28T22:00:00-05:00" }, { at: "2025-04-01T05:00:00+02:00" }),
    march("revenue"),
    50,
    "1 value of orders.at",
  ],
  ["another case", orders({ state: "Paid" }, { state: "pAID " }), march("revenue"), 60, 'written "Paid"'],
  ["another case in an exclusion", orders({ state: "CANCELED" }), march("booked"), 60, 'written "CANCELED"'],
  [
    "another case in a value",
    orders({ state: "PAID" }, { state: "PAID" }),
    march("paid_share"),
    0.6,
    'written "PAID"',
  ],
  [
    "another case in an inherited default",
    { accounts: [{ _id: "x", kind: "Demo" }], ...orders({ accountId: "x" }) },
    march("revenue"),
    40,
    'written "Demo"',
  ],
  [
    "a flag as text",
    { accounts: [{ _id: "x", isTest: "true" }], ...orders({ accountId: "x" }) },
    march("revenue"),
    40,
    "accounts.isTest",
  ],
  ["a key as text", orders({ accountId: String(ids[0]) }), march("buyers"), 1, "another type"],
  [
    "no date",
    orders({ at: null }, { at: undefined }),
    { metrics: ["revenue"] },
    50,
    "2 documents of orders have no at: left out",
  ],
  [
    "a subscription that never ended",
    {},
    { metrics: ["churned"] },
    1,
    "1 document of subscriptions has no until",
  ],
  [
    "year 1 and Unix 0 for an event",
    orders({ at: new Date("0001-01-01") }, { at: new Date(0) }),
    { metrics: ["revenue"] },
    50,
    "taken as missing",
  ],
  [
    "every way to write no end",
    {
      subscriptions: [new Date("0001-01-01"), new Date(0), 0, "", "NULL", "n/a"].map((until, at) => ({
        org: 3 + at,
        from: new Date("2025-01-05T10:00Z"),
        until,
      })),
    },
    march("customers"),
    7,
    "6 values of subscriptions.until",
  ],
])("allows for %s, and says so", async (_case, strays, input, figure, note) => {
  const { rows, about } = await (await shopWith(strays)).query(input);
  expect(rows).toEqual([{ [input.metrics[0]]: figure }]);
  expect(about.basis.join(" ")).toContain(note);
  expect(about.warnings).toEqual([]);
});

it.each([
  ["NaN", orders({ amount: NaN }), "1 value of orders.amount is not a number (NaN)"],
  ["a decimal NaN", orders({ amount: Decimal128.fromString("NaN") }), "not a number"],
  [
    "text that is no number",
    orders({ amount: "1,250" }, { amount: "ten" }),
    '2 values of orders.amount are not a number (such as "1,250")',
  ],
  ["a list of amounts", orders({ amount: [1, 2] }), "not a number"],
  ["a date of doubtful order", orders({ at: "03/04/2025" }), 'stored: { text: "%d/%m/%Y" }'],
  ["a day that does not exist", orders({ at: "2025-02-30" }), "not readable as a date"],
  ["a Unix time among dates", orders({ at: 1_741_600_000 }), "stored: unix_seconds"],
])("withholds the figure for %s", async (_case, strays, reason) => {
  expect(await (await shopWith(strays)).errorOf(march("revenue"))).toContain(reason);
});

it.each([
  ["a counted field", { accountId: [ids[0], ids[1]] }, march("buyers")],
  [
    "a counted field of a series",
    { accountId: [ids[0]] },
    march("buyers", { by: ["city"], grain: "quarter" }),
  ],
  ["a field that a value tests", { state: ["paid"] }, march("paid_share")],
  ["the parent of an amount", { fee: [{ net: 5 }] }, march("fees")],
])("withholds the figure for a stray list in %s", async (_case, stray, input) => {
  expect(await (await shopWith(orders(stray))).errorOf(input)).toMatch(/^No figure is given.* a list/);
});

it('takes a flag that is the text "false" for false', async () => {
  const shop = await shopWith(orders({ isGift: "false" }, { isGift: "TRUE" }));
  expect(await shop.rowsOf(march("gifts"))).toEqual([{ gifts: 1 }]);
});

it("withholds nothing for an odd value in a document that it does not read", async () => {
  const shop = await shopWith(
    orders(
      { amount: NaN, state: "open" },
      { amount: "ten", at: new Date("2024-01-01T10:00Z") },
      { at: "2019-01-01" },
      { state: "Open" },
      { state: "unpaid" },
      { state: "said" },
    ),
  );
  const { rows, about } = await shop.query(march("revenue"));
  expect([rows, about.basis.join()]).toEqual([[{ revenue: 40 }], expect.not.stringContaining("of orders")]);
});

it("keeps the other metrics when one is withheld", async () => {
  const { rows, about } = await (
    await shopWith(orders({ amount: NaN }))
  ).query({ metrics: ["revenue", "orders"], period: "2025-03" });
  expect(rows).toEqual([{ revenue: null, orders: 9 }]);
  expect(about.warnings).toMatchObject([{ code: "withheld", subject: "revenue" }]);
});

it("gives a figure for each currency and no total, unless the value converts", async () => {
  const shop = await shopWith(orders({ currency: "EUR", amount: 7 }));
  const { rows, total, about } = await shop.query(march("revenue"));
  expect([rows, total]).toEqual([
    [
      { currency: "USD", revenue: 40 },
      { currency: "EUR", revenue: 7 },
    ],
    undefined,
  ]);
  expect(new Map(about.kinds).get("revenue").currencyIn).toBe("currency");
  expect(about.basis[0]).toContain("1 document in EUR, 4 documents in USD");
  expect(await shop.query(march("converted"))).toMatchObject({ rows: [{ converted: 54 }], warnings: [] });

  const euros = await shop.query(march("revenue", { filter: { currency: "EUR" } }));
  expect([euros.rows, new Map(euros.about.kinds).get("revenue").format]).toEqual([[{ revenue: 7 }], "EUR"]);
  expect((await shop.call("explain_change", { metric: "revenue", period: "2025-03" })).error).toContain(
    "several currencies",
  );

  const declared = definitionsWith().replace(
    "      dollars:",
    "      amount: { currency: USD }\n      dollars:",
  );
  expect(
    await (await shopWith(orders({ currency: "EUR", amount: 7 }), declared)).rowsOf(march("revenue")),
  ).toEqual([{ revenue: 47 }]);
});

describe("a narrow miss", async () => {
  const db = await freshDb(CLEAN);
  const shopOf = (changes) => metricsOn(db, definitionsWith(changes), { now, timeZone });

  it.each([
    [{ ofAccounts: "{ is_tset: { $ne: true } }" }, {}, 'has "is_tset", but some have "isTest"'],
    [{ ofOrders: "{ state: { $ne: cancelled } }" }, {}, 'has state "cancelled", but some have "canceled"'],
    [{ ofOrders: "{ account.region: { $ne: NA } }" }, {}, "Only a metric can follow a reference"],
    [{}, { filter: { city: "Olso" } }, 'some have "Oslo"'],
    [{}, { filter: { "account.region": "EMAE" } }, 'some have "EMEA"'],
  ])("withholds the figure under %j %j", async (changes, more, reason) => {
    expect(await shopOf(changes).errorOf(march("orders", more))).toContain(reason);
  });

  it.each([
    [{ ofOrders: "{ state: { $ne: cancelled } }", top: "confirmed: [cancelled]" }],
    [{ ofOrders: "{ state: { $nin: [unpaid, refunded] }, deletedAt: null }" }],
  ])("is not what %j has", async (changes) => {
    expect(await shopOf(changes).rowsOf(march("orders"))).toEqual([{ orders: 8 }]);
  });

  it("is found when the spelling changes after the sample", async () => {
    const own = await freshDb(CLEAN);
    const shop = metricsOn(own, definitionsWith(), { now, timeZone });
    expect(await shop.rowsOf(march("booked"))).toEqual([{ booked: 60 }]);
    await own.collection("orders").updateMany({ state: "canceled" }, { $set: { state: "cancelled" } });
    expect(await shop.errorOf(march("booked"))).toContain('some have "cancelled"');
  });

  it("is not a value that is simply not stored, which draws a warning", async () => {
    const { rows, warnings } = await shopOf({}).query(march("orders", { filter: { city: "Lima" } }));
    expect([rows, warnings]).toEqual([[{ orders: 0 }], ['No document of orders has city "Lima".']]);
  });

  it("does not name a hidden field", async () => {
    const error = await shopOf({ ofOrders: "{ state: { $ne: cancelled } }" }).errorOf(march("orders"), {
      fields: ["orders.state"],
    });
    expect(error).toContain("A default that is not spelt out here");
    expect(error).not.toMatch(/state|cancel/);
  });
});

it("withholds a figure whose reference matches nothing, and keeps single orphans in the group of none", async () => {
  const broken = await freshDb({ ...CLEAN, orders: [order({ accountId: "Account$1" })] });
  const input = march("revenue", { by: ["account.region"] });
  for (const definitions of [definitionsWith(), definitionsWith().replace(", inherit: true", "")])
    expect(await metricsOn(broken, definitions, { now }).errorOf(input)).toContain(
      "orders.accountId matches a _id of accounts",
    );
  expect(await (await shopWith(orders({ accountId: new ObjectId() }))).rowsOf(input)).toEqual([
    { "account.region": "EMEA", revenue: 40 },
    { "account.region": null, revenue: 10 },
  ]);
});

it("takes spellings that differ in case as one group, also for a distinct count, but never keys", async () => {
  const shop = await shopWith(orders({ city: "OSLO" }, { city: "oslo", accountId: ids[1] }));
  const { rows, about } = await shop.query({
    metrics: ["revenue", "buyers"],
    period: "2025-03",
    by: ["city"],
  });
  expect(rows).toEqual([{ city: "Oslo", revenue: 60, buyers: 2 }]);
  expect(about.basis.join()).toContain("differ only in case");

  const keyed = await shopWith({
    accounts: [{ _id: "ab" }, { _id: "AB" }],
    ...orders({ accountId: "ab" }, { accountId: "AB" }),
  });
  expect(await keyed.rowsOf(march("revenue", { by: ["account"] }))).toHaveLength(3);
  expect(await keyed.rowsOf(march("revenue", { filter: { accountId: "ab" } }))).toEqual([{ revenue: 10 }]);
});

it("never folds case in a row filter, and counts nothing in rows that may not be seen", async () => {
  const shop = await shopWith(
    orders({ city: "OSLO" }, { city: "Lima", amount: NaN }, { city: "Lima", state: "Paid" }),
  );
  const hide = {
    rows: [
      { collections: "orders", filter: { city: "Oslo" } },
      { collections: "*", filter: {} },
    ],
  };
  const { rows, about } = await shop.query(march("revenue", { filter: { city: "Oslo" } }), hide);
  expect([rows, about.basis.join()]).toEqual([[{ revenue: 40 }], expect.not.stringContaining("written")]);
});

it("merges groups under the collection's own collation", async () => {
  const db = await freshDb({ accounts: CLEAN.accounts });
  await db.createCollection("orders", { collation: { locale: "en", strength: 2 } });
  await db
    .collection("orders")
    .insertMany([order({ at: new Date("2025-02-10T15:00Z") }), order({ city: "OSLO", amount: 12 })]);
  const { drivers } = await metricsOn(db, definitionsWith(), { now }).explain({
    metric: "revenue",
    period: "2025-03",
  });
  expect(drivers).toMatchObject([{ before: 10, after: 12 }]);
});

it.each([
  ["midnights UTC", (day) => new Date(day), "{}"],
  ["text with an offset", (day) => `${day}T22:00:00-05:00`, "{}"],
  ["text in a format", (day) => day.split("-").reverse().join("/"), '{ stored: { text: "%d/%m/%Y" } }'],
  ["ObjectIds", (day) => ObjectId.createFromTime(Date.parse(`${day}T22:00-05:00`) / 1000), "{}"],
  ["Unix seconds", (day) => Date.parse(`${day}T22:00-05:00`) / 1000, "{ stored: unix_seconds }"],
])("dates %s in the team's zone", async (_form, store, field) => {
  const visits = ["2025-02-01", "2025-02-28", "2025-03-01", "2025-03-31", "2025-03-31", "2025-04-01"].map(
    (day) => ({ on: store(day) }),
  );
  const shop = metricsOn(
    await freshDb({ visits }),
    `collections: { visits: { fields: { on: ${field} } } }\nmetrics: { visits: { collection: visits, value: { $sum: 1 }, time: on } }`,
    { now, timeZone },
  );
  expect(await shop.rowsOf(march("visits", { compare: "previous" }))).toEqual([
    { visits: 3, visits_before: 2 },
  ]);
  expect(
    (await shop.rowsOf({ metrics: ["visits"], grain: "month" })).map(({ visits: count }) => count),
  ).toEqual([2, 3, 1]);
});

it.each([
  [orders({ amount: "5" }), "number-as-text"],
  [orders({ amount: NaN }), "unreadable-number"],
  [orders({ state: "PAID" }), "other-spelling"],
  [orders({ at: 1_741_600_000 }), "unreadable-time"],
  [orders({ currency: "JPY" }), "mixed-currencies"],
  [orders({ state: "open", amount: "5" }), undefined],
])("tells a fixed query of %j, and leaves its rows as they are", async (strays, code) => {
  const { mongoTools } = await shopWith(strays);
  const pipeline = [
    { $match: { state: "paid", at: { $period: "2025-03" } } },
    { $group: { _id: null, total: { $sum: "$amount" } } },
  ];
  const run = async (isUnattended) =>
    (
      await mongoTools.execute(
        "run_mql",
        { operation: "aggregate", collection: "orders", pipeline },
        { turn: { id: "test", now, hide: {}, isUnattended } },
      )
    ).data;
  const [attended, fixed] = [await run(false), await run(true)];
  expect(fixed.rows).toEqual(attended.rows);
  expect(fixed.doubts[0]?.code).toBe(code);
});
