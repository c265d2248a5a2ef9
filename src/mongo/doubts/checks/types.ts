import type { Warning } from "../../../results/table.js";
import { isNumeric, NUMBER_TEXT } from "../../language/values.js";
import { type Account, isGrouping } from "../../lineage/account.js";
import { sampled } from "../../lineage/origin.js";
import {
  either,
  isArray,
  itemsOf,
  nameOf,
  type Shape,
  storedIn,
  subjectOf,
  typesOf,
} from "../../lineage/shape.js";
import { unixGuessOf } from "../../lineage/time.js";
import { type Evidence, isSumOrAverage } from "./check.js";

/** The values that are sorted, put in buckets, or whose least or greatest is taken. */
export function orderedValues({ orderings, operations, groupings }: Account): Shape[] {
  return [
    ...orderings.flatMap(({ keys }) => keys.map(({ shape }) => shape)),
    ...operations.flatMap(({ operator, operands }) =>
      /^\$(min|max)$/.test(operator) ? [itemsOf(either(...operands))] : [],
    ),
    ...groupings.flatMap(({ step, parts }) => (step.name.startsWith("$bucket") ? [...parts.values()] : [])),
  ];
}

/** Whether the same id, date or number may be stored both as itself and as text. */
function hasTwins(shape: Shape): boolean {
  const types = typesOf(shape);
  const fields = storedIn(shape).flatMap(({ field }) => field ?? []);
  const values = fields.flatMap((field) => field.values);
  // A constant that stands in for a missing id is no second form of it.
  if (!fields.some((field) => field.types.includes("String"))) return false;
  return (
    (types.includes("Date") && fields.some(({ dateText }) => dateText)) ||
    (types.includes("String") && types.some((type) => type === "ObjectId" || type === "UUID")) ||
    (types.some(isNumeric) && values.some((text) => NUMBER_TEXT.test(text)))
  );
}

export function mixedTypes({ account, prepared }: Evidence): Warning[] {
  const isUntested = (shape: Shape): boolean =>
    storedIn(shape).every((place) => !prepared.findings.tested.has(nameOf(place)));
  const ordered = orderedValues(account).filter(
    (shape) => sampled(shape) && typesOf(shape).length > 1 && !typesOf(shape).every(isNumeric),
  );
  const keys = account.groupings.flatMap(({ step, parts }) =>
    isGrouping(step) && !step.name.startsWith("$bucket") ? [...parts.values()].filter(hasTwins) : [],
  );
  const warning = (shape: Shape, code: string, outcome: string, forReader: string): Warning => ({
    code,
    subject: subjectOf(shape),
    forModel: `${subjectOf(shape)} is stored as ${typesOf(shape).join(" or ")}, ${outcome}. Convert it to one type.`,
    forReader: `${subjectOf(shape)} is stored in more than one form, so ${forReader}.`,
  });
  return [
    ...ordered
      .filter(isUntested)
      .map((shape) =>
        warning(shape, "mixed-type-order", "and is ordered by type first", "the order may be wrong"),
      ),
    ...keys
      .filter(isUntested)
      .map((shape) =>
        warning(
          shape,
          "mixed-type-key",
          "so one value can be counted as two",
          "one value may be counted as two",
        ),
      ),
  ];
}

export function skippedBySum({ account }: Evidence): Warning[] {
  return account.operations.filter(isSumOrAverage).flatMap(({ operator, operands, isAccumulator }) => {
    const shape = either(...operands);
    const texts = storedIn(shape).filter(({ field }) => {
      const { types = [], values = [] } = field ?? {};
      // Among numbers, text such as "n/a" is rightly skipped.
      return (
        types.includes("String") && (!types.some(isNumeric) || values.some((text) => NUMBER_TEXT.test(text)))
      );
    });
    const warnings = texts.map(nameOf).map((subject) => ({
      code: "sum-of-text",
      subject,
      forModel: `${operator} skips the values of ${subject} that are text. Convert them with $convert.`,
      forReader: `Values of ${subject} that are stored as text were left out of this figure.`,
    }));
    if (!isAccumulator || !isArray(shape)) return warnings;
    const subject = subjectOf(shape);
    const forModel = `${operator} skips arrays, and ${subject} is one here. $unwind it first, or write {"$sum":{"$sum":…}}.`;
    return [
      {
        code: "sum-of-array",
        subject,
        forModel,
        forReader: `Lists in ${subject} were left out of this figure.`,
      },
      ...warnings,
    ];
  });
}

/** Two values that a join or a comparison brings together, and that are of different types. */
export function unlikePairs({ account }: Evidence): Warning[] {
  return account.pairs.flatMap(({ operator, left, right }) => {
    const what = /lookup/i.test(operator) ? "join" : "comparison";
    const [ours, theirs] = [typesOf(left), typesOf(right)];
    const isIn = (types: string[]) => (a: string) =>
      types.some((b) => a === b || (isNumeric(a) && isNumeric(b)));
    const isInEveryForm = storedIn(left).length === 0 && theirs.every(isIn(ours));
    if (ours.length === 0 || theirs.length === 0 || isInEveryForm) return [];
    // The check of Unix time has better advice for this.
    if ([...ours, ...theirs].includes("Date") && [left, right].some(unixGuessOf)) return [];
    const isPartial = [left, right].some(hasTwins) || (what === "join" && !ours.every(isIn(theirs)));
    const meet = ours.some(isIn(theirs));
    if (meet && !isPartial) return [];
    const outcome = meet ? "misses some documents" : what === "join" ? "matches nothing" : "is meaningless";
    const [from, to] = [left, right].map((shape) => subjectOf(shape, "the other side"));
    return {
      code: "unlike-types",
      subject: `${from} ${to}`,
      forModel: `The ${what} ${outcome}: ${from} is ${ours.join(" or ")} but ${to} is ${theirs.join(" or ")}. Convert one first, as with $toObjectId, $toDate or $toString.`,
      forReader: `The ${what} of ${from} with ${to} ${outcome}, since they are stored in different forms.`,
    };
  });
}

/** Unlike a filter, an expression does not look into an array. */
export function arraysAsOneValue({ account }: Evidence): Warning[] {
  const isScalar = (shape: Shape): boolean => !isArray(shape) && typesOf(shape).length > 0;
  const compared = [
    ...account.conditions.flatMap(({ subject, literal, isInExpression }) =>
      isInExpression && literal.value !== null ? [subject] : [],
    ),
    ...account.pairs.flatMap(({ operator, left, right }) => {
      if (/^\$in$|lookup/i.test(operator)) return [];
      return isScalar(right) ? [left] : isScalar(left) ? [right] : [];
    }),
  ];
  return compared
    .filter((shape) => isArray(shape) && storedIn(shape).length > 0)
    .map((shape) => ({
      code: "array-as-value",
      subject: subjectOf(shape),
      forModel: `${subjectOf(shape)} is an array here, and an expression compares it whole. Use $in, $first or $unwind.`,
      forReader: `${subjectOf(shape)} is a list, which the query compared with a single value, so that condition does not work.`,
    }));
}
