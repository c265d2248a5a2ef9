import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, it } from "vitest";
import { scratchFolder } from "../support/bot.js";
import { callMango } from "../support/command.js";
import { freshDb, uriOf } from "../support/mongo.js";

const orders = [
  { status: "paid", total: 10, note: "a", at: new Date("2026-01-31"), paidAt: new Date("2026-02-02") },
  { status: "cancelled", total: 5, note: "b", at: new Date("2026-01-05"), paidAt: new Date("2026-01-05") },
];
const metrics = (time) => `metrics:
  revenue: { collection: orders, value: { $sum: $total } }
  largest: { collection: orders, value: { $max: $total } }
  paid: { collection: orders, filter: { status: paid }, value: { $sum: 1 }, time: ${time} }
`;
const DEFAULT =
  "collections: { orders: { defaults: { kept: { filter: { status: { $ne: cancelled } } } } } }\n";

it("lists the figures that a change of definitions moves, and fails once a verified question is broken", async () => {
  const [cwd, db, state] = await Promise.all([
    scratchFolder(),
    freshDb({ orders, people: [{ region: "NA" }] }),
    freshDb(),
  ]);
  const example = {
    question: "How many orders have a note?",
    tool_name: "run_mql",
    tool_args: { operation: "count", collection: "orders", filter: { note: { $exists: true } } },
  };
  const files = {
    "old.yml": metrics("at"),
    "mango.yml": DEFAULT + metrics("paidAt"),
    "examples.jsonl": JSON.stringify(example),
    "access.json": JSON.stringify({ channels: { C1: { rows: { people: { region: "NA" } } } } }),
  };
  for (const [name, text] of Object.entries(files)) await writeFile(join(cwd, name), text);
  const env = { MONGODB_URI: uriOf(db), MANGO_STATE_URI: uriOf(state), MANGO_CONFIG: "access.json" };
  await callMango(["train", "examples.jsonl"], { cwd, env });

  const reviewed = await callMango(["check", "--against", "old.yml"], { cwd, env });
  expect(reviewed.stdout).toContain(
    'Policy of channel C1: No row filter reaches these, so they are hidden: orders. To show them whole, add to its "rows": "orders": {}',
  );
  expect(reviewed.stdout).toContain("3 metrics, 1 verified question, 0 watches: all ran, 2 warnings.");
  expect(reviewed.stdout).toContain(
    "Policy of channel C1: Its limits do not hold in the DMs of its members.",
  );
  expect(reviewed.stdout.split("(before → now):\n")[1].trim().split(/\n +/)).toEqual([
    "metric revenue: revenue 15 → revenue 10",
    'metric paid by month: period "2026-01-01", paid 1 → period "2026-02-01", paid 1',
    'question "How many orders have a note?": count 2 → count 1',
  ]);
  expect(reviewed.status).toBe(0);

  expect(reviewed.stderr).toContain("[2/7] metric revenue");

  await writeFile(join(cwd, "mango.yml"), metrics("piadAt"));
  await db.collection("orders").updateMany({}, { $rename: { note: "remark" } });
  const failed = await callMango(["check", "--all"], { cwd, env });
  expect(failed.stdout).toContain(
    'orders.piadAt: No document has this field. Did you mean "paidAt"? (mango.yml, line 4)',
  );
  expect(failed).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/Broken +question "How many.*orders\.note/),
  });
});
