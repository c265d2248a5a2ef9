import { describe, expect, it } from "vitest";
import { startMango } from "../support/bot.js";
import { says, shows, showsCount } from "../support/model.js";

const byCountry = {
  operation: "aggregate",
  collection: "orders",
  pipeline: [{ $group: { _id: "$country", revenue: { $sum: "$total" } } }, { $sort: { _id: 1 } }],
};
const never = () => new Promise(() => {});

describe.each(["slack", "discord"])("on %s", (on) => {
  it("takes votes and a CSV by button after a restart, once for each click", async () => {
    const { chat, model, restart, replica, memory, turns } = await startMango({ on });
    model.script(shows(byCountry), says("France."));
    const reply = await chat.ask("Who buys most?");
    expect(reply.buttons).toEqual([...(on === "discord" ? ["Show query"] : []), "CSV", "👍", "👎"]);
    await restart();
    await replica();

    const csv = chat.click(reply, "CSV");
    await chat.until(() => chat.files(reply).length > 0);
    const down = chat.click(reply, "👎");
    await chat.until(() => reply.text.includes("Marked as wrong"));
    await expect.poll(() => csv.isAcknowledged() && down.isAcknowledged()).toBe(true);
    for (const click of [csv, down]) click.redeliver();
    chat.click(reply, "👍");
    await chat.until(() => reply.text.includes("Saved to memory"));

    expect(chat.files(reply).map(({ content }) => content.toString())).toEqual([
      expect.stringMatching(/DE,25\r\nFR,50/),
    ]);
    expect((await turns.findOne()).ballots).toMatchObject([{ vote: "up" }]);
    expect(await memory.countDocuments({ kind: "example" })).toBe(1);
  });

  it("hands out the CSV while a vote on the same answer is still being shown", async () => {
    const { chat, model, turns } = await startMango({ on });
    model.script(shows(byCountry), says("France."));
    const reply = await chat.ask("Who buys most?");
    chat.fail("edit", "rate_limit", 1000);
    chat.click(reply, "👍");
    await expect.poll(async () => (await turns.findOne()).ballots).toHaveLength(1);

    chat.click(reply, "CSV");
    await chat.until(() => chat.files(reply).length > 0);
    expect(reply.text).not.toContain("Saved to memory");
    chat.fail("edit", "rate_limit", 0);
    await chat.until(() => reply.text.includes("Saved to memory"));
  });

  it("does what the buttons do for a typed word, with no model call", async () => {
    const { chat, model } = await startMango({ on });
    model.script(shows(byCountry), says("France."));
    const reply = await chat.ask("Who buys most?");
    chat.say("csv", { thread: reply });
    await chat.until(() => chat.files(reply).length === 1);
    expect((await chat.ask("show query", { thread: reply })).text).toContain("db.orders.aggregate");
    expect((await chat.ask("stop", { thread: reply })).text).toContain("nothing of yours to stop");
    expect(model.requests).toHaveLength(2);
  });

  it("stops for the asker alone: by button, by word, and when the question is deleted", async () => {
    const { chat, model, replica, idle } = await startMango({ on });
    await replica();
    model.always(never);
    const questions = ["one", "two", "three"].map((text) => chat.mention(text));
    await expect.poll(() => model.requests).toHaveLength(3);
    await chat.until(() => questions.every((each) => chat.replies(each)[0]?.buttons.includes("Stop")));
    const replies = questions.map((each) => chat.replies(each)[0]);

    const bobs = chat.click(replies[0], "Stop", { user: chat.users.bob });
    expect(await chat.until(() => bobs.shown[0])).toContain("Only the person who asked");
    chat.say("stop", { thread: questions[0], user: chat.users.bob });
    chat.mention("waiting behind it", { thread: questions[1] });
    chat.say("stop", { thread: questions[1] });
    chat.retract(questions[2]);
    await chat.until(() => replies.slice(1).every(({ text }) => text.includes("Stopped")));
    expect(replies[0].text).toContain("⏳");

    chat.click(replies[0], "Stop");
    await idle();
    expect(replies).toMatchObject(
      ["as you asked", "as you asked", "deleted"].map((why) => ({
        text: expect.stringContaining(why),
        buttons: [],
      })),
    );
    expect(model.requests).toHaveLength(3);
  });

  it("says that a question was edited while it was being answered", async () => {
    const { chat, model, turns } = await startMango({ on });
    model.script(async () => {
      chat.edit(question, "How many refunds?");
      await expect.poll(() => turns.countDocuments({ edited: true })).toBe(1);
      return says("Three.");
    });
    const question = chat.mention("How many orders?");
    const reply = await chat.answerTo(question);
    await chat.until(() => reply.text.includes("was edited"));
    expect(reply.buttons).not.toContain("👍");
  });

  it("answers a mention that an edit adds once, and approves no edited question", async () => {
    const { chat, model, replica, memory, idle } = await startMango({ on });
    await replica();
    model.script(showsCount("orders"), says("Three."));
    const question = chat.say("How many orders?");
    chat.edit(question, "How many orders?");
    const reply = await chat.answerTo(question);
    await idle();
    expect(reply.buttons).toContain("👍");

    chat.edit(question, "How many open orders?");
    await chat.until(() => reply.text.includes("was edited"));
    chat.react(reply, "up");
    chat.react(reply, "down");
    await chat.until(() => reply.text.includes("Marked as wrong"));

    expect(reply.buttons).not.toContain("👍");
    expect(await memory.countDocuments({ "votes.vote": "up" })).toBe(0);
    expect(chat.replies(question)).toEqual([reply]);
    expect(model.requests).toHaveLength(2);
  });
});

it("kills the query on the server when it is stopped, and counts the tokens that were spent", async () => {
  const rows = Array.from({ length: 600 }, (_, n) => ({ n }));
  const { chat, model, db } = await startMango({ data: { rows } });
  const sum = (inner) => ({
    $reduce: { input: { $range: ["$n", 3000] }, initialValue: 0, in: { $add: ["$$value", inner] } },
  });
  const pipeline = [{ $group: { _id: null, total: { $sum: sum(sum(1)) } } }];
  model.script(shows({ operation: "aggregate", collection: "rows", pipeline }));
  const running = async () =>
    (
      await db.admin().command({
        currentOp: 1,
        ns: `${db.databaseName}.rows`,
        "command.pipeline.$group.total": { $exists: true },
      })
    ).inprog.length;

  const question = chat.dm("Add them up");
  await expect.poll(running).toBe(1);
  chat.dm("stop");

  expect((await chat.answerTo(question)).text).toContain("Stopped");
  await expect.poll(running, { timeout: 10_000 }).toBe(0);
  expect(model.requests).toHaveLength(1);
  const tokens = Math.ceil(JSON.stringify(model.requests[0]).length / 4) + 50;
  expect(await chat.command("usage")).toContain(`1 question, ${tokens.toLocaleString("en-US")} tokens`);
});

it("checks a click like a message, and gives out nothing that is now hidden", async () => {
  const access = (chat) => ({ allow: { people: [chat.users.ann, "UCAT"] }, teachers: [chat.users.ann] });
  const { chat, model, restart, memory } = await startMango({ access });
  model.script(shows(byCountry), says("France."));
  const reply = await chat.ask("Who buys most?");
  const refusalOf = (label, user, channel?) => {
    const { shown } = chat.click(reply, label, { user, channel });
    return chat.until(() => shown[0]);
  };

  for (const label of ["CSV", "👍"])
    expect(await refusalOf(label, chat.users.bob)).toContain("not among the people");
  expect(await refusalOf("CSV", chat.users.ann, chat.channels.other)).toContain("no longer have that answer");
  chat.click(reply, "👍", { user: "UCAT" });
  await chat.until(() => reply.text.includes("Only teachers"));
  await restart({ access: { hide: { fields: ["orders.total"] } } });
  expect(await refusalOf("CSV", chat.users.ann)).toContain("under other rules than yours");

  expect(chat.files(reply)).toEqual([]);
  expect(await memory.countDocuments({ kind: "example" })).toBe(0);
});

it("shows Discord's query to whoever clicks, or inline if the team prefers", async () => {
  const { chat, model, restart } = await startMango({ on: "discord" });
  model.script(showsCount("orders"), says("Three."), showsCount("orders"), says("Three."));
  const reply = await chat.ask("How many orders?");
  const { shown } = chat.click(reply, "Show query", { user: chat.users.bob });
  expect(await chat.until(() => shown[0])).toContain("db.orders.countDocuments");
  expect(reply.text).not.toContain("db.orders");

  await restart({ access: { showQuery: "inline" } });
  const inline = await chat.ask("How many orders?");
  expect(inline.text).toContain("db.orders.countDocuments");
  expect(inline.buttons).not.toContain("Show query");
});

describe("guests and floods", () => {
  it("treats a Slack guest as an outsider, and refuses someone it cannot look up", async () => {
    const { chat, model, turns } = await startMango({
      access: (chat) => ({ allow: { channels: [chat.channels.public] } }),
    });
    const user = chat.users.guest;
    model.script(showsCount("orders"), says("Three."));
    const reply = await chat.ask("How many orders?");

    expect((await chat.answerTo(chat.dm("How many orders?", { user }))).text).toContain("guest");
    expect(await chat.command("collections", { user })).toContain("guest");
    chat.react(reply, "up", { user });
    chat.react(reply, "down");
    await chat.until(() => reply.text.includes("Marked as wrong"));
    expect((await turns.findOne({ "outcome.source": "model" })).ballots).toMatchObject([{ vote: "down" }]);

    chat.fail("lookup", "outage", Infinity);
    expect((await chat.ask("How many orders?", { user: chat.users.bob })).text).toContain("could not check");
    expect(model.requests).toHaveLength(2);
  });

  it("answers a flood with one refusal, and limits commands too", async () => {
    const { chat, model, idle } = await startMango({ access: { limits: { questionsPerMinute: 2 } } });
    model.always(says("Fine."));
    const root = chat.mention("first");
    for (let n = 0; n < 20; n++) chat.mention(`question ${n}`, { thread: root });
    await chat.until(() => chat.replies(root).some(({ text }) => text.includes("rate limit of 2")));
    await expect.poll(() => chat.delivery.unacknowledged.size).toBe(0);
    await idle();
    expect(chat.replies(root)).toHaveLength(3);
    expect(model.requests).toHaveLength(2);

    for (const _ of [1, 2]) expect(await chat.command("collections")).toContain("orders");
    expect(await chat.command("collections")).toContain("2 commands a minute");
  });
});

describe("refusals", () => {
  it.each([
    ["slack", ["restricted_action_non_threadable_channel", "messages_tab_disabled", "ekm_access_denied"]],
    ["discord", [50_278, 160_002, 240_000]],
  ])("ends a turn that %s will never take, so that its thread goes on", async (on, codes) => {
    const { chat, model, turns } = await startMango({ on });
    model.always(says("Fine."));
    const root = await chat.ask("first");
    for (const code of codes) {
      chat.fail("post", { code }, Infinity);
      chat.mention(`refused with ${code}`, { thread: root });
      await expect
        .poll(() => turns.countDocuments({ question: `refused with ${code}`, finishedAt: { $exists: true } }))
        .toBe(1);
    }
    chat.fail("post", "refusal", 2);
    expect((await chat.ask("last", { thread: root })).text).toBe("Fine.");
  });

  it.each([
    ["slack", "token_revoked"],
    ["slack", "missing_scope"],
    ["discord", 0],
  ])("keeps a question that %s refuses with %s until a working token connects", async (on, code) => {
    const { chat, model, state, turns, restart } = await startMango({
      on,
      access: { limits: { takeoverSeconds: 1 } },
    });
    model.script(says("Three."));
    const refused = on === "slack" ? ["post", "lookup"] : ["post"];
    for (const operation of refused) chat.fail(operation, { code }, Infinity);
    const question = chat.mention("How many orders?");
    await expect
      .poll(() => state.collection("jobs").findOne())
      .toMatchObject({ failReason: expect.stringContaining("refused") });
    await state.collection("jobs").updateOne({}, { $set: { nextRunAt: new Date() } });

    for (const operation of refused) chat.fail(operation, { code }, 0);
    await restart();
    expect((await chat.answerTo(question)).text).toBe("Three.");
    expect((await turns.findOne()).channel.kind).toBe("public");
    expect(model.requests).toHaveLength(1);
  });
});
