import type { DateTime } from "luxon";
import { capitalised } from "../base/text.js";
import { monthOf } from "../english/dates.js";
import { type Mention, mentionsOf, standingAlone } from "../english/words.js";
import { type Bounds, type Clock, latestBegun, namedBounds, yearlyOf } from "./named-periods.js";
import { isClockUnit, shifted, startOf, type TeamCalendar, type Unit } from "./units.js";

/** For the model, and for an error about text that is no period. */
export const PERIOD_FORMS =
  "today, yesterday, this week, last month (or quarter, year), last 7 days, last 24 hours, ytd, March, nov 2025, Q3, H1, FY2026, Q3 FY2026, jan to june, since 1 March, end of June, 2026, 2026-Q1, 2026-03, 2026-03-05 or 2026-01-01..2026-02-15";

const LONGEST_TEXT = 80;
const TO_DATE = /^(?:so far (.+)|(.+?)[ -](?:so far|to[ -]date))$/;
const SHORT_TO_DATE = new Map([
  ["wtd", "week"],
  ["mtd", "month"],
  ["qtd", "quarter"],
  ["ytd", "year"],
  ["fytd", "year"],
]);
const RANGE =
  /^(?:between (.+) and (.+)|(?:from )?(.+?)(?: ?\.\. ?| (?:to|through|thru|-) | ?[–—] ?|(?<=[a-z]|[qh]\d)-(?=[a-z]))(.+))$/;
const WORDS = standingAlone(String.raw`'?[\p{L}\p{N}]+(?:(?:[-–—']|\.\.)[\p{L}\p{N}]+)*`);
/** Every period has one of these or a month, which spares most words a closer look. */
const TELLING = /\d|minute|hour|day|week|month|quarter|year|td$|^fy$/i;
const MOST_WORDS = 10;

/** `count` units of time, from `start` up to but not including `end`. */
export interface Period extends Omit<Bounds, "start" | "end"> {
  start: Date;
  end: Date;
  /** A sentence that states its bounds. */
  words: string;
  /** For "end of June", which is a day: the name of the period that it ends. */
  endOf?: string;
}

/** Undefined unless the whole text is a period. `now` carries the zone. */
export function parsePeriod(text: string, now: DateTime, team: TeamCalendar): Period | undefined {
  const tidy = text.trim().toLowerCase().replaceAll(/\s+/g, " ").replaceAll("’", "'");
  if (tidy.length > LONGEST_TEXT) return undefined;
  const clock = { now, team };
  const bounds =
    namedBounds(tidy, clock) ??
    toDate(tidy, clock) ??
    since(tidy, clock) ??
    lastDay(tidy, clock) ??
    range(tidy, clock);
  if (!bounds || bounds.start.year < 1) return undefined;
  const { start, end, name } = bounds;
  const stated = boundsText(start, end);
  const subject = /\.\.|^since \d/.test(name) || name === stated ? "The period" : capitalised(name);
  const words = `${subject} is ${stated} (${now.zoneName}).`;
  return { ...bounds, start: start.toJSDate(), end: end.toJSDate(), words };
}

/** The periods that a text names, each as long as it can be read. A bare "may" or "march" counts as one. */
export function periodsIn(text: string, now: DateTime, team: TeamCalendar): Mention<Period>[] {
  const words = mentionsOf(text, WORDS, (word) => TELLING.test(word) || !!monthOf(word.split(/\W/)[0] ?? ""));
  const found: Mention<Period>[] = [];
  for (const [at, { start }] of words.entries()) {
    if (start < (found.at(-1)?.end ?? 0)) continue;
    const following = words.slice(at, at + MOST_WORDS);
    const telling = following.findIndex(({ value }) => value);
    for (const { end } of telling < 0 ? [] : following.slice(telling).reverse()) {
      const value = parsePeriod(text.slice(start, end), now, team);
      if (!value) continue;
      found.push({ start, end, value });
      break;
    }
  }
  return found;
}

/** "This quarter so far" is the whole quarter, unfinished. */
function toDate(text: string, clock: Clock): Bounds | undefined {
  const [, after, before = after] = TO_DATE.exec(text) ?? [];
  const subject = SHORT_TO_DATE.get(text) ?? before;
  const bounds = subject && (namedBounds(subject, clock) ?? namedBounds(`this ${subject}`, clock));
  if (!bounds || clock.now < bounds.start || bounds.end <= clock.now) return undefined;
  return { ...bounds, name: `${bounds.name} so far`, isRelative: true };
}

/** From the start of a period to the end of today. */
function since(text: string, clock: Clock): Bounds | undefined {
  const [, subject] = /^since (?:(?:the )?(?:start|beginning) of )?(.+)$/.exec(text) ?? [];
  const first = subject && namedBounds(subject.replace(/^the (?=week|month|quarter|year)/, "this "), clock);
  if (!first || first.start > clock.now || isClockUnit(first.unit)) return undefined;
  const end = shifted(clock.now, "day", 1);
  return {
    ...first,
    end,
    ...lengthOf(first.start, end, "day"),
    name: `since ${first.name}`,
    isRelative: true,
  };
}

function lastDay(text: string, clock: Clock): (Bounds & { endOf: string }) | undefined {
  const [, subject] = /^(?:the )?end of (.+)$/.exec(text) ?? [];
  const bounds = subject && namedBounds(subject, clock);
  if (!bounds || isClockUnit(bounds.unit)) return undefined;
  const { end, name } = bounds;
  return {
    ...bounds,
    start: shifted(end, "day", -1),
    unit: "day",
    count: 1,
    name: `end of ${name}`,
    endOf: name,
  };
}

/** Both ends are included. An end with no year takes it from the other, or else the range is the latest that has begun. */
function range(text: string, clock: Clock): Bounds | undefined {
  const [from, to] = (RANGE.exec(text)?.slice(1) ?? []).filter(Boolean);
  if (!from || !to) return undefined;
  const [opening, closing] = [from, to].map((end) => yearlyOf(end, clock));
  const fixedFirst = opening ? undefined : namedBounds(from, clock);
  if (!opening && !fixedFirst) return undefined;
  const fixedLast = closing ? undefined : namedBounds(to, clock);
  const first =
    opening && fixedLast
      ? latestBegun(opening, fixedLast.end.minus(1))
      : (fixedFirst ?? namedBounds(from, clock));
  if (!first) return undefined;
  const last = closing ? latestBegun(closing, first.start.plus({ years: 1 }).minus(1)) : fixedLast;
  if (!last || last.end <= first.start || isClockUnit(first.unit) || isClockUnit(last.unit)) return undefined;

  const isRelative =
    opening && closing ? true : (!opening && first.isRelative) || (!closing && last.isRelative);
  const followsTeam = first.followsTeam || last.followsTeam;
  const [{ start }, { end }] = [first, last];
  const unit =
    first.unit === last.unit && first.unit !== "day" ? first.unit : unitFilling(start, end, clock.team);
  const isDated = !isRelative && !followsTeam;
  const nameOf = (bounds: Bounds, hasNoYear: unknown): string =>
    isDated && hasNoYear
      ? bounds.start.toFormat(bounds.unit === "day" ? "yyyy-MM-dd" : "yyyy-MM")
      : bounds.name;
  const name = [nameOf(first, opening), nameOf(last, closing)].join(isDated ? ".." : " to ");
  return { start, end, ...lengthOf(start, end, unit), name, isRelative, followsTeam };
}

/** Whole months or weeks are compared with as many whole ones, however their ends were written. */
function unitFilling(start: DateTime, end: DateTime, team: TeamCalendar): Unit {
  const fills = (unit: Unit): boolean => [start, end].every((time) => +startOf(time, unit, team) === +time);
  return (["month", "week"] as const).find(fills) ?? "day";
}

function lengthOf(start: DateTime, end: DateTime, unit: Unit): Pick<Bounds, "unit" | "count"> {
  return { unit, count: Math.round(end.diff(start, `${unit}s`).as(`${unit}s`)) };
}

/** Whole days are named with both ends included. Anything else is given to the minute. */
export function boundsText(start: DateTime, end: DateTime): string {
  if ([start, end].some((time) => !time.equals(time.startOf("day"))))
    return [start, end].map((time) => time.toFormat("yyyy-MM-dd HH:mm")).join(" to ");
  return [...new Set([start, end.minus(1)].map((time) => time.toISODate()))].join(" to ");
}
