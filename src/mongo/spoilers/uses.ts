import { narrowlyMissed } from "../../base/narrow-miss.js";
import { lastNameOf, parentOf } from "../../base/text.js";
import type { StoredTime } from "../../time/stored.js";
import type { Findings } from "../bind/values/findings.js";
import type { Dataset } from "../catalog/dataset.js";
import { fieldAt } from "../catalog/schema.js";
import { unconvertedSums } from "../doubts/checks/currencies.js";
import { isNumeric, prefixesOf } from "../language/values.js";
import { at, type Shape, type Stored, storedIn } from "../lineage/shape.js";

const ARITHMETIC =
  /^\$(sum|avg|stdDev\w+|median|percentile|add|subtract|multiply|divide|abs|round|trunc|floor|ceil|mod|pow|sqrt)$/;
const DATE_ARGUMENTS = ["date", "startDate", "endDate"];
const ID_NAME = /(^|_)(id|uuid|key)s?$|[a-z](Id|ID|Key)s?$/;

export type Named = string | number | boolean;

/** What a query takes a stored field for. That decides which values in it would spoil the result. */
export type Use = {
  dataset: Dataset;
  path: string;
  /** Whether the planner is kept off its index. */
  isScanned?: boolean;
} & (
  | { role: "number" | "key" | "currency" | "single" }
  | {
      role: "time";
      stored: StoredTime | undefined;
      /** Whether documents without one are counted. */ isNeeded?: boolean;
    }
  | {
      role: "value";
      /** The values that it is compared with, and those of them that could be a slip. */
      named: Named[];
      filtered: Named[];
    }
);

/** The uses of one collection's fields, from the binder's accounts of a query and of its defaults. */
export function usesOf(collection: string, all: Findings[]): Use[] {
  const uses = new Map<string, Use>();
  const placesIn = (...shapes: Shape[]): Stored[] =>
    storedIn(shapes.flat()).filter(
      ({ dataset, path, computedAt }) => dataset.name === collection && !computedAt && /^[^$]+$/.test(path),
    );
  // The first role stands, so a time that is subtracted from another is no number.
  const add = (use: Use): void => {
    if (!uses.has(use.path)) uses.set(use.path, use);
  };
  const accounts = all.map(({ account }) => account);
  const [operations, conditions] = [
    accounts.flatMap((account) => account.operations),
    accounts.flatMap((account) => account.conditions),
  ];
  const operandsOf = (operators: RegExp): Stored[] =>
    placesIn(...operations.flatMap(({ operator, operands }) => (operators.test(operator) ? operands : [])));
  const grouped = placesIn(
    ...accounts.flatMap(({ groupings }) => groupings.flatMap(({ parts }) => [...parts.values()])),
  );
  const ordered = placesIn(
    ...conditions.flatMap(({ subject, operator }) => (operator === "$eq" ? [] : [subject])),
    ...accounts.flatMap(({ pairs }) =>
      pairs.flatMap(({ operator, left, right }) => (/^\$[gl]t/.test(operator) ? [left, right] : [])),
    ),
    ...accounts.flatMap(({ orderings }) => orderings.flatMap(({ keys }) => keys.map(({ shape }) => shape))),
  );

  const tested = placesIn(...conditions.map(({ subject }) => subject));
  const dateArguments = placesIn(
    ...operations.flatMap(({ operands }) =>
      operands.flatMap((each) => DATE_ARGUMENTS.map((key) => at(each, key))),
    ),
  );
  const times = [
    ...tested,
    ...ordered,
    ...grouped,
    ...dateArguments,
    ...operandsOf(/^(?!\$(push|first|last|type)$)/),
  ].filter(holdsTime);
  for (const { dataset, path, field } of [...operandsOf(/^\$instant$/), ...times]) {
    if (field?.types.join() !== "ObjectId")
      add({ dataset, path, role: "time", stored: dataset.storedTime(path) });
  }
  const bounded = placesIn(
    ...conditions.flatMap(({ subject, operator, literal }) =>
      operator !== "$eq" && typeof literal.value === "number" ? [subject] : [],
    ),
  );
  const extremes = operandsOf(/^\$(min|max)$/);
  const ranked = [
    ...[...ordered, ...extremes].filter(holdsNumbers),
    ...[...bounded, ...extremes].filter(({ field }) => field?.isNumberText),
  ];
  for (const { dataset, path } of [...operandsOf(ARITHMETIC), ...ranked])
    add({ dataset, path, role: "number" });
  for (const { currency } of accounts.flatMap((account) => unconvertedSums(account)))
    for (const { dataset, path } of placesIn([currency]))
      uses.set(`currency ${path}`, { dataset, path, role: "currency" });
  for (const { dataset, path } of [...tested, ...grouped, ...operandsOf(/^\$addToSet$/)])
    if (path !== "_id" && isKey(dataset, path)) add({ dataset, path, role: "key" });

  // A value's field is tidied as a whole, so one that is compared with `$me` must not count as a value at all.
  const personal = placesIn(...conditions.flatMap(({ subject, isAskers }) => (isAskers ? [subject] : [])));
  for (const condition of conditions) {
    const { subject, operator, literal } = condition;
    const named = literal.value as Named;
    if (operator !== "$eq" || !["string", "number", "boolean"].includes(typeof named) || named === "")
      continue;
    for (const { dataset, path, field } of placesIn(subject)) {
      if (personal.some((place) => place.path === path)) continue;
      if (!isKey(dataset, path)) add({ dataset, path, role: "value", named: [], filtered: [] });
      const use = uses.get(path);
      if (use?.role !== "value") continue;
      use.named.push(named);
      // Whoever lists the stored spelling beside another means both.
      const isListedBeside = (stored: string): boolean =>
        conditions.some(
          (other) =>
            other.literal.value === stored &&
            other.step === condition.step &&
            other.isNegated === condition.isNegated &&
            placesIn(other.subject).some((place) => place.path === path),
        );
      const meant = typeof named === "string" && narrowlyMissed(named, field?.values ?? []);
      if (!meant || !isListedBeside(meant)) use.filtered.push(named);
    }
  }
  // Any text counts as true in a condition, "false" too.
  const isBranching = operations.some(({ operator }) => /^\$(cond|switch|filter|and|or|not)$/.test(operator));
  for (const { dataset, path, field } of isBranching ? placesIn(all.flatMap(({ reads }) => [...reads])) : [])
    if (field?.types.includes("Boolean"))
      add({ dataset, path, role: "value", named: [true, false], filtered: [] });
  // A filter looks inside a list, but an expression takes it whole.
  const whole = placesIn(
    ...conditions.flatMap(({ subject, isInExpression }) => (isInExpression ? [subject] : [])),
  );
  const parents = [...uses.values()].flatMap(({ dataset, path, role }) =>
    role === "number" ? prefixesOf(parentOf(path)).map((parent) => ({ dataset, path: parent })) : [],
  );
  for (const { dataset, path } of [...whole, ...parents])
    if (path) uses.set(`single ${path}`, { dataset, path, role: "single" });
  return [...uses.values()];
}

function holdsTime({ dataset, path, field }: Stored): boolean {
  return Boolean(dataset.storedTime(path) ?? field?.dateText ?? field?.types.includes("Date"));
}

function holdsNumbers({ dataset, path, field }: Stored): boolean {
  return !isKey(dataset, path) && (field?.types.some(isNumeric) ?? false);
}

/** Whether a field tells documents apart, so that "AB" and "ab" are two things. */
export function isKey({ name, schema, visibility }: Dataset, path: string): boolean {
  const { collections } = visibility.definitions;
  const { reference, format } = collections.get(name)?.fields.get(path) ?? {};
  const { types = [], isHexId } = (schema && fieldAt(schema, path)) ?? {};
  const isReferredTo = [...collections.values()].some(({ fields }) =>
    [...fields.values()].some(
      (other) => other.reference?.collection === name && other.reference.field === path,
    ),
  );
  const isId = format === "id" || ID_NAME.test(lastNameOf(path)) || types.includes("ObjectId") || isHexId;
  return Boolean(reference ?? (isReferredTo || isId));
}
