import { DateTime } from "luxon";
import { ToolExecutionError } from "../base/tool-error.js";
import type { Length, Window } from "./lengths.js";
import type { Period } from "./period.js";
import { FIRST_REAL_TIME } from "./stored.js";
import { type Grain, isClockUnit, shifted, startOf, type TeamCalendar } from "./units.js";

export const MAX_PERIODS = 10_000;
/** The ends of all time, as milliseconds. */
export const [BEGINNING, END] = [FIRST_REAL_TIME.getTime(), Date.parse("9999-12-31")];

/** From `start` up to but not including `end`, in the team's zone. */
export interface Span {
  start: DateTime;
  end: DateTime;
}

/** One hour, day, week, month, quarter or year of a series. */
export interface Bucket extends Span {
  /** Its first day as `YYYY-MM-DD`, or its hour as `YYYY-MM-DDTHH:00`. */
  name: string;
}

export const earliest = (a: DateTime, b: DateTime): DateTime => (b < a ? b : a);
export const latest = (a: DateTime, b: DateTime): DateTime => (b > a ? b : a);

export function spanOf({ start, end }: Pick<Period, "start" | "end">, { zone }: DateTime): Span {
  return { start: DateTime.fromJSDate(start, { zone }), end: DateTime.fromJSDate(end, { zone }) };
}

export function allTime(now: DateTime): Span {
  return spanOf({ start: new Date(BEGINNING), end: new Date(END) }, now);
}

export function periodsIn({ start, end }: Span, grain: Grain): number {
  return end.diff(start).as(`${grain}s`);
}

/** The whole buckets that the span touches. The hour that the clocks repeat is one bucket. */
export function bucketsIn(span: Span, grain: Grain, team: TeamCalendar): Bucket[] {
  if (periodsIn(span, grain) > MAX_PERIODS) {
    throw new ToolExecutionError(
      `${span.start.toISODate()} to ${span.end.toISODate()} has more than ${MAX_PERIODS} ${grain}s. Give a shorter period or a longer grain.`,
    );
  }
  const buckets: Bucket[] = [];
  for (let start = startOf(span.start, grain, team); start < span.end;) {
    const end = shifted(start, grain, 1);
    const name = `${start.toISODate()}${grain === "hour" ? `T${String(start.hour).padStart(2, "0")}:00` : ""}`;
    const last = buckets.at(-1);
    if (last?.name === name) last.end = end;
    else buckets.push({ start, end, name });
    start = end;
  }
  return buckets;
}

export function isUnfinished({ start, end }: Span, now: DateTime): boolean {
  return start <= now && now < end;
}

/** The span as far as it has passed, the present instant included. Undefined if it has not begun. */
export function soFar({ start, end }: Span, now: DateTime): Span | undefined {
  return start > now ? undefined : { start, end: earliest(end, now.plus(1)) };
}

/** Whole months stay whole. Otherwise each day keeps its number, or is its month's last if that has fewer. */
export function movedBack({ start, end }: Span, { unit, count }: Length): Span {
  const back = (time: DateTime): DateTime =>
    isMidnight(time) && !isClockUnit(unit) ? shifted(time, unit, -count) : time.minus({ [unit]: count });
  const first = +start > BEGINNING ? back(start) : start;
  if (!isOfMonths(unit) || (isMonthStart(start) && isMonthStart(end)))
    return { start: first, end: back(end) };
  const last = isMidnight(end) ? shifted(end, "day", -1) : end;
  const moved = back(last);
  // By noon on 30 March, the same part of February is all of it.
  return { start: first, end: isMidnight(end) || moved.day !== last.day ? shifted(moved, "day", 1) : moved };
}

/** Whether a span is a part of a day that the earlier month lacks, such as an hour of 30 March. */
export function hasNoEarlierHours({ start, end }: Span, { unit, count }: Length): boolean {
  const isPartOfADay = start.hasSame(end.minus(1), "day") && !(isMidnight(start) && isMidnight(end));
  return isPartOfADay && isOfMonths(unit) && start.minus({ [unit]: count }).day !== start.day;
}

/** What a window covers for a row that ends at `end`. */
export function windowTo(end: DateTime, window: Window, team: TeamCalendar): Span {
  if (window.kind === "all") return { start: allTime(end).start, end };
  const last = end.minus(1);
  if (window.kind === "toDate") return { start: startOf(last, window.unit, team), end };
  return { start: shifted(shifted(last, "day", 1), window.length.unit, -window.length.count), end };
}

/** The days that a span covers, counting a part of a day by its length. */
export function daysIn({ start, end }: Span): number {
  return end > start ? dayNumber(end) - dayNumber(start) : 0;
}

function dayNumber(time: DateTime): number {
  const midnight = time.startOf("day");
  const part = +time === +midnight ? 0 : (+time - +midnight) / (+shifted(time, "day", 1) - +midnight);
  return Date.UTC(time.year, time.month - 1, time.day) / 86_400_000 + part;
}

function isOfMonths(unit: Length["unit"]): boolean {
  return unit === "month" || unit === "quarter" || unit === "year";
}

function isMidnight(time: DateTime): boolean {
  return +time === +time.startOf("day");
}

function isMonthStart(time: DateTime): boolean {
  return time.day === 1 && isMidnight(time);
}
