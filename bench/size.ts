// npx tsx bench/size.ts FOLDER_OR_URI [--percent 10,100] [--only words] [--rounds 3] [--plans]
import { execFile } from "node:child_process";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { Command } from "commander";
import { MongoClient } from "mongodb";
import { CASES } from "./size/cases.js";
import { fillOnce } from "./size/data.js";
import type { Measured } from "./size/one-case.js";
import { startMongod } from "./support/data.js";
import { millis, times, whole } from "./support/figures.js";

const program = new Command("npx tsx bench/size.ts")
  .argument(
    "<place>",
    "a folder in which the generated data is kept, or the URI of a server that may be filled",
  )
  .option("--percent <sizes>", "of the full size, separated by commas", "10,100")
  .option("--only <pattern>", "the cases whose names match", "")
  .option("--rounds <count>", "how many times each side is timed", "3")
  .option("--plans", "also print how the server read each collection")
  .parse();
const flags = program.opts<{ percent: string; only: string; rounds: string; plans?: true }>();
const [place = ""] = program.args;
const isFolder = !place.startsWith("mongodb://");
if (isFolder) await mkdir(place, { recursive: true });
const server = isFolder ? await startMongod(place) : undefined;
const uri = server?.uri ?? place;

const percents = flags.percent.split(",").map(Number);
const client = await MongoClient.connect(uri);
for (const percent of percents) await fillOnce(client.db(`size_${percent}`), percent / 100);
await client.close();

console.log(
  "| Case | Time | Over by hand | Target | Over the smallest size | Growth | Stall | Documents read |",
);
console.log("|---|---|---|---|---|---|---|---|");
for (const [at, { name, target }] of CASES.entries()) {
  if (!new RegExp(flags.only, "i").test(name)) continue;
  try {
    const all: Measured[] = [];
    for (const percent of percents) {
      const script = [
        join(import.meta.dirname, "size/one-case.ts"),
        uri,
        `size_${percent}`,
        `${at}`,
        flags.rounds,
      ];
      all.push(
        JSON.parse((await promisify(execFile)(process.execPath, [...process.execArgv, ...script])).stdout),
      );
    }
    const { ms, byHandMs, growthMb, stallMs, examined, plans } = all.at(-1) as Measured;
    const verdict = target ? `${target}x${ms / byHandMs > target ? ", **missed**" : ""}` : "";
    const scaling = all.length > 1 ? times(ms / (all[0] as Measured).ms) : "";
    const cells = [
      name,
      millis(ms),
      times(ms / byHandMs),
      verdict,
      scaling,
      `${whole(growthMb)} MB`,
      millis(stallMs),
      whole(examined),
    ];
    console.log(`| ${[...cells, ...(flags.plans ? [plans.join("; ")] : [])].join(" | ")} |`);
  } catch (error) {
    console.log(
      `| ${name} | **failed**: ${/^\w*Error: (.*)/m.exec((error as { stderr: string }).stderr)?.[1]} |`,
    );
    process.exitCode = 1;
  }
}
await server?.stop();
