import { hashOf } from "../../base/hash.js";
import { withMembership } from "../access/members.js";
import { causeOf } from "../answering/cause.js";
import { PlaceGoneError, type Platform, POST_KEY_LENGTH, TokenRefusedError } from "../port/platform.js";
import { replyOf } from "../port/reply.js";
import type { TurnKind } from "../turns/kind.js";
import { failedOutcome, type Outcome } from "../turns/outcome.js";
import type { RunRecord } from "../turns/run-record.js";
import type { Turn } from "../turns/turns.js";
import { runReport } from "./report.js";
import type { Schedule } from "./schedules.js";
import { questionOf, type ScheduleServices } from "./services.js";
import { concluded, type Finding, headed, retryTime, type Run, withoutRows } from "./verdict.js";
import { runWatch } from "./watching.js";

interface Posting {
  services: ScheduleServices;
  platform: Platform;
}

/** One run of a schedule: its question, asked as its owner under their policy of this moment. */
export function scheduledTurn(posting: Posting, id: string): TurnKind {
  const { services } = posting;
  let begun: Schedule | undefined;
  let found: Finding | undefined;
  const keepFinding = (run: Run): Outcome => {
    found = run.finding;
    return run.outcome;
  };

  return {
    isBackground: true,
    async prepare(turn) {
      begun = await services.schedules.active(id);
      const obstacle = begun
        ? await lookUp(posting, turn)
        : blocked("It was removed or paused.", "it is gone");
      return obstacle && keepFinding(obstacle);
    },
    refuse: (reason) => keepFinding(blocked(reason, "it can no longer run here")),
    async answer(turn, policy, { signal }) {
      const schedule = begun as Schedule;
      const question = questionOf(schedule, policy, turn._id);
      const running =
        schedule.kind === "watch"
          ? runWatch({ services, question, signal }, schedule)
          : runReport(services, schedule, question, signal);
      return keepFinding(await running);
    },
    async conclude(_turn, outcome) {
      const schedule = await services.schedules.active(id);
      const nothing = { schedule: id, silent: true, changes: {} };
      const isOvertaken = !schedule || (begun && begun.revision !== schedule.revision);
      if (isOvertaken) return { outcome: withoutRows(outcome), run: nothing };
      // There is no finding if the run threw.
      const finding = found ?? { kind: outcome.passing ? "outage" : "failed" };
      const ending = concluded(schedule, { outcome, finding }, new Date());
      if (!ending.run.silent) return ending;
      // With no post to wait for, what it saw goes straight to the schedule, and is not kept with every turn.
      await services.schedules.record(ending.run);
      return { ...ending, run: nothing };
    },
    async settle(turn, undelivered) {
      if (turn.run && undelivered) await settleUndelivered(posting, turn.run, undelivered);
      else if (turn.run && Object.keys(turn.run.changes).length > 0)
        await services.schedules.record(turn.run);
    },
  };
}

/** Brings the turn's channel and owner up to date, or says why it cannot run. */
async function lookUp({ services, platform }: Posting, turn: Turn): Promise<Run | undefined> {
  let channel, user;
  try {
    channel = await platform.channel(turn.channel.id);
    user = await platform.person(turn.user.id, channel);
    user &&= await withMembership(services.access, platform, user);
  } catch (error) {
    if (error instanceof TokenRefusedError) throw error;
    if (error instanceof PlaceGoneError) return blocked(error.message, "I cannot post in its channel");
    return { outcome: failedOutcome(causeOf(error, services.logger)), finding: { kind: "outage" } };
  }
  if (!user)
    return blocked("A teacher who resumes it becomes its owner.", "its owner's account is deactivated");
  await services.turns.update(turn, { channel, user });
  return undefined;
}

function blocked(cause: string, reason: string): Run {
  return { outcome: failedOutcome(cause), finding: { kind: "blocked", reason } };
}

/** What the run found is not recorded, so the next one raises an alert that nobody saw again. */
async function settleUndelivered(posting: Posting, run: RunRecord, error: unknown): Promise<void> {
  const { schedules } = posting.services;
  const schedule = await schedules.active(run.schedule);
  if (!schedule || schedule.revision !== (run.revision ?? 0)) return;
  const last = { at: new Date(), outcome: "could not post" };
  const { _id } = schedule;

  if (error instanceof PlaceGoneError) {
    const remedy = `If I am let back in, use \`/mango resume ${_id}\` there.`;
    await tellOwner(
      posting,
      schedule,
      "Paused",
      `I paused \`${_id}\` because I cannot post in its channel. ${remedy}`,
    );
    return schedules.record({
      ...run,
      retryAt: undefined,
      changes: { paused: "I cannot post in its channel", last },
    });
  }
  // A post is given up only after it has failed for many minutes, so this outage has already lasted.
  const advice = `I could not post \`${_id}\` in its channel. It stays on, and I will keep trying without further notice.`;
  const isOutageTold = schedule.isOutageTold || (await tellOwner(posting, schedule, "Delayed", advice));
  const outages = (schedule.outages ?? 0) + 1;
  return schedules.record({
    ...run,
    changes: { outages, isOutageTold, last },
    retryAt: retryTime(outages, last.at),
  });
}

/** Sends a DM, and returns whether it arrived. */
async function tellOwner(
  { services, platform }: Posting,
  schedule: Schedule,
  heading: string,
  text: string,
): Promise<boolean> {
  const { _id, revision, owner, question } = schedule;
  try {
    await platform.tell(
      owner.id,
      headed(replyOf({ text }), heading, question),
      hashOf([_id, revision], POST_KEY_LENGTH),
    );
    return true;
  } catch (error) {
    services.logger.warn({ err: error, schedule: _id }, "Could not tell a schedule's owner");
    return false;
  }
}
