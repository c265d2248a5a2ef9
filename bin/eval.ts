import { harmless } from "../adapters/terminal/draw.js";
import { MangoError } from "../src/base/errors.js";
import { readText, recordsIn } from "../src/base/records.js";
import { evaluate, type Trial } from "../src/eval/evaluate.js";
import type { Table } from "../src/render/table/table.js";
import { shorten } from "../src/render/table/text-table.js";
import { loadConfig, say, type ToolFlags, withCore } from "./setup.js";

const PREVIEW_ROWS = 5;
const PREVIEW_WIDTH = 300;
const PROGRESS_EVERY = 10;

export async function evaluateFile(
  file: string,
  flags: ToolFlags & { memory?: boolean; min?: string },
): Promise<void> {
  const least = leastOf(flags.min);
  const records = recordsIn(await readText(file));
  if (records.length === 0) throw new MangoError(`${file} has no questions.`);

  await withCore(await loadConfig(), flags, async (core) => {
    if (!core.model && !flags.memory && core.database.definitions.metrics.size === 0)
      throw new MangoError("mango eval needs a model: set ANTHROPIC_API_KEY.");
    const totals = {
      asked: 0,
      correct: 0,
      near: 0,
      wrong: 0,
      bad: 0,
      calls: 0,
      input: 0,
      cached: 0,
      output: 0,
    };
    for await (const trial of evaluate(core, records, flags.memory ?? false)) {
      if ("problem" in trial) {
        say(harmless(`${file}, line ${trial.line}: ${trial.problem}`));
        process.exitCode = 1;
        totals.bad++;
        continue;
      }
      totals[trial.verdict]++;
      if (trial.verdict !== "correct") console.log(harmless(missOf(trial)));
      totals.calls += trial.outcome.modelCalls;
      for (const kind of ["input", "cached", "output"] as const) totals[kind] += trial.outcome.tokens[kind];
      if (++totals.asked % PROGRESS_EVERY === 0) say(`Asked ${totals.asked} of ${records.length}…`);
    }
    const { asked, correct, near, wrong, bad, calls, input, cached, output } = totals;
    const skipped = records.length - asked - bad;
    if (skipped > 0)
      say(`Left out ${skipped} entries that are not verified questions which stand on their own.`);
    if (asked + bad === 0) throw new MangoError(`${file} has no questions.`);
    const percent = (100 * correct) / (asked || 1);
    console.log(`Accuracy: ${correct} of ${asked} (${Number(percent.toFixed(1))}%)`);
    if (near > 0) console.log(`Near misses: ${near}; wrong: ${wrong}`);
    console.log(`Model calls: ${calls}`);
    console.log(`Tokens: ${input} in (${cached} of them cached), ${output} out`);
    if (percent < least) throw new MangoError(`The accuracy is below the minimum of ${least}%.`);
  });
}

function leastOf(min = "0"): number {
  const least = Number(min.replace(/%$/, "") || Number.NaN);
  if (least >= 0 && least <= 100) return least;
  throw new MangoError(`--min takes a percentage from 0 to 100, not "${min}".`);
}

function missOf({ line, question, verdict, expected, outcome: { reply } }: Trial): string {
  const got = reply.status === "failed" || reply.tables.length === 0 ? [`  Reply:    ${reply.text}`] : [];
  const tables = reply.tables.flatMap((table) => [
    `  Got:      ${preview(table)}`,
    `  Query:    ${table.query?.replaceAll(/\n\s*/g, " ")}`,
  ]);
  return [
    `${verdict === "near" ? "Near miss" : "Miss"}, line ${line}: ${question}`,
    ...expected.map((table) => `  Expected: ${preview(table)}`),
    ...got,
    ...tables,
    "",
  ].join("\n");
}

function preview({ rows }: Table): string {
  const first = shorten(JSON.stringify(rows.slice(0, PREVIEW_ROWS)), PREVIEW_WIDTH);
  return rows.length > PREVIEW_ROWS ? `${first} of ${rows.length} rows` : first;
}
