import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import type { Platform } from "../port/platform.js";
import type { Turn } from "../turns/turns.js";
import { ChatInbox } from "./inbox.js";
import { Queue } from "./queue.js";
import type { ServingServices } from "./services.js";
import { openThreads } from "../turns/threads.js";
import { type Desk, scheduleJob, type TurnJob } from "./turn-job.js";
import { runTurn } from "./lifecycle.js";

/** Under the 30 seconds that Kubernetes waits before it kills. */
const DRAIN_MS = 25_000;
const SCHEDULE_POLL_MS = 1_000;

export interface Bot {
  /** Turns that are waiting or running, in all replicas. */
  backlog(): Promise<number>;
  /** Stops listening and lets running turns finish. Another process takes over those that do not. */
  stop(): Promise<void>;
}

/** Serves the platforms from the shared queue. */
export async function startBot(
  services: ServingServices,
  platforms: Platform[],
  onTurn?: (turn: Turn) => void,
): Promise<Bot> {
  const { logger, access } = services;
  const names = platforms.map(({ name }) => name);
  const abandoned = new AbortController();
  setMaxListeners(0, abandoned.signal);
  const shared = {
    services,
    threads: await openThreads(services.state, () => services.turns.expiry()),
    whenFree: pLimit(access.limits.concurrentTurns),
    signal: abandoned.signal,
    onFinished(turn: Turn): void {
      logger.info(summaryOf(turn), "Turn finished");
      onTurn?.(turn);
    },
  };
  const desks = new Map(
    platforms.map((platform): [string, Desk] => [platform.name, { ...shared, platform }]),
  );

  const queue = new Queue<TurnJob>(services.state, {
    platforms: names,
    leaseMs: access.limits.takeoverSeconds * 1000,
    work: (job) => runTurn(desks.get(job.platform) as Desk, job),
    logger,
  });
  await queue.prepare();

  const inboxes = [...desks.values()].map((desk) => ({
    desk,
    inbox: new ChatInbox(desk, (job) => queue.add(job)),
  }));
  const starts = await Promise.allSettled(inboxes.map(({ desk, inbox }) => desk.platform.start(inbox)));
  const refused = starts.find((start) => start.status === "rejected");
  if (refused) {
    await Promise.allSettled(platforms.map((platform) => platform.stop()));
    throw refused.reason;
  }
  await queue.start();

  const stopping = new AbortController();
  const firing = fireSchedules(services, names, queue, stopping.signal);
  return {
    backlog: () => queue.size(),
    async stop() {
      stopping.abort();
      await Promise.allSettled(platforms.map((platform) => platform.stopListening()));
      await Promise.all([firing, ...inboxes.map(({ inbox }) => inbox.settled())]);
      await queue.drain(DRAIN_MS);
      abandoned.abort();
      await Promise.allSettled(platforms.map((platform) => platform.stop()));
    },
  };
}

async function fireSchedules(
  services: ServingServices,
  platforms: string[],
  queue: Queue<TurnJob>,
  signal: AbortSignal,
): Promise<void> {
  while (!signal.aborted) {
    await services.schedules
      .fireDue(platforms, (schedule) => queue.addUnlessBusy(scheduleJob(schedule)))
      .catch((error: unknown) => services.logger.warn({ err: error }, "Could not look for due schedules"));
    await sleep(SCHEDULE_POLL_MS, undefined, { signal }).catch(() => {});
  }
}

/** Neither the question nor any row: those stay in the state database. */
function summaryOf({ _id: turn, platform, channel, user, outcome, durationMs }: Turn): object {
  const { source, modelCalls, tokens } = outcome ?? {};
  const status = outcome?.reply.status;
  return {
    turn,
    platform,
    channel: channel.id,
    user: user.id,
    status,
    source,
    modelCalls,
    tokens,
    durationMs,
  };
}
