import { LRUCache } from "lru-cache";
import { BSONRegExp } from "mongodb";
import { entriesWithin } from "../base/documents.js";
import { isToolError } from "../base/tool-error.js";
import { monthOf } from "../english/dates.js";
import { spellingKey, tokenize } from "../english/tokens.js";
import type { VisibleReader } from "../mongo/catalog/visible-reader.js";
import type { Database } from "../mongo/database.js";
import { serverCode } from "../mongo/driver/failure.js";
import type { Rows } from "../mongo/driver/reader.js";
import { NEAR_SYNONYMS } from "../search/lexicon.js";
import { isSubject, termsOf } from "../search/terms.js";
import type { Hide } from "../tools/context.js";
import { rowsMark } from "./entry.js";

// Words that were written under other row filters may name a row that is withheld here.

const SYNONYMS = new Set(termsOf(NEAR_SYNONYMS.flat().join(" ")));
const CAPITAL_WITHIN = /(?<=[\p{L}\d,] +)(?!I\b)\p{Lu}\S*/gu;
const NAME_FIELD = /(?:name|email|slug|domain|company)$/i;
const LEGAL_FORM = / (?:corp|corporation|inc|ltd|limited|llc|plc|gmbh|ag|sa|bv|co)$/;
/** In tokens, of which an email address has several. */
const LONGEST_NAME = 8;
/** The server refuses a longer pattern. */
const WORDS_IN_A_PATTERN = 500;
const SEARCH = { maxTimeMS: 3000, rows: 10_000 };
const verdicts = new WeakMap<VisibleReader, LRUCache<string, boolean>>();

function isPlain(term: string): boolean {
  return SYNONYMS.has(term) || (!isSubject(term) && !/\d\d/.test(term));
}

/** Whether a question has only everyday words and `known` ones. No rule can tell any other word from a name. */
export function hasOnlyKnownWords(question: string, known: string[]): boolean {
  const terms = new Set(termsOf(known.join(" ")));
  const isKnown = (term: string): boolean => terms.has(term);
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
    const names = await withheldNames(unjudged, reader, usual);
    for (const text of unjudged) {
      // Where the search failed, whatever is written like a name counts as one.
      known.set(text, names ? mentions(text, names) : text.search(CAPITAL_WITHIN) >= 0);
    }
  }
  return new Set(texts.filter((text) => known.get(text)));
}

/** By `spellingKey`: the names that count in any case, and those that count only with a capital. */
interface Names {
  whole: Set<string>;
  capitalised: Set<string>;
}

function mentions(text: string, { whole, capitalised }: Names): boolean {
  const tokens = tokenize(text).filter(({ value }) => value !== ",");
  return tokens.some(({ typed }, from) => {
    let key = "";
    return tokens.slice(from, from + LONGEST_NAME).some(({ value }) => {
      key = key ? `${key} ${value}` : value;
      return whole.has(key) || (capitalised.has(key) && /^\p{Lu}/u.test(typed));
    });
  });
}

/** The ways to write the withheld names that start with a word of the texts. Undefined if that cannot be settled quickly. */
async function withheldNames(
  texts: string[],
  reader: VisibleReader,
  usual: VisibleReader,
): Promise<Names | undefined> {
  const words = [...new Set(texts.flatMap((text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []))];
  const starts = Array.from({ length: Math.ceil(words.length / WORDS_IN_A_PATTERN) }, (_, at) => {
    const some = words.slice(at * WORDS_IN_A_PATTERN, (at + 1) * WORDS_IN_A_PATTERN);
    return new BSONRegExp(`^(?:${some.join("|")})(?![\\p{L}\\p{N}])`, "i");
  });
  const names: Names = { whole: new Set(), capitalised: new Set() };
  try {
    for (const name of await usual.names()) {
      if (!reader.visibility.restrictsRows(name) || (await usual.typeOf(name)) === "view") continue;
      const { fields, definition } = await usual.dataset(name);
      const paths = fields
        .map(([path]) => path)
        .filter((path) => NAME_FIELD.test(path) || path === definition.label);
      if (paths.length === 0) continue;
      const pipeline = [
        { $match: { $or: paths.map((path) => ({ [path]: { $in: starts } })) } },
        { $group: { _id: paths.map((path) => `$${path}`) } },
      ];
      const all = await usual.aggregate(name, pipeline, SEARCH);
      if (all.truncated) return undefined;
      const seen = all.rows.length > 0 ? await reader.aggregate(name, pipeline, SEARCH) : all;
      const ofSchema = new Set(
        termsOf([...(await usual.names()), ...fields.map(([path]) => path)].join(" ")),
      );
      addNames(names, keysIn(all), keysIn(seen), ofSchema);
    }
    return names;
  } catch (error) {
    if (isToolError(error) || serverCode(error) !== undefined) return undefined;
    throw error;
  }
}

function keysIn({ rows }: Rows): Set<string> {
  return new Set(
    [...entriesWithin(rows)].flatMap(([, value]) => (typeof value === "string" ? spellingKey(value) : [])),
  );
}

/** "Zebra Foods Ltd" is also "zebra foods" and "Zebra", unless a permitted name starts so, or the word is an ordinary one. */
function addNames(names: Names, all: Set<string>, seen: Set<string>, ofSchema: Set<string>): void {
  const startsOf = (key: string): string[] =>
    key.split(" ").map((_word, at, words) => words.slice(0, at + 1).join(" "));
  const shared = new Set([...seen].flatMap(startsOf));
  const isTelling = (key: string): boolean =>
    monthOf(key) === undefined && termsOf(key).some((term) => !isPlain(term) && !ofSchema.has(term));
  for (const key of all) {
    if (seen.has(key)) continue;
    names.capitalised.add(key);
    for (const start of startsOf(key).filter((each) => !shared.has(each) && isTelling(each)))
      names[start === key || start === key.replace(LEGAL_FORM, "") ? "whole" : "capitalised"].add(start);
  }
}
