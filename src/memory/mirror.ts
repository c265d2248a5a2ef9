import { randomUUID } from "node:crypto";
import type { Collection } from "mongodb";
import pLimit from "p-limit";
import { questionKey } from "../english/wording.js";
import { TextIndex } from "../search/text-index.js";
import { FORMAT, newerFormatError } from "../store/format.js";
import { type Entry, wordingOf } from "./entry.js";

/** `revision` changes with every write to the entry. */
export type StoredEntry = Entry & { format: number; revision: string };
export type Revisions = Collection<{ _id: string; format: number; revision: string }>;

// Catches a change that was never announced: a writer that died halfway, or an edit by hand.
const RECHECK_MS = 60_000;
const BATCH = 500;

/** This process's searchable copy of the `memory` collection. */
export class Mirror {
  readonly entries = new Map<string, StoredEntry>();
  readonly indexes = { example: new TextIndex<string>(), note: new TextIndex<string>() };
  readonly noteIds = new Set<string>();
  readonly #idsByQuestion = new Map<string, Set<string>>();
  readonly #oneAtATime = pLimit(1);
  #seen: { revision: string | undefined; at: number } | undefined;

  constructor(
    private readonly collection: Collection<StoredEntry>,
    private readonly revisions: Revisions,
  ) {}

  /** The examples that answer a question, or may correct its answer. An id finds those that may correct its pattern. */
  idsOfQuestion(question: string): string[] {
    return [...(this.#idsByQuestion.get(questionKey(question)) ?? [])];
  }

  /** Tells every process to catch up before its next question. */
  async announceChange(): Promise<void> {
    const change = { format: FORMAT, revision: randomUUID() };
    await this.revisions.updateOne({ _id: "memory" }, { $set: change }, { upsert: true });
  }

  async hasEverChanged(): Promise<boolean> {
    return (await this.revisions.findOne({ _id: "memory" })) !== null;
  }

  /** Costs one small read when nothing has changed. */
  async catchUp(): Promise<void> {
    const revision = (await this.revisions.findOne({ _id: "memory" }))?.revision;
    await this.#oneAtATime(async () => {
      const seen = this.#seen;
      if (seen && seen.revision === revision && Date.now() - seen.at < RECHECK_MS) return;
      await this.#loadChanges();
      this.#seen = { revision, at: Date.now() };
    });
  }

  async #loadChanges(): Promise<void> {
    const stored = await this.collection.find({}, { projection: { revision: 1, format: 1 } }).toArray();
    const newer = stored.find(({ format }) => format > FORMAT);
    if (newer) throw newerFormatError("The memory", newer.format);

    const stale = stored.filter(({ _id, revision }) => this.entries.get(_id)?.revision !== revision);
    const filter = this.entries.size === 0 ? {} : { _id: { $in: stale.map(({ _id }) => _id) } };

    const present = new Set(stored.map(({ _id }) => _id));
    for (const entry of this.entries.values()) if (!present.has(entry._id)) this.#remove(entry);
    if (stale.length === 0) return;
    // In batches, so that indexing a large memory does not hold up other turns.
    for await (const entry of this.collection.find(filter, { batchSize: BATCH })) this.#put(entry);
  }

  #put(entry: StoredEntry): void {
    const older = this.entries.get(entry._id);
    if (older) this.#remove(older);
    this.entries.set(entry._id, entry);
    this.indexes[entry.kind].add(entry._id, wordingOf(entry));
    if (entry.kind === "note") this.noteIds.add(entry._id);
    for (const key of questionKeysOf(entry)) {
      this.#idsByQuestion.set(key, (this.#idsByQuestion.get(key) ?? new Set<string>()).add(entry._id));
    }
  }

  #remove(entry: StoredEntry): void {
    this.entries.delete(entry._id);
    this.indexes[entry.kind].remove(entry._id);
    this.noteIds.delete(entry._id);
    for (const key of questionKeysOf(entry)) this.#idsByQuestion.get(key)?.delete(entry._id);
  }
}

function questionKeysOf(entry: Entry): string[] {
  if (entry.kind === "note") return [];
  const { question, corrects } = entry;
  return [question, corrects?.question, corrects?.pattern]
    .filter((text) => text !== undefined)
    .map(questionKey);
}
