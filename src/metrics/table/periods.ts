import type { DateTime } from "luxon";
import { quote } from "../../base/text.js";
import { ToolExecutionError } from "../../base/tool-error.js";
import type { Definitions } from "../../definitions/definitions.js";
import type { Length } from "../../time/lengths.js";
import { boundsText, parsePeriod, type Period, PERIOD_FORMS } from "../../time/period.js";
import {
  allTime,
  type Bucket,
  bucketsIn,
  earliest,
  isUnfinished,
  latest,
  movedBack,
  type Span,
  spanOf,
} from "../../time/spans.js";
import type { Grain, TeamCalendar } from "../../time/units.js";
import { traitsOf } from "../kinds/traits.js";
import type { Row } from "../plan/ask.js";

/** One row of a table in time: the whole period, or the part of one bucket that lies in it. */
export interface TimeRow extends Span {
  name?: string;
  isPartial?: boolean;
}

/** The time that a request is about. */
export interface When {
  now: DateTime;
  calendar: TeamCalendar;
  period?: Period;
  /** Whether the period was chosen because none was given. */
  isAssumed: boolean;
  grain?: Grain;
  compare?: "previous" | "year" | Period;
}

export function whenOf(
  figures: string[],
  input: { period?: string | undefined; grain?: Grain | undefined; compare?: string | undefined },
  definitions: Definitions,
  now: DateTime,
): When {
  const { calendar } = definitions;
  const { grain, compare } = input;
  const undated = figures.find((figure) => traitsOf(figure, definitions).timing === "now");
  const needy = figures.find((figure) => traitsOf(figure, definitions).needsPeriod);
  if (undated && (input.period ?? grain ?? compare ?? needy)) {
    const beside = (input.period ?? grain ?? compare) ? "" : ` ${needy} needs one, so ask for them apart.`;
    throw new ToolExecutionError(
      `${undated} is a figure for now, so it takes no period, grain or compare.${beside}`,
    );
  }
  const read = (text: string): Period => {
    const period = parsePeriod(text, now, calendar);
    if (!period) throw new ToolExecutionError(`${quote(text)} is not a period. Use ${PERIOD_FORMS}.`);
    return period;
  };
  const isAssumed = needy !== undefined && !input.period && !grain;
  const text = isAssumed ? "last month" : input.period;
  const isShift = compare === "previous" || compare === "year";
  if (compare && !text && !(grain && isShift))
    throw new ToolExecutionError("compare needs a period or a grain.");
  return {
    now,
    calendar,
    grain,
    isAssumed,
    period: text ? read(text) : undefined,
    compare: !compare || isShift ? (compare as "year") : read(compare),
  };
}

export function wholeSpan({ period, now }: When): Span {
  return period ? spanOf(period, now) : allTime(now);
}

export function rowsIn(span: Span, { grain, calendar, now }: When): TimeRow[] {
  const cut = ({ start, end, name }: Bucket): TimeRow => ({
    name,
    start: latest(start, span.start),
    end: earliest(end, span.end),
    isPartial: end > now || start < span.start || end > span.end,
  });
  return grain ? bucketsIn(span, grain, calendar).map(cut) : [span];
}

/** For each row, the span to compare it with. An unfinished one gets as much of the earlier one as has passed. */
export function earlierRows(rows: Span[], when: When): (Row | undefined)[] {
  const { compare, now } = when;
  if (typeof compare === "object") {
    const others = rowsIn(spanOf(compare, now), when);
    return rows.map((_row, at) => others[at]);
  }
  const shift = shiftOf(when);
  return rows.map((row) => {
    const isLeapDay =
      shift.unit === "year" &&
      row.start.month === 2 &&
      row.start.day === 29 &&
      +row.end <= +row.start.plus({ days: 1 });
    if (isLeapDay) return undefined;
    const whole = movedBack(row, shift);
    return isUnfinished(row, now)
      ? { ...movedBack({ start: row.start, end: now }, shift), uncutEnd: whole.end }
      : whole;
  });
}

/** With a grain, each row is compared with the one before it. A year is 52 weeks, so that whole weeks line up. */
function shiftOf({ compare, grain, period }: When): Length {
  if (compare === "previous" && (grain ?? period))
    return grain ? { unit: grain, count: 1 } : (period as Period);
  return grain === "week" ? { unit: "week", count: 52 } : { unit: "year", count: 1 };
}

/** A span as people name it, such as "October 2026". */
function spanName(span: Span): string {
  return calendarName(span) ?? boundsText(span.start, span.end);
}

function calendarName({ start, end }: Span): string | undefined {
  const isWhole = (unit: "month" | "year"): boolean =>
    +start === +start.startOf(unit) && +end === +start.plus({ [unit]: 1 });
  if (isWhole("year")) return String(start.year);
  return isWhole("month") ? start.setLocale("en").toFormat("LLLL yyyy") : undefined;
}

/** What the two columns of a comparison are of. */
export function comparedNames(when: When): [later?: string, earlier?: string] {
  const { compare, grain, now } = when;
  if (!compare) return [];
  const span = wholeSpan(when);
  if (typeof compare === "object") return [spanName(span), spanName(spanOf(compare, now))];
  if (grain) return [undefined, compare === "year" ? "a year earlier" : `the ${grain} before`];
  const [earlier] = earlierRows([span], when);
  if (!earlier?.uncutEnd) return [spanName(span), earlier && spanName(earlier)];
  const whole = calendarName({ start: earlier.start, end: earlier.uncutEnd });
  return [
    spanName(span),
    `Same part of ${whole ?? (compare === "year" ? "a year earlier" : "the period before")}`,
  ];
}

/** What the figures cover, as sentences for the reader. */
export function datesOf(
  figures: string[],
  when: When,
  definitions: Definitions,
  inWords: (figure: string) => string,
): string[] {
  const { period, now, grain, compare } = when;
  const span = wholeSpan(when);
  const flows = figures.filter((figure) => traitsOf(figure, definitions).timing === "flow");
  const asOfNow = `as of now, ${now.toFormat("yyyy-MM-dd HH:mm")} (${now.zoneName})`;
  const sentences: (string | false | undefined)[] = [];
  if (period) {
    sentences.push(when.isAssumed && "No period was given, so this is last month.", period.words);
    sentences.push(isUnfinished(span, now) && "It is not over yet.", span.start > now && "It has not begun.");
  } else if (grain || flows.length === figures.length) sentences.push("Covers all time.");
  else if (flows.length === 0) sentences.push(`A${asOfNow.slice(1)}.`);
  else sentences.push(`${flows.map(inWords).join(", ")}: all time. The rest: ${asOfNow}.`);

  if (typeof compare === "object") sentences.push(`Compared with ${spanName(spanOf(compare, now))}.`);
  else if (compare && grain)
    sentences.push(
      `Each ${grain} is compared with the ${compare === "year" ? "same one a year" : "one"} before.`,
    );
  else if (compare) {
    const [earlier] = earlierRows([span], when);
    const part = isUnfinished(span, now) ? "the same part of the earlier period, " : "";
    sentences.push(
      earlier
        ? `Compared with ${part}${boundsText(earlier.start, earlier.end)}.`
        : "The year before has no such day.",
    );
  }
  return sentences.filter((sentence) => typeof sentence === "string");
}
