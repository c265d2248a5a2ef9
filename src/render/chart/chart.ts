import type { Piscina } from "piscina";
import type { ChartSpec } from "../../results/table.js";
import { type ChartTable, hasChart, obstacleOf } from "../plot/plan.js";
import type { Obstacle } from "../plot/plot.js";
import type { ChartJob, Picture } from "./chart.worker.js";

const IDLE_MS = 5 * 60_000;
const TIME_LIMIT_MS = 60_000;

/** Checking this many rows takes a few milliseconds. */
const ROWS_CHECKED_HERE = 1_000;

let pool: Promise<Piscina> | undefined;

/** Why the chart that a table asks for cannot be drawn. A table with no rows needs no mending. */
export async function chartObstacle(table: ChartTable & { chart?: ChartSpec }): Promise<string | undefined> {
  if (!table.chart || !hasChart(table)) return undefined;
  const job = { table, request: table.chart };
  return table.rows.length <= ROWS_CHECKED_HERE ? obstacleOf(job) : inThread("obstacleOf", job);
}

/**
 * Draws in a thread, so that a crowd of charts does not stall the bot.
 * `fontPath` is a font for the scripts that the bundled one lacks, such as Chinese and Japanese.
 */
export async function drawChart(
  table: ChartTable,
  request: ChartSpec | undefined,
  { title, fontPath }: { title: string; fontPath?: string },
): Promise<{ png: Buffer; key?: string | undefined } | Obstacle> {
  const job: ChartJob = { table, request, title, fontPath };
  const drawn = await inThread<Picture | Obstacle>("default", job);
  return "png" in drawn ? { ...drawn, png: Buffer.from(drawn.png) } : drawn;
}

/** Calls one of the worker's exports. */
async function inThread<Result>(name: string, job: object): Promise<Result> {
  const threads = await (pool ??= startPool());
  return threads.run(job, { name, signal: AbortSignal.timeout(TIME_LIMIT_MS) }) as Promise<Result>;
}

async function startPool(): Promise<Piscina> {
  const { Piscina } = await import("piscina");
  const isBuilt = import.meta.url.endsWith(".js");
  return new Piscina({
    filename: new URL(isBuilt ? "./chart.worker.js" : "./chart.worker.ts", import.meta.url).href,
    // The parent's flags may not suit a thread. Run from source, it needs a TypeScript loader of its own.
    execArgv: isBuilt
      ? []
      : [
          "--import",
          `data:text/javascript,import{register}from"${import.meta.resolve("tsx/esm/api")}";register()`,
        ],
    minThreads: 0,
    // The canvas shares its fonts across threads, and one thread leaves the other cores to questions.
    maxThreads: 1,
    idleTimeout: IDLE_MS,
    recordTiming: false,
    // By default the thread blocks between jobs. Its event loop then never runs, and never frees a canvas.
    atomics: "disabled",
  });
}
