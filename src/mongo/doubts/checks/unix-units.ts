import type { Warning } from "../../../results/table.js";
import { unixUnit } from "../../catalog/hints.js";
import { isNumeric, typeOf } from "../../language/values.js";
import { constantOf, optionOf, originOf, storedBehind } from "../../lineage/origin.js";
import {
  at,
  type Operation,
  type Shape,
  type Stored,
  storedIn,
  subjectOf,
  typesOf,
  type Variant,
} from "../../lineage/shape.js";
import { unixScaleOf, unixGuessOf, type UnixUnit, unixUnitOf } from "../../lineage/time.js";
import type { Evidence } from "./check.js";

const KEEPS_UNIT = /^\$(to(Long|Double|Int|Decimal)|convert|floor|ceil|round|trunc|avg)$/;

/** Unix time that meets a number, a field or a date operator in another unit. */
export function unixUnits({ account }: Evidence): Warning[] {
  const literals = account.conditions.flatMap(({ subject, literal: { value } }) =>
    isNumeric(typeOf(value)) && storedBehind(subject).some(isNamedAsTime)
      ? clash(subject, unixUnitOf(Number(value))?.scale, "the number that it is compared with is in")
      : [],
  );
  const pairs = [
    ...account.pairs.map(({ left, right }) => [left, right]),
    ...account.operations.flatMap(({ operator, operands }) => (operator === "$subtract" ? [operands] : [])),
  ].flatMap(([left = [], right = []]) => {
    const [ours, theirs] = storedBehind(left).some((place) => unixGuessOf([place]))
      ? [left, right]
      : [right, left];
    const unit = typesOf(theirs).join() === "Date" && !unixScaleOf(ours) ? unixGuessOf(ours) : undefined;
    if (unit) return againstDate(subjectOf(ours), unit);
    return clash(ours, scaleOf(theirs), `${subjectOf(storedBehind(theirs), "the other side")} is in`);
  });
  const dates = account.operations.flatMap((operation) => {
    const { operator, operands } = operation;
    const isToDate =
      operator === "$toDate" || (operator === "$convert" && optionOf(operation, "to") === "date");
    // The binder has scaled a field that is defined as Unix time.
    if (isToDate)
      return unixScaleOf(inputOf(operation)) ? [] : clash(inputOf(operation), 1, `${operator} reads`);
    const isOffset = operator === "$add" && operands.some((operand) => typesOf(operand).join() === "Date");
    return isOffset ? operands.flatMap((operand) => clash(operand, 1, "$add counts a date in")) : [];
  });
  return [...literals, ...pairs, ...dates];
}

/** A size in bytes can be as large as a Unix time, so two numbers alone prove nothing. */
function isNamedAsTime({ field, path, meaning }: Stored): boolean {
  return (
    meaning?.definition.stored !== undefined || (field !== undefined && unixUnit(field, path) !== undefined)
  );
}

function againstDate(subject: string, { name, scale }: UnixUnit): Warning {
  return {
    code: "unix-unit",
    subject,
    forModel: `${subject} looks like Unix ${name}, and cannot be compared with a date as it is. Write {"$toDate":{"$multiply":[…,${scale}]}}.`,
    forReader: `${subject} holds Unix ${name}, which the query compared with a date, so that condition does not work.`,
  };
}

/** A field that is used as Unix time, and that some documents have in seconds and others in milliseconds. */
export function mixedUnixUnits({ account: { conditions, operations } }: Evidence): Warning[] {
  const isInstant = (value: unknown): boolean =>
    value instanceof Date || (isNumeric(typeOf(value)) && unixUnitOf(Number(value)) !== undefined);
  const used = [
    ...conditions.flatMap(({ subject, operator, literal }) =>
      operator !== "$eq" && isInstant(literal.value) ? subject : [],
    ),
    ...operations.flatMap(({ operator, operands }) => (operator === "$toDate" ? operands.flat() : [])),
  ];
  // A query that tells the two apart tests the field in an expression.
  const told = conditions.flatMap(({ subject, step }) => (step.name === "$match" ? [] : subjectOf(subject)));
  return storedBehind(used).flatMap((place) => {
    const { least = 0, greatest = 0 } = place.field?.numbers ?? {};
    const [low, high] = [unixUnitOf(least), unixUnitOf(greatest)];
    const subject = subjectOf([place]);
    if (!low || !high || low === high || told.includes(subject)) return [];
    const claim = `${subject} holds Unix seconds in some documents and milliseconds in others`;
    return {
      code: "unix-unit",
      subject,
      forModel: `${claim}. First multiply by 1000 those below 1e11, with $cond.`,
      forReader: `${claim}, so some of its dates were misread.`,
    };
  });
}

/** A value that is Unix time in some rows and another kind of time in others, as `$ifNull` or `$cond` can make it. */
export function mixedTimes({
  account: { conditions, groupings, orderings, operations },
}: Evidence): Warning[] {
  const used = [
    ...conditions.flatMap(({ subject, literal }) => (literal.value instanceof Date ? [subject] : [])),
    ...groupings.flatMap(({ parts }) => [...parts.values()]),
    ...orderings.flatMap(({ keys }) => keys.map(({ shape }) => shape)),
    ...operations.flatMap(({ operator, operands }) =>
      /^\$(min|max)$/.test(operator) ? [operands.flat()] : [],
    ),
  ];
  return used.flatMap((shape) => {
    const unix = shape.find((variant) => unixScaleOf([variant]));
    const isOtherTime = (variant: Variant): boolean =>
      unixScaleOf([variant])
        ? unixScaleOf([variant]) !== unixScaleOf(unix ? [unix] : [])
        : typesOf([variant]).includes("Date");
    if (!unix || !shape.some(isOtherTime)) return [];
    const subject = subjectOf([unix]);
    return {
      code: "unix-unit",
      subject,
      forModel: `${subject} is Unix ${unixGuessOf([unix])?.name}, and shares one value here with a time that is stored otherwise. Put $toDate around it first.`,
      forReader: `${subject} was mixed with times that are stored otherwise, so some dates were misread.`,
    };
  });
}

function clash(value: Shape, expected: number | undefined, other: string): Warning[] {
  const scale = scaleOf(value);
  const place = storedBehind(value).find((stored) => unixGuessOf([stored]));
  const ratio = scale && expected ? Math.round(Math.max(scale / expected, expected / scale)) : 1;
  if (!place || !scale || !expected || (ratio !== 1000 && ratio !== 1e6)) return [];
  const subject = subjectOf([place]);
  const stored = unixGuessOf([place]);
  const used = scale === stored?.scale ? "" : `, which the query turns into ${unitName(scale)}`;
  return [
    {
      code: "unix-unit",
      subject,
      forModel: `${subject} holds Unix ${stored?.name}${used}, but ${other} ${unitName(expected)}. ${scale > expected ? "Multiply" : "Divide"} it by ${ratio}, or change the other side.`,
      forReader: `${subject} holds Unix ${stored?.name}, which the query took in another unit, so its dates are wrong.`,
    },
  ];
}

function unitName(scale: number): string {
  if (scale > 1000) return "thousands of seconds";
  return scale < 1 ? "microseconds" : scale === 1 ? "milliseconds" : "seconds";
}

function inputOf(operation: Operation): Shape {
  const [operand = []] = operation.operands;
  return operation.operator === "$convert" ? at(operand, "input") : operand;
}

/** The milliseconds in each unit of a number that stands for an instant. */
function scaleOf(shape: Shape, depth = 0): number | undefined {
  if (storedIn(shape).length > 0) return unixGuessOf(shape)?.scale;
  const origin = originOf(shape);
  if (!origin || depth > 20 || typesOf(shape).includes("Date")) return undefined;
  const { operator, operands } = origin;
  if (KEEPS_UNIT.test(operator))
    return typesOf(inputOf(origin)).join() === "Date" ? 1 : scaleOf(inputOf(origin), depth + 1);
  const [value, another] = operands.filter((operand) => constantOf(operand) === undefined);
  const scale = value && !another ? scaleOf(value, depth + 1) : undefined;
  const factor = operands.reduce((product, operand) => product * Number(constantOf(operand) ?? 1), 1);
  if (!scale || !factor) return undefined;
  if (operator === "$multiply") return scale / factor;
  if (operator === "$divide") return scale * factor;
  // Less another instant, it is a duration.
  return (operator === "$add" || operator === "$subtract") && !unixUnitOf(factor) ? scale : undefined;
}
