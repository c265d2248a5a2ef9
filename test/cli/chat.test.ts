import { readFile, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { expect, it } from "vitest";
import { scratchFile, scratchFolder, startWorld } from "../support/bot.js";
import { callMango } from "../support/command.js";
import { calls, fails, resultsOf, says, shows, showsCount } from "../support/model.js";
import { runMango } from "../support/process.js";

async function start(data?: object) {
  const [world, cwd] = await Promise.all([startWorld(data), scratchFolder()]);
  const through =
    (runner) =>
    (args, { input = "", env = {} } = {}) =>
      runner(args, { cwd, input, env: { ...world.env, ...env } });
  return { ...world, cwd, mango: through(callMango), spawned: through(runMango) };
}

it("chats: follows up, learns from /good, starts afresh on /new and unlearns on /bad", async () => {
  const { model, spawned } = await start();
  model.script(showsCount("orders"), says("Three."), says("Quite sure."), says("Asked anew."));
  const typed = [
    "How many orders?",
    "/query",
    "/csv",
    "/good",
    "Sure?",
    "/new",
    "How many orders?",
    "/bad",
    "/new",
    "How many orders?",
  ];
  const { stdout, stderr } = await spawned(["chat"], { input: typed.join("\r\n") });

  expect(stdout).toMatch(
    /Three\.[^]*Saved to memory[^]*Quite sure[^]*Result: 3[^]*Verified by[^]*Withdrawn[^]*Asked anew/,
  );
  expect(stdout.match(/db\.orders\.countDocuments/g)).toHaveLength(1);
  expect(await readFile(/CSV: (.+)$/m.exec(stdout)[1], "utf8")).toBe("\uFEFFcount\r\n3\r\n");
  expect(stderr).toContain("Counting orders");
  expect(model.requests.map(({ messages }) => messages.length)).toEqual([1, 3, 5, 1]);
});

it("writes a long result to a CSV, and keeps stored text from driving the terminal", async () => {
  const rows = Array.from({ length: 30 }, (_, n) => ({ _id: n, name: "\u001B[2Jred\u0007" }));
  const { model, mango } = await start({ things: rows });
  model.script(shows({ operation: "find", collection: "things" }), says("All \u001B]0;title\u0007 of them."));
  const { status, stdout } = await mango(["ask", "list", "the", "things"]);

  expect(status).toBe(0);
  expect(stdout).toContain("Showing 20 of 30 rows");
  expect(stdout.replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
  expect((await readFile(/^CSV: (.+)$/m.exec(stdout)[1], "utf8")).trim().split("\r\n")).toHaveLength(31);
});

it("reads .env under the environment, and exits non-zero with JSON on a failure", async () => {
  const { model, env, cwd } = await start();
  const lines = Object.entries({ ...env, MANGO_MODEL: "from-file" }).map(
    ([name, value]) => `${name}="${String(value)}"`,
  );
  await writeFile(join(cwd, ".env"), `\uFEFF${lines.join("\r\n  \r\n")}\r\n`);
  model.script(fails(404));
  const { status, stdout } = await runMango(["ask", "Hello?", "--json"], {
    cwd,
    env: { ...model.env, MANGO_MODEL: "from-env" },
  });

  expect(status).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({
    status: "failed",
    text: expect.stringContaining("from-env was not found"),
  });
});

it("stops at start with one sentence and no secret", async () => {
  const { env, mango } = await start();
  const runs = await Promise.all([
    mango(["ask", "Hi"], {
      env: { MONGODB_URI: "mongodb://ann:hunter2@127.0.0.1:9/shop?serverSelectionTimeoutMS=200" },
    }),
    mango(["ask", "Hi"], { env: { MANGO_STATE_URI: `${env.MONGODB_URI}?appName=state` } }),
    mango(["start"], { env: { MANGO_TIMEZONE: "Mars/Olympus", DISCORD_TOKEN: "hunter2" } }),
  ]);
  expect(runs.map(({ stderr }) => stderr)).toEqual([
    expect.stringMatching(/^Could not reach MongoDB at 127.0.0.1:9 .*\n$/),
    expect.stringMatching(/^.*the same database.*\n$/),
    expect.stringMatching(/^.*MANGO_TIMEZONE.*DISCORD_GUILD_IDS.*\n$/),
  ]);
  expect(runs.map(({ status }) => status)).toEqual([1, 1, 1]);
  expect(JSON.stringify(runs)).not.toContain("hunter2");
});

it("runs the example tool like a built-in", async () => {
  const { model, mango } = await start();
  const uses = [
    ["business_days", { from: "2026-12-21", to: "2027-01-03" }],
    ["business_days", { from: "2026-12-21", to: "2026-01-01" }],
    ["business_days", { from: "soon" }],
  ];
  model.script(calls(...uses), says("Ten."));
  const { stderr } = await mango(["ask", "How long?", "--tools", resolve("examples/business-days.js")]);

  expect(stderr).toContain("Counting business days from 2026-12-21 to 2027-01-03");
  expect(resultsOf(model.requests[1])).toMatchObject([
    { content: '{"businessDays":10}' },
    { is_error: true, content: '"to" must not be before "from".' },
    { is_error: true, content: expect.stringContaining("Bad input") },
  ]);
});

it("logs an own tool's exception, and keeps its details from the model", async () => {
  const { model, spawned } = await start();
  const source = `setInterval(() => {}, 1000);
    export default [{ name: "crm", description: "CRM", inputSchema: { type: "object" },
      handler() { throw new Error("refused by crm.internal with " + process.env.ANTHROPIC_API_KEY); } }];`;
  model.script(calls(["crm", {}]), says("It failed."));
  const { status, stderr } = await spawned(["ask", "Who?", "--tools", await scratchFile("crm.mjs", source)]);

  expect(status).toBe(0);
  expect(stderr).toContain("refused by crm.internal with [redacted]");
  expect(JSON.stringify(model.requests)).not.toContain("crm.internal");
});

it("names the file and the cause when tools cannot be loaded", async () => {
  const { mango, spawned } = await start();
  const sources = {
    "Unexpected end": "export default [",
    "array of tools": "export default {}",
    handler: 'export default [{ name: "x" }]',
  };
  for (const [cause, source] of Object.entries(sources)) {
    // Vitest would word a syntax error itself.
    const run = cause === "Unexpected end" ? spawned : mango;
    const { status, stderr } = await run(["chat", "--tools", await scratchFile("mine.mjs", source)]);
    expect(status).toBe(1);
    expect(stderr).toMatch(new RegExp(`^Cannot load the tools in .*mine.mjs: .*${cause}.*\n$`));
  }
});
