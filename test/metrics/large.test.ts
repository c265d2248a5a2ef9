import { ObjectId } from "mongodb";
import { describe, expect, it } from "vitest";
import { watched } from "../mongo/support.js";
import { freshDb } from "../support/mongo.js";
import { metricsOn } from "./support.js";

const DEFINITIONS = `
collections:
  invoices: { fields: { accountId: { references: accounts, as: account } } }
metrics:
  revenue: { collection: invoices, value: { $sum: $total }, time: issuedAt }
  bills: { collection: invoices, value: { $sum: 1 }, time: issuedAt }
  billed_seats: { collection: invoices, value: { $sum: $account.seats }, time: account.joinedAt }
  signups: { collection: accounts, value: { $sum: 1 }, time: joinedAt }
  paying: { funnel: { of: accounts, steps: [signups, revenue], within: 90 days } }
`;
const idOf = (at) => new ObjectId(String(at).padStart(24, "0"));
const accounts = Array.from({ length: 60 }, (_, at) => ({
  _id: idOf(at),
  region: ["EMEA", "NA", "APAC"][at % 3],
  seats: at + 1,
  joinedAt: new Date(Date.UTC(2025, at % 2, 1)),
}));
/** Some refer to no account, and some accounts have none. */
const invoices = Array.from({ length: 200 }, (_, at) => ({
  accountId: at % 37 === 0 ? null : idOf(10 + ((at * 7) % 55)),
  total: (at * at) % 1009,
  issuedAt: new Date(Date.UTC(2025, 2, 1 + (at % 25))),
}));
const joined = invoices.map((each) => ({
  ...each,
  account: accounts.find(({ _id }) => _id.equals(each.accountId)),
}));
const sumOf = (some, valueOf = ({ total }) => total) => some.reduce((sum, each) => sum + valueOf(each), 0);
const inRegion = (region) => joined.filter(({ account }) => (account?.region ?? null) === region);

const { db, commands } = watched(await freshDb({ accounts, invoices }));
const open = (limits) => metricsOn(db, DEFINITIONS, { now: new Date("2026-01-01"), limits });
const keysSentTo = (name, path) =>
  commands.flatMap(({ aggregate, pipeline }) => {
    const keys = new RegExp(`"${path}":\\{"\\$in":(\\[.*?\\])`).exec(JSON.stringify(pipeline ?? []))?.[1];
    return aggregate === name && keys ? JSON.parse(keys).length : [];
  });

describe.each([
  ["held whole, with its keys sent along", {}, { isSent: true, isBatched: false }],
  ["held whole, with too many keys to send", { sentKeys: 5 }, { isSent: false, isBatched: false }],
  [
    "looked up in batches",
    { heldKeys: 9, sentKeys: 5, batch: 7, small: 0 },
    { isSent: false, isBatched: true },
  ],
])("with the other side %s", (_way, limits, way) => {
  const { rowsOf } = open(limits);

  it("splits, filters and excludes as plain JavaScript does", async () => {
    const byRegion = await rowsOf({ metrics: ["revenue"], by: ["account.region"] });
    expect(Object.fromEntries(byRegion.map((row) => [row["account.region"], row.revenue]))).toEqual(
      Object.fromEntries(["EMEA", "NA", "APAC", null].map((region) => [region, sumOf(inRegion(region))])),
    );
    const under = async (region) =>
      (await rowsOf({ metrics: ["revenue"], filter: { "account.region": region } }))[0].revenue;
    commands.length = 0;
    expect(await under("EMEA")).toBe(sumOf(inRegion("EMEA")));
    const batches = keysSentTo("accounts", "_id");
    expect({ isSent: keysSentTo("invoices", "accountId").length > 0, isBatched: batches.length > 1 }).toEqual(
      way,
    );
    expect(batches.filter((size) => size > 7)).toEqual([]);
    expect(await under({ $ne: "EMEA" })).toBe(sumOf(joined) - sumOf(inRegion("EMEA")));
  });

  it("reads a value and a date behind the reference", async () => {
    const seatsIn = (...months) =>
      sumOf(joined, ({ account }) => (months.includes(account?.joinedAt.getUTCMonth()) ? account.seats : 0));
    expect(await rowsOf({ metrics: ["billed_seats"], period: "2025-02" })).toEqual([
      { billed_seats: seatsIn(1) },
    ]);
    expect(await rowsOf({ metrics: ["billed_seats"] })).toEqual([{ billed_seats: seatsIn(0, 1) }]);
  });

  it("splits a funnel by its entities", async () => {
    const rows = await rowsOf({
      metrics: ["paying.revenue"],
      period: "2025",
      by: ["region"],
      filter: { region: { $ne: "NA" } },
    });
    expect(Object.fromEntries(rows.map((row) => [row.region, row["paying.revenue"]]))).toEqual(
      Object.fromEntries(
        ["EMEA", "APAC"].map((region) => [
          region,
          new Set(inRegion(region).map(({ account }) => account)).size,
        ]),
      ),
    );
  });
});

describe("a ranking by a key", () => {
  const [inFull, onServer] = [open({}), open({ small: 0, batch: 10, groups: 5 })];
  const top = { metrics: ["revenue"], by: ["accountId"], limit: 3 };

  it.each(["highest", "lowest"])("holds only the %s groups, and gives the same answer", async (order) => {
    const { rows, total, warnings } = await inFull.query({ ...top, order });
    const sums = [...new Set(invoices.map(({ accountId }) => String(accountId)))]
      .map((key) => sumOf(invoices.filter(({ accountId }) => String(accountId) === key)))
      .sort((a, b) => (order === "lowest" ? a - b : b - a));
    expect([rows.map(({ revenue }) => revenue), total]).toEqual([
      sums.slice(0, 3),
      { revenue: sumOf(invoices) },
    ]);
    expect(await onServer.query({ ...top, order })).toMatchObject({ rows, total, warnings });
  });

  it("is worked out in full where a tie runs on", async () => {
    const input = { ...top, metrics: ["bills"] };
    const { rows, warnings } = await inFull.query(input);
    expect(warnings.join()).toMatch(/\d\d of those have the same figure/);
    expect(await open({ small: 0, batch: 10 }).query(input)).toMatchObject({ rows, warnings });
  });
});

it.each([
  ["groups", 4, { metrics: ["revenue"], by: ["account.region"] }],
  ["figures", 25, { metrics: ["revenue"], period: "2025-03", grain: "day" }],
  ["entities", 60, { metrics: ["paying"], period: "2025" }],
])("works at its limit on %s, and refuses past it", async (things, most, input) => {
  expect(await open({ [things]: most }).errorOf(input)).toBeUndefined();
  expect(await open({ [things]: most - 1 }).errorOf(input)).toContain(
    `too many ${things}: the limit is ${most - 1}.`,
  );
});
