import { isDeepStrictEqual } from "node:util";
import { userKey } from "../access/policy.js";
import { answer } from "../answering/answer.js";
import { patiently } from "../answering/patience.js";
import type { TurnKind } from "../turns/kind.js";
import { failedOutcome } from "../turns/outcome.js";
import { contextOf } from "./context.js";
import type { MessageJob } from "./jobs/turn-job.js";
import { lookedUp } from "./look-up.js";
import type { Desk } from "./services.js";

/** The turn of a person's message. */
export function messageTurn(desk: Desk, job: MessageJob): TurnKind {
  const { services } = desk;
  return {
    async prepare(turn) {
      if (job.refusal) return failedOutcome(job.refusal);
      const origin = await lookedUp(desk, turn);
      if (!isDeepStrictEqual(origin.user, turn.user))
        await patiently(() => services.turns.update(turn, origin), desk);
      return undefined;
    },

    async answer(turn, policy, hooks) {
      const { text, conversation, lists, record } = await contextOf(desk, job, hooks.signal);
      if (Object.keys(record).length > 0) await patiently(() => services.turns.update(turn, record), hooks);
      const question = { id: turn._id, platform: turn.platform, asker: userKey(turn), text, policy };
      const { misread } = job.button ?? {};
      // A button is about its own reply, whatever else was said around it.
      const heard =
        job.button && !misread ? { ...conversation, remarks: [], hasUnread: false } : conversation;
      const outcome = await answer(services, { ...question, conversation: heard, lists, misread }, hooks);
      const notices = [...outcome.reply.notices, ...(conversation.unread ?? [])];
      return { ...outcome, reply: { ...outcome.reply, notices } };
    },
  };
}
