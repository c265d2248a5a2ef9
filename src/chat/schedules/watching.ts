import type { Doubt } from "../../memory/replay/doubts.js";
import type { Unusual } from "../../metrics/unusual/find.js";
import { identityOf } from "../../tools/context.js";
import type { AnswerPlan } from "../answering/plan.js";
import { type PlanResult, runPlan, standingOf } from "../answering/saved.js";
import { literal, replyOf, type ReplyTable } from "../port/reply.js";
import { failedOutcome, type Outcome, type Question } from "../turns/outcome.js";
import { countingPlan, isLimitedTo, isOfMetrics, withIds, withoutLimits } from "./plans.js";
import type { Schedule } from "./schedules.js";
import type { ScheduleServices, Watching } from "./services.js";
import { lossOf, makesUnsure, sentenceOf } from "./stale.js";
import type { Run } from "./verdict.js";
import { openPeriodNow, surveyFor } from "./watch-setup.js";
import { type Change, withoutId } from "./watch/change.js";
import { type Circumstances, crossings } from "./watch/crossings.js";
import { newRows } from "./watch/new-rows.js";
import { isZeroIfAbsent, type Threshold } from "./watch/threshold.js";
import { unusualRuns } from "./watch/unusual.js";

const DOUBTS_TOLD = 3;
const WHILE_UNSURE = "Until that is mended I give no all-clear, and may miss an alert.";
const TO_ACCEPT = "If it does no harm, give the same watch command again.";

/** Runs the queries that the watch was set up with, and says what has changed. It never calls the model. */
export async function runWatch(watching: Watching, watch: Schedule): Promise<Run> {
  const { services, question, signal } = watching;
  const own = await soundPlan(services, watch, question);
  if ("obstacle" in own) {
    const outcome = failedOutcome(`I cannot replay it: ${own.obstacle}.`);
    return { outcome, finding: { kind: "blocked", reason: "it has no verified answer any more" } };
  }
  const { threshold, survey, accepted = [] } = watch;
  const whole = withoutLimits(own, question.text);
  const open = threshold && openPeriodNow(services, whole, threshold, watch);
  const ended = watch.openPeriod && watch.openPeriod.end <= new Date() ? watch.openPeriod : undefined;
  // A total is known to be low only once its period is over, so the first run after that looks back.
  const closing = ended && threshold?.test === "below" ? open?.over(ended.name) : undefined;
  const { plan, added } = threshold ? { plan: closing ?? whole, added: [] } : withIds(whole);

  const ran = await runPlan(services, plan, question, { signal, survey });
  if (ran.outcome.isUnsure)
    return told(watch, { seen: {} }, { ...ran.outcome, reply: replyOf({}) }, ran.doubts);
  const failure = await failureOf(watching, plan, ran);
  if (failure) return failure;
  const { reply } = ran.outcome;
  const tables = reply.tables.map((table, index) => (added[index] ? withoutId(table) : table));
  const doubts = ran.doubts.filter(makesUnsure).filter(({ mark }) => !accepted.includes(mark));
  const isUnsure = doubts.length > 0;
  const change = threshold
    ? crossingsOf(watching, watch, asItIs(threshold, ran), plan, tables, {
        isUnsure,
        isEarly: !closing && open?.isEarly,
        hasRestarted: ended !== undefined,
        ended: closing && ended?.name,
      })
    : watch.condition?.test === "unusual"
      ? unusualRuns(watch, ran.data as Unusual, tables)
      : newRows(watch, tables, await matchedRows(watching, plan, tables), reply.tables);

  const trusted = isUnsure && change.needsSureData ? { seen: {} } : change;
  const seen = {
    ...trusted.seen,
    ...(threshold && { openPeriod: open?.seen ?? null }),
    ...(survey === undefined && { survey: await surveyFor(watching, plan) }),
  };
  return told(watch, { ...trusted, seen }, { ...ran.outcome, reply: { ...reply, tables } }, doubts);
}

/** A watch's own plan, unless its example was withdrawn. */
export async function soundPlan(
  services: ScheduleServices,
  { plan }: Schedule,
  question: Question,
): Promise<AnswerPlan | { obstacle: string }> {
  const standing = plan && (await standingOf(services, plan, question.policy));
  return plan && standing !== "withdrawn" && standing !== "gone"
    ? plan
    : { obstacle: "its verified answer was withdrawn, or is not allowed here" };
}

async function failureOf(
  watching: Watching,
  plan: AnswerPlan,
  { outcome, tables }: PlanResult,
): Promise<Run | undefined> {
  if (outcome.passing) return { outcome, finding: { kind: "outage" } };
  const hasFailed = outcome.reply.status === "failed";
  const loss =
    hasFailed || tables.every(({ isEmpty }) => isEmpty) ? await lossOf(watching, plan, tables) : undefined;
  return loss || hasFailed
    ? { outcome: loss ? failedOutcome(loss) : outcome, finding: { kind: "failed" } }
    : undefined;
}

/** What a column means is known from each run, and may be more than was known at set-up. */
function asItIs(threshold: Threshold, { tables }: PlanResult): Threshold {
  const kind = tables[threshold.table]?.kinds.get(threshold.column) ?? {};
  return { ...threshold, isTotal: threshold.isTotal || isZeroIfAbsent(kind) };
}

function crossingsOf(
  { question }: Watching,
  watch: Schedule,
  threshold: Threshold,
  plan: AnswerPlan,
  tables: ReplyTable[],
  circumstances: Circumstances,
): Change {
  const table = tables[threshold.table] as ReplyTable;
  const readUnder = identityOf(question.policy.hide);
  const change = crossings(threshold, watch.readings ?? [], table, {
    ...circumstances,
    isSamePolicy: readUnder === watch.readUnder,
    isCut: table.truncated || isLimitedTo(plan, table.rows.length),
    keepsNull: isOfMetrics(plan),
  });
  return { ...change, seen: { ...change.seen, readUnder } };
}

/** How many rows there are, if that is more than the tables hold. */
async function matchedRows(
  { services, question, signal }: Watching,
  plan: AnswerPlan,
  shown: ReplyTable[],
): Promise<number | undefined> {
  const counting = shown.some(({ truncated }) => truncated) && countingPlan(plan);
  if (!counting) return undefined;
  const { outcome, tables } = await runPlan(services, counting, question, { signal });
  if (outcome.reply.status === "failed") return undefined;
  return tables.reduce((total, { rows }) => total + Number(rows[0]?.count ?? 0), 0);
}

/** A watch that is quiet only because its query went stale would never be heard from again, so it says each doubt once. */
function told(
  { unsure = [] }: Schedule,
  { news, seen: found }: Change,
  outcome: Outcome,
  doubts: Doubt[],
): Run {
  const seen = { ...found, unsure: doubts.map(({ mark }) => mark) };
  const { reply } = outcome;
  if (doubts.length > 0) {
    const isNew = news !== undefined || seen.unsure.some((mark) => !unsure.includes(mark));
    const sentences = [...new Set(doubts.map(sentenceOf))].slice(0, DOUBTS_TOLD).join(" ");
    const text = [
      news?.text,
      literal(sentences),
      outcome.isUnsure ? WHILE_UNSURE : `${WHILE_UNSURE} ${TO_ACCEPT}`,
    ]
      .filter(Boolean)
      .join("\n\n");
    return {
      outcome: { ...outcome, reply: { ...reply, text, tables: news?.tables ?? [] } },
      finding: { kind: "ran", heading: isNew ? "Unsure" : undefined, summary: "unsure", seen },
    };
  }
  if (!news) {
    const summary = reply.tables.every(({ isEmpty }) => isEmpty) ? "no rows" : "unchanged";
    return { outcome, finding: { kind: "ran", heading: undefined, summary, seen } };
  }
  const { heading, text, tables } = news;
  const summary = heading === "Alert" || heading === "Watch" ? "alerted" : "cleared";
  return {
    outcome: { ...outcome, reply: { ...reply, tables, text } },
    finding: { kind: "ran", heading, summary, seen },
  };
}
