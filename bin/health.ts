import { once } from "node:events";
import { createServer } from "node:http";
import type { Db } from "mongodb";
import { collectDefaultMetrics, Counter, Gauge, Histogram, register } from "prom-client";
import { MangoError, messageOf } from "../src/base/errors.js";
import { inTime } from "../src/base/work/abortable.js";
import type { Platform } from "../src/chat/port/platform.js";
import type { Bot } from "../src/chat/serving/bot.js";
import type { Turn } from "../src/chat/turns/turns.js";
import type { OpenCore } from "../src/mango.js";
import { FORMAT } from "../src/store/format.js";

const PING_MS = 2_000;

export interface Health {
  /** The bot, while it takes questions. */
  watch(bot: Bot | undefined): void;
  count: (turn: Turn) => void;
}

type Page = [status: number, type: string, body: string];

/** Serves /healthz, /readyz and /metrics for as long as the process lives. */
export async function serveHealth(port: number, core: OpenCore, platforms: Platform[]): Promise<Health> {
  let bot: Bot | undefined;
  const count = defineMetrics(() => bot);

  // Callers share one write, so that a flood of requests is not a flood of writes.
  let writing: Promise<boolean> | undefined;
  const takesWrites = (): Promise<boolean> =>
    (writing ??= writesTo(core.state).finally(() => (writing = undefined)));

  async function readiness(): Promise<Page> {
    const [data, state] = await Promise.all([answers(core.data), takesWrites()]);
    const connections = Object.fromEntries(
      platforms.map((platform) => [platform.name, platform.isConnected()]),
    );
    const faults = platforms.flatMap((platform) => platform.fault() ?? []);
    const checks = { serving: bot !== undefined, data, state, ...connections };
    const body = JSON.stringify({ ...checks, ...(faults.length > 0 && { faults }) });
    return [Object.values(checks).every(Boolean) ? 200 : 503, "application/json", body];
  }

  async function pageAt(path: string | undefined): Promise<Page> {
    if (path === "/healthz") return [200, "text/plain", "ok"];
    if (path === "/readyz") return readiness();
    if (path === "/metrics") return [200, register.contentType, await register.metrics()];
    return [404, "text/plain", "Not found"];
  }

  const server = createServer((request, response) => {
    void pageAt(request.url?.split("?")[0]).then(([status, type, body]) => {
      response.writeHead(status, { "content-type": type }).end(body);
    });
  });
  await once(server.listen(port), "listening").catch((error: unknown) => {
    throw new MangoError(`Cannot serve MANGO_HEALTH_PORT (${messageOf(error)}).`);
  });
  return { watch: (serving) => (bot = serving), count };
}

function answers(db: Db): Promise<boolean> {
  return succeeds(db.command({ ping: 1 }, { readPreference: "nearest" }));
}

/** A database that is locked, or whose disk is full, still answers a ping. */
function writesTo(state: Db): Promise<boolean> {
  const update = { $set: { format: FORMAT, checkedAt: new Date() } };
  const revisions = state.collection<{ _id: string }>("revisions");
  return succeeds(revisions.updateOne({ _id: "readiness" }, update, { upsert: true, maxTimeMS: PING_MS }));
}

function succeeds(check: Promise<unknown>): Promise<boolean> {
  return inTime(check, PING_MS).then(
    () => true,
    () => false,
  );
}

function defineMetrics(servingBot: () => Bot | undefined): (turn: Turn) => void {
  collectDefaultMetrics();
  const turns = new Counter({
    name: "mango_turns_total",
    help: "Finished turns.",
    labelNames: ["platform", "status", "source"],
  });
  const seconds = new Histogram({
    name: "mango_turn_seconds",
    help: "Time from a question to its finished reply.",
    buckets: [0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 300],
  });
  const calls = new Counter({ name: "mango_model_calls_total", help: "Model calls." });
  const tokens = new Counter({
    name: "mango_tokens_total",
    help: "Tokens. Input includes cached.",
    labelNames: ["kind"],
  });
  const takeovers = new Counter({
    name: "mango_takeovers_total",
    help: "Turns that were finished after an interruption.",
  });
  new Gauge({
    name: "mango_backlog",
    help: "Turns that are waiting or running, in all replicas.",
    async collect() {
      this.set(
        (await servingBot()
          ?.backlog()
          .catch(() => undefined)) ?? Number.NaN,
      );
    },
  });

  return ({ platform, outcome, durationMs = 0, attempt }) => {
    if (!outcome) return;
    turns.inc({ platform, status: outcome.reply.status, source: outcome.source });
    seconds.observe(Math.max(0, durationMs) / 1000);
    calls.inc(outcome.modelCalls);
    for (const kind of ["input", "cached", "output"] as const) tokens.inc({ kind }, outcome.tokens[kind]);
    if (attempt > 1) takeovers.inc();
  };
}
