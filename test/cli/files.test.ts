import { readFile, truncate } from "node:fs/promises";
import { join } from "node:path";
import { expect, it } from "vitest";
import { scratchFile, scratchFolder, startMango, startWorld } from "../support/bot.js";
import { callMango } from "../support/command.js";
import { questionOf, says, shows, showsCount } from "../support/model.js";

const count = (filter) => ({ operation: "count", collection: "orders", filter });
const linesOf = (records) =>
  records.map((record) => (typeof record === "string" ? record : JSON.stringify(record))).join("\n");

async function start() {
  const [world, cwd] = await Promise.all([startWorld(), scratchFolder()]);
  return { ...world, cwd, mango: (...args) => callMango(args, { cwd, env: world.env }) };
}

it("round-trips memory with its scopes and votes, and a second import changes nothing", async () => {
  const { chat, model, vote, env } = await startMango();
  model.script(showsCount("orders", { status: "open" }), says("Two."));
  const reply = await chat.ask("Open orders?", { channel: chat.channels.private });
  await vote(reply, "up");
  await vote(reply, "down", { user: chat.users.bob });
  await chat.command("remember 売上 means $total");

  const { cwd, mango } = await start();
  await callMango(["export", "--output", "memory.jsonl"], { cwd, env });
  const exported = await readFile(join(cwd, "memory.jsonl"), "utf8");
  expect(exported).toMatch(/slack:CPRIVATE.*"vote":"down"/);

  expect((await mango("train", "memory.jsonl")).stdout).toContain("2 new or changed");
  expect((await mango("train", "--file", "memory.jsonl")).stdout).toContain("0 new or changed");
  expect((await mango("export")).stdout).toBe(exported);
});

it("imports the Python mango-ai's entries, keeps the good ones and reports the bad by line", async () => {
  const { model, mango } = await start();
  const file = await scratchFile(
    "old.jsonl",
    linesOf([
      {
        question: "Open orders?",
        tool_name: "run_mql",
        tool_args: count({ status: "open" }),
        result_summary: "2 rows",
      },
      {
        type: "tool",
        question: "What was sent?",
        tool_name: "run_mql",
        tool_args: count({ status: "shipped" }),
      },
      "{oops",
      { type: "training", question: "No query" },
      {
        question: "Orders this year?",
        tool_name: "run_mql",
        tool_args: count({ placedAt: { $gte: "2026-01-01" } }),
      },
      { type: "text", text: "Totals are in euros." },
      { type: "text", text: "A guess.", source: "llm" },
    ]),
  );
  const { status, stdout, stderr } = await mango("train", file);
  expect(status).toBe(1);
  expect(stderr).toMatch(/line 3: not valid JSON.*\n.*line 4: tool_name/);
  expect(stdout).toContain("Imported 5 entries: 5 new or changed, 2 unverified, 2 skipped");

  model.always(says("From the model."));
  const replies = await Promise.all(
    ["Open orders?", "What was sent?", "Orders this year?"].map((each) => mango("ask", each)),
  );
  expect(replies.map((reply) => reply.stdout)).toEqual([
    expect.stringMatching(/from an imported file[^]*Result: 2/),
    "From the model.\n",
    "From the model.\n",
  ]);
  expect(JSON.stringify(model.requests[0].system)).toContain("in euros");
  expect(JSON.stringify(model.requests)).not.toContain("A guess");
});

it("refuses a file over 50 MB, and a store from a newer version", async () => {
  const { state, mango } = await start();
  const file = await scratchFile("big.jsonl", "");
  await truncate(file, 51 * 2 ** 20);
  expect(await mango("train", file)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("over 50 MB"),
  });

  await state.collection("memory").insertOne({ format: 99 });
  expect(await mango("export")).toMatchObject({ status: 1, stderr: expect.stringContaining("newer Mango") });
});

it("evaluates by values, with memory off unless asked for", async () => {
  const { model, state, mango } = await start();
  await mango(
    "train",
    await scratchFile("known.json", [
      { question: "Open?", tool_name: "run_mql", tool_args: count({ status: "open" }) },
    ]),
  );
  const byCountry = [{ $group: { _id: "$country", n: { $sum: 1 } } }];
  const queries = {
    "Open?": showsCount("orders"),
    "By country?": shows({ operation: "aggregate", collection: "orders", pipeline: byCountry }),
  };
  model.always((request) => (request.messages.length === 1 ? queries[questionOf(request)] : says("Done.")));
  const file = await scratchFile(
    "cases.jsonl",
    linesOf([
      { question: "Open?", request: count({ status: "open" }) },
      {
        question: "By country?",
        rows: [
          { orders: 1, country: "DE" },
          { orders: 2, country: "FR" },
        ],
      },
      { question: "Nothing to compare with" },
    ]),
  );

  const off = await mango("eval", file);
  expect(off.stdout).toMatch(
    /Miss, line 1: Open\?\n +Expected: \[\[2]]\n +Got: +\[\[3]][^]*Accuracy: 1 of 2 \(50%\)\nModel calls: 4\n.* 200 out/,
  );
  expect(off).toMatchObject({ status: 1, stderr: expect.stringContaining("line 3: needs") });
  expect(JSON.stringify(model.requests)).not.toContain("verified_examples");
  expect((await mango("eval", file, "--memory")).stdout).toContain("Accuracy: 2 of 2 (100%)\nModel calls: 2");

  await mango("export", "--output", "memory.jsonl");
  const [below, met] = await Promise.all(
    [[], ["--memory"]].map((flags) => mango("eval", "memory.jsonl", "--min", "90", ...flags)),
  );
  expect(below).toMatchObject({ status: 1, stderr: expect.stringContaining("below the minimum") });
  expect(met).toMatchObject({ status: 0, stdout: expect.stringContaining("1 of 1") });
  expect(await state.collection("turns").countDocuments()).toBe(0);
});
