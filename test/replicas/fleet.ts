import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { MongoClient } from "mongodb";
import { startDiscord } from "../support/discord.js";
import { startModel } from "../support/model.js";
import { spawnMango } from "../support/process.js";
import { startSlack } from "../support/slack.js";

export type Replica = ReturnType<typeof spawnMango>;

interface FleetOptions {
  on: string;
  dataUri: string;
  stateUri: string;
  /** The `limits` of MANGO_CONFIG. */
  limits?: object;
}

/** A chat service, a model and two orders, for any number of real `mango start` processes. */
export async function startFleet({ on, dataUri, stateUri, limits }: FleetOptions) {
  const [chat, model, cwd, data] = await Promise.all([
    on === "slack" ? startSlack() : startDiscord(),
    startModel({ record: false }),
    mkdtemp(join(tmpdir(), "mango-fleet-")),
    MongoClient.connect(dataUri),
  ]);
  const orders = data.db().collection("orders");
  await orders.insertMany([{ status: "open" }, { status: "shipped" }]);
  await data.close();
  const MANGO_CONFIG = join(cwd, "config.json");
  await writeFile(MANGO_CONFIG, JSON.stringify({ limits: { questionsPerMinute: 10_000, ...limits } }));
  const settings = {
    ...chat.env,
    ...model.env,
    MANGO_CONFIG,
    MONGODB_URI: dataUri,
    MANGO_STATE_URI: stateUri,
  };
  const replicas: Replica[] = [];

  return {
    chat,
    model,
    settings,
    /** Resolves once the new process takes questions. */
    replica: async (env = {}): Promise<Replica> => {
      const replica = spawnMango(["start"], { cwd, env: { ...settings, ...env } });
      replicas.push(replica);
      await replica.printed("Mango is ready");
      return replica;
    },
    async stop() {
      await Promise.all(replicas.map(kill));
      model.stop();
      await chat.stop();
      await rm(cwd, { recursive: true, force: true });
    },
  };
}

export function kill({ child, exited }: Replica): Promise<unknown> {
  child.kill("SIGKILL");
  return exited;
}
