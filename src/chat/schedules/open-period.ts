import { DateTime } from "luxon";
import type { Definitions } from "../../definitions/definitions.js";
import { splitFigure } from "../../definitions/metric.js";
import { inputOf } from "../../memory/entry.js";
import { type Literal, literalsOf, type Path, replacedAt } from "../../memory/query/literals.js";
import { traitsOf } from "../../metrics/kinds/traits.js";
import { boundsText, parsePeriod, type Period } from "../../time/period.js";
import { isClockUnit } from "../../time/units.js";
import type { AnswerPlan } from "../answering/plan.js";
import type { Seen } from "../turns/run-record.js";
import type { Threshold } from "./watch/threshold.js";
import { nextRuns, type When } from "./when.js";

/** So early in a period, one event more or less is a large fall. */
const JUST_BEGUN = 0.1;

/** The unfinished period over which a watched total is still adding up. */
export interface OpenPeriod {
  /** What the watch remembers, to judge the period once it is over. */
  seen: NonNullable<Seen["openPeriod"]>;
  /** Whether it is too early to say that the total is low. */
  isEarly: boolean;
  /** The plan over another period. */
  over(period: string): AnswerPlan;
}

/** Undefined unless the threshold waits for a low total, over a period that holds `now`. */
export function openPeriodOf(
  plan: AnswerPlan,
  threshold: Threshold,
  { cron, zone }: When,
  now: DateTime,
  definitions: Definitions,
): OpenPeriod | undefined {
  const { test, table, isTotal } = threshold;
  const call = plan.calls[table];
  if (
    !call ||
    !isTotal ||
    (test !== "below" && test !== "down") ||
    isLevel(threshold, inputOf(call).metrics, definitions)
  )
    return undefined;
  const input = inputOf(call);
  const uses = literalsOf(input).flatMap((literal) => {
    const period = parsePeriod(periodNamedBy(literal), now, definitions.calendar);
    return period && +period.start <= +now && +now < +period.end ? [{ literal, period }] : [];
  });
  const { period } = uses[0] ?? {};
  if (!period) return undefined;

  const elapsed = (+now - +period.start) / (+period.end - +period.start);
  // Whoever has it run only once in the period, late in it, has chosen the moment to judge it.
  const [, second] = nextRuns(cron, zone ?? now.zoneName ?? "UTC", new Date(+period.start - 1), 2);
  if (test === "below" && elapsed >= 0.5 && (!second || second >= period.end)) return undefined;
  const over = (name: string): AnswerPlan => {
    const edit = ({ role, at, condition = at }: Literal): [Path, unknown] =>
      role === "period" ? [at, name] : [condition, { $period: name }];
    const edited = uses.reduce((each, { literal }) => replacedAt(each, ...edit(literal)), input);
    return { ...plan, calls: plan.calls.with(table, { ...call, input: JSON.stringify(edited) }) };
  };
  const seen = { name: nameOnceOver(period, now), end: period.end };
  return { seen, isEarly: test === "below" || elapsed < JUST_BEGUN, over };
}

/** A lower bound at the start of the day stands for "this day". */
function periodNamedBy({ role, operator, value }: Literal): string {
  if (role === "period") return String(value);
  const [, unit] =
    (role === "moment" && operator?.startsWith("$gt") && /^(\w+) 0$/.exec(String(value))) || [];
  return unit ? `this ${unit}` : "";
}

function nameOnceOver({ start, end, unit }: Period, { zone }: DateTime): string {
  if (isClockUnit(unit)) return `last ${unit}`;
  return boundsText(DateTime.fromJSDate(start, { zone }), DateTime.fromJSDate(end, { zone })).replace(
    " to ",
    "..",
  );
}

/** A stock, or a trailing window, is whole at every moment. */
function isLevel({ column }: Threshold, asked: unknown, definitions: Definitions): boolean {
  const isMetric = asked !== undefined && definitions.metrics.has(splitFigure(column)[0]);
  return isMetric && traitsOf(column, definitions).timing !== "flow";
}
