import { Info } from "luxon";
import type { Warning } from "../../../results/table.js";
import { Calendar } from "../../../time/calendar.js";
import { boundsOn } from "../../lineage/bounds.js";
import {
  dateIn,
  type DatePart,
  finestOf,
  partsTakenBy,
  periodMaker,
  unitOf,
  weekStartOf,
  zoneOf,
} from "../../lineage/date-parts.js";
import { operationsBehind, storedBehind } from "../../lineage/origin.js";
import { at, subjectOf } from "../../lineage/shape.js";
import { isUtcDay } from "../../lineage/time.js";
import { type Evidence, warnOfEach } from "./check.js";

/** Around New Year, a day's ISO week can belong to another year than the day itself. */
export function yearWithIsoWeek({ account }: Evidence): Warning[] {
  const taken = new Map<string, DatePart[]>();
  for (const operation of account.operations) {
    const subject = subjectOf(storedBehind(dateIn(operation)), "the date");
    const parts = partsTakenBy(operation);
    // A whole day, written out, is no year beside a week.
    if (!parts.includes("day")) taken.set(subject, [...(taken.get(subject) ?? []), ...parts]);
  }
  return [...taken].flatMap(([subject, parts]) => {
    const has = (part: DatePart): boolean => parts.includes(part);
    const isoWeekAstray = has("isoWeek") && has("year") && !has("isoYear");
    const isoYearAstray = has("isoYear") && (has("week") || has("month")) && !has("year");
    if (!isoWeekAstray && !isoYearAstray) return [];
    return {
      code: "year-with-iso-week",
      subject,
      forModel: isoWeekAstray
        ? `An ISO week ($isoWeek, %V) of ${subject} is paired with the calendar year, which misplaces days around New Year. Use $isoWeekYear or %G.`
        : `The ISO week's year ($isoWeekYear, %G) of ${subject} goes only with $isoWeek or %V. Use $year or %Y.`,
      forReader: "Days around New Year may be counted under the wrong year.",
    };
  });
}

export function otherWeekStart({ account, calendar }: Evidence): Warning[] {
  const dayName = (day: number): string => Info.weekdays("long", { locale: "en" })[day - 1] ?? "";
  return account.operations.flatMap((operation) => {
    const start = weekStartOf(operation);
    if (!start || start === calendar.team.weekStarts) return [];
    const [theirs, ours] = [dayName(start), dayName(calendar.team.weekStarts)];
    const { operator } = operation;
    const option = `"startOfWeek":"${ours.toLowerCase()}"`;
    const remedy = /^\$date(Trunc|Diff)$/.test(operator)
      ? `Give it ${option}`
      : `Use $dateTrunc with "unit":"week" and ${option}`;
    return {
      code: "week-start",
      subject: operator,
      forModel: `${operator} starts weeks on ${theirs} here, but the team's start on ${ours}. ${remedy}.`,
      forReader: `Weeks here start on ${theirs}, not on ${ours}.`,
    };
  });
}

/** Groups by the ordinary year or quarter, where the team's own begin in other months. */
export function otherYearStart({ account, calendar }: Evidence): Warning[] {
  const shift = calendar.team.yearStarts - 1;
  return account.groupings.flatMap(({ parts }) => {
    const makers = [...parts.values()].flatMap((part) => periodMaker(part) ?? []);
    const unit = finestOf(makers.map(unitOf));
    const [maker] = makers;
    if (!maker || (unit !== "year" && unit !== "quarter") || shift % (unit === "year" ? 12 : 3) === 0)
      return [];
    const isShifted = operationsBehind(dateIn(maker)).some(({ operator }) =>
      /^\$date(Add|Subtract)$/.test(operator),
    );
    // A query that starts on 1 January has asked for the ordinary calendar.
    const [date] = storedBehind(dateIn(maker));
    const { start } = date ? boundsOn(date, account) : {};
    if (isShifted || (start !== undefined && calendar.local(new Date(start)).ordinal === 1)) return [];
    const month = Info.months("long", { locale: "en" })[shift];
    return {
      code: "year-start",
      subject: unit,
      forModel: `These ${unit}s count from January, but the team's year starts in ${month}. For the team's, $dateSubtract ${shift} month(s), $dateTrunc, and $dateAdd them back, or use a metric's grain.`,
      forReader: `These ${unit}s count from January, although the team's year starts in ${month}.`,
    };
  });
}

/** `$densify` steps in UTC, so it drifts off local midnights at a clock change, or from one month to the next. */
export function densifyInZone({ account, calendar, look }: Evidence): Promise<Warning[]> {
  const steps = account.steps.filter(({ written }) =>
    /^(day|week|month|quarter|year)$/.test(written?.$densify?.range?.unit),
  );
  return warnOfEach(steps, async (step) => {
    const { written = {}, input } = step;
    const { field, range } = written.$densify;
    const dates = at(input, field);
    const maker = operationsBehind(dates).find(({ operator }) => /^\$date(Trunc|From)/.test(operator));
    const areUtcDays = isUtcDay(dates) || (maker && isUtcDay(dateIn(maker)));
    const zone = areUtcDays ? "UTC" : maker ? zoneOf(maker) : calendar.zone;
    if (!zone || zone === "UTC") return undefined;
    const found = await look(step, [written, { $group: { _id: `$${field}` } }]);
    const local = new Calendar(zone, calendar.now);
    const isAligned = (date: Date): boolean => {
      const time = local.local(date);
      return time.equals(time.startOf(range.unit === "day" || range.unit === "week" ? "day" : "month"));
    };
    if (found?.every(({ _id }) => !(_id instanceof Date) || isAligned(_id))) return undefined;
    return {
      code: "densify-in-zone",
      subject: field,
      forModel: `$densify steps in UTC, so the ${range.unit}s that it adds do not all start at midnight in ${zone}, and some are doubled or misdated. Densify local dates kept as UTC ($dateToString in that zone, then $toDate), or leave it out: charts fill empty periods.`,
      forReader: `The empty ${range.unit}s were filled in by UTC and not by ${zone}, so some may be doubled or misdated.`,
    };
  });
}
