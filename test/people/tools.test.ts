import { beforeAll, expect, it } from "vitest";
import { accessSchema, idleReveals } from "../../src/chat/access/access.js";
import { admit } from "../../src/chat/access/policy.js";
import { parseDefinitions } from "../../src/definitions/parse.js";
import { metricTools } from "../../src/metrics/tools.js";
import { Schemas } from "../../src/mongo/catalog/schemas.js";
import { Database } from "../../src/mongo/database.js";
import { mongoTools } from "../../src/mongo/tools/tools.js";
import { looseInDms } from "../../src/onboarding/check-dms.js";
import { recordTools } from "../../src/records/tool.js";
import { ToolRegistry } from "../../src/tools/registry.js";
import { freshDb } from "../support/mongo.js";
import { dataOf, DEFINITIONS } from "./support.js";

const definitions = parseDefinitions(DEFINITIONS);
const [ANN, BOB] = ["ann@example.com", "bob@example.com"];
const ME = { $me: "email" };
const MISPLACED = expect.stringContaining("only a value");
const BROKEN = expect.stringContaining("A row filter cannot be applied");
let tools;

beforeAll(async () => {
  const database = new Database(await freshDb(dataOf(ANN, BOB)), { definitions });
  const metrics = metricTools(database);
  tools = new ToolRegistry().addMany([
    ...mongoTools(database),
    ...metrics,
    ...recordTools(database, metrics),
  ]);
});

const call = (tool, input, hide = {}) =>
  tools.execute(tool, input, { turn: { id: "t", hide, now: new Date(), urls: new Set() } });
const ids = async (filter, hide) => {
  const { data, error } = await call("run_mql", { operation: "find", collection: "accounts", filter }, hide);
  return error ?? data.rows.map(({ _id }) => _id);
};
const policyOf = (config, user, channel = {}): any =>
  admit(
    { ...accessSchema.parse(config), definitions },
    {
      platform: "slack",
      channel: { id: "C1", kind: "public", external: false, ...channel },
      user: { id: "U1", external: false, ...user },
    },
  );
const reps = (filter) => ({ groups: { reps: { people: ["U1", "U2"], rows: { accounts: filter } } } });

it.each([
  [{ owner: ME }, ANN, [1, 3]],
  [{ $segment: "mine" }, BOB, [2, 5, 6]],
  [{ owner: { $ne: ME } }, BOB, [1, 3, 4]],
  [{ owner: { $in: ME } }, [ANN, BOB], [1, 2, 3, 5, 6]],
  [{ owner: { $in: ME } }, ANN, [1, 3]],
  [{ $expr: { $eq: ["$owner", ME] } }, ANN, [1, 3]],
  [{ $expr: { $in: ["$owner", ME] } }, ["$owner", ANN], [1, 3]],
  [{ seats: { $gt: ME } }, "4", [5, 6]],
  [{ owner: ME }, "$owner", []],
  [{ $expr: { $eq: ["$owner", ME] } }, "$owner", []],
  [{ owner: ME }, '{"$ne":null}', []],
  [{ plan: ME }, "pro", []],
  [{ tier: ME }, "gold", [], BROKEN],
  [{ owner: { $regex: ME } }, ".", MISPLACED, BROKEN],
  [{ $expr: { $getField: { field: ME, input: "$$ROOT" } } }, "owner", MISPLACED, BROKEN],
  [{ owner: ME }, [ANN], MISPLACED, BROKEN],
  [{ owner: ME }, undefined, expect.stringContaining(`asker's "email"`)],
  [{ owner: { $me: "constructor" } }, ANN, expect.stringContaining(`asker's "constructor"`)],
])(
  "reads %j for %j as a value, in a query and in a row filter",
  async (filter, email, expected, ...asRows) => {
    const [expectedAsRows = expected] = asRows;
    const people = email ? { U1: { email } } : {};
    const asked = await ids(filter, policyOf({ people }, {}).hide);
    const held = await ids({}, policyOf({ ...reps(filter), people }, {}).hide);

    expect([asked, held]).toEqual([expected, expectedAsRows]);
  },
);

it("lets a query use the profile's name, and a row filter only one that people sets", async () => {
  const filter = { name: { $me: "name" } };
  const user = { name: "Acme Corp" };
  expect(await ids(filter, policyOf({}, user).hide)).toEqual([2]);
  expect(await ids({}, policyOf(reps(filter), user).hide)).toMatch(/asker's "name"/);
  const people = { U1: { name: "Acme Labs" } };
  expect(await ids({}, policyOf({ ...reps(filter), people }, user).hide)).toEqual([3]);
});

it.each([
  [{ metrics: ["revenue"], filter: { $segment: "account.mine" } }, [101, 10, 0, 0]],
  [{ metrics: ["revenue"], filter: { "account.owner": ME } }, [101, 10, 0, 0]],
  [{ metrics: ["my_revenue_so_far"] }, [101, 10, 0, 0]],
  [{ metrics: ["customers"], filter: { $segment: "mine" } }, [2, 3, 0, 0]],
])(
  "gives each of several askers their own %j, with no other case and no narrow miss",
  async (input, expected) => {
    const results = await Promise.all(
      [ANN, BOB, "Bob@example.com", "bob@exampel.com"].map((email) =>
        call("query_metrics", input, { me: { email } }),
      ),
    );
    expect(results.map(({ data, error }) => error ?? data.rows[0][input.metrics[0]])).toEqual(expected);
  },
);

it("never shares a written query between people with other attributes", async () => {
  const results = await Promise.all([ANN, BOB].map((email) => ids({ $segment: "mine" }, { me: { email } })));
  expect(results).toEqual([
    [1, 3],
    [2, 5, 6],
  ]);
});

it("drops the samples of people who have not asked for long, and never the one of all rows", () => {
  const schemas = new Schemas(undefined as any, undefined as any);
  const of = (key) => schemas.of("accounts", { key, permitted: async () => undefined });
  const before = ["", "idle", "busy"].map(of);
  for (let person = 0; person < 1000; person++) [`U${person}`, "busy"].forEach(of);

  expect(["", "idle", "busy"].map((key, at) => of(key) === before[at])).toEqual([true, false, true]);
});

it("adds a group's limits everywhere, reveals only in DMs, and keeps what members teach out of shared memory", () => {
  const config = {
    hide: { collections: ["costs"] },
    groups: {
      finance: { people: ["S1"], reveal: { collections: ["costs"] } },
      interns: { people: ["U2"], hide: { fields: ["accounts.owner"] } },
    },
  };
  const seen = (user, channel?) => {
    const { hide, scope, refusal } = policyOf(config, user, channel);
    return refusal ?? [[...hide.collections, ...hide.fields].join(), scope.write];
  };
  const dm = { id: "D1", kind: "dm" };
  expect(seen({ memberOf: ["S1"] })).toEqual(["costs", "shared"]);
  expect(seen({ memberOf: ["S1"] }, dm)).toEqual(["", "slack:D1"]);
  expect(seen({ memberOf: [] }, dm)).toEqual(["costs", "slack:D1"]);
  expect(seen({ id: "U2", memberOf: [] })).toEqual(["costs,accounts.owner", "slack:C1"]);
  expect(seen({})).toMatch(/could not check which groups/);
  expect(idleReveals(accessSchema.parse({ groups: config.groups }))[0]).toMatch(/^groups.finance.reveal/);
});

it.each([
  { people: { U1: { email: { $ne: null } } } },
  { people: { "@ann": { email: ANN } } },
  { groups: { reps: { people: ["ann"] } } },
  { groups: { reps: { rows: {} } } },
])("refuses the settings %j", (config) => {
  expect(accessSchema.safeParse(config).success).toBe(false);
});

it("names the lines that make a channel's limits hold in DMs", () => {
  const channels = {
    C1: { people: ["U1"], rows: { accounts: { region: "EMEA" } }, hide: { fields: ["*.owner"] } },
  };
  const problems = (more) =>
    looseInDms(accessSchema.parse({ channels, ...more })).map(({ problem }) => problem);
  const groups = JSON.parse(`{${/Add to "groups": (.*), or set/.exec(problems({})[0])[1]}}`);

  expect(groups).toEqual(channels);
  expect(problems({ groups })).toEqual([]);
  expect(problems({ directMessages: false })).toEqual([]);
  const wider = { ...groups.C1, rows: { ...groups.C1.rows, "*": {} } };
  expect(problems({ groups: { wider } })).toHaveLength(1);
});

it.each([
  ["Muller & Sohne", [1]],
  ["müller söhne gmbh", [1]],
  ["Mueller", [1]],
  ["sohne", [1]],
  ["grossmann", [4]],
  ["acme", [2, 3]],
  ["Acem Labs", [3]],
  ["acme corp", [2]],
  ["twin", [5, 6]],
  ["cme Labs", [3]],
  ["Acme Labss", [3]],
  ["Großman", [4]],
  ["Gone Ltd", []],
  [".*", []],
  ["Zebra", []],
])("finds %j", async (name, expected) => {
  const { data, error } = await call("find_record", { name, collection: "accounts" });
  expect(error ?? data.matches.map(({ id }) => id)).toEqual(expected);
});

it("gives one match its link, its fields with their labels, and its metrics with a trend", async () => {
  const result = await call("find_record", { name: "acme labs" });
  const tables = tools.tablesOf("find_record", result);

  expect(result.data.fields).toMatchObject({ name: "Acme Labs", plan: "Pro", region: "EMEA" });
  expect(result.data.metrics).toEqual({ revenue: 100, lines: 2, seats: 3 });
  expect(result.asText()).toContain("Gold");
  expect(tables[0].kinds.get("name").links).toEqual(["https://crm.example/a/s%203%2Fx"]);
  const [{ points }] = tables.flatMap(({ trends = [] }) => trends);
  expect([points.length, points.reduce((sum, { value }) => sum + value, 0)]).toEqual([12, 100]);
});

it.each(["елка", "ΕΛΛΗΝΙΚΑ", "株式会社トヨタ", "cafe noel"])("finds %j in its own script", async (name) => {
  expect((await call("find_record", { name })).data.matches).toHaveLength(1);
});

it("leaves out a metric of whole documents that only list the record", async () => {
  expect((await call("find_record", { name: "Pro" })).data.metrics).toEqual({
    lines: 4,
    customers: 6,
    seats: 21,
  });
});

it("offers a question for each namesake that finds it alone", async () => {
  const [{ choices }] = tools.tablesOf("find_record", await call("find_record", { name: "Twin" }));
  const found = await Promise.all(
    choices.map((text) => call("find_record", { name: text.replace("tell me about ", "") })),
  );
  expect(found.map(({ data }) => data.matches.map(({ id }) => id))).toEqual([[5], [6]]);
});

it.each([
  [{ operation: "find", filter: { _id: { $in: [2, 5] } } }, "name", [2, 5]],
  [{ operation: "find", filter: { _id: { $in: [2, 5] } }, projection: { name: 1 } }, "name", [2, null]],
  [{ pipeline: [{ $match: { _id: 2 } }, { $group: { _id: "$name" } }] }, "_id", [2]],
  [
    {
      collection: "invoices",
      pipeline: [
        { $match: { _id: 3 } },
        { $lookup: { from: "accounts", localField: "account", foreignField: "_id", as: "of" } },
        { $unwind: "$of" },
        { $project: { who: "$of.name", slug: "$of.slug" } },
      ],
    },
    "who",
    [3],
  ],
])(
  "links the labels of %j, unless a label could mean two records or the link is hidden",
  async (request, column, expected) => {
    const input = { operation: "aggregate", collection: "accounts", show: { title: "Accounts" }, ...request };
    const linksUnder = async (hide) =>
      tools.tablesOf("run_mql", await call("run_mql", input, hide))[0]?.kinds.get(column)?.links;

    expect(await linksUnder({})).toEqual(expected.map((id) => id && `https://crm.example/a/s%20${id}%2Fx`));
    expect(await linksUnder({ fields: ["accounts.slug"] })).toBeUndefined();
  },
);
