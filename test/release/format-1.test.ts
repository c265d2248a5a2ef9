import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, it } from "vitest";
import { FORMAT } from "../../src/store/format.js";
import { scratchFolder, startMango } from "../support/bot.js";
import { callMango } from "../support/command.js";
import { says } from "../support/model.js";
import { freshDb, uriOf } from "../support/mongo.js";
import { entriesIn, FORMAT_1, idsOf, restoreMessages, restoreRelease } from "./restore.js";

const EXPORT = fileURLToPath(new URL("format-1-export.jsonl", import.meta.url));
const turnAbout = (words) => FORMAT_1.turns.documents.find(({ question }) => question.includes(words));

it("opens a released store from two replicas at once, and goes on where it stopped", async () => {
  const { chat, model, db, replica, restart } = await startMango();
  const state = await freshDb();
  await restoreRelease(state, FORMAT_1);
  const schedules = state.collection<any>("schedules");
  await schedules.updateMany({}, { $set: { nextRunAt: new Date("2100-01-01") } });
  await state.collection("jobs").updateMany({}, { $set: { lockedAt: new Date(0) } });
  restoreMessages(chat, FORMAT_1);
  model.script(says("We have orders."));
  const env = { MANGO_STATE_URI: uriOf(state) };
  await Promise.all([restart({ env }), replica({ env })]);
  const idle = () => expect.poll(() => state.collection("jobs").countDocuments()).toBe(0);

  await chat.until(() =>
    chat.byId.get(turnAbout("What data").posted.ids[0]).text.includes("We have orders."),
  );
  for (const name of ["memory", "turns", "schedules"]) {
    expect(idsOf(await state.collection(name).find({ format: FORMAT }).toArray())).toEqual(
      expect.arrayContaining(idsOf(FORMAT_1[name].documents)),
    );
  }
  expect(JSON.stringify(model.requests[0])).toContain("A large sale");
  expect(JSON.stringify(model.requests[0])).not.toContain("Lunch");
  expect(await chat.command("memory", { channel: chat.channels.private })).toContain("Lunch is at noon.");
  expect((await chat.ask("How many orders came from FR?")).text).toMatch(/\b2\b[^]*Verified/);

  model.script(says("None is late."), says("And two from France."));
  expect((await chat.ask("How many orders are late?")).text).toContain("None is late.");
  const unvoted = chat.byId.get(turnAbout("Germany").posted.ids[0]);
  await chat.ask("And France?", { thread: unvoted });
  expect(JSON.stringify(model.requests.at(-1))).toContain("One came from Germany.");
  chat.react(unvoted, "up");
  await chat.until(() => unvoted.text.includes("Saved to memory"));
  expect((await chat.ask(turnAbout("Germany").question)).text).toContain("Verified");

  let days = 0;
  const fire = async (kind) => {
    await schedules.updateOne({ kind }, { $set: { nextRunAt: new Date(Date.now() - ++days * 86_400_000) } });
    await expect.poll(async () => (await schedules.findOne({ kind })).nextRunAt > new Date()).toBe(true);
    await idle();
    return chat.posts().map(({ text }) => text);
  };
  expect(await fire("watch")).toEqual([]);
  await db.collection("orders").insertOne({ status: "open", country: "NO", total: 77 });
  expect(await fire("watch")).toEqual([expect.stringContaining("77")]);
  expect((await fire("report"))[1]).toContain("How many orders came from FR?");
  expect(model.requests).toHaveLength(3);
});

it("imports a released export whole, with the same ids and votes", async () => {
  const { chat, model, env } = await startMango();
  const options = { env, cwd: await scratchFolder() };

  expect(await callMango(["train", EXPORT], options)).toMatchObject({ status: 0 });

  const kept = entriesIn(readFileSync(EXPORT, "utf8")).map(
    ({ format: _format, obstacle: _obstacle, ...entry }) => entry,
  );
  expect(entriesIn((await callMango(["export"], options)).stdout)).toMatchObject(kept);
  expect((await chat.ask("Which orders are open?")).text).toMatch(/DE[^]*Verified/);
  model.script(says("That depends on what lately means."));
  expect((await chat.ask("How many orders lately?")).text).toContain("That depends");
});
