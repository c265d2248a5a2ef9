import { expect, it } from "vitest";
import { kill } from "../replicas/fleet.js";
import { testFleet } from "../replicas/support.js";
import { scratchFile } from "../support/bot.js";

it("posts a crossing once when its process is killed between the post and its record", async () => {
  const { chat, replica, survivor, turns, jobs } = await testFleet();
  const metrics = { sold: { collection: "orders", value: { $sum: 1 } } };
  const env = { MANGO_DEFINITIONS: await scratchFile("mango.yml", { metrics }) };
  const first = await replica(env);
  const [id] = /[\da-f]{8}/.exec(await chat.command("watch monthly 1 9am sold if above 1"));
  // The service emits this before it answers the request.
  chat.on("change", (message) => message?.topLevel && void kill(first));
  await chat.command(`run ${id}`);
  await first.exited;
  expect(await turns.findOne()).not.toHaveProperty("posted");

  await survivor(env);
  await expect.poll(() => jobs.countDocuments()).toBe(0);
  await chat.command(`run ${id}`);
  await expect.poll(() => turns.countDocuments({ finishedAt: { $exists: true } })).toBe(2);
  expect(chat.posts().map(({ text }) => text)).toEqual([expect.stringContaining("is 2, above 1")]);
});
