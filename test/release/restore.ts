import { readFileSync } from "node:fs";
import { BSON } from "mongodb";
import { vi } from "vitest";

/** What e7f47f7 stored for a bot on the loopback Slack and the default orders, stopped in the middle of a turn. */
export const RELEASED_STATE = BSON.EJSON.parse(
  readFileSync(new URL("format-1-state.json", import.meta.url), "utf8"),
);

export async function restoreRelease(state) {
  for (const [name, { indexes, documents }] of Object.entries<any>(RELEASED_STATE)) {
    if (indexes.length > 0) await state.collection(name).createIndexes(indexes);
    if (documents.length > 0) await state.collection(name).insertMany(documents);
  }
}

/** Gives a loopback Slack the questions and replies of the stored turns, under their own ids. */
export function restoreMessages(slack) {
  const put = (id, thread, user, text) => {
    const [channel, ts] = id.split(":");
    vi.spyOn(slack, "tick").mockReturnValueOnce(ts);
    slack.store(channel, thread?.split(":")[1], { user, text }, { text, pings: [], links: [] });
  };
  for (const { posted, user, question, run } of RELEASED_STATE.turns.documents) {
    if (run) continue;
    put(posted.thread.id, undefined, user.id, question);
    put(posted.ids[0], posted.thread.id, slack.mango, "An earlier reply");
  }
}
