import type { DateTime } from "luxon";

export const UNITS = ["minute", "hour", "day", "week", "month", "quarter", "year"] as const;
export type Unit = (typeof UNITS)[number];

/** The units that a series can be cut into. */
export const GRAINS = ["hour", "day", "week", "month", "quarter", "year"] as const;
export type Grain = (typeof GRAINS)[number];

export interface TeamCalendar {
  /** The month, from 1 for January. */
  yearStarts: number;
  /** The day, from 1 for Monday to 7 for Sunday. */
  weekStarts: number;
}

export const ORDINARY_CALENDAR: TeamCalendar = { yearStarts: 1, weekStarts: 1 };

/** The start of the team's week, quarter or year, or of any other unit, that holds the time. */
export function startOf(time: DateTime, unit: Unit, { weekStarts, yearStarts }: TeamCalendar): DateTime {
  if (unit === "week") return time.minus({ days: (time.weekday - weekStarts + 7) % 7 }).startOf("day");
  if (unit !== "quarter" && unit !== "year") return time.startOf(unit);
  const months = (time.month - yearStarts + 12) % (unit === "year" ? 12 : 3);
  return time.minus({ months }).startOf("month");
}

/** The start of a unit, moved by whole units. A day starts at 01:00 where the clocks skip midnight. */
export function shifted(start: DateTime, unit: Unit, count: number): DateTime {
  const moved = start.plus({ [unit]: count });
  return isClockUnit(unit) ? moved : moved.startOf("day");
}

export function isClockUnit(unit: Unit): boolean {
  return unit === "minute" || unit === "hour";
}

export function isOrdinary({ yearStarts, weekStarts }: TeamCalendar): boolean {
  return yearStarts === 1 && weekStarts === 1;
}
