import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { recordOf } from "../../src/memory/file-format.js";
import { recordsToTrain } from "../../src/memory/files/note-lists.js";
import { train } from "../../src/memory/files/train.js";
import { openMemory } from "../../src/memory/memory.js";
import { FORMAT } from "../../src/store/format.js";
import { startScheduling } from "../chat/schedules-support.js";
import { FROM_MODEL, startChat } from "../memory/support.js";
import { entriesIn, FORMAT_2, idsOf, restoreMessages, restoreRelease } from "./restore.js";

const read = (file) => readFileSync(new URL(file, import.meta.url), "utf8");
const definitions = read("format-2-definitions.yml");
/** The data that the store was written over. A watch knows its rows by their ids. */
const ORDERS = [
  { _id: 1, status: "open", country: "FR", total: 10, placedAt: new Date("2026-01-05") },
  { _id: 2, status: "open", country: "DE", total: 25, placedAt: new Date("2026-02-05") },
  { _id: 3, status: "shipped", country: "FR", total: 40, placedAt: new Date("2026-03-05") },
];
const VERIFIED = [
  "Which orders are open?",
  "How many orders came from FR?",
  "How many orders came from DE?",
  "How many large orders are there?",
  "What does each country spend at a time?",
  "revenue by country",
];

it("opens a released store whole, with its badges, its votes to come and its schedules", async () => {
  const { chat, model, state, db, orders, restart, vote, fire } = await startScheduling({
    data: { orders: ORDERS },
  });
  await state.dropDatabase();
  // The bot is running, and would fire a schedule that is due.
  const notDue = FORMAT_2.schedules.documents.map((each) => ({ ...each, nextRunAt: new Date("2100-01-01") }));
  await restoreRelease(state, { ...FORMAT_2, schedules: { ...FORMAT_2.schedules, documents: notDue } });
  await state
    .collection<any>("revisions")
    .updateOne({ _id: "database" }, { $set: { name: db.databaseName } });
  restoreMessages(chat, FORMAT_2);
  // A program that opens memory by itself has no definitions, and must not cost the badges.
  await openMemory(state);
  await restart({ definitions });

  for (const name of ["memory", "turns", "schedules"]) {
    const upgraded = await state.collection(name).find({ format: FORMAT }).toArray();
    expect(idsOf(upgraded).sort()).toEqual(idsOf(FORMAT_2[name].documents).sort());
  }
  const unvoted = FORMAT_2.turns.documents.find(({ question }) => question === "How often did we sell?");
  await vote(chat.byId.get(unvoted.posted.ids[0]), "up");
  for (const question of [...VERIFIED, unvoted.question])
    expect([question, (await chat.ask(question)).text]).toEqual([
      question,
      expect.stringContaining("Verified by"),
    ]);

  expect(await fire()).toEqual([expect.stringMatching(/^Scheduled[^]*\$50\.00[^]*Verified/)]);
  await orders.insertOne({ status: "open", country: "DE", total: 20, placedAt: new Date("2026-03-06") });
  expect((await fire()).sort()).toEqual([
    expect.stringMatching(/^Alert[^]*DE is \$45\.00[^]*Verified/),
    expect.stringMatching(/^Scheduled/),
    expect.stringMatching(/^Watch[^]*1 new, 2 still open[^]*Verified/),
  ]);
  expect(model.requests).toEqual([]);

  await restart({ definitions: definitions.replace("$gte: 20", "$gte: 30") });
  expect((await chat.ask("How many large orders are there?")).text).toContain("before a definition");
});

it("imports a released export whole, with its badges", async () => {
  const { core, ask } = await startChat({ definitions });
  const text = read("format-2-export.jsonl");

  expect(await train(core, recordsToTrain("export.jsonl", text))).toMatchObject({
    problems: [],
    warnings: [],
  });

  const records = [];
  for await (const entry of core.memory.all()) records.push(JSON.parse(JSON.stringify(recordOf(entry))));
  expect(records).toMatchObject(
    entriesIn(text).map(({ format: _format, meaning: _meaning, ...kept }) => kept),
  );
  for (const question of VERIFIED) expect({ question, ...(await ask(question)) }).toHaveProperty("verified");
  expect((await ask("How many orders lately?")).text).toBe(FROM_MODEL);
});
