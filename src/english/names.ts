import { split } from "change-case";
import pluralize from "pluralize";

/** Splitting only these leaves "SaaS", "iOS" and "B2B" whole. */
const CAMEL_CASE = /^(?=[\p{L}\d]+$).*\p{Ll}[\p{Ll}\d]\p{Lu}\p{L}/u;
/** The plural of an acronym, as in `userIDs`, whose "s" would otherwise start a word. */
const ACRONYM_PLURAL = /(?<=\p{Lu}{2})s(?!\p{Ll})/gu;

/** The lower-case words of a name: `total` and `cents` for `totalCents`. */
export function wordsOf(name: string): string[] {
  return split(name.normalize("NFC").replaceAll(ACRONYM_PLURAL, "S")).map((word) => word.toLowerCase());
}

/** The same without digits, so that `amount2` is still an amount. */
export function digitlessWordsOf(name: string): string[] {
  return wordsOf(name.replaceAll(/\d+/g, " "));
}

/** A name as people read it: `revenue_per_payer` and `revenuePerPayer` as "revenue per payer". Acronyms stay. */
export function inWords(name: string): string {
  const uncapitalised = (word: string, at: number): string =>
    at > 0 && /^\p{Lu}\p{Ll}/u.test(word) ? word.toLowerCase() : word;
  return name
    .split(/[\s_.]+/)
    .flatMap((part) => (CAMEL_CASE.test(part) ? split(part).map(uncapitalised) : part))
    .join(" ")
    .trim();
}

export function singular(word: string): string {
  return pluralize.singular(word);
}

export function plural(word: string): string {
  return pluralize.plural(word);
}
