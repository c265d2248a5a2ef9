import { termsOf } from "../search/terms.js";
import { RELATED } from "../search/text-index.js";
import type { Scope } from "../tools/context.js";
import {
  type Entry,
  type Example,
  firstVoteAt,
  isVerified,
  type Lesson,
  type Note,
  SHARED,
} from "./entry.js";
import type { Mirror } from "./mirror.js";

/** Whether the asker's policy allows a saved tool call's input. */
export type Permits = (input: unknown) => Promise<boolean>;

const FEW_NOTES_CHARS = 2_000;
const RELEVANT_NOTES_CHARS = 3_000;

const noteTerms = new WeakMap<Note, string[]>();

/** What one asker may know of memory. Nothing outside their scope and policy leaves this class. */
export class Recall {
  constructor(
    private readonly mirror: Mirror,
    private readonly scope: Scope,
    private readonly permits: Permits,
  ) {}

  /** The verified example for these very words: the channel's own first, then the newest. */
  async sameQuestion(question: string): Promise<Example | undefined> {
    return (await this.#permitted(this.#answersTo(question), 1))[0];
  }

  /** Best first, with one example for each wording: an older answer to the same words is superseded. */
  async similarExamples(question: string, limit: number): Promise<Example[]> {
    const found = new Set<Example>();
    for (const entry of this.#inScope(this.#ranked("example", question, RELATED))) {
      if (entry.kind !== "example" || !isVerified(entry)) continue;
      const [example] = await this.#permitted(
        entry.earlier.length > 0 ? [entry] : this.#answersTo(entry.question),
        1,
      );
      if (example && found.add(example).size === limit) break;
    }
    return [...found];
  }

  /** Every verified note while they are few, else those that best match the question. */
  notesFor(question: string): Note[] {
    const all = this.#verifiedNotes(this.mirror.noteIds).sort((a, b) => newestFirst(b, a));
    if (all.reduce((chars, { text }) => chars + text.length, 0) <= FEW_NOTES_CHARS) return all;

    const relevant: Note[] = [];
    let chars = 0;
    for (const note of this.#verifiedNotes(this.#ranked("note", question, 0))) {
      chars += note.text.length;
      if (relevant.length > 0 && chars > RELEVANT_NOTES_CHARS) break;
      relevant.push(note);
    }
    return relevant;
  }

  /**
   * The notes that share a word with the question, or with a name that its queries read.
   * One is enough: a stale definition is a wrong number.
   */
  notesAbout({ question, calls, reads }: Lesson): Note[] {
    const names = [
      // A plain count reads no path.
      ...calls.map(({ input }) => (JSON.parse(input) as { collection?: string }).collection),
      ...reads.flatMap(({ collection, path }) => [collection, path]),
    ];
    const asked = new Set(termsOf([question, ...names].join(" ")));
    // "Do not count staff" is not about every "how many".
    asked.delete("#count");
    return this.#verifiedNotes(this.mirror.noteIds).filter((note) =>
      termsOfNote(note).some((term) => asked.has(term)),
    );
  }

  /** How the team's definitions differ from those that an example was approved under, if they do. */
  noteChange(example: Example): string | undefined {
    const approvedAt = Math.max(...example.votes.map(({ at, askedAt = at }) => askedAt.getTime()));
    const isUnseen = (note: Note): boolean =>
      !example.notes?.includes(note._id) &&
      (firstVoteAt(note) > approvedAt || ![SHARED, example.scope].includes(note.scope));
    const unseen = this.notesAbout(example).find(isUnseen);
    if (unseen) return `the note ${unseen._id} may change its meaning`;
    const { notes = [] } = example;
    return this.#verifiedNotes(notes).length < notes.length
      ? "a note that it followed has been removed"
      : undefined;
  }

  isStanding(noteId: string): boolean {
    return this.#verifiedNotes([noteId]).length > 0;
  }

  /** Entries in any state: those that match `words`, best first, or else the newest. */
  list(words: string, limit: number): Promise<Entry[]> {
    if (!words)
      return this.#permitted([...this.#inScope(this.mirror.entries.keys())].sort(newestFirst), limit);
    const matches = [this.mirror.indexes.note, this.mirror.indexes.example]
      .flatMap((index) => [...index.search(words)])
      .sort((a, b) => b.score - a.score);
    return this.#permitted(this.#inScope(matches.map(({ id }) => id)), limit);
  }

  async get(id: string): Promise<Entry | undefined> {
    return (await this.#permitted(this.#inScope([id]), 1))[0];
  }

  #answersTo(question: string): Example[] {
    const isOwn = ({ scope }: Entry): number => Number(scope === this.scope.write);
    return [...this.#inScope(this.mirror.idsOfQuestion(question))]
      .filter((entry) => entry.kind === "example")
      .filter((example) => isVerified(example) && example.earlier.length === 0)
      .sort((a, b) => isOwn(b) - isOwn(a) || newestFirst(a, b));
  }

  *#ranked(kind: Entry["kind"], text: string, least: number): Iterable<string> {
    for (const { id, score } of this.mirror.indexes[kind].search(text)) {
      if (score < least) return;
      yield id;
    }
  }

  *#inScope(ids: Iterable<string>): Iterable<Entry> {
    for (const id of ids) {
      const entry = this.mirror.entries.get(id);
      if (entry && this.scope.read.includes(entry.scope)) yield entry;
    }
  }

  #verifiedNotes(ids: Iterable<string>): Note[] {
    return [...this.#inScope(ids)].filter((entry) => entry.kind === "note").filter(isVerified);
  }

  async #permitted<Kind extends Entry>(entries: Iterable<Kind>, limit: number): Promise<Kind[]> {
    const kept: Kind[] = [];
    for (const entry of entries) {
      const calls = entry.kind === "example" ? entry.calls : [];
      const verdicts = await Promise.all(calls.map(({ input }) => this.permits(JSON.parse(input))));
      if (verdicts.every(Boolean) && kept.push(entry) === limit) break;
    }
    return kept;
  }
}

/** Kept, since every answer looks at every note. */
function termsOfNote(note: Note): string[] {
  const terms = noteTerms.get(note) ?? termsOf(note.text);
  noteTerms.set(note, terms);
  return terms;
}

function newestFirst(a: Entry, b: Entry): number {
  return b.learnedAt.getTime() - a.learnedAt.getTime();
}
