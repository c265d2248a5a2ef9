import type { Document } from "mongodb";
import { isDocument } from "../base/documents.js";
import { hashOf } from "../base/hash.js";
import { withoutEndMarks } from "../english/wording.js";
import type { PathRead } from "../results/table.js";
import type { Hide, Scope } from "../tools/context.js";
import type { Obstacle } from "./obstacle.js";

export const SHARED = "shared";
export const SHARED_SCOPE: Scope = { read: [SHARED], write: SHARED };
export const SAMPLE_VOTER = "sample";
export const NOTE_LIMIT = 1_000;
const ID_LENGTH = 12;

export interface Vote {
  /** `platform:id`, "import" or "sample". */
  user: string;
  vote: "up" | "down";
  /** The turn that was voted on, or else the command or import. Votes with the same `on` are replaced together. */
  on: string;
  at: Date;
  /** When that turn was asked. The vote says nothing about notes that came later. */
  askedAt?: Date | undefined;
}

export interface SavedCall {
  tool: string;
  /** JSON text, since a query's keys are not safe to store as field names. Read it with `inputOf`. */
  input: string;
}

/** What was true of an answer when it was approved. A replay is compared with it. */
export interface Baseline {
  /** A mark for each warning that it drew, and for each value that it looked for in vain. */
  doubts?: string[] | undefined;
  /** The marks of the doubts that its last result left for `keep` to accept. */
  unsettled?: string[] | undefined;
  /** The `meaningOf` its queries. */
  meaning?: string | undefined;
  /** The `drawnMarks` of the paths that it read. */
  drawn?: string[] | undefined;
  /** The ids of the notes, and of the definitions file's rules, that applied to it. */
  notes?: string[] | undefined;
  rules?: string[] | undefined;
  /** The `unusedTerms` that it was approved in spite of. */
  terms?: string[] | undefined;
}

/** What a vote on an answer would save. It holds no rows. */
export interface Lesson extends Baseline {
  scope: string;
  question: string;
  /** The questions that led to a follow-up. */
  earlier: string[];
  calls: SavedCall[];
  reads: PathRead[];
  /** Why it can guide the model but never be replayed. */
  obstacle?: Obstacle | undefined;
  /** Whether its queries may hold values that were true only when it was asked. */
  frozen?: boolean | undefined;
  /** The first question of its thread, until a teacher settles whether this is the right answer to that. */
  corrects?: Correction | undefined;
  /** The `rowsMark` of the policy that its queries were written under. */
  rows?: string | undefined;
  /** When its queries were written. */
  learnedAt: Date;
}

export interface Correction {
  question: string;
  /** The id of the example that answered that question as a pattern, if one did. */
  pattern?: string | undefined;
  /** Why it could not be replayed as the answer to that question. */
  obstacle?: Obstacle | undefined;
}

/** Why a teacher thinks that an answer is wrong. It is known only in the scope where it was written. */
export interface Reason {
  scope: string;
  user: string;
  text: string;
  at: Date;
}

interface Voted {
  votes: Vote[];
  /** A teacher overruled every thumbs-down up to this moment. */
  settledAt?: Date | undefined;
}

export interface Example extends Lesson, Voted {
  _id: string;
  kind: "example";
  /** The id of the example that was approved in its place. */
  replacedBy?: string | undefined;
  /** Whether its last replay in its own scope was refused for its result. */
  isDoubted?: boolean | undefined;
  /** The marks of the doubts that a teacher has ruled harmless. */
  accepted?: string[] | undefined;
  /** The `surveyOf` the data when it was approved. */
  survey?: string | undefined;
  reasons?: Reason[] | undefined;
}

export interface Note extends Voted {
  _id: string;
  kind: "note";
  scope: string;
  text: string;
  learnedAt: Date;
  /** The ids of the examples that it does not hold back, by a teacher's ruling. */
  kept?: string[] | undefined;
}

export type Entry = Example | Note;

const inputs = new WeakMap<SavedCall, Document>();

/** A saved call's input, parsed once. It is shared, so it must not be changed. */
export function inputOf(call: SavedCall): Document {
  const input = inputs.get(call) ?? (JSON.parse(call.input) as Document);
  inputs.set(call, input);
  return input;
}

/** A lesson's calls, each titled with the question in place of the model's words. */
export function titledByQuestion({ question, calls }: Pick<Lesson, "question" | "calls">): SavedCall[] {
  return calls.map((call, index) => {
    const input = inputOf(call);
    const title = calls.length > 1 ? `${question} (${index + 1})` : question;
    return isDocument(input.show)
      ? { ...call, input: JSON.stringify({ ...input, show: { ...input.show, title } }) }
      : call;
  });
}

export function thumbsDown({ votes, settledAt }: Voted): Vote[] {
  return votes.filter(({ vote, at }) => vote === "down" && !(settledAt && at <= settledAt));
}

export function thumbsUp({ votes }: Voted): Vote[] {
  return votes.filter(({ vote }) => vote === "up");
}

/** Goes by its own votes. `Recall.obstacleTo` also knows the other answers to the same question. */
export function isVerified(entry: Voted): boolean {
  return thumbsUp(entry).length > 0 && thumbsDown(entry).length === 0;
}

export function approvedAt(entry: Entry): number {
  return Math.min(...thumbsUp(entry).map(({ at }) => at.getTime()));
}

/** Whether it answers its question only together with earlier messages or a list. */
export function needsContext({ earlier, obstacle }: Lesson): boolean {
  return earlier.length > 0 || obstacle?.code === "history" || obstacle?.code === "list";
}

export function wordingOf(entry: Entry): string {
  return entry.kind === "note" ? entry.text : [...entry.earlier, entry.question].join(" → ");
}

/** Examples store it, so it stays the same when an entry of `{}` opens a further collection. */
export function rowsMark({ rows = [] }: Hide): string | undefined {
  const filters = rows.flatMap(({ collections, filter, me }) =>
    Object.keys(filter).length > 0 ? [{ collections, filter, ...(me && { me }) }] : [],
  );
  return filters.length > 0 ? hashOf(filters, ID_LENGTH) : undefined;
}

/** Folds case, spacing and end punctuation. Ids are made with it, so it must never change: see `questionKey`. */
export function foldQuestion(question: string): string {
  return withoutEndMarks(question.normalize("NFC").toLowerCase().replaceAll(/\s+/g, " "));
}

/** The same question with the same queries is one example, whatever its tables are called. */
export function exampleId({ scope, question, earlier, calls }: Lesson): string {
  const queries = calls.map((call) => [call.tool, { ...inputOf(call), show: undefined }]);
  return hashOf(["example", scope, [...earlier, question].map(foldQuestion), queries], ID_LENGTH);
}

/** A key that ignores the titles of queries, their order and the order of their keys. */
export function queryKey({ calls }: Pick<Lesson, "calls">): string {
  const queries = calls.map((call) =>
    JSON.stringify([call.tool, inKeyOrder({ ...inputOf(call), show: undefined })]),
  );
  return hashOf(queries.sort(), 24);
}

/** A copy with each object's keys sorted, except in a sort, where their order counts. */
export function inKeyOrder(value: unknown, key = ""): unknown {
  if (Array.isArray(value)) return value.map((item) => inKeyOrder(item));
  if (!isDocument(value) || /^\$?sort(?:By)?$/.test(key)) return value;
  const names = Object.keys(value).sort();
  return Object.fromEntries(names.map((name) => [name, inKeyOrder(value[name], name)]));
}

export function newExample(lesson: Lesson, votes: Vote[]): Example {
  return { ...lesson, _id: exampleId(lesson), kind: "example", votes };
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
