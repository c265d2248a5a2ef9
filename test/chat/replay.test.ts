import { randomUUID } from "node:crypto";
import { pino } from "pino";
import { expect, it, onTestFinished } from "vitest";
import { z } from "zod";
import { LocalChat } from "../../src/chat/serving/local-chat.js";
import { readConfig } from "../../src/config.js";
import { openCore } from "../../src/mango.js";
import { tool } from "../../src/tools/tool.js";
import { startWorld } from "../support/bot.js";
import { briefingOf, calls, fails, runs, says, shows, showsCount } from "../support/model.js";

const QUESTION = "How many orders are open?";
const open = { operation: "count", collection: "orders", filter: { status: "open" } };
const rate = tool({ name: "rate", description: "A rate.", input: z.object({}), handler: () => 1.1 });

async function start() {
  const world = await startWorld();
  const assembly = { logger: pino({ level: "silent" }), tools: [rate], attach: false, say: () => {} };
  const core = await openCore(await readConfig(world.env), assembly);
  onTestFinished(() => core.close());
  const chat = new LocalChat(core, "terminal", "ann");
  const ask = async (question = QUESTION, thread = randomUUID()) => (await chat.ask(question, thread)).reply;
  async function teach(steps, thread = randomUUID(), question = QUESTION) {
    world.model.script(...steps, says("Taught."));
    return (await chat.vote((await chat.ask(question, thread)).turn, "up")).join();
  }
  world.model.always(says("From the model."));
  return { ...world, chat, ask, teach };
}

it("replays every shown query with its chart while the model is down", async () => {
  const { model, ask, teach } = await start();
  const chart = { kind: "bar", x: "country", y: ["total"] };
  const totals = { operation: "find", collection: "orders", show: { title: "Totals", chart } };
  await teach([
    calls(["list_collections", {}]),
    calls(["run_mql", { ...open, show: { title: "Open" } }], ["run_mql", totals]),
  ]);
  model.always(fails(529));

  expect(await ask(" how many orders  are open ?! ")).toMatchObject({
    status: "answered",
    tables: [
      { title: "Open", rows: [[2]] },
      { title: "Totals", chart },
    ],
    verified: { by: ["ann"] },
  });
  expect(model.requests).toHaveLength(3);
});

it("binds a relative date anew on each replay", async () => {
  const { db, ask, teach } = await start();
  await teach([
    showsCount("orders", {
      placedAt: { $lte: { $time: { ago: { seconds: 0 } } }, $gte: { $time: { ago: { days: 1 } } } },
    }),
  ]);
  await db.collection("orders").insertOne({ placedAt: new Date() });
  expect(await ask()).toMatchObject({ tables: [{ rows: [[1]] }], verified: {} });
});

it.each([
  ["values from an earlier result", [runs({ operation: "find", collection: "orders" }), shows(open)]],
  ["values from an earlier result", [calls(["rate", {}]), shows(open)]],
  ["only for that moment", [shows(open, { reusable: false })]],
  ["a fixed date", [showsCount("orders", { status: "open", placedAt: { $gte: "2026-01-01" } })]],
  ["more queries than it shows", [shows(open), runs({ ...open, filter: { country: "FR" } })]],
  [
    "one of its queries failed",
    [
      calls(
        ["run_mql", { ...open, show: { title: "Open" } }],
        ["run_mql", { ...open, collection: "odrers" }],
      ),
    ],
  ],
  ["which I cannot find", [showsCount("orders", { status: "open", contry: "FR" })]],
  ["more than queries", [calls(["run_mql", open], ["rate", {}])]],
  ["more queries than it shows", [calls(["run_mql", { ...open, filter: {} }], ["run_mql", open])]],
])("only guides the model with an example that has %s", async (reason, steps) => {
  const { model, ask, teach } = await start();
  expect(await teach(steps)).toContain(reason);
  expect((await ask()).text).toBe("From the model.");
  expect(briefingOf(model.requests.at(-1))).toContain('"status":"open"');
});

it("stores an approved follow-up with what led to it, and never replays it", async () => {
  const { model, state, ask, teach } = await start();
  await ask("Let us look at France.", "thread");
  expect(await teach([shows(open)], "thread")).toContain("depends on earlier messages");
  expect(await state.collection("memory").findOne()).toMatchObject({ earlier: ["Let us look at France."] });

  expect((await ask()).text).toBe("From the model.");
  expect(briefingOf(model.requests.at(-1))).toContain("Let us look at France.");
});

it("does not replay in a thread with history, or for similar words", async () => {
  const { ask, teach } = await start();
  await teach([shows({ operation: "find", collection: "orders", limit: 5 })], "first", "Top 5 orders");
  await ask("Only France from now on.", "thread");
  expect((await ask("Top 5 orders", "thread")).verified).toBeUndefined();
  expect((await ask("Top 10 orders")).verified).toBeUndefined();
  expect((await ask("Top 5 orders")).verified).toBeDefined();
});

it.each([
  ["is renamed", { $rename: { status: "state" } }],
  ["changes its type", { $set: { status: 1 } }],
])("stops replaying when a path that it reads %s", async (_, update) => {
  const { db, ask, teach } = await start();
  await teach([shows(open)]);
  expect((await ask()).verified).toBeDefined();
  await db.collection("orders").updateMany({}, update);
  expect((await ask()).text).toBe("From the model.");
});

it("stops replaying when a newer note applies, until the answer is approved again", async () => {
  const { chat, ask, teach } = await start();
  await teach([shows(open)]);
  await chat.command("remember the fiscal year starts in April");
  expect((await ask()).verified).toBeDefined();

  await chat.command("remember open includes shipped until delivery");
  expect((await ask()).text).toBe("From the model.");
  await teach([showsCount("orders", { status: { $in: ["open", "shipped"] } })]);
  expect(await ask()).toMatchObject({ tables: [{ rows: [[3]] }], verified: {} });
});

it.each(["cancelled orders are left out", "a total includes tax"])(
  "stops replaying for the note %j, which names only what the query reads",
  async (note) => {
    const { chat, ask, teach } = await start();
    const question = "What is our revenue?";
    const pipeline = [{ $group: { _id: null, revenue: { $sum: "$total" } } }];
    const approve = () =>
      teach([shows({ operation: "aggregate", collection: "orders", pipeline })], undefined, question);
    await approve();
    await chat.command(`remember ${note}`);
    expect((await ask(question)).text).toBe("From the model.");
    await approve();
    expect((await ask(question)).verified).toBeDefined();
  },
);

it("stops replaying a plain count for a note about its collection", async () => {
  const { chat, ask, teach } = await start();
  await teach([showsCount("orders")], undefined, "How many sales?");
  await chat.command("remember cancelled orders are left out");
  expect((await ask("How many sales?")).text).toBe("From the model.");
});

it("keeps a frozen value from being replayed when the model copies it", async () => {
  const { model, ask, teach } = await start();
  await teach([runs({ operation: "find", collection: "orders" }), shows(open)]);
  expect(await teach([shows(open)])).toContain("values from an earlier result");
  expect(briefingOf(model.requests[3])).toContain("may be stale");
  expect((await ask()).verified).toBeUndefined();
});

it("still replays after the same answer is approved again in its thread", async () => {
  const { ask, teach } = await start();
  await teach([shows(open)], "thread");
  await teach([shows(open)], "thread");
  expect((await ask()).verified).toBeDefined();
});

it("stops replaying when a note that it followed is forgotten, but not for a note that only says count", async () => {
  const { chat, ask, teach } = await start();
  const [id] = /[\da-f]{12}/.exec((await chat.command("remember open means unpaid")).text);
  await teach([shows(open)]);
  await chat.command("remember staff do not count as signups");
  expect((await ask()).verified).toBeDefined();
  await chat.command(`forget ${id}`);
  expect((await ask()).verified).toBeUndefined();
});
