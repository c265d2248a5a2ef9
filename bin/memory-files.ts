import { writeFile } from "node:fs/promises";
import { harmless } from "../adapters/terminal/draw.js";
import { MangoError, messageOf } from "../src/base/errors.js";
import { MAX_FILE_MB, readText } from "../src/base/records.js";
import { recordOf } from "../src/memory/file-format.js";
import { recordsToTrain } from "../src/memory/files/note-lists.js";
import { train, type Training } from "../src/memory/files/train.js";
import { loadConfig, say, withCore } from "./setup.js";

const PROBLEMS_LISTED = 100;

export async function trainFrom(...given: (string | undefined)[]): Promise<void> {
  const [file, ...others] = new Set(given.filter((each) => each !== undefined));
  if (!file || others.length > 0) throw new MangoError("Name one file to import: mango train FILE");
  const records = recordsToTrain(file, await readText(file));
  const config = await loadConfig();

  await withCore(config, { withoutModel: true }, async (core) => {
    const onProgress = (done: number, total: number): void => say(`Imported ${done} of ${total}…`);
    const { read, changed, unverified, problems, warnings } = await train(core, records, onProgress);
    list(file, problems, "bad entries");
    list(
      file,
      warnings.map(({ line, problem }) => ({ line, problem: `warning: ${problem}` })),
      "warnings",
    );

    const target = config.settings.MONGODB_URI ? "" : " into the sample's memory (MONGODB_URI is not set)";
    console.log(
      `Imported ${read} ${read === 1 ? "entry" : "entries"}${target}: ${changed} new or changed, ${unverified} unverified, ${problems.length} skipped.`,
    );
    if (problems.length > 0) process.exitCode = 1;
  });
}

function list(file: string, remarks: Training["problems"], what: string): void {
  for (const { line, problem } of remarks.slice(0, PROBLEMS_LISTED))
    say(harmless(`${file}, line ${line}: ${problem}`));
  if (remarks.length > PROBLEMS_LISTED) say(`And ${remarks.length - PROBLEMS_LISTED} more ${what}.`);
}

export async function exportTo(file: string | undefined): Promise<void> {
  await withCore(await loadConfig(), { withoutModel: true }, async ({ memory }) => {
    // Read whole before the file is opened, so that a failure cannot replace a good export with half of one.
    const lines: string[] = [];
    for await (const entry of memory.all()) lines.push(`${JSON.stringify(recordOf(entry))}\n`);
    const text = lines.join("");
    if (Buffer.byteLength(text) > MAX_FILE_MB * 2 ** 20) {
      say(
        `This export is over the ${MAX_FILE_MB} MB that mango train reads, so split it by lines to import it.`,
      );
    }
    if (!file) return void process.stdout.write(text);
    await writeFile(file, text, { mode: 0o600 }).catch((error: unknown) => {
      throw new MangoError(`Cannot write ${file}: ${messageOf(error)}.`);
    });
    say(`Exported ${lines.length} entries to ${file}.`);
  });
}
