import { describe, expect, it } from "vitest";
import { startMango } from "../support/bot.js";
import { calls, says } from "../support/model.js";

const today = new Date();
const lastMonth = new Date(Date.UTC(today.getUTCFullYear(), today.getUTCMonth() - 1, 15));
const data = {
  orders: [
    { at: lastMonth, region: "EMEA", plan: "pro", total: 110, cost: 1 },
    { at: lastMonth, region: "EMEA", plan: "free", total: 23, cost: 1 },
    { at: lastMonth, region: "APAC", plan: "pro", total: 700, cost: 1 },
    { at: lastMonth, region: "APAC", plan: "trial", total: 5, cost: 1 },
  ],
};
const definitions = `
calendar: { yearStarts: 2 }
rules: [Revenue is before tax.]
collections: { orders: { defaults: { real: { description: without tests, filter: { total: { $gt: 0 } } } } } }
metrics:
  revenue: { collection: orders, filter: { plan: { $ne: trial } }, value: { $sum: $total }, time: at, dimensions: [region, plan] }
  costs: { collection: orders, value: { $sum: $cost }, time: at }
  margin: { formula: revenue - costs }
  refunds: { collection: orders, value: { $sum: $refunded }, time: at }
`;
const NO_KEY = { ANTHROPIC_API_KEY: "" };

describe.each(["slack", "discord"])("on %s", (on) => {
  it("builds follow-ups on one another across a restart, by typing and by button", async () => {
    const { chat, model, restart } = await startMango({ on, data, definitions });
    const first = await chat.ask("hi, whats our revenue last month pls");
    expect(first.buttons).toEqual(expect.arrayContaining(["By region", "Why?", "Not what I meant"]));
    const thread = first;
    expect((await chat.ask("only EMEA", { thread })).text).toMatch(/Revenue for EMEA last month[^]*133/);
    await restart();
    expect((await chat.ask("and by plan?", { thread })).text).toMatch(
      /for EMEA by plan last month[^]*110[^]*23/,
    );

    // A button follows up on its own reply, and not on the latest.
    chat.click(first, "By region");
    await chat.until(() =>
      chat.replies(first).some(({ text }) => /Revenue by region last month[^]*700/.test(text)),
    );
    expect(model.requests).toHaveLength(0);

    model.script(says("Do you mean after refunds?"));
    chat.click(first, "Not what I meant");
    await chat.until(() => chat.replies(first).some(({ text }) => text.includes("after refunds")));
    const asked = JSON.stringify(model.requests[0].messages);
    expect(asked).toContain("hi, whats our revenue last month pls");
    expect(asked).toContain('did not mean the answer \\"Revenue last month\\"');
  });
});

it("says with no model what it did not understand, why a query failed and how a term is defined", async () => {
  const hide = { fields: ["orders.cost"] };
  const { chat } = await startMango({ data, definitions, env: NO_KEY, access: { hide } });
  const textOf = async (question) => (await chat.ask(question)).text;
  expect(await textOf("net revenue last month")).toMatch(/did not understand "net"[^]*Revenue last month/);
  expect(await textOf("refunds last month")).toMatch(/^(?![^]*need a model)[^]*"refunded"/);
  expect(await textOf("how do we define revenue?")).toMatch(
    /sum of total in orders[^]*without tests[^]*before tax/,
  );
  expect(await textOf("how is margin calculated")).toContain('Nothing is defined for "margin"');
  expect(await textOf("what can I ask?")).toMatch(/^(?![^]*(margin|cost))[^]*revenue[^]*Try a metric/);
});

it("ends a turn on final results alone, and lists the words that it lacked for the review", async () => {
  const { chat, model } = await startMango({ data, definitions });
  const show = { title: "Takings", final: true };
  const metric = (input = {}) => ["query_metrics", { metrics: ["revenue"], show, ...input }];
  model.script(calls(metric()));
  expect((await chat.ask("our takings")).text).toContain("833");
  expect(model.requests).toHaveLength(1);
  const system = JSON.stringify(model.requests[0].system);
  expect(system).toMatch(/count from February.*revenue \(orders \{.*trial.*; dated at/);
  expect(await chat.command("review")).toMatch(/synonyms[^]*takings.*asked for revenue/);

  const count = (filter) => ["run_mql", { operation: "find", collection: "orders", filter, show }];
  for (const round of [
    [metric(), metric({ show: { title: "Not final" } })],
    [metric(), metric({ metrics: ["refunds"] })],
    [count({ total: 1 })],
    [count({ $or: [{ region: "emea" }, { total: 700 }] })],
    [metric({ show: { ...show, chart: { kind: "bar", x: "nothing", y: ["revenue"] } } })],
  ]) {
    model.script(calls(...round), says("A comment."));
    expect((await chat.ask("something else")).text).toContain("A comment.");
  }
});

it("follows up for a second asker under their own policy", async () => {
  const access = ({ users }) => ({
    groups: {
      emea: { people: [users.bob], rows: { orders: { region: "EMEA" } }, hide: { fields: ["orders.cost"] } },
    },
  });
  const { chat } = await startMango({ data, definitions, env: NO_KEY, access });
  const afterAnn = async (question, followUp) =>
    (await chat.ask(followUp, { thread: await chat.ask(question), user: chat.users.bob })).text;

  const byRegion = await afterAnn("revenue last month", "by region");
  expect(byRegion).toMatch(/EMEA[^]*133/);
  expect(byRegion).not.toMatch(/APAC|700|833/);
  expect(await afterAnn("costs last month", "by month")).toMatch(/^(?![^]*costs)[^]*need a model/i);
  expect(await afterAnn("APAC revenue last month", "by plan")).toMatch(
    /No rows[^]*Only the rows that may be seen/,
  );
});
