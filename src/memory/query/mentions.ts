import { DateTime } from "luxon";
import { escapeRegex } from "../../base/text.js";
import { NO_DEFINITIONS } from "../../definitions/definitions.js";
import { parsePeriod } from "../../time/period.js";

/** A stretch of a text, and what it stands for. */
export interface Mention<Value> {
  start: number;
  end: number;
  value: Value;
}

/** A period that does not move with the clock. Each of its dates is written `YYYY-MM-DD`. */
export interface Days {
  first: string;
  last: string;
  dayAfter: string;
}

const NUMBER_WORDS = `one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
  sixteen seventeen eighteen nineteen twenty`.split(/\s+/);
// "1.000" is a thousand to many people, so it is no number here.
export const NUMBER = `(?![1-9]\\d{0,2}\\.\\d{3}(?!\\d))(?:[1-9]\\d{0,2}(?:,\\d{3}){1,4}|[1-9]\\d{0,13}|0)(?:\\.\\d{1,6})?|${NUMBER_WORDS.join("|")}`;

const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const MONTH =
  "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)";
const YEAR = "(?:19|20)\\d\\d";
const DAY = "\\d\\d?(?:st|nd|rd|th)?";
const ISO = `${YEAR}(?:-q[1-4]|-\\d\\d(?:-\\d\\d)?)?`;
const UNIT = "(?:minute|hour|day|week|month|quarter|year)";
export const PERIOD = [
  `${DAY} (?:of )?${MONTH},? ${YEAR}`,
  `${MONTH}(?: ${DAY},?| of|,)? ${YEAR}`,
  `q[1-4] (?:of )?${YEAR}`,
  `${ISO}(?:\\.\\.${ISO})?`,
  `today|yesterday|(?:this|last) ${UNIT}|last \\d{1,5} ${UNIT}s?`,
].join("|");

const NUMBERS = standingAlone(NUMBER);
const PERIODS = standingAlone(PERIOD);

/** Not part of a longer word, number, date or code. */
function standingAlone(pattern: string): RegExp {
  const before = "(?<![\\p{L}\\p{N}_-]|\\d[,/:]|[\\d ]\\.)";
  return new RegExp(`${before}(?:${pattern})(?![\\p{L}\\p{N}_]|[.,/:-]\\d)`, "giu");
}

function mentions<Value>(text: string, pattern: RegExp, read: (found: string) => Value): Mention<Value>[] {
  return [...text.matchAll(pattern)].map(({ 0: found, index }) => ({
    start: index,
    end: index + found.length,
    value: read(found),
  }));
}

export function numbersIn(text: string): Mention<number>[] {
  return mentions(text, NUMBERS, numberOf);
}

/** Each period, written as `$period` takes it. */
export function periodsIn(text: string): Mention<string>[] {
  return mentions(text, PERIODS, periodOf);
}

/** Where a phrase stands as whole words, in any case. */
export function phrasesIn(text: string, phrase: string): Mention<string>[] {
  if (!phrase.trim() || !text.toLowerCase().includes(phrase.toLowerCase())) return [];
  return mentions(text, standingAlone(escapeRegex(phrase)), () => phrase);
}

export function numberOf(text: string): number {
  return NUMBER_WORDS.indexOf(text.toLowerCase()) + 1 || Number(text.replaceAll(",", ""));
}

/** Turns text that matches `PERIOD`, such as "5 March 2025", into the form that `$period` takes. */
export function periodOf(text: string): string {
  const lower = text.toLowerCase();
  if (/^(?:today|yesterday|this|last)/.test(lower)) return lower;
  const year = /\d{4}$/.exec(lower)?.[0];
  if (lower.startsWith("q")) return `${year}-Q${lower[1]}`;
  const month = MONTHS.findIndex((name) => lower.includes(name)) + 1;
  if (month === 0) return text.toUpperCase();
  const day = /\d+/.exec(lower.slice(0, -4)) ?? [];
  return [year, ...[month, ...day].map((part) => String(part).padStart(2, "0"))].join("-");
}

/** Undefined for a relative period, and for text that is no period. */
export function daysOf(period: string): Days | undefined {
  const parsed = /^\d/.test(period) && parsePeriod(period, DateTime.utc(), NO_DEFINITIONS.calendar);
  if (!parsed) return undefined;
  const dayAt = (ms: number): string => new Date(ms).toISOString().slice(0, 10);
  const end = parsed.end.getTime();
  return { first: dayAt(parsed.start.getTime()), last: dayAt(end - 1), dayAfter: dayAt(end) };
}
