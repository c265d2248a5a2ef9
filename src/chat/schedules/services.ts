import type { AnsweringServices } from "../answering/services.js";
import type { Turns } from "../turns/turns.js";
import type { Schedules } from "./schedules.js";

export interface ScheduleServices extends AnsweringServices {
  turns: Turns;
  schedules: Schedules;
}
