import { readFileSync } from "node:fs";
import { BSON, MongoClient } from "mongodb";
import { afterAll } from "vitest";
import { Database } from "../../src/mongo/database.js";
import { mongoTools } from "../../src/mongo/tools/tools.js";
import { ToolRegistry } from "../../src/tools/registry.js";
import { freshDb, uriOf } from "../support/mongo.js";

export const { fixture, cases } = JSON.parse(readFileSync(new URL("run-mql.json", import.meta.url), "utf8"));
export const fixtureHide = { collections: fixture.hiddenCollections, fields: fixture.hiddenFields };

export async function fixtureDb() {
  const db = await freshDb(BSON.EJSON.deserialize(fixture.collections, { relaxed: false }));
  for (const { name, viewOn, pipeline } of fixture.views)
    await db.createCollection(name, { viewOn, pipeline });
  for (const { collection, key } of fixture.indexes) await db.collection(collection).createIndex(key);
  return db;
}

export function toolsOn(db, options = {}) {
  const database = new Database(db, { probeTimeoutMs: 20_000, ...options });
  const tools = new ToolRegistry({ logger: { error: ({ err }) => console.error(err) } }).addMany(
    mongoTools(database),
  );
  const run = (request, context) => tools.execute("run_mql", request, context);
  const rowsOf = async (request, context) => {
    const result = await run(request, context);
    if (!result.success) throw new Error(result.error);
    return result.data.rows;
  };
  return {
    database,
    tools,
    run,
    rowsOf,
    aggregate: (collection, ...pipeline) => run({ operation: "aggregate", collection, pipeline }),
    idsOf: async (collection, filter, context) =>
      (await rowsOf({ operation: "find", collection, filter, sort: { _id: 1 } }, context)).map(
        ({ _id }) => _id,
      ),
  };
}

const clients = [];
afterAll(() => Promise.all(clients.map((client) => client.close())));

/** The same database through a client that records the commands it sends. */
export function watched(db, query = "") {
  const client = new MongoClient(uriOf(db) + query, { monitorCommands: true });
  const commands = [];
  client.on("commandStarted", ({ command }) => commands.push(command));
  clients.push(client);
  return { db: client.db(), commands };
}

/** All that a caller could learn from a result. */
export function everythingIn(result) {
  return result.asText() + BSON.EJSON.stringify(result.data ?? null);
}

/** Takes the server seconds for each document, and stops soon after it is told to. */
export const SLOW_STAGE = {
  $match: {
    $expr: {
      $lt: [
        {
          $reduce: {
            input: { $range: [0, 5000] },
            initialValue: { $rand: {} },
            in: { $add: ["$$value", { $sum: { $range: ["$$this", 10_000] } }] },
          },
        },
        0,
      ],
    },
  },
};

export function turnOf(id, hide = {}) {
  return { id, asker: id, hide, scope: { read: [], write: "" }, now: new Date(), urls: new Set() };
}
