import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { startWorld } from "../support/bot.js";
import { calls, says, shows } from "../support/model.js";
import { askAgent, useTools } from "./program.js";

it("compiles a program of the first release against today's types", async () => {
  const program = fileURLToPath(new URL("program.ts", import.meta.url));
  const flags = "--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --types node".split(" ");
  const { stdout } = await promisify(execFile)("npx", ["tsc", ...flags, program]).catch((error) => error);
  expect(stdout).toBe("");
});

it("runs it, and gives it what that release gave", async () => {
  const { db, state, model, env } = await startWorld();
  const pipeline = [{ $group: { _id: "$country", orders: { $sum: 1 } } }, { $sort: { _id: 1 } }];
  model.script(
    calls(["get_weather", { city: "Oslo" }]),
    shows(
      { operation: "aggregate", collection: "orders", pipeline },
      { chart: { kind: "bar", x: "_id", y: ["orders"] } },
    ),
    says("France leads."),
  );

  expect(await askAgent({ settings: env }, "Who leads?")).toEqual({
    status: "answered",
    text: "France leads.",
    thread: "one",
    columns: ["_id", "orders"],
    rows: [
      ["DE", 1],
      ["FR", 2],
    ],
    numeric: [false, true],
    notes: [],
    query: expect.stringMatching(/^db\.orders\.aggregate/),
    rowCount: 2,
    truncated: false,
    files: ["chart"],
    hadProgress: true,
  });
  expect(await useTools(db, state)).toMatchObject({
    note: "Lunch is at noon.",
    counted: {
      rows: [{ count: 0 }],
      warnings: [expect.stringContaining('Did you mean "open"')],
    },
    listed: { total: 1, names: ["orders"] },
    searched: { names: ["orders"] },
    described: {
      fields: ["_id", "country", "placedAt", "status"].map((path) => ({ path, frequency: 1 })),
      indexes: [{ name: "_id_" }],
    },
    stats: { collections: [{ name: "orders", count: 3 }], total: 1 },
    inspected: { values: [{ value: "open", count: 2 }], distinct: 2 },
    examples: { examples: [] },
    proposed: { text: "Tea is at four." },
    refused: "It needs a turn.",
    others: ["MangoError", "ToolResult", "WebFetch", "WebSearch", "web_fetch", "web_search"],
  });
});
