import { describe, expect, it } from "vitest";
import { readText, recordsIn } from "../src/base/records.js";
import { scratchFile } from "./support/bot.js";

const entries = [{ text: 'a "quoted" ], {', nested: [{ entries: [1] }] }, { text: "é" }];
const read = async (content) => recordsIn(await readText(await scratchFile("file", content)));

describe.each([
  ["JSON Lines", entries.map((entry) => JSON.stringify(entry)).join("\n")],
  ["an array", JSON.stringify(entries, null, 2)],
  ["an object with entries", JSON.stringify({ version: 1, entries, count: 2 }, null, 2)],
])("%s", (_, text) => {
  it.each([text, `\uFEFF\r\n${text.replaceAll("\n", "\r\n\r\n")}\r\n`])(
    "gives the same records as people save it",
    async (saved) => {
      expect((await read(saved)).map((record) => record["value"])).toEqual(entries);
    },
  );
});

it.each(["oops", "http://a.no", "/* 1"])(
  "keeps an array's good elements, and names the line of %s",
  (bad) => {
    expect(recordsIn(`[\n{"a": 1},\n{"a": ${bad}},\n{"a": 3}\n]`)).toMatchObject([
      { line: 2, value: { a: 1 } },
      { line: 3, problem: expect.stringContaining("not valid JSON") },
      { line: 4, value: { a: 3 } },
    ]);
  },
);

it.each(['[{"a": 1}, {"a"', '[{"a": 1}', '[{"a": 1}]\n[{"a": 2}]'])(
  "reports what it could not read of %s",
  (text) => {
    expect(recordsIn(text).at(-1)).toHaveProperty("problem");
  },
);

it.each([
  [Buffer.from('{"text": "a"}\r\n{"text": "é"}', "latin1"), "line 2 has a byte that is not UTF-8"],
  [Buffer.from('\uFEFF{"text": "é"}', "utf16le"), "UTF-16"],
  [Buffer.from('{"text": "e"}', "utf16le"), "UTF-16"],
])("refuses bytes that are not UTF-8, with the cause: %#", async (bytes, cause) => {
  await expect(read(bytes)).rejects.toThrow(cause);
});
