import type { DateTime } from "luxon";
import type { Document } from "mongodb";
import type { Warning } from "../../../results/table.js";
import { Calendar } from "../../../time/calendar.js";
import { startOf } from "../../../time/units.js";
import { type Account, type Grouping, stepsBefore } from "../../lineage/account.js";
import { boundsOn } from "../../lineage/bounds.js";
import {
  calendarUnit,
  finestOf,
  partsTakenBy,
  periodMaker,
  unitOf,
  weekStartOf,
  zoneOf,
} from "../../lineage/date-parts.js";
import {
  ancestryOf,
  isSame,
  listingSizedBy,
  originOf,
  sampled,
  scalarPathTo,
  storedBehind,
} from "../../lineage/origin.js";
import { nameOf, type Operation, type Shape, type Stored } from "../../lineage/shape.js";
import { isUtcDay } from "../../lineage/time.js";
import { type Evidence, PROBE_ROWS, totalsIn, warnOfEach } from "./check.js";

type Unit = ReturnType<typeof calendarUnit>;

/** How a grouping divides time. */
interface Periods {
  date: Stored;
  unit: Unit;
  zone: string;
  weekStarts: number;
  /** The parts of the key that are no part of the date. */
  others: string[];
}

/** An average of sums or counts per period, in which the periods with no documents are missing instead of 0. */
export function averageWithoutEmptyPeriods(evidence: Evidence): Promise<Warning[]> {
  const { account } = evidence;
  return warnOfEach(averagesIn(account), async ({ operands, step }) => {
    const made = ancestryOf(operands.flat(), (origin) => !origin.isAccumulator).map((variant) => [variant]);
    const total =
      made.map(originOf).find((origin) => origin?.isAccumulator && /^\$(sum|count)$/.test(origin.operator)) ??
      made.map((value) => listingSizedBy(value, account)).find(Boolean);
    const grouping = total && account.groupingAt(total.step);
    const periods = grouping && periodsOf(grouping);
    if (!grouping || !periods) return undefined;
    // A filter on a part of the date, such as its weekday, leaves periods out on purpose.
    const isChosen = account.conditions.some(
      ({ subject }) =>
        /^\$(isoD|d)ayOf|^\$(hour|month)$/.test(originOf(subject)?.operator ?? "") &&
        storedBehind(subject).some((date) => isSame(date, periods.date)),
    );
    if (isChosen) return undefined;
    const earlier = stepsBefore(step);
    const between = earlier.slice(0, earlier.indexOf(grouping.step));
    // Filled periods are there, and after a selection the average is of those that were chosen.
    if (between.some(({ name }) => /^\$(densify|unionWith|match|limit)$/.test(name))) return undefined;
    const outer = storedBehind([...(account.groupingAt(step)?.parts.values() ?? [])].flat());
    const kept = periods.others.filter((name) =>
      storedBehind(grouping.parts.get(name) ?? []).some((key) =>
        outer.some((other) => nameOf(other) === nameOf(key)),
      ),
    );
    const counts = await countPeriods(grouping, { ...periods, others: kept }, evidence);
    const { unit } = periods;
    const remedy = `For an average per ${unit}, divide the total by the number of ${unit}s.`;
    if (!counts) {
      return {
        code: "empty-periods-unchecked",
        subject: nameOf(periods.date),
        forModel: `The average is over the ${unit}s that have documents, and whether any are empty could not be checked in time. ${remedy}`,
        forReader: `This average leaves out any ${unit}s with no records, and whether there are some could not be checked in time.`,
      };
    }
    if (counts.present >= counts.all) return undefined;
    return {
      code: "empty-periods",
      subject: nameOf(periods.date),
      forModel: `The average is over the ${counts.present} ${unit}s that have documents, out of ${counts.all}: the empty ones are absent, not 0. ${remedy}`,
      forReader: `This average leaves out the ${unit}s with no records, so it is higher than the average over all ${unit}s.`,
    };
  });
}

/** The accumulators that average a value, and the sums that are then divided by the number of their rows. */
function averagesIn(account: Account): Operation[] {
  const quotients = account.operations.flatMap(({ operator, operands }) => {
    const [sum, count] = operator === "$divide" ? operands.map(originOf) : [];
    const isCount = count?.operator === "$count" || (count?.operator === "$sum" && count.written === 1);
    return sum?.operator === "$sum" && sum.isAccumulator && isCount && count.step === sum.step ? sum : [];
  });
  return [
    ...totalsIn(account).filter(({ operator }) => operator === "$avg" || operator === "$median"),
    ...quotients,
  ];
}

function periodsOf({ parts }: Grouping): Periods | undefined {
  const isDay = (shape: Shape): boolean => {
    return isUtcDay(shape) || sampled(shape)?.field.dateText?.length === 10;
  };
  const timed = [...parts].filter(([, shape]) => periodMaker(shape) || isDay(shape));
  const makers = timed.flatMap(([, shape]) => periodMaker(shape) ?? []);
  const [date] = storedBehind(timed.flatMap(([, shape]) => shape));
  const [maker] = makers;
  const unit = maker ? finestOf(makers.map(unitOf)) : "day";
  // Without a year, "hour" or "month" is the hour of any day or the month of any year.
  const taken = makers.flatMap(partsTakenBy);
  const isCyclic =
    taken.length > 0 && !taken.some((part) => part === "year" || part === "isoYear") && unit !== "day";
  const zone = maker ? zoneOf(maker) : "UTC";
  if (!date || !unit || !zone || isCyclic) return undefined;
  const others = [...parts.keys()].filter((name) => !timed.some(([part]) => part === name));
  return {
    date,
    unit: calendarUnit(unit),
    zone,
    weekStarts: makers.map(weekStartOf).find(Boolean) ?? 1,
    others,
  };
}

/** How many periods have documents, in the series that has the fewest, and how many the query spans. Undefined if unknown. */
async function countPeriods(
  { step, written }: Grouping,
  periods: Periods,
  { account, calendar, look }: Evidence,
): Promise<{ present: number; all: number } | undefined> {
  const { date, unit, zone, weekStarts, others } = periods;
  const path = scalarPathTo(date, step.input);
  const rows = path
    ? await look(step, [{ $group: { _id: written, first: { $min: { $toDate: `$${path}` } } } }])
    : [];
  if (!rows || rows.length >= PROBE_ROWS) return undefined;
  const local = new Calendar(zone, calendar.now);
  const periodOf = (instant: number): DateTime =>
    startOf(local.local(new Date(instant)), unit, { weekStarts, yearStarts: 1 });
  const series = new Map<string, Set<number>>();
  for (const { _id, first } of rows) {
    if (!(first instanceof Date)) continue;
    const key = JSON.stringify(others.map((name) => (_id as Document)[name]));
    series.set(key, (series.get(key) ?? new Set<number>()).add(periodOf(first.getTime()).toMillis()));
  }
  const starts = [...series.values()].flatMap((some) => [...some]);
  if (starts.length === 0) return { present: 0, all: 0 };
  const { start = Math.min(...starts), end } = boundsOn(date, account);
  const last = Math.max(...starts, end ? Math.min(end - 1, calendar.now.getTime()) : -Infinity);
  const all = Math.round(periodOf(last).diff(periodOf(start), `${unit}s`).as(`${unit}s`)) + 1;
  return { present: Math.min(...[...series.values()].map(({ size }) => size)), all };
}
