import { userKey } from "../access/policy.js";
import { answer } from "../answering/answer.js";
import { patiently } from "../answering/patience.js";
import { TokenRefusedError } from "../port/platform.js";
import type { TurnKind } from "../turns/kind.js";
import { failedOutcome } from "../turns/outcome.js";
import type { Turn } from "../turns/turns.js";
import { contextOf } from "./context.js";
import type { Desk } from "./services.js";
import type { MessageJob } from "./turn-job.js";

/** The turn of a person's message. */
export function messageTurn(desk: Desk, job: MessageJob): TurnKind {
  const { services } = desk;
  return {
    async prepare(turn) {
      if (job.refusal) return failedOutcome(job.refusal);
      if (turn.user.unknown) await lookUpAgain(desk, turn);
      return undefined;
    },

    async answer(turn, policy, hooks) {
      const { text, conversation, lists, record } = await contextOf(desk, job, hooks.signal);
      if (Object.keys(record).length > 0) await patiently(() => services.turns.update(turn, record), hooks);
      const question = { id: turn._id, platform: turn.platform, asker: userKey(turn), text, policy };
      const outcome = await answer(services, { ...question, conversation, lists }, hooks);
      const notices = [...outcome.reply.notices, ...(conversation.unread ?? [])];
      return { ...outcome, reply: { ...outcome.reply, notices } };
    },
  };
}

/**
 * The first look-up had one second, and when it failed the channel may have been a guess too.
 * Someone who is still unknown after this one is refused.
 */
async function lookUpAgain({ services, platform }: Desk, turn: Turn): Promise<void> {
  const unlessToken = (error: unknown): undefined => {
    if (error instanceof TokenRefusedError) throw error;
  };
  const channel = (await platform.channel(turn.channel.id).catch(unlessToken)) ?? turn.channel;
  const user = await platform.person(turn.user.id, channel).catch(unlessToken);
  if (user) await services.turns.update(turn, { user, channel });
}
