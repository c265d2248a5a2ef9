import { type Collection, type Db, MongoServerError } from "mongodb";
import { MangoError } from "../../base/errors.js";
import { hashOf } from "../../base/hash.js";
import { foldQuestion } from "../../memory/entry.js";
import { FORMAT, refuseNewerFormat } from "../../store/format.js";
import type { Asker } from "../access/policy.js";
import type { Channel, Person } from "../port/platform.js";
import type { RunRecord, Standing } from "../turns/run-record.js";
import { nextRuns, type When } from "./when.js";

const PER_CHANNEL = 25;
const DUPLICATE_KEY = 11_000;

export interface Schedule extends When, Standing {
  _id: string;
  format: number;
  kind: "report" | "watch";
  platform: string;
  channel: Channel;
  owner: Person;
  question: string;
  /** Its place among the channel's. A unique index on it holds the limit across replicas. */
  slot: number;
  nextRunAt: Date;
  /** The zone that `nextRunAt` was worked out in. */
  timeZone: string;
}

export async function openSchedules(state: Db, timeZone: string): Promise<Schedules> {
  const collection = state.collection<Schedule>("schedules");
  await refuseNewerFormat(collection);
  await collection.createIndexes([
    { key: { platform: 1, "channel.id": 1, slot: 1 }, unique: true },
    { key: { nextRunAt: 1 } },
  ]);
  return new Schedules(collection, timeZone);
}

export class Schedules {
  constructor(
    private readonly collection: Collection<Schedule>,
    private readonly timeZone: string,
  ) {}

  /** The same one, if the channel has it. */
  async find(
    asker: Asker,
    kind: Schedule["kind"],
    when: When,
    question: string,
  ): Promise<Schedule | undefined> {
    return (await this.collection.findOne({ _id: idOf(asker, kind, when, question) })) ?? undefined;
  }

  /** Adding the same one again resumes it. */
  async add(asker: Asker, kind: Schedule["kind"], when: When, question: string): Promise<Schedule> {
    const { platform, channel, user: owner } = asker;
    const _id = idOf(asker, kind, when, question);
    for (;;) {
      const others = await this.inChannel(asker);
      const taken = new Set(others.filter((other) => other._id !== _id).map(({ slot }) => slot));
      const slot = [...Array.from({ length: PER_CHANNEL }).keys()].find((each) => !taken.has(each));
      if (slot === undefined) {
        throw new MangoError(
          `This channel already has ${PER_CHANNEL} schedules, the most that it can; remove one first.`,
        );
      }
      const schedule = {
        ...when,
        _id,
        format: FORMAT,
        kind,
        platform,
        channel,
        owner,
        question,
        slot,
        ...this.#next(when),
        failures: 0,
        seen: "",
      };
      try {
        await this.collection.replaceOne({ _id }, schedule, { upsert: true });
        return schedule;
      } catch (error) {
        if (!(error instanceof MongoServerError && error.code === DUPLICATE_KEY)) throw error;
      }
    }
  }

  inChannel({ platform, channel }: Asker): Promise<Schedule[]> {
    return this.collection.find({ platform, "channel.id": channel.id }).sort({ slot: 1 }).toArray();
  }

  /** Undefined once it is removed or paused. */
  async active(id: string): Promise<Schedule | undefined> {
    return (await this.collection.findOne({ _id: id, paused: { $exists: false } })) ?? undefined;
  }

  async change(id: string, changes: RunRecord["changes"]): Promise<void> {
    await this.collection.updateOne({ _id: id }, { $set: changes });
  }

  async remove(id: string): Promise<void> {
    await this.collection.deleteOne({ _id: id });
  }

  /** `fire` comes first and may be repeated for one due time, so a crash between the two steps skips no run. */
  async fireDue(platforms: string[], fire: (schedule: Schedule) => Promise<void>): Promise<void> {
    const now = new Date();
    const $or = [{ nextRunAt: { $lte: now } }, { timeZone: { $ne: this.timeZone } }];
    const filter = { platform: { $in: platforms }, paused: { $exists: false }, $or };
    for (const schedule of await this.collection.find(filter).toArray()) {
      const { _id, nextRunAt } = schedule;
      if (nextRunAt <= now) await fire(schedule);
      await this.collection.updateOne({ _id, nextRunAt }, { $set: this.#next(schedule) });
    }
  }

  /** Counted from now, so the times missed during downtime give one run. */
  #next({ cron }: When): Pick<Schedule, "nextRunAt" | "timeZone"> {
    return { nextRunAt: nextRuns(cron, this.timeZone, new Date(), 1)[0] as Date, timeZone: this.timeZone };
  }
}

function idOf(
  { platform, channel }: Asker,
  kind: Schedule["kind"],
  { cron }: When,
  question: string,
): string {
  return hashOf([platform, channel.id, kind, cron, foldQuestion(question)], 8);
}
