// Measures the memory of one process over many turns: npx tsx bench/soak.ts [--turns N]
import { parseArgs } from "node:util";
import type { Seen } from "../test/adapters/chat-server.js";
import { startFleet } from "../test/replicas/fleet.js";
import { questionOf, resultsOf, says, shows, showsCount } from "../test/support/model.js";
import { startMongod } from "./support/data.js";

const PER_THREAD = 4;
const THREADS_AT_ONCE = 50;
const PEOPLE = 200;
const CHART_EVERY = 50;
/** The first is the warm-up. */
const STAGES = 5;
const FLAT = 1.1;
/** Loaded into the process, so that what it reports is free of garbage. */
const PROBE = `let reading = 0;
process.on("SIGUSR2", () => {
  gc();
  console.log(JSON.stringify(process.memoryUsage()) + " is reading " + ++reading);
});`;

const { values: flags } = parseArgs({ options: { turns: { type: "string", default: "10000" } } });
const mongod = await startMongod();
const fleet = await startFleet({ on: "slack", dataUri: `${mongod.uri}data`, stateUri: `${mongod.uri}state` });
const { chat, model } = fleet;

const byStatus = {
  operation: "aggregate",
  collection: "orders",
  pipeline: [{ $group: { _id: "$status", orders: { $sum: 1 } } }],
};
model.always((request) => {
  if (resultsOf(request).length > 0) return says("Done.");
  const question = questionOf(request);
  return question.includes("chart")
    ? shows(byStatus, { chart: { kind: "bar", x: "_id", y: ["orders"] } })
    : showsCount("orders");
});

let asked = 0;
let answered = 0;
const threads: Seen[] = [];

async function converseUntil(total: number): Promise<void> {
  while (asked < total) {
    const user = `U${asked % PEOPLE}`;
    let thread: Seen | undefined;
    for (let place = 0; place < PER_THREAD && asked < total; place++) {
      const text = `${++asked % CHART_EVERY === 0 ? "chart" : "count"} ${asked}`;
      const question = chat.mention(text, { user, thread });
      thread ??= question;
      if ((await chat.answerTo(question, 120_000)).text.includes("Done.")) answered++;
    }
    if (thread) threads.push(thread);
  }
}

try {
  const replica = await fleet.replica({
    NODE_OPTIONS: `--expose-gc --import data:text/javascript,${encodeURIComponent(PROBE)}`,
  });
  const readings: { turns: number; heapMB: number; residentMB: number }[] = [];
  for (let stage = 1; stage <= STAGES; stage++) {
    const total = (Number(flags.turns) * stage) / STAGES;
    await Promise.all(Array.from({ length: THREADS_AT_ONCE }, () => converseUntil(total)));
    replica.child.kill("SIGUSR2");
    await replica.printed(`is reading ${stage}`);
    const { heapUsed, rss } = JSON.parse(replica.stdout.match(/{.*}/g)?.at(-1) ?? "");
    readings.push({
      turns: asked,
      heapMB: Math.round(heapUsed / 1e5) / 10,
      residentMB: Math.round(rss / 1e6),
    });
  }
  const [heap, resident] = (["heapMB", "residentMB"] as const).map(
    (kind) => readings[STAGES - 1][kind] / readings[0][kind],
  );
  const charts = threads.flatMap((thread) => chat.files(thread)).length;
  console.table(readings);
  console.log(`${answered} of ${asked} answered, with ${charts} charts`);
  console.log(`End over warm-up: heap ${heap.toFixed(2)}, resident ${resident.toFixed(2)}`);
  if (answered < asked || heap > FLAT) process.exitCode = 1;
} finally {
  await fleet.stop();
  await mongod.stop();
}
