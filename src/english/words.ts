import { escapeRegex } from "../base/text.js";

/** A stretch of a text, and what it stands for. */
export interface Mention<Value> {
  start: number;
  end: number;
  value: Value;
}

/** Letters that Unicode does not take apart into a plain letter and an accent. */
const PLAIN_LETTERS: Record<string, string> = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i" };

/** In lower case and without accents, so that "Müller" and "muller" are equal. */
export function folded(text: string): string {
  return text
    .normalize("NFKD")
    .replaceAll(/[\u0300-\u036f]/g, "")
    .normalize("NFC")
    .toLowerCase()
    .replaceAll(/[ßæœøłđı]/g, (letter) => PLAIN_LETTERS[letter] ?? letter);
}

/** Matches a pattern only where it is no part of a longer word, number, date or code. */
export function standingAlone(pattern: string): RegExp {
  const before = "(?<![\\p{L}\\p{N}_-]|\\d[,/:]|[\\d ]\\.)";
  return new RegExp(`${before}(?:${pattern})(?![\\p{L}\\p{N}_]|[.,/:-]\\d)`, "giu");
}

export function mentionsOf<Value>(
  text: string,
  pattern: RegExp,
  read: (found: string) => Value,
): Mention<Value>[] {
  return [...text.matchAll(pattern)].map(({ 0: found, index }) => ({
    start: index,
    end: index + found.length,
    value: read(found),
  }));
}

/** Where a phrase stands as whole words, in any case. */
export function phrasesIn(text: string, phrase: string): Mention<string>[] {
  if (!phrase.trim() || !text.toLowerCase().includes(phrase.toLowerCase())) return [];
  return mentionsOf(text, standingAlone(escapeRegex(phrase)), () => phrase);
}
