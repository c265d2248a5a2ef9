import { LRUCache } from "lru-cache";
import { entriesWithin } from "../base/documents.js";
import { isToolError } from "../base/tool-error.js";
import type { VisibleReader } from "../mongo/catalog/visible-reader.js";
import type { Database } from "../mongo/database.js";
import { serverCode } from "../mongo/driver/failure.js";
import { NEAR_SYNONYMS } from "../search/lexicon.js";
import { isSubject, termsOf } from "../search/terms.js";
import type { Hide } from "../tools/context.js";
import { rowsMark } from "./entry.js";

// Words that were written under other row filters may name a row that is withheld here.

const SYNONYMS = new Set(termsOf(NEAR_SYNONYMS.flat().join(" ")));
const CAPITAL_WITHIN = /(?<=[\p{L}\d,] +)(?!I\b)\p{Lu}\S*/gu;
const NAME_FIELD = /(?:name|email|slug|domain|company)$/i;
const LONGEST_NAME = 4;
const SEARCH = { maxTimeMS: 3000, rows: 10_000 };
const verdicts = new WeakMap<VisibleReader, LRUCache<string, boolean>>();

/** Whether a question has only everyday words and `known` ones. No rule can tell any other word from a name. */
export function hasOnlyKnownWords(question: string, known: string[]): boolean {
  const terms = new Set(termsOf(known.join(" ")));
  const isKnown = (term: string): boolean => terms.has(term);
  const isPlain = (term: string): boolean => SYNONYMS.has(term) || (!isSubject(term) && !/\d\d/.test(term));
  const names = (question.match(CAPITAL_WITHIN) ?? []).map(termsOf);
  return (
    termsOf(question).every((term) => isKnown(term) || isPlain(term)) &&
    names.every((name) => name.length > 0 && name.every(isKnown))
  );
}

/**
 * Those of the shared notes and reasons that name a row which the default policy shows, and this one withholds.
 * They go by the data, since leaving out each one with an unknown word would cost the channel its definitions.
 */
export async function namingWithheldRows(
  texts: string[],
  database: Database,
  hide: Hide,
): Promise<Set<string>> {
  const [reader, usual] = [database.reader(hide), database.reader()];
  if (texts.length === 0 || rowsMark(hide) === rowsMark(usual.visibility.hide)) return new Set();
  const known = verdicts.get(reader) ?? new LRUCache<string, boolean>({ max: 10_000, ttl: 10 * 60_000 });
  verdicts.set(reader, known);
  const unjudged = texts.filter((text) => !known.has(text));
  if (unjudged.length > 0) {
    const names = await withheldAmong([...new Set(unjudged.flatMap(phrasesOf))], reader, usual);
    for (const text of unjudged) {
      // Where the search failed, whatever is written like a name counts as one.
      const namesOne = names
        ? phrasesOf(text).some((each) => names.has(each))
        : text.search(CAPITAL_WITHIN) >= 0;
      known.set(text, namesOne);
    }
  }
  return new Set(texts.filter((text) => known.get(text)));
}

/** The runs of words that could be a name, with and without the marks around them. */
function phrasesOf(text: string): string[] {
  const words = text.split(/\s+/);
  return words
    .flatMap((_word, from) =>
      Array.from({ length: LONGEST_NAME }, (_, more) => words.slice(from, from + more + 1).join(" ")),
    )
    .flatMap((phrase) => [phrase, phrase.replaceAll(/^[^\p{L}\d]+|(?:['’]s)?[^\p{L}\d]*$/gu, "")])
    .filter((phrase) => /^\p{Lu}|\w[@.]\w/u.test(phrase));
}

/** Undefined if that cannot be settled quickly. */
async function withheldAmong(
  phrases: string[],
  reader: VisibleReader,
  usual: VisibleReader,
): Promise<Set<unknown> | undefined> {
  const withheld = new Set<unknown>();
  try {
    for (const name of await usual.names()) {
      if (!reader.visibility.restrictsRows(name) || (await usual.typeOf(name)) === "view") continue;
      const { fields, definition } = await usual.dataset(name);
      const paths = fields
        .map(([path]) => path)
        .filter((path) => NAME_FIELD.test(path) || path === definition.label);
      if (paths.length === 0) continue;
      const pipeline = [
        { $match: { $or: paths.map((path) => ({ [path]: { $in: phrases } })) } },
        { $group: { _id: paths.map((path) => `$${path}`) } },
      ];
      const namesIn = async (each: VisibleReader): Promise<unknown[]> =>
        [...entriesWithin((await each.aggregate(name, pipeline, SEARCH)).rows)].map(([, value]) => value);
      const all = await namesIn(usual);
      const seen = new Set(all.length > 1 ? await namesIn(reader) : all);
      for (const value of all) if (!seen.has(value)) withheld.add(value);
    }
    return withheld;
  } catch (error) {
    if (isToolError(error) || serverCode(error) !== undefined) return undefined;
    throw error;
  }
}
