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
/** Latin, Greek and Cyrillic letters with accents lie in these. */
const ACCENTED_RANGES = [
  [0xc0, 0x4ff],
  [0x1e00, 0x1fff],
] as const;
const LEAST_FOR_A_START = 3;
const LEAST_FOR_A_SLIP = 4;
/** More letters than this narrow the search no further. */
const PATTERN_LETTERS = 16;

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

/** A pattern for the server, which lets through every label that has a likeness. One slip leaves a half whole. */
export function patternFor(name: string): string {
  const letters = Array.from(name);
  const half = Math.floor(letters.length / 2);
  const parts =
    letters.length < LEAST_FOR_A_SLIP ? [letters] : [letters.slice(0, half), letters.slice(half + 1)];
  return parts.map((part) => part.slice(0, PATTERN_LETTERS).map(formsOf).join("[^\\p{L}\\p{N}]*")).join("|");
}

let accented: [letter: string, plain: string][] | undefined;

function formsOf(letter: string, at: number): string {
  accented ??= ACCENTED_RANGES.flatMap(([from, to]) =>
    Array.from({ length: to - from + 1 }, (_, offset) => String.fromCodePoint(from + offset)),
  ).map((each) => [each, plainWords(each).join("")]);
  const forms = accented.filter(([, plain]) => plain.includes(letter));
  const anyForm = `[${letter}${forms.map(([each]) => each).join("")}]`;
  // One stored letter, such as "ß", may stand for this one and the one before.
  const pairs = forms.flatMap(([each, plain]) => (plain[1] === letter ? [each] : []));
  return at > 0 && pairs.length > 0 ? `(?:${anyForm}|(?<=[${pairs.join("")}]))` : anyForm;
}
