import { expect, it } from "vitest";
import { accessesIn } from "../../src/mongo/driver/explained.js";
import { freshDb } from "../support/mongo.js";

const people = (await freshDb({ people: [{ email: "ann@a.no" }] })).collection("people");
await people.createIndex({ email: 1 });

it.each([
  [{ $regex: "ann", $options: "i" }, Infinity],
  [{ $ne: null }, Infinity],
  [{ $nin: ["a", "b"] }, Infinity],
  [{ $regex: "^ann" }, 0],
  [{ $gte: "m" }, 0],
  [null, 0],
])("knows how much of its index %j reads", async (email, scanned) => {
  const { chosen } = accessesIn(await people.find({ email }).explain("queryPlanner"));
  expect(chosen).toEqual([{ scanned, indexes: ["email_1"] }]);
});
