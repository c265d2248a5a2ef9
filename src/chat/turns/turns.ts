import type { Collection, Db, Filter } from "mongodb";
import type { Definitions } from "../../definitions/definitions.js";
import { FORMAT } from "../../store/format.js";
import { upgrade } from "../../store/upgrade.js";
import type { Asker } from "../access/policy.js";
import type { Posted, Remark, SharedFile } from "../port/platform.js";
import type { Action } from "../port/reply.js";
import type { PastTurn } from "./history.js";
import type { Outcome } from "./outcome.js";
import type { RunRecord } from "./run-record.js";
import { turnUpgrades } from "./upgrades.js";
import { usagePipeline } from "./usage.js";

const DAY_MS = 86_400_000;
const PAST_TURNS = 30;
const DIRECT_TURNS = 10_000;
const NEWEST_FIRST = { sort: { askedAt: -1 } } as const;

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

export type StopCause = "asked" | "deleted";

/** What came with a conversation's questions so far, and its later ones still need. */
export interface Carried {
  remarks: Remark[];
  files: SharedFile[];
}

/** One question and its reply: the thread's history, the state of its delivery and the audit record. */
export interface Turn extends Arrival {
  format: number;
  expiresAt: Date;
  /** Raised by each worker that takes the turn. The worker before can then no longer write to it. */
  attempt: number;
  /** How often a worker began to answer. */
  tries: number;
  /** The message's own text, if that is not `question`: a bare mention, or one with a table in it. */
  typed?: string;
  /** The id of the message whose question a bare mention pointed at. */
  adopted?: string;
  carried?: Carried;
  /** Whether the message was changed after it was sent. */
  edited?: true;
  stopped?: StopCause;
  /** The turn that answered what this one asked back. */
  clarifiedBy?: string;
  posted?: Posted;
  outcome?: Outcome;
  /** Whether the reply has files, which are not stored. */
  hasFiles?: boolean;
  /** The positions of the tables that are stored in full, and so can become a CSV later. */
  wholeTables?: number[];
  /** What a scheduled turn does to its schedule. */
  run?: RunRecord;
  ballots: Ballot[];
  /** What the votes did to memory, for the foot of the reply. */
  taught?: string[];
  /** The buttons that the votes added. */
  offers?: Action[];
  /** What a thumbs-up did to the schedule that the reply proposed. */
  confirmed?: string;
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

export async function openTurns(state: Db, retentionDays: number, definitions: Definitions): Promise<Turns> {
  const collection = state.collection<Turn>("turns");
  await upgrade(collection, turnUpgrades(definitions));
  await collection.createIndexes([
    { key: { conversation: 1, askedAt: -1 } },
    { key: { "posted.ids": 1 } },
    { key: { adopted: 1 }, sparse: true },
    { key: { askedAt: -1 } },
    { key: { platform: 1, askedAt: -1 }, partialFilterExpression: { "channel.kind": "dm" } },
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
        $setOnInsert: this.#fresh(arrival),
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

  /** Records the turn's post, unless it has one, and returns the one that it then has. Any worker may. */
  async keepFirstPost(id: string, posted: Posted, conversation: string): Promise<Posted> {
    const unlessSet = (field: string, value: unknown): object => ({ $ifNull: [field, { $literal: value }] });
    const turn = await this.collection.findOneAndUpdate(
      { _id: id },
      [
        {
          $set: {
            posted: unlessSet("$posted", posted),
            conversation: unlessSet("$conversation", conversation),
          },
        },
      ],
      { returnDocument: "after", projection: { posted: 1 } },
    );
    return turn?.posted ?? posted;
  }

  async isHeld({ _id, attempt }: Turn): Promise<boolean> {
    return (await this.collection.findOne({ _id, attempt }, { projection: { _id: 1 } })) !== null;
  }

  /** Creates the turn of a job that is still waiting, so that it can be stopped or marked. */
  async reserve({ _id, ...arrival }: Arrival): Promise<void> {
    await this.collection.updateOne(
      { _id },
      { $setOnInsert: { ...this.#fresh(arrival), attempt: 0 } },
      { upsert: true },
    );
  }

  /** Records what happened to a turn from outside, whichever worker holds it. */
  async mark(id: string, fields: Pick<Turn, "edited" | "confirmed">): Promise<Turn | undefined> {
    return (
      (await this.collection.findOneAndUpdate({ _id: id }, { $set: fields }, { returnDocument: "after" })) ??
      undefined
    );
  }

  /** Returns how many of the turns had no answer yet. */
  async stop(ids: string[], stopped: StopCause): Promise<number> {
    const unanswered = { _id: { $in: ids }, outcome: { $exists: false } };
    return (await this.collection.updateMany(unanswered, { $set: { stopped } })).matchedCount;
  }

  async stoppedAmong(ids: string[]): Promise<Map<string, StopCause | undefined>> {
    const filter = { _id: { $in: ids }, stopped: { $exists: true } };
    const turns = await this.collection.find(filter, { projection: { stopped: 1 } }).toArray();
    return new Map(turns.map(({ _id, stopped }) => [_id, stopped]));
  }

  /** Whether the turn `by` is the first to answer what this one asked back. */
  async clarify(id: string, by: string): Promise<boolean> {
    const open = { _id: id, $or: [{ clarifiedBy: { $exists: false } }, { clarifiedBy: by }] };
    return (await this.collection.updateOne(open, { $set: { clarifiedBy: by } })).matchedCount > 0;
  }

  /** What the latest of these turns left for the model, oldest first. */
  async past(filter: Filter<Turn>): Promise<PastTurn[]> {
    const turns = await this.collection
      .find({ ...filter, "outcome.past": { $exists: true } }, NEWEST_FIRST)
      .project<{ outcome: { past: PastTurn } }>({ "outcome.past": 1 })
      .limit(PAST_TURNS)
      .toArray();
    return turns.map(({ outcome }) => outcome.past).reverse();
  }

  async carried(filter: Filter<Turn>): Promise<Carried | undefined> {
    const options = { ...NEWEST_FIRST, projection: { carried: 1 } };
    return (await this.collection.findOne({ ...filter, carried: { $exists: true } }, options))?.carried;
  }

  /** Without the rows of its tables. */
  async latest(filter: Filter<Turn>): Promise<Turn | undefined> {
    const projection = { "outcome.reply.tables.rows": 0, "outcome.past.exchange": 0, carried: 0 };
    return (await this.collection.findOne(filter, { ...NEWEST_FIRST, projection })) ?? undefined;
  }

  /** Turns that have an outcome, newest first, without their tables and exchanges. */
  recent(since: Date, filter: Filter<Turn>, limit: number): Promise<Turn[]> {
    const projection = { "outcome.reply.tables": 0, "outcome.past.exchange": 0, carried: 0 };
    const answered = { ...filter, askedAt: { $gte: since }, outcome: { $exists: true } };
    return this.collection.find(answered, { ...NEWEST_FIRST, projection, limit }).toArray();
  }

  /** The ids of the DMs that had a turn most recently. */
  async directChannels(platform: string, most: number): Promise<string[]> {
    const turns = await this.collection
      .find({ platform, "channel.kind": "dm" }, { ...NEWEST_FIRST, projection: { "channel.id": 1 } })
      .limit(DIRECT_TURNS)
      .toArray();
    return [...new Set(turns.map(({ channel }) => channel.id))].slice(0, most);
  }

  async get(id: string): Promise<Turn | undefined> {
    return (await this.collection.findOne({ _id: id })) ?? undefined;
  }

  /** The turn whose reply is this message. */
  async postedAs(platform: string, messageId: string): Promise<Turn | undefined> {
    return (await this.collection.findOne({ platform, "posted.ids": messageId })) ?? undefined;
  }

  /** The turns that answered this message because a bare mention pointed at it. */
  adopting(platform: string, messageId: string): Promise<Turn[]> {
    return this.collection.find({ platform, adopted: messageId }).toArray();
  }

  /** Adds or removes one person's one emoji. */
  async cast(id: string, ballot: Ballot, added: boolean): Promise<void> {
    if (!added) return this.takeBack(id, ballot.user, ballot.emoji);
    const same = { user: ballot.user, emoji: ballot.emoji };
    await this.collection.updateOne(
      { _id: id, ballots: { $not: { $elemMatch: same } } },
      { $push: { ballots: ballot } },
    );
  }

  async takeBack(id: string, user: string, emoji: string): Promise<void> {
    await this.collection.updateOne({ _id: id }, { $pull: { ballots: { user, emoji } } });
  }

  async setTaught(id: string, taught: string[], offers: Action[] = []): Promise<void> {
    await this.collection.updateOne({ _id: id }, { $set: { taught, offers } });
  }

  async usage(since: Date, filter: Filter<Turn>): Promise<Usage> {
    const [usage] = await this.usageBy(null, since, filter);
    return usage ?? { questions: 0, answered: 0, fromMemory: 0, tokens: 0, up: 0, down: 0 };
  }

  /** `key` is an expression over a turn. */
  usageBy<Key>(key: unknown, since: Date, filter: Filter<Turn>): Promise<(Usage & { _id: Key })[]> {
    return this.collection.aggregate<Usage & { _id: Key }>(usagePipeline(since, filter, key)).toArray();
  }

  /** Every turn since then, oldest first, without anything that was read from the data. */
  logged(since: Date): AsyncIterable<Turn> {
    const ofOutcome = ["source", "queries", "modelCalls", "tokens", "reply.status"].map(
      (key) => `outcome.${key}`,
    );
    const paths = [
      "askedAt",
      "platform",
      "channel",
      "user.id",
      "question",
      "stopped",
      "durationMs",
      ...ofOutcome,
    ];
    const projection = Object.fromEntries(paths.map((path) => [path, 1]));
    return this.collection.find({ askedAt: { $gte: since } }, { projection, sort: { askedAt: 1 } });
  }

  #fresh(arrival: Omit<Arrival, "_id">): Omit<Turn, "_id" | "attempt"> {
    return { ...arrival, format: FORMAT, expiresAt: this.expiry(), tries: 0, ballots: [] };
  }
}
