import { randomBytes } from "node:crypto";
import { MongoClient } from "mongodb";
import { afterAll, inject } from "vitest";

const serverUri: string = inject("mongoUri");
const client = new MongoClient(serverUri);
afterAll(() => client.close());

/** A new database holding the given collections. */
export async function freshDb(collections = {}) {
  const db = client.db(`test_${randomBytes(6).toString("hex")}`);
  for (const [name, documents] of Object.entries(collections)) {
    if (documents.length > 0) await db.collection(name).insertMany(documents);
    else await db.createCollection(name);
  }
  return db;
}

export function uriOf(db) {
  return `${serverUri}${db.databaseName}`;
}
