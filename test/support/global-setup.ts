import { MongoMemoryServer } from "mongodb-memory-server-core";
import { findMongod } from "../../src/store/mongod-binary.js";

/** One mongod for the whole run; each test takes a database of its own. */
export default async function setup({ provide }) {
  const systemBinary = await findMongod(console.error);
  const server = await MongoMemoryServer.create({
    binary: { systemBinary },
    instance: { launchTimeout: 60_000, args: ["--setParameter", "enableTestCommands=1"] },
  });
  provide("mongoUri", server.getUri());
  return () => server.stop();
}
