import { setTimeout as sleep } from "node:timers/promises";
import type { Agenda, Job as AgendaJob } from "agenda";
import { type Collection, type Db, ObjectId } from "mongodb";
import type { Logger } from "pino";
import { abortable } from "../../../base/work/abortable.js";
import { isDuplicateKey } from "../../../store/connect.js";
import { FORMAT, newerFormatError } from "../../../store/format.js";
import { agendaOn, HELD_JOBS, JOBS } from "./agenda.js";

const POLL_MS = 1_000;
const LANE_POLL_MS = 100;
const MAX_FAILURES = 100;
const LANE_ORDER = { "data.lane": 1, "data.sentAt": 1, "data.id": 1 } as const;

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
  /** Resolves only if the job is done. May run more than once for a job, also in two processes at once. */
  work(job: Data): Promise<void>;
  /** Whether an error is no fault of the job, which is then kept however often that happens. */
  mayWait(error: unknown): boolean;
  logger: Logger;
}

/**
 * Agenda gives leases and takeover across processes. This adds an order within each lane.
 * A job is stored until it is done, so the first one stored in a lane is the one to run.
 */
export class Queue<Data extends Job> {
  readonly #agenda: Agenda;
  readonly #jobs: Collection;
  /** The jobs whose leases this process renews. */
  readonly #held = new Set<AgendaJob<Stored<Data>>>();
  readonly #runs = new Map<string, Promise<void>>();
  /** By lane, the jobs that wait for an earlier one, and what starts each. */
  readonly #waiting = new Map<string, Map<Job, () => void>>();
  #stopped = false;

  constructor(
    state: Db,
    private readonly options: QueueOptions<Data>,
  ) {
    const { platforms, leaseMs, logger } = options;
    this.#jobs = state.collection(JOBS);
    const pollMs = Math.min(POLL_MS, leaseMs / 8);
    this.#agenda = agendaOn(state, platforms.map(jobName), pollMs);
    this.#agenda.on("error", this.#report);
    this.#agenda.on("fail", (error, job) => {
      const turn = (job as AgendaJob<Job>).attrs.data.id;
      logger[options.mayWait(error) ? "debug" : "warn"]({ err: error, turn }, "A turn was left unfinished");
    });
    for (const platform of platforms) {
      this.#agenda.define<Stored<Data>>(jobName(platform), (job) => this.#handle(job), {
        concurrency: HELD_JOBS,
        lockLifetime: leaseMs,
        // Long enough for a process that took the job over to renew its lease, and so keep it.
        backoff: () => leaseMs / 2 + pollMs,
      });
    }
  }

  async prepare(): Promise<void> {
    await this.#jobs.createIndexes([
      { key: { "data.id": 1 }, unique: true },
      { key: LANE_ORDER },
      { key: { lastModifiedBy: 1 } },
    ]);
  }

  async start(): Promise<void> {
    await this.#agenda.start();
    void this.#repeat(() => this.#renewLeases(), this.options.leaseMs / 4);
    // When a job ends in another process, nothing here is told, so waiting lanes are also polled.
    void this.#repeat(() => this.#advance([...this.#waiting.keys()]), LANE_POLL_MS);
  }

  async add(job: Data): Promise<void> {
    try {
      await this.#agenda
        .create(jobName(job.platform), { ...job, format: FORMAT })
        .unique({ "data.id": job.id }, { insertOnly: true })
        .save();
    } catch (error) {
      if (!isDuplicateKey(error)) throw error;
    }
  }

  /** Drops the job if its lane has one that is not done. */
  async addUnlessBusy(job: Data): Promise<void> {
    if (!(await this.#jobs.findOne({ "data.lane": job.lane }))) await this.add(job);
  }

  /** The jobs that are not done, by conditions on their fields. */
  async find(conditions: Record<string, unknown>): Promise<Data[]> {
    const filter = Object.fromEntries(
      Object.entries(conditions).map(([path, value]) => [`data.${path}`, value]),
    );
    return (await this.#jobs.find(filter).toArray()).map(({ data }) => data as Data);
  }

  /** Jobs that are waiting or running, in all processes. */
  size(): Promise<number> {
    return this.#jobs.estimatedDocumentCount();
  }

  /** Takes no more jobs, and waits for those that it has. Once `deadline` aborts, their leases are left to lapse. */
  async drain(deadline: AbortSignal): Promise<void> {
    // Agenda's `stop` would unlock a job that it has just taken over in such a way that nobody runs it.
    await abortable(this.#agenda.drain({ signal: AbortSignal.abort() }), deadline).catch(this.#report);
    while (this.#held.size > 0 && !deadline.aborted) await sleep(LANE_POLL_MS / 10);
    this.#stopped = true;
  }

  async #handle(job: AgendaJob<Stored<Data>>): Promise<void> {
    const { data, failCount } = job.attrs;
    if (data.format > FORMAT) throw newerFormatError("This job", data.format);
    // After an outage this process may take its own job again, and should go on with the first run.
    const run = this.#runs.get(data.id) ?? this.#run(data, failCount ?? 0);
    this.#runs.set(data.id, run);
    this.#held.add(job);
    try {
      await run;
      await this.#jobs.deleteOne({ _id: new ObjectId(job.attrs._id) });
      this.#advance([data.lane]).catch(this.#report);
    } catch (error) {
      if (this.options.mayWait(error)) job.attrs.failCount = 0;
      throw error;
    } finally {
      this.#runs.delete(data.id);
      this.#held.delete(job);
    }
  }

  async #run(job: Data, failures: number): Promise<void> {
    await this.#awaitLane(job);
    if (failures < MAX_FAILURES) await this.options.work(job);
    else this.options.logger.error({ turn: job.id }, "Gave up on a turn that keeps failing");
  }

  #awaitLane(job: Job): Promise<void> {
    return new Promise((start) => {
      this.#waiting.set(job.lane, (this.#waiting.get(job.lane) ?? new Map()).set(job, start));
      this.#advance([job.lane]).catch(this.#report);
    });
  }

  /** Starts the waiting jobs of these lanes that have none before them. */
  async #advance(lanes: string[]): Promise<void> {
    // A job that begins to wait during the query may be missing from its result.
    const waiting = lanes.flatMap((lane) => [...(this.#waiting.get(lane) ?? [])]);
    if (waiting.length === 0) return;
    const firsts = await this.#jobs
      .aggregate<{ _id: string } & Pick<Job, "id" | "sentAt">>([
        { $match: { "data.lane": { $in: lanes } } },
        { $sort: LANE_ORDER },
        { $group: { _id: "$data.lane", id: { $first: "$data.id" }, sentAt: { $first: "$data.sentAt" } } },
      ])
      .toArray();
    const firstOf = new Map(firsts.map((first) => [first._id, first]));
    for (const [job, start] of waiting) {
      const first = firstOf.get(job.lane) ?? job;
      if (first.sentAt < job.sentAt || (first.sentAt === job.sentAt && first.id < job.id)) continue;
      const lane = this.#waiting.get(job.lane);
      if (lane?.delete(job) && lane.size === 0) this.#waiting.delete(job.lane);
      start();
    }
  }

  /** Renews all leases in one write. Agenda's `touch` takes a write a job, which slows a backlog further. */
  async #renewLeases(): Promise<void> {
    if (this.#held.size === 0) return;
    const lockedAt = new Date();
    for (const { attrs } of this.#held) attrs.lockedAt = lockedAt;
    const ids = [...this.#held].map(({ attrs }) => new ObjectId(attrs._id));
    await this.#jobs.updateMany({ _id: { $in: ids } }, { $set: { lockedAt } });
  }

  async #repeat(work: () => Promise<void>, pauseMs: number): Promise<void> {
    while (!this.#stopped) {
      await work().catch(this.#report);
      await sleep(pauseMs, undefined, { ref: false });
    }
  }

  /** These errors do no harm: a missed renewal at worst lets another worker take over, and a failed poll is repeated. */
  readonly #report = (error: unknown): void =>
    this.options.logger.debug({ err: error }, "The queue reported an error");
}

function jobName(platform: string): string {
  return `turn:${platform}`;
}
