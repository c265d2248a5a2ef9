import { isOneSlip } from "../base/narrow-miss.js";

/** How a label answers to a name, from best to worst. */
export const LIKENESS = { whole: 0, firstWords: 1, laterWords: 2, startOfWord: 3, slip: 4 };

/** Letters that Unicode does not take apart into a plain one and an accent. */
const PLAIN_FORMS: Record<string, string> = {
  ß: "ss",
  æ: "ae",
  œ: "oe",
  ø: "o",
  ł: "l",
  đ: "d",
  ı: "i",
  ς: "σ",
};
const SPECIAL = new RegExp(`[${Object.keys(PLAIN_FORMS).join("")}]`, "g");
/** In the server's pattern, any letter of these ranges may be a plain one with an accent. */
const LATIN = "À-ɏḀ-ỿ";
const GREEK_AND_CYRILLIC = "Ά-ΐΪ-ΰςϊ-ώЀ-ЏЙйѐ-џἀ-῿";
const GAP = String.raw`[^\pL\pN]*+`;
const WORD_START = "(?<![a-zA-Z0-9])";
const ANY_LETTER = `.${GAP}`;
const LEAST_FOR_A_START = 3;
const LEAST_FOR_A_SLIP = 4;
/** The pattern grows with the square of this, and more letters would hardly narrow the search. */
const PATTERN_LETTERS = 12;

/** In lower case, without accents or punctuation. */
export function plainWords(text: string): string[] {
  const lower = text.toLowerCase();
  // Most labels take this short way, which matters when a search goes through all of them.
  if (/^[ -~]*$/.test(lower)) return lower.match(/[a-z\d]+/g) ?? [];
  const plain = lower
    .normalize("NFD")
    .replaceAll(/[\u0300-\u036f]/g, "")
    .normalize("NFC")
    .replaceAll(SPECIAL, (letter) => PLAIN_FORMS[letter] ?? letter);
  return plain.match(/[\p{L}\p{N}]+/gu) ?? [];
}

/** One of `LIKENESS`, or undefined if it is none of them. `name` is its `plainWords`, joined. */
export function likenessOf(label: string, name: string): number | undefined {
  const words = plainWords(label);
  let best = Infinity;
  for (let first = 0; first < words.length; first++) {
    let run = "";
    for (let last = first; last < words.length && run.length <= name.length; last++) {
      run += words[last];
      if (run === name)
        return first > 0
          ? LIKENESS.laterWords
          : last < words.length - 1
            ? LIKENESS.firstWords
            : LIKENESS.whole;
      if (name.length >= LEAST_FOR_A_START && run.startsWith(name) && !/\d$/.test(name))
        best = LIKENESS.startOfWord;
      else if (best === Infinity && maySlip(run, name) && isOneSlip(run, name)) best = LIKENESS.slip;
    }
  }
  return best === Infinity ? undefined : best;
}

/** A quick test ahead of the full one. */
function maySlip(run: string, name: string): boolean {
  return name.length >= LEAST_FOR_A_SLIP && (run[0] === name[0] || run.at(-1) === name.at(-1));
}

/** Patterns for the server, which every label with a likeness meets. The first is quick, and the last lets few others by. */
export function patternsFor(name: string): string[] {
  const all = Array.from(name).map(formsOf);
  const letters = all.slice(0, PATTERN_LETTERS);
  const from = (at: number): string => letters.slice(at).join("");
  const withSlip = letters.reduceRight((rest, letter, at) => {
    const [changedOrDropped, added] = [`(?:${ANY_LETTER})?${from(at + 1)}`, ANY_LETTER + from(at)];
    const swapped = `${letters[at + 1] ?? ""}${letter}${from(at + 2)}`;
    return `(?:${letter}${rest}|${changedOrDropped}|${added}|${swapped})`;
  }, "");
  if (all.length < LEAST_FOR_A_SLIP) return [WORD_START + from(0)];
  // One slip leaves either the start or the end of a name whole.
  const half = Math.min(Math.floor(all.length / 2), PATTERN_LETTERS);
  const [start, end] = [all.slice(0, half), all.slice(half + 1).slice(-PATTERN_LETTERS)];
  return [
    `${WORD_START}${start.join("")}|${end.join("").slice(0, -GAP.length)}(?![a-zA-Z0-9])`,
    WORD_START + withSlip,
  ];
}

/** A plain letter in each way that it may be stored, and the punctuation after it. */
function formsOf(letter: string, at: number, all: string[]): string {
  const ranges = /\d/.test(letter)
    ? ""
    : /[a-z]/.test(letter)
      ? LATIN
      : /[\u0370-\u04ff]/.test(letter)
        ? GREEK_AND_CYRILLIC
        : "";
  const forms = `[${letter}${letter.toUpperCase()}${ranges}]`;
  // One stored letter, such as "ß", may stand for this one and the one before.
  const isPair = Object.values(PLAIN_FORMS).includes(`${all[at - 1]}${letter}`);
  return (isPair ? `(?:${forms}|(?<=[ßẞæÆœŒ]))` : forms) + GAP;
}
