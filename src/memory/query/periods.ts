import { DateTime } from "luxon";
import type { Mention } from "../../english/words.js";
import { parsePeriod, type Period, periodsIn } from "../../time/period.js";
import { ORDINARY_CALENDAR, type TeamCalendar } from "../../time/units.js";

/** A period that does not move with the clock. Each of its dates is written `YYYY-MM-DD`. */
export interface Days {
  first: string;
  last: string;
  dayAfter: string;
}

const JOINING_WORDS = /\b(?:since|between|from|to|through|thru|(?:the )?end of)\b| [-–—] /gi;
/** Any four digits read as a year, but a question's "over 1500" is an amount. */
const UNLIKELY_YEAR = /^(?!19|20)\d{4}/;

export function periodOf(text: string | number, team = ORDINARY_CALENDAR): Period | undefined {
  return parsePeriod(String(text), DateTime.utc(), team);
}

export function wholePeriodsIn(text: string, team = ORDINARY_CALENDAR): Mention<Period>[] {
  return periodsIn(text, DateTime.utc(), team).filter(({ value }) => !UNLIKELY_YEAR.test(value.name));
}

/** The same, with "since March" and "March to June" taken apart, since a query may hold each end by itself. */
export function singlePeriodsIn(text: string, team?: TeamCalendar): Mention<Period>[] {
  return wholePeriodsIn(
    text.replaceAll(JOINING_WORDS, (words) => "|".repeat(words.length)),
    team,
  );
}

/** Whether it keeps its distance from today, as "last month" does and "March" does not. */
export function isRolling(period: Period | undefined): boolean {
  return /^(?:since )?(?:this|last|today|yesterday)\b/.test(period?.name ?? "");
}

/** Undefined for a period that moves with the clock. */
export function daysOf(period: Period | undefined): Days | undefined {
  if (!period || period.isRelative) return undefined;
  const dayAt = (ms: number): string => new Date(ms).toISOString().slice(0, 10);
  const end = period.end.getTime();
  return { first: dayAt(period.start.getTime()), last: dayAt(end - 1), dayAfter: dayAt(end) };
}
