import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { BSON, type Db, MongoClient } from "mongodb";
import { MongoMemoryServer } from "mongodb-memory-server-core";
import { findMongod } from "../../src/store/mongod-binary.js";

/** A mongod on loopback. Its data is thrown away, unless it is given a folder to keep it in. */
export async function startMongod(
  dbPath?: string,
): Promise<{ uri: string; client: MongoClient; stop(): Promise<void> }> {
  const systemBinary = await findMongod(console.error);
  const server = await MongoMemoryServer.create({
    binary: { systemBinary },
    instance: { launchTimeout: 60_000, ...(dbPath && { dbPath }) },
  });
  const client = await MongoClient.connect(server.getUri());
  const stop = async (): Promise<void> => {
    await client.close();
    await server.stop({ doCleanup: !dbPath });
  };
  return { uri: server.getUri(), client, stop };
}

export function jsonLines<T>(text: string): T[] {
  return text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line) as T);
}

/** Loads a folder of `<collection>.jsonl.gz` files, each holding canonical Extended JSON. */
export async function loadFolder(db: Db, folder: string, prefix = ""): Promise<void> {
  for (const file of await readdir(folder)) {
    const lines = jsonLines<object>(gunzipSync(await readFile(join(folder, file))).toString());
    const collection = await db.createCollection(prefix + file.replace(".jsonl.gz", ""));
    const documents = lines.map((line) => BSON.EJSON.deserialize(line, { relaxed: false }));
    if (documents.length > 0) await collection.insertMany(documents);
  }
}
