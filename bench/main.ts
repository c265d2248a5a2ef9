// npm run bench -- [DATA_FOLDER] [--only name,name] [--peer]
import { resolve } from "node:path";
import { Command, InvalidArgumentError } from "commander";
import { messageOf } from "../src/base/errors.js";
import { allDatabases } from "./measures/all-databases.js";
import { charts } from "./measures/charts.js";
import { check } from "./measures/check.js";
import { crowd } from "./measures/crowd.js";
import { defaults } from "./measures/defaults.js";
import { firstRequest } from "./measures/first-request.js";
import { flood } from "./measures/flood.js";
import { footprint } from "./measures/footprint.js";
import { joinedFields } from "./measures/joined-fields.js";
import { joins } from "./measures/joins.js";
import { largeDatabase } from "./measures/large-database.js";
import { largeTurn } from "./measures/large-turn.js";
import { latency } from "./measures/latency.js";
import { lists } from "./measures/lists.js";
import { modelCalls } from "./measures/model-calls.js";
import { patterns } from "./measures/patterns.js";
import { peer } from "./measures/peer.js";
import { queries } from "./measures/queries.js";
import { reading } from "./measures/reading.js";
import { records } from "./measures/records.js";
import { retrieval } from "./measures/retrieval.js";
import { scorecard } from "./measures/scorecard.js";
import { unusual } from "./measures/unusual.js";
import { openDataset } from "./support/dataset.js";
import { type Figure, TABLE_HEAD, tableRow } from "./support/figures.js";
import { PEER } from "./support/peer.js";
import { Rig } from "./support/rig.js";

const MEASURES: Record<string, (rig: Rig) => Promise<Figure[]>> = {
  "model-calls": modelCalls,
  "first-request": firstRequest,
  queries,
  crowd,
  latency,
  footprint,
  "all-databases": allDatabases,
  "large-database": largeDatabase,
  "large-turn": largeTurn,
  retrieval,
  reading,
  records,
  charts,
  lists,
  check,
  unusual,
  scorecard,
  joins,
  "joined-fields": joinedFields,
  defaults,
  patterns,
  flood,
};

function parseNames(list: string): string[] {
  const names = list.split(",");
  if (names.every((name) => Object.hasOwn(MEASURES, name))) return names;
  throw new InvalidArgumentError(`The measures are ${Object.keys(MEASURES).join(", ")}.`);
}

const program = new Command("npm run bench --")
  .argument("[folder]", "a data folder; by default the generated sample")
  .option("--only <names>", "the measures to run, separated by commas", parseNames, Object.keys(MEASURES))
  .option("--peer", `also install ${PEER} into a temporary folder and measure it`)
  .parse();
const flags = program.opts<{ only: string[]; peer?: true }>();
const [folder] = program.args;
const dataset = await openDataset(folder && resolve(folder)).catch((error: unknown) =>
  program.error(`Cannot read the data folder: ${messageOf(error)}`),
);

// The library reads the environment and `.env`, and a developer's own settings would change the figures.
for (const name of Object.keys(process.env)) if (/^(MANGO|ANTHROPIC)_/.test(name)) delete process.env[name];
process.chdir(import.meta.dirname);

const chosen = Object.entries(MEASURES).filter(([name]) => flags.only.includes(name));
if (flags.peer) chosen.push(["peer", peer]);
console.log(TABLE_HEAD);
for (const [name, measure] of chosen) {
  const figures = await Rig.run(dataset, measure).catch((error: unknown): Figure[] => {
    console.error(error);
    process.exitCode = 1;
    return [{ measure: name, figure: `**failed**: ${messageOf(error).split("\n")[0]}` }];
  });
  for (const figure of figures) console.log(tableRow(figure));
}
