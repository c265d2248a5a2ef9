import type { Document } from "mongodb";
import { entriesWithin } from "../../base/documents.js";
import { lastNameOf } from "../../base/text.js";
import type { Definitions } from "../../definitions/definitions.js";
import { numbersIn } from "../../english/numbers.js";
import { phrasesIn } from "../../english/words.js";
import { type Literal, literalsOf, replacedAt } from "./literals.js";
import { daysOf, isRolling, periodOf, singlePeriodsIn, wholePeriodsIn } from "./periods.js";

/** A text that a query's values may have come from. With a `field`, it accounts only for values of that field. */
export interface ValueSource {
  text: string;
  field?: string | undefined;
  /** Whether it lists what a field can hold, and so does not say which of them a question means. */
  isList?: boolean;
}

export const DATE =
  /^(\d{4}(?:-\d\d(?:-\d\d)?)?)(T00:00(?::00(?:\.0+)?)?|T23:59:59(?:\.9+)?)?(Z|[+-]\d\d:\d\d)?$/;
const RELATIVE_WORDS =
  /\b(?:this|last|past|previous|prior|next|current(?:ly)?|today|yesterday|now|ago|so far|to date|[ymq]td)\b/i;

const OPEN_ENDED =
  /\b(?:since|from|after|starting|than|over|above|least|beyond|exceed\w*) (?:(?:the|year|in|on|or equal to) )*['"$]?\d|\b(?:since|after) (?!in )\w+ \d{4}|\d (?:onwards?|(?:and|or) (?:later|after|more|above))\b/i;
/** What "the last week" and its like come to, in the unit below or their own. */
const WHOLE_UNITS = new Set<unknown>([1, 7, 12, 24, 30, 60, 365]);

/** The values that a team's definitions name. */
export function sourcesIn({ collections, metrics }: Definitions, question: string): ValueSource[] {
  const filters = [
    ...[...collections.values()].flatMap(({ defaults, segments }) => [...defaults, ...segments]),
    ...metrics.values(),
  ].flatMap((each) => ("filter" in each ? literalsOf({ filter: each.filter }) : []));
  const labels = [...collections.values()]
    .flatMap(({ fields }) => [...fields])
    .flatMap(([field, { values = [] }]) =>
      [...values].map(([code, label]) => ({
        field,
        text: `${code} ${label}`,
        isList: phrasesIn(question, label).length === 0,
      })),
    );
  const tested = filters.map(({ at, field = "", value }) => ({
    field,
    text: String(value),
    isList: at.includes("$in"),
  }));
  return [...tested, ...labels];
}

/** Whether a literal means the same whatever the data holds: a relative time, or the team's zone. */
export function isTimeless(literal: Literal, timeZone: string): boolean {
  return isZone(literal, timeZone) || isClockBound(literal);
}

export function isClockBound({ role, value }: Literal): boolean {
  return role === "moment" || role === "span" || (role === "period" && isRolling(periodOf(value)));
}

/** The texts and numbers of an input that may be stored values. */
export function valuesOf(input: Document): Literal[] {
  const isDate = ({ value, role, at }: Literal): boolean =>
    at.includes("$date") || (String(value).includes("-") && (DATE.test(String(value)) || role === "bound"));
  return literalsOf(input).filter((literal) =>
    typeof literal.value === "number"
      ? literal.field !== undefined && (literal.role === "equality" || literal.role === "exclusion")
      : !["period", "moment"].includes(literal.role) && literal.field !== "timezone" && !isDate(literal),
  );
}

export function isZone({ value, field }: Pick<Literal, "value" | "field">, timeZone: string): boolean {
  return field === "timezone" && (value === timeZone || value === "UTC");
}

/** Whether a text asks for a relative time. "Active users" does not ask for the 30 days that its query has. */
export function isTimeStated({ role, value }: Literal, text: string): boolean {
  if (role === "span")
    return WHOLE_UNITS.has(value) && /\b(?:last|past) (?:hour|day|week|month|year)\b/i.test(text);
  if (role !== "moment") return false;
  const [unit] = String(value).split(" ");
  const namesUnit = unit === "now" || new RegExp(`${unit}|\\b${unit?.[0]}td\\b`, "i").test(text);
  return namesUnit && RELATIVE_WORDS.test(text);
}

export function isAccountedFor(literal: Literal, sources: ValueSource[]): boolean {
  return sources.some(
    ({ text, field }) =>
      (field === undefined || isSameField(field, literal.field)) && isStated(literal, text),
  );
}

/** A join or a group may have put a prefix on one of the names. */
export function isSameField(a: string | undefined, b: string | undefined): boolean {
  return a !== undefined && b !== undefined && lastNameOf(a) === lastNameOf(b);
}

export function isStated(literal: Literal, text: string): boolean {
  const { value, operator } = literal;
  if (typeof value === "number") return numbersIn(text).some((number) => number.value === value);
  const period = literal.role === "period" && periodOf(value);
  if (period && !period.isRelative) return isStatedDate(literal, text);
  if (period) return wholePeriodsIn(text).some((each) => each.value.name === period.name);
  const words = operator === "$regex" ? value.replaceAll(/^\^|\$$|\.\*|\\b|\\(?=\W)/g, "") : value;
  return phrasesIn(text, words).length > 0 || isStatedDate(literal, text);
}

/** Whether a date is an end of a period that the text states with its year. */
function isStatedDate({ value, operator, role }: Literal, text: string): boolean {
  const own = daysOf(periodOf(role === "period" ? value : (DATE.exec(String(value))?.[1] ?? "")));
  if (!own) return false;
  const stated = singlePeriodsIn(text).flatMap(({ start, value: period }) => {
    const days = daysOf(period);
    const before = text.slice(0, start);
    return days ? [{ ...days, isAfter: /\bafter $/i.test(before), isOpen: /\bsince $/i.test(before) }] : [];
  });
  const starts = stated.some(({ first }) => first === own.first);
  // "Since 2025" states no end, although 2025 is all of it while that year lasts.
  const ends = stated.some(({ last, isOpen }) => last === own.last && !isOpen);
  if (role === "period" || (role === "equality" && own.first !== own.last)) return starts && ends;
  // The day after 2025 ends that year. As a start it is more likely "this year", written as a date.
  const follows = stated.some(
    ({ dayAfter, isAfter, isOpen }) => dayAfter === own.first && !isOpen && (isAfter || operator !== "$gte"),
  );
  const isUpper = operator === "$lte" && own.first !== own.last;
  return (starts && !isUpper) || ends || follows;
}

/**
 * Whether an input holds a date that its question does not state in full, and that may have meant "now".
 * Without the binder's `fixedDates`, anything with four digits may be one.
 */
export function hasUnstatedDate(input: Document, question: string, fixedDates?: string[]): boolean {
  // In "this year against 2025", no rule can tell which of the dates stands for which words.
  const mayBeRelative = RELATIVE_WORDS.test(question.replaceAll(/\b(?:last names?|prior to)\b/gi, ""));
  const literals = literalsOf(input);
  const isUnstatedPeriod = (literal: Literal): boolean =>
    literal.role === "period" && !isClockBound(literal) && !isStated(literal, question);
  if (literals.some(isUnstatedPeriod)) return true;
  const isOpenEnded = (): boolean =>
    OPEN_ENDED.test(question) ||
    singlePeriodsIn(question).some(({ start }) =>
      /\b(?:since|from|after|starting(?: in| on)?)(?: \w+ of)? $/i.test(question.slice(0, start)),
    );
  // "In 2026" needs no upper bound only while that year lasts.
  const lacksEnd = ({ at, field }: Literal): boolean =>
    (at.includes("$gte") || at.includes("$gt")) &&
    !isOpenEnded() &&
    !literals.some(
      (other) => other.field === field && (other.at.includes("$lt") || other.at.includes("$lte")),
    );
  const stated = literals.filter(
    (literal) =>
      !mayBeRelative &&
      /\d{4}/.test(String(literal.value)) &&
      isStated(literal, question) &&
      !lacksEnd(literal),
  );
  const rest = stated.reduce<Document>((each, { at }) => replacedAt(each, at, null), {
    ...input,
    show: null,
    limit: null,
  });
  const isFixed = (text: string): boolean => fixedDates?.includes(text) ?? /\d{4}/.test(text);
  return [...entriesWithin(rest)].some(([key, value]) => {
    if (key === "$period" || key === "period") return /^\s*\d/.test(String(value));
    const texts = typeof value === "string" || typeof value === "number" ? [key, String(value)] : [key];
    return texts.some((text) => isFixed(text) || text.split(".").slice(1).some(isFixed));
  });
}
