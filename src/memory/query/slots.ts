import type { Document } from "mongodb";
import { entriesWithin } from "../../base/documents.js";
import { numbersIn } from "../../english/numbers.js";
import { type Mention, phrasesIn } from "../../english/words.js";
import { isSubject, termsOf } from "../../search/terms.js";
import type { Period } from "../../time/period.js";
import { ORDINARY_CALENDAR, type TeamCalendar } from "../../time/units.js";
import { type Literal, literalsOf, type Role } from "./literals.js";
import { daysOf, isRolling, periodOf, singlePeriodsIn } from "./periods.js";
import {
  DATE,
  type ValueSource,
  isAccountedFor,
  isSameField,
  isStated,
  isTimeStated,
  isZone,
} from "./sources.js";

const MAX_SLOTS = 6;
/** "Norwegian" and "Norway" have different stems. */
const SHARED_LETTERS = 4;

/** Beside these a period is only one end, although "since 2025" and "in 2025" are the same while 2025 lasts. */
const OPENS =
  /\b(?:since|from|after|before|until|till|by|through|to|as of|starting(?: in)?|(?:start|beginning|end) of) $/i;
const GOES_ON =
  /^,? (?:on(?:wards?)?$|onwards?\b|(?:and|or) (?:later|after|earlier|before)\b|so far\b|(?:to|until|till|through)\b)/i;

/** A literal of one of an example's calls. */
export type Use = Literal & { call: number };

/** Words of a verified question that another question may replace. */
export interface Slot extends Mention<string | number> {
  kind: "value" | "number" | "period";
  uses: Use[];
}

export interface Pattern {
  /** The question, as `plainWording` gives it. */
  wording: string;
  inputs: Document[];
  team: TeamCalendar;
  literals: Use[];
  /** In the question's order. */
  slots: Slot[];
  /** The terms of the queries' field, column and collection names. */
  names: string[];
  /** The values that only a note or a definition could account for. */
  unstated: Use[];
}

/** What could vary in a question. It may only if the pattern also `restsOn` the notes and definitions. */
export function patternOf(
  wording: string,
  inputs: Document[],
  timeZone: string,
  team = ORDINARY_CALENDAR,
): Pattern | undefined {
  const literals = inputs.flatMap((input, call) => literalsOf(input).map((each) => ({ ...each, call })));
  const names = inputs.flatMap(namesIn);
  const periods = periodSlots(wording, literals, team);
  const rest = literals.filter((literal) => !periods.some(({ uses }) => uses.includes(literal)));
  // A column may be called `month`, whichever month is asked for.
  const isRelative = ({ kind, value }: Slot): boolean =>
    kind === "period" && isRolling(periodOf(value, team));
  const candidates = [...periods, ...plainSlots(wording, rest)].filter(
    (slot) => isRelative(slot) || !isAmong(textOf(wording, slot), names),
  );
  const slots = candidates
    .filter((slot) => !candidates.some((other) => other !== slot && overlaps(slot, other)))
    .sort((a, b) => a.start - b.start);
  if (slots.length === 0 || slots.length > MAX_SLOTS) return undefined;

  const fixedWords = slots.reduceRight(
    (text, { start, end }) => `${text.slice(0, start)}|${text.slice(end)}`,
    wording,
  );
  const unstated = literals.filter(
    (literal) =>
      !slots.some(({ uses }) => uses.includes(literal)) &&
      literal.role !== "exclusion" &&
      !isZone(literal, timeZone) &&
      !isTimeStated(literal, fixedWords) &&
      !isStated(literal, fixedWords),
  );
  // A default may have been lifted only because it leaves out the old value.
  const fixedTerms = termsOf(fixedWords);
  const lifted = inputs.flatMap(({ ignore_defaults = [] }) =>
    termsOf(String(ignore_defaults)).filter(isSubject),
  );
  if (!lifted.every((term) => fixedTerms.includes(term))) return undefined;
  return { wording, inputs, team, literals, slots, names, unstated };
}

/** Whether these account for each value that the question does not state. */
export function restsOn({ wording, slots, unstated }: Pattern, sources: ValueSource[]): boolean {
  // A note that ties "NOK" to Norway says nothing of Chile.
  const general = sources.filter(
    ({ text, isList }) => !isList && !slots.some((slot) => phrasesIn(text, textOf(wording, slot)).length > 0),
  );
  return unstated.every((literal) => isAccountedFor(literal, general));
}

export function textOf(wording: string, { start, end }: Mention<unknown>): string {
  return wording.slice(start, end);
}

/** Whether one of the words also shapes the query, as "shipped" does beside `shippedAt`. */
export function isAmong(words: string, names: string[]): boolean {
  const stemOf = (term: string): string => (/^\d/.test(term) ? term : term.slice(0, SHARED_LETTERS));
  const stems = new Set(names.map(stemOf));
  return termsOf(words).some((term) => stems.has(stemOf(term)));
}

/** A word such as "all" or "no" may be plain English, unless it is written as the code that is stored. */
export function readsAsValue(typed: string, stored: string): boolean {
  const isCode = typed === stored && stored !== stored.toLowerCase();
  return isCode || termsOf(typed).some((term) => isSubject(term) || /^\d/.test(term));
}

function namesIn({ show: _show, operation: _operation, ...input }: Document): string[] {
  const data = new Set(literalsOf(input).map(({ value }) => value));
  const names = [...entriesWithin(Object.values(input))].flatMap(([key, value]) => [
    ...(key.startsWith("$") ? [] : [key]),
    ...(typeof value === "string" && !data.has(value) ? [value] : []),
  ]);
  return termsOf(names.join(" "));
}

function overlaps(a: Mention<unknown>, b: Mention<unknown>): boolean {
  return a.start < b.end && b.start < a.end;
}

function isTime({ role, value }: Literal): boolean {
  const isDate = typeof value === "string" && /^\d{4}-\d\d/.test(value) && DATE.test(value);
  return isDate || role === "period" || role === "moment" || role === "span";
}

function plainSlots(wording: string, literals: Use[]): Slot[] {
  const keyOf = ({ value }: Literal): string => String(value).toLowerCase();
  return [...new Set(literals.map(keyOf))].flatMap((key): Slot[] => {
    const uses = literals.filter((literal) => keyOf(literal) === key);
    const [{ value, role, field }] = uses as [Use];
    const isAlike = (use: Use): boolean =>
      use.value === value && use.role === role && (use.field === field || isSameField(use.field, field));
    if (!uses.every(isAlike)) return [];
    const others = literals.filter((literal) => !uses.includes(literal));
    const slot =
      typeof value === "number"
        ? numberSlot(wording, value, role, others)
        : valueSlot(wording, uses[0] as Use, others);
    return slot ? [{ ...slot, uses }] : [];
  });
}

function numberSlot(
  wording: string,
  value: number,
  role: Role,
  others: Use[],
): Omit<Slot, "uses"> | undefined {
  const [mention, again] = numbersIn(wording).filter((number) => number.value === value);
  if (!mention || again || textOf(wording, mention).toLowerCase() === "one") return undefined;
  // Another time may have been worked out from this one, as 14 days is for "the 7 days before".
  if (role === "span")
    return others.some((other) => isTime(other) && other.value !== "now 0")
      ? undefined
      : { ...mention, kind: "number" };
  const isInDate = singlePeriodsIn(wording).some(
    (period) => overlaps(period, mention) && period.value.name !== String(value),
  );
  return !isInDate && ["equality", "bound", "limit"].includes(role)
    ? { ...mention, kind: "number" }
    : undefined;
}

function valueSlot(wording: string, use: Use, others: Use[]): Omit<Slot, "uses"> | undefined {
  const value = String(use.value);
  const [mention, again] = phrasesIn(wording, value);
  if (!mention || again || use.role !== "equality" || !use.field || use.isTidied || isTime(use))
    return undefined;
  const isEntangled = others.some(
    (other) =>
      phrasesIn(String(other.value), value).length > 0 ||
      (isSameField(other.field, use.field) && other.role !== "equality" && other.role !== "exclusion"),
  );
  return !isEntangled && readsAsValue(textOf(wording, mention), value)
    ? { ...mention, kind: "value" }
    : undefined;
}

function periodSlots(wording: string, literals: Use[], team: TeamCalendar): Slot[] {
  const mentions = singlePeriodsIn(wording, team);
  const slots = mentions
    .filter(({ start, end }) => !OPENS.test(wording.slice(0, start)) && !GOES_ON.test(wording.slice(end)))
    .filter(({ value }) => mentions.filter((other) => other.value.name === value.name).length === 1)
    .map(({ value, ...words }): Slot => ({
      ...words,
      value: value.name,
      kind: "period",
      uses: usesOfPeriod(value, literals, team),
    }))
    .filter(({ uses }) => uses.length > 0);
  // Any other time in the query may have been worked out from these, as "the month before" is.
  const isCovered = (literal: Use): boolean => slots.some(({ uses }) => uses.includes(literal));
  return literals.filter(isTime).every(isCovered) ? slots : [];
}

/** The `$period`s that name a period, and the pairs of bounds that enclose exactly it. */
function usesOfPeriod(period: Period, literals: Use[], team: TeamCalendar): Use[] {
  const named = literals.filter(
    ({ role, value }) => role === "period" && periodOf(value, team)?.name === period.name,
  );
  const ranges = literals.flatMap((lower) => {
    if (lower.operator !== "$gte" || lower.role === "other") return [];
    const [upper, another] = literals.filter(
      (each) => each !== lower && each.call === lower.call && each.condition === lower.condition,
    );
    return upper && !another && encloses(lower, upper, period) ? [lower, upper] : [];
  });
  return [...named, ...ranges];
}

function encloses(lower: Literal, upper: Literal, period: Period): boolean {
  const days = daysOf(period);
  if (!days) {
    const named = { today: "this day", yesterday: "last day" }[period.name] ?? period.name;
    const [, which, unit] = /^(this|last) (day|week|month|quarter|year)$/.exec(named) ?? [];
    const offset = which === "last" ? -1 : 0;
    return (
      lower.value === `${unit} ${offset}` &&
      upper.operator === "$lt" &&
      upper.value === `${unit} ${offset + 1}`
    );
  }
  // An offset such as +01:00 holds for only part of the year.
  const [from, until] = [lower, upper].map(({ value }) =>
    /^(\d{4}-\d\d-\d\d)(?:T([\d:.]+)Z?)?$/.exec(String(value)),
  );
  const isMidnight = (time = "0"): boolean => /^[0:.]+$/.test(time);
  if (from?.[1] !== days.first || !isMidnight(from[2]) || !until) return false;
  if (upper.operator === "$lt") return until[1] === days.dayAfter && isMidnight(until[2]);
  return upper.operator === "$lte" && until[1] === days.last && (until[2]?.startsWith("23:59:59") ?? true);
}
