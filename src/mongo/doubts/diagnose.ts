import type { Document } from "mongodb";
import type { Warning } from "../../results/table.js";
import { MAX_PROBES } from "../driver/probe.js";
import type { Request } from "../language/request.js";
import { stepsBefore } from "../lineage/account.js";
import type { TracedStage } from "../lineage/shape.js";
import { absentFields, absentValues, datesOutsideSample } from "./checks/absent.js";
import { densifyInZone, otherWeekStart, otherYearStart, yearWithIsoWeek } from "./checks/calendars.js";
import { type Check, type Evidence, type Outcome, PROBE_ROWS } from "./checks/check.js";
import { missingRates, mixedCurrencies } from "./checks/currencies.js";
import { averageWithoutEmptyPeriods } from "./checks/empty-periods.js";
import { missingIsLeast, missingIsNotNull, notANumber } from "./checks/odd-values.js";
import { repeatedAmounts } from "./checks/repeats.js";
import { flagSpellings, spellingsInFilter, spellingsInGroup, spellingsInRows } from "./checks/spellings.js";
import { alphabeticalOrder, dateTextBounds, textOrder } from "./checks/text-order.js";
import { twoShapes } from "./checks/two-shapes.js";
import { arraysAsOneValue, mixedTypes, skippedBySum, unlikePairs } from "./checks/types.js";
import { mixedTimes, mixedUnixUnits, unixUnits } from "./checks/unix-units.js";
import { unmatchedValues } from "./checks/unmatched.js";
import { datesInUtc } from "./checks/zones.js";
import { doubtfulRankings } from "./rankings.js";

/** A join's own pipeline is looked at for this many of the documents that it runs for. */
const FIRST_JOINS = { $limit: 500 };

/** In the order in which their warnings are given. */
const CHECKS: Check[] = [
  unmatchedValues,
  absentFields,
  ({ prepared }) => prepared.findings.warnings,
  unixUnits,
  mixedUnixUnits,
  mixedTimes,
  unlikePairs,
  arraysAsOneValue,
  skippedBySum,
  mixedTypes,
  textOrder,
  dateTextBounds,
  datesInUtc,
  missingIsLeast,
  missingIsNotNull,
  absentValues,
  repeatedAmounts,
  mixedCurrencies,
  missingRates,
  notANumber,
  twoShapes,
  spellingsInFilter,
  spellingsInGroup,
  spellingsInRows,
  flagSpellings,
  yearWithIsoWeek,
  otherWeekStart,
  otherYearStart,
  densifyInZone,
  averageWithoutEmptyPeriods,
  doubtfulRankings,
  alphabeticalOrder,
];

/** Why the rows may not mean what they seem to. */
export async function warningsOf(outcome: Outcome): Promise<Warning[]> {
  const { findings } = outcome.prepared;
  let looks = 0;
  const evidence: Evidence = {
    ...outcome,
    account: findings.account,
    calendar: findings.calendar,
    isBlank: isBlank(outcome.rows),
    look: async (step, stages, options) =>
      looks++ < MAX_PROBES ? outcome.probe(requestUpTo(step, stages, outcome.request), options) : undefined,
  };
  const warnings = (await Promise.all(CHECKS.map(async (check) => check(evidence)))).flat();
  if (evidence.isBlank && warnings.length === 0)
    warnings.push(...findings.ifEmpty, ...datesOutsideSample(evidence));
  const firsts = new Map<string, Warning>();
  for (const warning of warnings) {
    const identity = `${warning.code} ${warning.subject}`;
    if (!firsts.has(identity)) firsts.set(identity, warning);
  }
  return [...firsts.values()];
}

function requestUpTo(step: TracedStage, stages: Document[], request: Request): Request {
  const earlier = stepsBefore(step).reverse();
  const { collection = request.collection, outer } = earlier[0] ?? {};
  const pipeline = [...earlier.flatMap(({ written }) => written ?? []), ...stages];
  if (outer) {
    const join = {
      $lookup: { ...(outer.written ?? outer.defined?.written)?.$lookup, pipeline, as: "found" },
    };
    return requestUpTo(
      outer,
      [FIRST_JOINS, join, { $unwind: "$found" }, { $replaceWith: "$found" }],
      request,
    );
  }
  const { ignore_defaults, collation } = request;
  return { operation: "aggregate", collection, pipeline, limit: PROBE_ROWS, ignore_defaults, collation };
}

/** No rows, or one of nothing but zeros and blanks. It may be a finding, but it is worth a second look. */
export function isBlank([row = {}, another]: Document[]): boolean {
  return (
    !another && Object.values(row).every((value) => !value || (Array.isArray(value) && value.length === 0))
  );
}
