import { randomUUID } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { pino } from "pino";
import { expect, it, onTestFinished } from "vitest";
import { LocalChat } from "../../src/chat/serving/local-chat.js";
import { readConfig } from "../../src/config.js";
import { openCore } from "../../src/mango.js";
import { scratchFolder, startWorld } from "../support/bot.js";
import { calls, says } from "../support/model.js";

const today = new Date();
const monthsAgo = (months) => new Date(Date.UTC(today.getUTCFullYear(), today.getUTCMonth() - months, 15));
const DATA = {
  orders: [
    { at: monthsAgo(2), region: "EMEA", state: 1, total: 100 },
    { at: monthsAgo(2), region: "NA", state: 1, total: 50 },
    { at: monthsAgo(1), region: "EMEA", state: 1, total: 10 },
    { at: monthsAgo(1), region: "NA", state: 1, total: 55 },
    { at: monthsAgo(1), region: "NA", state: 2, total: 7 },
  ],
};
const definitionsWith = (filter) => `
collections: { orders: { fields: { state: { values: { 1: paid, 2: refunded } } } } }
metrics:
  revenue: { description: "Paid *orders*", collection: orders, filter: ${filter}, value: { $sum: $total }, time: at, dimensions: [region] }
`;

async function start() {
  const world = await startWorld(DATA);
  const file = `${await scratchFolder()}/mango.yml`;
  async function open(definitions) {
    await writeFile(file, definitions);
    const config = await readConfig({ ...world.env, MANGO_DEFINITIONS: file });
    const core = await openCore(config, { logger: pino({ level: "silent" }), attach: false, say: () => {} });
    onTestFinished(() => core.close());
    const chat = new LocalChat(core, "terminal", "ann");
    return { chat, ask: (question, thread = randomUUID()) => chat.ask(question, thread) };
  }
  world.model.always(says("From the model."));
  return { ...world, open, ...(await open(definitionsWith("{ state: paid }"))) };
}

it("answers a metric question with no model, unless earlier messages may change its meaning", async () => {
  const { ask, model } = await start();
  const [table] = (await ask("What was revenue by region last month?", "thread")).reply.tables;
  expect(table.rows).toEqual([
    ["NA", 55, 50],
    ["EMEA", 10, 100],
  ]);
  expect(table.basis).toContain("Revenue: Paid *orders*.");
  expect(model.requests).toHaveLength(0);
  expect((await ask("Revenue by region", "thread")).reply.text).toBe("From the model.");
  expect(JSON.stringify(model.requests[0].system)).toContain("Prefer query_metrics");
});

it.each([
  ["query_metrics", { metrics: ["revenue"], period: "last month" }],
  ["explain_change", { metric: "revenue", period: "last month" }],
  ["show_scorecard", { period: "last month" }],
])(
  "replays an approved call of %s on live data, and drops its badge when the metric changes",
  async (tool, input) => {
    const { ask, chat, db, model, open } = await start();
    const question = "Was it a good month?";
    model.script(calls([tool, { ...input, show: { title: "Revenue" } }]), says("Badly."));
    await chat.vote((await ask(question)).turn, "up");
    await db.collection("orders").insertOne({ at: monthsAgo(1), region: "NA", state: 1, total: 1000 });

    const { reply } = await ask(question);
    expect(reply.verified).toBeDefined();
    expect(reply.tables[0].rows[0]).toContain(1065);
    expect(model.requests).toHaveLength(2);

    const later = await open(definitionsWith("{}"));
    expect((await later.ask(question)).reply.verified).toBeUndefined();
  },
);

it("gives the scorecard as a command, with its picture where there is room for one", async () => {
  const { chat } = await start();
  const files = [];
  const { tables } = await chat.command("scorecard last month", (some) => files.push(...some));
  expect(tables[0].rows).toEqual([[65, 150]]);
  expect(files.map(({ kind }) => kind)).toEqual(["chart"]);
  expect((await chat.command("scorecard never")).text).toContain("is not a period");
});

it("says what a term means", async () => {
  const { chat } = await start();
  const textOf = async (command) => (await chat.command(command)).text;
  expect(await textOf("definitions Revenue")).toContain(
    'Paid \\*orders\\*.\nThe sum of total in orders where {"state":"paid"}',
  );
  expect(await textOf("definitions refunded")).toContain("1 is paid, 2 is refunded");
  expect(await textOf("definitions revenu3")).toContain('Did you mean "revenue"?');
  expect((await chat.command("metrics")).tables[0].rows).toEqual([["revenue", "Paid *orders*", "region"]]);
});
