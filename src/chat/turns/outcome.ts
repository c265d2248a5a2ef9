import type { Tokens } from "../../agent/loop.js";
import type { Lesson } from "../../memory/entry.js";
import type { Obstacle } from "../../memory/obstacle.js";
import type { AttachedList } from "../../tools/attached-list.js";
import type { Policy } from "../access/policy.js";
import { failure, type Reply } from "../port/reply.js";
import type { Conversation, PastTurn } from "./history.js";

export interface Question {
  /** The turn's id. */
  id: string;
  platform: string;
  text: string;
  policy: Policy;
  conversation: Conversation;
  /** Whose queries these count as: a `userKey`, or one name for all schedules. It never reaches the model. */
  asker?: string | undefined;
  /** The lists that came with the question. */
  lists?: AttachedList[] | undefined;
  /** Fails rather than ask the model. */
  replayOnly?: boolean;
  /** The titles of an answer that the asker says was not what they meant. The question then goes to the model. */
  misread?: string[] | undefined;
}

/** A schedule that the model offered to set up. Nothing runs until the asker confirms it. */
export interface Proposal {
  when: string;
  question: string;
  /** Only a watch has one. */
  condition?: string | undefined;
  /** What confirming it would do, in the reader's words. */
  summary: string;
}

/** How a turn ended. It is stored with the turn. */
export interface Outcome {
  reply: Reply;
  /** "none": refused, answered with help, or failed before any way to answer began. */
  source: "model" | "memory" | "metric" | "none";
  /** Each query that ran. `input` is JSON text, and `rows` is absent if it failed. */
  queries: { input: string; rows?: number | undefined }[];
  modelCalls: number;
  tokens: Tokens;
  past?: PastTurn | undefined;
  /** The scope that the asker writes to. */
  scope?: string | undefined;
  /** What a vote would save. */
  lesson?: Lesson | undefined;
  /** The words of the question that a thumbs-up would let vary. */
  varies?: string[] | undefined;
  /** Why it could not be replayed today, although that may pass. */
  misfit?: Obstacle | undefined;
  /** The turn whose question this answer may correct. */
  opening?: string | undefined;
  /** The example that was replayed, and whether a thumbs-up here vouches for it. */
  replayed?: { id: string; isOwn: boolean } | undefined;
  /** Set where the data spoils a figure: a replay that is in doubt, or a metric that is withheld. */
  isUnsure?: true | undefined;
  /** Set on a failure that is no fault of the question: an outage, or a spent budget. */
  passing?: true | undefined;
  proposal?: Proposal | undefined;
  /** The words that sent it to the model, which then only asked for these metrics. */
  unknownWords?: { words: string[]; metrics: string[] } | undefined;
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

export function failedOutcome(cause: string): Outcome {
  return plainOutcome(failure(cause));
}
