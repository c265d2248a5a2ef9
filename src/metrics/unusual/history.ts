import type { DateTime } from "luxon";
import type { Trend } from "../../results/table.js";
import type { Period } from "../../time/period.js";
import { earliest, spanOf } from "../../time/spans.js";
import { type Grain, shifted, startOf } from "../../time/units.js";
import { traitsOf } from "../kinds/traits.js";
import { judge, type Observation, type Verdict } from "./judge.js";
import { type Figures, numberOf, restsOn, type Scope } from "./source.js";

/** How many rows before the period are read to judge it, and how many of those are drawn. */
const HISTORY: Record<Grain, { read: number; drawn: number }> = {
  hour: { read: 10 * 7 * 24, drawn: 72 },
  day: { read: 14 * 7, drawn: 35 },
  week: { read: 60, drawn: 26 },
  month: { read: 36, drawn: 12 },
  quarter: { read: 24, drawn: 8 },
  year: { read: 15, drawn: 8 },
};

export type Judged = Observation & { verdict: Verdict | undefined; isFinished: boolean; isAsked: boolean };

/** As a row's `period` is written. */
export function periodName(time: DateTime, grain: Grain): string {
  return grain === "hour" ? time.toFormat("yyyy-MM-dd'T'HH:00") : time.toFormat("yyyy-MM-dd");
}

/** By the day, unless no day of the period is over yet, or it has too many. */
export function grainFor(period: Period, now: DateTime, mostDays = 400): Grain {
  const { start, end } = spanOf(period, now);
  const days = earliest(end, now).diff(start, "days").days;
  return days < 1 || period.unit === "hour" ? "hour" : days <= mostDays ? "day" : "week";
}

/** The `query_metrics` arguments for the period's whole rows, and for enough before them to judge them by. */
export function withHistory(
  period: Period,
  grain: Grain,
  { now, definitions: { calendar } }: Scope,
): { period: string; grain: Grain } {
  const { start, end } = spanOf(period, now);
  const first = shifted(startOf(earliest(start, now), grain, calendar), grain, -HISTORY[grain].read);
  const last = shifted(startOf(earliest(end.minus(1), now), grain, calendar), grain, 1).minus(1);
  return { period: `${periodName(first, "day")}..${periodName(last, "day")}`, grain };
}

/** The series up to the period's end. A row that is not over has no verdict. */
export function judged(
  { metric, rows, kind }: Figures,
  period: Period,
  grain: Grain,
  source: Scope,
): Judged[] {
  const { now, definitions } = source;
  const { start, end } = spanOf(period, now);
  const rowAt = (time: DateTime): string => periodName(startOf(time, grain, definitions.calendar), grain);
  const [first, last, current] = [rowAt(start), rowAt(earliest(end.minus(1), now)), rowAt(now)];
  const readings = rows
    .filter((row) => row.period && row.period <= last)
    .map((row): Observation => ({ period: row.period, value: numberOf(row[metric]) }));
  const finished = readings.filter((reading) => reading.period < current);
  // A cohort's figure goes on changing after its own row is over.
  const isSettled = !restsOn(metric, source, (each) => each.kind === "retention");
  const nature = {
    isLevel: traitsOf(metric, definitions).timing === "level",
    isShare: kind.format === "percent",
  };
  const verdicts = isSettled ? judge(finished, grain, nature) : [];
  return readings.map((reading, at) => ({
    ...reading,
    verdict: verdicts[at],
    isFinished: at < finished.length,
    isAsked: reading.period >= first,
  }));
}

export function unusualIn(series: Judged[]): Judged[] {
  return series.filter(({ isAsked, verdict }) => isAsked && verdict?.isUnusual);
}

/** The period and a little before it, with the usual range as a band. */
export function trendOf({ heading, kind: { format } }: Figures, series: Judged[], grain: Grain): Trend {
  const before = series.filter(({ isAsked }) => !isAsked).length;
  const points = series
    .slice(Math.max(0, before - HISTORY[grain].drawn))
    .map(({ period, value, verdict, isFinished }) => ({
      period,
      value,
      ...(verdict && { low: verdict.low, high: verdict.high }),
      ...(verdict?.isUnusual && { mark: "unusual" as const }),
      ...(!isFinished && { mark: "partial" as const }),
    }));
  const isWhole = series.every(({ value }) => Number.isInteger(value ?? 0));
  return { name: heading, grain, points, ...((format ?? isWhole) && { format: format ?? "integer" }) };
}
