import { MongoMemoryServer } from "mongodb-memory-server-core";
import { findMongod } from "../../src/store/mongod-binary.js";

const ARGUMENTS = [
  "--setParameter=enableTestCommands=1",
  "--setParameter=diagnosticDataCollectionEnabled=false",
  // The data is thrown away, so no write waits for the disk, and no checkpoint visits its thousands of files.
  "--wiredTigerEngineConfigString=checkpoint_sync=false,transaction_sync=(method=none),log=(prealloc=false)",
  "--syncdelay=3600",
];

/** One mongod for the whole run; each test takes a database of its own. */
export default async function setup({ provide }) {
  const systemBinary = await findMongod(console.error);
  const server = await MongoMemoryServer.create({
    binary: { systemBinary },
    instance: { launchTimeout: 60_000, args: ARGUMENTS },
  });
  provide("mongoUri", server.getUri());
  return () => server.stop();
}
