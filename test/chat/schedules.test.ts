import { describe, expect, it } from "vitest";
import { gate } from "../support/bot.js";
import { calls, fails, questionOf, says, shows, showsCount } from "../support/model.js";
import { idIn, OPEN, OPEN_ORDERS, SALES, startScheduling as start } from "./schedules-support.js";

describe.each(["slack", "discord"])("on %s", (on) => {
  it("posts a verified report once among replicas, with its chart, and takes follow-ups and votes", async () => {
    const { chat, model, replica, verify, fire, vote } = await start({ on });
    await verify(shows(OPEN_ORDERS, { chart: { kind: "bar", x: "country", y: ["total"] } }));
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
    const id = idIn(listed);
    expect(await chat.command(`unschedule ${id}`, { channel: chat.channels.other })).toContain("No schedule");
    expect(await chat.command(`unschedule ${id}`)).toContain("Removed");
    expect(await chat.command("schedules")).toContain("no schedules");
  });

  it("schedules what the model proposes only when the asker confirms it", async () => {
    const { chat, model, schedules, memory, verify, vote } = await start({ on });
    const proposes = (input) => [calls(["propose_schedule", input]), says("Shall I?")];
    const bob = { user: chat.users.bob };
    model.script(...proposes({ when: "hourly", question: "How many orders?", condition: "above 500" }));
    const watch = await chat.ask("Tell us if it goes above 500");
    const confirm = async (who = {}) => {
      const { shown } = chat.click(watch, "Confirm", who);
      return chat.until(() => shown[0]);
    };
    expect(watch.text).toContain("when it is above 500");
    expect(await confirm(bob)).toContain("Only the person who asked");
    expect(await confirm()).toContain("not verified");
    await verify(showsCount("orders"), "How many orders?");
    expect(await schedules.countDocuments()).toBe(0);
    expect(await confirm()).toContain("Watching as");

    model.script(...proposes({ when: "every monday at 9am", question: "How many orders?" }));
    const report = await chat.ask("Send me this every Monday");
    await vote(report, "up", bob);
    expect(await schedules.countDocuments()).toBe(1);
    chat.react(report, "up");
    await chat.until(() => report.text.includes("Confirmed"));
    expect(await schedules.findOne({ kind: "report" })).toMatchObject({
      cron: "0 9 * * 1",
      owner: { id: chat.users.ann },
    });
    expect(await memory.countDocuments()).toBe(1);
  });

  it("previews a report to its owner alone, and tells them in a DM when its channel is lost", async () => {
    const { chat, model, schedules, fire } = await start({ on });
    model.script(says("Which month do you mean?"));
    expect(await chat.command("schedule daily 9am How was the month?")).toContain(
      "go to the model each time",
    );
    await expect.poll(() => chat.privately(chat.users.ann).join()).toContain("Which month do you mean?");

    chat.loseChannel(chat.channels.public);
    expect(await fire()).toEqual([]);
    expect((await schedules.findOne()).paused).toContain("cannot post");
    expect(chat.directMessages(chat.users.ann).map(({ text }) => text)).toEqual([
      expect.stringContaining("I paused"),
    ]);
    expect(await chat.command(`schedule hourly ${OPEN}`)).toContain("channel");
    expect(await schedules.countDocuments()).toBe(1);
  });
});

it("makes one message of several questions, each metric with its change, and no model call", async () => {
  const { chat, model, verify, fire } = await start(SALES);
  await verify(
    shows({ operation: "count", collection: "orders" }, { title: "Orders ever" }),
    "How many orders?",
  );
  await chat.command("schedule daily 9am revenue in 2026-02; How many orders?; revenue by country in 2026");
  const posts = await fire();
  expect(posts).toEqual([expect.stringMatching(/\$25\.00.*▲ 150%[^]*Orders ever: 3[^]*FR\W+50\.00/)]);
  expect(model.requests).toHaveLength(2);
});

it("pauses after three runs whose query failed, though the model apologised", async () => {
  const { chat, model, fire, schedules } = await start();
  model.script(says("A preview."));
  await chat.command(`schedule weekdays 9am ${OPEN}`);
  await expect.poll(() => model.requests).toHaveLength(1);
  const paused = [];
  for (let run = 0; run < 3; run++) {
    model.script(showsCount("gone"), says("Sorry, I could not find out."));
    paused.push((await fire())[0].includes("I paused"));
  }
  expect(paused).toEqual([false, false, true]);
  expect(await chat.command(`schedule weekdays 9am ${OPEN}`)).toContain("on again");
  expect(await schedules.find({ paused: { $exists: false } }).toArray()).toMatchObject([{ failures: 0 }]);
});

it("tries again soon while the model is out, and tells the owner once", async () => {
  const { chat, model, fire, schedules } = await start();
  model.always(fails(401));
  await chat.command(`schedule "0 0 29 2 *" ${OPEN}`);
  expect(await fire()).toEqual([]);
  expect((await schedules.findOne()).nextRunAt - Date.now()).toBeLessThan(10 * 60_000);
  expect([await fire(), await fire(), await fire()]).toEqual([
    [],
    [expect.stringMatching(/^\W*Delayed[^]*Ann/)],
    [],
  ]);
  model.always(says("Two."));
  expect(await fire()).toEqual([expect.stringContaining("Two.")]);
});

it("posts once for the times that pass while the platform is down", async () => {
  const { chat, verify, makeDue, idle } = await start();
  await verify(shows(OPEN_ORDERS));
  await chat.command(`schedule hourly ${OPEN}`);
  chat.fail("post", "refusal", Infinity);
  for (let run = 0; run < 2; run++) await makeDue();
  chat.fail("post", "refusal", 0);
  await idle();
  expect(chat.posts()).toHaveLength(1);
});

it("runs under the policy of the moment", async () => {
  const { chat, model, verify, fire, restart } = await start();
  await verify(shows(OPEN_ORDERS));
  await chat.command(`schedule hourly ${OPEN}`);
  await restart({ env: { MANGO_HIDE_FIELDS: "orders.country" } });
  model.always(says("From the model."));
  expect(await fire()).toEqual([expect.not.stringMatching(/\bFR\b/)]);
  await restart({ access: { allow: { people: [chat.users.bob] } } });
  expect(await fire()).toEqual([expect.stringMatching(/^\W*Paused[^]*not among/)]);
});

it("answers people while schedules that fell due together wait for the model", async () => {
  const { chat, model, makeDue, idle } = await start({ access: { limits: { concurrentTurns: 1 } } });
  model.always(says("A preview."));
  for (const day of ["mon", "tue", "wed"]) await chat.command(`schedule ${day} 9am Report`);
  await expect.poll(() => model.requests).toHaveLength(3);
  const { open, hold } = gate();
  model.always((request) => (questionOf(request) === "Report" ? hold(says("Late."))() : says("At once.")));
  await makeDue();
  await expect.poll(() => model.requests.length).toBeGreaterThan(3);
  expect((await chat.ask("And me?")).text).toContain("At once.");
  open();
  await idle();
  expect(chat.posts()).toHaveLength(3);
});

it("holds a channel to 25, also when they are added at once", async () => {
  const { chat, schedules } = await start({
    access: { limits: { questionsPerMinute: 99 } },
    env: { ANTHROPIC_API_KEY: "" },
  });
  const replies = await Promise.all(
    Array.from({ length: 27 }, (_, n) => chat.command(`schedule hourly Question ${n}`)),
  );
  expect(replies.filter((text) => text.includes("already has 25"))).toHaveLength(2);
  expect(await schedules.countDocuments()).toBe(25);
});

it("lets only its owner or a teacher change a schedule, and keeps it its owner's", async () => {
  const { chat, schedules, verify, fire } = await start({ access: { teachers: ["UANN"] } });
  await verify(shows(OPEN_ORDERS));
  const [bob, other] = [{ user: chat.users.bob }, { user: "UCAT" }];
  const id = idIn(await chat.command(`schedule daily 9am ${OPEN}`, bob));
  const before = await schedules.findOne();
  const changes = ["unschedule", "pause", "resume", "run"].map((name) => `${name} ${id}`);
  for (const command of [...changes, `reschedule ${id} hourly`, `schedule daily 9am ${OPEN}`]) {
    expect(await chat.command(command, other)).toContain("Only teachers");
  }
  expect(await chat.command(`schedule daily 9am ${OPEN}`)).toContain("Its owner is still Bob");
  expect(await schedules.find().toArray()).toEqual([before]);

  expect(await chat.command(`pause ${id}`, bob)).toContain("Paused");
  expect(await chat.command(`run ${id}`, bob)).toContain("It is paused");
  expect(await chat.command(`resume ${id}`, bob)).toContain("Resumed");
  await chat.command(`run now ${id}`, bob);
  await chat.until(() => chat.posts().length === 1);
  await expect.poll(() => chat.command("schedules")).toContain("Last: posted");

  chat.deactivate(bob.user);
  expect((await fire()).at(-1)).toMatch(/^\W*Paused[^]*deactivated/);
  expect(await chat.command(`resume ${id}`)).toContain("You are now its owner");
  expect(await fire()).toEqual([expect.stringMatching(/^Scheduled/)]);
});

it("keeps to its own zone or to the team's, and keeps its id when it is moved", async () => {
  const env = { ANTHROPIC_API_KEY: "" };
  const { chat, schedules, restart } = await start({ env });
  const moved = idIn(await chat.command(`schedule daily 9am ${OPEN}`));
  expect(await chat.command(`reschedule ${moved} daily 8am Asia/Tokyo`)).toContain("Next runs (Asia/Tokyo)");
  const added = idIn(await chat.command(`schedule daily 9am ${OPEN}`));
  expect(await chat.command(`reschedule ${moved} daily 9am`)).toContain(`${added} already asks that`);

  await restart({ env: { ...env, MANGO_TIMEZONE: "Asia/Kolkata" } });
  const times = async () =>
    (await schedules.find().sort({ seat: 1 }).toArray()).map(({ nextRunAt }) =>
      nextRunAt.toISOString().slice(11, 16),
    );
  await expect.poll(times).toEqual(["23:00", "03:30"]);
});
