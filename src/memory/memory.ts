import { randomUUID } from "node:crypto";
import type { AnyBulkWriteOperation, Collection, Db, Document } from "mongodb";
import type { Definitions } from "../definitions/definitions.js";
import { questionKey } from "../english/wording.js";
import { FORMAT } from "../store/format.js";
import { convertEach, upgrade } from "../store/upgrade.js";
import type { Scope } from "../tools/context.js";
import {
  type Entry,
  type Example,
  exampleId,
  type Lesson,
  needsContext,
  newNote,
  type Note,
  queryKey,
  type Reason,
  SHARED,
  thumbsUp,
  type Vote,
} from "./entry.js";
import type { Inspector } from "./inspector.js";
import { Mirror, type StoredEntry } from "./mirror.js";
import { isFromOthers, Recall } from "./recall.js";
import { namingWithheldRows } from "./row-names.js";
import { MEMORY_UPGRADES, PENDING_MEANING } from "./upgrades.js";

const REASONS_KEPT = 10;
/** What a newer lesson replaces even by leaving it out. */
const RELEARNED = [
  "obstacle",
  "frozen",
  "corrects",
  "meaning",
  "doubts",
  "isDoubted",
  "unsettled",
  "survey",
  "rows",
];

/** Opens the examples and notes in a state database. */
export async function openMemory(stateDb: Db): Promise<Memory> {
  const options = { ignoreUndefined: true, readPreference: "primary" } as const;
  const collection = stateDb.collection<StoredEntry>("memory", options);
  await upgrade(collection, MEMORY_UPGRADES);
  return new Memory(collection, new Mirror(collection, stateDb.collection("revisions", options)));
}

export class Memory {
  constructor(
    private readonly collection: Collection<StoredEntry>,
    private readonly mirror: Mirror,
  ) {}

  /** Finishes an upgrade. It is a step of its own, since a program may open memory with no definitions at hand. */
  adoptDefinitions(definitions: Definitions): Promise<void> {
    return convertEach(this.collection, PENDING_MEANING.filter, PENDING_MEANING.update(definitions));
  }

  /** Memory as one asker may know it, with all that any process has learned so far. "unchecked" must not be shown. */
  async recall(scope: Scope, inspector: Inspector | "unchecked"): Promise<Recall> {
    await this.mirror.catchUp();
    if (inspector === "unchecked") return new Recall(this.mirror, scope, () => Promise.resolve(true));
    const { permits, database, hide } = inspector;
    if (!hide.rows?.length) return new Recall(this.mirror, scope, permits);
    const texts = [...this.mirror.entries.values()]
      .flatMap((entry): (Note | Reason)[] => (entry.kind === "note" ? [entry] : (entry.reasons ?? [])))
      .flatMap((words) => (isFromOthers(words, scope) ? [words.text] : []));
    return new Recall(this.mirror, scope, permits, await namingWithheldRows(texts, database, hide));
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
   * Replaces the votes that one turn gave an entry. An example with no votes left is deleted.
   * A new vote comes with its `lesson`, which creates the example. A thumbs-up also brings it up to date.
   */
  async setVotes(
    id: string,
    on: string,
    votes: Vote[],
    cast?: { lesson: Lesson; vote: Vote["vote"] },
  ): Promise<void> {
    const known = cast && (await this.collection.findOne({ _id: id }));
    const isLearned =
      cast && (known?.kind !== "example" || (cast.vote === "up" && improvesOn(known, cast.lesson)));
    const fields = stamped(isLearned ? { ...cast.lesson, kind: "example" } : {});
    const others = { $filter: { input: { $ifNull: ["$votes", []] }, cond: { $ne: ["$$this.on", on] } } };
    const { matchedCount, upsertedCount } = await this.collection.updateOne(
      { _id: id },
      [
        ...(isLearned ? [{ $unset: RELEARNED }] : []),
        { $set: { ...literals(fields), votes: { $concatArrays: [others, { $literal: votes }] } } },
      ],
      { upsert: isLearned === true },
    );
    if (matchedCount + upsertedCount === 0) return;
    const { deletedCount } = await this.collection.deleteOne({ _id: id, kind: "example", votes: [] });
    // Taking back a thumbs-up that was a slip restores the answer that it replaced.
    if (deletedCount > 0) await this.#update({ replacedBy: id }, { $unset: { replacedBy: true } });
    await this.mirror.announceChange();
  }

  /** Makes an example the one verified answer to its question in its scope, and returns those that it replaces. */
  async prefer(example: Example): Promise<Example[]> {
    if (needsContext(example)) return [];
    await this.mirror.catchUp();
    const key = questionKey(example.question);
    const rivals = this.mirror
      .idsOfQuestion(example.question)
      .map((id) => this.mirror.entries.get(id) as Example)
      .filter((other) => other.scope === example.scope && questionKey(other.question) === key)
      .filter((other) => !needsContext(other) && thumbsUp(other).length > 0 && !other.replacedBy)
      .filter((other) => queryKey(other) !== queryKey(example));
    if (rivals.length === 0 && !example.replacedBy) return [];
    await this.#update({ _id: { $in: rivals.map(({ _id }) => _id) } }, { $set: { replacedBy: example._id } });
    await this.change([example._id], { $unset: { replacedBy: true } });
    return rivals;
  }

  /** Saves a teacher's ruling that a lesson is right. It overrules every thumbs-down so far. */
  async settle(lesson: Lesson, user: string): Promise<string> {
    const [id, at] = [exampleId(lesson), new Date()];
    const { _id, kind: _kind, votes: _votes, ...fields } = lesson as Example;
    const vote = { user, vote: "up", on: "settled", at };
    await this.collection.updateOne(
      { _id: id },
      [
        { $unset: RELEARNED },
        {
          $set: {
            ...literals(stamped({ ...fields, kind: "example", settledAt: at })),
            votes: { $concatArrays: [{ $ifNull: ["$votes", []] }, { $literal: [vote] }] },
          },
        },
      ],
      { upsert: true },
    );
    await this.mirror.announceChange();
    return id;
  }

  addReason(id: string, reason: Reason): Promise<void> {
    return this.change([id], { $push: { reasons: { $each: [reason], $slice: -REASONS_KEPT } } });
  }

  /** Applies a MongoDB update to some entries, and tells every process. */
  async change(ids: string[], update: Document): Promise<void> {
    if (ids.length === 0) return;
    await this.#update({ _id: { $in: ids } }, update);
    await this.mirror.announceChange();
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

  scopes(): Promise<string[]> {
    return this.collection.distinct("scope");
  }

  /** Loads memory ahead of the first question. */
  warm(): Promise<void> {
    return this.mirror.catchUp();
  }

  async #update(filter: Document, update: Document): Promise<void> {
    await this.collection.updateMany(filter, { ...update, $set: stamped(update.$set ?? {}) });
  }
}

/** Whether a second approval of the same queries should overwrite what the first one saved. */
function improvesOn(known: Example, lesson: Lesson): boolean {
  if (lesson.obstacle) return needsContext(known) && needsContext(lesson);
  // A stale value stays stale when the model copies it.
  return !known.frozen || known.obstacle?.code === "recorded";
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
