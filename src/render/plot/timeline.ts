import { DateTime } from "luxon";
import type { Grain } from "../../time/units.js";
import type { Column } from "../table/columns.js";
import { lastWord } from "../table/number.js";
import { firstDayOf, periodText, twoDigits } from "../table/period.js";
import { isRanking } from "../table/pivot.js";
import { type Place, type Plot, rearranged } from "./plot.js";

/** Up to this many periods, each one with no row gets a place. */
const MAX_FILLED = 500;
const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
const TIME = /^\d{4}-\d\d-\d\d[ T]\d\d(?::\d\d(?::\d\d(?:\.\d+)?)?)?Z?$/;
const MONTHS_IN: Partial<Record<Grain, number>> = { month: 1, quarter: 3, year: 12 };

/** Where the values of a column lie. */
interface Scale {
  positions: number[];
  /** Set when the values are periods: how far apart they are, and the name of one that has no row. */
  periods?: { step: number; labelAt: (position: number) => string | undefined };
}

/** Puts time in order and to scale, with the periods that have no row. A ranking of bars keeps its order. */
export function alongAxis(plot: Plot, [column, ...others]: Column[], timeZone = "UTC"): Plot {
  const isLine = plot.kind === "line";
  // Documents without the field form a group of their own, which has no place on the axis.
  const placed = [...plot.places.keys()].filter((at) => plot.places[at]?.key !== null);
  const keys = placed.map((at) => plot.places[at]?.key ?? "");
  if (!column || others.length > 0 || keys.length < 2 || new Set(keys).size < keys.length) return plot;
  const scale = scaleOf(keys, column, timeZone);
  if (!scale || (!isLine && (!scale.periods || isRanked(plot, scale.positions)))) return plot;

  const points = placed
    .map((at, index): Point => ({ at, position: scale.positions[index] ?? 0 }))
    .sort((a, b) => a.position - b.position);
  const span = ((points.at(-1)?.position ?? 0) - (points[0]?.position ?? 0)) / (scale.periods?.step ?? 1);
  const hasRoom = span < MAX_FILLED / (plot.kind === "bar" ? plot.series.length : 1) - 2;
  const all = isLine || hasRoom ? withAbsent(points, scale, hasRoom) : points;
  const order = all.map(({ at }) => at);
  const undated = [...plot.places.keys()].filter((at) => plot.places[at]?.key === null);
  if (!isLine) {
    const omission = !hasRoom && span >= points.length ? ["Periods with no rows are left out."] : [];
    return { ...rearranged(plot, [...order, ...undated]), footnotes: [...plot.footnotes, ...omission] };
  }
  return {
    ...rearranged(plot, order),
    positions: all.map(({ position }) => position),
    footnotes: [
      ...plot.footnotes,
      ...(undated.length > 0 ? [`Rows with no ${plot.xName || "value"} are not drawn.`] : []),
    ],
  };
}

/** A scatter's points at their numbers or times, or undefined if `x` holds neither. */
export function scattered(plot: Plot, [column, ...others]: Column[]): Plot | undefined {
  const placed = [...plot.places.keys()].filter((at) => plot.places[at]?.key !== null);
  const keys = placed.map((at) => plot.places[at]?.key ?? "");
  if (!column || others.length > 0) return undefined;
  const positions = column.isNumeric ? keys.map(Number) : scaleOf(keys, column, "UTC")?.positions;
  const points = placed
    .map((at, index) => ({ at, position: positions?.[index] ?? NaN }))
    .filter(({ position }) => Number.isFinite(position))
    .sort((a, b) => a.position - b.position);
  if (points.length === 0) return undefined;
  const left = plot.places.length - points.length;
  return {
    ...rearranged(
      plot,
      points.map(({ at }) => at),
    ),
    positions: points.map(({ position }) => position),
    xFormat: column.isNumeric ? column.format : undefined,
    footnotes: [
      ...plot.footnotes,
      ...(left > 0 ? [`Rows with no ${plot.xName || "value"} are not drawn.`] : []),
    ],
  };
}

interface Point {
  at: number | Place;
  position: number;
}

function isRanked({ series }: Plot, positions: number[]): boolean {
  const isInOrder = isRanking(positions) || isRanking(positions.toReversed());
  const values = series[0]?.values ?? [];
  return !isInOrder && (isRanking(values) || isRanking(values.toReversed()));
}

/** A long line needs only the two ends of each gap, so one stray date cannot add a million points. */
function withAbsent(points: Point[], { periods }: Scale, isEach: boolean): Point[] {
  if (!periods) return points;
  const { step, labelAt } = periods;
  return points.flatMap((point, index) => {
    const count = Math.round(((points[index + 1]?.position ?? point.position) - point.position) / step) - 1;
    if (count < 1) return point;
    const steps = isEach || count < 3 ? Array.from({ length: count }, (_, at) => at + 1) : [1, count];
    const absent = steps.flatMap((taken): Point[] => {
      const position = point.position + taken * step;
      const label = labelAt(position);
      return label === undefined ? [] : [{ at: { label, key: label, isPartial: false }, position }];
    });
    return [point, ...absent];
  });
}

function scaleOf(keys: string[], column: Column, timeZone: string): Scale | undefined {
  const { grain, labels } = column.kind;
  if (labels) return undefined;
  const days = keys.map((key) => firstDayOf(key, grain));
  if (days.every((day) => day !== undefined)) return calendarScale(days, grain, keys[0] ?? "");
  if (keys.every((key) => TIME.test(key))) return clockScale(keys, timeZone, grain);
  if (!keys.every((key) => key.trim() !== "" && Number.isFinite(Number(key)))) return undefined;

  const positions = keys.map(Number);
  const isPeriod =
    grain !== undefined || /^(?:hour|day|week|month|quarter|year)$/.test(lastWord(column.heading));
  // In 202601 and its like, not every number in between is a period.
  const isCounted =
    isPeriod && positions.every((position) => Number.isInteger(position) && position < 10_000);
  return { positions, ...(isCounted && { periods: { step: 1, labelAt: String } }) };
}

/** Months count as equal steps. Without a declared grain, it is the longest that fits every date. */
function calendarScale(days: string[], declared: Grain | undefined, sample: string): Scale {
  const times = days.map((day) => Date.parse(day) / DAY_MS);
  const months = days.map((day) => Number(day.slice(0, 4)) * 12 + Number(day.slice(5, 7)) - 1);
  const isEvery = (positions: number[], step: number): boolean =>
    positions.every((position) => (position - (positions[0] ?? 0)) % step === 0);
  const written = sample.includes("Q") ? "quarter" : sample.length === 7 ? "month" : undefined;
  const grain = declared ?? written;
  const monthly = [grain ? MONTHS_IN[grain] : [12, 3, 1].find((step) => isEvery(months, step))].find(
    (step) => step && isEvery(months, step) && days.every((day) => day.endsWith("-01")),
  );
  if (monthly) {
    const labelAt = (month: number): string =>
      periodText(`${Math.floor(month / 12)}-${twoDigits((month % 12) + 1)}-01`, grain);
    return { positions: months, periods: { step: monthly, labelAt } };
  }
  const step = grain !== "day" && isEvery(times, 7) ? 7 : 1;
  const labelAt = (day: number): string =>
    sample.includes("W")
      ? DateTime.fromMillis(day * DAY_MS, { zone: "utc" }).toFormat("kkkk-'W'WW")
      : new Date(day * DAY_MS).toISOString().slice(0, 10);
  return { positions: times, periods: { step, labelAt } };
}

/** Times on the hour are periods. Any others are readings, and a line joins them. */
function clockScale(keys: string[], zone: string, grain: Grain | undefined): Scale | undefined {
  const positions = keys.map((key) =>
    Date.parse(`${key.replace(" ", "T").replace("Z", "").padEnd(16, ":00")}Z`),
  );
  if (positions.some(Number.isNaN)) return undefined;
  if (positions.some((time) => time % HOUR_MS !== 0)) return { positions };
  const hours = positions.map((time) => time / HOUR_MS);
  // Days that start at 23:00 or 22:00, as another zone's do, are still days. Their step follows the clock change.
  const sorted = hours.toSorted((a, b) => a - b);
  const gaps = sorted.slice(1).map((hour, at) => hour - (sorted[at] ?? 0));
  const isDaily = gaps.every((gap) => gap >= 23 && (gap + 1) % 24 <= 2);
  const step = grain === "hour" ? 1 : isDaily ? 24 : gaps.reduce(commonDivisor, 0);
  const labelAt = (hour: number): string | undefined => {
    const time = new Date(hour * HOUR_MS).toISOString().slice(0, 16);
    // The hour that a clock change skips never happened.
    const isSkipped =
      hour % 24 < 4 && DateTime.fromISO(time, { zone }).hour !== new Date(hour * HOUR_MS).getUTCHours();
    return isSkipped ? undefined : time.replace("T", " ");
  };
  return { positions: hours, ...(step > 0 && { periods: { step, labelAt } }) };
}

function commonDivisor(a: number, b: number): number {
  return b === 0 ? a : commonDivisor(b, a % b);
}
