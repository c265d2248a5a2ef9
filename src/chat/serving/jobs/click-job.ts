import { hashOf } from "../../../base/hash.js";
import { type Click, POST_KEY_LENGTH, type Thread } from "../../port/platform.js";
import type { Job } from "./queue.js";

export interface ClickJob extends Job {
  /** A typed word that stands for a button, such as "csv", has no address and is answered in its thread. */
  click: Click | (Omit<Click, "address"> & { thread: Thread });
}

export function clickJob(platform: string, click: ClickJob["click"]): ClickJob {
  const { user, action, sentAt } = click;
  // A person's votes on one answer need an order between them. A slow one must not hold up their CSV.
  const group = action.kind === "up" || action.kind === "down" ? "vote" : action.kind;
  const lane = ["click", platform, user.id, group, "turn" in action ? action.turn : ""].join(" ");
  return { id: hashOf([platform, "click", click.id], POST_KEY_LENGTH), platform, lane, sentAt, click };
}
