import { once } from "node:events";
import { createServer } from "node:net";
import { dirname } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { startMongod } from "../../bench/support/data.js";
import { discord, slack } from "../adapters/harness.js";
import { scratchFile, scratchFolder, startWorld } from "../support/bot.js";
import { callMango } from "../support/command.js";
import { startExa } from "../support/exa.js";
import { calls, says, shows } from "../support/model.js";
import { runMango, spawnMango } from "../support/process.js";

async function start() {
  const [world, cwd, onSlack, onDiscord, exa] = await Promise.all([
    startWorld({ people: [{ name: "Zelda Quill", age: 40 }] }),
    scratchFolder(),
    slack.server(),
    discord.server(),
    startExa({
      results: [{ url: "https://example.com/quill", title: "About Quill", highlights: ["A pen."] }],
    }),
  ]);
  onTestFinished(() => exa.close());
  const env = {
    ...world.env,
    ...onSlack.env,
    ...onDiscord.env,
    EXA_API_KEY: exa.apiKey,
    EXA_BASE_URL: exa.baseUrl,
  };
  return { ...world, cwd, env, onSlack, onDiscord };
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as { port: number };
  await once(server.close(), "close");
  return port;
}

it("serves both platforms from one process, with health, metrics and logs that hold no rows", async () => {
  // A server of its own, since locking the shared one would hold up every other test.
  const [{ cwd, env, model, onSlack, onDiscord }, own] = await Promise.all([start(), startMongod()]);
  onTestFinished(() => own.stop());
  const port = await freePort();
  const get = (path) => fetch(`http://127.0.0.1:${port}${path}`);
  const bot = spawnMango(["start"], {
    cwd,
    env: { ...env, MANGO_STATE_URI: `${own.uri}state`, MANGO_HEALTH_PORT: port, MANGO_LOG_LEVEL: "debug" },
  });
  onTestFinished(() => void bot.child.kill("SIGKILL"));
  await bot.printed("Mango is ready");
  expect(bot.stderr).toContain("Invite Mango");

  model.script(shows({ operation: "find", collection: "people" }), says("One person."));
  model.script(calls(["web_search", { query: "quill" }]), says("A pen."));
  expect((await onSlack.ask("Who is there?")).text).toContain("Zelda Quill");
  expect((await onDiscord.ask("What is a quill?")).links).toContain("https://example.com/quill");

  const chart = { kind: "bar", x: "name", y: ["age"] };
  model.script(shows({ operation: "find", collection: "people" }, { chart }), says("Forty."));
  const charted = await onDiscord.ask("How old?");
  await onDiscord.until(() => onDiscord.files(charted).length === 1);

  await expect.poll(async () => (await get("/metrics")).text()).toContain("mango_model_calls_total 6");
  expect([(await get("/healthz")).status, (await get("/readyz")).status]).toEqual([200, 200]);
  expect(bot.stderr).toMatch(/"turn":"[\da-f]{24}".*Turn finished/);
  for (const secret of ["Zelda", env.SLACK_BOT_TOKEN, env.DISCORD_TOKEN, model.apiKey])
    expect(bot.stderr).not.toContain(secret);

  await own.client.db("admin").command({ fsync: 1, lock: true });
  const [ready, listed] = await Promise.all([get("/readyz"), onSlack.command("collections")]);
  expect([ready.status, await ready.json()]).toMatchObject([503, { data: true, state: false }]);
  expect(listed).toContain("people");
  await own.client.db("admin").command({ fsyncUnlock: 1 });

  onSlack.fail("connect", "outage", Infinity);
  onSlack.dropSockets();
  await expect.poll(async () => (await get("/readyz")).json()).toMatchObject({ slack: false, discord: true });
  expect([(await get("/healthz")).status, (await get("/readyz")).status]).toEqual([200, 503]);
});

it("stops with one sentence when a token is rejected", async () => {
  const { cwd, env } = await start();
  const { status, stderr } = await runMango(["start"], {
    cwd,
    env: { ...env, DISCORD_TOKEN: "", SLACK_BOT_TOKEN: "xoxb-wrong-token" },
  });
  expect(status).toBe(1);
  expect(stderr).toMatch(/^.*SLACK_BOT_TOKEN.*\n$/);
  expect(stderr).not.toContain("wrong-token");
});

it("passes doctor, which warns of a writable user and of an example that does not fit", async () => {
  const { cwd, env, db, model } = await start();
  const example = {
    question: "Who is Zelda?",
    tool_name: "run_mql",
    tool_args: { operation: "find", collection: "people", filter: { name: "Zelda" } },
  };
  await callMango(["train", await scratchFile("one.json", [example])], { cwd, env });
  await db.collection("people").updateMany({}, { $rename: { name: "fullName" } });
  model.script(says("OK"));

  const hidden = { MANGO_HIDE_FIELDS: "people.age,person.age", MANGO_HIDE_COLLECTIONS: "pay*" };
  const { status, stdout } = await callMango(["doctor"], { cwd, env: { ...env, ...hidden } });
  expect(status).toBe(0);
  expect(stdout.match(/(?<=Hidden data: ").*(?=")/g)).toEqual(["pay*", "person.age"]);
  expect(stdout).toMatch(
    /! Data user: It can write[^]*! Memory: "Who is Zelda\?".*people\.name[^]*✓ Model[^]*✓ Slack scopes[^]*✓ Discord[^]*✓ Web search/,
  );
});

it("gives each of doctor's failures a fix", async () => {
  const { cwd, env } = await start();
  const wrong = Object.fromEntries(
    ["ANTHROPIC_API_KEY", "SLACK_BOT_TOKEN", "DISCORD_TOKEN", "EXA_API_KEY"].map((name) => [
      name,
      "wrong-secret",
    ]),
  );
  const MONGODB_URI = "mongodb://127.0.0.1:9/shop?serverSelectionTimeoutMS=100";
  const { status, stdout } = await callMango(["doctor"], { cwd, env: { ...env, ...wrong, MONGODB_URI } });

  expect(status).toBe(1);
  expect([...stdout.matchAll(/^✗ (\w+).*\n {2}Fix: /gm)].map(([, subject]) => subject)).toEqual([
    "Data",
    "Model",
    "Slack",
    "Discord",
    "Web",
  ]);
  expect(stdout).toContain("✓ State database");
  expect(stdout).not.toContain("wrong-secret");
});

it("stops when .env would drop the later lines of a hide list", async () => {
  const file = await scratchFile(".env", "MANGO_HIDE_FIELDS=people.ssn\r\npeople.email\r\nMANGO_WEB=off\r\n");
  const { status, stderr } = await callMango(["ask", "Who?"], { cwd: dirname(file) });
  expect([status, stderr]).toEqual([1, expect.stringContaining("only the first line of MANGO_HIDE_FIELDS")]);
});
