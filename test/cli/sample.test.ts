import { readFile } from "node:fs/promises";
import { expect, it, onTestFinished } from "vitest";
import { sampleExamples } from "../../src/sample/examples.js";
import { slack } from "../adapters/harness.js";
import { scratchFolder } from "../support/bot.js";
import { freshDb, uriOf } from "../support/mongo.js";
import { runMango, spawnMango } from "../support/process.js";

const questions = sampleExamples("UTC").map(({ question }) => question);

it("starts with no settings, answers its verified questions, and remembers across runs", async () => {
  const cwd = await scratchFolder();
  const input = [
    "What was revenue by region last month?",
    ...questions,
    "Who is on holiday?",
    "/mango remember VIP means ten orders",
    "/quit",
    "/stats",
  ];
  const { status, stdout, stderr } = await runMango(["start"], { cwd, input: input.join("\n") });

  expect(status).toBe(0);
  expect(stderr).not.toMatch(/Warning|Error/);
  for (const question of questions) expect(stdout).toContain(`• ${question}`);
  expect(stdout.match(/✓ Verified/g)).toHaveLength(questions.length);
  expect(stdout.match(/⚠.*/g)).toEqual([expect.stringContaining("I need a model")]);
  expect(stdout).toMatch(/Revenue by region last month\nRegion .*\n.*\nAmericas +\$/);
  expect(stdout).toContain("I need a model to answer this: set ANTHROPIC_API_KEY.");
  expect(stdout).not.toContain("Collection stats");
  const chart = await readFile(/^Chart: (.+)$/m.exec(stdout)[1]);
  expect(chart.subarray(1, 4).toString()).toBe("PNG");

  expect((await runMango(["export"], { cwd })).stdout).toContain("VIP means ten orders");
  const env = { MONGODB_URI: uriOf(await freshDb({ orders: [] })) };
  expect(await runMango(["export"], { cwd, env })).toMatchObject({ status: 0, stdout: "" });
});

it("lets a command use a running bot's server, but never a second bot", async () => {
  const [cwd, chat] = await Promise.all([scratchFolder(), slack.server()]);
  const bot = spawnMango(["start"], { cwd, env: chat.env });
  onTestFinished(() => void bot.child.kill());
  await bot.printed("Mango is ready");

  const [asked, second] = await Promise.all([
    runMango(["ask", questions[0], "--json"], { cwd }),
    runMango(["start"], { cwd, env: chat.env }),
  ]);
  expect(JSON.parse(asked.stdout)).toMatchObject({ status: "answered", tables: [{ rowCount: 1 }] });
  expect(second).toMatchObject({ status: 1, stderr: expect.stringContaining(`pid ${bot.child.pid}`) });
  expect((await chat.ask(questions[0])).text).toContain("Verified");

  bot.child.kill("SIGTERM");
  expect(await bot.exited).toBe(0);
});
