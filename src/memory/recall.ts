import { termsOf } from "../search/terms.js";
import { RELATED } from "../search/text-index.js";
import type { Scope } from "../tools/context.js";
import { type Entry, type Example, firstVoteAt, isVerified, type Note } from "./entry.js";
import type { Mirror } from "./mirror.js";

/** Whether the asker's policy allows a saved tool call's input. */
export type Permits = (input: unknown) => Promise<boolean>;

const FEW_NOTES_CHARS = 2_000;
const RELEVANT_NOTES_CHARS = 3_000;

/** What one asker may know of memory. Nothing outside their scope and policy leaves this class. */
export class Recall {
  constructor(
    private readonly mirror: Mirror,
    private readonly scope: Scope,
    private readonly permits: Permits,
  ) {}

  /** The verified example for these very words: the channel's own first, then the newest. */
  async sameQuestion(question: string): Promise<Example | undefined> {
    const isOwn = ({ scope }: Entry): number => Number(scope === this.scope.write);
    const candidates = [...this.#inScope(this.mirror.idsOfQuestion(question))]
      .filter((entry) => entry.kind === "example")
      .filter((example) => isVerified(example) && example.earlier.length === 0)
      .sort((a, b) => isOwn(b) - isOwn(a) || newestFirst(a, b));
    return (await this.#permitted(candidates, 1))[0];
  }

  similarExamples(question: string, limit: number): Promise<Example[]> {
    const related = this.#inScope(this.#ranked("example", question, RELATED));
    return this.#permitted(verifiedExamples(related), limit);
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
   * A note that came after the example and might change its meaning. One shared word is enough:
   * a needless model call is cheap, and a stale definition is a wrong number.
   */
  newerNote(example: Example): Note | undefined {
    const asked = new Set(termsOf(example.question));
    return this.#verifiedNotes(this.mirror.noteIds).find(
      (note) =>
        firstVoteAt(note) > example.learnedAt.getTime() &&
        !note.votes.some(({ on }) => on === example.turn) &&
        termsOf(note.text).some((term) => asked.has(term)),
    );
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

function* verifiedExamples(entries: Iterable<Entry>): Iterable<Example> {
  for (const entry of entries) if (entry.kind === "example" && isVerified(entry)) yield entry;
}

function newestFirst(a: Entry, b: Entry): number {
  return b.learnedAt.getTime() - a.learnedAt.getTime();
}
