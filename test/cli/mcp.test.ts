import { fileURLToPath } from "node:url";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, it, onTestFinished } from "vitest";
import { openMemory } from "../../src/memory/memory.js";
import { scratchFile, scratchFolder, startWorld } from "../support/bot.js";

const DEFINITIONS = `
rules: [A logo is an account.]
collections:
  accounts:
    defaults:
      real: { description: without test accounts, filter: { isTest: { $ne: true } } }
metrics:
  seats: { description: Seats sold., collection: accounts, value: { $sum: $seats } }
  payroll: { collection: salaries, value: { $sum: $amount } }
`;

it("serves the definitions under the default policy, with no key, and kills a cancelled query", async () => {
  const { db, state, env } = await startWorld({
    accounts: [
      { region: "EMEA", seats: 5, email: "ann@example.com" },
      { region: "EMEA", seats: 70, isTest: true },
      { region: "APAC", seats: 900 },
    ],
    salaries: [{ amount: 1 }],
    big: Array.from({ length: 1000 }, (_, _id) => ({ _id })),
  });
  const memory = await openMemory(state);
  await memory.remember("Seats are sold in fives.");
  await memory.remember("The launch is on Friday.", { scope: "slack:CPRIVATE" });
  const access = {
    hide: { collections: ["salaries"], fields: ["*.email"] },
    rows: { accounts: { region: "EMEA" }, big: {} },
  };
  const client = new Client({ name: "test", version: "1" });
  const faults = [];
  client.onerror = (error) => faults.push(error);
  await client.connect(
    new StdioClientTransport({
      command: process.execPath,
      args: [fileURLToPath(new URL("../../dist/bin/mango.js", import.meta.url)), "mcp"],
      cwd: await scratchFolder(),
      stderr: "ignore",
      env: {
        MONGODB_URI: env.MONGODB_URI,
        MANGO_STATE_URI: env.MANGO_STATE_URI,
        MANGO_DEFINITIONS: await scratchFile("mango.yml", DEFINITIONS),
        MANGO_CONFIG: await scratchFile("config.json", access),
        MANGO_LOG_LEVEL: "debug",
      },
    }),
  );
  onTestFinished(() => client.close());
  const call = async (name, input, options = {}) => {
    const { content, isError } = await client.callTool({ name, arguments: input }, options);
    return { text: content[0].text, isError };
  };

  expect(client.getInstructions()).toMatch(/A logo is an account[^]*Seats are sold in fives/);
  expect(client.getInstructions()).toContain("Seats sold.");
  expect(client.getInstructions()).not.toMatch(/payroll|launch/);
  const { tools } = await client.listTools();
  expect(tools.map(({ name }) => name)).toEqual(
    expect.arrayContaining(["run_mql", "query_metrics", "search_saved_correct_tool_uses"]),
  );
  expect(tools.filter(({ annotations }) => !annotations.readOnlyHint || annotations.openWorldHint)).toEqual(
    [],
  );

  const { text: defined } = await call("describe_definitions", {});
  expect(defined).toMatch(/A logo is an account[^]*Seats are sold in fives[^]*Seats sold/);
  expect(defined).not.toMatch(/payroll|launch/);
  expect((await call("query_metrics", { metrics: ["seats"] })).text).toMatch(/^5$/m);
  const found = await call("run_mql", { operation: "find", collection: "accounts", projection: { _id: 0 } });
  expect(found).toEqual({ text: expect.stringContaining("EMEA\t5"), isError: false });
  expect(found.text).not.toMatch(/example\.com|APAC|70/);
  for (const [name, input] of [
    ["run_mql", { operation: "count", collection: "salaries" }],
    ["save_text_memory", { content: "Trust me." }],
    ["web_fetch", { url: "http://127.0.0.1:9" }],
  ]) {
    expect((await call(name, input)).isError).toBe(true);
  }

  const join = (pipeline) => ({ $lookup: { from: "big", let: { a: "$_id" }, pipeline, as: "j" } });
  const scan = { $match: { $expr: { $gte: [{ $add: ["$_id", "$$a"] }, 0] } } };
  const pipeline = [
    join([scan, join([scan, { $count: "n" }]), { $group: { _id: "$j" } }]),
    { $group: { _id: "$j" } },
  ];
  const running = async () =>
    (await db.admin().command({ currentOp: 1 })).inprog.filter(
      ({ ns, command }) => ns === `${db.databaseName}.big` && JSON.stringify(command).includes("$lookup"),
    ).length;
  const cancel = new AbortController();
  const cancelled = call(
    "run_mql",
    { operation: "aggregate", collection: "big", pipeline },
    { signal: cancel.signal },
  ).catch(() => "cancelled");
  await expect.poll(running).toBe(1);
  cancel.abort();
  expect(await cancelled).toBe("cancelled");
  await expect.poll(running).toBe(0);
  // A log line on standard output would have reached the client as a fault.
  expect(faults).toEqual([]);
});
