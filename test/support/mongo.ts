import { randomBytes } from "node:crypto";
import { MongoClient } from "mongodb";
import { inject } from "vitest";

const serverUri: string = inject("mongoUri");
/** It serves every file that this worker runs, and ends with the worker. */
const client = new MongoClient(serverUri);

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
