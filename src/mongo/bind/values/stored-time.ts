import { Duration } from "luxon";
import { type Document, ObjectId } from "mongodb";
import { isDocument, mapValues } from "../../../base/documents.js";
import { quote } from "../../../base/text.js";
import { ToolExecutionError } from "../../../base/tool-error.js";
import type { Calendar } from "../../../time/calendar.js";
import { instantOf, isNoTime, unixMilliseconds } from "../../../time/stored.js";
import { textFormatsOf } from "../../../time/text-dates.js";
import { isNumeric } from "../../language/values.js";
import type { Form } from "../../lineage/account.js";
import { IN_A_ZONE } from "../../lineage/date-parts.js";
import { at, computed, type Shape, storedIn, subjectOf, typesOf } from "../../lineage/shape.js";
import {
  isTimeText,
  isUnsortedTimeText,
  isUtcDay,
  storedTimeOf,
  unixGuessOf,
  unixScaleOf,
} from "../../lineage/time.js";
import type { Findings } from "./findings.js";
import type { Bound } from "./frame.js";

const DATE_ARGUMENTS = new Set(["date", "startDate", "endDate"]);
const TAKES_A_DATE = /^\$(minute|second|millisecond|date(Add|Subtract|Diff))$/;

/** An expression for a time as a Date, whatever form it is stored in. Mango's own stages say `$instant` for this. */
export function instantIn({ value, shape }: Bound, { calendar }: Findings): Document {
  refuseOtherText(shape);
  return instantOf(value, storedTimeOf(shape), calendar.zone);
}

/** `instantIn` for a stored Date or Unix time that is known to be tidy, which needs little or no reading. */
export function screenedInstant({ value, shape }: Bound, { screened }: Findings): unknown {
  const [place, another] = shape;
  if (place?.kind !== "stored" || another || place.dataset.name !== screened || place.computedAt)
    return undefined;
  const types = place.field?.types.filter((type) => type !== "Null") ?? [];
  if (types.join() === "Date" && !storedTimeOf(shape)) return value;
  const scale = unixScaleOf(shape);
  if (!scale || types.length === 0 || !types.every(isNumeric)) return undefined;
  // A filter may meet an odd value before the screen does.
  const converted = (input: unknown, to: string): Document => ({ $convert: { input, to, onError: null } });
  return converted({ $multiply: [converted(value, "double"), scale] }, "date");
}

/** The server would guess at such text, or compare it letter by letter. `isSure` that it is meant as a time, any text is refused. */
export function refuseOtherText(shape: Shape, isSure = false): void {
  if (typesOf(shape).join() !== "String" || storedTimeOf(shape) || isTimeText(shape)) return;
  const values = storedIn(shape).flatMap(({ field }) => field?.values ?? []);
  const formats = textFormatsOf(values);
  if (formats.length === 0 && (!isSure || values.every(isNoTime))) return;
  const lines = (formats.length > 0 ? formats : ["%d/%m/%Y"]).map(
    (format) => `stored: { text: "${format}" }`,
  );
  throw new ToolExecutionError(
    `${subjectOf(shape)} holds text that is no ISO date, such as ${quote(values.find((text) => !isNoTime(text)) ?? "")}. To use it as a time, its field needs ${formats.length > 0 ? "" : "a line like "}${lines.join(" or ")} in the definitions file. Until then, read it with $dateFromString and a format.`,
  );
}

/** An ObjectId begins with its second, so the ids of some instants are a range. */
export function idsDuring({ value, end }: Form): Form {
  const firstIdFrom = (time: number): ObjectId => {
    const seconds = Math.min(Math.max(0, Math.ceil(time / 1000)), 2 ** 32 - 1);
    return new ObjectId(seconds.toString(16).padStart(8, "0").padEnd(24, "0"));
  };
  return { value: firstIdFrom(Number(value)), end: firstIdFrom(Number(end ?? Number(value) + 1)) };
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

/** The operands, with each Unix time, ObjectId and time in text made a date, unless they compare rightly as they are. */
export function besideDates(operands: Bound[], findings: Findings): Bound[] {
  const shapes = operands.map(({ shape }) => shape);
  const hasDate = shapes.some((shape) => typesOf(shape).join() === "Date" || isUnsortedTimeText(shape));
  const forms = new Set(shapes.map((shape) => unixScaleOf(shape) ?? isTimeText(shape)).filter(Boolean));
  if (!hasDate && forms.size < 2) return operands;
  return operands.map((operand) =>
    typesOf(operand.shape).join() === "ObjectId"
      ? { value: { $toDate: operand.value }, shape: computed("Date") }
      : asDate(operand, findings),
  );
}

/** The branches of a choice, with each Unix time made a date if another branch is one. */
export function branchesAsDates(branches: Bound[], findings: Findings): Bound[] {
  return branches.some(({ shape }) => unixScaleOf(shape)) ? besideDates(branches, findings) : branches;
}

/** The bound argument of a date operator, rewritten for the way in which its dates are defined to be stored. */
export function withStoredTime(operator: string, { value, shape }: Bound, findings: Findings): unknown {
  if (operator === "$toDate") return convertible({ value, shape }, findings);
  if (operator === "$convert" && isDocument(value) && value.to === "date")
    return { ...value, input: convertible({ value: value.input, shape: at(shape, "input") }, findings) };
  if (!IN_A_ZONE.test(operator) && !TAKES_A_DATE.test(operator)) return value;
  const names = isDocument(value) ? Object.keys(value).filter(isDateArgument) : [];
  if (!isDocument(value) || names.length === 0) return asDate({ value, shape }, findings).value;

  const options = mapValues(value, (item, name) =>
    isDateArgument(name) ? asDate({ value: item, shape: at(shape, name) }, findings).value : item,
  );
  const days = names.map((name) => at(shape, name)).filter(isUtcDay);
  return days.length === names.length && "timezone" in options ? { ...options, timezone: "UTC" } : options;
}

/** A window's or a `$densify`'s options, with the `lengths` that they give in a `unit` made numbers if the field is Unix time. */
export function inStoredUnits(options: unknown, lengths: string, field: Shape): unknown {
  const scale = unixScaleOf(field);
  if (!scale || !isDocument(options) || options.unit === undefined) return options;
  const { unit, ...rest } = options;
  if (!/^(millisecond|second|minute|hour|day|week)$/.test(unit))
    throw new ToolExecutionError(
      `${subjectOf(field)} is Unix time, and a ${quote(String(unit))} has no fixed length in it. First $set it to its $toDate.`,
    );
  const size = Duration.fromObject({ [unit]: 1 }).toMillis() / scale;
  const scaled = (length: unknown): unknown => (typeof length === "number" ? length * size : length);
  const given: unknown = options[lengths];
  return { ...rest, [lengths]: Array.isArray(given) ? given.map(scaled) : scaled(given) };
}

export function asDate(time: Bound, findings: Findings): Bound {
  const { shape } = time;
  refuseOtherText(shape);
  if (!unixScaleOf(shape) && !isTimeText(shape)) return time;
  const value = convertible(time, findings);
  return { value: unixScaleOf(shape) ? { $toDate: value } : value, shape: computed("Date") };
}

/** The value as one that `$toDate` reads rightly. */
function convertible({ value, shape }: Bound, findings: Findings): unknown {
  const scale = unixScaleOf(shape);
  if (scale) return unixMilliseconds(value, scale);
  if (isTimeText(shape)) return instantIn({ value, shape }, findings);
  refuseOtherText(shape);
  // Seconds that no definition names are not scaled. They are let through, so that the warning can name their unit.
  return unixGuessOf(shape)?.scale === 1000 ? { $toDouble: value } : value;
}
