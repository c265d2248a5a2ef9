import { DateTime } from "luxon";
import { MangoError } from "../../base/errors.js";
import { surveyOf } from "../../memory/replay/survey.js";
import { identityOf } from "../../tools/context.js";
import type { AnswerPlan } from "../answering/plan.js";
import { planFor, runPlan } from "../answering/saved.js";
import type { Reply, ReplyTable } from "../port/reply.js";
import { memoryUnder } from "../teaching/services.js";
import { type OpenPeriod, openPeriodOf } from "./open-period.js";
import type { Order } from "./order.js";
import { withoutComparison, withoutLimits, withPreviousPeriod } from "./plans.js";
import type { Setup } from "./schedules.js";
import type { ScheduleServices, Watching } from "./services.js";
import { FORMS, isRelative } from "./watch/condition.js";
import { crossings } from "./watch/crossings.js";
import { type Threshold, thresholdOf } from "./watch/threshold.js";
import { unusualPlan } from "./watch/unusual.js";
import type { When } from "./when.js";

export const HOW_TO_VERIFY = "Ask it in a new thread and give the answer a thumbs-up.";

/** Runs a watch's question once, to see that it can be watched. Throws a `MangoError` if it cannot. */
export async function setUpWatch(
  watching: Watching,
  { condition, when }: Order,
): Promise<{ setup: Setup; now: Reply }> {
  const { services, question, signal } = watching;
  const found = await planFor(services, question);
  if (!found || "obstacle" in found) {
    const obstacle = found ? `it cannot be replayed: ${found.obstacle}` : "it is not verified";
    const forms = condition || found ? "" : ` For a threshold, end with ${FORMS}.`;
    throw new MangoError(
      `A watch needs a verified question or a metric question, and ${obstacle}. ${HOW_TO_VERIFY}${forms}`,
    );
  }
  const plan = planUnder(condition, found);
  const { outcome, tables } = await runPlan(services, withoutLimits(plan, question.text), question, {
    signal,
  });
  const now = outcome.reply;
  if (now.status === "failed")
    throw new MangoError(`I cannot watch that, since its query fails. ${now.text}`);
  const survey = await surveyFor(watching, plan);
  if (!condition || condition.test === "unusual") return { setup: { plan, survey }, now };

  const threshold = thresholdOf(condition, now.tables, tables);
  const { readings = [] } = crossings(threshold, undefined, now.tables[threshold.table] as ReplyTable).seen;
  // Only the owner sees this run, so the channel has yet to hear of what has crossed.
  const untold = readings.map((reading) => ({ ...reading, isCrossed: false }));
  const openPeriod = openPeriodNow(services, plan, threshold, when)?.seen ?? null;
  const readUnder = identityOf(question.policy.hide);
  return { setup: { plan, survey, threshold, readings: untold, readUnder, openPeriod }, now };
}

function planUnder(condition: Order["condition"], plan: AnswerPlan): AnswerPlan {
  if (!condition) return withoutComparison(plan);
  if (condition.test === "unusual") return unusualPlan(plan);
  return isRelative(condition) ? withPreviousPeriod(plan) : plan;
}

export async function surveyFor({ services, question, signal }: Watching, plan: AnswerPlan): Promise<string> {
  const { inspector } = await memoryUnder(services, question.policy, { signal });
  return surveyOf({ ...plan, question: question.text }, await inspector.fitOf(plan), inspector);
}

export function openPeriodNow(
  { timeZone, database }: ScheduleServices,
  plan: AnswerPlan,
  threshold: Threshold,
  when: When,
): OpenPeriod | undefined {
  return openPeriodOf(plan, threshold, when, DateTime.now().setZone(timeZone), database.definitions);
}
