import { ObjectId } from "mongodb";
import { beforeAll, describe, expect, it } from "vitest";
import { parseDefinitions } from "../../src/definitions/parse.js";
import { metricTools } from "../../src/metrics/tools.js";
import { freshDb } from "../support/mongo.js";
import { toolsOn, watched } from "./support.js";

const definitionsFor = (invoices) =>
  parseDefinitions(`
collections:
  accounts:
    defaults:
      paying: { filter: { tier: { $ne: free } } }
  ${invoices}:
    fields:
      accountId: { references: accounts, as: account, inherit: true }
  lines:
    fields:
      invoiceId: { references: ${invoices}, inherit: true }
metrics:
  revenue: { collection: ${invoices}, value: { $sum: $total }, time: issuedAt }
  payers: { collection: ${invoices}, distinct: accountId, time: issuedAt }
`);
const EMEA = { rows: [{ collections: "accounts", filter: { region: "EMEA" } }] };

const idOf = (at) => new ObjectId(`abc${String(at).padStart(21, "0")}`);
const accounts = Array.from({ length: 200 }, (_, at) => ({
  _id: idOf(at),
  tier: at % 5 < 3 ? "free" : "business",
  region: at % 2 ? "EMEA" : "NA",
}));
const dayOf = (at) => new Date(Date.UTC(2025, 0, 1 + (at % 30), 12));
/** Some refer to no account, and the last twenty accounts have none. */
const invoices = Array.from({ length: 600 }, (_, at) => ({
  _id: at,
  accountId: at % 50 === 0 ? null : idOf(at % 41 === 0 ? 999 : Math.floor(at * 0.3)),
  total: at + 1,
  issuedAt: dayOf(at),
}));
const ONE_DAY = { issuedAt: { $period: "2025-01-03" } };
const isOfDay = ({ issuedAt }) => +new Date(issuedAt) === +dayOf(2);

const byKey = new Map(accounts.map((each) => [String(each._id), each]));
const accountsOf = ({ accountId }) =>
  [accountId].flat().flatMap((key) => byKey.get(String(key).toLowerCase()) ?? []);
const isKept = (invoice, hide) =>
  accountsOf(invoice).every(({ tier }) => tier !== "free") &&
  (!hide || accountsOf(invoice).some(({ region }) => region === "EMEA"));
const totalOf = (some) => some.reduce((sum, { total }) => sum + total, 0);

function open(db, keyLimits, billing) {
  const others = billing && new Map([["billing", billing]]);
  const name = billing ? "billing.invoices" : "invoices";
  const opened = toolsOn(db, { definitions: definitionsFor(name), keyLimits, others });
  opened.tools.addMany(metricTools(opened.database));
  const contextOf = (hide, signal) => ({ turn: { id: "test", now: new Date(), hide: hide ?? {} }, signal });
  const revenue = async (input, hide, signal) => {
    const { data, error } = await opened.tools.execute(
      "query_metrics",
      { metrics: ["revenue"], ...input },
      contextOf(hide, signal),
    );
    return error ?? data.rows[0].revenue;
  };
  const written = async (filter, hide, signal) => {
    const pipeline = [{ $match: filter }, { $group: { _id: null, total: { $sum: "$total" } } }];
    const { data, error } = await opened.run(
      { operation: "aggregate", collection: name, pipeline },
      contextOf(hide, signal),
    );
    return error ?? data.rows[0].total;
  };
  return { ...opened, contextOf, revenue, written };
}

const WAYS = [
  ["the other side's keys, in every type", {}],
  ["the other side's keys, in the stored types", { few: 0 }],
  ["this side's keys, which are few", { smallSide: 0, narrowShare: 100 }],
  ["this side's keys, because the other's are too many", { most: 110 }],
];

describe("an inherited default or row filter", () => {
  const untidy = [
    ...invoices,
    ...[0, 3, 4].flatMap((at) => [
      { _id: 1000 + at, accountId: String(idOf(190 + at)).toUpperCase(), total: 1e4, issuedAt: dayOf(2) },
      { _id: 2000 + at, accountId: idOf(195 + at), total: 1e5, issuedAt: dayOf(2).toISOString() },
    ]),
  ];
  const listed = [...invoices, { _id: 3000, accountId: [idOf(3), idOf(5)], total: 1e6, issuedAt: dayOf(2) }];
  const lines = invoices.map(({ _id }) => ({ _id, invoiceId: _id, isFirst: _id < 40 }));
  let db, billing, withLists;
  beforeAll(async () => {
    [db, billing, withLists] = await Promise.all([
      freshDb({ accounts, invoices, lines }),
      freshDb({ invoices: untidy }),
      freshDb({ invoices: listed }),
    ]);
    await Promise.all([db, billing].map((each) => each.collection("invoices").createIndex({ issuedAt: 1 })));
    await db.collection("invoices").createIndex({ accountId: 1 });
  });

  describe.each(WAYS)("from %s", (_way, limits) => {
    it.each([
      ["a default", undefined],
      ["a row filter too", EMEA],
    ])("gives what plain JavaScript does under %s", async (_name, hide) => {
      const kept = (all) => all.filter((each) => isKept(each, hide));
      const [within, across, lists] = [
        open(db, limits),
        open(db, limits, billing),
        open(db, limits, withLists),
      ];
      const count = (filter) =>
        within.rowsOf({ operation: "count", collection: "lines", filter }, within.contextOf(hide));
      expect(await within.written({}, hide)).toBe(totalOf(kept(invoices)));
      expect(await within.revenue({ period: "2025-01-03" }, hide)).toBe(
        totalOf(kept(invoices).filter(isOfDay)),
      );
      expect(await across.written({}, hide)).toBe(totalOf(kept(untidy)));
      expect(await across.revenue({ period: "2025-01-03" }, hide)).toBe(
        totalOf(kept(untidy).filter(isOfDay)),
      );
      expect(await lists.written(ONE_DAY, hide)).toBe(totalOf(kept(listed).filter(isOfDay)));
      expect(await count({ isFirst: true })).toEqual([{ count: kept(invoices.slice(0, 40)).length }]);
    });
  });

  it("is read once for a join, where it has many keys", async () => {
    const many = Array.from({ length: 600 }, (_, at) => ({ _id: idOf(5000 + at), tier: "free" }));
    const own = await freshDb({ accounts: [...accounts, ...many], invoices });
    await own.collection("invoices").createIndex({ accountId: 1 });
    const { db: spied, commands } = watched(own);
    const pipeline = [
      { $lookup: { from: "invoices", localField: "_id", foreignField: "accountId", as: "bills" } },
      { $group: { _id: null, total: { $sum: { $sum: "$bills.total" } } } },
    ];
    const [{ total }] = await open(spied).rowsOf({
      operation: "aggregate",
      collection: "accounts",
      pipeline,
    });
    expect(total).toBe(totalOf(invoices.filter((each) => accountsOf(each).length > 0 && isKept(each))));
    expect(commands.filter((command) => command.pipeline?.some(({ $lookup }) => $lookup?.pipeline))).toEqual(
      [],
    );
  });

  /** What the server did for the work, leaving out what a first run does only once. */
  async function profileOf(work) {
    await work();
    await db.command({ profile: 2 });
    await work();
    await db.command({ profile: 0 });
    const entries = await db.collection("system.profile").find().toArray();
    await db.collection("system.profile").drop();
    return entries;
  }

  it.each([undefined, EMEA])("reads at most four documents for each of a narrow query", async (hide) => {
    const { revenue } = open(db, { smallSide: 0 });
    const entries = await profileOf(() => revenue({ period: "2025-01-03" }, hide));
    const examined = entries.reduce((sum, { docsExamined = 0 }) => sum + docsExamined, 0);
    expect(examined).toBeGreaterThan(0);
    expect(examined).toBeLessThanOrEqual(4 * invoices.filter(isOfDay).length);
  });

  it("leaves the planner on the index of the date", async () => {
    const { written } = open(db);
    const entries = await profileOf(() => written({ issuedAt: { $period: "2025-01" } }));
    const plans = entries.filter(({ command }) => command.pipeline?.some((stage) => stage.$group?.total));
    expect(plans.map(({ planSummary, fromMultiPlanner }) => [planSummary, fromMultiPlanner])).toEqual([
      ["IXSCAN { issuedAt: 1 }", undefined],
    ]);
  });

  it.each([undefined, EMEA])("keeps out a document that arrives after the keys are read", async (hide) => {
    const own = await freshDb({ accounts, invoices });
    const late = { _id: -1, accountId: idOf(190), total: 1e6, issuedAt: dayOf(2) };
    const { database, written } = open(own, { smallSide: 0, narrowShare: 100 });
    const { queries } = database.reader(hide ?? {});
    const send = queries.aggregate.bind(queries);
    queries.aggregate = async (name, pipeline, caps) => {
      if (pipeline.some((stage) => stage.$group?.total)) await own.collection("invoices").insertOne(late);
      return send(name, pipeline, caps);
    };
    expect(await written(ONE_DAY, hide)).toBe(
      totalOf(invoices.filter((each) => isOfDay(each) && isKept(each, hide))),
    );
    expect(await own.collection("invoices").countDocuments({ _id: -1 })).toBe(1);
  });

  it.each([undefined, EMEA])("is applied to a metric in parts, past the limit of a query", async (hide) => {
    const { revenue } = open(db, { most: 40, narrowShare: 1, smallSide: 0 }, billing);
    expect(await revenue({}, hide)).toBe(totalOf(untidy.filter((each) => isKept(each, hide))));
    expect(await revenue({ metrics: ["payers"] }, hide)).toContain("needs more than 40 keys");
  });

  it.each([undefined, EMEA])("is refused past its limit, and still serves a narrow query", async (hide) => {
    const { written } = open(db, { most: 25 });
    expect(await written({}, hide)).toMatch(/needs more than 25 keys.*Narrow the query/);
    expect(await written(ONE_DAY, hide)).toBe(
      totalOf(invoices.filter((each) => isOfDay(each) && isKept(each, hide))),
    );
  });
});

describe.each([
  ["a metric", ({ revenue }, ...rest) => revenue({}, ...rest)],
  ["a written query", ({ written }, ...rest) => written({}, ...rest)],
])("a crowd that asks for %s", (_name, ask) => {
  let own, commands, tools;
  const totalUnder = (hide) => totalOf(invoices.filter((each) => isKept(each, hide)));
  const isScan = ({ pipeline }) => pipeline?.some(({ $group }) => $group?.total ?? $group?.revenue);
  beforeAll(async () => {
    own = await freshDb({ accounts, invoices, lines: [] });
    const spied = watched(own);
    [commands, tools] = [spied.commands, open(spied.db)];
    await Promise.all([ask(tools), ask(tools, EMEA)]);
  });

  it("costs at most two scans for each policy, and each gets its own figure", async () => {
    commands.length = 0;
    const policies = Array.from({ length: 40 }, (_, at) => (at % 2 ? EMEA : undefined));
    expect(await Promise.all(policies.map((hide) => ask(tools, hide)))).toEqual(policies.map(totalUnder));
    expect(commands.filter(isScan).length).toBeGreaterThanOrEqual(2);
    expect(commands.filter(isScan).length).toBeLessThanOrEqual(4);
  });

  it("is still answered when some of it stops", async () => {
    const stop = new AbortController();
    const { queries } = tools.database.reader({});
    const send = queries.aggregate.bind(queries);
    let scans = 0;
    // The second scan is the shared one.
    queries.aggregate = (name, pipeline, caps) => {
      if (isScan({ pipeline }) && ++scans === 2) stop.abort();
      return send(name, pipeline, caps);
    };
    const signals = [undefined, stop.signal, undefined, stop.signal];
    const answers = await Promise.allSettled(signals.map((signal) => ask(tools, undefined, signal)));
    delete queries.aggregate;
    expect(answers.map(({ value }) => value === totalUnder())).toEqual([true, false, true, false]);
    expect(scans).toBe(2);
  });

  it("gets a live figure", async () => {
    await own.collection("invoices").insertOne({ accountId: idOf(3), total: 7, issuedAt: dayOf(0) });
    expect(await ask(tools)).toBe(totalUnder() + 7);
  });
});
