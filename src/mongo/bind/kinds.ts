import type { DateTime } from "luxon";
import type { Document } from "mongodb";
import { lastNameOf } from "../../base/text.js";
import type { ColumnKind } from "../../results/table.js";
import { Calendar } from "../../time/calendar.js";
import { GRAINS, shifted, startOf } from "../../time/units.js";
import { isNumeric } from "../language/values.js";
import type { Account } from "../lineage/account.js";
import { boundsOn } from "../lineage/bounds.js";
import {
  calendarUnit,
  dateIn,
  finestOf,
  periodMaker,
  unitOf,
  weekStartOf,
  zoneOf,
} from "../lineage/date-parts.js";
import {
  ancestryOf,
  constantOf,
  listingSizedBy,
  namedValuesIn,
  operationsBehind,
  originOf,
  soleStored,
  soleVariant,
  storedBehind,
} from "../lineage/origin.js";
import { meaningOf, type Operation, type Shape, typesOf } from "../lineage/shape.js";
import { isUtcDay } from "../lineage/time.js";
import type { BoundQuery } from "./query.js";

/** How many operators a value is followed back through. */
const MAX_STEPS = 20;
/** A limit this small is meant to cut, even while there are fewer rows. */
const TOP_FEW = 100;
const KEEPS_VALUE = /^\$(round|trunc|floor|ceil|abs|to(Double|Decimal|Long|Int))$/;

/** What the columns of a query's rows mean, by dotted path. */
export function kindsOf({ shape, findings }: BoundQuery, rows: Document[]): Map<string, ColumnKind> {
  const { account, calendar } = findings;
  const columns = [...namedValuesIn(shape)];
  const kinds = new Map<string, ColumnKind>();
  for (const [path, value] of columns) {
    const { values, stored } = meaningOf(value)?.definition ?? {};
    const role = roleOf(value, account, rows.length);
    const kind: ColumnKind = {
      ...(role === "someTotals"
        ? { role: "figure", isSum: true }
        : role === "distinct"
          ? { role: "figure", isCount: true }
          : { role }),
      heading: path === "_id" ? headingOf(value) : undefined,
      format: formatOf(value),
      labels: values && [...values],
      stored,
      storedAs: otherNameOf(value, path),
      ...(isKey(value) && periodsOf(value, columns, calendar, account, rows.length > 0)),
    };
    const known = Object.entries(kind).filter(([, part]) => part !== undefined);
    if (known.length > 0) kinds.set(path, Object.fromEntries(known));
  }
  return kinds;
}

/** Whether it is a group's key or is made from one. A constant tells no rows apart. */
function isKey(value: Shape): boolean {
  if (value.length === 1 && !soleVariant(value)) return false;
  const inputs = ancestryOf(value, (origin) => !origin.isAccumulator);
  const isFigure = inputs.some((variant) => !variant.isKey && originOf([variant])?.isAccumulator);
  return (
    value.some((variant) => variant.isKey) ||
    (!isFigure && value.every(({ kind }) => kind === "computed") && inputs.some((variant) => variant.isKey))
  );
}

function roleOf(
  value: Shape,
  account: Account,
  rowCount: number,
): ColumnKind["role"] | "someTotals" | "distinct" {
  if (isKey(value)) return "key";
  // The greatest or the first of some totals is no total.
  if (value.some((variant) => variant.isKey === false))
    return typesOf(value).every(isNumeric) ? "figure" : undefined;
  const listing = listingSizedBy(value, account);
  // Distinct counts do not add up over groups.
  const isWhole = listing && account.groupingAt(listing.step)?.written === null;
  const isDistinct = listing?.operator === "$addToSet" && !isWhole;
  const total = listing ?? totalIn(value);
  if (!total)
    return operationsBehind(value).some(({ isAccumulator }) => isAccumulator) ? "figure" : undefined;
  // Once rows are chosen by their totals, a row that is absent is no longer a zero.
  const isOn = (shape: Shape): boolean => operationsBehind(shape).some(({ step }) => step === total.step);
  const isFiltered = account.conditions.some(({ subject, step }) => step.name === "$match" && isOn(subject));
  const later = account.after(total.step);
  const isRanked =
    total.step.name === "$sortByCount" || account.orderings.some(({ keys: [key] }) => key && isOn(key.shape));
  const isCut =
    isRanked &&
    later.some(({ name, written }) => name === "$limit" && written?.$limit <= Math.max(rowCount, TOP_FEW));
  if (isDistinct) return isFiltered || isCut ? "figure" : "distinct";
  return isFiltered || isCut ? "someTotals" : "total";
}

/** The sum or count that the value is, rounded or scaled. */
function totalIn(value: Shape, depth = 0): Operation | undefined {
  const origin = originOf(value);
  if (!origin || depth > MAX_STEPS) return undefined;
  const { operator, operands, isAccumulator, step } = origin;
  if (isAccumulator)
    return /^\$(sum|count)$/.test(operator) && step.name !== "$setWindowFields" ? origin : undefined;
  const [first = [], ...others] =
    operator === "$multiply"
      ? operands.toSorted((a, b) => Number(isConstant(a)) - Number(isConstant(b)))
      : operands;
  const isLinear = KEEPS_VALUE.test(operator) || operator === "$multiply" || operator === "$divide";
  return isLinear && others.every(isConstant) ? totalIn(first, depth + 1) : undefined;
}

function isConstant(shape: Shape): boolean {
  return constantOf(shape) !== undefined;
}

/** A definition's format lasts as long as the value keeps its unit. */
function formatOf(
  value: Shape,
  depth = 0,
  known = new Map<Operation, string | undefined>(),
): string | undefined {
  const own = meaningOf(value)?.definition.format;
  const origin = originOf(value);
  if (own || !origin || depth > MAX_STEPS) return own;
  if (!known.has(origin))
    known.set(
      origin,
      formatAfter(
        origin,
        origin.operands.map((operand) => formatOf(operand, depth + 1, known)),
      ),
    );
  return known.get(origin);
}

function formatAfter(
  { operator, operands }: Operation,
  [format, ...others]: (string | undefined)[],
): string | undefined {
  if (operator === "$year" || operator === "$isoWeekYear") return "id";
  if (KEEPS_VALUE.test(operator)) return format;
  if (format === "id") return undefined;
  if (operator === "$avg") return format === "integer" ? undefined : format;
  if (/^\$(sum|add|subtract)$/.test(operator))
    return others.every((other) => other === format) ? format : undefined;
  const isMoney = format?.length === 3;
  return operator === "$divide" && isMoney && !others[0] && totalIn(operands[1] ?? []) ? format : undefined;
}

/** The name of the stored field that a column of numbers only moves or picks, if the column has another. */
function otherNameOf(value: Shape, path: string): string | undefined {
  const name = typesOf(value).some(isNumeric) ? soleStored(value)?.path.split(".").at(-1) : undefined;
  return name === lastNameOf(path) ? undefined : name;
}

function headingOf(key: Shape): string | undefined {
  if (!isKey(key)) return undefined;
  const maker = periodMaker(key);
  const unit = maker && unitOf(maker);
  const [place, another] = storedBehind(key);
  const isRenamed = operationsBehind(key).every(({ operator }) => /^\$(to[A-Z]\w+|trim)$/.test(operator));
  const name = meaningOf(key)?.name ?? (isRenamed && !another ? place?.path : undefined);
  return unit ? calendarUnit(unit) : name?.split(".").at(-1)?.replace(/^_id$/, "id");
}

/** The length of the periods that a key names, and those of them that the clock or the query's bounds cut short. */
function periodsOf(
  key: Shape,
  columns: [string, Shape][],
  calendar: Calendar,
  account: Account,
  hasRows: boolean,
): ColumnKind {
  const maker = periodMaker(key);
  const part = maker ? unitOf(maker) : isUtcDay(key) ? "day" : undefined;
  const grain = GRAINS.find((other) => part && other === calendarUnit(part));
  if (!grain || grain === "hour") return {};
  const isDay = !maker || isUtcDay(dateIn(maker));
  const zone = isDay ? calendar.zone : (zoneOf(maker) ?? calendar.zone);
  const isUtcMidnight =
    originOf(key)?.operator === "$dateTrunc" && (isDay || zone === "UTC") && calendar.zone !== "UTC";
  const kind: ColumnKind = { grain, ...(isUtcMidnight && { stored: "utc_day" }) };
  const parts = columns
    .map(([, shape]) => (isKey(shape) ? periodMaker(shape) : undefined))
    .map((other) => other && unitOf(other));
  const [date] = storedBehind(key);
  if (!hasRows || !date || (maker && finestOf(parts) !== part)) return kind;

  const local = new Calendar(zone, calendar.now);
  const team = { weekStarts: (maker && weekStartOf(maker)) ?? 1, yearStarts: 1 };
  const periodAt = (instant: number): DateTime => startOf(local.local(new Date(instant)), grain, team);
  const now = calendar.now.getTime();
  const { start, end } = boundsOn(date, account);
  const isCutAt = (instant: number | undefined): instant is number =>
    instant !== undefined && periodAt(instant).toMillis() !== instant;
  const reachesNow =
    (end ?? Infinity) > now && (start ?? -Infinity) < shifted(periodAt(now), grain, 1).toMillis();
  const cuts = [start, end].filter(isCutAt);
  const days = [...cuts, ...(reachesNow ? [now] : [])].map((instant) => periodAt(instant).toISODate() ?? "");
  return days.length > 0 ? { ...kind, partial: [...new Set(days)].sort() } : kind;
}
