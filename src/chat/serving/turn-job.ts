import { hashOf } from "../../base/hash.js";
import type { Message, Platform } from "../port/platform.js";
import type { Schedule } from "../schedules/schedules.js";
import type { Arrival, Turn } from "../turns/turns.js";
import type { Job } from "./queue.js";
import type { ServingServices } from "./services.js";
import { threadKey, type Threads } from "../turns/threads.js";

/** A turn's id is also the key of its post, which a platform limits to 25 characters. */
const ID_LENGTH = 24;

export interface MessageJob extends Job {
  message: Message;
  /** Whether its thread is between the asker and Mango alone. */
  solo: boolean;
  /** The conversation of the reply that it quotes, if it quotes one of Mango's. */
  quoted?: string | undefined;
}

export interface ScheduleJob extends Job {
  schedule: Pick<Schedule, "_id" | "channel" | "owner" | "question">;
}

export type TurnJob = MessageJob | ScheduleJob;

/** What turns on one platform are run with. */
export interface Desk {
  services: ServingServices;
  platform: Platform;
  threads: Threads;
  /** Runs the work when fewer than `concurrentTurns` are being answered. */
  whenFree<Result>(work: () => Promise<Result>): Promise<Result>;
  /** Aborts when the process gives up its turns to another. */
  signal: AbortSignal;
  onFinished(turn: Turn): void;
}

export function messageTurnId(platform: string, message: Message): string {
  return hashOf([platform, message.id], ID_LENGTH);
}

export function messageJob(platform: string, message: Message, solo: boolean, quoted?: string): MessageJob {
  const lane = quoted ?? threadKey(platform, message.thread);
  return {
    id: messageTurnId(platform, message),
    platform,
    lane,
    sentAt: message.sentAt,
    message,
    solo,
    quoted,
  };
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
  return { ...common, channel, user, question: text, conversation: job.lane };
}
