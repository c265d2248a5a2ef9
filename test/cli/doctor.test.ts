import { MongoClient, MongoServerError } from "mongodb";
import { expect, it } from "vitest";
import { checkFeatures, isAtlas } from "../../bin/doctor/server.js";
import { plainly } from "../../src/mongo/driver/failure.js";
import { freshDb } from "../support/mongo.js";

const db = await freshDb({ orders: [{ total: 1 }] });

/** The real server, but for what it says of itself and the stages that it does not know. */
const posing = (about, unknown = /^$/): any => ({
  command: async (command) => ({ ...(await db.command(command)), ...about }),
  collection: (name) => ({
    aggregate: (stages) =>
      db.collection(name).aggregate(unknown.test(JSON.stringify(stages)) ? [{ $unknown: {} }] : stages),
  }),
});

it.each([
  ["MongoDB", db, []],
  ["sharded 6.0", posing({ msg: "isdbgrid", version: "6.0.1" }), []],
  ["sharded 5.0", posing({ msg: "isdbgrid", version: "5.0.9" }), ["cannot join into a sharded collection"]],
  ["DocumentDB", posing({}, /\$facet|\$unionWith/), ["lacks $facet, $unionWith."]],
])("says what does not work on %s", async (_, server, details) => {
  expect(await checkFeatures("Data", server, "orders")).toMatchObject(
    details.map((detail) => ({ state: "warning", detail: expect.stringContaining(detail) })),
  );
});

it("knows Atlas by its address, with no connection", () => {
  expect([isAtlas(new MongoClient("mongodb://shard.example.mongodb.net").db()), isAtlas(db)]).toEqual([
    true,
    false,
  ]);
});

it.each([
  [
    "user is not allowed to do action [find] on [app.costs]",
    "The database user is not allowed to read that.",
  ],
  ["Pipeline length greater than 50 not supported", "MongoDB refused the query: Pipeline length"],
])("tells Atlas's refusals apart: %s", async (message, told) => {
  await expect(plainly(() => Promise.reject(new MongoServerError({ code: 8000, message })))).rejects.toThrow(
    told,
  );
});
