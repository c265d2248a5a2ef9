import { questionKey } from "../english/wording.js";
import { RELATED } from "../search/text-index.js";
import type { Scope } from "../tools/context.js";
import {
  type Entry,
  type Example,
  isVerified,
  type Lesson,
  needsContext,
  type Note,
  queryKey,
  type Reason,
  SHARED,
  thumbsDown,
  thumbsUp,
  type Vote,
} from "./entry.js";
import type { Mirror } from "./mirror.js";
import type { Obstacle } from "./obstacle.js";

/** Whether the asker's policy lets them know a lesson. `isAsked` says that they typed its question themselves. */
export type Permits = (lesson: Lesson, isAsked: boolean) => Promise<boolean>;

export const NOTES_BUDGET = 20_000;
const NEAREST = 200;
/** From the answer that counts most. */
const RANKS = [undefined, "corrected", "disputed", "withdrawn", "replaced"];

/** What one asker may know of memory. Nothing outside their scope and policy may be shown to them. */
export class Recall {
  constructor(
    private readonly mirror: Mirror,
    readonly scope: Scope,
    readonly permits: Permits,
    /** The texts of the notes and reasons that may not be shown here. */
    private readonly withheld = new Set<string>(),
  ) {}

  /** The example that counts most for these very words. It may have an obstacle, such as a thumbs-down. */
  async sameQuestion(question: string): Promise<Example | undefined> {
    return (await this.#permitted(this.#answersTo(question), 1, true))[0];
  }

  /** What the votes on an example, and on the other answers to its question, have against it. */
  obstacleTo(example: Example): Obstacle | undefined {
    if (this.thumbsDownOn(example).length > 0 || thumbsUp(example).length === 0) return { code: "withdrawn" };
    if (example.replacedBy) return { code: "replaced", detail: example.replacedBy };
    if (needsContext(example)) return undefined;
    const [rival] = this.rivalsOf(example);
    if (rival) return { code: "disputed", detail: rival._id };
    const [correction] = this.correctionsOf(example.question, example);
    return correction && { code: "corrected", detail: correction._id };
  }

  /** The other verified answers to its question in its scope. */
  rivalsOf(example: Example): Example[] {
    if (needsContext(example)) return [];
    return this.#withQuestion(example.question).filter(
      (other) =>
        other._id !== example._id &&
        other.scope === example.scope &&
        !needsContext(other) &&
        this.#stands(other) &&
        queryKey(other) !== queryKey(example),
    );
  }

  /** Those that stand against the same queries for the same question, in any wording and any scope read here. */
  thumbsDownOn(lesson: Lesson): Vote[] {
    const [query, context] = [queryKey(lesson), contextOf(lesson)];
    const twins = this.#withQuestion(lesson.question).filter(
      (other) => queryKey(other) === query && contextOf(other) === context,
    );
    // A ruling in a public channel does not reach a thumbs-down that only a private one can see.
    const isSettled = ({ at }: Vote, { scope }: Example): boolean =>
      twins.some(
        (twin) => twin.settledAt && twin.settledAt >= at && (twin.scope === scope || twin.scope !== SHARED),
      );
    return twins.flatMap((twin) => thumbsDown(twin).filter((vote) => !isSettled(vote, twin)));
  }

  /** Approved follow-ups to a question that await a teacher's ruling. With `answer`, those that challenge it. */
  correctionsOf(question: string, answer?: Example): Example[] {
    const key = questionKey(question);
    const askedAt = Math.min(
      ...(answer ? thumbsUp(answer) : []).map(({ at, askedAt: asked = at }) => asked.getTime()),
    );
    const ids = [question, ...(answer ? [answer._id] : [])].flatMap((each) =>
      this.mirror.idsOfQuestion(each),
    );
    const challenges = ({ corrects }: Example): boolean =>
      corrects !== undefined &&
      (questionKey(corrects.question) === key || (answer !== undefined && corrects.pattern === answer._id));
    return this.#examples(ids)
      .filter((other) => challenges(other) && this.#stands(other))
      .filter(
        (other) => !answer || (other.learnedAt.getTime() >= askedAt && queryKey(other) !== queryKey(answer)),
      );
  }

  replacedBy({ _id, question }: Example): Example[] {
    return this.#withQuestion(question).filter((other) => other.replacedBy === _id);
  }

  reasonsFor({ reasons = [] }: Example): Reason[] {
    return reasons.filter((reason) => this.scope.read.includes(reason.scope) && this.#mayQuote(reason));
  }

  /** Verified examples, best first, with one for each question. */
  async similarExamples(question: string, limit: number): Promise<Example[]> {
    const found = new Set<Example>();
    for (const entry of this.#inScope(this.#ranked("example", question, RELATED))) {
      if (entry.kind !== "example") continue;
      const answers = needsContext(entry) ? [entry] : this.#answersTo(entry.question);
      const [example] = await this.#permitted(answers, 1);
      if (example && !this.obstacleTo(example) && found.add(example).size === limit) break;
    }
    return [...found];
  }

  /** Answers with a thumbs-down, for these very words or, if a teacher said why, for similar ones. */
  async markedWrong(question: string, limit: number): Promise<Example[]> {
    const isWrong = (example: Example): boolean =>
      thumbsDown(example).length > 0 && this.thumbsDownOn(example).length > 0;
    const same = await this.#permitted(
      this.#withQuestion(question).filter(isWrong).sort(newestFirst),
      limit,
      true,
    );
    const similar = this.#examples(this.#ranked("example", question, RELATED, NEAREST)).filter(
      (example) => this.reasonsFor(example).length > 0 && isWrong(example) && !same.includes(example),
    );
    return [...same, ...(await this.#permitted(similar, limit))].slice(0, limit);
  }

  /** The answers whose words are nearest to a question, in any state. Ask `permits` before showing any part. */
  nearest(question: string): Example[] {
    return this.#examples(this.#ranked("example", question, 0, NEAREST)).filter(
      (example) => !needsContext(example) && example.votes.length > 0,
    );
  }

  /** Whether an example is the one that counts for its question, and nothing stands against it. */
  isChosen(example: Example): boolean {
    return this.#answersTo(example.question)[0] === example && !this.obstacleTo(example);
  }

  /** Every verified note, oldest first. */
  notes(): Note[] {
    return this.#verifiedNotes(this.mirror.noteIds)
      .filter((note) => this.#mayQuote(note))
      .sort((a, b) => newestFirst(b, a) || a._id.localeCompare(b._id));
  }

  hasRoomForAllNotes(): boolean {
    return this.notes().reduce((chars, { text }) => chars + text.length, 0) <= NOTES_BUDGET;
  }

  /** As many notes as the budget holds: those that best match the question, then the newest. Oldest first. */
  notesFor(question: string): Note[] {
    const all = this.notes();
    const byRelevance = new Set([
      ...this.#verifiedNotes(this.#ranked("note", question, 0)),
      ...all.toReversed(),
    ]);
    let room = NOTES_BUDGET;
    for (const note of byRelevance) {
      if (note.text.length > room) byRelevance.delete(note);
      else room -= note.text.length;
    }
    return all.filter((note) => byRelevance.has(note));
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

  /** The examples that pass a test, newest first. The test comes before the policy's, which costs more. */
  async examplesWhere(test: (example: Example) => boolean | Promise<boolean>): Promise<Example[]> {
    const passed: Example[] = [];
    for (const example of this.#examples(this.mirror.entries.keys()))
      if (await test(example)) passed.push(example);
    return this.#permitted(passed.sort(newestFirst), Infinity);
  }

  async get(id: string, isAsked = false): Promise<Entry | undefined> {
    return (await this.#permitted(this.#inScope([id]), 1, isAsked))[0];
  }

  /** An entry of this scope, whatever the policy hides. For decisions, never for showing. */
  peek(id: string): Entry | undefined {
    return [...this.#inScope([id])][0];
  }

  #mayQuote(words: Note | Reason): boolean {
    return !isFromOthers(words, this.scope) || !this.withheld.has(words.text);
  }

  #stands(example: Example): boolean {
    return isVerified(example) && !example.replacedBy && this.thumbsDownOn(example).length === 0;
  }

  #withQuestion(question: string): Example[] {
    const key = questionKey(question);
    return this.#examples(this.mirror.idsOfQuestion(question)).filter(
      (example) => example.votes.length > 0 && (!example.corrects || questionKey(example.question) === key),
    );
  }

  /** Those that stand come first, and among them the channel's own. */
  #answersTo(question: string): Example[] {
    const ranked = this.#withQuestion(question)
      .filter((example) => !needsContext(example))
      .map((example) => ({
        example,
        isOut: Number(!this.#stands(example)),
        nearness: this.scope.read.indexOf(example.scope),
        rank: RANKS.indexOf(this.obstacleTo(example)?.code),
      }));
    return ranked
      .sort(
        (a, b) =>
          a.isOut - b.isOut ||
          b.nearness - a.nearness ||
          a.rank - b.rank ||
          newestFirst(a.example, b.example),
      )
      .map(({ example }) => example);
  }

  *#ranked(kind: Entry["kind"], text: string, least: number, limit = Infinity): Iterable<string> {
    let count = 0;
    for (const { id, score } of this.mirror.indexes[kind].search(text)) {
      if (score < least || count === limit) return;
      if (this.peek(id)) count++;
      yield id;
    }
  }

  *#inScope(ids: Iterable<string>): Iterable<Entry> {
    for (const id of ids) {
      const entry = this.mirror.entries.get(id);
      if (entry && this.scope.read.includes(entry.scope)) yield entry;
    }
  }

  #examples(ids: Iterable<string>): Example[] {
    return [...this.#inScope(ids)].filter((entry) => entry.kind === "example");
  }

  #verifiedNotes(ids: Iterable<string>): Note[] {
    return [...this.#inScope(ids)].filter((entry) => entry.kind === "note").filter(isVerified);
  }

  async #permitted<Kind extends Entry>(
    entries: Iterable<Kind>,
    limit: number,
    isAsked = false,
  ): Promise<Kind[]> {
    const kept: Kind[] = [];
    for (const entry of entries) {
      const isPermitted = entry.kind === "note" ? this.#mayQuote(entry) : await this.permits(entry, isAsked);
      if (isPermitted && kept.push(entry) === limit) break;
    }
    return kept;
  }
}

function contextOf({ earlier }: Lesson): string {
  return earlier.map(questionKey).join("\n");
}

function newestFirst(a: Entry, b: Entry): number {
  return b.learnedAt.getTime() - a.learnedAt.getTime();
}

/**
 * Whether the words may be by someone who sees other rows. The asker's own always stay: if they went missing,
 * that would tell which names are stored.
 */
export function isFromOthers(words: Note | Reason, { read, person }: Scope): boolean {
  if (words.scope === SHARED) return true;
  const writer = "user" in words ? words.user : words.votes[0]?.user;
  return person !== undefined && writer !== person && read.includes(words.scope);
}
