import type { Document } from "mongodb";
import { ToolExecutionError } from "../../../base/tool-error.js";
import { AFTER_ISO_TEXT, BEFORE_ISO_TEXT, isoDaysAround } from "../../../time/text-dates.js";
import { prefixesOf } from "../../language/values.js";
import type { Form } from "../../lineage/account.js";
import { at, isArray, storedIn, subjectOf } from "../../lineage/shape.js";
import { isTimeText, isUnsortedTimeText, storedTimeOf } from "../../lineage/time.js";
import type { Subject } from "./clauses.js";
import { instantIn, mapForm } from "./stored-time.js";

/** A filter for the text whose instant meets each bound, whatever its offset or format. */
export function timeTextWithin(bounds: [operator: string, instant: unknown][], subject: Subject): Document {
  const { path, shape, frame } = subject;
  const tests = bounds.map(([operator, instant]) => ({ [operator]: ["$$instant", instant] }));
  const instant = instantIn({ value: `$${path}`, shape }, frame.findings);
  const exact = { $expr: { $let: { vars: { instant }, in: { $and: ["$$instant", ...tests] } } } };
  if (typeof storedTimeOf(shape) === "object") return exact;

  // The outer range uses the field's index. Only text outside the inner one, a day or two from a bound, is parsed.
  const outer = { $gte: BEFORE_ISO_TEXT, $lt: AFTER_ISO_TEXT };
  const inner: Document = { $regex: String.raw`^\d{4}-\d\d-\d\d` };
  for (const [operator, bound] of bounds) {
    const [before, after] = isoDaysAround(bound as Date);
    if (operator.startsWith("$gt")) [outer.$gte, inner.$gte] = [before, after];
    else [outer.$lt, inner.$lt] = [after, before];
  }
  return { [path]: outer, $or: [{ [path]: inner }, exact] };
}

/** No filter can parse the items of an array, so there a date is written the way that the stored text is. */
export function inArrays(forms: Form[], { path, shape, frame }: Subject): Form[] {
  if (!forms.some(({ isForText }) => isForText)) return forms;
  if (!frame.isInItem && !prefixesOf(path).some((prefix) => isArray(at(frame.current, prefix)))) return forms;
  const [example] = storedIn(shape).flatMap(({ field }) => field?.dateText ?? []);
  if (!example || isUnsortedTimeText(shape))
    throw new ToolExecutionError(
      `${subjectOf(shape)} is text that does not sort by time, inside an array. $unwind the array, and filter after that.`,
    );
  const { calendar } = frame.findings;
  return forms.map((form) =>
    form.isForText ? mapForm(form, (date) => calendar.writeLike(date, example)) : form,
  );
}

/** The bounds that a range written as text lacks, so that it leaves out "" below the dates and "NULL" above them. */
export function openEndsOf(operators: Document, { shape }: Subject): Document {
  const has = (side: string): boolean => [side, `${side}e`].some((name) => name in operators);
  const bound: unknown = operators.$gt ?? operators.$gte ?? operators.$lt ?? operators.$lte;
  if (typeof bound !== "string" || !/^\d{4}/.test(bound) || !isTimeText(shape)) return {};
  return { ...(!has("$gt") && { $gte: BEFORE_ISO_TEXT }), ...(!has("$lt") && { $lt: AFTER_ISO_TEXT }) };
}
