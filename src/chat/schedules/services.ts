import type { Policy } from "../access/policy.js";
import type { AnsweringServices } from "../answering/services.js";
import { NEW_CONVERSATION } from "../turns/history.js";
import type { Question } from "../turns/outcome.js";
import type { Turns } from "../turns/turns.js";
import type { Schedules } from "./schedules.js";

export interface ScheduleServices extends AnsweringServices {
  turns: Turns;
  schedules: Schedules;
}

/** All schedules queue for the database as one person, so that many which fall due together crowd nobody out. */
const ALL_SCHEDULES = "schedules";

/** A schedule's question, as the turn `id` asks it. */
export function questionOf(
  { platform, question }: { platform: string; question: string },
  policy: Policy,
  id: string,
): Question {
  return {
    id,
    platform,
    text: question,
    policy: { ...policy, canSchedule: false },
    conversation: NEW_CONVERSATION,
    asker: ALL_SCHEDULES,
  };
}

/** One look at a watch's question. */
export interface Watching {
  services: ScheduleServices;
  question: Question;
  signal: AbortSignal;
}
