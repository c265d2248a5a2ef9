import { singular } from "./names.js";
import { folded, type Mention } from "./words.js";

/** A word, a number or a sign. Its value is folded, so that spellings compare equal. */
export interface Token extends Mention<string> {
  typed: string;
}

/** Brackets, quotes, stops and the hyphens within words only part words. Any other sign may mean something. */
const TOKEN = /[\p{L}\p{M}\p{N}]+|(?<![\p{L}\p{N}])-|[^\s.?:_()"'“”‘’`-]/gu;
const POSSESSIVE = /(?<=[\p{L}\p{N}])['’]s(?![\p{L}\p{N}])/giu;

/** Blanks each "'s", and so moves no other word. */
export function withoutPossessives(text: string): string {
  return text.replaceAll(POSSESSIVE, "  ");
}

export function tokenize(text: string): Token[] {
  return [...withoutPossessives(text).matchAll(TOKEN)].map(({ 0: typed, index }) => ({
    start: index,
    end: index + typed.length,
    value: typed === "&" ? "and" : folded(typed),
    typed,
  }));
}

/** A key that is equal for two spellings of a value, such as "Paid search" and `paid_search`. */
export function spellingKey(text: string): string {
  return tokenize(text)
    .flatMap(({ value }) => (value === "," ? [] : value))
    .join(" ");
}

/** A key that is equal for two spellings of a name, and for its singular and plural. */
export function nameKey(text: string): string {
  return tokenize(text)
    .map(({ value }) => stemOf(value))
    .join(" ");
}

/** Short words are left alone, since "cs" is not the plural of "c". */
export function stemOf(word: string): string {
  return word.length > 3 ? singular(word) : word;
}
