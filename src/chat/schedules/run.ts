import { answer } from "../answering/answer.js";
import { NEW_CONVERSATION } from "../turns/history.js";
import { type Outcome, plainOutcome } from "../turns/outcome.js";
import { matchFor } from "../answering/replay.js";
import { type Core, recallFor } from "../core.js";
import { PlaceGoneError } from "../port/platform.js";
import { admit } from "../access/policy.js";
import { failure } from "../port/reply.js";
import type { Desk, ScheduleJob } from "../serving/turn-job.js";
import type { Turn } from "../turns/turns.js";
import type { RunRecord } from "./schedules.js";
import { MAX_FAILURES, type Verdict, verdictOf } from "./verdict.js";

/** A run that cannot succeed until a person changes something. */
type RunOutcome = Outcome & { lasting?: boolean };

/** Asks a schedule's question as its owner, under the channel's policy of this moment. */
export async function answerSchedule(
  { core, platform, signal }: Desk,
  job: ScheduleJob,
  turn: Turn,
): Promise<RunOutcome> {
  const cannotRun = (cause: string): RunOutcome => ({ ...plainOutcome(failure(cause)), lasting: true });
  const schedule = await core.schedules.active(job.schedule._id);
  if (!schedule) return cannotRun("It was removed or paused.");

  try {
    await core.turns.update(turn, { channel: await platform.channel(turn.channel.id) });
  } catch (error) {
    if (error instanceof PlaceGoneError) return cannotRun(error.message);
    throw error;
  }
  const policy = admit(core.access, turn);
  if ("refusal" in policy) return cannotRun(policy.refusal);

  const replayOnly = schedule.kind === "watch";
  if (replayOnly) {
    const match = await matchFor(core, await recallFor(core, policy), turn.question, policy);
    if (!match) return cannotRun("Its verified answer was withdrawn, or is not allowed here.");
    if (match.obstacle)
      return cannotRun(`I cannot replay it: ${match.obstacle}. Ask it again, and approve the new answer.`);
  }
  const question = { id: turn._id, platform: turn.platform, text: turn.question, policy, replayOnly };
  return answer(core, { ...question, conversation: NEW_CONVERSATION }, { signal });
}

export async function concludeRun(
  { schedules }: Core,
  job: ScheduleJob,
  { reply, lasting = false }: RunOutcome,
): Promise<Verdict> {
  const schedule = await schedules.active(job.schedule._id);
  if (schedule) return verdictOf(schedule, reply, lasting, new Date());
  return { reply, run: { schedule: job.schedule._id, silent: true, changes: {} } };
}

/** An alert that nobody saw leaves `seen` as it was, so the next run raises it again. */
export async function settleRun(
  { schedules }: Core,
  { schedule, changes }: RunRecord,
  undelivered: unknown,
): Promise<void> {
  if (!undelivered) return schedules.change(schedule, changes);
  const failures = ((await schedules.active(schedule))?.failures ?? 0) + 1;
  const isHopeless = undelivered instanceof PlaceGoneError || failures >= MAX_FAILURES;
  const paused = isHopeless ? "I cannot post in this channel" : changes.paused;
  return schedules.change(schedule, {
    failures,
    paused,
    last: { at: new Date(), outcome: "could not post" },
  });
}
