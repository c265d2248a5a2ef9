import { hashOf } from "../../base/hash.js";
import { literal, type Reply, type ReplyTable } from "../port/reply.js";
import type { RunRecord } from "../turns/run-record.js";
import type { Schedule } from "./schedules.js";

export const MAX_FAILURES = 3;
/** A query, as mongosh text, that counts. Any other zero, such as the lowest stock, is a value. */
const COUNTS = /countDocuments\(|\$(?:count|size):|\$sum: (?:1\b|\{\s*\$(?:cond|switch|toInt):)/;

export interface Verdict {
  reply: Reply;
  run: RunRecord;
}

/** What a run's reply means for its schedule, and what to post. `lasting` marks a failure that will not pass. */
export function verdictOf(schedule: Schedule, reply: Reply, lasting: boolean, at: Date): Verdict {
  const isWatch = schedule.kind === "watch";
  const verdict = (
    heading: string | undefined,
    outcome: string,
    changes: RunRecord["changes"],
    text = reply.text,
  ): Verdict => ({
    reply: { ...reply, text: `**${heading ?? "Unchanged"}: ${literal(schedule.question)}**\n\n${text}` },
    run: {
      schedule: schedule._id,
      silent: !heading,
      changes: { failures: 0, last: { at, outcome }, ...changes },
    },
  });

  if (reply.status === "failed") {
    const failures = schedule.failures + 1;
    if (!lasting && failures < MAX_FAILURES)
      return verdict(isWatch ? undefined : "Scheduled", "failed", { failures });
    const paused = lasting ? "it can no longer run here" : `it failed ${MAX_FAILURES} times in a row`;
    const advice = `I paused ${schedule._id} because ${paused}. To resume it, give the same command again.`;
    return verdict("Paused", "failed", { failures, paused }, `${reply.text} ${advice}`);
  }
  if (!isWatch) return verdict("Scheduled", "posted", {});

  const seen = markOf(reply.tables);
  if (seen === schedule.seen) return verdict(undefined, seen ? "unchanged" : "no rows", {});
  return seen
    ? verdict("Watch", "alerted", { seen })
    : verdict("Cleared", "cleared", { seen }, "It finds no rows now.");
}

/** Empty if there is nothing to report. A query without a sort may return the same rows in any order. */
function markOf(tables: ReplyTable[]): string {
  if (!tables.some(hasRows)) return "";
  return hashOf(
    tables.map(({ rows }) => rows.map((row) => JSON.stringify(row)).sort()),
    24,
  );
}

function hasRows({ rows: [row, another], columns, numeric, query = "" }: ReplyTable): boolean {
  if (!row || another) return row !== undefined;
  const isCount = COUNTS.test(query);
  return row.some((cell, column) => {
    const isLabel = columns[column] === "_id" && query.includes(`_id: ${JSON.stringify(cell)}`);
    const isNothing = isCount && (isLabel || (numeric[column] && Number(cell) === 0));
    return cell !== null && !isNothing;
  });
}
