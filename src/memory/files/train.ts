import type { Document } from "mongodb";
import { messageOf } from "../../base/errors.js";
import type { FileRecord } from "../../base/records.js";
import type { Definitions } from "../../definitions/definitions.js";
import type { Database } from "../../mongo/database.js";
import type { ToolRegistry } from "../../tools/registry.js";
import { type Entry, type Example, isVerified, rowsMark, thumbsUp } from "../entry.js";
import { entryOf, importVote } from "../file-format.js";
import { sentencesAbout } from "../holds.js";
import { Inspector } from "../inspector.js";
import type { Memory } from "../memory.js";
import { obstacleText } from "../obstacle.js";
import type { Recall } from "../recall.js";
import { surveyOf } from "../replay/survey.js";
import { unusedTerms } from "../terms.js";

const BATCH = 500;

export interface Training {
  read: number;
  /** Entries that were new, were edited, or gained a vote. */
  changed: number;
  unverified: number;
  /** Entries that were skipped. */
  problems: { line: number; problem: string }[];
  /** Entries that were imported, but will not be replayed as they are. */
  warnings: { line: number; problem: string }[];
}

interface Imported {
  line: number;
  entry: Entry;
  /** Whether the file itself vouches for it, as opposed to carrying the votes that it had. */
  isFresh: boolean;
  /** The id that it had before someone edited the export. */
  formerId?: string | undefined;
}

/** Imports every good record, and reports the rest. */
export async function train(
  { memory, database, tools }: { memory: Memory; database: Database; tools: ToolRegistry },
  records: FileRecord[],
  onProgress?: (done: number, total: number) => void,
): Promise<Training> {
  // One moment for the whole file, so that none of its notes is newer than its examples.
  const now = new Date();
  const inspector = new Inspector(database, tools, database.reader().visibility.hide);
  const training: Training = { read: 0, changed: 0, unverified: 0, problems: [], warnings: [] };
  const before = await everything(memory);
  const imported: Imported[] = [];

  for (const [done, record] of records.entries()) {
    if (done > 0 && done % BATCH === 0) onProgress?.(done, records.length);
    const { line } = record;
    try {
      if ("problem" in record) training.problems.push(record);
      else {
        const entry = read(line, record.value as Document, now, database.definitions);
        imported.push(await checked(entry, inspector, before, training));
      }
    } catch (error) {
      training.problems.push({ line, problem: messageOf(error) });
    }
  }
  const entries = imported.map(({ entry }) => entry);
  const added = imported.filter(({ entry, isFresh }) => isFresh && !before.peek(entry._id));
  training.read = entries.length;
  training.unverified = entries.filter((entry) => !isVerified(entry)).length;
  training.changed = await reword(memory, entries, before);
  for (let start = 0; start < entries.length; start += BATCH) {
    training.changed += await memory.merge(entries.slice(start, start + BATCH));
  }
  // A line that was copied and then edited has its original's id, and the original is still wanted.
  const ids = new Set(entries.map(({ _id }) => _id));
  for (const { formerId } of imported) if (formerId && !ids.has(formerId)) await memory.forget(formerId);
  training.warnings.push(...(await settleRivals(memory, imported, added)));
  return training;
}

async function everything(memory: Memory): Promise<Recall> {
  return memory.recall({ read: await memory.scopes(), write: "" }, "unchecked");
}

function read(line: number, record: Document, now: Date, definitions: Definitions): Imported {
  const entry = entryOf(record, now, definitions);
  if (record.format === undefined) return { line, entry, isFresh: true };
  if (typeof record.id !== "string" || record.id === entry._id) return { line, entry, isFresh: false };

  // Its voters never saw it as it is now, so whoever imports it vouches for it instead.
  const votes = thumbsUp(entry).length > 0 ? [importVote(now)] : entry.votes;
  const edited = { line, isFresh: true, formerId: record.id };
  if (entry.kind === "note")
    return { ...edited, entry: { ...entry, votes, learnedAt: now, kept: undefined } };
  const isCheckedAgain = ["fixed_date", "momentary", "personal", "moving"].includes(
    entry.obstacle?.code ?? "",
  );
  const { _id, kind, scope, question, earlier, calls, obstacle, frozen } = entry;
  const lesson = { scope, question, earlier, calls, reads: [], learnedAt: now };
  return { ...edited, entry: { _id, kind, ...lesson, votes, ...(!isCheckedAgain && { obstacle, frozen }) } };
}

/** Warns of an example that does not fit the data. A fresh one records today's types and definitions. */
async function checked(
  imported: Imported,
  inspector: Inspector,
  recall: Recall,
  { warnings }: Training,
): Promise<Imported> {
  const { line, entry, isFresh } = imported;
  if (entry.kind === "note") return imported;
  const fit = await inspector.fitOf(entry);
  const { misfit, reads, meaning, drawn } = fit;
  if (misfit) warnings.push({ line, problem: obstacleText(misfit) });
  if (!isFresh) return imported;
  const rules = (await sentencesAbout(entry, recall, inspector)).rules.map(({ _id }) => _id);
  return {
    ...imported,
    entry: {
      ...entry,
      reads,
      meaning,
      drawn,
      rules,
      survey: misfit ? undefined : await surveyOf(entry, fit, inspector),
      terms: unusedTerms(entry, inspector.database.definitions),
      rows: rowsMark(inspector.hide),
    },
  };
}

/** Saves the edits that leave an id as it is, such as a title or a capital letter, and returns their number. */
async function reword(memory: Memory, entries: Entry[], before: Recall): Promise<number> {
  const wordsOf = (entry: Entry): object =>
    entry.kind === "note" ? { text: entry.text } : { question: entry.question, calls: entry.calls };
  const edited = entries.filter((entry) => {
    const known = before.peek(entry._id);
    // If it was learned again since the export, the difference is no edit.
    const isSameLesson = known?.learnedAt.getTime() === entry.learnedAt.getTime();
    return known && isSameLesson && JSON.stringify(wordsOf(known)) !== JSON.stringify(wordsOf(entry));
  });
  for (const entry of edited) await memory.change([entry._id], { $set: wordsOf(entry) });
  return edited.length;
}

/** A new answer replaces the one in memory, as an approval does. Two in one file are left disputed. */
async function settleRivals(
  memory: Memory,
  imported: Imported[],
  added: Imported[],
): Promise<Training["warnings"]> {
  const lines = new Map(imported.map(({ entry, line }) => [entry._id, line]));
  const warnings: Training["warnings"] = [];
  const recall = await everything(memory);
  for (const each of imported) {
    const { line, entry } = each;
    const rivals =
      entry.kind === "example" && isVerified(entry) && !entry.replacedBy ? recall.rivalsOf(entry) : [];
    if (rivals.length === 0) continue;
    if (added.includes(each) && !rivals.some(({ _id }) => lines.has(_id))) {
      const replaced = await memory.prefer(entry as Example);
      warnings.push({ line, problem: `it replaces ${replaced.map(({ _id }) => _id).join(", ")}` });
    } else {
      warnings.push({
        line,
        problem: `${obstacleText({ code: "disputed" })}, so neither is replayed; see mango review`,
      });
    }
  }
  return warnings;
}
