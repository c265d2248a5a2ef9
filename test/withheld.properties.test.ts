import fc from "fast-check";
import { BSON } from "mongodb";
import { expect, it } from "vitest";
import { admit, hideIn } from "../src/chat/access/policy.js";
import { answer } from "../src/chat/answering/answer.js";
import { COMMANDS } from "../src/chat/commands/list.js";
import { runCommand } from "../src/chat/commands/run.js";
import { NEW_CONVERSATION } from "../src/chat/turns/history.js";
import { startChat } from "./memory/support.js";
import { scratchFile } from "./support/bot.js";
import { showsCount } from "./support/model.js";

// Two databases that differ only in withheld data give the same output.
// A new tool, command or kind of question joins with one line in one of these lists.

const oneOf = (...values) => fc.constantFrom(...values);
const collection = oneOf("accounts", "invoices", "plans", "payroll", "costs", "names", "acounts", "vault");
const field = oneOf("_id", "name", "region", "amount", "account", "salary", "hash", "extra");
const filter = oneOf(
  {},
  { region: "EMEA" },
  { region: "NA" },
  { name: "bravo" },
  { salary: { $gt: 15 } },
  { region: { $ne: { $me: "territory" } } },
  { $expr: { $toInt: "$name" } },
);
const metric = oneOf("revenue", "customers", "pay");
const by = oneOf(undefined, ["account.region"], ["account.name"], ["region"]);

const KINDS = "each typical stock spent paid_well flow.revenue kept.size bridge.new aimed.attainment".split(
  " ",
);

const TOOLS: [string, object][] = [
  ["run_mql", { operation: oneOf("find", "count"), collection, filter }],
  ["run_mql", { operation: "distinct", collection, distinct_field: field }],
  [
    "run_mql",
    { operation: "aggregate", collection, pipeline: collection.map((coll) => [{ $unionWith: coll }]) },
  ],
  ["explain_query", { operation: "find", collection, filter }],
  ["list_collections", {}],
  ["search_collections", { pattern: oneOf("*", "pay", "cost*") }],
  ["describe_collection", { collection }],
  ["collection_stats", { collection: oneOf("accounts", "invoices", "payroll", "costs") }],
  ["inspect_field", { collection, field }],
  ["query_metrics", { metrics: metric.map((name) => [name]), by, period: oneOf(undefined, "2026-02") }],
  ...KINDS.map((name): [string, object] => [
    "query_metrics",
    { metrics: [name], period: "2026-02", behind: true },
  ]),
  ["query_metrics", { metrics: ["typical", "flow", "bridge"], grain: "month", by: ["account.name"] }],
  ["explain_change", { metric: oneOf("each", "bridge"), period: "2026-02", by: ["account.name"] }],
  ["describe_definitions", { term: oneOf(undefined, "revenue", "pay", "account") }],
  [
    "find_unusual",
    {
      metrics: oneOf(undefined, ["revenue"], ["pay"]),
      period: "2026-02",
      filter: oneOf({}, { "account.region": "NA" }),
    },
  ],
  ["show_scorecard", { period: oneOf(undefined, "2026-02") }],
  [
    "find_record",
    { name: oneOf("alpha", "Alpah", "a", "bravo", "Bravp", "zulu"), collection: oneOf(undefined, "costs") },
  ],
  ["explain_change", { metric, period: "2026-02" }],
  [
    "search_saved_correct_tool_uses",
    { question: oneOf("Which is our newest account?", "How many accounts?") },
  ],
];

/** The command's name, and what may follow it. */
const COMMAND_LINES: [string, fc.Arbitrary<string>?][] = [
  ["help"],
  ["stats", oneOf("accounts", "invoices", "payroll")],
  ["collections"],
  ["describe", collection],
  ["metrics"],
  ["definitions", oneOf("", "revenue", "pay")],
  ["memory", oneOf("", "newest", "accounts")],
  ["review"],
  ["scorecard", oneOf("2026-02")],
  ["schedules"],
  ["access"],
  ["stats", oneOf("vault")],
];

/** Each is answered by code or by the model, whose whole prompt is compared too. */
const QUESTIONS = [
  "",
  "revenue by region",
  "customers",
  "my revenue",
  "tell me about bravo",
  "tell me about alpha",
  "How many accounts are there?",
  "Which is our newest account?",
];

/** These read no data of their own: they write to the state, or run a question from the list above. */
const EXEMPT =
  `save_text_memory propose_schedule web_fetch remember forget why keep adopt schedule watch unschedule
  pause resume run reschedule confirm usage`.split(/\s+/);

const definitions = `
collections:
  accounts:
    label: name
    link: https://crm.example/{_id}
    segments: { mine: { filter: { region: { $me: territory } } } }
    fields: { spent: { rollup: { from: invoices, value: { $sum: $amount } } } }
  invoices: { fields: { account: { references: accounts, as: account } } }
metrics:
  revenue: { collection: invoices, value: { $sum: $amount }, time: at, dimensions: [account.region] }
  customers: { collection: accounts, value: { $sum: 1 } }
  pay: { collection: accounts, value: { $sum: $salary } }
  payers: { collection: invoices, distinct: account, time: at }
  ytd: { metric: revenue, window: year }
  each: { formula: ytd / payers }
  typical: { collection: invoices, percentile: { of: amount, p: 50 }, time: at }
  stock: { collection: invoices, value: { $sum: $amount }, snapshot: at }
  spent: { collection: invoices, value: { $max: $account.spent }, time: at }
  paid_well: { metric: revenue, filter: { account.salary: { $gt: 15 } } }
  aimed: { metric: payers, target: { metric: revenue, per: month } }
  level: { collection: invoices, value: { $sum: $amount }, active: [at] }
  flow: { funnel: { of: accounts, steps: [revenue, payers] } }
  kept: { retention: { of: accounts, cohort: revenue, activity: payers } }
  bridge: { movements: { of: accounts, metric: level } }
`;
const channels = {
  C1: {
    rows: { accounts: { region: "EMEA" }, plans: {}, payroll: {} },
    hide: { collections: ["payroll"], fields: ["accounts.salary"] },
  },
};

/** These keep the same data from U2, in any channel. */
const people = { U2: { territory: "EMEA" } };
const groups = {
  reps: {
    people: ["S1"],
    rows: { accounts: { region: { $me: "territory" } }, plans: {}, payroll: {}, vault: {} },
    hide: channels.C1.hide,
  },
  finance: { people: ["U2"], reveal: { collections: ["vault"] } },
};

/** `name`, `number` and the count of the other rows all go only into what channel C1 may not see. */
async function open(name, number, others) {
  const hash = `$2b$10$${name.repeat(8)}`;
  const invoice = (_id, account, amount) => ({
    _id,
    account,
    amount,
    at: new Date(Date.UTC(2026, _id % 2, 5)),
  });
  const rest = Array.from({ length: others }, (_, at) => at + 10);
  const world = await startChat({
    definitions,
    env: {
      MANGO_CONFIG: await scratchFile("config.json", {
        channels,
        people,
        groups,
        hide: { collections: ["vault"] },
      }),
    },
    data: {
      accounts: [
        ...rest.map((_id) => ({ _id, name, region: "NA", salary: number, hash, extra: number })),
        ...["Alpha", "Delta"].map((own, _id) => ({
          _id,
          name: own,
          region: "EMEA",
          salary: 15 + number * _id,
          hash,
        })),
      ],
      invoices: [invoice(0, 0, 10), invoice(1, 1, 25), ...rest.map((_id) => invoice(_id, _id, number))],
      plans: [{ _id: 1, name: "Pro" }],
      payroll: rest.map((_id) => ({ _id, name, amount: number })),
      vault: rest.map((_id) => ({ _id, name, amount: number })),
      costs: rest.map((_id) => ({ _id, name, amount: number })),
    },
  });
  const { core, db } = world;
  await db.collection("accounts").createIndex({ region: 1, salary: -1 });
  await db.createCollection("names", { viewOn: "accounts", pipeline: [{ $project: { name: 1 } }] });
  await core.database.reader().names({ fresh: true });
  await world.teach("How many accounts are there?", [showsCount("accounts")]);
  await world.teach(`Is ${name} still our newest account?`, [
    showsCount("accounts", { _id: { $exists: true } }),
  ]);
  await world.command(`remember ${name} is our newest account`);

  const scope = { read: ["shared", "slack:C1"], write: "slack:C1" };
  const inChannel = { hide: hideIn(core.access, "C1"), scope, canTeach: true };
  const anyone = { platform: "slack", channel: { id: "C1", kind: "private" }, user: { id: "U1" } };
  const member: any = {
    platform: "slack",
    channel: { id: "C2", kind: "public" },
    user: { id: "U2", memberOf: ["S1"] },
  };
  return [waysOf(world, inChannel, anyone), waysOf(world, admit(core.access, member), member)];
}

function waysOf({ core, model }, policy, asker) {
  return {
    core,
    async tool([tool, input]) {
      const turn = { id: "turn", ...policy, now: new Date("2026-03-10"), urls: new Set() };
      const result = await core.tools.execute(tool, input, { turn });
      return [result.asText(), result.data];
    },
    command: (line) =>
      runCommand({ services: core, policy, asker, user: `slack:${asker.user.id}`, prefix: "/" }, line),
    async question(text) {
      const before = model.requests.length;
      const { reply } = await answer(core, {
        id: "turn",
        platform: "slack",
        text,
        policy,
        conversation: NEW_CONVERSATION,
      });
      return [reply, model.requests.slice(before)];
    },
  };
}

/** The two were set up and asked moments apart. */
const withoutClock = (output) =>
  BSON.EJSON.stringify(output).replaceAll(
    /(?:[A-Z][a-z]+day )?\d{4}-\d\d-\d\d[ T]\d\d:\d\d[\d:.]*|on \d{4}-\d\d-\d\d/g,
    "",
  );

it("gives the same output from two databases that differ only in withheld data", async () => {
  const worlds = await Promise.all([open("Bravo", 7, 1), open("Zulu", -9, 3)]);
  const listed = new Set([...[...TOOLS, ...COMMAND_LINES].map(([name]) => name), ...EXEMPT]);
  const all = [...worlds[0][0].core.tools.list(), ...COMMANDS].map(({ name }) => name);
  expect({ missingFromTheLists: all.filter((name) => !listed.has(name)) }).toEqual({
    missingFromTheLists: [],
  });

  const inputOf = (shape) =>
    fc.record(
      Object.fromEntries(
        Object.entries(shape).map(([key, value]) => [
          key,
          value instanceof fc.Arbitrary ? value : oneOf(value),
        ]),
      ),
    );
  const ways: [string, fc.Arbitrary<unknown>][] = [
    ...TOOLS.map(([name, shape]) => ["tool", inputOf(shape).map((input) => [name, { ...input }])]),
    ...COMMAND_LINES.map(([name, rest = oneOf("")]) => ["command", rest.map((words) => `${name} ${words}`)]),
    ...QUESTIONS.map((text) => ["question", oneOf(text)]),
  ];
  const shown = ["", ""];
  for (const [way, inputs] of ways) {
    const sampled = new Map(
      fc.sample(inputs, { seed: 24, numRuns: 10 }).map((each) => [JSON.stringify(each), each]),
    );
    const cases = [...sampled];
    // The channel gets every case, and the member of the groups the first few.
    const runs = [cases, cases.slice(0, 2)].flatMap((some, who) =>
      some.map(([label, input]) => ({ who, label, input })),
    );
    for (const { who, label, input } of runs) {
      const [first, second] = await Promise.all(
        worlds.map(async (world) => withoutClock(await world[who][way](input))),
      );
      expect({ who, label, output: second }).toEqual({ who, label, output: first });
      shown[who] += first;
    }
  }
  expect(shown.join()).not.toContain("Bravo");
  // Refusing everything would be equal too.
  for (const permitted of [
    "Alpha",
    '"revenue":35',
    '"_id":"Delta","bridge.new":25',
    "How many accounts are there?",
  ])
    expect(shown[0]).toContain(permitted);
  expect(shown[1]).toContain("https://crm.example/0");
}, 180_000);
