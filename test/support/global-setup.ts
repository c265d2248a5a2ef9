import { mkdtemp, rm, statfs } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { MongoMemoryServer } from "mongodb-memory-server-core";
import { findMongod } from "../../src/store/mongod-binary.js";

const ARGUMENTS = [
  "--setParameter=enableTestCommands=1",
  "--setParameter=diagnosticDataCollectionEnabled=false",
  // The data is thrown away, so no write waits for the disk, and no checkpoint visits its thousands of files.
  "--wiredTigerEngineConfigString=checkpoint_sync=false,transaction_sync=(method=none),log=(prealloc=false)",
  "--syncdelay=3600",
];

/** Each collection and index is a new file, synced whatever the settings. In memory, a bot starts twice as fast. */
async function fastFolder() {
  const { bavail, bsize } = await statfs("/dev/shm").catch(() => ({ bavail: 0, bsize: 0 }));
  return mkdtemp(join(bavail * bsize > 4 * 2 ** 30 ? "/dev/shm" : tmpdir(), "mango-test-db-"));
}

/** One mongod for the whole run; each test takes a database of its own. */
export default async function setup({ provide }) {
  const systemBinary = await findMongod(console.error);
  const dbPath = await fastFolder();
  const server = await MongoMemoryServer.create({
    binary: { systemBinary },
    instance: { dbPath, launchTimeout: 60_000, args: ARGUMENTS },
  });
  provide("mongoUri", server.getUri());
  return () => server.stop().finally(() => rm(dbPath, { recursive: true, force: true }));
}
