import { expect, it } from "vitest";
import { recordOf } from "../../src/memory/file-format.js";
import { recordsToTrain } from "../../src/memory/files/note-lists.js";
import { train } from "../../src/memory/files/train.js";
import { showsCount } from "../support/model.js";
import { FROM_MODEL, startChat } from "./support.js";

const NOTES = ["Logo: an account, of any size", "Churn: no order for 90 days"];
const saved = (question, filter, collection = "orders") => ({
  question,
  tool_name: "run_mql",
  tool_args: { operation: "count", collection, filter },
});
const imports = (core, values) =>
  train(
    core,
    values.map((value, index) => ({ line: index + 1, value })),
  );
async function exported({ memory }) {
  const records = [];
  for await (const entry of memory.all()) records.push(JSON.parse(JSON.stringify(recordOf(entry))));
  return records;
}

it.each([
  [
    "a.md",
    "# Terms\n\nOur words:\n\n- **Logo**: an account,\n  of any size\n* Churn: no order for 90 days\n",
  ],
  ["a.md", "---\ntitle: x\n---\n## Logo\nan account,\nof any size\n\n## Churn\n\nno order for 90 days"],
  [
    "a.md",
    "| Term | Meaning |\n|---|---|\n| Logo | an account, of any size |\n| Churn | no order for 90 days |",
  ],
  ["a.txt", "Logo: an account, of any size\r\n\r\nChurn: no order for 90 days\r\n"],
  ["a.txt", "1. Logo: an account, of any size\n2) Churn: no order for 90 days"],
  ["a.csv", 'term,meaning\nLogo,"an account, of any size"\nChurn,no order for 90 days'],
  [
    "a.CSV",
    "Glossary;\r\n;\r\nDefinition;Term\r\nan account, of any size; Logo \r\nno order for 90 days;Churn",
  ],
  ["a.csv", "Logo,an account, of any size\nChurn,no order for 90 days"],
  ["a.tsv", "Logo\tan account, of any size\nChurn\tno order for 90 days"],
  ["a.txt", NOTES.map((text) => JSON.stringify({ text })).join("\n")],
])("reads notes from %s holding %j", (name, text) => {
  expect(recordsToTrain(name, text).map((record) => record["value"].text)).toEqual(NOTES);
});

it("reads a single object, and names a row with no meaning", () => {
  expect(recordsToTrain("a.json", '\n{\n  "text": "One"\n}')).toEqual([{ line: 2, value: { text: "One" } }]);
  expect(recordsToTrain("a.csv", "term,meaning\nLogo,\n")).toEqual([
    { line: 2, problem: expect.any(String) },
  ]);
});

it("warns of what does not exist, and of two answers to one question", async () => {
  const { core } = await startChat();
  const { read, warnings } = await imports(core, [
    saved("Typo?", {}, "odrers"),
    saved("Gone?", { colour: "red" }),
    saved("Twice?", {}),
    saved("Twice?", { status: "open" }),
  ]);
  expect(read).toBe(4);
  expect(warnings.map(({ line, problem }) => `${line} ${problem}`)).toEqual([
    expect.stringMatching(/^1 .*odrers/),
    expect.stringMatching(/^2 .*orders\.colour/),
    expect.stringMatching(/^3 .*differs/),
    expect.stringMatching(/^4 .*differs/),
  ]);
});

it("replaces an edited entry of an export, and no longer credits its voters", async () => {
  const { core, ask, teach, command } = await startChat();
  await command("remember Lunch is at noon");
  await teach("How many are due?", [showsCount("orders", { status: "open" })]);
  const edited = JSON.parse(
    JSON.stringify(await exported(core))
      .replace('"open"', '"shipped"')
      .replace("noon", "one"),
  );
  expect(await imports(core, edited)).toMatchObject({ changed: 2, warnings: [] });
  expect(await imports(core, edited)).toMatchObject({ changed: 0 });
  expect(JSON.stringify(await exported(core))).not.toMatch(/"open"|noon/);
  expect(await ask("How many are due?")).toMatchObject({ tables: [{ rows: [[1]] }], verified: { by: [] } });
});

it("gives an example of format 1 slots, and a baseline at its first replay", async () => {
  const { core, db, ask } = await startChat();
  await db.collection("orders").insertOne({ total: 40 });
  const at = new Date().toISOString();
  const old = (question, input) => ({
    format: 1,
    kind: "example",
    scope: "shared",
    question,
    earlier: [],
    calls: [{ tool: "run_mql", input: { collection: "orders", ...input } }],
    reads: [],
    learnedAt: at,
    votes: [{ user: "slack:U1", vote: "up", on: "turn", at }],
  });
  await imports(core, [
    old("The largest?", { operation: "find", sort: { total: -1 }, limit: 1 }),
    old("Open orders?", { operation: "count", filter: { status: "open" } }),
    old("Void orders now?", { operation: "count", filter: { status: "void" } }),
  ]);
  for (let times = 0; times < 2; times++) {
    const reply = await ask("The largest?");
    expect(reply).toMatchObject({
      text: expect.stringContaining("not verified while it draws a warning"),
      tables: [{ warnings: [expect.any(String)] }],
    });
    expect(reply.verified).toBeUndefined();
  }
  expect(await ask("Shipped orders?")).toMatchObject({ verified: {}, tables: [{ rows: [[1]] }] });
  expect((await ask("Void orders now?")).text).toBe(FROM_MODEL);
});
