// npx tsx bench/everyday.ts MONGODB_URI QUESTIONS.jsonl [DEFINITIONS]
// Asks each question with no model. A line is {id, question}, with `follows` for a follow-up to another id.
import { readFile } from "node:fs/promises";
import { createMango } from "mango-bot";
import { jsonLines, startMongod } from "./support/data.js";

const [mongodbUri, file = "", definitionsFile = `${import.meta.dirname}/support/market.yml`] =
  process.argv.slice(2);
const questions = jsonLines<{ id: number; question: string; follows?: number }>(await readFile(file, "utf8"));
const state = await startMongod();
try {
  const mango = await createMango({
    mongodbUri,
    stateUri: `${state.uri}state`,
    definitionsFile,
    anthropicApiKey: "",
  });
  let answered = 0;
  for (const { id, question, follows = id } of questions) {
    const { status, tables, text } = await mango.ask(question, { thread: String(follows) });
    if (status === "answered") answered++;
    const titles = tables.map(({ title, rowCount }) => `${title} (${rowCount} rows)`).join("; ");
    console.log([id, status, question, titles || text.replaceAll(/\s+/g, " ").slice(0, 200)].join("\t"));
  }
  console.log(`${answered} of ${questions.length} need no model.`);
  await mango.close();
} finally {
  await state.stop();
}
