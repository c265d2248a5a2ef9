import { BSONRegExp, type Document } from "mongodb";
import { escapeRegex } from "../../base/text.js";
import { FIRST_REAL_TIME, instantOf, isUnreadableTime, unixScale } from "../../time/stored.js";
import { convert } from "../bind/values/literal.js";
import { type Field, fieldAt } from "../catalog/schema.js";
import { isNumeric, prefixesOf } from "../language/values.js";
import type { Named, Use } from "./uses.js";

/** Past this, a filter's values are a list of records, and not the names of kinds. */
const MAX_NAMED = 200;
const NOT_FINITE = [NaN, Infinity, -Infinity];
const SCALARS = ["string", "number", "date", "objectId", "bool", "object"];
const ISO_TEXT =
  /^(?!000)\d{4}-(?!02-3|(0[469]|11)-31)(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])([T ]\d\d:\d\d|$)/;
/** As Unix time in either unit, 1973 to 2100. Others are rare enough to look at one by one. */
const USUAL_TIMES = [1e11, 4.1e12] as const;

/** Programs write year 9999 for an end that has not come. As an event, it did not happen. */
const NEVER = new Date("9999-01-01");

/** A value that resembles one which the query names. It spoils only if the named one is stored nowhere. */
export const SIMILAR = "similar";

/** How to find, tell apart and mend the odd values of one field. */
export interface Inspection {
  use: Use;
  /** Filters, any of which marks a document for a closer look. */
  suspect: Document[];
  /** An expression that holds for no suspect document, and for nearly all others. It is quicker than the filters. */
  isTidy?: Document | undefined;
  /** Filters for the suspect documents that a condition on the field may miss. An index can serve them. */
  missed: Document[];
  /** An expression for what is odd about one value, or null. */
  codeOf: (value: string) => unknown;
  /** An expression for the plain value. */
  mend: (value: string) => unknown;
}

/** An expression for the result of the first test that holds, or null. */
const firstOf = (...cases: [test: unknown, result: unknown][]): Document => ({
  // oxlint-disable-next-line unicorn/no-thenable -- the key is the server's
  $switch: { branches: cases.map(([test, result]) => ({ case: test, then: result })), default: null },
});
const isType = (value: string, type: string): Document => ({ $eq: [{ $type: value }, type] });
const isNull = (value: unknown): Document => ({ $lte: [value, null] });
/** Values sort by type first, so this also tests the type. */
const isBetween = (value: string, low: unknown, high: unknown): Document => ({
  $and: [{ $gt: [value, low] }, { $lt: [value, high] }],
});
const textOf = (input: string): Document => ({ $convert: { input, to: "string", onError: "", onNull: "" } });
const matches = (value: string, regex: string): Document => ({
  $regexMatch: { input: textOf(value), regex: { $literal: regex }, options: "i" },
});

/** Undefined where no value could be odd. */
export function inspectionOf(use: Use, zone: string): Inspection | undefined {
  const field = use.dataset.schema && fieldAt(use.dataset.schema, use.path);
  const found = oddValuesOf(use, field, zone);
  if (!found) return undefined;
  const { path, role } = use;
  const isSingle = field && listsOn(use).every((isList) => !isList);
  // The sample tells whether the query allows for a list. A condition meets one through its items.
  const refusesList = (role === "number" || role === "time") && field && !field.types.includes("Array");
  const list = { [path]: { $type: "array" } };
  return {
    ...found,
    suspect: refusesList ? [...found.suspect, list] : found.suspect,
    isTidy: isSingle ? found.isTidy : undefined,
    // No index can serve `$size`, nor a choice that has it.
    missed: [...(found.missed ?? found.suspect), ...(use.isScanned ? [{ [path]: { $size: 0 } }] : [])],
  };
}

/** For each step of the path, whether it may hold a list. */
export function listsOn({ dataset: { schema }, path }: Use): boolean[] {
  return prefixesOf(path).map(
    (prefix) => (schema && fieldAt(schema, prefix))?.types.includes("Array") ?? true,
  );
}

type OddValues = Omit<Inspection, "missed"> & Partial<Inspection>;

function otherThan({ path }: Use, usual: string): Document {
  return { [path]: { $type: SCALARS.filter((type) => type !== usual) } };
}

function oddValuesOf(use: Use, field: Field | undefined, zone: string): OddValues | undefined {
  const types = field?.types ?? [];
  switch (use.role) {
    case "number":
      return numbers(use);
    case "time":
      return times(use, types, zone);
    case "value":
      return use.named.length > MAX_NAMED ? undefined : spellings(use, [...new Set(use.named)], field);
    case "key":
      return keys(use, types);
    case "single":
      return listsOn(use).includes(true) ? undefined : lists(use);
    case "currency": {
      const suspect = [{ [use.path]: { $nin: [field?.values[0] ?? null, null] } }];
      return { use, suspect, codeOf: () => null, mend: (value) => value };
    }
  }
}

function lists(use: Use): OddValues {
  return {
    use,
    suspect: [{ [use.path]: { $type: "array" } }],
    missed: [],
    isTidy: { $not: [{ $isArray: `$${use.path}` }] },
    codeOf: (value) => firstOf([{ $isArray: value }, "unexpected-list"]),
    mend: (value) => value,
  };
}

function numbers(use: Use): OddValues {
  const parsed = (value: string): Document => ({
    $convert: { input: { $trim: { input: value } }, to: "decimal", onError: NaN },
  });
  const mend = (value: string): Document => ({ $cond: [isType(value, "string"), parsed(value), value] });
  return {
    use,
    suspect: [otherThan(use, "number"), { [use.path]: { $in: NOT_FINITE } }],
    isTidy: { $or: [isBetween(`$${use.path}`, -Infinity, Infinity), isNull(`$${use.path}`)] },
    codeOf: (value) =>
      firstOf(
        [isNull(value), null],
        [
          { $or: [{ $not: [{ $isNumber: mend(value) }] }, { $in: [mend(value), NOT_FINITE] }] },
          "unreadable-number",
        ],
        [isType(value, "string"), "number-as-text"],
      ),
    mend,
  };
}

function times(use: Extract<Use, { role: "time" }>, types: string[], teamZone: string): OddValues {
  const { path, stored, isNeeded } = use;
  const scale = unixScale(stored);
  // A mended day stays on the clock that the query was bound to.
  const [form, zone] = stored === "utc_day" ? [undefined, "UTC"] : [stored, teamZone];
  const instant = (value: string): Document => {
    const read = instantOf(value, form, zone);
    return isNeeded
      ? { $cond: [{ $and: [isType(value, "date"), { $gte: [value, NEVER] }] }, null, read] }
      : read;
  };
  const inspect = (
    suspect: Document[],
    isUsual: (value: string) => unknown,
    write: (date: Document) => unknown,
  ): OddValues => ({
    use,
    suspect: isNeeded ? [...suspect, { [path]: null }] : suspect,
    codeOf: (value) =>
      firstOf(
        [isNull(value), isNeeded ? "undated" : null],
        [isUnreadableTime(value, form, zone), "unreadable-time"],
        [isNull(instant(value)), "no-time"],
        [{ $not: [isUsual(value)] }, "time-as-text"],
      ),
    mend: (value) => ({ $cond: [{ $and: [isUsual(value), instant(value)] }, value, write(instant(value))] }),
  });

  if (scale) {
    const [least, most] = USUAL_TIMES.map((time) => time / scale);
    return inspect(
      [otherThan(use, "number"), { [path]: { $lt: least } }, { [path]: { $gt: most } }, { [path]: NaN }],
      (value) => ({ $isNumber: value }),
      (date) => ({ $divide: [{ $toDouble: date }, scale] }),
    );
  }
  if (typeof stored === "object" || (types.includes("String") && !types.includes("Date"))) {
    const format = typeof stored === "object" ? { format: stored.text, timezone: zone } : {};
    const isUnread = { $expr: { $and: [{ $gt: [`$${path}`, null] }, isNull(instant(`$${path}`))] } };
    return inspect(
      [
        otherThan(use, "string"),
        typeof stored === "object" ? isUnread : { [path]: { $type: "string", $not: ISO_TEXT } },
      ],
      (value) => isType(value, "string"),
      (date) => ({ $dateToString: { date, ...format } }),
    );
  }
  const ofDates = inspect(
    [
      otherThan(use, "date"),
      { [path]: { $lt: FIRST_REAL_TIME } },
      { [path]: new Date(0) },
      ...(isNeeded ? [{ [path]: { $gte: NEVER } }] : []),
    ],
    (value) => isType(value, "date"),
    (date) => date,
  );
  const at = `$${path}`;
  const isRecent = isNeeded ? isBetween(at, new Date(0), NEVER) : { $gt: [at, new Date(0)] };
  const others = [...(isNeeded ? [] : [isNull(at)]), isBetween(at, FIRST_REAL_TIME, new Date(0))];
  return { ...ofDates, isTidy: { $or: [isRecent, ...others] } };
}

function spellings(use: Use, named: Named[], field: Field | undefined): OddValues {
  const { path } = use;
  const types = field?.types.filter((type) => type !== "Null" && type !== "Array") ?? [];
  const plain = named.map((value): unknown => {
    // The query was bound to the stored types, so a plain value has one of them.
    const isText = types.includes("String") && (types.length === 1 || typeof value === "string");
    const type = isText ? "String" : types.find((each) => each === "Boolean" || isNumeric(each));
    return (type && convert(value, type)[0]) ?? value;
  });
  const patterns = plain.map((value) => {
    const digit = typeof value === "boolean" ? `|${Number(value)}` : "";
    return String.raw`^\s*(${escapeRegex(String(value).trim())}${digit})\s*$`;
  });
  const texts = plain.filter((value) => typeof value === "string");
  const similar = field?.isCategory || !field ? texts.map(similarPattern) : [];
  const isVariant = (text: string): boolean => patterns.some((each) => new RegExp(each, "iu").test(text));
  const harmless = field?.isCategory ? field.values.filter((text) => !isVariant(text)) : [];

  const known = [...texts, ...harmless];
  const suspect: Document[] = [];
  if (texts.length < plain.length) {
    const isFlag = plain.some((value) => typeof value === "boolean");
    suspect.push({ [path]: { $in: [new BSONRegExp(patterns.join("|"), "i"), ...(isFlag ? [0, 1] : [])] } });
  }
  let isTidy: Document | undefined;
  if (texts.length > 0) {
    // Patterns that start with fixed letters let an index skip the other values.
    const sought =
      similar.length > 0
        ? [
            new BSONRegExp(
              String.raw`^${noneOf(known)}(?=[\s\S]*?(?:${caseless([...patterns, ...similar].join("|"))}))`,
            ),
          ]
        : texts.flatMap((text) => inAnyCase(text, known));
    suspect.push({ [path]: { $in: sought } });
    // A pattern is slow, so the values that are known skip it.
    const input = `$${path}`;
    const isSought = { $or: sought.map((regex) => ({ $regexMatch: { input, regex } })) };
    const isOdd = { $cond: [isType(input, "string"), isSought, { $isArray: input }] };
    if (suspect.length === 1) isTidy = { $or: [{ $in: [input, { $literal: known }] }, { $not: [isOdd] }] };
  }
  const isNamed = (value: string): Document => ({ $in: [value, { $literal: plain }] });
  return {
    use,
    suspect,
    isTidy,
    codeOf: (value) =>
      firstOf(
        [isNamed(value), null],
        [matches(value, patterns.join("|")), "other-spelling"],
        [similar.length > 0 && matches(value, similar.join("|")), SIMILAR],
      ),
    mend: (value) =>
      firstOf(
        [isNamed(value), value],
        ...patterns.map((pattern, at): [unknown, unknown] => [
          matches(value, pattern),
          { $literal: plain[at] },
        ]),
        [true, value],
      ),
  };
}

/** The pattern with each letter in both cases. A flag for part of a pattern would break the JavaScript tools that read a server's log. */
function caseless(pattern: string): string {
  return pattern.replaceAll(/\\x..|\\u....|\\.|(\p{L})/gu, (whole, letter?: string) => {
    const cases = [whole, whole.toLowerCase(), whole.toUpperCase()].filter(
      (each) => each.length === whole.length,
    );
    return letter ? `[${[...new Set(cases)].join("")}]` : whole;
  });
}

/** A pattern that takes up no text, and fails if what follows is exactly one of these. */
function noneOf(texts: string[]): string {
  return texts.length > 0 ? String.raw`(?!(?:${texts.map(escapeRegex).join("|")})\z)` : "";
}

function inAnyCase(text: string, known: string[]): BSONRegExp[] {
  const letters = Array.from(text);
  const starts = letters
    .slice(0, 2)
    .reduce(
      (all, letter) => all.flatMap((start) => [start + letter.toLowerCase(), start + letter.toUpperCase()]),
      [""],
    );
  const rest = escapeRegex(letters.slice(2).join(""));
  return [...new Set(starts)].map((start) => {
    const ends = known.flatMap((each) => (each.startsWith(start) ? each.slice(start.length) : []));
    return new BSONRegExp(String.raw`^${escapeRegex(start)}${noneOf(ends)}${caseless(rest)}\s*$`);
  });
}

/** Matches every narrow miss of the text and a few others, since one slip leaves its first or its last half whole. */
export function similarPattern(text: string): string {
  const letters = Array.from(text.replaceAll(/[\s_.-]/g, "")).map(escapeRegex);
  const half = Math.floor((letters.length - 1) / 2);
  const spaced = (some: string[]): string => ["", ...some, ""].join(String.raw`[\s_.-]*`);
  if (half < 1) return `^${spaced(letters)}$`;
  return `^${spaced(letters.slice(0, half))}|${spaced(letters.slice(half + 1))}$`;
}

/** A key that is stored in another type than the sampled ones would be a second customer, or nobody's. */
function keys(use: Use, all: string[]): OddValues | undefined {
  const types = new Set(
    all.flatMap((type) => (type === "Null" || type === "Array" ? [] : isNumeric(type) ? "Number" : type)),
  );
  // Any key can be written as text.
  const [usual = "", another] = types.has("String") ? ["String"] : types;
  const to = { ObjectId: "objectId", Number: "decimal", String: "string" }[usual];
  if (!to || another) return undefined;
  const isStray = (value: string): Document =>
    usual === "String" ? { $or: [isType(value, "objectId"), { $isNumber: value }] } : isType(value, "string");
  const converted = (input: string): Document => ({ $convert: { input, to, onError: null } });
  const isSameKey = (value: string): Document => ({
    $and: [isStray(value), { $eq: [{ $toString: converted(value) }, { $toLower: textOf(value) }] }],
  });
  return {
    use,
    suspect: [{ [use.path]: { $type: usual === "String" ? ["objectId", "number"] : "string" } }],
    codeOf: (value) => firstOf([isSameKey(value), "key-as-text"]),
    mend: (value) => ({ $cond: [isSameKey(value), converted(value), value] }),
  };
}
