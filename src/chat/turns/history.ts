import type { Exchange } from "../../agent/prompt.js";
import type { ToolCall } from "../../tools/batches.js";
import { identityOf } from "../../tools/context.js";
import type { ToolResult } from "../../tools/result.js";
import type { Policy } from "../access/policy.js";
import type { Remark } from "../port/platform.js";

const HISTORY_CHARS = 24_000;
const RESULT_CHARS = 2_000;
const ANSWER_CHARS = 4_000;
const INPUT_CHARS = 8_000;
const CALLS_KEPT = 6;

/** What a turn leaves for the later turns of its thread. */
export interface PastTurn {
  exchange: Exchange;
  failed: boolean;
  /** The `identityOf` of what it was allowed to see. */
  policy: string;
  /** The URLs that people had typed or searches had returned. */
  urls: string[];
  /** The turn's id, if its question was answered as if nothing had come before it. */
  opens?: string | undefined;
  /** The id of the example that answered it as a pattern, if one did. */
  pattern?: string | undefined;
  /** Whether the reply asked a question back, so that the next message answers it. */
  clarifies?: boolean | undefined;
}

/** What came before a question. */
export interface Conversation {
  past: PastTurn[];
  /** What was said around the question, oldest first. */
  remarks?: Remark[] | undefined;
  /** Sentences that name the files and links which were not read. */
  unread?: string[] | undefined;
  /** Whether all of this is only the recent messages of a DM or, with no model, a voice chat. It then stops no answer that needs no model. */
  outsideThread?: boolean | undefined;
  /** Whether there may be more than the above: messages that could not be read. */
  hasUnread: boolean;
}

export const NEW_CONVERSATION: Conversation = { past: [], hasUnread: false };

/** Whether a question's words may depend on what came before. A failed turn established nothing. */
export function hasHistory({ past, remarks = [], hasUnread }: Conversation): boolean {
  return hasUnread || remarks.length > 0 || past.some(({ failed }) => !failed);
}

/** The latest question that was answered on its own: in a thread, the first. Later answers may correct its answer. */
export function openingOf({ past }: Conversation, policy: Policy): PastTurn | undefined {
  return past.findLast((turn) => turn.opens && !turn.failed && turn.policy === identityOf(policy.hide));
}

/** The newest exchanges that fit. One from under another policy may hold what is now hidden. */
export function exchangesFor({ past }: Conversation, policy: Policy): Exchange[] {
  const mark = identityOf(policy.hide);
  const kept: Exchange[] = [];
  let chars = 0;
  for (const { exchange } of past.filter((turn) => turn.policy === mark).reverse()) {
    chars += JSON.stringify(exchange).length;
    if (kept.length > 0 && chars > HISTORY_CHARS) break;
    kept.unshift(exchange);
  }
  return kept;
}

export function exchangeOf(
  question: string,
  calls: (ToolCall & { result?: ToolResult })[],
  answer: string,
): Exchange {
  return {
    question,
    calls: calls
      .map(({ name, input, result }) => ({
        name,
        input: JSON.stringify(input),
        result: abridged(result?.asText() || "(empty)", RESULT_CHARS),
      }))
      .filter(({ input }) => input.length <= INPUT_CHARS)
      .slice(-CALLS_KEPT),
    answer: abridged(answer.trim() || "(The result was shown as a table.)", ANSWER_CHARS),
  };
}

/** Cuts at a line's end where there is one, since half a number is a wrong number. */
function abridged(text: string, length: number): string {
  if (text.length <= length) return text;
  const end = text.lastIndexOf("\n", length);
  return `${text.slice(0, end > 0 ? end : length).toWellFormed()}\n[The rest is cut. Run it again if you need it.]`;
}
