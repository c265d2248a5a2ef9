import { describe, expect, it } from "vitest";
import { startMango } from "../support/bot.js";
import { resultsOf, says, shows, showsCount } from "../support/model.js";
import { startScheduling } from "./schedules-support.js";

const data = { orders: [{ status: "open" }], salaries: [{ name: "Ann", amount: 98_765 }] };
const salaries = { operation: "find", collection: "salaries" };

describe.each(["slack", "discord"])("on %s", (on) => {
  it("refuses other channels, other people and DMs, and says whom to ask", async () => {
    const access = ({ channels, users }) => ({
      contact: "the data team",
      allow: { channels: [channels.public], people: [users.ann] },
      directMessages: false,
    });
    const { chat, model } = await startMango({ on, access });
    const refusals = [
      (await chat.ask("Hello?", { channel: chat.channels.other })).text,
      (await chat.ask("Hello?", { user: chat.users.bob })).text,
      (await chat.answerTo(chat.dm("Hello?"))).text,
      await chat.command("stats", { channel: chat.channels.other }),
    ];
    for (const text of refusals) expect(text).toContain("ask the data team");
    expect(model.requests).toEqual([]);
    expect(await chat.command("stats")).toContain("orders");
  });

  it("shows a channel only what its policy allows, in its threads too", async () => {
    const access = ({ channels }) => ({
      hide: { collections: ["salar*"] },
      channels: { [channels.other]: { reveal: { collections: ["salar*"] } } },
    });
    const { chat, model } = await startMango({ on, data, access });
    const finance = { channel: chat.channels.other };
    model.script(shows(salaries), says("I cannot."), says("Ready."), shows(salaries), says("Here."));

    expect((await chat.ask("Pay?")).text).not.toMatch(/98,?765/);
    expect(JSON.stringify(model.requests[0])).not.toContain("salaries");
    expect(resultsOf(model.requests[1])).toMatchObject([{ is_error: true }]);
    expect(await chat.command("collections")).not.toContain("salaries");

    const thread = await chat.ask("Ready?", finance);
    expect((await chat.ask("Pay?", { thread })).text).toContain("98,765");
    expect(await chat.command("collections", finance)).toContain("salaries");
  });
});

it("suggests only visible collections on Discord", async () => {
  const { chat } = await startMango({ on: "discord", data, env: { MANGO_HIDE_COLLECTIONS: "salaries" } });
  expect(await chat["suggestions"]("describe r")).toEqual(["orders"]);
});

it("applies a tightened policy to history and examples", async () => {
  const { chat, model, vote, restart } = await startMango({ data });
  model.script(shows(salaries), says("Ann earns 98765."));
  model.always(says("From the model."));
  const thread = await chat.ask("What are the salaries?");
  await vote(thread, "up");

  await restart({ env: { MANGO_HIDE_COLLECTIONS: "salaries" } });
  await chat.ask("Say that again", { thread });
  await chat.ask("What are the salaries?");
  expect(JSON.stringify(model.requests.slice(2))).not.toMatch(/98765|"collection\W+salaries/);
  expect(await chat.command("memory")).toContain("empty");
});

it("refuses outsiders unless listed, and then keeps the team's memory from them", async () => {
  const { chat, model, restart } = await startMango();
  const shared = { channel: chat.channels.shared };
  const outsider = { ...shared, user: chat.users.outsider };
  model.always(says("Hello."));
  await chat.command("remember we plan to drop this partner");
  expect((await chat.ask("Hi", shared)).text).toContain("shared with another organisation");

  await restart({ access: { outsiders: { channels: [shared.channel] } } });
  expect((await chat.ask("Hi", outsider)).text).toContain("people from another organisation");

  await restart({ access: { outsiders: { channels: [shared.channel], people: [outsider.user] } } });
  expect((await chat.ask("Which partner do you plan to drop?", outsider)).text).toBe("Hello.");
  expect(JSON.stringify(model.requests[0])).not.toContain("drop this partner");
});

it("shows a channel only its own rows, in answers, commands and schedules", async () => {
  const access = ({ channels }) => ({
    channels: { [channels.public]: { rows: { orders: { country: "DE" } } } },
  });
  const { chat, model, verify, fire } = await startScheduling({ access });
  model.script(showsCount("orders"), says("All."));
  expect((await chat.ask("Count them", { channel: chat.channels.other })).text).toContain("Result: 3");

  await verify(
    shows({ operation: "distinct", collection: "orders", distinct_field: "country" }),
    "Countries?",
  );
  const shown = [await chat.command("watch hourly Countries?"), ...(await fire())];
  expect(shown).toEqual([expect.stringContaining("DE"), expect.stringContaining("DE")]);
  expect(JSON.stringify([shown, model.requests.slice(2)])).not.toMatch(/\bFR\b/);
});

it("lets only teachers teach and forget", async () => {
  const { chat, model, memory, vote } = await startMango({
    access: ({ users }) => ({ teachers: [users.bob] }),
  });
  model.script(showsCount("orders"), says("Three."));
  const reply = await chat.ask("How many orders?");

  expect(await vote(reply, "up")).toContain("Only teachers");
  expect(await chat.command("remember x is y")).toContain("Only teachers");
  expect(await memory.countDocuments()).toBe(0);

  const [id] = /[\da-f]{12}/.exec(await vote(reply, "up", { user: chat.users.bob }));
  expect(await chat.command(`forget ${id}`)).toContain("Only teachers");
  expect(await chat.command(`forget ${id}`, { user: chat.users.bob })).toContain("Forgot");
});

it("shares a person's rate limit between replicas", async () => {
  const access = { limits: { questionsPerMinute: 3 } };
  const { chat, model, replica } = await startMango({ access });
  await replica({ access });
  model.always(says("Fine."));

  const replies = await Promise.all([1, 2, 3, 4].map((number) => chat.ask(`Question ${number}`)));
  expect(replies.filter(({ text }) => text.includes("rate limit of 3"))).toHaveLength(1);
  expect((await chat.ask("And me?", { user: chat.users.bob })).text).toBe("Fine.");
  expect(model.requests).toHaveLength(4);
});

it("answers only verified questions past the token budget, and reports usage", async () => {
  const { chat, model, turns, vote } = await startMango({
    access: { limits: { dailyTokens: 100, retentionDays: 2 } },
  });
  model.script(showsCount("orders"), says("Three."));
  await vote(await chat.ask("How many orders?"), "up");

  expect((await chat.ask("Anything new?")).text).toContain("token budget is used up");
  expect((await chat.ask("How many orders?")).text).toContain("Verified");
  expect(model.requests).toHaveLength(2);

  const { outcome, askedAt, expiresAt } = await turns.findOne({ "outcome.source": "model" });
  const tokens = (outcome.tokens.input + outcome.tokens.output).toLocaleString("en-US");
  expect(await chat.command("usage")).toMatch(new RegExp(`Today\\W+3\\W+${tokens}\\W+50%\\W+1\\W+0`));
  expect((expiresAt - askedAt) / 86_400_000).toBeCloseTo(2);
});
