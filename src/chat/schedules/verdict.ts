import { literal, type Reply } from "../port/reply.js";
import type { Outcome } from "../turns/outcome.js";
import type { RunRecord, Seen, Standing } from "../turns/run-record.js";
import type { Schedule } from "./schedules.js";

const MAX_FAILURES = 3;
/** The owner hears of an outage that has spoiled this many tries. */
const QUIET_OUTAGES = 3;
const [FIRST_RETRY_MS, LONGEST_RETRY_MS] = [5 * 60_000, 60 * 60_000];

/** How a run went, beside its reply. */
export type Finding =
  /** With no heading there is nothing to post. `summary` is for the list of schedules. */
  | { kind: "ran"; heading: string | undefined; summary: string; seen?: Partial<Seen> }
  | { kind: "failed" }
  /** The model, the platform or the database is down, or the budget is spent. */
  | { kind: "outage" }
  /** It cannot run until a person changes something. */
  | { kind: "blocked"; reason: string };

export interface Run {
  outcome: Outcome;
  finding: Finding;
}

interface Verdict {
  heading: string | undefined;
  /** Markdown for the owner, after the reply's own text. */
  advice?: string;
  summary: string;
  changes: Partial<Standing>;
  retryAt?: Date;
}

/** What a run posts, and what it does to its schedule. */
export function concluded(
  schedule: Schedule,
  { outcome, finding }: Run,
  at: Date,
): { outcome: Outcome; run: RunRecord } {
  const { heading, advice, summary, changes, retryAt } = verdictOf(schedule, finding, at);
  const run: RunRecord = {
    schedule: schedule._id,
    revision: schedule.revision,
    silent: !heading,
    changes: { ...changes, last: { at, outcome: summary } },
    ...(retryAt && { retryAt }),
  };
  if (!heading) return { outcome: withoutRows(outcome), run };
  const reply = headed(outcome.reply, heading, schedule.question);
  if (!advice) return { outcome: { ...outcome, reply }, run };
  const { id } = schedule.owner;
  return {
    outcome: { ...outcome, reply: { ...reply, text: `${reply.text}\n\n<@${id}>: ${advice}`, people: [id] } },
    run,
  };
}

export function headed(reply: Reply, heading: string, question: string): Reply {
  return { ...reply, text: `**${heading}: ${literal(question)}**\n\n${reply.text}`.trim() };
}

/** Nobody reads a silent run, and a watch may have one every minute. */
export function withoutRows(outcome: Outcome): Outcome {
  return {
    ...outcome,
    reply: { ...outcome.reply, tables: [], steps: [] },
    past: undefined,
    lesson: undefined,
  };
}

/** Each try waits twice as long as the one before. */
export function retryTime(outages: number, now: Date): Date {
  return new Date(now.getTime() + Math.min(FIRST_RETRY_MS * 2 ** (outages - 1), LONGEST_RETRY_MS));
}

function verdictOf(schedule: Schedule, finding: Finding, at: Date): Verdict {
  const outageOver = { outages: 0, isOutageTold: false };
  const pause = (paused: string): Verdict => ({
    heading: "Paused",
    advice: `I paused \`${schedule._id}\` because ${paused}. To resume it, use \`/mango resume ${schedule._id}\`.`,
    summary: "failed",
    changes: { paused },
  });

  if (finding.kind === "ran") {
    const { heading, summary, seen } = finding;
    return { heading, summary, changes: { ...seen, ...outageOver, failures: 0 } };
  }
  if (finding.kind === "blocked") return pause(finding.reason);
  if (finding.kind === "failed") {
    const failures = schedule.failures + 1;
    if (failures >= MAX_FAILURES) return pause(`it failed ${MAX_FAILURES} times in a row`);
    const heading = schedule.kind === "watch" ? undefined : "Scheduled";
    return { heading, summary: "failed", changes: { ...outageOver, failures } };
  }

  const outages = (schedule.outages ?? 0) + 1;
  const tells = outages >= QUIET_OUTAGES && !schedule.isOutageTold;
  return {
    heading: tells ? "Delayed" : undefined,
    advice: `\`${schedule._id}\` has been put off ${outages} times. It stays on, and I will keep trying without further notice.`,
    summary: "put off by an outage",
    changes: { outages, ...(tells && { isOutageTold: true }) },
    retryAt: retryTime(outages, at),
  };
}
