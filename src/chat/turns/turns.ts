import type { Collection, Db, Filter } from "mongodb";
import { FORMAT, refuseNewerFormat } from "../../store/format.js";
import type { Asker } from "../access/policy.js";
import type { Posted } from "../port/platform.js";
import type { PastTurn } from "./history.js";
import type { Outcome } from "./outcome.js";
import type { RunRecord } from "./run-record.js";

const DAY_MS = 86_400_000;
const PAST_TURNS = 30;

export interface Arrival extends Asker {
  _id: string;
  question: string;
  askedAt: Date;
  /** The `threadKey` of the thread whose history it joins. A scheduled turn has none until it is posted. */
  conversation?: string | undefined;
}

export interface Ballot {
  user: string;
  emoji: string;
  vote: "up" | "down";
  /** Whether the voter could teach. Other votes are only counted. */
  teaches: boolean;
  at: Date;
}

/** One question and its reply: the thread's history, the state of its delivery and the audit record. */
export interface Turn extends Arrival {
  format: number;
  expiresAt: Date;
  /** Raised by each worker that takes the turn. It fences out the one before. */
  attempt: number;
  /** How often a worker began to answer. */
  tries: number;
  posted?: Posted;
  outcome?: Outcome;
  /** Whether the reply has files, which are not stored. */
  hasFiles?: boolean;
  /** What a scheduled turn does to its schedule. */
  run?: RunRecord;
  ballots: Ballot[];
  /** What the votes did to memory, for the foot of the reply. */
  taught?: string[];
  durationMs?: number;
  finishedAt?: Date;
}

export class LeaseLostError extends Error {
  override readonly name = "LeaseLostError";
  override readonly message = "Another worker took this turn over.";
}

export interface Usage {
  questions: number;
  answered: number;
  fromMemory: number;
  tokens: number;
  up: number;
  down: number;
}

export async function openTurns(state: Db, retentionDays: number): Promise<Turns> {
  const collection = state.collection<Turn>("turns");
  await refuseNewerFormat(collection);
  await collection.createIndexes([
    { key: { conversation: 1, askedAt: -1 } },
    { key: { "posted.ids": 1 } },
    { key: { askedAt: -1 } },
    { key: { expiresAt: 1 }, expireAfterSeconds: 0 },
  ]);
  return new Turns(collection, retentionDays);
}

export class Turns {
  constructor(
    private readonly collection: Collection<Turn>,
    private readonly retentionDays: number,
  ) {}

  expiry(): Date {
    return new Date(Date.now() + this.retentionDays * DAY_MS);
  }

  /** Creates the turn or takes it over. Undefined if it is finished. */
  async claim({ _id, ...arrival }: Arrival): Promise<Turn | undefined> {
    const turn = await this.collection.findOneAndUpdate(
      { _id },
      {
        $setOnInsert: { ...arrival, format: FORMAT, expiresAt: this.expiry(), tries: 0, ballots: [] },
        $inc: { attempt: 1 },
      },
      { upsert: true, returnDocument: "after" },
    );
    return turn && !turn.finishedAt ? turn : undefined;
  }

  /** Writes to the store and to `turn`. Throws if another worker has taken the turn over. */
  async update(turn: Turn, fields: Partial<Turn>): Promise<void> {
    const { matchedCount } = await this.collection.updateOne(
      { _id: turn._id, attempt: turn.attempt },
      { $set: fields },
    );
    if (matchedCount === 0) throw new LeaseLostError();
    Object.assign(turn, fields);
  }

  async isHeld({ _id, attempt }: Turn): Promise<boolean> {
    return (await this.collection.findOne({ _id, attempt }, { projection: { _id: 1 } })) !== null;
  }

  /** What the conversation's turns before this one left, oldest first. */
  async before({ _id, conversation = "", askedAt }: Arrival, since = new Date(0)): Promise<PastTurn[]> {
    const turns = await this.collection
      .find({
        conversation,
        askedAt: { $gte: since, $lte: askedAt },
        _id: { $ne: _id },
        "outcome.past": { $exists: true },
      })
      .project<{ outcome: { past: PastTurn } }>({ "outcome.past": 1 })
      .sort({ askedAt: -1 })
      .limit(PAST_TURNS)
      .toArray();
    return turns.map(({ outcome }) => outcome.past).reverse();
  }

  async get(id: string): Promise<Turn | undefined> {
    return (await this.collection.findOne({ _id: id })) ?? undefined;
  }

  /** The turn whose reply is this message. */
  async postedAs(platform: string, messageId: string): Promise<Turn | undefined> {
    return (await this.collection.findOne({ platform, "posted.ids": messageId })) ?? undefined;
  }

  /** Adds or removes one person's one emoji. */
  async cast(id: string, ballot: Ballot, added: boolean): Promise<void> {
    const same = { user: ballot.user, emoji: ballot.emoji };
    await (added
      ? this.collection.updateOne(
          { _id: id, ballots: { $not: { $elemMatch: same } } },
          { $push: { ballots: ballot } },
        )
      : this.collection.updateOne({ _id: id }, { $pull: { ballots: same } }));
  }

  async setTaught(id: string, taught: string[]): Promise<void> {
    await this.collection.updateOne({ _id: id }, { $set: { taught } });
  }

  async usage(since: Date, filter: Filter<Turn>): Promise<Usage> {
    const countIf = (condition: object): object => ({ $sum: { $cond: [condition, 1, 0] } });
    const isAnswered = { $eq: ["$outcome.reply.status", "answered"] };
    const votes = (vote: string): object => {
      const ballots = { $filter: { input: "$ballots", cond: { $eq: ["$$this.vote", vote] } } };
      return { $sum: { $size: { $setUnion: { $map: { input: ballots, in: "$$this.user" } } } } };
    };
    const counted = { "outcome.past": { $exists: true }, "run.silent": { $ne: true } };
    const [usage] = await this.collection
      .aggregate<Usage>([
        { $match: { ...filter, askedAt: { $gte: since }, ...counted } },
        {
          $group: {
            _id: null,
            questions: { $sum: 1 },
            answered: countIf(isAnswered),
            fromMemory: countIf({ $and: [isAnswered, { $eq: ["$outcome.source", "memory"] }] }),
            tokens: { $sum: { $add: ["$outcome.tokens.input", "$outcome.tokens.output"] } },
            up: votes("up"),
            down: votes("down"),
          },
        },
      ])
      .toArray();
    return usage ?? { questions: 0, answered: 0, fromMemory: 0, tokens: 0, up: 0, down: 0 };
  }
}
