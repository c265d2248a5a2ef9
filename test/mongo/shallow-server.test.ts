import fc from "fast-check";
import { MongoClient } from "mongodb";
import { MongoMemoryServer } from "mongodb-memory-server-core";
import { afterAll, expect, it } from "vitest";
import { findMongod } from "../../src/store/mongod-binary.js";
import { freshDb } from "../support/mongo.js";
import { toolsOn } from "./support.js";

// Atlas's small clusters allow 50 levels of nesting.
const server = await MongoMemoryServer.create({
  binary: { systemBinary: await findMongod(console.error) },
  instance: { launchTimeout: 60_000, args: ["--setParameter=maxBSONDepth=50"] },
});
const client = new MongoClient(server.getUri());
afterAll(() => client.close().then(() => server.stop()));

const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 5, depthSize: "large" },
    fc.constantFrom(1, "a", null),
    fc.array(tie("value"), { maxLength: 3 }),
    fc.dictionary(fc.constantFrom("a", "b", "pin"), tie("value"), { noNullPrototype: true }),
  ),
}));
const deep = Array.from({ length: 14 }).reduce((a) => ({ a, pin: 1 }), 1);
const users = [...fc.sample(value, { seed: 1, numRuns: 60 }), deep].map((extra, _id) => ({
  _id,
  extra,
  pin: 1,
}));
const shallow = client.db("app");
await shallow.collection("users").insertMany(users);
const usual = await freshDb({ users });

const inspect = { $project: { all: { $objectToArray: "$$ROOT" } } };
it.each([
  [[inspect]],
  [[{ $lookup: { from: "users", localField: "_id", foreignField: "_id", pipeline: [inspect], as: "self" } }]],
])("masks %j on a server that refuses deep commands as on any other", async (pipeline) => {
  const [expected, actual] = await Promise.all(
    [usual, shallow].map(async (db) => {
      const { data, error } = await toolsOn(db, { hide: { fields: ["**.pin"] } }).run({
        operation: "aggregate",
        collection: "users",
        pipeline,
      });
      return error ?? data.rows;
    }),
  );
  expect(actual).toEqual(expected);
  expect(actual).toHaveLength(users.length);
  expect(JSON.stringify(actual)).not.toContain("pin");
});
