import { DateTime } from "luxon";
import type { Document } from "mongodb";
import { ToolExecutionError } from "../../base/tool-error.js";
import { WEEKDAYS } from "../../mongo/lineage/date-parts.js";
import { type Grain, startOf, type TeamCalendar } from "../../time/units.js";

/** A few comparisons are quicker than cutting a date down to its unit, and many are unreadable. */
const FEW_CUTS = 4;
const MOST_CUTS = 100;
const HOUR = 3_600_000;
const COARSEST_FIRST = ["year", "quarter", "month", "week", "day", "hour"] as const;

export const dateToken = (time: number): Document => ({ $date: new Date(time).toISOString() });

/**
 * Sorts instants into the slots between cuts, so that the server can group by slot and any range that begins and ends
 * at cuts can be put together afterwards. Most cuts are the starts of one calendar unit, and the rest are compared.
 */
export class Slots {
  readonly #unit: Grain | undefined;
  readonly #compared: number[];
  readonly #starts = new Map<number, number>();

  /** `cuts` are sorted. With `within`, no slot is longer than one such unit. */
  constructor(
    private readonly cuts: number[],
    private readonly now: DateTime,
    private readonly team: TeamCalendar,
    within?: Grain,
  ) {
    [this.#unit, this.#compared] = this.#choose(within);
    if (this.#compared.length > MOST_CUTS)
      throw new ToolExecutionError("These periods do not start at whole hours. Ask for fewer of them.");
  }

  /** Whether the instants between two neighbouring cuts all have the same key. */
  get isExact(): boolean {
    if (!this.#unit) return true;
    const longest = { hour: 1, day: 25, week: 169, month: 745, quarter: 2209, year: 8785 }[this.#unit] * HOUR;
    return this.cuts.every((cut, at) => at === 0 || cut - (this.cuts[at - 1] as number) <= longest);
  }

  /** An expression for an instant's slot, which is null for none. Undefined if there is only one slot. */
  keyOf(instant: unknown): unknown {
    if (!this.#unit && this.#compared.length === 0) return undefined;
    if (this.#compared.length === 0) return this.#truncated(instant);
    const passed = (from: number, to: number): unknown => {
      const middle = (from + to) >> 1;
      const cut = dateToken(this.#compared[middle] ?? 0);
      return from === to
        ? from
        : { $cond: [{ $lt: ["$$at", cut] }, passed(from, middle), passed(middle + 1, to)] };
    };
    // A unit starts at a whole second, so the milliseconds are free to hold how many cuts have passed.
    const count = passed(0, this.#compared.length);
    const key = this.#unit ? { $add: [this.#truncated("$$at"), count] } : { $cond: ["$$at", count, null] };
    return { $let: { vars: { at: instant }, in: key } };
  }

  /** The first instant of the slot that has this key. The first slot may have none. */
  startOf(key: unknown): number {
    if (!this.#unit) return this.#compared[Number(key) - 1] ?? -Infinity;
    const time = Number(key);
    let start = this.#starts.get(time);
    if (start === undefined) {
      const count = ((time % 1000) + 1000) % 1000;
      // Where the clocks skip midnight, the server may give an hour on either side of it.
      const unitStart = this.#unit === "hour" ? time - count : +this.#local(time + 6 * HOUR).startOf("day");
      this.#starts.set(time, (start = Math.max(unitStart, this.#compared[count - 1] ?? -Infinity)));
    }
    return start;
  }

  #choose(within: Grain | undefined): [Grain | undefined, number[]] {
    if (!within && this.cuts.length <= FEW_CUTS) return [undefined, this.cuts];
    const { yearStarts } = this.team;
    const units = COARSEST_FIRST.slice(within ? COARSEST_FIRST.indexOf(within) : 0, -1).filter(
      (unit) =>
        // The server knows only the ordinary year, and a week lies within no longer unit.
        !(unit === "year" && yearStarts !== 1) &&
        !(unit === "quarter" && yearStarts % 3 !== 1) &&
        !(unit === "week" && within && within !== unit),
    );
    for (const unit of units) {
      const others: number[] = [];
      for (const cut of this.cuts) {
        if (+startOf(this.#local(cut), unit, this.team) !== cut) others.push(cut);
        if (others.length > FEW_CUTS) break;
      }
      if (others.length <= FEW_CUTS) return [unit, others];
    }
    return ["hour", this.cuts.filter((cut) => (cut + this.now.offset * 60_000) % HOUR !== 0)];
  }

  #truncated(date: unknown): Document {
    const unit = this.#unit;
    // A fixed offset keeps the hour that the clocks repeat apart from the one before it.
    const timezone = unit === "hour" ? this.now.toFormat("ZZ") : this.now.zone.name;
    const week = unit === "week" && { startOfWeek: WEEKDAYS[this.team.weekStarts - 1] };
    return { $dateTrunc: { date, unit, ...(timezone !== "UTC" && { timezone }), ...week } };
  }

  #local(time: number): DateTime {
    return DateTime.fromMillis(time, { zone: this.now.zone });
  }
}
