import { DateTime } from "luxon";
import { capitalised } from "../base/text.js";
import { isClockUnit, shifted, startOf, type TeamCalendar, type Unit, UNITS } from "./units.js";

/** For an error about text that is no period. */
export const PERIOD_FORMS =
  "today, yesterday, this week, last month (or quarter, year), last 7 days, last 24 hours, 2026, 2026-Q1, 2026-03, 2026-03-05 or 2026-01-01..2026-02-15";

const RELATIVE = new RegExp(`^(?:(this|last)|last ([1-9]\\d{0,4})) (${UNITS.join("|")})(s?)$`);
const FIXED = /^([1-9]\d{3})(?:-q([1-4])|-(\d\d)(?:-(\d\d))?)?$/;
const DAY_NAMES = new Map([
  ["today", "this day"],
  ["yesterday", "last day"],
]);

/** `count` units of time, from `start` up to but not including `end`. */
export interface Period {
  start: Date;
  end: Date;
  unit: Unit;
  count: number;
  /** Whether it moves with the clock, as "last month" does. */
  isRelative: boolean;
  /** The text that it was read from, tidied. */
  name: string;
  /** A sentence that states its bounds. */
  words: string;
}

interface Bounds {
  start: DateTime;
  end: DateTime;
  unit: Unit;
  count: number;
}

/** Undefined unless the whole text is a period. `now` carries the zone. */
export function parsePeriod(text: string, now: DateTime, team: TeamCalendar): Period | undefined {
  const tidy = text.trim().toLowerCase().replaceAll(/\s+/g, " ");
  const relative = relativeBounds(DAY_NAMES.get(tidy) ?? tidy, now, team);
  const bounds = relative ?? fixedRange(tidy, now);
  if (!bounds?.start.isValid || bounds.start.year < 1) return undefined;
  const { start, end, unit, count } = bounds;
  const name = relative ? tidy : tidy.toUpperCase().replaceAll(" ", "");
  const stated = boundsText(start, end);
  const subject = name.includes("..") || name === stated ? "The period" : capitalised(name);
  return {
    start: start.toJSDate(),
    end: end.toJSDate(),
    unit,
    count,
    isRelative: relative !== undefined,
    name,
    words: `${subject} is ${stated} (${now.zoneName}).`,
  };
}

function relativeBounds(text: string, now: DateTime, team: TeamCalendar): Bounds | undefined {
  const [, which, number, name, plural] = RELATIVE.exec(text) ?? [];
  if (!name || (plural && !number)) return undefined;
  const unit = name as Unit;
  const count = Number(number ?? 1);
  if (which === "this") {
    const start = startOf(now, unit, team);
    return { start, end: shifted(start, unit, 1), unit, count };
  }
  const end = isClockUnit(unit) ? now : startOf(now, unit, team);
  return { start: shifted(end, unit, -count), end, unit, count };
}

function fixedRange(text: string, now: DateTime): Bounds | undefined {
  const ends = text.split("..").map((part) => fixedBounds(part.trim(), now));
  const [first, last] = [ends[0], ends.at(-1)];
  if (!first || !last || ends.length > 2 || last.end <= first.start) return undefined;
  const unit = first.unit === last.unit ? first.unit : "day";
  const count = Math.round(last.end.diff(first.start, `${unit}s`).as(`${unit}s`));
  return { start: first.start, end: last.end, unit, count };
}

function fixedBounds(text: string, { zone }: DateTime): Bounds | undefined {
  const [, year, quarter, month, day] = FIXED.exec(text) ?? [];
  if (!year) return undefined;
  const unit = day ? "day" : month ? "month" : quarter ? "quarter" : "year";
  const start = DateTime.fromObject(
    {
      year: Number(year),
      month: quarter ? Number(quarter) * 3 - 2 : Number(month ?? 1),
      day: Number(day ?? 1),
    },
    { zone },
  );
  return start.isValid ? { start, end: shifted(start, unit, 1), unit, count: 1 } : undefined;
}

/** Whole days are named with both ends included. Anything else is given to the minute. */
export function boundsText(start: DateTime, end: DateTime): string {
  if ([start, end].some((time) => !time.equals(time.startOf("day"))))
    return [start, end].map((time) => time.toFormat("yyyy-MM-dd HH:mm")).join(" to ");
  return [...new Set([start, end.minus(1)].map((time) => time.toISODate()))].join(" to ");
}
