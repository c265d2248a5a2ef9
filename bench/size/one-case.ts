// One case in a process of its own, so that its memory is its own. It prints a `Measured` as JSON.
import { monitorEventLoopDelay } from "node:perf_hooks";
import { type Document, MongoClient } from "mongodb";
import { parseDefinitions } from "../../src/definitions/parse.js";
import { metricTools } from "../../src/metrics/tools.js";
import { Database } from "../../src/mongo/database.js";
import { serverCode, TIMED_OUT } from "../../src/mongo/driver/failure.js";
import { mongoTools } from "../../src/mongo/tools/tools.js";
import { ToolRegistry } from "../../src/tools/registry.js";
import { sum, timed } from "../support/timing.js";
import { type Case, CASES, definitionsOf, NOW } from "./cases.js";

export interface Measured {
  ms: number;
  byHandMs: number;
  growthMb: number;
  stallMs: number;
  /** By the server, in all of one answer's queries. */
  examined: number;
  plans: string[];
}

const [CLASSIC, USUAL] = ["forceClassicEngine", "trySbeRestricted"];
const [uri = "", name, place, rounds] = process.argv.slice(2);
const chosen = CASES[Number(place)] as Case;
const client = await MongoClient.connect(uri);
const db = client.db(name);
// Under a second name the same database is read as another, so the data is stored only once.
const others = new Map(chosen.isAcross ? [["crm", db]] : []);
const database = new Database(db, { others, definitions: parseDefinitions(definitionsOf(chosen)) });
const tools = new ToolRegistry().addMany([...mongoTools(database), ...metricTools(database)]);
const filtered = [
  { collections: "*accounts", filter: chosen.rows ?? {} },
  { collections: "*", filter: {} },
];
const turn = { id: "bench", now: NOW, hide: chosen.rows ? { rows: filtered } : {} };

async function ask(): Promise<Document[]> {
  const tool = chosen.input.operation ? "run_mql" : "query_metrics";
  const [result] = await Promise.all(
    Array.from({ length: chosen.askers ?? 1 }, () => tools.execute(tool, chosen.input, { turn })),
  );
  if (!result?.success) throw new Error(result?.error);
  return (result.data as Document).rows;
}

let expected = NaN;
/** Its time on one of the server's two engines, or Infinity if that is over `mostMs`. */
async function byHand(engine: string, mostMs = 0): Promise<number> {
  const use = (internalQueryFrameworkControl: string): Promise<unknown> =>
    db.admin().command({ setParameter: 1, internalQueryFrameworkControl });
  await use(engine);
  return timed(async () => {
    const pipeline = Array.isArray(chosen.byHand) ? chosen.byHand : await chosen.byHand(db);
    const rows = await db
      .collection(chosen.collection)
      .aggregate(pipeline, { maxTimeMS: Math.ceil(mostMs) })
      .toArray();
    expected = sum(rows.map(({ figure }) => figure));
  })
    .catch((error: unknown) => (serverCode(error) === TIMED_OUT ? Infinity : Promise.reject(error)))
    .finally(() => use(USUAL));
}

// The first answer also takes samples, so its memory is the most that one can need.
const before = process.memoryUsage.rss();
const given = sum((await ask()).map((row) => row[chosen.column ?? ""]));
const growthMb = (process.resourceUsage().maxRSS * 1024 - before) / 2 ** 20;

const answers: { ms: number; stallMs: number }[] = [];
const handTimes: number[] = [];
let engine = CLASSIC;
await db.collection("system.profile").drop();
for (let round = 0; round < Number(rounds); round++) {
  const delays = monitorEventLoopDelay({ resolution: 1 });
  if (round === 0) await db.command({ profile: 2 });
  delays.enable();
  const ms = await timed(ask).finally(() => db.command({ profile: 0 }));
  delays.disable();
  answers.push({ ms, stallMs: delays.max / 1e6 });
  handTimes.push(await byHand(engine));
  if (round > 0) continue;
  const [classic = 0] = handTimes;
  const usual = await byHand(USUAL, classic);
  if (usual < classic) [engine, handTimes[0]] = [USUAL, usual];
}
if (chosen.column && !(Math.abs(given - expected) <= Math.abs(expected) * 1e-9))
  throw new Error(`Mango gives ${given}, and the hand-written pipeline ${expected}.`);

const reads = await db
  .collection("system.profile")
  .find({ docsExamined: { $gt: 0 } })
  .toArray();
const measured: Measured = {
  ms: Math.min(...answers.map(({ ms }) => ms)),
  byHandMs: Math.min(...handTimes),
  growthMb,
  stallMs: Math.min(...answers.map(({ stallMs }) => stallMs)),
  examined: sum(reads.map(({ docsExamined }) => docsExamined)),
  plans: [...new Set(reads.map(({ ns, planSummary }) => `${ns.split(".")[1]} ${planSummary}`))],
};
console.log(JSON.stringify(measured));
await database.close();
await client.close();
