import { expect, it } from "vitest";
import { isTooDeep } from "../src/base/nesting.js";
import { recordsIn } from "../src/base/records.js";
import { readConfig } from "../src/config.js";
import { parseDefinitions } from "../src/definitions/parse.js";
import { scratchFile, startMango } from "./support/bot.js";
import { calls } from "./support/model.js";

const nested = (levels, open = '{"a":', close = "}") => `${open.repeat(levels)}1${close.repeat(levels)}`;
const DEEP = nested(20_000);
const LIMIT = /nested (too deeply: the limit is|more than) \d+ levels/i;

it.each([
  [nested(100), false],
  [nested(101), true],
  [nested(101, "[", "]"), true],
  [JSON.stringify({ filter: nested(100) }), true],
  [JSON.stringify({ text: "[".repeat(500) }), false],
])("draws the line at 100 levels: case %#", (json, expected) => {
  expect(isTooDeep(JSON.parse(json))).toBe(expected);
});

it("refuses deep arguments of any tool, as values or as text, and from the model", async () => {
  const definitions = { metrics: { orders: { collection: "orders", value: { $sum: 1 } } } };
  const { core, chat, model } = await startMango({ definitions });
  for (const { name } of core.tools.list()) {
    for (const filter of [JSON.parse(DEEP), DEEP])
      expect((await core.tools.execute(name, { metrics: ["orders"], filter })).error).toMatch(LIMIT);
  }
  model.script(calls(["run_mql", { filter: JSON.parse(nested(500)) }]));
  expect((await chat.ask("Go deep")).text).toMatch(LIMIT);
});

it("refuses a deep record, and keeps the others", () => {
  for (const text of [`${DEEP}\n{"b":1}`, `[${DEEP},\n{"b":1}]`]) {
    expect(recordsIn(text)).toEqual([
      { line: 1, problem: expect.stringMatching(LIMIT) },
      { line: 2, value: { b: 1 } },
    ]);
  }
});

it.each([DEEP, DEEP.slice(0, -1)])("refuses a deep MANGO_CONFIG, closed or not: case %#", async (json) => {
  await expect(readConfig({ MANGO_CONFIG: await scratchFile("config.json", json) })).rejects.toThrow(LIMIT);
});

it.each([DEEP, `${"- ".repeat(20_000)}a`, `a:\n${"- ".repeat(20_000)}a\nb: 1`])(
  "refuses deep definitions: case %#",
  (text) => {
    expect(() => parseDefinitions(text)).toThrow(LIMIT);
  },
);
