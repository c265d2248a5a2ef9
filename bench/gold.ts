// Runs every gold query of a data folder through run_mql: npx tsx bench/gold.ts DATA_FOLDER
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { BSON, type Document } from "mongodb";
import { Database } from "../src/mongo/database.js";
import { mongoTools } from "../src/mongo/tools/tools.js";
import { ToolRegistry } from "../src/tools/registry.js";
import { jsonLines, loadFolder, startMongod } from "./support/data.js";

interface Question {
  id: string;
  db: string;
  request: Document;
  rows: Document[];
  ordered: boolean;
}

/** Keys in order, and doubles to 12 digits, since a sum depends on the order of its terms. */
function canonical(value: unknown): string {
  if (typeof value === "number") return value.toPrecision(12);
  if (Array.isArray(value)) return `[${value.map(canonical).join()}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const entries = Object.entries(value).map(([key, item]) => `${key}:${canonical(item)}`);
  return `{${entries.sort().join()}}`;
}

/** The server gives the members of a set in no fixed order. */
function withSortedArrays(value: unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => canonical(withSortedArrays(item))).sort();
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withSortedArrays(item)]));
}

function matches(rows: Document[], { request, rows: gold, ordered }: Question): boolean {
  const hasSets = /\$addToSet|\$set[A-Z]/.test(JSON.stringify(request));
  const [ours, theirs] = [BSON.EJSON.serialize(rows) as Document[], gold].map((some) => {
    const texts = some.map((row) => canonical(hasSets ? withSortedArrays(row) : row));
    return (ordered ? texts : texts.sort()).join("\n");
  });
  return ours === theirs;
}

const folder = process.argv[2];
if (!folder) throw new Error("Give the data folder, which holds questions.jsonl and dbs/.");
const questions = jsonLines<Question>(await readFile(join(folder, "questions.jsonl"), "utf8"));
const mongod = await startMongod();
let right = 0;
let warned = 0;
try {
  for (const name of new Set(questions.map(({ db }) => db))) {
    const db = mongod.client.db(name);
    await loadFolder(db, join(folder, "dbs", name));
    const tools = new ToolRegistry().addMany(mongoTools(new Database(db, { hide: { secrets: false } })));
    for (const question of questions.filter((other) => other.db === name)) {
      const { data, error } = await tools.execute("run_mql", question.request);
      if (data && matches(data.rows, question)) right++;
      else console.log(`WRONG ${question.id}: ${error ?? "other rows"}`);
      if (!data?.warnings.length) continue;
      warned++;
      console.log(`warned ${question.id}: ${data.warnings.join(" ")}`);
    }
  }
} finally {
  await mongod.stop();
}
console.log(`${right} of ${questions.length} gold queries gave their gold rows; ${warned} drew a warning.`);
process.exitCode = right === questions.length ? 0 : 1;
