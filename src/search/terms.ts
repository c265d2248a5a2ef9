import { stemmer } from "stemmer";
import { folded } from "../english/words.js";
import { COMMANDS, COMMONPLACE, FILLERS, OPERATIONS, SPELLINGS } from "./lexicon.js";

/** A word, and the term that it shares with the other ways to say it. */
export interface Token {
  word: string;
  term: string;
}

const OPERATION = "#";
const LONGEST_PHRASE = 3;
const PHRASES = new Map([
  ...OPERATIONS.flatMap((group) => group.map((phrase) => [phrase, OPERATION + group[0]] as const)),
  ...SPELLINGS.flatMap((group) => group.map((phrase) => [phrase, stemmer(group[0] ?? "")] as const)),
]);
const COMMONPLACE_TERMS = new Set(COMMONPLACE.map(stemmer));

/** Scripts that set no spaces between words, or join grammar onto them. */
const UNSPACED_SCRIPTS = ["Han", "Katakana", "Hiragana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar"];
const UNSPACED_LETTERS = UNSPACED_SCRIPTS.map((script) => `\\p{sc=${script}}`);
const UNSPACED = new RegExp(`[${UNSPACED_LETTERS.join("")}]`, "u");
const KNOWN_UNSPACED = new RegExp(
  `(${[...PHRASES.keys(), ...FILLERS].filter((word) => UNSPACED.test(word)).join("|")})`,
);
const WORD = new RegExp(
  [
    // The long vowel mark belongs to no script.
    ...UNSPACED_LETTERS.map((letter) => `${letter}[${letter}\\p{M}ー]*`),
    `(?:(?!${UNSPACED.source})[\\p{L}\\p{M}])+`,
    "\\p{N}+",
  ].join("|"),
  "gu",
);

export function termsOf(text: string): string[] {
  return tokensOf(text).map(({ term }) => term);
}

export function tokensOf(text: string): Token[] {
  const words = wordsOf(text);
  const tokens: Token[] = [];
  for (let at = 0; at < words.length;) {
    const phrase = phraseAt(words, at);
    const word = words[at] ?? "";
    if (phrase) tokens.push({ word: phrase.term, term: phrase.term });
    else if (!isFiller(words, at)) for (const token of tokensOfWord(word)) tokens.push(token);
    at += phrase?.length ?? 1;
  }
  return tokens;
}

/** Whether a term says what a text is about. Operations, dates, small numbers and bits of words do not. */
export function isSubject(term: string): boolean {
  const isSlight = COMMONPLACE_TERMS.has(term) || isGrammar(term) || /^(\d{1,4}|\p{sc=Han})$/u.test(term);
  return !isSlight && !term.startsWith(OPERATION);
}

/** Japanese writes its particles and endings in hiragana, and few words that matter. */
export function isGrammar(term: string): boolean {
  return /^\p{sc=Hiragana}+$/u.test(term);
}

function wordsOf(text: string): string[] {
  // orderItems and HTTPStatus are two words each; IDs is one.
  const spaced = text
    .normalize("NFKC")
    .replace(/(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/gu, " ");
  const plain = folded(spaced).replace(/\b(?:can|won)['’]t\b|n['’]t\b/g, " not");
  const words = plain.match(WORD) ?? [];
  return UNSPACED.test(plain) ? words.flatMap((word) => word.split(KNOWN_UNSPACED)).filter(Boolean) : words;
}

function phraseAt(words: string[], at: number): { term: string; length: number } | undefined {
  for (let length = Math.min(LONGEST_PHRASE, words.length - at); length > 0; length--) {
    const term = PHRASES.get(words.slice(at, at + length).join(" "));
    if (term) return { term, length };
  }
  return undefined;
}

function isFiller(words: string[], at: number): boolean {
  const word = words[at] ?? "";
  if (!COMMANDS.has(word)) return FILLERS.has(word);
  return FILLERS.has(words[at + 1] ?? "") || phraseAt(words, at + 1) !== undefined;
}

function tokensOfWord(word: string): Token[] {
  // The stemmer's time grows faster than the word, and nothing this long is English.
  if (!UNSPACED.test(word)) return [{ word, term: word.length > 40 ? word : stemmer(word) }];

  // Overlapping pairs of letters find words without a dictionary. Only a Han letter means something alone.
  const letters = Array.from(word);
  const pairs = letters.slice(1).map((letter, at) => letters[at] + letter);
  return [...pairs, ...letters.filter((letter) => /\p{sc=Han}/u.test(letter))].map((term) => ({
    word: term,
    term,
  }));
}
