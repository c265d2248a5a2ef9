import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { MangoError } from "../../base/errors.js";
import { abortable } from "../../base/work/abortable.js";
import { type Platform, TokenRefusedError } from "../port/platform.js";
import { scheduledTurn } from "../schedules/run.js";
import { Stops } from "../turns/stops.js";
import { openThreads } from "../turns/threads.js";
import type { Turn } from "../turns/turns.js";
import { ChatInbox } from "./inbox.js";
import { Interactions } from "./interactions.js";
import type { ClickJob } from "./jobs/click-job.js";
import { Pool } from "./jobs/pool.js";
import { Queue } from "./jobs/queue.js";
import { arrivalOf, scheduleJob, type TurnJob } from "./jobs/turn-job.js";
import { runTurn } from "./lifecycle.js";
import { messageTurn } from "./message-turn.js";
import { PlatformOutlet } from "./platform-outlet.js";
import type { Desk, ServingServices } from "./services.js";

const BACKGROUND_TURNS = 8;
/** After the drain, the time for apologies and for closing sockets. */
const FAREWELL_MS = 1_500;

export interface Timing {
  /** How long `stop` waits for running turns. With the farewell, this stays under the promised 25 seconds. */
  drainMs: number;
  /** How often it looks for due schedules and changed definitions. */
  pollMs: number;
}

const TIMING: Timing = { drainMs: 21_000, pollMs: 1_000 };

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
  timing: Partial<Timing> = {},
): Promise<Bot> {
  const { logger, access } = services;
  const { drainMs, pollMs } = { ...TIMING, ...timing };
  const names = platforms.map(({ name }) => name);
  const abandoned = new AbortController();
  setMaxListeners(0, abandoned.signal);
  const { concurrentTurns, takeoverSeconds } = access.limits;
  const shared = {
    threads: await openThreads(services.state, () => services.turns.expiry()),
    stops: new Stops(services.turns),
    pools: {
      questions: new Pool(concurrentTurns),
      background: new Pool(Math.min(concurrentTurns, BACKGROUND_TURNS)),
    },
    signal: abandoned.signal,
  };
  const desks = new Map(
    platforms.map((platform): [string, Desk] => [
      platform.name,
      {
        ...shared,
        platform,
        get services() {
          return services.live.current;
        },
      },
    ]),
  );

  const queue = new Queue<TurnJob | ClickJob>(services.state, {
    platforms: names,
    leaseMs: takeoverSeconds * 1000,
    async work(job) {
      const desk = { ...(desks.get(job.platform) as Desk) };
      if ("click" in job) return new Interactions(desk).click(job);
      const turn = await runJob(desk, job);
      if (!turn) return;
      logger.info(summaryOf(turn), "Turn finished");
      onTurn?.(turn);
    },
    mayWait: (error) => error instanceof TokenRefusedError,
    logger,
  });
  await Promise.all([queue.prepare(), services.live.watch({ state: services.state, pollMs })]);

  const inboxes = [...desks.values()].map((desk) => ({ desk, inbox: new ChatInbox(desk, queue) }));
  const starts = await Promise.allSettled(inboxes.map(({ desk, inbox }) => desk.platform.start(inbox)));
  const refused = starts.find((start) => start.status === "rejected");
  if (refused) {
    await Promise.allSettled(platforms.map((platform) => platform.stop()));
    throw refused.reason;
  }
  await queue.start();

  const stopping = new AbortController();
  const firing = fireSchedules(services, names, queue, pollMs, stopping.signal);
  const recorded = (): Promise<unknown> => Promise.all(inboxes.map(({ inbox }) => inbox.settled()));
  return {
    backlog: () => queue.size(),
    async stop() {
      stopping.abort();
      // Each of these waits can hang while a database or a platform is down.
      const deadline = AbortSignal.timeout(drainMs);
      const deaf = Promise.allSettled(platforms.map((platform) => platform.stopListening()));
      await abortable(Promise.all([deaf.then(recorded), firing]), deadline).catch(() => {});
      await queue.drain(deadline);
      abandoned.abort(
        new MangoError("I am being restarted and could not take your question; please ask again."),
      );
      const farewell = AbortSignal.timeout(FAREWELL_MS);
      await abortable(recorded(), farewell).catch(() => {});
      await abortable(Promise.allSettled(platforms.map((platform) => platform.stop())), farewell).catch(
        () => {},
      );
    },
  };
}

function runJob(desk: Desk, job: TurnJob): Promise<Turn | undefined> {
  const { kind, thread } =
    "schedule" in job
      ? { kind: scheduledTurn(desk, job.schedule._id), thread: { channel: job.schedule.channel.id } }
      : { kind: messageTurn(desk, job), thread: job.message.thread };
  return runTurn(
    desk.services,
    arrivalOf(job),
    kind,
    (turn, logger) => new PlatformOutlet(desk, kind, thread, turn, logger),
  );
}

async function fireSchedules(
  services: ServingServices,
  platforms: string[],
  queue: Queue<TurnJob | ClickJob>,
  pollMs: number,
  signal: AbortSignal,
): Promise<void> {
  while (!signal.aborted) {
    await services.schedules
      .fireDue(platforms, (schedule) => queue.addUnlessBusy(scheduleJob(schedule)))
      .catch((error: unknown) => services.logger.warn({ err: error }, "Could not look for due schedules"));
    await sleep(pollMs, undefined, { signal }).catch(() => {});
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
