import { hashOf } from "../base/hash.js";
import { clip, lastNameOf } from "../base/text.js";
import { isSubject, termsOf } from "../search/terms.js";
import {
  approvedAt,
  type Example,
  inputOf,
  type Lesson,
  type Note,
  SAMPLE_VOTER,
  SHARED,
  thumbsUp,
} from "./entry.js";
import type { Inspector } from "./inspector.js";
import type { Obstacle } from "./obstacle.js";
import { unlessDown } from "./probes.js";
import type { Recall } from "./recall.js";
import { unusedTerms } from "./terms.js";

const RULE_CHARS = 120;
const TIME_TERMS = new Set(
  termsOf(`second minute hour day week weekend month quarter year today yesterday tomorrow now ago last past next
    date time since monday tuesday wednesday thursday friday saturday sunday january february march april june july
    august september october november december`),
);
const HAS_PERIOD =
  /"(?:\$(?:time|period|date\w*|year|month|week|iso\w+|day\w+)|period|grain)"|\b(?:19|20)\d\d\b/;

/** A note, or a rule of the definitions file. */
export interface Sentence {
  _id: string;
  text: string;
}

const sentenceTerms = new WeakMap<Sentence, Set<string>>();

/** The notes and rules that apply to a lesson. One shared word is enough: a stale definition is a wrong number. */
export async function sentencesAbout(
  lesson: Lesson,
  recall: Recall,
  inspector: Inspector,
): Promise<{ notes: Note[]; rules: Sentence[] }> {
  const [notes, rules] = [recall.notes(), rulesOf(inspector)];
  if (notes.length + rules.length === 0) return { notes, rules };
  const isAbout = await subjectOf(lesson, inspector);
  return { notes: notes.filter(isAbout), rules: rules.filter(isAbout) };
}

/** How the notes, rules and terms differ from those that an example was approved under. `asked` is its wording now. */
export async function holdOn(
  example: Example,
  recall: Recall,
  inspector: Inspector,
  asked: Lesson = example,
): Promise<Obstacle | undefined> {
  if (isOutranked(example, inspector, asked)) return { code: "defined" };
  const about = await sentencesAbout(asked, recall, inspector);
  // The example's own words were approved in the light of older notes, but other words were not.
  const own = asked === example ? about : await sentencesAbout(example, recall, inspector);
  const note = about.notes.find((each) => !own.notes.includes(each) || isUnseen(each, example));
  if (note) return { code: "note", detail: note._id };
  const rule = about.rules.find(({ _id }) => !example.rules?.includes(_id));
  if (rule && !awaitsBaseline(example)) return { code: "rule", detail: clip(rule.text, RULE_CHARS) };

  const rules = new Set(rulesOf(inspector).map(({ _id }) => _id));
  const isRemoved =
    example.notes?.some((id) => !recall.isStanding(id)) || example.rules?.some((id) => !rules.has(id));
  return isRemoved ? { code: "note_removed" } : undefined;
}

/** Whether its words name a definition that its approver could not have known. Definitions outrank approvals. */
export function isOutranked(example: Example, { database }: Inspector, asked: Lesson = example): boolean {
  const isNew = (mark: string): boolean => !example.terms?.includes(mark);
  return !awaitsBaseline(example) && unusedTerms(asked, database.definitions).some(isNew);
}

/** The verified questions that would replay but for a note, or for it and others. */
export function heldBackBy(note: Note, recall: Recall, inspector: Inspector): Promise<Example[]> {
  return recall.examplesWhere(
    async (example) =>
      !example.obstacle &&
      isUnseen(note, example) &&
      (await unlessDown(subjectOf(example, inspector)))?.(note) === true &&
      recall.isChosen(example),
  );
}

/** The other notes that share a subject with one, those that share most first. */
export function notesLike(note: Note, recall: Recall): Note[] {
  const subjects = [...termsIn(note)].filter(isSubject).filter((term) => term !== "mean");
  return recall
    .notes()
    .filter(({ _id }) => _id !== note._id)
    .map((other) => ({ other, shared: subjects.filter((term) => termsIn(other).has(term)).length }))
    .filter(({ shared }) => shared > 0)
    .sort((a, b) => b.shared - a.shared)
    .map(({ other }) => other);
}

/** The sample's examples come with its definitions, so they take those of their first replay as approved. */
export function awaitsBaseline({ votes, doubts }: Example): boolean {
  return doubts === undefined && votes.some(({ user }) => user === SAMPLE_VOTER);
}

function rulesOf({ database }: Inspector): Sentence[] {
  return database.definitions.rules.map((text) => ({ _id: hashOf(["rule", text], 12), text }));
}

function isUnseen(note: Note, example: Example): boolean {
  if (note.kept?.includes(example._id) || example.notes?.includes(note._id)) return false;
  const lastSeen = Math.max(...thumbsUp(example).map(({ at, askedAt = at }) => askedAt.getTime()));
  return approvedAt(note) > lastSeen || ![SHARED, example.scope].includes(note.scope);
}

/** A test for whether a sentence shares a word with a lesson, or names a field of a collection that it reads. */
async function subjectOf(lesson: Lesson, inspector: Inspector): Promise<(sentence: Sentence) => boolean> {
  const { collections, fields } = await inspector.namesOf(lesson);
  const hasPeriod = lesson.calls.some((call) =>
    HAS_PERIOD.test(JSON.stringify({ ...inputOf(call), show: undefined })),
  );
  // "Do not count staff" is not about every "how many".
  const counts = (term: string): boolean =>
    term !== "#count" && !/^\d+$/.test(term) && (hasPeriod || !TIME_TERMS.has(term));
  const names = lesson.reads.flatMap(({ collection, path }) => [collection, path]);
  const words = termsOf(
    [lesson.corrects?.question, lesson.question, ...collections, ...names].join(" "),
  ).filter(counts);
  const fieldNames = [...new Set(fields.map((path) => lastNameOf(path)))]
    .filter((name) => name !== "_id")
    .map(termsOf)
    .filter((terms) => terms.some(counts));
  return (sentence) => {
    const terms = termsIn(sentence);
    return (
      words.some((term) => terms.has(term)) ||
      fieldNames.some((name) => name.every((term) => terms.has(term)))
    );
  };
}

/** Kept, since every answer looks at every note. */
function termsIn(sentence: Sentence): Set<string> {
  const terms = sentenceTerms.get(sentence) ?? new Set(termsOf(sentence.text));
  sentenceTerms.set(sentence, terms);
  return terms;
}
