import { hashOf } from "../base/hash.js";
import type { Scope } from "../tools/context.js";
import type { PathRead } from "../tools/table.js";

export const SHARED = "shared";
export const SHARED_SCOPE: Scope = { read: [SHARED], write: SHARED };
export const NOTE_LIMIT = 1_000;
const ID_LENGTH = 12;

export interface Vote {
  /** `platform:id`, or "import". */
  user: string;
  vote: "up" | "down";
  /** The turn that was voted on, or another source. A source's votes are replaced together. */
  on: string;
  at: Date;
  /** When that turn was asked. The vote says nothing about notes that came later. */
  askedAt?: Date | undefined;
}

export interface SavedCall {
  tool: string;
  /** JSON text, since a query's keys are not safe to store as field names. */
  input: string;
}

/** What a thumbs-up on an answer would save. It holds no rows. */
export interface Lesson {
  scope: string;
  question: string;
  /** The questions that led to a follow-up. */
  earlier: string[];
  calls: SavedCall[];
  reads: PathRead[];
  /** Why it can guide the model but never be replayed. */
  obstacle?: string | undefined;
  /** Whether its queries may hold values that were true only when it was asked. */
  frozen?: boolean | undefined;
  /** The ids of the notes that applied to it. */
  notes?: string[] | undefined;
  /** When its queries were written. */
  learnedAt: Date;
}

export interface Example extends Lesson {
  _id: string;
  kind: "example";
  votes: Vote[];
}

export interface Note {
  _id: string;
  kind: "note";
  scope: string;
  text: string;
  learnedAt: Date;
  votes: Vote[];
}

export type Entry = Example | Note;

export function isVerified({ votes }: { votes: Pick<Vote, "vote">[] }): boolean {
  return votes.length > 0 && votes.every(({ vote }) => vote === "up");
}

export function firstVoteAt({ votes }: Entry): number {
  return Math.min(...votes.map(({ at }) => at.getTime()));
}

export function wordingOf(entry: Entry): string {
  return entry.kind === "note" ? entry.text : [...entry.earlier, entry.question].join(" → ");
}

/** Folds case, spacing and end punctuation, and nothing else: "top 5" is not "top 10". */
export function foldQuestion(question: string): string {
  const spaced = question.normalize("NFC").toLowerCase().replaceAll(/\s+/g, " ");
  return spaced.replace(/^[ ¿¡]+/, "").replace(/(?<![ ?!.。？！؟…])[ ?!.。？！؟…]+$/, "");
}

/** The same question with the same queries is one example, whatever its tables are called. */
export function exampleId({ scope, question, earlier, calls }: Lesson): string {
  const queries = calls.map(({ tool, input }) => [
    tool,
    { ...(JSON.parse(input) as object), show: undefined },
  ]);
  return hashOf(["example", scope, [...earlier, question].map(foldQuestion), queries], ID_LENGTH);
}

export function newNote(scope: string, text: string, learnedAt: Date, votes: Vote[]): Note {
  return {
    _id: hashOf(["note", scope, foldQuestion(text)], ID_LENGTH),
    kind: "note",
    scope,
    text,
    learnedAt,
    votes,
  };
}
