import { messageOf } from "../base/errors.js";
import type { FileRecord } from "../base/records.js";
import type { Database } from "../mongo/database.js";
import type { PathRead } from "../tools/table.js";
import { type Entry, type Example, isVerified } from "./entry.js";
import { entryOf } from "./file-format.js";
import type { Memory } from "./memory.js";

const BATCH = 500;

export interface Training {
  read: number;
  /** Entries that were new, or gained a vote. */
  changed: number;
  unverified: number;
  problems: { line: number; problem: string }[];
}

/** Imports every good record, and reports the rest. */
export async function train(
  { memory, database }: { memory: Memory; database: Database },
  records: FileRecord[],
  onProgress?: (done: number, total: number) => void,
): Promise<Training> {
  // One moment for the whole file, so that none of its notes is newer than its examples.
  const now = new Date();
  const training: Training = { read: 0, changed: 0, unverified: 0, problems: [] };

  for (let start = 0; start < records.length; start += BATCH) {
    if (start > 0) onProgress?.(start, records.length);
    const entries: Entry[] = [];
    for (const record of records.slice(start, start + BATCH)) {
      try {
        if ("problem" in record) training.problems.push(record);
        else entries.push(await withReads(entryOf(record.value, now), record.value, database));
      } catch (error) {
        training.problems.push({ line: record.line, problem: messageOf(error) });
      }
    }
    training.read += entries.length;
    training.unverified += entries.filter((entry) => !isVerified(entry)).length;
    training.changed += await memory.merge(entries);
  }
  return training;
}

/** Records today's types for an example that came without any, so that a later change is noticed. */
async function withReads(entry: Entry, record: unknown, database: Database): Promise<Entry> {
  if (entry.kind === "note" || Object.hasOwn(record as object, "reads")) return entry;
  return { ...entry, reads: await readsOf(entry, database) };
}

async function readsOf({ calls }: Example, database: Database): Promise<PathRead[]> {
  // A query that does not fit this database is still kept: it is checked again before any replay.
  const checks = await Promise.allSettled(calls.map(({ input }) => database.check(JSON.parse(input))));
  return checks.flatMap((check) => (check.status === "fulfilled" ? check.value.reads : []));
}
