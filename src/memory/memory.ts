import { randomUUID } from "node:crypto";
import type { AnyBulkWriteOperation, Collection, Db, Document } from "mongodb";
import { FORMAT } from "../store/format.js";
import { upgrade } from "../store/upgrade.js";
import type { Scope } from "../tools/context.js";
import { type Entry, type Lesson, newNote, type Note, SHARED, type Vote } from "./entry.js";
import { Mirror, type StoredEntry } from "./mirror.js";
import { type Permits, Recall } from "./recall.js";

/** Opens the examples and notes in a state database. */
export async function openMemory(stateDb: Db): Promise<Memory> {
  const options = { ignoreUndefined: true, readPreference: "primary" } as const;
  const collection = stateDb.collection<StoredEntry>("memory", options);
  await upgrade(collection);
  return new Memory(collection, new Mirror(collection, stateDb.collection("revisions", options)));
}

export class Memory {
  constructor(
    private readonly collection: Collection<StoredEntry>,
    private readonly mirror: Mirror,
  ) {}

  /** Memory as one asker may know it, with all that any process has learned so far. */
  async recall(scope: Scope, permits: Permits): Promise<Recall> {
    await this.mirror.catchUp();
    return new Recall(this.mirror, scope, permits);
  }

  /** Saves a note that counts at once, vouched for by `user`. */
  async remember(text: string, { scope = SHARED, user = "import" } = {}): Promise<Note> {
    const at = new Date();
    const note = newNote(scope, text, at, [{ user, vote: "up", on: "remember", at }]);
    await this.collection.replaceOne({ _id: note._id }, stamped(note), { upsert: true });
    await this.mirror.announceChange();
    return note;
  }

  /** Saves a note that counts for nothing until someone votes for it. */
  async propose(text: string, scope: string): Promise<Note> {
    const note = newNote(scope, text, new Date(), []);
    await this.merge([note]);
    return note;
  }

  /**
   * Replaces the votes that one turn gave an entry, and returns the entry as it then is.
   * With a `lesson` the example is created or brought up to date. One with no votes left is deleted.
   */
  async setVotes(id: string, on: string, votes: Vote[], lesson?: Lesson): Promise<Entry | undefined> {
    const learned = lesson && (await this.#improvesOn(id, lesson)) ? lesson : undefined;
    const fields = stamped(learned ? { ...learned, kind: "example" } : {});
    const others = { $filter: { input: { $ifNull: ["$votes", []] }, cond: { $ne: ["$$this.on", on] } } };
    const entry = await this.collection.findOneAndUpdate(
      { _id: id },
      [
        ...(learned ? [{ $unset: "obstacle" }] : []),
        { $set: { ...literals(fields), votes: { $concatArrays: [others, { $literal: votes }] } } },
      ],
      { upsert: learned !== undefined, returnDocument: "after" },
    );
    if (!entry) return undefined;
    const { deletedCount } = await this.collection.deleteOne({ _id: id, kind: "example", votes: [] });
    await this.mirror.announceChange();
    return deletedCount > 0 ? undefined : entry;
  }

  async forget(id: string): Promise<void> {
    await this.collection.deleteOne({ _id: id });
    await this.mirror.announceChange();
  }

  /** Adds the entries and votes that are not here yet, and returns how many entries that changed. */
  async merge(entries: Entry[]): Promise<number> {
    const ids = entries.map(({ _id }) => _id);
    const stored = await this.collection.find({ _id: { $in: ids } }, { projection: { votes: 1 } }).toArray();
    const votesById = new Map(stored.map(({ _id, votes }) => [_id, votes]));

    const writes = entries.flatMap((entry): AnyBulkWriteOperation<StoredEntry>[] => {
      const filter = { _id: entry._id };
      const known = votesById.get(entry._id);
      const added = entry.votes.filter((vote) => !known?.some((other) => isSameVote(vote, other)));
      votesById.set(entry._id, [...(known ?? []), ...added]);
      if (!known) return [{ updateOne: { filter, update: { $setOnInsert: stamped(entry) }, upsert: true } }];
      const update = { $set: stamped({}), $push: { votes: { $each: added } } };
      return added.length > 0 ? [{ updateOne: { filter, update } }] : [];
    });
    if (writes.length === 0) return 0;
    await this.collection.bulkWrite(writes);
    await this.mirror.announceChange();
    return writes.length;
  }

  /** Whether nothing was ever saved here. Memory that was emptied is not new. */
  async isNew(): Promise<boolean> {
    return !(await this.mirror.hasEverChanged());
  }

  /** Every entry of every scope, for the operator. */
  all(): AsyncIterable<Entry> {
    return this.collection.find().sort({ _id: 1 });
  }

  /** Loads memory ahead of the first question. */
  warm(): Promise<void> {
    return this.mirror.catchUp();
  }

  /** The same queries again take no replay away, and a frozen value is still frozen when the model copies it. */
  async #improvesOn(id: string, lesson: Lesson): Promise<boolean> {
    const known = await this.collection.findOne({ _id: id });
    return known?.kind !== "example" || !(lesson.obstacle ?? known.frozen);
  }
}

function stamped<Fields extends object>(fields: Fields): Fields & { format: number; revision: string } {
  return { ...fields, format: FORMAT, revision: randomUUID() };
}

/** In an update pipeline, text that starts with `$` would otherwise be read as a path. */
function literals(fields: object): Document {
  const present = Object.entries(fields).filter(([, value]) => value !== undefined);
  return Object.fromEntries(present.map(([name, value]) => [name, { $literal: value as unknown }]));
}

function isSameVote(a: Vote, b: Vote): boolean {
  return a.user === b.user && a.vote === b.vote && a.on === b.on;
}
