import { DateTime } from "luxon";
import { z } from "zod";
import { capitalised } from "../base/text.js";
import { ToolExecutionError } from "../base/tool-error.js";
import { parsePeriod, type Period, PERIOD_FORMS } from "./period.js";
import { ISO_TEXT } from "./stored.js";
import { fromIso } from "./text-dates.js";
import { ORDINARY_CALENDAR, startOf, type TeamCalendar, UNITS } from "./units.js";

const YEAR_OR_MONTH = /^\d{4}(-\d\d)?$/;
export const UTC_MARK = /Z$|\+00:?00$/;
const PERIODS: Record<number, "year" | "month" | "day" | undefined> = { 4: "year", 7: "month", 10: "day" };

const relativeTime = z.strictObject({
  ago: z.partialRecord(z.enum(["seconds", ...UNITS.map((unit) => `${unit}s`)]), z.number()).optional(),
  startOf: z.enum(UNITS).optional(),
  offset: z.int().optional(),
});

/** A bare day, month or year, or a `$period`. As a date it is its first instant. */
export class WholePeriod extends Date {
  constructor(
    start: number,
    /** The first instant after it. */
    readonly end: Date,
  ) {
    super(start);
  }
}

/** Reads the dates of one request, and remembers what it took them to mean. */
export class Calendar {
  readonly resolved = new Set<string>();
  /** The literals that were read as a fixed date, as text. */
  readonly fixed = new Set<string>();

  constructor(
    readonly zone: string,
    readonly now: Date,
    readonly team: TeamCalendar = ORDINARY_CALENDAR,
  ) {}

  /** Undefined unless the whole text is a period. */
  period(text: string): Period | undefined {
    return parsePeriod(text, this.local(this.now), this.team);
  }

  /** The time that a `$period` stands for. */
  span(text: unknown): WholePeriod {
    const period = typeof text === "string" ? this.period(text) : undefined;
    if (!period) throw new ToolExecutionError(`$period takes one of these forms: ${PERIOD_FORMS}.`);
    this.resolved.add(period.words);
    return new WholePeriod(period.start.getTime(), period.end);
  }

  local(date: Date): DateTime {
    return DateTime.fromJSDate(date, { zone: this.zone });
  }

  /** Undefined unless the text is an ISO date that exists. */
  parse(text: string): Date | undefined {
    const match = ISO_TEXT.exec(text) ?? YEAR_OR_MONTH.exec(text);
    if (!match) return undefined;
    const start = fromIso(text, this.zone);
    if (!start.isValid) return undefined;
    this.fixed.add(text);
    const unit = PERIODS[text.length];
    if (!unit) {
      if (!match[4]) this.resolved.add(`${text} is read in ${this.zone}.`);
      return start.toJSDate();
    }
    this.resolved.add(`${text} is that ${unit} in ${this.zone}.`);
    const end = start.plus({ [unit]: 1 }).startOf(unit);
    return new WholePeriod(start.toMillis(), end.toJSDate());
  }

  /** What an ISO date means in this zone, if it means another instant in UTC. */
  unlikeUtc(text: string): Date | undefined {
    if (!ISO_TEXT.test(text) && !YEAR_OR_MONTH.test(text)) return undefined;
    const here = fromIso(text, this.zone);
    return here.isValid && here.toMillis() !== fromIso(text, "UTC").toMillis() ? here.toJSDate() : undefined;
  }

  /** The instant that a `$time` token stands for. */
  resolve(token: unknown): Date {
    const parsed = relativeTime.safeParse(token === "now" ? {} : token);
    if (!parsed.success || (parsed.data.offset && !parsed.data.startOf)) {
      throw new ToolExecutionError(
        `$time takes "now", {"ago":{"days":7}} or {"startOf":"week","offset":-1}. Units: ${UNITS.join(", ")}.`,
      );
    }
    const { ago = {}, startOf: unit, offset = 0 } = parsed.data;
    let time = this.local(this.now).minus(ago);
    if (unit) time = time.plus({ [unit]: offset });
    if (unit && time.isValid) time = startOf(time, unit, this.team);
    if (!time.isValid) throw new ToolExecutionError("That $time is out of range.");

    const words = capitalised(inWords(parsed.data));
    this.resolved.add(`${words} is ${time.toFormat("yyyy-MM-dd HH:mm")} (${this.zone}).`);
    return time.toJSDate();
  }

  /** A date written the way that a stored example is, so that the two sort together as text. */
  writeLike(date: Date, example: string): string {
    const [utc = ""] = UTC_MARK.exec(example) ?? [];
    const time = DateTime.fromJSDate(date, { zone: utc ? "UTC" : this.zone });
    const text = time.toFormat(`yyyy-MM-dd'${example[10] ?? "T"}'HH:mm:ss.SSS`).padEnd(example.length, "0");
    return text.slice(0, example.length - utc.length) + utc;
  }
}

function inWords({ ago = {}, startOf: each, offset = 0 }: z.output<typeof relativeTime>): string {
  const amount = (count: number, unit: string): string => `${count} ${unit}${count === 1 ? "" : "s"}`;
  const spans = Object.entries(ago).map(([units, count = 0]) => amount(count, units.slice(0, -1)));
  const moment = spans.length > 0 ? `${spans.join(" and ")} ago` : "now";
  if (!each) return moment;
  const near =
    each === "day"
      ? ["yesterday", "today", "tomorrow"]
      : ["last", "this", "next"].map((word) => `${word} ${each}`);
  const period =
    near[offset + 1] ?? `the ${each} ${amount(Math.abs(offset), each)} ${offset < 0 ? "back" : "ahead"}`;
  return `the start of ${period}${spans.length > 0 ? `, as of ${moment},` : ""}`;
}
