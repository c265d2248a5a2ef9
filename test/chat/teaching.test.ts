import { describe, expect, it } from "vitest";
import { gate, startMango } from "../support/bot.js";
import { briefingOf, calls, fails, says, showsCount } from "../support/model.js";

const OPEN = "How many orders are open?";
const countsOpen = [showsCount("orders", { status: "open" }), says("Two are open.")];

async function answered(options = {}, where = (_chat) => ({})) {
  const mango = await startMango(options);
  mango.model.script(...countsOpen);
  mango.model.always(says("From the model."));
  return { ...mango, reply: await mango.chat.ask(OPEN, where(mango.chat)) };
}

describe.each(["slack", "discord"])("on %s", (on) => {
  it("saves nothing until a thumbs-up, then answers from live data with no model key", async () => {
    const { chat, db, model, memory, reply, vote, restart } = await answered({ on });
    expect(await memory.countDocuments()).toBe(0);

    expect(await vote(reply, "up", { user: chat.users.bob, tone: 3 })).toContain("Saved to memory");
    expect(await memory.findOne()).toMatchObject({
      question: OPEN,
      votes: [{ user: `${on}:${chat.users.bob}` }],
    });

    await db.collection("orders").insertOne({ status: "open" });
    await restart({ env: { ANTHROPIC_API_KEY: "" } });
    const again = await chat.ask("how many  orders are OPEN");
    expect(again.text).toMatch(new RegExp(`Result: 3[^]*Verified by (Bob|@${chat.users.bob}) on \\d{4}-`));
    expect(again.text).not.toContain("Two are open");
    expect(again.pings).toEqual([]);
    expect(model.requests).toHaveLength(2);
    expect((await chat.ask("How many orders are late?")).text).toContain("set ANTHROPIC_API_KEY");
  });
});

it("forgets an example when its last thumbs-up is removed", async () => {
  const { chat, memory, reply, vote } = await answered();
  await vote(reply, "up");
  const edits = reply.history.length;
  chat.react(reply, "up", { tone: 2 });
  chat.react(reply, "up", { remove: true });
  await expect.poll(() => reply.history.length).toBe(edits + 2);
  expect(await memory.countDocuments()).toBe(1);

  expect(await vote(reply, "up", { tone: 2, remove: true })).not.toContain("Saved");
  expect(await memory.countDocuments()).toBe(0);
  expect((await chat.ask(OPEN)).text).toBe("From the model.");
});

it("withdraws an example while a replay of it has a thumbs-down", async () => {
  const { chat, model, reply, vote } = await answered();
  await vote(reply, "up");
  const replay = await chat.ask(OPEN);

  expect(await vote(replay, "down", { user: chat.users.bob })).toContain("Withdrawn");
  expect((await chat.ask(OPEN)).text).toBe("From the model.");
  expect(briefingOf(model.requests.at(-1))).not.toContain("verified_examples");

  await vote(replay, "down", { user: chat.users.bob, remove: true });
  expect((await chat.ask(OPEN)).text).toContain("Verified by Ann");
});

it("ignores votes by bots, and on unfinished and failed replies", async () => {
  const { chat, model, memory, turns, reply, vote } = await answered();
  const sentence = gate();
  model.script(showsCount("orders"), fails(400), showsCount("orders"), sentence.hold(says("Three.")));
  const failed = await chat.ask("How many in all?");
  const question = chat.mention("How many altogether?");
  const working = await chat.until(() =>
    chat.replies(question).find(({ text }) => text.includes("Result: 3")),
  );

  chat.react(failed, "up");
  chat.react(working, "up");
  chat.react(reply, "up", { user: chat.users.bot });
  await vote(reply, "down", { user: chat.users.bob });
  sentence.open();
  await chat.answerTo(question);

  expect(await memory.find().toArray()).toMatchObject([{ question: OPEN, votes: [{ vote: "down" }] }]);
  expect((await turns.find().toArray()).flatMap(({ ballots }) => ballots)).toMatchObject([{ vote: "down" }]);
});

it("gives a similar question the example, and an unrelated one nothing", async () => {
  const { chat, model, reply, vote } = await answered();
  await vote(reply, "up");
  await chat.ask("Count the orders that are still open in France");
  await chat.ask("Which warehouse has the tallest shelves?");
  expect(model.requests.slice(2).map((request) => briefingOf(request).includes('"status":"open"'))).toEqual([
    true,
    false,
  ]);
});

it("keeps what is taught in private there, and shares the rest with every replica", async () => {
  const { chat, model, reply, vote, replica } = await answered({}, ({ channels }) => ({
    channel: channels.private,
  }));
  await replica();
  await vote(reply, "up");
  const inPrivate = { channel: chat.channels.private };
  await chat.command("remember open excludes the Zephyr deal", inPrivate);
  await chat.command("remember the fiscal year starts in April");

  await chat.ask(OPEN);
  await chat.answerTo(chat.dm(OPEN));
  for (const request of model.requests.slice(2).map((each) => JSON.stringify(each))) {
    expect(request).toContain("fiscal year");
    expect(request).not.toMatch(/Zephyr|verified_examples/);
  }
  expect(await chat.command("memory")).not.toMatch(/Zephyr|orders/);

  const listed = await chat.command("memory zephyr", inPrivate);
  const [id] = /[\da-f]{12}/.exec(listed);
  expect(await chat.command(`forget ${id}`)).toContain("Nothing in my memory");
  expect(await chat.command(`forget ${id}`, inPrivate)).toContain("Forgot");
  const [sharedId] = /[\da-f]{12}/.exec(await chat.command("memory fiscal", inPrivate));
  expect(await chat.command(`forget ${sharedId}`, inPrivate)).toContain("from a public channel");
  expect((await chat.ask(OPEN, inPrivate)).text).toContain("Verified");
});

it("holds the model's note until a thumbs-up", async () => {
  const { chat, model, vote } = await startMango();
  model.script(calls(["save_text_memory", { content: "Big means over 30." }]), says("Noted."));
  model.always(says("Fine."));
  const reply = await chat.ask("By the way, big means over 30");
  expect(reply.text).toContain("A thumbs-up saves this note: Big means over 30.");

  await chat.ask("How many big orders?");
  expect(await vote(reply, "up")).toContain("Note saved to memory: Big means over 30.");
  await chat.ask("How many big orders?");
  expect(model.requests.slice(2).map((request) => JSON.stringify(request).includes("over 30"))).toEqual([
    false,
    true,
  ]);
});

it("does not replay a shared example over a channel's own, older definition", async () => {
  const { chat, model, vote } = await startMango();
  const inPrivate = { channel: chat.channels.private };
  await chat.command("remember open leaves out France", inPrivate);
  model.script(...countsOpen, says("One, without France."));
  await vote(await chat.ask(OPEN), "up");
  expect((await chat.ask(OPEN, inPrivate)).text).toBe("One, without France.");
});

it("lets a DM withdraw a shared example, but not vouch for it", async () => {
  const { chat, memory, reply, vote } = await answered();
  await vote(reply, "up");
  const bob = { user: chat.users.bob };
  const replay = await chat.answerTo(chat.dm(OPEN, bob));
  expect(await vote(replay, "up", bob)).toContain("my memory is unchanged");
  expect((await memory.findOne()).votes).toHaveLength(1);
  expect(await vote(replay, "down", bob)).toContain("Withdrawn");
});

it("leaves a standing note alone when an answer that repeats it is voted down", async () => {
  const { chat, model, vote } = await startMango();
  await chat.command("remember Big means over 30.");
  model.script(calls(["save_text_memory", { content: "Big means over 30." }]), says("Noted."));
  await vote(await chat.ask("Big means over 30"), "down");
  expect(await chat.command("memory")).toContain("verified note");
});

it("replays one question after another in a Discord DM when there is no model", async () => {
  const { chat, model, vote, restart } = await startMango({ on: "discord" });
  model.script(...countsOpen, says("Two."));
  await vote(await chat.answerTo(chat.dm(OPEN)), "up");
  await restart({ env: { ANTHROPIC_API_KEY: "" } });
  expect((await chat.answerTo(chat.dm(OPEN))).text).toContain("Verified by");
  expect((await chat.answerTo(chat.dm(OPEN))).text).toContain("Verified by");
});

it("keeps each private Discord thread's memory to itself", async () => {
  const { chat } = await startMango({ on: "discord" });
  const [mine, theirs] = [1, 2].map(() => ({ channel: chat["privateThread"]() }));
  await chat.command("remember Zephyr is the takeover", mine);
  expect(await chat.command("memory", mine)).toContain("Zephyr");
  expect(await chat.command("memory", theirs)).toContain("empty");
  expect(await chat.command("schedule hourly How is Zephyr?", mine)).toContain("outside this private thread");
});

it.each(["slack", "discord"])(
  "settles a correction with a button on %s, and names whose answer it replaced",
  async (on) => {
    const { chat, model, reply, vote } = await answered({ on });
    await vote(reply, "up");
    model.script(showsCount("orders", { status: "open", country: "FR" }), says("One."));
    const later = await chat.answerTo(chat.mention("Only in FR", { thread: reply }));
    await vote(later, "up");
    const { shown } = chat.click(later, "Make it the answer");
    await expect
      .poll(() => shown.join())
      .toMatch(new RegExp(`replaces the answer approved by (Ann|@${chat.users.ann})`));
    expect((await chat.ask(OPEN)).text).toMatch(/Result: 1[^]*Verified by/);
  },
);

it("reviews only the questions of a channel's own scope", async () => {
  const { chat, model } = await startMango();
  const inPrivate = { channel: chat.channels.private };
  model.always(fails(400));
  await chat.ask("How is Zephyr?", inPrivate);
  expect(await chat.command("review", inPrivate)).toContain("Zephyr");
  expect(await chat.command("review")).not.toContain("Zephyr");
});
