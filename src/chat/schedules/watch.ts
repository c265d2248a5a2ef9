import { MangoError } from "../../base/errors.js";
import { identityOf } from "../../tools/context.js";
import type { ResultTable, Warning } from "../../tools/table.js";
import type { Plan } from "../answering/plan.js";
import { planFor, runPlan, standingOf } from "../answering/saved.js";
import { failure, literal, type Reply, type ReplyTable } from "../port/reply.js";
import { type Outcome, plainOutcome, type Question } from "../turns/outcome.js";
import type { Seen } from "../turns/run-record.js";
import type { Change } from "./change.js";
import { type Condition, isRelative } from "./condition.js";
import { crossings } from "./crossings.js";
import { newRows } from "./new-rows.js";
import { countingPlan, withPreviousPeriod } from "./plans.js";
import type { Schedule, Setup } from "./schedules.js";
import type { ScheduleServices } from "./services.js";
import { thresholdOf } from "./threshold.js";
import type { Run } from "./verdict.js";

export const HOW_TO_VERIFY = "Ask it in a new thread and give the answer a thumbs-up.";
/**
 * The warnings which say that a query misses rows because the data is now written differently.
 * A value or a field that is merely absent is not among them: that is what a true all-clear looks like.
 */
const STALE_QUERY = new Set(["misspelt-value", "spellings", "type-mismatch", "unlike-types", "unix-unit"]);

interface Watching {
  services: ScheduleServices;
  question: Question;
  signal: AbortSignal;
}

/** Runs a watch's question once, to see that it can be watched. Throws a `MangoError` if it cannot. */
export async function setUpWatch(
  { services, question, signal }: Watching,
  condition: Condition | undefined,
): Promise<{ setup: Setup; now: Reply }> {
  const found = await planFor(services, question);
  if (!found || "obstacle" in found) {
    const obstacle = found ? `it cannot be replayed: ${found.obstacle}` : "it is not verified";
    throw new MangoError(
      `A watch needs a verified question or a metric question, and ${obstacle}. ${HOW_TO_VERIFY}`,
    );
  }
  const plan = condition && isRelative(condition) ? withPreviousPeriod(found) : found;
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
    const outcome = plainOutcome(failure(`I cannot replay it: ${plan.obstacle}.`));
    return { outcome, finding: { kind: "blocked", reason: "it has no verified answer any more" } };
  }
  if (!watch.plan) await services.schedules.change(watch._id, { plan });

  const { outcome, tables } = await runPlan(services, plan, question, { signal });
  if (outcome.reply.status === "failed")
    return { outcome, finding: { kind: outcome.passing ? "outage" : "failed" } };
  const change = await changeIn(watching, watch, plan, outcome.reply.tables);
  return told(watch, change, outcome, tables);
}

/** A watch's own plan, unless its example was withdrawn. One from format 1 has none yet, and takes its example's. */
export async function soundPlan(
  services: ScheduleServices,
  { plan }: Schedule,
  question: Question,
): Promise<Plan | { obstacle: string }> {
  const withdrawn = { obstacle: "its verified answer was withdrawn, or is not allowed here" };
  if (!plan) return (await planFor(services, question, { ignoreHolds: true })) ?? withdrawn;
  const standing = await standingOf(services, plan, question.policy);
  return standing === "withdrawn" || standing === "gone" ? withdrawn : plan;
}

async function changeIn(
  watching: Watching,
  watch: Schedule,
  plan: Plan,
  tables: ReplyTable[],
): Promise<Change> {
  const { threshold, readings = [] } = watch;
  if (!threshold) {
    const isCut = tables.some(({ truncated }) => truncated);
    return newRows(watch, tables, isCut ? await matchedRows(watching, plan) : undefined);
  }
  const table = tables[threshold.table] as ReplyTable;
  const readUnder = identityOf(watching.question.policy.hide);
  const change = crossings(threshold, readings, table, { isSamePolicy: readUnder === watch.readUnder });
  return { ...change, seen: { ...change.seen, readUnder } };
}

async function matchedRows(
  { services, question, signal }: Watching,
  plan: Plan,
): Promise<number | undefined> {
  const counting = countingPlan(plan);
  if (!counting) return undefined;
  const { outcome, tables } = await runPlan(services, counting, question, { signal });
  if (outcome.reply.status === "failed") return undefined;
  return tables.reduce((total, { rows }) => total + Number(rows[0]?.count ?? 0), 0);
}

/** A watch that is quiet only because its query went stale would never be heard from again, so it says so once. */
function told(watch: Seen, { news, isRelief, seen }: Change, outcome: Outcome, results: ResultTable[]): Run {
  const doubts = results.flatMap(({ warnings }) => warnings).filter(isStale);
  const isDoubted = doubts.length > 0;
  const isBlind = isDoubted && !watch.isDoubted && results.every(({ isEmpty }) => isEmpty);
  if (!news && !isBlind) {
    const summary = seen.seen === "" ? "no rows" : "unchanged";
    return { outcome, finding: { kind: "ran", heading: undefined, summary, seen: { ...seen, isDoubted } } };
  }
  const { heading = "Watch", text = "It finds no rows.", tables = outcome.reply.tables } = news ?? {};
  const mayBeFalse = isDoubted && (isRelief || !news);
  const reasons = literal(doubts.map(({ forReader }) => forReader).join(" "));
  const reply = {
    ...outcome.reply,
    tables,
    text: mayBeFalse ? `${text}\n\nThis all-clear may be false. ${reasons}` : text,
  };
  const summary = heading === "Cleared" || heading === "Recovered" ? "cleared" : "alerted";
  return {
    outcome: { ...outcome, reply },
    finding: {
      kind: "ran",
      heading: mayBeFalse && heading !== "Alert" ? "Unsure" : heading,
      summary,
      seen: { ...seen, isDoubted },
    },
  };
}

function isStale({ code }: Warning): boolean {
  return STALE_QUERY.has(code);
}
