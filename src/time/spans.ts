import { DateTime } from "luxon";
import { ToolExecutionError } from "../base/tool-error.js";
import type { Period } from "./period.js";
import { type Grain, shifted, startOf, type TeamCalendar, type Unit } from "./units.js";

const MAX_PERIODS = 10_000;

/** From `start` up to but not including `end`, in the team's zone. */
export interface Span {
  start: DateTime;
  end: DateTime;
}

/** How far back the figures to compare with lie. */
export interface Shift {
  unit: Unit;
  count: number;
}

/** One day, week, month, quarter or year of a series. */
export interface Bucket extends Span {
  day: string;
}

export const dayOf = (time: DateTime): string => time.toISODate() ?? "";

export const earliest = (a: DateTime, b: DateTime): DateTime => (b < a ? b : a);

export function spanOf({ start, end }: Period, { zone }: DateTime): Span {
  return { start: DateTime.fromJSDate(start, { zone }), end: DateTime.fromJSDate(end, { zone }) };
}

/** The whole buckets that the span touches. */
export function bucketsIn(span: Span, grain: Grain, team: TeamCalendar): Bucket[] {
  requireFewPeriods(span, grain);
  const buckets: Bucket[] = [];
  for (let start = startOf(span.start, grain, team); start < span.end;) {
    const end = shifted(start, grain, 1);
    buckets.push({ start, end, day: dayOf(start) });
    start = end;
  }
  return buckets;
}

export function requireFewPeriods({ start, end }: Span, grain: Grain): void {
  if (end.diff(start).as(`${grain}s`) <= MAX_PERIODS) return;
  throw new ToolExecutionError(
    `${dayOf(start)} to ${dayOf(end)} has more than ${MAX_PERIODS} ${grain}s. Give a shorter period or a longer grain.`,
  );
}

export function isUnfinished({ start, end }: Span, now: DateTime): boolean {
  return start <= now && now < end;
}

/** With a grain, each row is compared with the one before it. A year is 52 weeks, so that whole weeks line up. */
export function stepFor(
  compare: "previous" | "year",
  grain: Grain | undefined,
  period: Shift | undefined,
): Shift {
  if (compare === "previous" && grain) return { unit: grain, count: 1 };
  if (compare === "previous" && period) return period;
  return grain === "week" ? { unit: "week", count: 52 } : { unit: "year", count: 1 };
}

/** The span to compare with. For an unfinished one, it is as much of the earlier one as has passed. */
export function earlierSpan(span: Span, step: Shift, now: DateTime): Span {
  return { start: back(span.start, step), end: back(isUnfinished(span, now) ? now : span.end, step) };
}

/** The first day of the bucket to compare with. 29 February has none a year earlier. */
export function earlierDay({ start }: Bucket, { unit, count }: Shift): string | undefined {
  const moved = shifted(start, unit, -count);
  return unit === "year" && moved.day !== start.day ? undefined : dayOf(moved);
}

function back(time: DateTime, { unit, count }: Shift): DateTime {
  const moved = time.minus({ [unit]: count });
  if (unit === "minute" || unit === "hour") return moved;
  // By 30 March, the same part of February is all of it.
  if (unit !== "day" && unit !== "week" && moved.day !== time.day) return shifted(moved, "day", 1);
  return time.equals(time.startOf("day")) ? moved.startOf("day") : moved;
}
