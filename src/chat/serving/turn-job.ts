import type { Filter } from "mongodb";
import { hashOf } from "../../base/hash.js";
import { type Message, POST_KEY_LENGTH } from "../port/platform.js";
import type { Schedule } from "../schedules/schedules.js";
import { threadKey } from "../turns/threads.js";
import type { Arrival, Turn } from "../turns/turns.js";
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
  const { id, platform, sentAt, message, quoted } = job;
  const before = { _id: { $ne: id }, askedAt: { $lte: new Date(sentAt) } };
  if (isOutsideThread(job)) {
    const askedAt = { ...before.askedAt, $gte: new Date(sentAt - RECENT_MS) };
    return { ...before, askedAt, platform, "channel.id": message.channel.id, "run.silent": { $ne: true } };
  }
  return message.position === "opens" && !quoted
    ? undefined
    : { ...before, conversation: conversationOf(job) };
}
