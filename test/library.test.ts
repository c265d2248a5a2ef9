import { expect, it, onTestFinished } from "vitest";
import { z } from "zod";
import {
  buildMongoTools,
  createMango,
  openMemory,
  tool,
  ToolExecutionError,
  ToolRegistry,
} from "../src/index.js";
import { startWorld } from "./support/bot.js";
import { calls, resultsOf, says, shows } from "./support/model.js";
import { freshDb } from "./support/mongo.js";

async function start(options = {}, data?: object) {
  const { env, model } = await startWorld(data);
  const mango = await createMango({
    mongodbUri: env.MONGODB_URI,
    stateUri: env.MANGO_STATE_URI,
    anthropicApiKey: model.apiKey,
    anthropicBaseUrl: model.url,
    ...options,
  });
  onTestFinished(() => mango.close());
  return { mango, model };
}

const named = (name, handler) => tool({ name, description: "Ours.", input: z.object({}), handler });

it("returns every row and the chart, and follows up only in a named thread", async () => {
  const days = Array.from({ length: 150 }, (_, day) => ({ _id: day, sales: day, cost: 1 }));
  const { mango, model } = await start({ hide: { fields: ["days.cost"] } }, { days });
  model.script(
    shows({ operation: "find", collection: "days" }, { chart: { kind: "line", x: "_id", y: ["sales"] } }),
  );
  model.always(says("Rising."));

  const reply = await mango.ask("Sales?");
  expect(reply).toMatchObject({
    text: "Rising.",
    tables: [{ columns: ["_id", "sales"] }],
    charts: [{ kind: "chart" }],
  });
  expect(reply.tables[0].rows).toHaveLength(150);

  await mango.ask("Why?", { thread: reply.thread });
  await mango.ask("Why?");
  expect(model.requests.slice(2).map(({ messages }) => messages.length)).toEqual([5, 1]);
});

it("lets a tool replace a built-in, and ends the turn on a fatal error", async () => {
  const fatal = named("halt", () =>
    Promise.reject(new ToolExecutionError("The ledger is locked.", { fatal: true })),
  );
  const { mango, model } = await start({ tools: [named("run_mql", () => "ours"), fatal] });
  model.script(calls(["run_mql", {}]), calls(["halt", {}]));

  expect(await mango.ask("Go")).toMatchObject({
    status: "failed",
    text: "The ledger is locked.",
    tables: [],
  });
  expect(resultsOf(model.requests[1])).toMatchObject([{ content: "ours" }]);
});

it("shows the table of a run_mql of the team's that passes on the built-in one's result", async () => {
  const inner = buildMongoTools(await freshDb({ orders: [{}, {}] })).find(({ name }) => name === "run_mql");
  const ours = {
    name: "run_mql",
    description: "Audited.",
    inputSchema: { type: "object" },
    handler: (input, context) => inner.handler(input, context),
  };
  const { mango, model } = await start({ tools: [ours] });
  model.script(shows({ operation: "count", collection: "orders" }), says("Two."));

  expect((await mango.ask("How many?")).tables).toMatchObject([{ rows: [[2]] }]);
});

it("stops a running tool when the question is aborted", async () => {
  const stop = new AbortController();
  let signal;
  const slow = named(
    "slow",
    (_input, context) => new Promise(() => ((signal = context.signal), stop.abort(new Error("Enough")))),
  );
  const { mango, model } = await start({ tools: [slow] });
  model.script(calls(["slow", {}]));

  await expect(mango.ask("Go", { signal: stop.signal })).rejects.toThrow("Enough");
  expect(signal.aborted).toBe(true);
});

it.each([
  [{ EXA_API_KEY: "" }, ["web_fetch"]],
  [{ EXA_API_KEY: "key" }, ["web_search", "web_fetch"]],
  [{ EXA_API_KEY: "key", MANGO_WEB: "off" }, []],
])("with %j offers %j", async (settings, expected) => {
  const { mango } = await start({ settings: { EXA_BASE_URL: "http://127.0.0.1:9", ...settings } });
  expect(
    mango.tools
      .list()
      .map(({ name }) => name)
      .filter((name) => name.startsWith("web_")),
  ).toEqual(expected);
});

it("refuses an option that it does not know", async () => {
  await expect(start({ mongoUri: "mongodb://127.0.0.1:9/shop" })).rejects.toThrow('no option "mongoUri"');
});

it.each([[{ collections: "users" }], [{ field: ["users.ssn"] }], [["users.ssn"]]])(
  "refuses %j as what to hide",
  async (hide) => {
    const db = await freshDb();
    expect(() => buildMongoTools(db, { hide })).toThrow('"hide"');
    await expect(start({ hide })).rejects.toThrow('"hide"');
  },
);

it("refuses a huge question in a sentence", async () => {
  const { mango } = await start();
  expect(await mango.ask("x".repeat(20_000_000))).toMatchObject({
    status: "failed",
    text: expect.stringContaining("too long"),
  });
});

it("builds the tools for a registry of one's own", async () => {
  const [db, state] = await Promise.all([freshDb({ users: [{ _id: 1, ssn: "123" }] }), freshDb()]);
  const tools = new ToolRegistry().addMany(
    buildMongoTools(db, { memory: await openMemory(state), hide: { fields: ["users.ssn"] } }),
  );

  expect((await tools.execute("run_mql", { operation: "find", collection: "users" })).data.rows).toEqual([
    { _id: 1 },
  ]);
  const { data } = await tools.execute("save_text_memory", { content: "Users are people." });
  expect(await state.collection("memory").findOne()).toMatchObject({ _id: data.id, votes: [] });
});
