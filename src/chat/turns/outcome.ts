import type { Tokens } from "../../agent/loop.js";
import type { Lesson } from "../../memory/entry.js";
import type { AttachedList } from "../../tools/attached-list.js";
import type { Policy } from "../access/policy.js";
import type { Reply } from "../port/reply.js";
import type { Conversation, PastTurn } from "./history.js";

export interface Question {
  /** The turn's id. */
  id: string;
  platform: string;
  text: string;
  policy: Policy;
  conversation: Conversation;
  /** The asker's `userKey`. It never reaches the model. */
  asker?: string | undefined;
  /** The lists that came with the question. */
  lists?: AttachedList[] | undefined;
  /** What came with it and was not read, as sentences for the reader and the model. */
  unread?: string[] | undefined;
  /** Fails rather than ask the model. */
  replayOnly?: boolean;
}

/** How a turn ended. It is stored with the turn. */
export interface Outcome {
  reply: Reply;
  /** "none": refused, or answered with help. */
  source: "model" | "memory" | "none";
  /** Each query that ran. `input` is JSON text, and `rows` is absent if it failed. */
  queries: { input: string; rows?: number | undefined }[];
  modelCalls: number;
  tokens: Tokens;
  past?: PastTurn | undefined;
  /** What a thumbs-up would save. */
  lesson?: Lesson | undefined;
  /** The example that was replayed, and whether it is in the scope that this channel writes to. */
  replayed?: { id: string; isOwn: boolean } | undefined;
  /** The notes that the model proposed. */
  notes: { id: string; text: string }[];
}

export function plainOutcome(reply: Reply): Outcome {
  return {
    reply,
    source: "none",
    queries: [],
    modelCalls: 0,
    tokens: { input: 0, cached: 0, output: 0 },
    notes: [],
  };
}
