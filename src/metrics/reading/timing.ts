import { Duration } from "luxon";
import type { Window } from "../../time/lengths.js";
import type { Clock } from "../../time/named-periods.js";
import { parsePeriod, type Period } from "../../time/period.js";
import { type Unit, UNITS } from "../../time/units.js";
import type { Baseline, Draft } from "./draft.js";

const DAY_MS = 86_400_000;
/** The grain that gives a readable series, by the most days that it suits. */
const FITTING: [days: number, grain: Unit][] = [
  [2, "hour"],
  [45, "day"],
  [190, "week"],
  [1_500, "month"],
  [Infinity, "quarter"],
];
/** A number from further back, such as 2000, is more likely an amount than a year. */
const MOST_YEARS_BACK = 20;
/** 28 days stand for a month of 31. */
const NEARLY_AS_LONG = 1.15;

/** When a request looks, in what steps, and against what. */
export interface Timing {
  period?: Period | undefined;
  grain?: Unit | undefined;
  /** As `query_metrics` takes it. */
  compare?: string | undefined;
  /** The comparison for a title, if the question asked for one. */
  versus?: string | undefined;
}

/** Undefined where the figures cannot be had for that time, or the words leave it open. */
export function timingOf(draft: Draft, clock: Clock): Timing | undefined {
  const { figures, baseline, demands } = draft;
  const areLevels = figures.every(({ isLevel }) => isLevel);
  const named = (text: string): Period | undefined => parsePeriod(text, clock.now, clock.team);
  let period = typeof draft.period === "string" ? undefined : draft.period;
  if (!areLevels && (draft.period === "now" || period?.endOf || demands.some(({ kind }) => kind === "level")))
    return undefined;
  // A level has no total over all time.
  if (draft.period === "all" && !draft.grain && figures.some(({ isLevel, isDated }) => isLevel || !isDated))
    return undefined;
  if (figures.some(({ isDated }) => !isDated) && (period ?? draft.grain ?? baseline)) return undefined;
  if (period?.endOf) period = named(period.endOf);
  const isOutOfReach = (each: Period | undefined): boolean =>
    !!each && (+each.start > +clock.now || each.start.getFullYear() < clock.now.year - MOST_YEARS_BACK);
  if (isOutOfReach(period) || (baseline?.kind === "period" && isOutOfReach(baseline.period)))
    return undefined;

  const wantsSeries = draft.chart === "line" || (draft.chart !== undefined && draft.by.length === 0);
  // One rolling figure would speak only of the end of a longer period.
  const outlasted = figures.flatMap(({ window }) =>
    window && period && outlasts(period, window, clock) ? window : [],
  );
  const rolls = outlasted.length > 0 && !draft.grain;
  // "YTD last year" may stop at today's date.
  if (rolls && (draft.aim ?? baseline ?? draft.rank ?? outlasted.some(({ kind }) => kind === "toDate")))
    return undefined;
  // "MRR from January to June" is not June's alone.
  const isStretch = period !== undefined && (period.count > 1 || period.name.startsWith("since "));
  const followsLevel = areLevels && isStretch && !(draft.aim ?? baseline ?? draft.rank);
  const asked = draft.grain ?? (wantsSeries || rolls || followsLevel ? "fitting" : undefined);
  if (asked && figures.some(({ isDated }) => !isDated)) return undefined;
  const grain =
    asked === "fitting"
      ? fittingGrain(
          period,
          figures.some(({ hasParts }) => hasParts),
        )
      : asked;
  if (grain === "hour") period ??= named("last 24 hours");
  return baseline ? compared({ period, grain }, baseline, named, clock, areLevels) : { period, grain };
}

function outlasts({ start, end, unit }: Period, window: Window, { now }: Clock): boolean {
  if (window.kind === "all") return false;
  if (window.kind === "toDate") return +end <= +now && UNITS.indexOf(unit) >= UNITS.indexOf(window.unit);
  const length = Duration.fromObject({ [window.length.unit]: window.length.count }).toMillis();
  return +end - +start > length * NEARLY_AS_LONG;
}

function fittingGrain(period: Period | undefined, isCoarse: boolean): Unit {
  const days = period && (+period.end - +period.start) / DAY_MS;
  if (!days || isCoarse || (period.unit === "month" && period.count > 3)) return "month";
  return FITTING.find(([most]) => days <= most)?.[1] ?? "month";
}

export function isFiner(grain: Unit, { unit, count }: Period): boolean {
  const [own, other] = [UNITS.indexOf(grain), UNITS.indexOf(unit)];
  return own < other || (count > 1 && (own === other || (grain === "week" && count > 7) || count > 60));
}

function compared(
  { period, grain }: Timing,
  baseline: Baseline,
  named: (text: string) => Period | undefined,
  { now }: Clock,
  areLevels: boolean,
): Timing | undefined {
  const yearly = { compare: "year", versus: "a year earlier" };
  const isOne = (unit: Unit | undefined): boolean =>
    !unit || (grain ? grain === unit : period?.unit === unit && period.count === 1);

  if (baseline.kind === "step") {
    const { unit } = baseline;
    if (unit === "year" && (period ?? grain)) return { period, grain, ...yearly };
    const step = { compare: "previous", versus: `the ${unit} before` };
    if ((period ?? grain) ? isOne(unit) : false) return { period, grain, ...step };
    return !grain && (!period || isFiner(unit, period)) ? { period, grain: unit, ...step } : undefined;
  }
  const other = baseline.kind === "period" ? baseline.period : undefined;
  // Beside 2024, "last year" may mean 2023 or the year before this one.
  const isOld = period !== undefined && +period.end < +now.minus({ months: period.unit === "year" ? 0 : 11 });
  if (baseline.kind === "year" || (other?.name === "last year" && !isOld)) {
    const unit = baseline.kind === "year" ? baseline.unit : undefined;
    const current = unit ? `this ${unit}` : areLevels ? "today" : other && "this year";
    const own = period ?? (current && !(grain && areLevels) ? named(current) : undefined);
    const fits = !unit || !period || isOne(unit) || period.unit === unit;
    return (own ?? grain) && fits ? { period: own, grain, ...yearly } : undefined;
  }
  if (!other) {
    const unit = baseline.kind === "previous" ? baseline.unit : undefined;
    if (!period && !grain && unit)
      return { period: named(`this ${unit}`), compare: "previous", versus: `last ${unit}` };
    const versus = `the ${unit ?? "period"} before`;
    return (period ?? grain) && isOne(unit) ? { period, grain, compare: "previous", versus } : undefined;
  }

  const isLatest = other.name.startsWith("last ") || other.name === "yesterday";
  const own = period ?? (isLatest && other.count === 1 ? named(`this ${other.unit}`) : undefined);
  // "The previous 7 days" were read as the last 7.
  if (isLatest && other.count > 1 && own?.name === other.name && !grain)
    return { period, compare: "previous", versus: "the period before" };
  if (!own || own.unit !== other.unit || +own.start === +other.start) return undefined;
  const [later, earlier] = own.start > other.start ? [own, other] : [other, own];
  const follows = +earlier.end === +later.start && earlier.count === later.count;
  // "October vs last month" may mean the month before October.
  if (isLatest && !(follows && earlier === other)) return undefined;
  // An unfinished period is held against the same part of the one before.
  const compare = follows && !grain && +later.end > +now ? "previous" : earlier.name;
  return { period: later, grain, compare, versus: earlier.name };
}
