import { Binary, Decimal128, Long, ObjectId, UUID } from "mongodb";
import { quote } from "../../base/text.js";
import { ToolExecutionError } from "../../tools/tool.js";
import { longOf, OBJECT_ID } from "../language/decode.js";
import { Span } from "../language/time.js";
import { isNumeric, NUMBER_TEXT, typeOf } from "../language/values.js";
import { isUnknown, itemsOf, type Shape, storedIn, typesOf } from "../lineage/shape.js";
import { doubtLiteral, subjectOf } from "./doubts.js";
import type { Findings } from "./findings.js";

const FULL_DATE = /^\d{4}-\d\d-\d\d/;
const UUID_TEXT = /^[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12}$/i;
const SHELL_CALL = /^(?:new )?(?:ISODate|Date|ObjectId|UUID|NumberLong|NumberDecimal)\(["'](.*)["']\)$/;
const BINDABLE = new Set(["String", "Number", "Long", "Decimal128", "Boolean", "Date", "ObjectId", "UUID"]);

/** A literal as one of the stored types. With `end`, it is all from `value` up to but not including that. */
export interface Form {
  value: unknown;
  end?: unknown;
}

/** The literal in each type that it is compared with, by what is stored and never by how it looks. */
export function formsOf(literal: unknown, shape: Shape, operator: string, findings: Findings): Form[] {
  const types = isUnknown(shape) ? possibleTypes(literal) : typesOf(shape);
  const own = typeOf(literal);
  if (types.length === 0 || !BINDABLE.has(own)) return [asForm(literal)];

  const isOrdered = operator !== "$eq";
  const asDate = types.includes("Date") && (own === "String" || own === "Date" || types.length === 1);
  const date = asDate ? dateOf(literal, findings) : undefined;
  const dateText = storedIn(shape).find(({ field }) => field?.dateText)?.field?.dateText;
  const forms = types.flatMap((type): Form[] => {
    if (type === "Date") return date ? [asForm(date)] : [];
    const moment = date ?? literal;
    if (type === "String" && moment instanceof Date && dateText) {
      const { value, end } = asForm(moment);
      const write = (instant: unknown): string => findings.calendar.writeLike(instant as Date, dateText);
      return [end ? { value: write(value), end: write(end) } : { value: write(value) }];
    }
    // Digits as text do not sort as numbers do, so only equality carries over.
    if (isOrdered && isNumeric(own) && type === "String") return [];
    if (isOrdered && own === "String" && isNumeric(type) && types.includes("String")) return [];
    if (type === "Long" && types.includes("Number")) return [];
    return convert(literal, type).map((value) => ({ value }));
  });

  const [place, another] = itemsOf(shape);
  if (place?.kind === "stored" && !another) doubtLiteral(asForm(date ?? literal), place, operator, findings);
  // Filters often allow for these as stand-ins for a missing value.
  const isBlank = literal === "" || (!isOrdered && !literal);
  if (forms.length === 0 && !isBlank) reportMismatch(literal, shape, findings);
  return forms.length > 0 ? forms : [asForm(literal)];
}

export function reportMismatch(literal: unknown, shape: Shape, findings: Findings): void {
  const subject = subjectOf(shape, "The field");
  const types = typesOf(shape).join(" or ");
  if (types === "Date") {
    throw new ToolExecutionError(
      `${subject} holds dates, and ${quote(String(literal))} is not one. Write an ISO date that exists, or use $time.`,
    );
  }
  findings.warnings.add(
    `${subject} is stored as ${types}, so comparing it with this ${typeOf(literal)} is meaningless. Convert one side.`,
  );
}

/** Where the type of a computed value is lost, a literal stands for itself first, and for all that it spells. */
function possibleTypes(literal: unknown): string[] {
  if (typeof literal === "string")
    return ["String", "ObjectId", "UUID", ...(FULL_DATE.test(literal) ? ["Date"] : [])];
  return Number.isFinite(literal) && !Number.isInteger(literal) ? ["Number", "Decimal128"] : [];
}

function asForm(value: unknown): Form {
  return value instanceof Span ? { value: new Date(value), end: value.end } : { value };
}

function dateOf(literal: unknown, { calendar }: Findings): Date | undefined {
  if (literal instanceof Date) return literal;
  if (typeof literal === "string") return calendar.parse(literal.replace(SHELL_CALL, "$1"));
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
