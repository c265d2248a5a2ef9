import { EventEmitter, once } from "node:events";
import { MongoBackend } from "@agendajs/mongo-backend";
import { Agenda, InMemoryNotificationChannel, type Job as AgendaJob } from "agenda";
import { type Collection, type Db, MongoServerError } from "mongodb";
import type { Logger } from "pino";
import { FORMAT, newerFormatError } from "../store/format.js";

const COLLECTION = "jobs";
const DUPLICATE_KEY = 11_000;
const POLL_MS = 1_000;
const WAIT_PER_JOB_AHEAD_MS = 100;
const MAX_FAILURES = 100;
/** A job that waits for its thread holds a slot, so the real limit is set where the work is done. */
const SLOTS = 100_000;
const ANY_LANE = Symbol("any lane");

export interface Job {
  /** Adding the same id twice gives one job. */
  id: string;
  /** Only a process that serves this platform takes the job. */
  platform: string;
  /** The jobs of one lane run one at a time, in the order of `sentAt`. */
  lane: string;
  sentAt: number;
}

type Stored<Data> = Data & { format: number };

interface QueueOptions<Data> {
  platforms: string[];
  /** How long a silent worker keeps a job. */
  leaseMs: number;
  /** May run more than once for a job, also in two processes at once. */
  work(job: Data): Promise<void>;
  logger: Logger;
}

/** Agenda gives leases and takeover across processes. This adds an order within each lane. */
export class Queue<Data extends Job> {
  readonly #agenda: Agenda;
  readonly #jobs: Collection;
  readonly #running = new Map<string, Promise<void>>();
  readonly #lanes = new EventEmitter().setMaxListeners(0);
  #held = 0;
  #stopped = false;

  constructor(
    state: Db,
    private readonly options: QueueOptions<Data>,
  ) {
    const { platforms, leaseMs, logger } = options;
    this.#jobs = state.collection(COLLECTION);
    this.#agenda = new Agenda({
      backend: new MongoBackend({ mongo: state, collection: COLLECTION }),
      notificationChannel: new InMemoryNotificationChannel(),
      processEvery: POLL_MS,
      maxConcurrency: SLOTS,
      removeOnComplete: true,
    });
    this.#agenda.on("error", (error) => logger.debug({ err: error }, "The queue reported an error"));
    this.#agenda.on("fail", (error, job) =>
      logger.warn({ err: error, turn: dataOf(job).id }, "A turn will be retried"),
    );
    this.#agenda.on("start", () => this.#held++);
    this.#agenda.on("complete", (job) => {
      this.#held--;
      for (const lane of [dataOf(job).lane, ANY_LANE]) this.#lanes.emit(lane);
    });
    for (const platform of platforms) {
      this.#agenda.define<Stored<Data>>(jobName(platform), (job) => this.#handle(job), {
        concurrency: SLOTS,
        lockLifetime: leaseMs,
        backoff: ({ attempt }) => (attempt < MAX_FAILURES ? leaseMs / 2 : null),
      });
    }
  }

  async prepare(): Promise<void> {
    await this.#jobs.createIndexes([{ key: { "data.id": 1 }, unique: true }, { key: { "data.lane": 1 } }]);
    // A kill can leave a finished job behind.
    await this.#jobs.deleteMany({ nextRunAt: null, lockedAt: null });
  }

  start(): Promise<void> {
    return this.#agenda.start();
  }

  async add(job: Data): Promise<void> {
    try {
      await this.#agenda
        .create(jobName(job.platform), { ...job, format: FORMAT })
        .unique({ "data.id": job.id }, { insertOnly: true })
        .save();
    } catch (error) {
      if (!(error instanceof MongoServerError && error.code === DUPLICATE_KEY)) throw error;
    }
  }

  /** Jobs that are waiting or running, in all processes. */
  size(): Promise<number> {
    return this.#jobs.estimatedDocumentCount();
  }

  /** Takes no more jobs, and waits for those that it has. The leases of any that outlast `timeoutMs` lapse. */
  async drain(timeoutMs: number): Promise<void> {
    // Agenda's own drain misses the end of a job that it removes on completion, and then waits out its timeout.
    await this.#agenda
      .stop()
      .catch((err: unknown) => this.options.logger.warn({ err }, "Could not release jobs"));
    const signal = AbortSignal.timeout(timeoutMs);
    while (this.#held > 0 && !signal.aborted) await once(this.#lanes, ANY_LANE, { signal }).catch(() => {});
    this.#stopped = true;
  }

  async #handle(job: AgendaJob<Stored<Data>>): Promise<void> {
    const { data } = job.attrs;
    if (data.format > FORMAT) throw newerFormatError("This job", data.format);
    // A missed touch only risks a takeover, which the turn's fence makes safe.
    const heartbeat = setInterval(() => void job.touch().catch(() => {}), this.options.leaseMs / 4);
    // After an outage this process may take its own job again, and should go on with the first run.
    const run = this.#running.get(data.id) ?? this.#awaitLane(data).then(() => this.options.work(data));
    this.#running.set(data.id, run);
    try {
      await run;
    } finally {
      clearInterval(heartbeat);
      this.#running.delete(data.id);
    }
  }

  async #awaitLane({ id, lane, sentAt }: Job): Promise<void> {
    const isEarlier = [{ "data.sentAt": { $lt: sentAt } }, { "data.sentAt": sentAt, "data.id": { $lt: id } }];
    const isUnfinished = [{ nextRunAt: { $ne: null } }, { lockedAt: { $ne: null } }];
    const filter = { "data.lane": lane, $and: [{ $or: isEarlier }, { $or: isUnfinished }] };
    while (!this.#stopped) {
      const ahead = await this.#jobs.countDocuments(filter, { limit: POLL_MS / WAIT_PER_JOB_AHEAD_MS });
      if (ahead === 0) return;
      // Only a job of this process can wake us, so those of others are polled for.
      const signal = AbortSignal.timeout(ahead * WAIT_PER_JOB_AHEAD_MS);
      await once(this.#lanes, lane, { signal }).catch(() => {});
    }
    throw new Error("This process stopped before the turn's time came.");
  }
}

function jobName(platform: string): string {
  return `turn:${platform}`;
}

function dataOf(job: unknown): Job {
  return (job as AgendaJob<Job>).attrs.data;
}
