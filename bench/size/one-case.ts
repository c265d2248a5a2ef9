// One case in a process of its own, so that its memory is its own. It prints a `Measured` as JSON.
import { monitorEventLoopDelay } from "node:perf_hooks";
import { type Document, MongoClient } from "mongodb";
import { parseDefinitions } from "../../src/definitions/parse.js";
import { metricTools } from "../../src/metrics/tools.js";
import { Database } from "../../src/mongo/database.js";
import { mongoTools } from "../../src/mongo/tools/tools.js";
import { ToolRegistry } from "../../src/tools/registry.js";
import { interleave, median, sum, timed } from "../support/timing.js";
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
  const result = await tools.execute(chosen.input.operation ? "run_mql" : "query_metrics", chosen.input, {
    turn,
  });
  if (!result.success) throw new Error(result.error);
  return (result.data as Document).rows;
}

async function byHand(engine: string): Promise<Document[]> {
  const use = (internalQueryFrameworkControl: string): Promise<unknown> =>
    db.admin().command({ setParameter: 1, internalQueryFrameworkControl });
  await use(engine);
  const pipeline = Array.isArray(chosen.byHand) ? chosen.byHand : await chosen.byHand(db);
  return db
    .collection(chosen.collection)
    .aggregate(pipeline)
    .toArray()
    .finally(() => use("trySbeRestricted"));
}

// The first answer also takes samples, so its memory is the most that one can need.
await db.command({ ping: 1 });
const before = process.memoryUsage.rss();
const rows = await ask();
const growthMb = (process.resourceUsage().maxRSS * 1024 - before) / 2 ** 20;

const expected = sum((await byHand("trySbeRestricted")).map(({ figure }) => figure));
const given = sum(rows.map((row) => row[chosen.column ?? ""]));
if (chosen.column && !(Math.abs(given - expected) <= Math.abs(expected) * 1e-9))
  throw new Error(`Mango gives ${given}, and the hand-written pipeline ${expected}.`);

await db.collection("system.profile").drop();
await db.command({ profile: 2 });
const stalls: number[] = [];
const watched = async (): Promise<number> => {
  const delays = monitorEventLoopDelay({ resolution: 1 });
  delays.enable();
  const ms = await timed(ask);
  stalls.push(delays.max / 1e6);
  delays.disable();
  return ms;
};
await watched().finally(() => db.command({ profile: 0 }));
const reads = await db
  .collection("system.profile")
  .find({ docsExamined: { $gt: 0 } })
  .toArray();

const times = await interleave(
  {
    mango: watched,
    usual: () => timed(() => byHand("trySbeRestricted")),
    classic: () => timed(() => byHand("forceClassicEngine")),
  },
  { rounds: Number(rounds), warmUp: 0 },
);
const measured: Measured = {
  ms: median(times.mango),
  byHandMs: Math.min(median(times.usual), median(times.classic)),
  growthMb,
  stallMs: median(stalls),
  examined: sum(reads.map(({ docsExamined }) => docsExamined)),
  plans: [...new Set(reads.map(({ ns, planSummary }) => `${ns.split(".")[1]} ${planSummary}`))],
};
console.log(JSON.stringify(measured));
await database.close();
await client.close();
