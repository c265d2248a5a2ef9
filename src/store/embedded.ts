import { chmod, mkdir, realpath, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { MangoError, messageOf } from "../base/errors.js";
import { findMongod } from "./mongod-binary.js";
import type { Mongod } from "./mongod.js";
import { type Claim, claimFolder, type Owner } from "./ownership.js";
import { ensurePassword, uriOf } from "./password.js";

/** Long enough for an owner that must first install MongoDB. */
const WAIT_TIMEOUT_MS = 10 * 60_000;
const WAIT_QUIETLY_MS = 3000;
const RESTART_PAUSES_MS = [0, 500, 1000, 2000, 4000, 8000];
/** A server that ran this long gets all of its restarts again. */
const STABLE_MS = 60_000;

export interface Embedded {
  /** It holds the password, and names no database. */
  uri: string;
  /** Stops the server if this process runs it and is done with it. The data stays. */
  close(): Promise<void>;
}

export interface EmbeddedOptions {
  /** Whether to use another owner's server, which goes when that owner does. */
  attach: boolean;
  /** Tells the operator what a slow start is doing. */
  say: (line: string) => void;
  /** Called when the server has stopped, and restarting it has been given up. */
  onLost?: (error: MangoError) => void;
  /** The pause before each restart in a row. */
  restartPausesMs?: number[];
}

interface OwnServer {
  users: number;
  stop(): Promise<void>;
}

/** The servers that this process runs, by owner id. */
const ownServers = new Map<string, OwnServer>();

/** A persistent mongod on loopback, with its files in `dataDir`. */
export async function openEmbedded(dataDir: string, options: EmbeddedOptions): Promise<Embedded> {
  try {
    return await open(await prepareFolder(dataDir), options);
  } catch (error) {
    if (error instanceof MangoError) throw error;
    const reason = messageOf(error).split("\n")[0];
    throw new MangoError(`Could not start the embedded MongoDB in ${dataDir} (${reason}).`, { cause: error });
  }
}

/** `dataDir` may hold other things, so only a subfolder of it is ours to restrict. */
async function prepareFolder(dataDir: string): Promise<string> {
  const folder = join(dataDir, "mongodb");
  await mkdir(join(folder, "data"), { recursive: true, mode: 0o700 });
  await chmod(folder, 0o700);
  await writeFile(join(folder, ".gitignore"), "*\n");
  return realpath(folder);
}

async function open(folder: string, options: EmbeddedOptions): Promise<Embedded> {
  const { attach, say } = options;
  const began = Date.now();
  let said = false;
  for (;;) {
    const outcome = await claimFolder(folder);
    if ("claim" in outcome) {
      await serve(outcome.claim, folder, options);
      return use(outcome.claim.owner, folder);
    }

    const owner = outcome.heldBy;
    const name = `"${owner.command}" (pid ${owner.pid})`;
    const own = ownServers.get(owner.id);
    const phase = own?.users === 0 ? "stopping" : owner.phase;
    if (attach && phase === "running") {
      if (own) own.users += 1;
      return use(owner, folder);
    }

    const waited = Date.now() - began;
    if ((!attach && phase !== "stopping") || waited > WAIT_TIMEOUT_MS) {
      throw new MangoError(`${folder} is in use by ${name}; stop that first, or set another MANGO_DATA_DIR.`);
    }
    if (!said && waited > WAIT_QUIETLY_MS) {
      say(`Waiting for ${name}, which is ${phase} the embedded MongoDB.`);
      said = true;
    }
    await sleep(100);
  }
}

/** Keeps mongod running until it is stopped through `ownServers`. */
async function serve(claim: Claim, folder: string, options: EmbeddedOptions): Promise<void> {
  const { say, onLost = (error) => say(error.message), restartPausesMs = RESTART_PAUSES_MS } = options;
  const stopping = new AbortController();
  let running: Promise<Mongod | undefined>;
  let restarts = 0;

  async function start(): Promise<Mongod> {
    const { startMongod } = await import("./mongod.js");
    await ensurePassword(folder);
    const mongod = await startMongod(await findMongod(say, join(folder, "data")), folder, claim);
    const startedAt = Date.now();
    mongod.mongodProcess?.once("exit", (code, signal) => {
      if (Date.now() - startedAt > STABLE_MS) restarts = 0;
      if (!stopping.signal.aborted) running = restart(mongod.failure ?? signal ?? `exit code ${code}`);
    });
    return mongod;
  }

  async function restart(reason: string): Promise<Mongod | undefined> {
    const pause = restartPausesMs[restarts++];
    if (pause === undefined) {
      onLost(new MangoError(`The embedded MongoDB keeps stopping (${reason}), so I gave up on it.`));
      return undefined;
    }
    say(`The embedded MongoDB stopped (${reason}). Starting it again.`);
    await sleep(pause, undefined, { signal: stopping.signal }).catch(() => {});
    return stopping.signal.aborted ? undefined : start().catch((error: unknown) => restart(messageOf(error)));
  }

  async function stop(): Promise<void> {
    stopping.abort();
    // Others read the phase only as a hint, so a full disk or a deleted folder must not keep mongod running.
    await claim.update({ phase: "stopping" }).catch(() => {});
    try {
      await (await running.catch(() => undefined))?.stop();
    } finally {
      ownServers.delete(claim.owner.id);
      claim.release();
    }
  }

  ownServers.set(claim.owner.id, { users: 1, stop });
  try {
    await (running = start());
    await claim.update({ phase: "running" });
  } catch (error) {
    await stop();
    throw error;
  }
}

async function use({ id, mongodPort = 0 }: Owner, folder: string): Promise<Embedded> {
  const server = ownServers.get(id);
  let closed: Promise<void> | undefined;
  const close = async (): Promise<void> => {
    if (server && --server.users === 0) await server.stop();
  };
  return { uri: await uriOf(folder, mongodPort), close: () => (closed ??= close()) };
}
