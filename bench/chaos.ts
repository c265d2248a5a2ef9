// Asks, clicks and watches through two replicas while killing them: npx tsx bench/chaos.ts [--on discord] [--questions N] [--replica-set]
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { MongoClient } from "mongodb";
import { MongoMemoryReplSet } from "mongodb-memory-server-core";
import { findMongod } from "../src/store/mongod-binary.js";
import type { Seen } from "../test/adapters/chat-server.js";
import { kill, startFleet } from "../test/replicas/fleet.js";
import { questionOf, resultsOf, says, showsCount, startModel } from "../test/support/model.js";
import { clickThrough, watchCrossings } from "./support/chaos-extras.js";
import { startMongod } from "./support/data.js";

const PER_THREAD = 5;
/** Shorter than an answer, so that each question of a thread has to wait for the one before. */
const TYPING_MS = 500;
const MODEL_MS = 400;
const KILL_EVERY_MS = 4_000;
const TAKEOVER_LIMIT_MS = 30_000;
const GIVE_UP_MS = 180_000;

const { values: flags } = parseArgs({
  options: {
    on: { type: "string", default: "slack" },
    questions: { type: "string", default: "1000" },
    "replica-set": { type: "boolean", default: false },
  },
});
const threadCount = Math.ceil(Number(flags.questions) / PER_THREAD);
const askingMs = threadCount * (flags.on === "slack" ? 500 : 1000);

async function startDatabases() {
  if (!flags["replica-set"]) {
    const mongod = await startMongod();
    return { uriOf: (name: string) => mongod.uri + name, stop: () => mongod.stop() };
  }
  const set = await MongoMemoryReplSet.create({
    binary: { systemBinary: await findMongod(console.error) },
    instanceOpts: [1, 2, 3].map(() => ({ launchTimeout: 60_000 })),
    replSet: { count: 3, storageEngine: "wiredTiger" },
  });
  return { uriOf: (name: string) => set.getUri(name), stop: () => set.stop() };
}

const databases = await startDatabases();
const state = await MongoClient.connect(databases.uriOf("state"));
const fleet = await startFleet({
  on: flags.on,
  dataUri: databases.uriOf("data"),
  stateUri: databases.uriOf("state"),
});
const { chat } = fleet;

/** For each question that a model is working on, which replica asked. */
const answering = new Map<string, number>();
/** For each question whose answer was cut short, the kills of the replicas that have held it since. */
const suffered = new Map<string, number[]>();
const killTimes: number[] = [];
const takeovers: { ms: number; sinceFirstMs: number }[] = [];

function noteResumed(question: string): void {
  const kills = suffered.get(question);
  if (!kills) return;
  const now = performance.now();
  takeovers.push({ ms: now - Math.max(...kills), sinceFirstMs: now - kills[0] });
  suffered.delete(question);
}

/** The questions that this process has locked. A lock is marked with its holder's pid. */
async function lockedBy(pid: number | undefined): Promise<string[]> {
  const held = { lastModifiedBy: new RegExp(`:${pid}:`), lockedAt: { $ne: null } };
  return state.db().collection("jobs").distinct("data.message.text", held);
}

// Each replica has a model of its own, which shows whose turns a kill interrupts.
const seats = await Promise.all(
  [0, 1].map(async (seat) => {
    const model = await startModel({ record: false });
    model.always(async (request) => {
      const question = questionOf(request);
      noteResumed(question);
      answering.set(question, seat);
      await sleep(MODEL_MS);
      if (resultsOf(request).length === 0) return showsCount("orders");
      answering.delete(question);
      return says(`Answer to ${question}.`);
    });
    return { model, replica: await fleet.replica(model.env) };
  }),
);

async function converse(thread: number): Promise<Seen[]> {
  await sleep((thread / threadCount) * askingMs);
  const questions: Seen[] = [];
  for (let place = 0; place < PER_THREAD; place++) {
    const question = chat.mention(`question ${thread}-${place}`, { thread: questions[0] });
    questions.push(question);
    // One duplicate at once, one during the answer, and one long after it.
    for (const delay of [0, MODEL_MS, 20_000]) setTimeout(() => chat.redeliver(question), delay).unref();
    await sleep(TYPING_MS);
  }
  return questions;
}

async function killInTurn(until: number): Promise<void> {
  while (performance.now() < until) {
    await sleep(KILL_EVERY_MS * (0.5 + Math.random()));
    const seat = killTimes.length % seats.length;
    const killedAt = performance.now();
    killTimes.push(killedAt);
    await kill(seats[seat].replica);
    for (const [question, holder] of answering) {
      if (holder !== seat) continue;
      suffered.set(question, [killedAt]);
      answering.delete(question);
    }
    for (const question of await lockedBy(seats[seat].replica.child.pid)) {
      const kills = suffered.get(question);
      if (kills && !kills.includes(killedAt)) kills.push(killedAt);
    }
    seats[seat].replica = await fleet.replica(seats[seat].model.env);
  }
}

async function stepDownMidway(): Promise<string> {
  await sleep(askingMs / 2);
  const admin = state.db("admin");
  const primary = async (): Promise<string> => (await admin.command({ hello: 1 })).primary;
  const before = await primary();
  await admin.command({ replSetStepDown: 60 });
  return `${before} to ${await primary()}`;
}

const seconds = (ms: number): number => Number((ms / 1000).toFixed(1));
const isFinal = (text: string): boolean => !text.includes("⏳");
const isGivenUp = ({ text }: Seen): boolean => text.includes("interrupted 3 times");

/** A failure reply does not name its question, so it stands for any one that has no answer. */
function faultsIn(questions: Seen[], thread: number) {
  const replies = chat.replies(questions[0]);
  const places = replies.map(({ text }) => new RegExp(`Answer to question ${thread}-(\\d+)`).exec(text)?.[1]);
  const answered = new Set(places.filter((place) => place !== undefined));
  const gaveUp = replies.filter(isGivenUp).length;
  const finishedAt = replies.map(({ history, times }) => times[history.findIndex(isFinal)]);
  const isMisplaced = (place: string | undefined, index: number): boolean =>
    (place !== undefined && Number(place) !== index) || finishedAt[index] < finishedAt[index - 1];
  return {
    lost: Math.max(0, questions.length - answered.size - gaveUp),
    doubled: Math.max(0, replies.length - questions.length),
    outOfOrder: places.filter(isMisplaced).length,
    gaveUp,
  };
}

try {
  const data = await MongoClient.connect(databases.uriOf("data"));
  const crossings = await watchCrossings(chat, data.db(), state.db());
  const until = performance.now() + askingMs;
  const [threads, , stepDown, clicks, alerts] = await Promise.all([
    Promise.all(Array.from({ length: threadCount }, (_, thread) => converse(thread))),
    killInTurn(until),
    flags["replica-set"] ? stepDownMidway() : undefined,
    clickThrough(chat, state.db(), until),
    crossings.flipUntil(until),
  ]);
  await data.close();
  // The last duplicates are still to come.
  await sleep(21_000);
  const deadline = performance.now() + GIVE_UP_MS;
  const jobs = state.db().collection("jobs");
  while (performance.now() < deadline && (await jobs.countDocuments()) > 0) await sleep(500);

  const faults = threads.map(faultsIn);
  const [lost, doubled, outOfOrder, gaveUp] = (["lost", "doubled", "outOfOrder", "gaveUp"] as const).map(
    (kind) => faults.reduce((sum, each) => sum + each[kind], 0),
  );
  const [slowest = { ms: 0 }] = takeovers.toSorted((a, b) => b.ms - a.ms);
  const extras = { clicks: await clicks.faults(), alerts: alerts.faults() };
  console.table(extras);
  console.table({
    platform: flags.on,
    questions: threads.flat().length,
    kills: killTimes.length,
    ...(stepDown && { "primary moved from": stepDown }),
    lost,
    doubled,
    "out of order": outOfOrder,
    "failed after three tries": gaveUp,
    "takeovers in mid-answer": takeovers.length,
    "slowest takeover, from its last kill (s)": seconds(slowest.ms),
    "slowest takeover, from its first kill (s)": seconds(
      Math.max(0, ...takeovers.map((each) => each.sinceFirstMs)),
    ),
  });
  for (const [thread, each] of faults.entries()) {
    if (each.lost + each.doubled + each.outOfOrder === 0) continue;
    console.error(chat.replies(threads[thread][0]).map(({ text }) => text.slice(0, 80)));
  }
  const isProven =
    Object.values(extras).every((each) => each.made > 0 && each.lost + each.doubled === 0) &&
    takeovers.length > 0 &&
    slowest.ms < TAKEOVER_LIMIT_MS &&
    lost + doubled + outOfOrder === 0;
  if (!isProven) process.exitCode = 1;
} finally {
  await fleet.stop();
  for (const { model } of seats) model.stop();
  await state.close();
  await databases.stop();
}
