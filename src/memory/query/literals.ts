import type { Document } from "mongodb";
import { entriesWithin, isDocument } from "../../base/documents.js";

export type Path = (string | number)[];

/**
 * What a literal does. A "span" is the 7 of `{$time: {ago: {days: 7}}}`, and a "moment" is a whole `$time`.
 * "other" is any use whose effect is not plain, such as arithmetic or a pattern.
 */
export type Role = "equality" | "exclusion" | "bound" | "limit" | "period" | "span" | "moment" | "other";

/** A text or a number that a tool's input holds. */
export interface Literal {
  at: Path;
  value: string | number;
  role: Role;
  /** The field that it is compared with, as the query names it. */
  field?: string | undefined;
  /** Whether the field is changed first, as `$toLower` does. */
  isTidied?: boolean | undefined;
  /** In a filter: its comparison, and where the object that holds the comparison is. */
  operator?: string | undefined;
  condition?: Path | undefined;
}

type Use = Omit<Literal, "at" | "value">;
type Found = Generator<Literal>;

const OTHER: Use = { role: "other" };
const ROLES = new Map<string, Role>([
  ...["$eq", "$in", "$all"].map((name) => [name, "equality"] as const),
  ...["$ne", "$nin"].map((name) => [name, "exclusion"] as const),
  ...["$gt", "$gte", "$lt", "$lte"].map((name) => [name, "bound"] as const),
]);
const NEGATED: Partial<Record<Role, Role>> = { equality: "exclusion", period: "period" };
const TIDYING = /^(?:\$(?:toLower|toUpper|[lr]?trim|ifNull)|input)$/;
const WRAPPERS = /^\$(?:date|oid|uuid|number(?:Int|Long|Double|Decimal))$/;
/** Keys whose values name a field, a unit or an order, and say nothing about the data. */
const STRUCTURE = new Set(
  `$exists $type $options options $segment $me $column $comment $meta $sort sortBy $count $unset $unwind from as coll
  localField foreignField connectFromField connectToField depthField field unit format startOfWeek to method
  partitionByFields`.split(/\s+/),
);
/** The small numbers that are an operator's idiom, as in `$sum: 1` or a `$cond` of 1 and 0. */
const IDIOMS = new Map<string, number[]>([
  ...["$sum", "$cond", "then", "else", "default", "onError", "onNull"].map((key): [string, number[]] => [
    key,
    [0, 1],
  ]),
  ...["$ifNull", "$max", "initialValue"].map((key): [string, number[]] => [key, [0]]),
  ...["$round", "$trunc"].map((key): [string, number[]] => [key, [0, 1, 2, 3, 4]]),
  ["$arrayElemAt", [0, -1]],
  ["$multiply", [100]],
  // A minute, an hour and a day, in milliseconds.
  ["$divide", [60_000, 3_600_000, 86_400_000]],
  ["binSize", [1]],
  ["step", [1]],
]);

/** The literals of a query, or of a metric's request. Nulls, booleans and mere structure are left out. */
export function literalsOf(input: Document): Literal[] {
  return [
    ...inFilter(input.filter, ["filter"]),
    ...inProjection(input.projection, ["projection"]),
    ...inPipeline(input.pipeline, ["pipeline"]),
    ...inLimit(input.limit, ["limit"]),
    ...leaves(input.skip, ["skip"], OTHER),
    ...leaves(input.period, ["period"], { role: "period" }),
  ];
}

/** The collections that requests name, those of joins included. */
export function collectionsIn(requests: unknown): string[] {
  const named = [...entriesWithin(requests)].flatMap(([key, value]) =>
    typeof value === "string" && /^(?:collection|from|coll|\$unionWith)$/.test(key) ? [value] : [],
  );
  return [...new Set(named)];
}

function entriesOf(value: unknown): [string | number, unknown][] {
  if (Array.isArray(value)) return [...value.entries()];
  return isDocument(value) ? Object.entries(value) : [];
}

/** Every text and number within a value that is data. */
function* leaves(value: unknown, at: Path, use: Use): Found {
  if (typeof value === "number" || (typeof value === "string" && value !== "")) yield { at, value, ...use };
  for (const [key, item] of entriesOf(value)) {
    const here = [...at, key];
    if (key === "$time") yield* inTime(item, here, use);
    else if (key === "$period") yield* leaves(item, here, { ...use, role: "period" });
    else if (key === "$column" || key === "$me" || key === "options") continue;
    else
      yield* leaves(item, here, typeof key === "number" || WRAPPERS.test(key) ? use : { ...use, ...OTHER });
  }
}

function* inTime(token: unknown, at: Path, use: Use): Found {
  const { startOf = "now", offset = 0, ago } = isDocument(token) ? token : ({} as Document);
  if (!ago || offset) yield { ...use, at, value: `${startOf} ${offset}${ago ? " ago" : ""}`, role: "moment" };
  for (const [unit, count] of entriesOf(ago)) yield* leaves(count, [...at, "ago", unit], { role: "span" });
}

function* inLimit(limit: unknown, at: Path): Found {
  if (limit !== 1) yield* leaves(limit, at, { role: "limit" });
}

function* inFilter(filter: unknown, at: Path, within?: string, isNegated = false): Found {
  for (const [key, value] of entriesOf(filter)) {
    const here = [...at, key];
    if (typeof key === "number" || key === "$and" || key === "$or")
      yield* inFilter(value, here, within, isNegated);
    else if (key === "$nor") yield* inFilter(value, here, within, !isNegated);
    else if (key === "$expr") yield* inExpression(value, here, key);
    else if (!key.startsWith("$"))
      yield* inCondition(value, here, within ? `${within}.${key}` : key, isNegated);
    else if (!STRUCTURE.has(key)) yield* leaves(value, here, OTHER);
  }
}

function* inCondition(condition: unknown, at: Path, field: string, isNegated: boolean): Found {
  const use = (role: Role): Use => ({ role: isNegated ? (NEGATED[role] ?? "other") : role, field });
  const operators = isDocument(condition) ? Object.keys(condition) : [];
  if (!operators.some((key) => ROLES.has(key) || /^\$(?:not|elemMatch|exists|type|size|regex)$/.test(key))) {
    return yield* leaves(condition, at, use("equality"));
  }
  for (const [operator, operand] of Object.entries(condition as Document)) {
    const here = [...at, operator];
    if (operator === "$not") yield* inCondition(operand, here, field, !isNegated);
    else if (operator === "$elemMatch") {
      const isOnItems = entriesOf(operand).some(([key]) => ROLES.has(String(key)));
      yield* (isOnItems ? inCondition : inFilter)(operand, here, field, isNegated);
    } else if (!STRUCTURE.has(operator) && !(operand === 0 && /^\$(?:gt|ne|size)$/.test(operator))) {
      const role = operator === "$period" ? "period" : (ROLES.get(operator) ?? "other");
      yield* leaves(operand, here, { ...use(role), operator, condition: at });
    }
  }
}

function* inPipeline(pipeline: unknown, at: Path): Found {
  for (const [index, stage] of entriesOf(pipeline)) {
    for (const [name, body] of entriesOf(stage)) {
      const here = [...at, index, name];
      if (name === "$match") yield* inFilter(body, here);
      else if (name === "$limit") yield* inLimit(body, here);
      else if (name === "$project") yield* inProjection(body, here);
      else if (name === "$facet")
        for (const [key, each] of entriesOf(body)) yield* inPipeline(each, [...here, key]);
      else if (name === "$group" || name === "$set" || name === "$addFields") yield* inFields(body, here);
      else if (name === "$unionWith" && typeof body === "string") continue;
      else if (!STRUCTURE.has(String(name))) yield* inExpression(body, here, String(name), true);
    }
  }
}

function* inProjection(projection: unknown, at: Path): Found {
  for (const [name, value] of entriesOf(projection)) {
    const isNested = isDocument(value) && !Object.keys(value).some((key) => key.startsWith("$"));
    if (isNested) yield* inProjection(value, [...at, name]);
    else if (value !== 0 && value !== 1) yield* inExpression(value, [...at, name]);
  }
}

/** An object whose keys are the query's own names, so that none of them is taken for an option. */
function* inFields(fields: unknown, at: Path): Found {
  for (const [name, value] of entriesOf(fields)) yield* inExpression(value, [...at, name]);
}

/** `under` is the operator or option that holds the value. `hasOptions` says that its plain keys are options. */
function* inExpression(value: unknown, at: Path, under = "", hasOptions = false): Found {
  if (typeof value === "string") {
    const isStructure = value.startsWith("$") || !/[\p{L}\p{N}\p{Extended_Pictographic}]/u.test(value);
    if (!isStructure) yield { at, value, role: "other" };
  } else if (typeof value === "number") {
    if (!IDIOMS.get(under)?.includes(value)) yield { at, value, role: "other" };
  } else if (Array.isArray(value)) {
    if (ROLES.has(under) && value.length === 2) return yield* inComparison(value, at, under);
    // Cents to a whole unit is the one division by 100 that cannot be an earlier total.
    if (under === "$divide" && value[1] === 100 && /^\$.*cents$/i.test(String(value[0]))) return;
    for (const [index, item] of value.entries()) yield* inExpression(item, [...at, index], under, hasOptions);
  } else {
    for (const [key, item] of entriesOf(value)) yield* inMember(String(key), item, [...at, key], hasOptions);
  }
}

function* inMember(key: string, value: unknown, at: Path, isOption: boolean): Found {
  const isOperator = key.startsWith("$");
  if (key === "$literal" || WRAPPERS.test(key)) yield* leaves(value, at, OTHER);
  else if (key === "$time" || key === "$period") yield* leaves({ [key]: value }, at.slice(0, -1), OTHER);
  else if (!isOperator && !isOption) yield* inExpression(value, at);
  else if (key === "pipeline") yield* inPipeline(value, at);
  else if (key === "query" || key === "restrictSearchWithMatch") yield* inFilter(value, at);
  else if (key === "timezone") yield* leaves(value, at, { role: "other", field: key });
  else if (!STRUCTURE.has(key))
    yield* inExpression(value, at, key, isOperator || key === "branches" || key === "range");
}

function* inComparison(operands: unknown[], at: Path, operator: string): Found {
  for (const [index, operand] of operands.entries()) {
    const other = operands[1 - index];
    const field = fieldIn(other);
    const isTidied = field !== undefined && typeof other !== "string";
    const isData = (value: unknown): boolean =>
      Array.isArray(value)
        ? value.every(isData)
        : isDocument(value)
          ? WRAPPERS.test(Object.keys(value).join())
          : !String(value).startsWith("$");
    // A zero guards a division or tests for none, except where it picks documents by a field, and may be a least value that was seen.
    const picksByField =
      field !== undefined && at.includes("$expr") && operator !== "$gt" && operator !== "$ne";
    if (operand === 0 && !picksByField) continue;
    if (!isData(operand)) yield* inExpression(operand, [...at, index]);
    else yield* leaves(operand, [...at, index], { role: ROLES.get(operator) ?? "other", field, isTidied });
  }
}

/** The path in an operand that is a field, or a field that is only tidied. */
function fieldIn(operand: unknown): string | undefined {
  if (typeof operand === "string") return operand.startsWith("$") ? operand.replace(/^\$+/, "") : undefined;
  if (Array.isArray(operand)) return fieldIn(operand[0]);
  const [key, inner] = entriesOf(operand).find(([name]) => TIDYING.test(String(name))) ?? [];
  return key === undefined ? undefined : fieldIn(inner);
}

/** A copy of `input` with a new value at a path. */
export function replacedAt<Input>(input: Input, [key, ...rest]: Path, value: unknown): Input {
  if (key === undefined) return value as Input;
  if (Array.isArray(input))
    return input.with(Number(key), replacedAt(input[Number(key)], rest, value)) as Input;
  return { ...input, [key]: replacedAt((input as Document)[key], rest, value) };
}
