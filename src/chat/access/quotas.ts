import { randomUUID } from "node:crypto";
import { DateTime } from "luxon";
import type { Collection, Db } from "mongodb";
import { inTime } from "../../base/work/abortable.js";
import { FORMAT } from "../../store/format.js";
import type { Access } from "./access.js";

const MINUTE_MS = 60_000;
const KEPT_MS = 2 * 86_400_000;
const BRIEF_MS = 1_000;

interface Use {
  turn: string;
  at: number;
}

interface Counter {
  _id: string;
  format: number;
  expiresAt: Date;
  asked?: Use[];
  refused?: Use[];
  tokens?: number;
}

export async function openQuotas(state: Db, limits: Access["limits"], timeZone: string): Promise<Quotas> {
  const counters = state.collection<Counter>("limits");
  await counters.createIndex({ expiresAt: 1 }, { expireAfterSeconds: 0 });
  return new Quotas(counters, limits, timeZone);
}

/** The rate limit and the token budget, which all replicas share. */
export class Quotas {
  constructor(
    private readonly counters: Collection<Counter>,
    private readonly limits: Access["limits"],
    private readonly timeZone: string,
  ) {}

  /**
   * Counts a question if the person has room for it. Of those over the limit, one a minute is "refused",
   * so that a flood is not answered by a flood. A second delivery gets the same result and counts nothing.
   */
  async question(
    user: string,
    turn: string,
    at: number,
  ): Promise<"admitted" | "refused" | "refused already"> {
    const { asked = [], refused = [] } = await this.#count(`questions:${user}`, { turn, at });
    if (asked.some((each) => each.turn === turn)) return "admitted";
    return refused.some((each) => each.turn === turn) ? "refused" : "refused already";
  }

  /** Most commands need no state database, so they still run while it is down. */
  async admitsCommand(user: string): Promise<boolean> {
    const turn = randomUUID();
    const counter = await inTime(
      this.#count(`commands:${user}`, { turn, at: Date.now() }, BRIEF_MS),
      BRIEF_MS,
    ).catch(() => undefined);
    return counter?.asked?.some((each) => each.turn === turn) ?? true;
  }

  /** True for only one of the deliveries of an event, whichever replicas they reach. */
  async isFirstDelivery(event: string): Promise<boolean> {
    const { upsertedCount } = await this.counters.updateOne(
      { _id: `event:${event}` },
      { $setOnInsert: stamp() },
      { upsert: true },
    );
    return upsertedCount > 0;
  }

  /** Whether `isFirstDelivery` was asked about the event in the last two days. */
  async wasDelivered(event: string): Promise<boolean> {
    return (await this.counters.findOne({ _id: `event:${event}` })) !== null;
  }

  /** Undefined when there is no budget. */
  async tokensLeft(): Promise<number | undefined> {
    const { dailyTokens } = this.limits;
    if (dailyTokens === undefined) return undefined;
    const spent = (await this.counters.findOne({ _id: this.#today() }))?.tokens ?? 0;
    return Math.max(0, dailyTokens - spent);
  }

  async spend(tokens: number): Promise<void> {
    if (this.limits.dailyTokens === undefined) return;
    await this.counters.updateOne(
      { _id: this.#today() },
      { $inc: { tokens }, $set: stamp() },
      { upsert: true },
    );
  }

  withoutBudget(): Quotas {
    return new Quotas(this.counters, { ...this.limits, dailyTokens: undefined }, this.timeZone);
  }

  async #count(_id: string, use: Use, maxTimeMS?: number): Promise<Partial<Counter>> {
    const recent = (uses: string): object => ({
      $filter: { input: { $ifNull: [uses, []] }, cond: { $gt: ["$$this.at", use.at - MINUTE_MS] } },
    });
    const isIn = (uses: string): object => ({ $in: [{ $literal: use.turn }, `${uses}.turn`] });
    const added = (uses: string, limit: number, unless: object): object => ({
      $cond: [
        { $or: [unless, { $gte: [{ $size: uses }, limit] }] },
        uses,
        { $concatArrays: [uses, { $literal: [use] }] },
      ],
    });
    const counter = await this.counters.findOneAndUpdate(
      { _id },
      [
        { $set: { asked: recent("$asked"), refused: recent("$refused"), ...stamp() } },
        {
          $set: {
            asked: added("$asked", this.limits.questionsPerMinute, {
              $or: [isIn("$asked"), isIn("$refused")],
            }),
          },
        },
        { $set: { refused: added("$refused", 1, isIn("$asked")) } },
      ],
      { upsert: true, returnDocument: "after", maxTimeMS },
    );
    return counter ?? {};
  }

  #today(): string {
    return `tokens:${DateTime.now().setZone(this.timeZone).toISODate()}`;
  }
}

function stamp(): { format: number; expiresAt: Date } {
  return { format: FORMAT, expiresAt: new Date(Date.now() + KEPT_MS) };
}
