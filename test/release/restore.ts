import { readFileSync } from "node:fs";
import { BSON } from "mongodb";
import { vi } from "vitest";

const stateIn = (file) => BSON.EJSON.parse(readFileSync(new URL(file, import.meta.url), "utf8"));

/** What e7f47f7 stored for a bot on the loopback Slack and the default orders, stopped in the middle of a turn. */
export const FORMAT_1 = stateIn("format-1-state.json");
/** What 2685c0e stored for a like bot, under `format-2-definitions.yml`. */
export const FORMAT_2 = stateIn("format-2-state.json");

export const idsOf = (documents) => documents.map(({ _id }) => _id);
export const entriesIn = (text) =>
  text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

export async function restoreRelease(state, released) {
  for (const [name, { indexes, documents }] of Object.entries<any>(released)) {
    if (indexes.length > 0) await state.collection(name).createIndexes(indexes);
    if (documents.length > 0) await state.collection(name).insertMany(documents);
  }
}

/** Gives a loopback Slack the questions and replies of the stored turns, under their own ids. */
export function restoreMessages(slack, released) {
  const put = (id, thread, user, text) => {
    const [channel, ts] = id.split(":");
    vi.spyOn(slack, "tick").mockReturnValueOnce(ts);
    slack.store(channel, thread?.split(":")[1], { user, text }, { text, pings: [], links: [] });
  };
  for (const { posted, user, question, run } of released.turns.documents) {
    if (run || !posted) continue;
    put(posted.thread.id, undefined, user.id, question);
    put(posted.ids[0], posted.thread.id, slack.mango, "An earlier reply");
  }
}
