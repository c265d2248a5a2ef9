import { DateTime } from "luxon";
import type { Document } from "mongodb";
import type { FieldDefinition } from "../../definitions/definitions.js";
import { WEEKDAYS } from "../../mongo/lineage/date-parts.js";
import { dayOf } from "../../time/spans.js";
import { unixScale } from "../../time/stored.js";
import { type Grain, shifted, type TeamCalendar } from "../../time/units.js";

/** Writes conditions and expressions for a field that holds dates. Unix times are left to the query path. */
export class TimeField {
  readonly #isDay: boolean;

  constructor(
    readonly path: string,
    private readonly stored: FieldDefinition["stored"],
    private readonly types: string[],
    private readonly zone: string,
  ) {
    this.#isDay = stored === "utc_day";
  }

  /** An instant as the operand of `$gte` or `$lt`. */
  bound(time: DateTime): unknown {
    return this.#isDay ? dayOf(nextMidnight(time)) : { $date: time.toUTC().toISO() };
  }

  /** An instant on the same scale as the values of `date`. */
  instant(time: DateTime): Date {
    return this.#isDay ? new Date(dayOf(nextMidnight(time))) : time.toJSDate();
  }

  /** The field as a date, or null where it holds none. */
  get date(): unknown {
    const field = `$${this.path}`;
    if (unixScale(this.stored)) return { $toDate: field };
    if (this.types.every((type) => type === "Date" || type === "Null")) return field;
    const converted = { $convert: { input: field, to: "date", onError: null } };
    if (!this.types.includes("String")) return converted;
    // Text that names a zone of its own is refused beside `timezone`, and is then converted as it stands.
    return { $dateFromString: { dateString: field, timezone: this.#zone, onError: converted } };
  }

  /** An expression for the bucket that the field falls in, and how to read its first day from the result. */
  bucket(
    grain: Grain,
    { weekStarts, yearStarts }: TeamCalendar,
  ): { key: Document; dayOf(key: Date): string } {
    const date = unixScale(this.stored) ? `$${this.path}` : this.date;
    const zoned = { date, ...(this.#zone !== "UTC" && { timezone: this.#zone }) };
    const months = grain === "year" ? 12 : 3;
    if ((grain === "year" || grain === "quarter") && (yearStarts - 1) % months !== 0) {
      const past = { $mod: [{ $add: ["$$month", 12 - yearStarts] }, months] };
      const first = { $dateFromParts: { year: { $year: zoned }, month: { $subtract: ["$$month", past] } } };
      return {
        key: { $let: { vars: { month: { $month: zoned } }, in: first } },
        dayOf: (key) => dayOf(DateTime.fromJSDate(key, { zone: "UTC" })),
      };
    }
    return {
      key: {
        $dateTrunc: {
          ...zoned,
          unit: grain,
          ...(grain === "week" && { startOfWeek: WEEKDAYS[weekStarts - 1] }),
        },
      },
      // Where the clocks skip midnight, the server may give an hour on either side of it.
      dayOf: (key) => dayOf(DateTime.fromJSDate(key, { zone: this.#zone }).plus({ hours: 6 })),
    };
  }

  /** A value of `date` as a time in the team's zone. */
  local(value: Date): DateTime {
    return DateTime.fromJSDate(value, { zone: this.#zone }).setZone(this.zone, { keepLocalTime: true });
  }

  get #zone(): string {
    return this.#isDay ? "UTC" : this.zone;
  }
}

function nextMidnight(time: DateTime): DateTime {
  return time.equals(time.startOf("day")) ? time : shifted(time, "day", 1);
}
