import { Duration } from "luxon";
import { isDocument, mapValues } from "../../../base/documents.js";
import { quote } from "../../../base/text.js";
import { ToolExecutionError } from "../../../base/tool-error.js";
import type { Calendar } from "../../../time/calendar.js";
import { instantOf, unixScale } from "../../../time/stored.js";
import type { Form } from "../../lineage/account.js";
import { IN_A_ZONE } from "../../lineage/date-parts.js";
import { at, computed, meaningOf, type Shape, subjectOf, typesOf } from "../../lineage/shape.js";
import { unixGuessOf } from "../../lineage/unix.js";
import type { Findings } from "./findings.js";
import type { Bound } from "./frame.js";

const DATE_ARGUMENTS = new Set(["date", "startDate", "endDate"]);
const TAKES_A_DATE = /^\$(minute|second|millisecond|date(Add|Subtract|Diff))$/;

/** The milliseconds in each unit of a field that is defined as Unix time. */
export function unixScaleOf(shape: Shape): number | undefined {
  return unixScale(meaningOf(shape)?.definition.stored);
}

export function isUtcDay(shape: Shape): boolean {
  return meaningOf(shape)?.definition.stored === "utc_day";
}

/** A time as a Date, whatever form it is stored in. Definitions are bound with `$instant`, which stands for this. */
export function asInstant({ value, shape }: Bound, findings: Findings): Bound {
  const { stored } = meaningOf(shape)?.definition ?? {};
  if (stored) findings.rely("stored", shape);
  return { value: instantOf(value, stored, findings.calendar.zone), shape: computed("Date") };
}

export function mapForm({ value, end }: Form, change: (date: Date) => unknown): Form {
  return { value: change(value as Date), ...(end !== undefined && { end: change(end as Date) }) };
}

/** The same time on the clock in UTC, where a day with no zone is kept. A midnight in UTC already is one. */
export function onUtcClock(date: Date, calendar: Calendar): Date {
  if (date.getTime() % 86_400_000 === 0) return date;
  const local = calendar.local(date);
  const time = local.setZone("UTC", { keepLocalTime: true });
  return (local.equals(local.startOf("day")) ? time.startOf("day") : time).toJSDate();
}

export function isDateArgument(name: string): boolean {
  return DATE_ARGUMENTS.has(name);
}

/** The operands, with each Unix time made a date if another operand is one. */
export function besideDates(operands: Bound[], findings: Findings): Bound[] {
  const hasDate = operands.some(({ shape }) => typesOf(shape).join() === "Date");
  const scales = new Set(operands.map(({ shape }) => unixScaleOf(shape)).filter(Boolean));
  if (!hasDate && scales.size < 2) return operands;
  return operands.map((operand) =>
    unixScaleOf(operand.shape)
      ? { value: asDate(operand.value, operand.shape, findings), shape: computed("Date") }
      : operand,
  );
}

/** The bound argument of a date operator, rewritten for the way in which its dates are defined to be stored. */
export function withStoredTime(operator: string, { value, shape }: Bound, findings: Findings): unknown {
  if (operator === "$toDate") return inMilliseconds(value, shape, findings);
  if (operator === "$convert" && isDocument(value) && value.to === "date")
    return { ...value, input: inMilliseconds(value.input, at(shape, "input"), findings) };
  if (!IN_A_ZONE.test(operator) && !TAKES_A_DATE.test(operator)) return value;
  const names = isDocument(value) ? Object.keys(value).filter(isDateArgument) : [];
  if (!isDocument(value) || names.length === 0) return asDate(value, shape, findings);

  const options = mapValues(value, (item, name) =>
    isDateArgument(name) ? asDate(item, at(shape, name), findings) : item,
  );
  const days = names.map((name) => at(shape, name)).filter(isUtcDay);
  if (days.length < names.length || !("timezone" in options)) return options;
  for (const day of days) findings.rely("stored", day);
  return { ...options, timezone: "UTC" };
}

/** A window's or a `$densify`'s options, with the `lengths` that they give in a `unit` made numbers if the field is Unix time. */
export function inStoredUnits(options: unknown, lengths: string, field: Shape, findings: Findings): unknown {
  const scale = unixScaleOf(field);
  if (!scale || !isDocument(options) || options.unit === undefined) return options;
  const { unit, ...rest } = options;
  if (!/^(millisecond|second|minute|hour|day|week)$/.test(unit))
    throw new ToolExecutionError(
      `${subjectOf(field)} is Unix time, and a ${quote(String(unit))} has no fixed length in it. First $set it to its $toDate.`,
    );
  findings.rely("stored", field);
  const size = Duration.fromObject({ [unit]: 1 }).toMillis() / scale;
  const scaled = (length: unknown): unknown => (typeof length === "number" ? length * size : length);
  const given: unknown = options[lengths];
  return { ...rest, [lengths]: Array.isArray(given) ? given.map(scaled) : scaled(given) };
}

function asDate(value: unknown, shape: Shape, findings: Findings): unknown {
  return unixScaleOf(shape) ? { $toDate: inMilliseconds(value, shape, findings) } : value;
}

/** The server makes no date of a 32-bit integer, or of digits as text. */
function inMilliseconds(value: unknown, shape: Shape, findings: Findings): unknown {
  const scale = unixScaleOf(shape);
  // Seconds that no definition names are not scaled. They are let through, so that the warning can name their unit.
  if (!scale) return unixGuessOf(shape)?.scale === 1000 ? { $toDouble: value } : value;
  findings.rely("stored", shape);
  const number = { $toDouble: value };
  return scale === 1 ? number : { $multiply: [number, scale] };
}
