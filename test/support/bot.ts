import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pino } from "pino";
import { expect, onTestFinished } from "vitest";
import { configuredPlatforms } from "../../bin/platforms.js";
import { startBot } from "../../src/chat/serving/bot.js";
import { readConfig } from "../../src/config.js";
import { openCore } from "../../src/mango.js";
import { discord, slack } from "../adapters/harness.js";
import { startModel } from "./model.js";
import { freshDb, uriOf } from "./mongo.js";

const ORDERS = [
  { status: "open", country: "FR", total: 10, placedAt: new Date("2026-01-05") },
  { status: "open", country: "DE", total: 25, placedAt: new Date("2026-02-05") },
  { status: "shipped", country: "FR", total: 40, placedAt: new Date("2026-03-05") },
];

export async function scratchFolder() {
  const folder = await mkdtemp(join(tmpdir(), "mango-test-"));
  onTestFinished(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

export async function scratchFile(name, content) {
  const path = join(await scratchFolder(), name);
  await writeFile(
    path,
    typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content),
  );
  return path;
}

/**
 * A data database, a state database and a scripted model, with the settings that point at them.
 * `databases` holds the data of further ones, by name, and `definitions` is the content of `mango.yml`.
 */
export async function startWorld(
  data: object = { orders: ORDERS },
  { databases = {}, definitions }: any = {},
) {
  const [db, state, model] = await Promise.all([freshDb(structuredCopy(data)), freshDb(), startModel()]);
  onTestFinished(model.stop);
  const env: any = { MONGODB_URI: uriOf(db), MANGO_STATE_URI: uriOf(state), ...model.env };
  const others: any = {};
  for (const [name, collections] of Object.entries(databases)) {
    others[name] = await freshDb(structuredCopy(collections));
    env[`MONGODB_URI_${name.toUpperCase()}`] = uriOf(others[name]);
    env.MANGO_DATABASES = Object.keys(others).join();
  }
  return { db, others, state, model, env: { ...env, ...(await definitionsEnv(definitions)) } };
}

/** YAML text, or an object: JSON is YAML too. */
async function definitionsEnv(definitions) {
  return definitions ? { MANGO_DEFINITIONS: await scratchFile("mango.yml", definitions) } : {};
}

/** The driver adds an `_id` to what it inserts. */
function structuredCopy(data) {
  return Object.fromEntries(
    Object.entries(data).map(([name, rows]) => [name, rows.map((row) => ({ ...row }))]),
  );
}

/** A bot with these settings, in this process. */
export async function startReplica(env, { logger = pino({ level: "silent" }), tools = [] } = {}) {
  const config = await readConfig(env);
  const core = await openCore(config, { logger, tools, attach: false, say: () => {} });
  const platforms = await Promise.all(
    configuredPlatforms(config.settings).map((each) => each.open(logger, () => {})),
  );
  const bot = await startBot(core, platforms, undefined, { pollMs: 50 });
  let stopping;
  const stop = () => (stopping ??= bot.stop().then(() => core.close()));
  onTestFinished(stop);
  return { core, stop };
}

/**
 * The whole bot in this process, on a loopback Slack or Discord.
 * `access` is the content of MANGO_CONFIG, or a function from the chat server to it.
 * `restart` and `replica` take `access`, `definitions`, `env`, `tools` and `logger` anew.
 */
export async function startMango({ on = "slack", data, databases, ...first }: any = {}) {
  const [world, chat] = await Promise.all([
    startWorld(data, { databases }),
    (on === "slack" ? slack : discord).server(),
  ]);

  async function replica({ access = {}, definitions, env = {}, tools, logger }: any = {}) {
    const MANGO_CONFIG = await scratchFile(
      "config.json",
      typeof access === "function" ? access(chat) : access,
    );
    const settings = { ...world.env, ...chat.env, DISCORD_MESSAGE_CONTENT: "on", MANGO_CONFIG };
    return startReplica({ ...settings, ...(await definitionsEnv(definitions)), ...env }, { logger, tools });
  }

  let running = await replica(first);
  const turns = world.state.collection<any>("turns");
  return {
    ...world,
    chat,
    turns,
    memory: world.state.collection<any>("memory"),
    core: running.core,
    replica,
    stop: () => running.stop(),
    restart: async (options = first) => {
      await running.stop();
      await chat.until(() => chat.connections === 0);
      running = await replica(options);
    },
    /** Votes, and waits until the reply says what that did. */
    vote: async (reply, vote, how = {}) => {
      const before = reply.text;
      chat.react(reply, vote, how);
      await chat.until(() => reply.text !== before);
      return reply.text;
    },
    /** Waits until every turn so far is finished. */
    idle: () => expect.poll(() => world.state.collection("jobs").countDocuments()).toBe(0),
  };
}

/** A promise that the test settles, to hold a step of the script until something has been seen. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, hold: (step) => () => opened.then(() => step) };
}
