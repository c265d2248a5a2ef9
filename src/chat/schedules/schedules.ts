import type { Collection, Db, Filter } from "mongodb";
import pRetry from "p-retry";
import { MangoError } from "../../base/errors.js";
import { hashOf } from "../../base/hash.js";
import { foldQuestion } from "../../memory/entry.js";
import { isDuplicateKey } from "../../store/connect.js";
import { FORMAT } from "../../store/format.js";
import { upgrade } from "../../store/upgrade.js";
import type { Asker } from "../access/policy.js";
import type { AnswerPlan } from "../answering/plan.js";
import type { Channel, Person } from "../port/platform.js";
import type { RunRecord, Seen, Standing } from "../turns/run-record.js";
import type { Order } from "./order.js";
import { SCHEDULE_UPGRADES } from "./upgrades.js";
import type { Threshold } from "./watch/threshold.js";
import { nextRuns, type When } from "./when.js";

const PER_CHANNEL = 25;

/** What is settled when a schedule is set up. */
export interface Setup extends Partial<Seen> {
  /** A watch's queries. */
  plan?: AnswerPlan;
  threshold?: Threshold;
  /** Whether a report's question is several, separated by semicolons. */
  hasParts?: boolean;
}

export interface Schedule extends When, Standing, Omit<Setup, keyof Seen>, Omit<Order, "when"> {
  _id: string;
  format: number;
  platform: string;
  channel: Channel;
  owner: Person;
  /** Its place among the channel's. A unique index on it holds the limit across replicas. */
  seat: number;
  /** Raised by each post and each new set-up, so that a run which began before one cannot undo it. */
  revision: number;
  nextRunAt: Date;
  /** The team's zone when `nextRunAt` was worked out. */
  timeZone: string;
}

export async function openSchedules(state: Db, timeZone: string): Promise<Schedules> {
  const collection = state.collection<Schedule>("schedules");
  await upgrade(collection, SCHEDULE_UPGRADES);
  await collection.createIndexes([
    { key: { platform: 1, "channel.id": 1, seat: 1 }, unique: true },
    { key: { nextRunAt: 1 } },
  ]);
  return new Schedules(collection, timeZone);
}

export class Schedules {
  constructor(
    private readonly collection: Collection<Schedule>,
    private readonly timeZone: string,
  ) {}

  /** If the channel already has the same one, that is returned as it is. */
  add(asker: Asker, order: Order, setup: Setup): Promise<{ schedule: Schedule; isNew: boolean }> {
    // Each failure is another command that took the seat or the id first, and there are only so many seats.
    return pRetry(() => this.#addOnce(asker, order, setup), {
      retries: PER_CHANNEL,
      minTimeout: 0,
      shouldRetry: ({ error }) => isDuplicateKey(error),
    });
  }

  async #addOnce(asker: Asker, order: Order, setup: Setup): Promise<{ schedule: Schedule; isNew: boolean }> {
    const { platform, channel, user: owner } = asker;
    const { when, ...ordered } = order;
    const others = await this.inChannel(asker);
    const same = others.find((other) => isSame(other, order));
    if (same) return { schedule: same, isNew: false };
    const schedule: Schedule = {
      _id: freeId(asker, order, others),
      format: FORMAT,
      ...when,
      ...ordered,
      platform,
      channel,
      owner,
      seat: freeSeat(others),
      ...this.#next(when),
      revision: 0,
      failures: 0,
      seen: "",
      ...setup,
    };
    await this.collection.insertOne(schedule);
    return { schedule, isNew: true };
  }

  inChannel({ platform, channel }: Pick<Asker, "platform" | "channel">): Promise<Schedule[]> {
    return this.collection.find({ platform, "channel.id": channel.id }).sort({ seat: 1 }).toArray();
  }

  /** In every channel, paused ones included. */
  watches(filter: Filter<Schedule> = {}): Promise<Schedule[]> {
    return this.collection.find({ ...filter, kind: "watch" }).toArray();
  }

  /** Undefined once it is removed or paused. */
  async active(id: string): Promise<Schedule | undefined> {
    return (await this.collection.findOne({ _id: id, paused: { $exists: false } })) ?? undefined;
  }

  /** Recording the same post twice changes nothing the second time. */
  async record({ schedule: _id, revision = 0, silent, changes, retryAt }: RunRecord): Promise<void> {
    await this.collection.updateOne(
      { _id, revision },
      {
        $set: { ...changes, revision: silent ? revision : revision + 1 },
        ...(retryAt && { $min: { nextRunAt: retryAt } }),
      },
    );
  }

  async change(
    id: string,
    changes: Partial<Pick<Schedule, "paused" | "plan" | "owner" | "nextRunAt" | "accepted">>,
  ): Promise<void> {
    await this.collection.updateOne({ _id: id }, { $set: changes });
  }

  /** Gives a watch other queries, and forgets what the old ones found. */
  async setUpAgain(id: string, setup: Setup): Promise<void> {
    const unseen = {
      seen: "",
      rowKeys: [],
      rowTotal: 0,
      readings: [],
      judged: [],
      openPeriod: null,
      unsure: [],
      accepted: [],
    };
    await this.collection.updateOne({ _id: id }, { $set: { ...unseen, ...setup }, $inc: { revision: 1 } });
  }

  async resume(schedule: Schedule): Promise<void> {
    await this.collection.updateOne(
      { _id: schedule._id, paused: { $exists: true } },
      {
        $set: { failures: 0, outages: 0, isOutageTold: false, ...this.#next(schedule) },
        $unset: { paused: 1 },
      },
    );
  }

  async move(id: string, when: When): Promise<void> {
    await this.collection.updateOne(
      { _id: id },
      { $set: { ...when, ...this.#next(when) }, ...(!when.zone && { $unset: { zone: 1 } }) },
    );
  }

  async remove(id: string): Promise<void> {
    await this.collection.deleteOne({ _id: id });
  }

  /** `fire` comes first and may be repeated for one due time, so a crash between the two steps skips no run. */
  async fireDue(platforms: string[], fire: (schedule: Schedule) => Promise<void>): Promise<void> {
    const now = new Date();
    const $or = [{ nextRunAt: { $lte: now } }, { timeZone: { $ne: this.timeZone } }];
    const filter = { platform: { $in: platforms }, paused: { $exists: false }, $or };
    const projection = { rowKeys: 0, readings: 0, survey: 0 };
    for (const schedule of await this.collection.find(filter, { projection }).toArray()) {
      const { _id, nextRunAt } = schedule;
      if (nextRunAt <= now) await fire(schedule);
      await this.collection.updateOne({ _id, nextRunAt }, { $set: this.#next(schedule) });
    }
  }

  /** Counted from now, so the times missed during downtime give one run. */
  #next({ cron, zone = this.timeZone }: When): Pick<Schedule, "nextRunAt" | "timeZone"> {
    return { nextRunAt: nextRuns(cron, zone, new Date(), 1)[0] as Date, timeZone: this.timeZone };
  }
}

export function orderOf({ kind, label, cron, zone, question, condition }: Schedule): Order {
  return { kind, when: { label, cron, ...(zone && { zone }) }, question, condition };
}

export function isSame(schedule: Schedule, order: Order): boolean {
  return JSON.stringify(essenceOf(orderOf(schedule))) === JSON.stringify(essenceOf(order));
}

function essenceOf({ kind, when, question, condition }: Order): unknown[] {
  return [kind, when.cron, foldQuestion(question), ...[when.zone, condition].filter(Boolean)];
}

/** A schedule that was moved to another time keeps the id of its first, which may therefore be taken. */
function freeId({ platform, channel }: Asker, order: Order, others: Schedule[]): string {
  let id = hashOf([platform, channel.id, ...essenceOf(order)], 8);
  const taken = new Set(others.map(({ _id }) => _id));
  while (taken.has(id)) id = hashOf([id], 8);
  return id;
}

function freeSeat(others: Schedule[]): number {
  const taken = new Set(others.map(({ seat }) => seat));
  for (let seat = 0; seat < PER_CHANNEL; seat++) if (!taken.has(seat)) return seat;
  throw new MangoError(
    `This channel already has ${PER_CHANNEL} schedules, the most that it can; remove one first.`,
  );
}
