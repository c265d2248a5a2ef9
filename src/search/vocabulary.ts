import { stemmer } from "stemmer";
import { isOneSlip } from "../base/narrow-miss.js";
import { NEAR_SYNONYMS } from "./lexicon.js";
import type { Token } from "./terms.js";

/** What a term is worth in place of another. */
const TYPO = 0.8;
const SYNONYM = 0.7;
const ROOT = 0.6;

const SHORTEST_ROOT = 5;
const SHORTEST_WITH_TYPO = 5;
const COMPARABLE = /^[\p{L}\p{M}]{4,30}$/u;

const SYNONYMS = new Map<string, string[]>();
for (const group of NEAR_SYNONYMS) {
  const terms = group.map(stemmer);
  for (const term of terms) SYNONYMS.set(term, [...(SYNONYMS.get(term) ?? []), ...terms]);
}

/** The words in an index, to find those that resemble a word in a query. */
export class Vocabulary {
  readonly #tokensByTerm = new Map<string, Token[]>();
  readonly #tokensByKey = new Map<string, Set<Token>>();

  add({ word, term }: Token): void {
    const token = { word: withoutS(word), term };
    const known = this.#tokensByTerm.get(term) ?? [];
    if (!COMPARABLE.test(token.word) || known.some((other) => other.word === token.word)) return;
    this.#tokensByTerm.set(term, [...known, token]);
    for (const key of keysOf(token.word))
      this.#tokensByKey.set(key, (this.#tokensByKey.get(key) ?? new Set<Token>()).add(token));
  }

  remove(term: string): void {
    for (const token of this.#tokensByTerm.get(term) ?? []) {
      for (const key of keysOf(token.word)) {
        const tokens = this.#tokensByKey.get(key);
        tokens?.delete(token);
        if (tokens?.size === 0) this.#tokensByKey.delete(key);
      }
    }
    this.#tokensByTerm.delete(term);
  }

  /** Terms that may stand in for the token's, each with its worth from 0 to 1, best first. */
  standInsFor({ word: asWritten, term }: Token): [term: string, worth: number][] {
    const worths = new Map((SYNONYMS.get(term) ?? []).map((synonym) => [synonym, SYNONYM]));
    const word = withoutS(asWritten);
    // A word that the index knows is less likely to be a slip.
    const typo = this.#tokensByTerm.has(term) ? ROOT : TYPO;
    for (const key of COMPARABLE.test(word) ? keysOf(word) : []) {
      for (const other of this.#tokensByKey.get(key) ?? []) {
        const worth = isTypo(word, other.word) ? typo : sharesRoot(word, other.word) ? ROOT : 0;
        if (worth > 0) worths.set(other.term, Math.max(worth, worths.get(other.term) ?? 0));
      }
    }
    return [...worths].sort(([, a], [, b]) => b - a);
  }
}

/** Cheaper than a true singular, which matters for every word of every example. */
function withoutS(word: string): string {
  return word.endsWith("s") ? word.slice(0, -1) : word;
}

/** One slip leaves a word its start, its end, or the letters that it is made of. */
function keysOf(word: string): string[] {
  return [`${word.slice(0, 2)}-`, `-${word.slice(-3)}`, word.split("").sort().join("")];
}

function isTypo(a: string, b: string): boolean {
  return Math.max(a.length, b.length) >= SHORTEST_WITH_TYPO && isOneSlip(a, b);
}

/** As with an abbreviation, a compound, or the endings of a language that the stemmer does not know. */
function sharesRoot(a: string, b: string): boolean {
  const [short, long] = a.length < b.length ? [a, b] : [b, a];
  if (long.startsWith(short) || long.endsWith(short)) return true;
  const shared = sharedStart(a, b);
  return shared >= SHORTEST_ROOT && shared >= (2 / 3) * long.length;
}

function sharedStart(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}
