import { type Mention, mentionsOf, standingAlone } from "./words.js";

const NUMBER_WORDS = `one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
  sixteen seventeen eighteen nineteen twenty`.split(/\s+/);

/** A pattern for a number in digits or words. "1.000" is a thousand to many people, so it is no number here. */
export const NUMBER = `(?![1-9]\\d{0,2}\\.\\d{3}(?!\\d))(?:[1-9]\\d{0,2}(?:,\\d{3}){1,4}|[1-9]\\d{0,13}|0)(?:\\.\\d{1,6})?|${NUMBER_WORDS.join("|")}`;

const NUMBERS = standingAlone(NUMBER);
const AMOUNT =
  /^(?<sign>[-−]?)[$€£]?(?<digits>(?:\d{1,3}(?:,\d{3})+|\d*)(?:\.\d+)?)(?<scale>[km]?)(?<percent> ?%| percent)?\.?$/i;
const EXPONENTS: Record<string, number | undefined> = { k: 3, m: 6 };

/** The value of text that matches `NUMBER`. */
export function numberOf(text: string): number {
  return NUMBER_WORDS.indexOf(text.toLowerCase()) + 1 || Number(text.replaceAll(",", ""));
}

export function numbersIn(text: string): Mention<number>[] {
  return mentionsOf(text, NUMBERS, numberOf);
}

/** A whole number from 1 up, as in "top 10" or "last six months". */
export function countOf(word: string): number | undefined {
  return /^[1-9]\d{0,4}$/.test(word) || NUMBER_WORDS.includes(word) ? numberOf(word) : undefined;
}

/** Reads "$1.5k", "-20" or "15%". */
export function amountOf(text: string): { amount: number; isPercent: boolean } | undefined {
  const { sign, digits, scale = "", percent } = AMOUNT.exec(text)?.groups ?? {};
  if (!digits) return undefined;
  const exponent = EXPONENTS[scale.toLowerCase()] ?? 0;
  return {
    amount: Number(`${sign ? "-" : ""}${digits.replaceAll(",", "")}e${exponent}`),
    isPercent: percent !== undefined,
  };
}
