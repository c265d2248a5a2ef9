import { Collection } from "mongodb";
import { expect, it, onTestFinished, vi } from "vitest";
import { agendaOn } from "../../src/chat/serving/jobs/agenda.js";
import { Pool } from "../../src/chat/serving/jobs/pool.js";
import { gate } from "../support/bot.js";
import { freshDb } from "../support/mongo.js";

it("takes over hundreds of lapsed jobs in one write, and leaves those whose lease holds", async () => {
  const job = (lockedAt) => ({ name: "burst", type: "normal", priority: 0, nextRunAt: null, lockedAt });
  const jobs = [job(new Date()), ...Array.from({ length: 200 }, () => job(new Date(0)))];
  const agenda = agendaOn(await freshDb({ jobs }), ["burst"], 60_000);
  const writes = vi.spyOn(Collection.prototype, "updateMany");
  onTestFinished(() => agenda.stop().then(() => writes.mockRestore()));
  const done = [];
  agenda.define("burst", async ({ attrs }) => void done.push(attrs._id), { concurrency: 1000 });

  await agenda.start();

  await expect.poll(() => done.length).toBe(200);
  expect(new Set(done)).toEqual(new Set(jobs.slice(1).map((each) => String(each["_id"]))));
  const locked = await Promise.all(writes.mock.results.map(({ value }) => value));
  expect(locked.map(({ modifiedCount }) => modifiedCount).filter(Boolean)).toEqual([200]);
});

it("gives a free place to an interrupted turn before those that waited longer", async () => {
  const [pool, first, order] = [new Pool(1), gate(), []];
  const runs = [
    pool.run(first.hold(undefined)),
    ...["new", "newer", "interrupted"].map((name) =>
      pool.run(async () => order.push(name), { isUrgent: name === "interrupted" }),
    ),
  ];
  expect(order).toEqual([]);
  first.open();
  await Promise.all(runs);
  expect(order).toEqual(["interrupted", "new", "newer"]);
});
