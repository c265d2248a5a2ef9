import { Binary, Decimal128, Long, ObjectId, UUID } from "mongodb";
import { quote } from "../../../base/text.js";
import { ToolExecutionError } from "../../../base/tool-error.js";
import { WholePeriod } from "../../../time/calendar.js";
import { isAttribute } from "../../language/attribute.js";
import { longOf, OBJECT_ID } from "../../language/decode.js";
import { isNumeric, NUMBER_TEXT, typeOf } from "../../language/values.js";
import type { Form } from "../../lineage/account.js";
import { isUnknown, meaningOf, type Shape, storedIn, subjectOf, typesOf } from "../../lineage/shape.js";
import { isTimeText, isUnsortedTimeText, isUtcDay, unixScaleOf, unixGuessOf } from "../../lineage/time.js";
import type { Findings } from "./findings.js";
import type { Frame } from "./frame.js";
import { keysLabelled } from "./labels.js";
import { asPointer } from "./references.js";
import { idsDuring, mapForm, onUtcClock, refuseOtherText } from "./stored-time.js";

const FULL_DATE = /^\d{4}-\d\d-\d\d/;
const ANY_DATE = /^(19|20)\d\d$|^\d{4}-\d\d/;
const UNTYPED = new Set(["Null", "Array"]);
const UUID_TEXT = /^[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12}$/i;
const SHELL_CALL = /^(?:new )?(?:ISODate|Date|ObjectId|UUID|NumberLong|NumberDecimal)\(["'](.*)["']\)$/;
const BINDABLE = new Set(["String", "Number", "Long", "Decimal128", "Boolean", "Date", "ObjectId", "UUID"]);

/** How a literal is compared, beyond its operator. */
export interface Manner {
  isNegated?: boolean;
  isInExpression?: boolean;
}

/** The literal in each type that it is compared with, by what is stored and never by how it looks. */
export function formsOf(
  written: unknown,
  subject: Shape,
  operator: string,
  { findings, step }: Frame,
  { isNegated = false, isInExpression = false }: Manner = {},
): Form[] {
  const isAskers = isAttribute(written);
  const given = isAskers ? written.$literal : written;
  const { literal, forms } = interpret(written, subject, operator, findings);
  const mayBeLabel =
    operator === "$eq" && typeof given === "string" && given !== "" && !(literal.value instanceof Date);
  const keys = mayBeLabel && !isAskers ? keysLabelled(given, subject, forms.length > 0, findings) : undefined;
  if (keys) {
    const keyForms = keys.flatMap((key) => interpret(key, subject, operator, findings).forms);
    return keyForms.length > 0 ? keyForms : [literal];
  }
  findings.account.conditions.push({ subject, operator, isNegated, literal, isInExpression, isAskers, step });
  // Filters often allow for these as stand-ins for a missing value.
  const isBlank = given === "" || (operator === "$eq" && !given);
  if (forms.length === 0 && !isBlank) reportMismatch(given, subject, findings);
  return forms.length > 0 ? forms : [asForm(given)];
}

/** What the literal was taken to mean, and its forms. It has none if no stored type can hold it. */
export function interpret(
  given: unknown,
  shape: Shape,
  operator: string,
  findings: Findings,
): { literal: Form; forms: Form[] } {
  const { calendar } = findings;
  const value = asPointer(codeOf(given, shape), shape);
  const own = typeOf(value);
  const stored = typesOf(shape);
  const scale = unixScaleOf(shape);
  const isDateLike = own === "Date" || (own === "String" && !/^\d{5,}(\.\d+)?$/.test(String(value)));
  const instant = scale && isDateLike ? dateOf(value, findings) : undefined;
  if (scale && instant) {
    const writers =
      stored.join() === "String" ? [String] : stored.includes("String") ? [Number, String] : [Number];
    const literal = asForm(instant);
    return {
      literal,
      forms: writers.map((write) => mapForm(literal, (date) => write(date.getTime() / scale))),
    };
  }

  const types = [...new Set([...stored, ...likelyTypes(value, shape)])];
  if (types.length === 0 || !BINDABLE.has(own)) return { literal: asForm(value), forms: [asForm(value)] };
  const isOrdered = operator !== "$eq";
  const isOnly = (type: string): boolean => types.join() === type;
  // Text that is written against text stays text, unless the stored text would not sort by time.
  const takesDate =
    types.includes("Date") || isUnsortedTimeText(shape) || (isOnly("ObjectId") && own === "String");
  const mayBeDate = own === "Date" || (takesDate && own === "String") || isOnly("Date");
  const date = mayBeDate ? dateOf(value, findings) : undefined;
  if (date && isOnly("String")) refuseOtherText(shape, true);
  const literal = asForm(date ?? value);
  const forms = types.flatMap((type): Form[] => {
    if (type === "Date" && date && isUtcDay(shape))
      return [mapForm(literal, (moment) => onUtcClock(moment, calendar))];
    if (type === "Date") return date ? [literal] : [];
    if (type === "ObjectId" && date) return stored.includes(type) ? [idsDuring(literal)] : [];
    if (type === "String" && date && isTimeText(shape)) return [{ ...literal, isForText: true }];
    // Digits as text do not sort as numbers do, so only equality carries over.
    if (isOrdered && isNumeric(own) && type === "String") return [];
    if (isOrdered && own === "String" && isNumeric(type) && stored.includes("String")) return [];
    if (type === "Long" && types.includes("Number")) return [];
    return convert(value, type).map((form) => ({ value: form }));
  });
  return { literal, forms };
}

/** The stored code that a label stands for. A code that is also another's label stays a code. */
function codeOf(written: unknown, shape: Shape): unknown {
  const literal = isAttribute(written) ? written.$literal : written;
  const labels = meaningOf(shape)?.definition.values;
  if (!labels || typeof literal !== "string" || labels.has(literal)) return literal;
  const pairs = [...labels];
  const [code] =
    pairs.find(([, label]) => label === literal) ??
    pairs.find(([, label]) => !isAttribute(written) && label.toLowerCase() === literal.toLowerCase()) ??
    [];
  return code ?? literal;
}

export function reportMismatch(literal: unknown, shape: Shape, findings: Findings): void {
  const subject = subjectOf(shape, "The field");
  const types = typesOf(shape).join(" or ");
  if (types === "Date" || unixScaleOf(shape)) {
    throw new ToolExecutionError(
      `${subject} holds dates, and ${quote(String(literal))} is not one. Write an ISO date that exists, or use $period.`,
    );
  }
  const labels = [...(meaningOf(shape)?.definition.values?.values() ?? [])];
  const unix = unixGuessOf(shape);
  const date = unix && typeof literal !== "number" ? dateOf(literal, findings) : undefined;
  if (unix && date) {
    const [from, to] = Object.values(
      mapForm(asForm(date), (moment) => Math.ceil(moment.getTime() / unix.scale)),
    );
    findings.warnings.push({
      code: "unix-unit",
      subject,
      forModel: `${subject} is stored as ${types}, and looks like Unix ${unix.name}, so a date cannot be compared with it. In ${unix.name}, this date is ${to ? `from ${from} up to ${to}` : from}. As a date, it is {"$toDate":{"$multiply":[…,${unix.scale}]}}.`,
      forReader: `${subject} holds Unix ${unix.name}, which the query compared with a date, so its period was not applied as meant.`,
    });
  } else if (labels.length > 0 && typeof literal === "string") {
    findings.warnings.push({
      code: "absent-value",
      subject: `${subject} ${literal}`,
      forModel: `${subject} has no label ${quote(literal)}. Its labels are ${labels.slice(0, 40).map(quote).join(", ")}.`,
      forReader: `${quote(literal)} is not one of the values of ${subject}.`,
    });
  } else {
    findings.warnings.push({
      code: "type-mismatch",
      subject,
      forModel: `${subject} is stored as ${types}, so comparing it with this ${typeOf(literal)} is meaningless. Convert one side.`,
      forReader: `${subject} was compared with a value of another type, so that condition does not work.`,
    });
  }
}

/** Where a value's type is not known, a literal stands for itself first, and then for all that it spells. */
function likelyTypes(literal: unknown, shape: Shape): string[] {
  const isUnsampled = storedIn(shape).some(({ field }) => !field?.types.some((type) => !UNTYPED.has(type)));
  if (!isUnsampled && !isUnknown(shape)) return [];
  if (typeof literal !== "string")
    return Number.isFinite(literal) && !Number.isInteger(literal) ? ["Number", "Decimal128"] : [];
  if (!isUnsampled) return ["String", "ObjectId", "UUID", ...(FULL_DATE.test(literal) ? ["Date"] : [])];
  return [
    "String",
    "ObjectId",
    "UUID",
    "LegacyUUID",
    "Number",
    "Decimal128",
    ...(ANY_DATE.test(literal) ? ["Date"] : []),
  ];
}

function asForm(value: unknown): Form {
  return value instanceof WholePeriod ? { value: new Date(value), end: value.end } : { value };
}

function dateOf(literal: unknown, { calendar }: Findings): Date | undefined {
  if (literal instanceof Date) return literal;
  const date =
    typeof literal === "string" ? calendar.parse(literal.replace(SHELL_CALL, "$1")) : unixDateOf(literal);
  if (date) calendar.fixed.add(String(literal));
  return date;
}

function unixDateOf(literal: unknown): Date | undefined {
  const number = literal instanceof Long ? literal.toNumber() : literal;
  // Smaller numbers are more likely a year or a day than an instant in 1970.
  if (typeof number !== "number" || !(number >= 1e8 && number < 1e14)) return undefined;
  return new Date(number < 1e11 ? number * 1000 : number);
}

export function convert(literal: unknown, type: string): unknown[] {
  const own = typeOf(literal);
  if (own === type) return [literal];
  if (own === "Date") return [];
  const text = String(literal).replace(SHELL_CALL, "$1");
  if (type === "String")
    return own === "Boolean" || isNumeric(own) || own === "ObjectId" || own === "UUID" ? [text] : [];
  if (type === "ObjectId") return OBJECT_ID.test(text) ? [new ObjectId(text)] : [];
  if (type === "Boolean") return /^(true|false)$/i.test(text) ? [text.toLowerCase() === "true"] : [];
  if (type === "UUID" || type === "LegacyUUID") {
    if (!UUID_TEXT.test(text)) return [];
    const hex = text.replaceAll("-", "");
    return type === "UUID" ? [new UUID(hex)] : legacyUuids(Buffer.from(hex, "hex"));
  }
  if (!isNumeric(type) || !(isNumeric(own) || NUMBER_TEXT.test(text))) return [];
  // Integers compare exactly with every kind of number.
  if (own === "Long" || Number.isInteger(literal)) return [literal];
  if (Number.isSafeInteger(Number(text)) && !text.includes(".")) return [Number(text)];
  return [longOf(text) ?? (type === "Decimal128" ? Decimal128.fromStringWithRounding(text) : Number(text))];
}

/** The old Python, Java and C# drivers each stored the bytes in their own order. */
function legacyUuids(bytes: Buffer): Binary[] {
  const reversed = (...cuts: number[]): Buffer => {
    const copy = Buffer.from(bytes);
    for (const [at, end] of cuts.entries()) copy.subarray(cuts[at - 1] ?? 0, end).reverse();
    return copy;
  };
  return [bytes, reversed(8, 16), reversed(4, 6, 8)].map(
    (order) => new Binary(order, Binary.SUBTYPE_UUID_OLD),
  );
}

export function isOrdering(operator: string): boolean {
  return /^\$[gl]te?$/.test(operator);
}

/** "After a day" starts at its end, and "up to a day" includes all of it. */
export function boundOf(operator: string, { value, end }: Form): [operator: string, value: unknown] {
  if (end && operator === "$gt") return ["$gte", end];
  if (end && operator === "$lte") return ["$lt", end];
  return [operator, value];
}
