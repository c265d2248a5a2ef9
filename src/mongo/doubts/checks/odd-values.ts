import { isDocument } from "../../../base/documents.js";
import type { Warning } from "../../../results/table.js";
import { isNumeric, listOf, typeOf } from "../../language/values.js";
import { originOf, pathTo, scalarPathTo, soleVariant, storedBehind } from "../../lineage/origin.js";
import {
  child,
  either,
  isArray,
  keysOf,
  nameOf,
  neededBy,
  type Operation,
  type Shape,
  subjectOf,
  type Variant,
} from "../../lineage/shape.js";
import { type Evidence, isSumOrAverage, isUnrefuted, valuesAt, warnOfEach } from "./check.js";

const KEEPS_NULL = /^(\$(add|subtract|multiply|divide|round|dateDiff)|startDate|endDate)$/;

/** In an expression, a missing value is less than any other, so it passes every upper bound. */
export function missingIsLeast({ account, prepared }: Evidence): Warning[] {
  const lessers = [
    ...account.conditions.flatMap(({ subject, operator, literal, isInExpression }) =>
      isInExpression && operator.startsWith("$lt") && literal.value !== null ? [subject] : [],
    ),
    ...account.pairs.flatMap(({ operator, left, right }) =>
      /^\$[gl]t/.test(operator) ? [operator.startsWith("$lt") ? left : right] : [],
    ),
  ];
  return lessers
    .flatMap(neededBy)
    .filter(({ field }) => field?.mayBeMissing || field?.types.includes("Null"))
    .map(nameOf)
    .filter((name) => !prepared.findings.tested.has(name))
    .map((subject) => ({
      code: "missing-is-least",
      subject,
      forModel: `${subject} is missing or null in some documents, which an expression takes for less than any value. Exclude them unless they should count.`,
      forReader: `Records with no ${subject} were treated as if it were lower than any value.`,
    }));
}

/** In a filter, null also matches a missing field. In an expression it does not. */
export function missingIsNotNull(evidence: Evidence): Promise<Warning[]> {
  const { conditions, operations } = evidence.account;
  const tests = conditions.filter(
    ({ operator, literal, isInExpression }) => isInExpression && operator === "$eq" && literal.value === null,
  );
  const typed = operations.flatMap(({ operator, operands }) =>
    operator === "$type" ? subjectOf(either(...operands)) : [],
  );
  return warnOfEach(tests, async ({ subject, step, isNegated }) => {
    const value = soleVariant(subject);
    const name = subjectOf(subject);
    if (!value || !mayBeMissing(value) || isArray(subject) || typed.includes(name)) return undefined;
    const path = scalarPathTo(value, step.input);
    if (path && operations.some((choice) => choice.step === step && passesNullOn(choice, path)))
      return undefined;
    // An earlier stage may have ruled such documents out.
    if (path && !(await isUnrefuted(evidence, step, [{ $match: { [path]: { $exists: false } } }])))
      return undefined;
    return {
      code: "missing-is-not-null",
      subject: name,
      forModel: `${name} is missing in some documents, and in an expression a missing value is not null, so ${isNegated ? "$ne null is true" : "$eq null is false"} of them. Compare {"$ifNull":[…,null]} instead.`,
      forReader: `Records with no ${name} were treated as if they had one.`,
    };
  });
}

/** "If there is a value, arithmetic on it, and otherwise null" comes to null for a missing value either way. */
function passesNullOn({ operator, written }: Operation, path: string): boolean {
  const branches =
    operator === "$cond"
      ? isDocument(written)
        ? [written.then, written.else]
        : listOf(written).slice(1)
      : [];
  const needs = (branch: unknown): boolean =>
    branch === `$${path}` ||
    (isDocument(branch) &&
      Object.entries(branch).some(
        ([name, argument]) => KEEPS_NULL.test(name) && listOf(argument).some(needs),
      ));
  return branches.includes(null) && branches.some(needs);
}

function mayBeMissing(value: Variant): boolean {
  if (value.isPresent !== undefined) return !value.isPresent;
  return value.kind === "stored" && (value.field?.mayBeMissing ?? true);
}

export function notANumber(evidence: Evidence): Promise<Warning[]> {
  const { account, prepared, rows } = evidence;
  const spoilable = account.operations.filter(
    (operation) => isSumOrAverage(operation) || operation.operator === "$min",
  );
  const shown = spoilable.length > 0 ? computedIn(prepared.shape) : [];
  return warnOfEach(spoilable, async (operation) => {
    const { operator, operands, written, step, isAccumulator } = operation;
    const places = storedBehind(operands.flat(), (origin) => origin.operator !== "$size");
    const culprit = places.find(({ field }) => field?.hasNaN);
    const result = shown.find((variant) => originOf([variant]) === operation);
    const path = result && places.length > 0 ? pathTo(result, prepared.shape) : undefined;
    if (!path || !valuesAt(rows, path).some(isNaNValue)) {
      if (!culprit) return undefined;
      const total = { $sum: isAccumulator ? written : { [operator]: written } };
      const found = await evidence.look(step, [{ $group: { _id: null, total } }]);
      if (found && !valuesAt(found, "total").some(isNaNValue)) return undefined;
    }
    const subject = subjectOf([culprit ?? places[0] ?? []].flat());
    return {
      code: "nan",
      subject,
      forModel: `${subject} holds NaN, which makes ${operator} NaN, and NaN sorts below every number. Leave those out first, with {"$ne":{"$numberDouble":"NaN"}}.`,
      forReader: `Some values of ${subject} are not numbers, which spoils the figures and any ranking that include them.`,
    };
  });
}

/** The columns of a row. */
function computedIn(row: Shape): Variant[] {
  return [...keysOf(row, { isBuiltOnly: true })].flatMap((key) => child(row, key));
}

export function isNaNValue(value: unknown): boolean {
  return typeof value === "number"
    ? Number.isNaN(value)
    : isNumeric(typeOf(value)) && String(value) === "NaN";
}
