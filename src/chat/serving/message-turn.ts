import { admit, userKey } from "../access/policy.js";
import { answer } from "../answering/answer.js";
import { patiently } from "../answering/patience.js";
import { failure, type Reply } from "../port/reply.js";
import { type Conversation, NEW_CONVERSATION } from "../turns/history.js";
import { type Outcome, plainOutcome } from "../turns/outcome.js";
import type { Turn } from "../turns/turns.js";
import type { Desk, MessageJob } from "./turn-job.js";

/** In a place without threads, a longer pause than this starts a new conversation. */
const STREAM_MEMORY_MS = 30 * 60_000;

/** Answers a person's message, if the policy and their rate limit allow. */
export async function answerMessage(
  desk: Desk,
  job: MessageJob,
  turn: Turn,
  onProgress: (reply: Reply) => void,
): Promise<Outcome> {
  const { services, signal } = desk;
  const policy = admit(services.access, turn);
  if ("refusal" in policy) return plainOutcome(failure(policy.refusal));

  const [admitted, conversation] = await patiently(
    () =>
      Promise.all([
        services.quotas.admits(userKey(turn), turn._id, job.sentAt),
        conversationOf(desk, job, turn),
      ]),
    desk,
  );
  if (!admitted) {
    const limit = services.access.limits.questionsPerMinute;
    return plainOutcome(
      failure(`You have reached the rate limit of ${limit} questions a minute; please ask again shortly.`),
    );
  }
  const question = { id: turn._id, platform: turn.platform, text: turn.question, policy, conversation };
  return answer(services, question, { signal, onProgress });
}

async function conversationOf(
  desk: Desk,
  { message, solo, quoted, lane }: MessageJob,
  turn: Turn,
): Promise<Conversation> {
  const quotesUnknown = message.repliesTo !== undefined && !quoted;
  if (message.position === "opens" && !quoted) return { ...NEW_CONVERSATION, hasUnread: quotesUnknown };

  const isStream = message.position === "stream" && !quoted;
  // With no model nothing can be a follow-up, and a stream offers no new thread to replay in.
  if (isStream && !desk.services.model) return { ...NEW_CONVERSATION, hasUnread: quotesUnknown };
  const past = await desk.services.turns.before(
    turn,
    isStream ? new Date(message.sentAt - STREAM_MEMORY_MS) : undefined,
  );
  if (message.position !== "inside" || solo) return { past, overheard: [], hasUnread: quotesUnknown };

  const earlier = await desk.platform.earlierMessages(message);
  if (earlier.length > 0)
    await desk.threads.hear(
      lane,
      earlier.map(({ userId }) => userId),
      { complete: true },
    );
  const asked = new Set(past.map(({ exchange }) => exchange.question));
  const overheard = earlier.map(({ text }) => text).filter((text) => text.trim() && !asked.has(text));
  return { past, overheard, hasUnread: earlier.length === 0 && past.length === 0 };
}
