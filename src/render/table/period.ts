import { DateTime } from "luxon";
import { type Grain, GRAINS } from "../../time/units.js";
import type { Table } from "./table.js";

/** The first day, as `YYYY-MM-DD`, of a period written as a day, an ISO week, a month, a quarter or a year. */
export function firstDayOf(text: string, grain: Grain | undefined): string | undefined {
  if (/^\d{4}-\d\d-\d\d$/.test(text)) return Number.isNaN(Date.parse(text)) ? undefined : text;
  if (/^\d{4}-W\d\d$/.test(text)) return DateTime.fromISO(text, { zone: "utc" }).toISODate() ?? undefined;
  // Under a grain of weeks, 2026-03 is the third week by a rule that the text does not give.
  if (/^\d{4}-(?:0[1-9]|1[0-2])$/.test(text)) return grain === "week" ? undefined : `${text}-01`;
  const [, year, quarter] = /^(\d{4})-Q([1-4])$/.exec(text) ?? [];
  if (year) return `${year}-${twoDigits(Number(quarter) * 3 - 2)}-01`;
  return grain === "year" && /^\d{4}$/.test(text) ? `${text}-01-01` : undefined;
}

/** A period's shortest name. A quarter or year that is not the ordinary calendar's goes by its first day. */
export function periodText(firstDay: string, grain: Grain | undefined): string {
  if (grain === "hour") return firstDay.replace("T", " ");
  const [, year, month] = /^(\d{4})-(\d\d)-01$/.exec(firstDay) ?? [];
  if (!year) return firstDay;
  if (grain === "month") return `${year}-${month}`;
  if (grain === "quarter" && Number(month) % 3 === 1) return `${year}-Q${(Number(month) + 2) / 3}`;
  return grain === "year" && month === "01" ? year : firstDay;
}

/** Whether the rows are periods that run from the oldest to the newest. */
export function runsForwards({ rows, kinds = [] }: Table): boolean {
  // The longest unit first, for a key such as {year, month}.
  const parts = GRAINS.toReversed().flatMap((grain) =>
    kinds.flatMap((kind, at) => (kind.role === "key" && kind.grain === grain ? at : [])),
  );
  const [first = -1] = parts;
  const dated = rows.filter((row) => (row[first] ?? null) !== null);
  // The days of the month, or the weeks of the year, have no newest.
  if (!/^\d{4}/.test(String(dated[0]?.[first]))) return false;
  const periods = dated.map((row) => parts.map((at) => String(row[at]).padStart(2, "0")).join());
  return periods[0] !== periods.at(-1) && periods.every((period, row) => period >= (periods[row - 1] ?? ""));
}

export function twoDigits(number: number): string {
  return String(number).padStart(2, "0");
}
