import { DateTime } from "luxon";
import { dayOfMonthOf, monthOf, MONTHS, weekdayOf, WEEKDAYS } from "../english/dates.js";
import { countOf } from "../english/numbers.js";
import { isClockUnit, shifted, startOf, type TeamCalendar, type Unit, UNITS } from "./units.js";

/** The time against which a period is read. `now` carries the zone. */
export interface Clock {
  now: DateTime;
  team: TeamCalendar;
}

/** `count` units of time, from `start` up to but not including `end`. */
export interface Bounds {
  start: DateTime;
  end: DateTime;
  unit: Unit;
  count: number;
  /** One spelling for all the ways to write it, which reads back as the same period. */
  name: string;
  /** Whether it moves with the clock, as "last month" and a bare "March" do. */
  isRelative: boolean;
  /** Whether the team's calendar decides its bounds. */
  followsTeam: boolean;
}

/** A period that comes round every year, given the number of the year. */
type Yearly = (year: number) => Bounds;

const ISO = /^([1-9]\d{3})(?:-q([1-4])|-(\d\d)(?:-(\d\d)(?:t([01]\d|2[0-3]):00)?)?)?$/;
const FISCAL_YEAR = /^(?:fy|(?:fiscal|financial)(?: year)?) ?'?(\d\d|[1-9]\d{3})$/;
const RELATIVE = new RegExp(
  `^(this|current|last|previous|prior|past|trailing) (?:(\\w+) )?(${UNITS.join("|")})(s?)$`,
);
const WITH_YEAR = /^(.+?)(?:,? | of )((?:fy ?'?|')\d\d|(?:fy ?)?[1-9]\d{3}|(?:this|last) year)$/;
/** "The past month" ends about now, while "last month" is a month of the calendar. */
const TRAILING: Partial<Record<Unit, string>> = {
  day: "last 24 hours",
  week: "last 7 days",
  month: "last 30 days",
  year: "last 12 months",
};
const OTHER_NAMES = new Map([
  ["today", "this day"],
  ["yesterday", "last day"],
  ["this fy", "this year"],
  ["last fy", "last year"],
]);
/** 29 February may be eight years away. */
const YEARS_BACK = [-1, 0, 1, 2, 3, 4, 5, 6, 7, 8];

/** A period with a name of its own, which is any but a range. The text is in lower case. */
export function namedBounds(text: string, clock: Clock): Bounds | undefined {
  const bare = text.replace(/^the /, "");
  const yearly = yearlyOf(bare, clock);
  const bounds = yearly
    ? latestBegun(yearly, clock.now)
    : (relativeBounds(text, clock) ??
      isoBounds(bare, clock) ??
      fiscalYear(bare, clock) ??
      weekdayBounds(bare, clock) ??
      boundsWithYear(bare, clock));
  return bounds?.start.isValid ? bounds : undefined;
}

export function latestBegun(yearly: Yearly, by: DateTime): Bounds | undefined {
  for (const back of YEARS_BACK) {
    const bounds = yearly(by.year - back);
    if (bounds.start <= by) return bounds;
  }
  return undefined;
}

/** Reads "March", "1 March", "Q3" and "H1". */
export function yearlyOf(text: string, { now, team }: Clock): Yearly | undefined {
  const [, quarter, half] = /^(?:q([1-4])|h([12]))$/.exec(text) ?? [];
  if (quarter ?? half) {
    const [before, count] = quarter ? [Number(quarter) - 1, 1] : [Number(half) * 2 - 2, 2];
    return (year) => ({
      ...whole(shifted(startOfFiscalYear(year, { now, team }), "quarter", before), "quarter", count),
      name: text.toUpperCase(),
      isRelative: true,
      followsTeam: true,
    });
  }
  const [first = "", second, ...more] = text.replace(" of ", " ").split(" ");
  const month = monthOf(first) ?? monthOf(second ?? "");
  const day = second === undefined ? undefined : (dayOfMonthOf(first) ?? dayOfMonthOf(second));
  if (!month || more.length > 0 || (second !== undefined && !day)) return undefined;
  return (year) => ({
    ...whole(DateTime.fromObject({ year, month, day }, { zone: now.zone }), day ? "day" : "month"),
    name: [day, MONTHS[month - 1]].join(" ").trim(),
    isRelative: true,
  });
}

function whole(start: DateTime, unit: Unit, count = 1): Omit<Bounds, "name"> {
  return { start, end: shifted(start, unit, count), unit, count, isRelative: false, followsTeam: false };
}

function relativeBounds(text: string, clock: Clock): Bounds | undefined {
  const plain = text.replace(/^the /, "").replace(/ (?:fiscal|financial)(?= (?:year|quarter)s?$)/, "");
  const [, which, number, written, plural] = RELATIVE.exec(OTHER_NAMES.get(plain) ?? plain) ?? [];
  const count = number === undefined ? 1 : countOf(number);
  const isCurrent = which === "this" || which === "current";
  if (!written || !count || (number ? isCurrent : plural)) return undefined;
  const unit = written as Unit;
  const trailing = !number && /^(?:(?:the )?(?:past|trailing)|the last) \w+$/.test(text) && TRAILING[unit];
  if (trailing) return relativeBounds(trailing, clock);

  const { now, team } = clock;
  const edge = isClockUnit(unit) && !isCurrent ? now : startOf(now, unit, team);
  const name = number ? `last ${count} ${unit}${plural}` : `${isCurrent ? "this" : "last"} ${unit}`;
  const [start, end] = isCurrent ? [edge, shifted(edge, unit, 1)] : [shifted(edge, unit, -count), edge];
  const ofDay = unit === "day" && !number && (isCurrent ? "today" : "yesterday");
  return { start, end, unit, count, name: ofDay || name, isRelative: true, followsTeam: true };
}

function isoBounds(text: string, { now }: Clock): Bounds | undefined {
  const [, year, quarter, month, day, hour] = ISO.exec(text) ?? [];
  if (!year) return undefined;
  const start = DateTime.fromObject(
    {
      year: +year,
      month: quarter ? +quarter * 3 - 2 : Number(month ?? 1),
      day: Number(day ?? 1),
      hour: Number(hour ?? 0),
    },
    { zone: now.zone },
  );
  const unit = hour ? "hour" : day ? "day" : month ? "month" : quarter ? "quarter" : "year";
  return { ...whole(start, unit), name: text.toUpperCase() };
}

/** A fiscal year is named after the year in which it ends. */
function startOfFiscalYear(year: number, { now, team: { yearStarts } }: Clock): DateTime {
  return DateTime.fromObject(
    { year: yearStarts > 1 ? year - 1 : year, month: yearStarts },
    { zone: now.zone },
  );
}

function fullYear(digits: string): number {
  return Number(digits.padStart(4, "20"));
}

function fiscalYear(text: string, clock: Clock): Bounds | undefined {
  const [, digits] = FISCAL_YEAR.exec(text) ?? [];
  if (!digits) return undefined;
  const year = fullYear(digits);
  return { ...whole(startOfFiscalYear(year, clock), "year"), name: `FY${year}`, followsTeam: true };
}

/** "Sat" and "sun" are too often other words, so a weekday is written out. */
function weekdayBounds(text: string, { now }: Clock): Bounds | undefined {
  const weekday = text.endsWith("day") && weekdayOf(text);
  if (!weekday) return undefined;
  const start = shifted(now, "day", -((now.weekday - weekday + 7) % 7));
  return { ...whole(start, "day"), name: WEEKDAYS[weekday - 1] ?? text, isRelative: true };
}

/** Reads "nov 2025", "Q3 FY26" and "March last year". */
function boundsWithYear(text: string, clock: Clock): Bounds | undefined {
  const [, part = "", written = ""] = WITH_YEAR.exec(text) ?? [];
  const yearly = yearlyOf(part, clock);
  const digits = /^'?(\d+)$/.exec(written)?.[1];
  const year = yearly && namedBounds(digits ? String(fullYear(digits)) : written, clock);
  const bounds = year && latestBegun(yearly, year.end.minus(1));
  if (!bounds || bounds.start < year.start) return undefined;
  if (year.isRelative) return { ...bounds, name: `${bounds.name} ${year.name}`, followsTeam: true };

  const fixed = { ...bounds, isRelative: false };
  if (bounds.unit !== "quarter")
    return { ...fixed, name: bounds.start.toFormat(bounds.unit === "day" ? "yyyy-MM-dd" : "yyyy-MM") };
  // Where the year starts in February, "Q3 2026" may be of FY2026 or of the fiscal year that began in 2026.
  if (digits && +yearly(fullYear(digits)).start !== +bounds.start) return undefined;
  return clock.team.yearStarts === 1 && bounds.count === 1
    ? isoBounds(`${year.start.year}-${part}`, clock)
    : { ...fixed, name: `${bounds.name} ${year.name}` };
}
