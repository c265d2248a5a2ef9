import { DateTime } from "luxon";
import type { Collection, Db } from "mongodb";
import { FORMAT } from "../../store/format.js";
import type { Access } from "./access.js";

const MINUTE_MS = 60_000;
const KEPT_MS = 2 * 86_400_000;

interface Counter {
  _id: string;
  format: number;
  expiresAt: Date;
  asked?: { turn: string; at: number }[];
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

  /** Counts a question if the person has room for it. AnswerOptions again for the same turn counts nothing. */
  async admits(user: string, turn: string, at: number): Promise<boolean> {
    const recent = {
      $filter: { input: { $ifNull: ["$asked", []] }, cond: { $gt: ["$$this.at", at - MINUTE_MS] } },
    };
    const hasRoom = { $lt: [{ $size: "$asked" }, this.limits.questionsPerMinute] };
    const counter = await this.counters.findOneAndUpdate(
      { _id: `questions:${user}` },
      [
        { $set: { asked: recent, ...stamp() } },
        {
          $set: {
            asked: { $cond: [hasRoom, { $setUnion: ["$asked", { $literal: [{ turn, at }] }] }, "$asked"] },
          },
        },
      ],
      { upsert: true, returnDocument: "after" },
    );
    return counter?.asked?.some((each) => each.turn === turn) ?? false;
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

  #today(): string {
    return `tokens:${DateTime.now().setZone(this.timeZone).toISODate()}`;
  }
}

function stamp(): { format: number; expiresAt: Date } {
  return { format: FORMAT, expiresAt: new Date(Date.now() + KEPT_MS) };
}
