import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { MongoClient } from "mongodb";
import { MongoInstance } from "mongodb-memory-server-core";
import { messageOf } from "../base/errors.js";
import { type Claim, LOOPBACK } from "./ownership.js";
import { passwordFile, uriOf } from "./password.js";

const LAUNCH_TIMEOUT_MS = 120_000;
const HANDOVER_TIMEOUT_MS = 15_000;
const ARGUMENTS = [
  "--quiet",
  ...(process.platform === "win32" ? [] : ["--nounixsocket"]),
  "--wiredTigerCacheSizeGB=0.25",
  "--setParameter=diagnosticDataCollectionEnabled=false",
  // Otherwise any local process could create the first user.
  "--setParameter=enableLocalhostAuthBypass=false",
];

// Lines of mongod's log, each capturing its reason.
const TEXT = String.raw`"((?:[^"\\]|\\.)+)"`;
const REASON = `.*?"(?:error|errmsg|message|reason)":${TEXT}`;
const FATAL = [REASON, `.*?"msg":${TEXT}`].map(
  (rest) => new RegExp(String.raw`^\{"t":\{[^}]*\},"s":"F"${rest}`, "m"),
);
const FAILED_START = [new RegExp(`(?:"s":"[EF]"|in initAndListen)${REASON}`), /(error while loading .*)/];

export class Mongod extends MongoInstance {
  /** The first reason that mongod gave for failing. */
  failure: string | undefined;

  /**
   * The library's own check throws past any `catch` on a locked dbPath, and stops a healthy server whose slow
   * query log quotes words like "address already in use". A mongod that fails exits, which is signal enough.
   */
  protected override checkErrorInLine(output: string): void {
    const lines = this.hasInstanceBeenReady ? FATAL : [...FAILED_START, ...FATAL];
    this.failure ??= lines.map((line) => line.exec(output)?.[1]).find(Boolean);
  }
}

/** Starts mongod on the port it last had, if that is free, so that clients of the last one reconnect. */
export async function startMongod(binary: string, folder: string, claim: Claim): Promise<Mongod> {
  const dbPath = join(folder, "data");
  const args = [...ARGUMENTS, `--keyFile=${passwordFile(folder)}`];
  const lastPort = claim.owner.mongodPort;
  const deadline = Date.now() + HANDOVER_TIMEOUT_MS;
  for (;;) {
    if (lastPort) await stopOrphan(lastPort, folder, dbPath);
    const port = await freePort(lastPort).catch(() => freePort());
    await claim.update({ mongodPort: port });

    const mongod = new Mongod({
      binary: { systemBinary: binary },
      instance: { port, dbPath, ip: LOOPBACK, args, auth: true, launchTimeout: LAUNCH_TIMEOUT_MS },
      // In a process group of its own, mongod misses the terminal's Ctrl-C and outlasts the owner's last writes.
      spawn: { detached: true, windowsHide: true },
    });
    try {
      await mongod.start();
      return mongod;
    } catch (error) {
      await mongod.stop();
      const reason = mongod.failure ?? messageOf(error);
      const inUse = /DBPathInUse|already in use/.test(reason);
      if (!inUse) throw new Error(reason, { cause: error });
      if (Date.now() > deadline) throw new Error("another mongod is using its files", { cause: error });
      await sleep(100);
    }
  }
}

/** Asks the mongod of a killed owner to stop. It is known by its dbPath, as its pid may be another's by now. */
async function stopOrphan(port: number, folder: string, dbPath: string): Promise<void> {
  // A clean stop empties this file.
  if (!(await readFile(join(dbPath, "mongod.lock"), "utf8").catch(() => ""))) return;
  if (await freePort(port).catch(() => false)) return;

  const client = new MongoClient(await uriOf(folder, port), {
    directConnection: true,
    serverSelectionTimeoutMS: 1000,
    socketTimeoutMS: 5000,
  });
  try {
    const { parsed } = await client.db("admin").command({ getCmdLineOpts: 1 });
    if (parsed?.storage?.dbPath === dbPath) await client.db("admin").command({ shutdown: 1 });
  } catch {
    // A server that obeys hangs up without a reply. The next start shows whether it is gone.
  } finally {
    await client.close();
  }
}

async function freePort(wanted = 0): Promise<number> {
  const server = createServer((socket) => socket.destroy()).listen(wanted, LOOPBACK);
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}
