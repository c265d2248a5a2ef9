import { readFileSync } from "node:fs";
import { BSON } from "mongodb";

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
