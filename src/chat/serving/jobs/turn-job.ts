import type { Filter } from "mongodb";
import { hashOf } from "../../../base/hash.js";
import { type Click, type Message, POST_KEY_LENGTH } from "../../port/platform.js";
import type { Schedule } from "../../schedules/schedules.js";
import { threadKey } from "../../turns/threads.js";
import type { Arrival, Turn } from "../../turns/turns.js";
import type { Job } from "./queue.js";

/** A turn's id is also the key of its post. */
const ID_LENGTH = POST_KEY_LENGTH;
/** Outside threads, older messages than this are no longer part of the conversation. */
const RECENT_MS = 30 * 60_000;

export interface MessageJob extends Job {
  message: Message;
  /** Whether its thread is between the asker and Mango alone. */
  solo: boolean;
  /** The conversation of the reply that it quotes, if it quotes one of Mango's. */
  quoted?: string | undefined;
  /** Set if it is over the rate limit, and gets this for a reply. */
  refusal?: string;
  /** Set if a button asked it. Its conversation ends with the turns asked `until` then. */
  button?: { until: number; misread?: string[] };
}

export interface ScheduleJob extends Job {
  schedule: Pick<Schedule, "_id" | "channel" | "owner" | "question">;
}

export type TurnJob = MessageJob | ScheduleJob;

export function messageTurnId(platform: string, messageId: string): string {
  return hashOf([platform, messageId], ID_LENGTH);
}

export function messageJob(platform: string, message: Message, solo: boolean, quoted?: string): MessageJob {
  const { id, channel, sentAt } = message;
  const job = { id: messageTurnId(platform, id), platform, sentAt, message, solo, quoted };
  // In a DM any message may follow up on the one before, in a thread or not.
  return { ...job, lane: channel.kind === "dm" ? threadKey(platform, channel) : conversationOf(job) };
}

/** The question that a button under a turn's reply asks. Undefined if the click is not on such a reply. */
export function buttonJob(
  platform: string,
  { id, action, channel, user, sentAt }: Click,
  turn: Turn | undefined,
): MessageJob | undefined {
  if (!turn?.posted || !turn.outcome || turn.platform !== platform || turn.channel.id !== channel.id)
    return undefined;
  const text = action.kind === "ask" ? action.text : turn.question;
  const { thread } = turn.posted;
  const message: Message = {
    id: `click ${id}`,
    thread,
    channel,
    user,
    text,
    sentAt,
    addressed: true,
    position: "inside",
  };
  const misread = turn.outcome.reply.tables.flatMap(({ title }) => title ?? []);
  // The answer that was not meant is left out, so that the model's own can be approved for these words.
  const button = action.kind === "ask" ? { until: +turn.askedAt } : { until: +turn.askedAt - 1, misread };
  return { ...messageJob(platform, message, true, turn.conversation), button };
}

/** Every replica makes the same job for the same due time. */
export function scheduleJob({ _id, platform, channel, owner, question, nextRunAt }: Schedule): ScheduleJob {
  const id = hashOf([_id, nextRunAt], ID_LENGTH);
  return {
    id,
    platform,
    lane: `schedule:${_id}`,
    sentAt: Date.now(),
    schedule: { _id, channel, owner, question },
  };
}

export function arrivalOf(job: TurnJob): Arrival {
  const common = { _id: job.id, platform: job.platform, askedAt: new Date(job.sentAt) };
  if ("schedule" in job) {
    const { channel, owner, question } = job.schedule;
    return { ...common, channel, user: owner, question };
  }
  const { channel, user, text } = job.message;
  return { ...common, channel, user, question: text, conversation: conversationOf(job) };
}

export function conversationOf({ platform, message, quoted }: Omit<MessageJob, "lane">): string {
  return quoted ?? threadKey(platform, message.thread);
}

/** Whether the message is in a DM or a voice chat, and neither in a thread nor a reply to Mango. */
export function isOutsideThread({ message: { position, channel }, quoted }: MessageJob): boolean {
  return !quoted && (position === "stream" || (position === "opens" && channel.kind === "dm"));
}

/** Selects the turns that a message may follow up on. Undefined if it starts a conversation. */
export function earlierTurns(job: MessageJob): Filter<Turn> | undefined {
  const { id, platform, sentAt, message, quoted, button } = job;
  const before = { _id: { $ne: id }, askedAt: { $lte: new Date(button?.until ?? sentAt) } };
  if (isOutsideThread(job)) {
    const askedAt = { ...before.askedAt, $gte: new Date(sentAt - RECENT_MS) };
    return { ...before, askedAt, platform, "channel.id": message.channel.id, "run.silent": { $ne: true } };
  }
  return message.position === "opens" && !quoted
    ? undefined
    : { ...before, conversation: conversationOf(job) };
}
