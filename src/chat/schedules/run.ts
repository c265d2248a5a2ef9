import { admit } from "../access/policy.js";
import { answer } from "../answering/answer.js";
import { matchFor } from "../answering/replay.js";
import { recallFor } from "../answering/services.js";
import { PlaceGoneError, type Platform } from "../port/platform.js";
import { failure } from "../port/reply.js";
import { NEW_CONVERSATION } from "../turns/history.js";
import type { TurnKind } from "../turns/kind.js";
import { type Outcome, plainOutcome } from "../turns/outcome.js";
import type { RunRecord } from "../turns/run-record.js";
import type { Turn } from "../turns/turns.js";
import type { ScheduleServices } from "./services.js";
import { MAX_FAILURES, type Verdict, verdictOf } from "./verdict.js";

/** A run that cannot succeed until a person changes something. */
type RunOutcome = Outcome & { lasting?: boolean };

/** Asks a schedule's question as its owner, under the channel's policy of this moment. */
export async function answerSchedule(
  { services, platform, signal }: { services: ScheduleServices; platform: Platform; signal: AbortSignal },
  id: string,
  turn: Turn,
): Promise<RunOutcome> {
  const cannotRun = (cause: string): RunOutcome => ({ ...plainOutcome(failure(cause)), lasting: true });
  const schedule = await services.schedules.active(id);
  if (!schedule) return cannotRun("It was removed or paused.");

  try {
    await services.turns.update(turn, { channel: await platform.channel(turn.channel.id) });
  } catch (error) {
    if (error instanceof PlaceGoneError) return cannotRun(error.message);
    throw error;
  }
  const policy = admit(services.access, turn);
  if ("refusal" in policy) return cannotRun(policy.refusal);

  const replayOnly = schedule.kind === "watch";
  if (replayOnly) {
    const match = await matchFor(services, await recallFor(services, policy), turn.question, policy);
    if (!match) return cannotRun("Its verified answer was withdrawn, or is not allowed here.");
    if (match.obstacle)
      return cannotRun(`I cannot replay it: ${match.obstacle}. Ask it again, and approve the new answer.`);
  }
  const question = { id: turn._id, platform: turn.platform, text: turn.question, policy, replayOnly };
  return answer(services, { ...question, conversation: NEW_CONVERSATION }, { signal });
}

export async function concludeRun(
  { schedules }: ScheduleServices,
  id: string,
  { reply, lasting = false }: RunOutcome,
): Promise<Verdict> {
  const schedule = await schedules.active(id);
  if (schedule) return verdictOf(schedule, reply, lasting, new Date());
  return { reply, run: { schedule: id, silent: true, changes: {} } };
}

/** An alert that nobody saw leaves `seen` as it was, so the next run raises it again. */
export async function settleRun(
  { schedules }: ScheduleServices,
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

export function scheduledTurn(
  desk: { services: ScheduleServices; platform: Platform },
  id: string,
): TurnKind {
  return {
    isBackground: true,
    refuse: (reason): RunOutcome => ({ ...plainOutcome(failure(reason)), lasting: true }),
    answer: (turn, _policy, { signal }) => answerSchedule({ ...desk, signal }, id, turn),
    async conclude(_turn, outcome) {
      const { reply, run } = await concludeRun(desk.services, id, outcome);
      return { outcome: { ...outcome, reply }, run };
    },
    settle: async ({ run }, undelivered) => run && settleRun(desk.services, run, undelivered),
  };
}
