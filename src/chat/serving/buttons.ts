import type { Access } from "../access/access.js";
import type { Action, Reply } from "../port/reply.js";
import { withVoteNotices } from "../teaching/votes.js";
import type { Turn } from "../turns/turns.js";
import type { Desk } from "./services.js";

const EDITED =
  "The question was edited after I read it, so this answer cannot be approved. Ask again for the new wording.";

/** A turn's reply as a platform shows it. */
export function withButtons(reply: Reply, turn: Turn, { showQuery }: Access): Reply {
  const isAnswer =
    reply.status === "answered" && turn.outcome !== undefined && turn.outcome.source !== "none";
  const offered = {
    stop: reply.status === "working",
    query: reply.status !== "working" && showQuery !== "inline" && reply.tables.some(({ query }) => query),
    csv: isAnswer && (turn.wholeTables ?? []).length > 0,
    up: isAnswer && !turn.edited,
    down: isAnswer,
  };
  const own = (["stop", "query", "csv", "up", "down"] as const)
    .filter((kind) => offered[kind])
    .map((kind): Action => ({ kind, turn: turn._id }));
  return {
    ...reply,
    notices: [
      ...reply.notices,
      ...(isAnswer && turn.edited ? [EDITED] : []),
      ...(turn.confirmed ? [turn.confirmed] : []),
    ],
    actions: [...(reply.actions ?? []), ...own],
    ...(showQuery === "inline" && { showQuery }),
  };
}

/** Shows a delivered reply again. By default it reads as the stored turn says. */
export async function redraw({ services, platform }: Desk, turn: Turn, changed?: Reply): Promise<void> {
  if (!turn.posted || !turn.outcome) return;
  const reply = changed ?? withVoteNotices(turn.outcome, turn.taught, turn.offers);
  const posted = await platform.edit(turn.posted, withButtons(reply, turn, services.access));
  if (posted.ids.join() !== turn.posted.ids.join()) await services.turns.update(turn, { posted });
}
