import { expect, it } from "vitest";
import { createLogger } from "../../src/base/logger.js";
import { scheduledTurn } from "../../src/chat/schedules/run.js";
import { FORMAT_1 } from "../release/restore.js";
import { shows, showsCount } from "../support/model.js";
import { idIn, OPEN, OPEN_ORDERS, SALES, startScheduling as start } from "./schedules-support.js";

const post = (pattern) => [expect.stringMatching(pattern)];
const aggregate = (...pipeline) => shows({ operation: "aggregate", collection: "orders", pipeline });
const find = (filter, projection?) => shows({ operation: "find", collection: "orders", filter, projection });

it("posts each crossing once among replicas and across a restart, and keeps no rows of a silent run", async () => {
  const { chat, model, orders, turns, verify, fire, replica, restart } = await start();
  expect(await chat.command(`watch hourly ${OPEN} if above 2`)).toContain("not verified");
  await verify(showsCount("orders", { status: "open" }));
  expect(await chat.command(`watch “*/5 * * * *” ${OPEN} if above 2`)).toMatch(
    /Next runs[^]*above 2[^]*Result: 2/,
  );
  const other = await replica();
  expect(await fire()).toEqual([]);

  await orders.insertOne({ status: "open" });
  expect(await fire()).toEqual(post(/^Alert[^]*is 3, above 2/));
  await other.stop();
  await restart();
  await orders.insertOne({ status: "open" });
  expect(await fire()).toEqual([]);
  await orders.deleteMany({ country: { $ne: "FR" } });
  expect(await fire()).toEqual(post(/^Recovered[^]*is 1, no longer above 2/));

  const silent = await turns.find({ "run.silent": true }).toArray();
  expect(silent.map(({ outcome, run }) => [outcome.reply.tables, outcome.past, run.changes])).toEqual([
    [[], undefined, {}],
    [[], undefined, {}],
  ]);
  expect(await chat.command("usage")).toMatch(/Today\W+3\W/);
  expect(model.requests).toHaveLength(2);
});

it("raises an alert again if it could not be posted, and never after it was", async () => {
  const { chat, core, schedules, turns, verify, fire } = await start();
  await verify(showsCount("orders"));
  const id = idIn(await chat.command(`watch hourly ${OPEN} if above 2`));
  const armed = await schedules.findOne();
  await fire();
  const turn = await turns.findOne({ "run.schedule": id });
  const told = [];
  const run = scheduledTurn({ services: core, platform: { tell: async (user) => told.push(user) } }, id);

  await run.settle(turn, new Error("A stalled worker gave up late"));
  expect(await fire()).toEqual([]);
  await schedules.replaceOne({}, armed);
  for (const revision of [0, 1, 2, 3]) await run.settle({ run: { ...turn.run, revision } }, new Error("503"));
  expect(told).toEqual([chat.users.ann]);
  expect(await fire()).toEqual(post(/^Alert/));
});

it("watches metrics with no approval: against the period before, and group by group", async () => {
  const { chat, model, orders, fire, restart } = await start(SALES);
  await chat.command("watch hourly revenue in 2026-03 if down 20%");
  await chat.command("watch hourly revenue by country if below 20");
  expect(await fire()).toEqual([]);
  await orders.updateOne({ total: 40 }, { $set: { total: 15 } });
  expect(await fire()).toEqual(post(/\$15\.00, against \$25\.00 in the previous period/));
  await orders.deleteMany({ country: "DE" });
  expect((await fire()).sort()).toEqual([...post(/DE is \$0\.00, below \$20\.00/), ...post(/^Cleared/)]);

  await restart({});
  await fire();
  await fire();
  expect((await fire())[0]).toMatch(/Paused[^]*no longer defined/);
  expect(model.requests).toEqual([]);
});

it("fires below a threshold when nothing came in at all", async () => {
  const { chat, verify, fire } = await start();
  await verify(
    aggregate({ $match: { total: { $gt: 99 } } }, { $group: { _id: null, sum: { $sum: "$total" } } }),
  );
  expect(await chat.command(`watch hourly ${OPEN} if below 10`)).toContain("It is now 0.");
  const facet = { $facet: { big: [{ $match: { total: { $gt: 99 } } }, { $count: "n" }] } };
  await verify(aggregate(facet, { $project: { n: { $first: "$big.n" } } }), "Big ones?");
  await chat.command("watch hourly Big ones? if below 10");
  expect(await fire()).toEqual([...post(/is 0, below 10/), ...post(/is 0, below 10/)]);
});

it("finds a day low only once it is over", async () => {
  const { chat, schedules, verify, fire } = await start();
  await verify(showsCount("orders", { placedAt: { $gte: { $time: { startOf: "day" } } } }), "Orders today?");
  expect(await chat.command("watch hourly Orders today? if below 2")).toContain("when its period is over");
  expect(await fire()).toEqual([]);
  await schedules.updateOne(
    {},
    { $set: { openPeriod: { name: "2026-01-05", end: new Date("2026-01-06") } } },
  );
  expect(await fire()).toEqual(post(/^Alert[^]*has ended \(2026-01-05\)[^]*is 1, below 2/));
  expect(await fire()).toEqual([]);
});

it("takes a distinct count whose group has vanished for 0, and sees past a limit", async () => {
  const { chat, orders, verify, fire } = await start();
  const sizes = { $project: { kinds: { $size: "$all" } } };
  await verify(aggregate({ $group: { _id: "$country", all: { $addToSet: "$status" } } }, sizes), "Kinds?");
  await verify(aggregate({ $match: { status: "open" } }, { $limit: 2 }));
  for (const watch of ["Kinds? if below 1", OPEN]) await chat.command(`watch hourly ${watch}`);
  await fire();
  await orders.insertOne({ status: "open", country: "FR", total: 77 });
  expect(await fire()).toEqual(post(/1 new, 2 still open[^]*77/));
  await orders.deleteMany({ country: "DE" });
  expect(await fire()).toEqual(post(/^Alert[^]*DE is 0, below 1/));
});

it("is unsure once, and gives no all-clear, after a new state or a renamed field", async () => {
  const { chat, orders, verify, fire } = await start();
  const command = "watch hourly Backlog? if above 2";
  await verify(showsCount("orders", { status: { $in: ["open", "shipped"] } }), "Backlog?");
  await chat.command(command);
  expect(await fire()).toEqual(post(/^Alert/));

  await orders.updateOne({ total: 10 }, { $set: { status: "held" } });
  expect([await fire(), await fire()]).toEqual([post(/^Unsure[^]*"held" in orders.status is new/), []]);
  expect(await chat.command(command)).toContain("counts as harmless");
  await orders.deleteOne({ total: 25 });
  expect(await fire()).toEqual(post(/^Recovered/));

  await orders.insertMany([{ status: "open" }, { status: "open" }]);
  expect(await fire()).toEqual(post(/^Alert/));
  await orders.updateMany({}, { $rename: { status: "phase" } });
  expect([await fire(), await fire()]).toEqual([post(/^Unsure[^]*seems to be called phase/), []]);
});

it("tells a field that few documents have from its new name", async () => {
  const data = {
    orders: Array.from({ length: 150 }, (_, _id) => ({ _id, ...(_id < 3 && { error: "boom" }) })),
  };
  const { chat, orders, verify, fire, restart } = await start({ data });
  await verify(showsCount("orders", { error: { $exists: true } }), "Errors?");
  await chat.command("watch hourly Errors? if above 1");
  await fire();
  await orders.updateMany({}, { $rename: { error: "fault" }, $set: { source: "web" } });
  expect(await fire()).toEqual(post(/^Unsure[^]*called fault/));
  await orders.updateMany({}, { $unset: { fault: 1 } });
  await restart();
  expect(await fire()).toEqual(post(/^Recovered/));
});

it("watches a metric for unusual days", async () => {
  const day = (back) => ({ total: 100 + (back % 5), placedAt: new Date(Date.now() - back * 86_400_000) });
  const data = { orders: Array.from({ length: 70 }, (_, back) => day(back)) };
  const { chat, orders, fire } = await start({ ...SALES, data });
  expect(await chat.command("watch hourly revenue by country if unusual")).toContain("no breakdown");
  expect(await chat.command("watch hourly revenue if unusual")).toContain("run of unusual figures");
  expect(await fire()).toEqual([]);
  await orders.insertMany([0, 1].map((back) => ({ ...day(back), total: 5000 })));
  expect([await fire(), await fire()]).toEqual([post(/^Alert[^]*Revenue is unusual[^]*5,10/), []]);
  await orders.deleteMany({ total: 5000 });
  expect(await fire()).toEqual(post(/^Recovered[^]*usual range/));
});

it("posts only new rows, clears when their field is gone, and goes on", async () => {
  const failed = (_id) => ({ _id, error: "boom", minutes: 1 });
  const { chat, orders, verify, fire, restart } = await start({
    data: { orders: ["a", "b", "c"].map(failed) },
  });
  await verify(find({ error: { $exists: true } }));
  await chat.command(`watch hourly ${OPEN}`);
  expect(await fire()).toEqual(post(/3 new/));
  await orders.updateMany({}, { $inc: { minutes: 41 } });
  expect(await fire()).toEqual([]);
  await orders.insertOne(failed("d"));
  const [fourth] = await fire();
  expect(fourth).toContain("1 new, 3 still open");
  expect(fourth).not.toContain("42");

  await orders.updateMany({}, { $unset: { error: 1 } });
  await restart();
  expect(await fire()).toEqual(post(/^Cleared/));
  await orders.insertOne(failed("e"));
  expect(await fire()).toEqual(post(/1 new/));
});

it("knows rows by an id that the query leaves out, and pauses when their collection is gone", async () => {
  const job = (job) => ({ _id: `hidden-${job}`, job, minutes: 1 });
  const { chat, orders, verify, fire } = await start({ data: { orders: [job(101), job(102)] } });
  const projection = { _id: 0, job: 1, minutes: 1 };
  await verify(find({}, projection));
  await verify(aggregate({ $project: projection }, { $sort: { job: 1 } }), "Stuck?");
  for (const question of [OPEN, "Stuck?"]) await chat.command(`watch hourly ${question}`);
  await fire();
  await orders.updateMany({}, { $inc: { minutes: 1 } });
  await orders.insertOne(job(103));
  const posts = await fire();
  expect(posts).toEqual([...post(/1 new, 2 still open[^]*103/), ...post(/1 new, 2 still open[^]*103/)]);
  expect(posts.join()).not.toContain("hidden");

  await orders.drop();
  expect([await fire(), await fire(), await fire()]).toEqual([
    [],
    [],
    [
      ...post(/Paused[^]*collection that it reads is gone/),
      ...post(/Paused[^]*collection that it reads is gone/),
    ],
  ]);
});

it("takes no moving figure for a new row, also where it is the only column", async () => {
  const { chat, orders, verify, fire } = await start({ data: { orders: [{ minutes: 1 }, { minutes: 2 }] } });
  await verify(find({}, { _id: 0 }));
  await verify(aggregate({ $set: { minutes: { $toString: "$minutes" } } }, { $unset: "_id" }), "Stuck?");
  for (const question of [OPEN, "Stuck?"]) await chat.command(`watch hourly ${question}`);
  expect(await fire()).toHaveLength(2);
  await orders.updateMany({}, { $inc: { minutes: 10 } });
  expect(await fire()).toEqual([]);
});

it("gives no all-clear for a group that has only dropped out of a top few", async () => {
  const queues = Object.entries({ mail: 900, pdf: 800, sms: 100 }).map(([queue, failed]) => ({
    queue,
    failed,
  }));
  const { chat, orders, verify, fire } = await start({ data: { orders: queues } });
  await verify(
    aggregate(
      { $group: { _id: "$queue", failed: { $sum: "$failed" } } },
      { $sort: { failed: -1 } },
      { $limit: 2 },
    ),
  );
  await chat.command(`watch hourly ${OPEN} if above 500`);
  await fire();
  await orders.updateOne({ queue: "sms" }, { $set: { failed: 1000 } });
  const posts = await fire();
  expect(posts).toEqual(post(/^Alert[^]*sms is 1,000/));
  expect(posts.join()).not.toContain("no longer");
});

it("is unsure once of each document that its query cannot count, and goes on when they are mended", async () => {
  const job = (more = {}) => ({ status: "failed", total: 1, at: new Date(), ...more });
  const { chat, orders, verify, fire } = await start({ data: { orders: [job(), job()] } });
  const $match = { status: "failed", at: { $gte: { $time: { ago: { days: 1 } } } } };
  await verify(
    aggregate({ $match }, { $group: { _id: null, n: { $sum: "$total" } } }),
    "Failed in the last day?",
  );
  await chat.command("watch hourly Failed in the last day? if above 5");
  for (const odd of [{ status: "FAILED" }, { total: "700" }, { total: Number.NaN }, { at: Date.now() }]) {
    const { insertedId: _id } = await orders.insertOne(job(odd));
    expect([odd, await fire(), await fire()]).toEqual([odd, post(`^Unsure[^]*${Object.keys(odd)[0]}`), []]);
    await orders.deleteOne({ _id });
  }
  expect(await fire()).toEqual([]);
  await orders.insertOne(job({ total: 9 }));
  expect(await fire()).toEqual(post(/^Alert[^]*is 11/));
});

it("is unsure of a metric that is withheld, of which a report says why, and neither pauses", async () => {
  const { chat, model, orders, fire } = await start(SALES);
  await chat.command("watch hourly revenue if above 100");
  await chat.command("schedule hourly revenue");
  await orders.insertOne({ total: Number.NaN, placedAt: new Date("2026-01-01") });
  const why = post(/Scheduled[^]*No figure is given[^]*total/);
  expect((await fire()).sort()).toEqual([...post(/^Unsure[^]*total/), ...why]);
  expect([await fire(), await fire()]).toEqual([why, why]);
  expect(model.requests).toEqual([]);
});

it("watches and reports on a metric's parts, a figure that is null, and hours", async () => {
  const hour = new Date(Math.floor(Date.now() / 3_600_000 - 3) * 3_600_000);
  const joinedAt = new Date("2026-01-01");
  const data = {
    people: [
      { _id: 1, joinedAt },
      { _id: 2, joinedAt },
    ],
    orders: [{ by: 1, total: 5, placedAt: new Date("2026-01-05") }],
  };
  const definitions = {
    collections: { orders: { fields: { by: { references: "people" } } } },
    metrics: {
      ...SALES.definitions.metrics,
      signups: { collection: "people", value: { $sum: 1 }, time: "joinedAt" },
      activation: { funnel: { of: "people", steps: ["signups", "revenue"], within: "14 days" } },
    },
  };
  const { chat, model, orders, fire } = await start({ data, definitions });
  for (const watch of [
    "activation in January 2026 if activation.signups above 1",
    "activation in March 2026 if below 10%",
    "hourly revenue last 24 hours if above 50",
  ])
    expect(await chat.command(`watch daily 9am ${watch}`)).toContain("Watching");
  await chat.command("schedule daily 9am activation in January 2026");
  await orders.insertOne({ by: 1, total: 60, placedAt: hour });
  expect((await fire()).sort()).toEqual([
    ...post(/^Alert: activation in January[^]*is 2, above 1/),
    ...post(/^Alert: hourly[^]*:00 is \$60\.00/),
    ...post(/^Scheduled[^]*50%/),
  ]);
  expect(model.requests).toEqual([]);
});

it("counts growth past the row limit", async () => {
  const { chat, orders, verify, fire } = await start({ data: { orders: [{ _id: 0 }] } });
  await verify(find({}));
  await chat.command(`watch hourly ${OPEN}`);
  await orders.insertMany(Array.from({ length: 10_001 }, (_, n) => ({ _id: n + 1 })));
  expect(await fire()).toEqual(post(/10,002 new/));
  await orders.insertOne({ _id: -1 });
  expect(await fire()).toEqual(post(/1 new, 10,002 still open/));
});

it("gives no all-clear when a value is spelt another way, which a metric takes as it is meant", async () => {
  const backlog = { collection: "orders", filter: { status: "open" }, value: { $sum: 1 } };
  const { chat, orders, verify, fire } = await start({ definitions: { metrics: { backlog } } });
  await verify(find({ status: "open" }));
  await chat.command(`watch hourly ${OPEN}`);
  await chat.command("watch hourly backlog if above 1");
  await fire();
  await orders.updateMany({ status: "open" }, { $set: { status: "OPEN" } });
  expect([await fire(), await fire()]).toEqual([post(/^Unsure: Which[^]*OPEN/), []]);
});

it("takes a stock of 0 for a finding whatever the filter holds, and a count of 0 for none", async () => {
  const { chat, verify, fire } = await start({ data: { orders: [{ stock: 0, tags: ["a", "b"] }] } });
  await verify(find({ tags: { $size: 2 } }, { _id: 0, stock: 1 }), "Stock?");
  await verify(
    aggregate({ $group: { _id: "all", low: { $sum: { $cond: [{ $lt: ["$stock", 0] }, 1, 0] } } } }),
    "Low?",
  );
  await chat.command("watch hourly Stock?");
  await chat.command("watch hourly Low?");
  expect(await fire()).toEqual(post(/^Watch: Stock/));
});

it("keeps its query through a new note and a new approval, and pauses on a thumbs-down", async () => {
  const { chat, model, orders, verify, vote, fire } = await start();
  const first = await verify(shows(OPEN_ORDERS));
  const id = idIn(await chat.command(`watch daily 9am ${OPEN}`));
  await chat.command("remember Lunch orders go to the front desk");
  expect(await fire()).toEqual(post(/2 new/));
  await chat.command("remember Always leave out orders whose country is FR");
  expect(await chat.command(`watch daily 9am ${OPEN}`)).toMatch(/already had it[^]*keeps the query/);
  expect(await chat.command("review")).toContain(id);

  await verify(find({ status: "shipped" }));
  await orders.insertOne({ status: "open", country: "NO" });
  expect(await fire()).toEqual(post(/1 new, 2 still open/));

  await vote(first, "down", { user: chat.users.bob });
  expect(await fire()).toEqual(post(/^\W*Paused[^]*withdrawn/));
  expect(await chat.command(`resume ${id}`)).toContain("query that is verified today");
  expect(await fire()).toEqual(post(/shipped/));
  expect(model.requests).toHaveLength(4);
});

it("logs no stored value when its query fails on one", async () => {
  const lines = [];
  const logger = createLogger("debug", [], { write: (line) => lines.push(line) });
  const { chat, orders, turns, verify, fire } = await start({ logger, data: { orders: [{ code: "7" }] } });
  await verify(aggregate({ $group: { _id: { $toInt: "$code" } } }));
  await chat.command(`watch hourly ${OPEN}`);
  await orders.insertOne({ code: "CARD-4111" });
  await fire();
  expect((await turns.findOne({ "run.silent": true })).outcome.reply.text).toContain("CARD-4111");
  expect(lines.join()).toContain('"status":"failed"');
  expect(lines.join()).not.toContain("CARD-4111");
});

it("carries on with a watch of the first release, without repeating its alert", async () => {
  const { chat, state, schedules, orders, fire, restart } = await start();
  for (const name of ["memory", "schedules"]) {
    await state.dropCollection(name);
    await state.collection(name).createIndexes(FORMAT_1[name].indexes);
    await state.collection(name).insertMany(FORMAT_1[name].documents);
  }
  await restart();
  await chat.command("unschedule b03803f2");
  expect(await fire()).toEqual([]);
  expect(await schedules.findOne()).toMatchObject({ _id: "285f6537", seat: 1, plan: { kind: "verified" } });
  await orders.insertOne({ status: "open", country: "NO", total: 1 });
  expect(await fire()).toEqual(post(/1 new, 2 still open/));
});
