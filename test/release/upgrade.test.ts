import { expect, it } from "vitest";
import { FORMAT } from "../../src/store/format.js";
import { upgrade } from "../../src/store/upgrade.js";
import { freshDb } from "../support/mongo.js";

// Applied twice, it would show.
const steps = [
  { to: 2, stages: [{ $set: { size: { $add: ["$old", 1] } } }, { $unset: "old" }], dropIndexes: ["old_1"] },
];

it("upgrades each document once, when replicas start together after one was killed half-way", async () => {
  const stored = Array.from({ length: 500 }, (_, _id) =>
    _id < 100 ? { _id, format: 2, size: _id + 1 } : { _id, format: 1, old: _id },
  );
  const things = (await freshDb({ things: stored })).collection<any>("things");
  await things.createIndex({ old: 1 });

  await Promise.all([1, 2, 3].map(() => upgrade(things, steps)));

  expect(await things.find().sort({ _id: 1 }).toArray()).toEqual(
    stored.map(({ _id }) => ({ _id, format: FORMAT, size: _id + 1 })),
  );
  expect(await things.indexExists("old_1")).toBe(false);
});

it("changes nothing in a collection that a newer Mango has written to", async () => {
  const things = (await freshDb({ things: [{ format: 1, old: 1 }, { format: FORMAT + 1 }] })).collection<any>(
    "things",
  );

  await expect(upgrade(things, steps)).rejects.toThrow("written by a newer Mango");
  expect(await things.countDocuments({ format: 1, old: 1 })).toBe(1);
});
