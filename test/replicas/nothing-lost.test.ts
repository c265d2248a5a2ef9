import { describe, expect, it } from "vitest";
import { startMango } from "../support/bot.js";
import { questionOf, says, showsCount } from "../support/model.js";

describe.each(["slack", "discord"])("a click on %s", (on) => {
  it("is stored before it is acknowledged, and uploads once even if its worker dies after the upload", async () => {
    const { chat, model, state, idle } = await startMango({ on, access: { limits: { takeoverSeconds: 1 } } });
    model.script(showsCount("orders"), says("Three."));
    const reply = await chat.ask("How many orders?");
    await idle();
    const jobs = state.collection("jobs");
    // While its lane has an earlier job, the click waits where a crash would find it.
    const { _id: turn } = await state.collection("turns").findOne();
    const lane = `click ${on} ${chat.users.ann} csv ${String(turn)}`;
    await jobs.insertOne({ data: { id: "earlier", lane, sentAt: 0 } });

    const click = chat.click(reply, "CSV");
    await expect.poll(() => click.isAcknowledged()).toBe(true);
    const stored = await jobs.findOne({ "data.click.action.kind": "csv" });
    expect(chat.files(reply)).toEqual([]);
    await jobs.deleteOne({ "data.id": "earlier" });
    await idle();
    expect(chat.files(reply)).toHaveLength(1);

    await state.collection<any>("limits").deleteOne({ _id: `event:${stored.data.id}` });
    await jobs.insertOne({ ...stored, lockedAt: new Date(0) });
    await idle();
    expect(chat.files(reply)).toHaveLength(1);

    chat.click(reply, "CSV");
    await chat.until(() => chat.files(reply).length === 2);
  });
});

it("answers once what was asked on Discord while no replica listened, within the last hour", async () => {
  const access = { limits: { questionsPerMinute: 6 } };
  const { chat, model, stop, replica, idle, turns } = await startMango({ on: "discord", access });
  model.always((request) => says(`About ${questionOf(request)}`));
  const beforeMango = chat.say("Is this thing on?");
  const [early, direct] = [chat.mention("early", { thread: beforeMango }), chat.dm("direct")];
  await Promise.all([chat.answerTo(early), chat.answerTo(direct)]);
  await idle();
  await stop();
  // A reply is not repeated even if its turn is gone.
  await turns.deleteOne({ question: "early" });

  const stale = chat.mention("stale", { channel: chat.channels.other });
  chat.raw.get(stale.id).timestamp = new Date(Date.now() - 61 * 60_000).toISOString();
  const missed = [
    chat.mention("in a channel"),
    chat.mention("in a thread", { thread: early }),
    chat.dm("again"),
  ];
  for (let n = 0; n < 120; n++) chat.say("chatter");
  chat.mention("elsewhere", { channel: chat.channels.shared });
  await Promise.all([replica({ access }), replica({ access })]);

  for (const question of missed) expect((await chat.answerTo(question)).text).toContain("About");
  await idle();
  const replies = [...chat.byId.values()].filter(({ fromMango }) => fromMango).map(({ text }) => text.trim());
  expect(replies.toSorted((a, b) => a.localeCompare(b))).toEqual(
    ["again", "direct", "early", "in a channel", "in a thread"].map((text) => `About ${text}`),
  );
});

it("looks a person up again for a command and for a click, when Slack fails at first", async () => {
  const { chat, model } = await startMango();
  model.script(showsCount("orders"), says("Three."));
  const reply = await chat.ask("How many orders?");

  chat.fail("lookup", "outage");
  expect(await chat.command("collections", { user: chat.users.bob })).toContain("orders");
  chat.fail("lookup", "outage");
  chat.click(reply, "CSV", { user: "UCAT" });
  await chat.until(() => chat.files(reply).length === 1);
});
