import { stemmer } from "stemmer";

const STOP_WORDS = new Set(
  `a about all an and any are as at be been by can did do does find for from give had has have in is it its list me of on
  or our please return s show tell that the their them there these they this those to us was we were what which who with`.split(
    /\s+/,
  ),
);

const UNSPACED = /([\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Hangul}\p{scx=Thai}]+)/u;

export function termsOf(text: string): string[] {
  const words = text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .normalize("NFC")
    .replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2")
    .toLowerCase()
    .match(/[\p{L}\p{M}\p{N}]+/gu);
  return (words ?? [])
    .flatMap((word) => word.split(UNSPACED))
    .filter((word) => word && !STOP_WORDS.has(word))
    .flatMap((word) =>
      UNSPACED.test(word) ? Array.from(word, (_, at) => word.slice(at, at + 2)) : stemmer(word),
    );
}
