import { MangoError } from "../../base/errors.js";
import { identityOf } from "../../tools/context.js";
import type { AnswerPlan } from "../answering/plan.js";
import { planFor, runPlan, standingOf } from "../answering/saved.js";
import { literal, type Reply, type ReplyTable } from "../port/reply.js";
import { failedOutcome, type Outcome, type Question } from "../turns/outcome.js";
import type { Seen } from "../turns/run-record.js";
import { countingPlan, isLimitedTo, withIds, withoutComparison, withPreviousPeriod } from "./plans.js";
import type { Schedule, Setup } from "./schedules.js";
import type { ScheduleServices, Watching } from "./services.js";
import { lossOf, respeltValues, staleWarnings } from "./stale.js";
import type { Run } from "./verdict.js";
import { type Change, withoutId } from "./watch/change.js";
import { type Trigger, FORMS, isRelative } from "./watch/condition.js";
import { crossings } from "./watch/crossings.js";
import { newRows } from "./watch/new-rows.js";
import { thresholdOf } from "./watch/threshold.js";

export const HOW_TO_VERIFY = "Ask it in a new thread and give the answer a thumbs-up.";

/** Runs a watch's question once, to see that it can be watched. Throws a `MangoError` if it cannot. */
export async function setUpWatch(
  { services, question, signal }: Watching,
  condition: Trigger | undefined,
): Promise<{ setup: Setup; now: Reply }> {
  const found = await planFor(services, question);
  if (!found || "obstacle" in found) {
    const obstacle = found ? `it cannot be replayed: ${found.obstacle}` : "it is not verified";
    const forms = condition || found ? "" : ` For a threshold, end with ${FORMS}.`;
    throw new MangoError(
      `A watch needs a verified question or a metric question, and ${obstacle}. ${HOW_TO_VERIFY}${forms}`,
    );
  }
  const plan = !condition
    ? withoutComparison(found)
    : isRelative(condition)
      ? withPreviousPeriod(found)
      : found;
  const { outcome, tables } = await runPlan(services, plan, question, { signal });
  const now = outcome.reply;
  if (now.status === "failed")
    throw new MangoError(`I cannot watch that, since its query fails. ${now.text}`);
  if (!condition) return { setup: { plan }, now };

  const threshold = thresholdOf(condition, now.tables, tables);
  const { readings = [] } = crossings(threshold, undefined, now.tables[threshold.table] as ReplyTable).seen;
  // Only the owner sees this run, so the channel has yet to hear of what has crossed.
  const untold = readings.map((reading) => ({ ...reading, isCrossed: false }));
  return { setup: { plan, threshold, readings: untold, readUnder: identityOf(question.policy.hide) }, now };
}

/** Runs the queries that the watch was set up with, and says what has changed. It never calls the model. */
export async function runWatch(watching: Watching, watch: Schedule): Promise<Run> {
  const { services, question, signal } = watching;
  const plan = await soundPlan(services, watch, question);
  if ("obstacle" in plan) {
    const outcome = failedOutcome(`I cannot replay it: ${plan.obstacle}.`);
    return { outcome, finding: { kind: "blocked", reason: "it has no verified answer any more" } };
  }
  if (!watch.plan) await services.schedules.change(watch._id, { plan });

  const running = watch.threshold ? { plan, added: [] } : withIds(plan);
  const { outcome: ran, tables: results } = await runPlan(services, running.plan, question, { signal });
  if (ran.passing) return { outcome: ran, finding: { kind: "outage" } };
  const hasFailed = ran.reply.status === "failed";
  const isEmpty = results.every((result) => result.isEmpty);
  const loss = hasFailed || isEmpty ? await lossOf(watching, plan, results) : undefined;
  if (loss || hasFailed) return { outcome: loss ? failedOutcome(loss) : ran, finding: { kind: "failed" } };

  const tables = ran.reply.tables.map((table, index) => (running.added[index] ? withoutId(table) : table));
  const change = await changeIn(watching, watch, plan, tables, ran.reply.tables);
  // The data is searched when things first look well, and not on every quiet run.
  const looksWell = (change.news && change.isRelief) || (isEmpty && !watch.wasEmpty);
  const warned = staleWarnings(results);
  const doubts = warned.length === 0 && looksWell ? await respeltValues(watching, plan) : warned;
  return told(watch, change, { ...ran, reply: { ...ran.reply, tables } }, doubts);
}

/** A watch's own plan, unless its example was withdrawn. One from format 1 has none yet, and takes its example's. */
export async function soundPlan(
  services: ScheduleServices,
  { plan }: Schedule,
  question: Question,
): Promise<AnswerPlan | { obstacle: string }> {
  const withdrawn = { obstacle: "its verified answer was withdrawn, or is not allowed here" };
  if (!plan) return (await planFor(services, question, { ignoreHolds: true })) ?? withdrawn;
  const standing = await standingOf(services, plan, question.policy);
  return standing === "withdrawn" || standing === "gone" ? withdrawn : plan;
}

async function changeIn(
  watching: Watching,
  watch: Schedule,
  plan: AnswerPlan,
  tables: ReplyTable[],
  tablesWithIds: ReplyTable[],
): Promise<Change> {
  const { threshold, readings = [] } = watch;
  if (!threshold) {
    const isCut = tables.some(({ truncated }) => truncated);
    return newRows(watch, tables, isCut ? await matchedRows(watching, plan) : undefined, tablesWithIds);
  }
  const table = tables[threshold.table] as ReplyTable;
  const readUnder = identityOf(watching.question.policy.hide);
  const change = crossings(threshold, readings, table, {
    isSamePolicy: readUnder === watch.readUnder,
    isCut: table.truncated || isLimitedTo(plan, table.rows.length),
  });
  return { ...change, seen: { ...change.seen, readUnder } };
}

async function matchedRows(
  { services, question, signal }: Watching,
  plan: AnswerPlan,
): Promise<number | undefined> {
  const counting = countingPlan(plan);
  if (!counting) return undefined;
  const { outcome, tables } = await runPlan(services, counting, question, { signal });
  if (outcome.reply.status === "failed") return undefined;
  return tables.reduce((total, { rows }) => total + Number(rows[0]?.count ?? 0), 0);
}

/** A watch that is quiet only because its query went stale would never be heard from again, so it says so once. */
function told(watch: Seen, { news, isRelief, seen: found }: Change, outcome: Outcome, doubts: string[]): Run {
  const isEmpty = outcome.reply.tables.every((table) => table.isEmpty);
  const seen = {
    ...found,
    wasEmpty: isEmpty,
    isDoubted: isEmpty && (doubts.length > 0 || watch.isDoubted === true),
  };
  const mayBeFalse = doubts.length > 0 && (news ? isRelief : seen.isDoubted && !watch.isDoubted);
  if (!news && !mayBeFalse) {
    return {
      outcome,
      finding: { kind: "ran", heading: undefined, summary: isEmpty ? "no rows" : "unchanged", seen },
    };
  }
  const { heading = "Cleared", text = "It finds no rows.", tables = outcome.reply.tables } = news ?? {};
  const caution = mayBeFalse ? `\n\nThis all-clear may be false. ${literal(doubts.join(" "))}` : "";
  const isAlert = heading === "Alert" || heading === "Watch";
  return {
    outcome: { ...outcome, reply: { ...outcome.reply, tables, text: text + caution } },
    finding: {
      kind: "ran",
      heading: mayBeFalse && !isAlert ? "Unsure" : heading,
      summary: isAlert ? "alerted" : "cleared",
      seen,
    },
  };
}
