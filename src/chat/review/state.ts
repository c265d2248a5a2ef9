import { type Entry, type Example, isVerified, thumbsUp } from "../../memory/entry.js";
import { type Obstacle, obstacleText } from "../../memory/obstacle.js";
import { unlessDown } from "../../memory/probes.js";
import { checkBefore } from "../../memory/replay/check.js";
import { doubtAhead, isWarned } from "../../memory/replay/doubts.js";
import { isRedefined } from "../answering/ways.js";
import type { Known } from "../teaching/services.js";

/** Whether an example replays now. With an obstacle, it does not. */
export interface ReplayState {
  obstacle?: Obstacle | undefined;
  /** Why it replays without the badge, if it does. */
  unbadged?: "redefined" | "warned" | undefined;
}

export const UNBADGED = {
  redefined: "a definition that it rests on has changed",
  warned: "it draws a warning",
};

export async function replayStateOf(example: Example, { recall, inspector }: Known): Promise<ReplayState> {
  const checked = await unlessDown(checkBefore(example, recall, inspector));
  if (!checked) return { obstacle: { code: "refused", detail: "its database cannot be reached right now" } };
  if (!checked.fit) return checked;
  const obstacle = await unlessDown(doubtAhead(example, checked.fit, inspector));
  return {
    obstacle,
    unbadged: isRedefined(example, checked.fit) ? "redefined" : isWarned(example) ? "warned" : undefined,
  };
}

/** An entry's state in two or three words, and whether it replays. */
export async function stateOf(entry: Entry, known: Known): Promise<{ name: string; replays: string }> {
  const isApproved = thumbsUp(entry).length > 0;
  const own = isVerified(entry)
    ? "verified"
    : entry.votes.length === 0
      ? "unverified"
      : isApproved
        ? "withdrawn"
        : "rejected";
  if (entry.kind === "note") return { name: `${own} note`, replays: "" };
  if (entry.votes.length === 0) return { name: "unverified example", replays: "does not replay" };

  const state = await replayStateOf(entry, known);
  const code = state.obstacle?.code;
  const name =
    isApproved && (code === "withdrawn" || code === "replaced" || code === "disputed") ? code : own;
  const replays = state.unbadged ? `replays without its badge, since ${UNBADGED[state.unbadged]}` : "replays";
  return {
    name: `${name} example`,
    replays: state.obstacle ? `does not replay: ${obstacleText(state.obstacle)}` : replays,
  };
}
