import { lastNameOf } from "../../base/text.js";
import { wordsOf } from "../../english/names.js";
import type { Field } from "./schema.js";

/** From 1973 to 2100, in seconds. */
const UNIX_RANGE = [1e8, 4_102_444_800] as const;
const TIME_WORDS = new Set(
  "at on ts time timestamp date epoch unix ms millis utc when since until from to created updated modified deleted start started end ended expires expiry expiration exp iat due seen login".split(
    " ",
  ),
);
const QUANTITY_WORDS = new Set(
  "id no number phone count qty quantity amount total price cents size bytes duration elapsed age days hours minutes seats score rating stock".split(
    " ",
  ),
);
const CODE_WORDS = new Set(
  "status state type kind code level tier role stage category priority plan reason source channel mode gender severity".split(
    " ",
  ),
);
const FLAG =
  /^(?:is |was )?(?:soft )?(?:test|demo|sandbox|internal|fake|dummy|deleted|removed|archived|void|voided|spam|bot|duplicate|live|prod|production)(?: ?(?:at|on|date|flag|mode|account|user|order|data))?$/;
const OTHER_RATE =
  /\b(tax|vat|discount|commission|interest|fee|take|hourly|daily|day|nightly|weekly|monthly|annual|unit|pay|plan|product)s?\b/;

function ownWords(path: string): string[] {
  return wordsOf(lastNameOf(path));
}

/** The unit that its numbers likely count time in, going by its name and their size. */
export function unixUnit({ numbers }: Field, path: string): "unix_seconds" | "unix_ms" | undefined {
  const words = ownWords(path);
  const last = words.at(-1) ?? "";
  if (!numbers || QUANTITY_WORDS.has(last)) return undefined;
  const isNamedSo = words.some((word) => TIME_WORDS.has(word)) || /^.{3,}ed$|time$/.test(last);
  // With no such name, only whole numbers from 2011 to 2033 are taken for times.
  if (!isNamedSo && !numbers.areWhole) return undefined;
  const [from, to] = isNamedSo ? UNIX_RANGE : [1.3e9, 2e9];
  const fits = (scale: number): boolean => numbers.least >= from * scale && numbers.greatest <= to * scale;
  if (fits(1000)) return "unix_ms";
  return fits(1) ? "unix_seconds" : undefined;
}

/** Its few small whole numbers, if they likely stand for something and do not count it. */
export function codesOf({ codes }: Field, path: string): number[] | undefined {
  const words = ownWords(path);
  if (CODE_WORDS.has(words.at(-1) ?? "")) return codes;
  const isQuantity = words.some((word) => QUANTITY_WORDS.has(word) || /^(?:n|num|\w+[^su]s)$/.test(word));
  // With no such name, only a short run of single digits is taken for codes.
  const isRun = codes && codes.length > 1 && codes.length <= 6 && codes.every((code) => Math.abs(code) < 10);
  return isRun && !isQuantity ? codes : undefined;
}

export function namesCurrency(path: string): boolean {
  return /^(currency|ccy|curr|cur)( code| iso| id)?$|(^| )(currency|ccy)( code)?$/.test(
    wordsOf(path).join(" "),
  );
}

/** Whether it likely holds an exchange rate, and not a rate of tax or of pay. */
export function namesExchangeRate(path: string): boolean {
  const words = wordsOf(path).join(" ");
  return /\b(fx|exchange)\b/.test(words) || (/\brates?\b/.test(words) && !OTHER_RATE.test(words));
}

/** Whether it likely marks documents that most questions should leave out, as `isTest` and `deletedAt` do. */
export function isFlag({ types, isCategory }: Field, path: string): boolean {
  const isPlain = types.every((type) => type !== "Object" && type !== "Array");
  const words = ownWords(path).join(" ");
  return isPlain && FLAG.test(words) && (isCategory || !types.includes("String") || words.includes(" "));
}
