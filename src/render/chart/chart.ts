import type { Piscina } from "piscina";
import type { ChartJob, Picture } from "./chart.worker.js";
import type { ChartRequest, ChartTable } from "./plan.js";
import type { Obstacle } from "./plot.js";

const IDLE_MS = 5 * 60_000;
const TIME_LIMIT_MS = 60_000;

let pool: Promise<Piscina<ChartJob, Picture | Obstacle>> | undefined;

/**
 * Draws in a thread, so that a crowd of charts does not stall the bot.
 * `fontPath` is a font for the scripts that the bundled one lacks, such as Chinese and Japanese.
 */
export async function drawChart(
  table: ChartTable,
  request: ChartRequest,
  { title, fontPath }: { title: string; fontPath?: string },
): Promise<{ png: Buffer; key?: string | undefined } | Obstacle> {
  const threads = await (pool ??= startPool());
  const drawn = await threads.run(
    { table, request, title, fontPath },
    { signal: AbortSignal.timeout(TIME_LIMIT_MS) },
  );
  return "png" in drawn ? { ...drawn, png: Buffer.from(drawn.png) } : drawn;
}

async function startPool(): Promise<Piscina<ChartJob, Picture | Obstacle>> {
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
  });
}
