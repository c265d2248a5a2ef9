import { describe, expect, it } from "vitest";
import { createLogger } from "../../src/base/logger.js";
import { settleRun } from "../../src/chat/schedules/run.js";
import { startMango } from "../support/bot.js";
import { fails, says, shows, showsCount } from "../support/model.js";

const OPEN = "Which orders are open?";
const openOrders = {
  operation: "find",
  collection: "orders",
  filter: { status: "open" },
  projection: { _id: 0 },
};

async function start(options = {}) {
  const mango = await startMango(options);
  const schedules = mango.state.collection<any>("schedules");
  let missed = 0;
  /** Makes the schedule days overdue, as downtime would, and waits until that is noticed. */
  async function makeDue() {
    const due = new Date(Date.now() - ++missed * 86_400_000);
    await schedules.updateOne({}, { $set: { nextRunAt: due } });
    await expect.poll(async () => (await schedules.findOne()).nextRunAt > new Date()).toBe(true);
  }
  return {
    ...mango,
    schedules,
    verify: async (step) => {
      mango.model.script(step, says("Taught."));
      const reply = await mango.chat.ask(OPEN);
      await mango.vote(reply, "up");
      return reply;
    },
    makeDue,
    /** Waits for one more run, and returns all posts so far. */
    fire: async () => {
      await makeDue();
      await mango.idle();
      return mango.chat.posts().map(({ text }) => text);
    },
  };
}

describe.each(["slack", "discord"])("on %s", (on) => {
  it("posts a verified report once among replicas, with its chart, and takes follow-ups and votes", async () => {
    const { chat, model, replica, verify, fire, vote } = await start({ on });
    await verify(shows(openOrders, { chart: { kind: "bar", x: "country", y: ["total"] } }));
    await replica();

    const confirmation = await chat.command(`schedule hourly ${OPEN}`);
    expect(confirmation.match(/\d\d:00/g)).toHaveLength(3);
    expect(confirmation).toContain("no model call");
    expect(await fire()).toEqual([expect.stringMatching(/Scheduled: Which orders are open\?[^]*DE\W+25/)]);
    const [report] = chat.posts();
    expect(chat.files(report)).toHaveLength(1);
    expect(model.requests).toHaveLength(2);

    model.script(says("Germany."));
    await chat.answerTo(chat.say("Which is largest?", { thread: report }));
    expect(JSON.stringify(model.requests[2].messages)).toContain(OPEN);
    expect(await vote(report, "down")).toContain("Withdrawn");

    const listed = await chat.command("schedules");
    expect(listed).toMatch(new RegExp(`Owner: (Ann|@${chat.users.ann}) · Last: posted.* · Next: `));
    const [id] = /[\da-f]{8}/.exec(listed);
    expect(await chat.command(`unschedule ${id}`, { channel: chat.channels.other })).toContain("No schedule");
    expect(await chat.command(`unschedule ${id}`)).toContain("Removed");
    expect(await chat.command("schedules")).toContain("no schedules");
  });
});

it("alerts when a watch's rows change, and once when they clear", async () => {
  const { chat, db, verify, fire, restart } = await start();
  expect(await chat.command(`watch hourly ${OPEN}`)).toContain("not verified");
  await verify(showsCount("orders", { status: "open" }));
  await chat.command(`watch “*/5 * * * *” ${OPEN}`);

  expect(await fire()).toEqual([expect.stringMatching(/^Watch[^]*count\W+2/)]);
  await restart();
  expect(await fire()).toHaveLength(1);
  await db.collection("orders").updateOne({ status: "open" }, { $set: { status: "shipped" } });
  expect((await fire())[1]).toMatch(/count\W+1/);
  await db.collection("orders").updateMany({}, { $set: { status: "shipped" } });
  expect((await fire())[2]).toMatch(/^Cleared/);
  expect(await fire()).toHaveLength(3);
});

const summary = ($group) => shows({ operation: "aggregate", collection: "orders", pipeline: [{ $group }] });

it("alerts when a watched value, and not a count, reaches zero", async () => {
  const { chat, db, verify, fire } = await start();
  await verify(summary({ _id: null, lowest: { $min: "$total" } }));
  await chat.command(`watch hourly ${OPEN}`);
  await fire();
  await db.collection("orders").updateOne({}, { $set: { total: 0 } });
  expect((await fire())[1]).toMatch(/^Watch[^]*lowest\W+0/);
});

it("is silent about a labelled zero count, and leaves silent runs out of usage", async () => {
  const { chat, verify, fire } = await start();
  await verify(summary({ _id: "all", lost: { $sum: { $cond: [{ $eq: ["$status", "lost"] }, 1, 0] } } }));
  await chat.command(`watch hourly ${OPEN}`);
  expect(await fire()).toEqual([]);
  expect(await chat.command("usage")).toMatch(/Today\W+1\W/);
});

it("logs no stored value when a watch's query fails on one", async () => {
  const lines = [];
  const logger = createLogger("debug", [], { write: (line) => lines.push(line) });
  const { chat, db, turns, verify, fire } = await start({ logger, data: { orders: [{ code: "7" }] } });
  await verify(summary({ _id: { $toInt: "$code" } }));
  await chat.command(`watch hourly ${OPEN}`);
  await db.collection("orders").insertOne({ code: "CARD-4111" });
  await fire();
  expect((await turns.findOne({ "run.silent": true })).outcome.reply.text).toContain("CARD-4111");
  expect(lines.join()).toContain('"status":"failed"');
  expect(lines.join()).not.toContain("CARD-4111");
});

it("posts once for the times that pass while the platform refuses", async () => {
  const { chat, verify, makeDue, idle } = await start();
  await verify(shows(openOrders));
  await chat.command(`schedule hourly ${OPEN}`);
  chat.fail("post", "refusal", Infinity);
  for (let run = 0; run < 3; run++) await makeDue();
  chat.fail("post", "refusal", 0);
  await idle();
  expect(chat.posts()).toHaveLength(1);
});

it("pauses after three runs that could not be posted", async () => {
  const { chat, core, schedules } = await start();
  await chat.command(`schedule hourly ${OPEN}`);
  const run = { schedule: (await schedules.findOne())._id, silent: false, changes: { failures: 0 } };
  const paused = [];
  for (let runs = 0; runs < 3; runs++) {
    await settleRun(core, run, new Error("access_denied"));
    paused.push(Boolean((await schedules.findOne()).paused));
  }
  expect(paused).toEqual([false, false, true]);
});

it("refuses a schedule in a channel that it cannot post in", async () => {
  const { chat, schedules } = await start();
  chat.loseChannel(chat.channels.public);
  expect(await chat.command(`schedule hourly ${OPEN}`)).toContain("channel");
  expect(await schedules.countDocuments()).toBe(0);
});

it("pauses a watch whose example is withdrawn, without asking the model", async () => {
  const { chat, model, verify, vote, fire } = await start();
  const reply = await verify(shows(openOrders));
  await chat.command(`watch daily 9am ${OPEN}`);
  await vote(reply, "down", { user: chat.users.bob });

  expect(await fire()).toEqual([expect.stringMatching(/Paused[^]*withdrawn/)]);
  expect(await chat.command("schedules")).toContain("Paused");
  expect(model.requests).toHaveLength(2);
});

it("pauses after three failures in a row, and resumes on the same command", async () => {
  const { chat, model, schedules, fire } = await start();
  expect(await chat.command(`schedule weekdays 9am ${OPEN}`)).toContain("go to the model each time");
  model.script(fails(401), says("None."), fails(401), fails(401), fails(401));
  for (let run = 1; run < 5; run++) await fire();

  expect((await fire()).map((text) => text.includes("I paused"))).toEqual([false, false, false, false, true]);
  await chat.command(`schedule weekdays 9am ${OPEN}`);
  expect(await schedules.find({ paused: { $exists: false } }).toArray()).toHaveLength(1);
});

it("runs under the policy of the moment, and pauses when its channel is lost", async () => {
  const { chat, model, schedules, verify, fire, restart } = await start();
  await verify(shows(openOrders));
  await chat.command(`schedule hourly ${OPEN}`);
  await restart({ env: { MANGO_HIDE_FIELDS: "orders.country" } });
  model.always(says("From the model."));
  expect((await fire())[0]).not.toMatch(/\bFR\b/);

  chat.loseChannel(chat.channels.public);
  expect(await fire()).toHaveLength(1);
  expect((await schedules.findOne()).paused).toBeTruthy();
});

it("holds a channel to 25, also when they are added at once", async () => {
  const { chat, schedules } = await start();
  const replies = await Promise.all(
    Array.from({ length: 27 }, (_, n) => chat.command(`schedule hourly Question ${n}`)),
  );
  expect(replies.filter((text) => text.includes("already has 25"))).toHaveLength(2);
  expect(await schedules.countDocuments()).toBe(25);
});

it("keeps a schedule its owner's, and at its local time when the zone is changed", async () => {
  const { chat, restart } = await start({ access: { teachers: [] } });
  await chat.command(`schedule daily 9am ${OPEN}`);
  expect(await chat.command(`schedule daily 9am ${OPEN}`, { user: chat.users.bob })).toContain(
    "Only teachers",
  );
  await restart({ env: { MANGO_TIMEZONE: "Asia/Kolkata" } });
  await expect.poll(() => chat.command("schedules")).toMatch(/Owner: Ann.*Next: .* 09:00/);
});

it("watches a collection that is empty between its alerts", async () => {
  const { chat, db, verify, fire, restart } = await start({ data: { orders: [] } });
  await verify(shows(openOrders));
  await chat.command(`watch hourly ${OPEN}`);
  await db.collection("orders").insertOne({ status: "open" });
  expect(await fire()).toEqual([expect.stringMatching(/^Watch/)]);
  await db.collection("orders").deleteMany({});
  await restart();
  expect((await fire())[1]).toMatch(/^Cleared/);
});
