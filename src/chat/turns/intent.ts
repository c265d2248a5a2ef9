import { isPleasantry } from "../../english/wording.js";
import type { Message } from "../port/platform.js";

/** What a message is: a question, the typed form of a button, or nothing that wants a reply. */
export type Intent = "question" | "stop" | "csv" | "query" | "none";

/** What is known of the place where a message was written. */
export interface Setting {
  /** The thread is between its author and Mango alone. */
  isSolo: boolean;
  /** Mango's last reply asked something back, and this message is the first since. */
  answersMango: boolean;
  /** Mango's last reply has a table. */
  hasTables: boolean;
  /** Mango has not answered here before. */
  isNew?: boolean;
}

const EMOJI =
  /:[\w+'-]+:|(?<!\w)[:;]-?[)D](?!\w)|[\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Regional_Indicator}]|\u200D|\uFE0F/gu;
const ONLY_TAGS = /^(?:@\S+\s*)+$/;
const TYPED_BUTTONS: [Intent, RegExp][] = [
  ["stop", /^(?:please )?stop(?: please)?$/],
  ["csv", /^(?:as )?csv(?: please)?$/],
  ["query", /^(?:show )?(?:the )?quer(?:y|ies)(?: please)?$/],
];

export function intentOf(message: Message, { isSolo, answersMango, hasTables, isNew }: Setting): Intent {
  const { addressed, tagsOthers, files = [], quotes = [] } = message;
  const text = message.text.trim();
  const words = text
    .replaceAll(EMOJI, " ")
    .replaceAll(/[\s!.,]+/g, " ")
    .trim()
    .toLowerCase();
  const [button] = TYPED_BUTTONS.find(([, pattern]) => pattern.test(words)) ?? [];
  if (button === "stop") return "stop";
  if (answersMango) return "question";

  if (!addressed && (!isSolo || tagsOthers || text.startsWith("@"))) return "none";
  if (button && hasTables) return button;
  if (text === "") return addressed || files.length + quotes.length > 0 ? "question" : "none";
  const isUnderOthers = (message.position === "inside" && !isSolo) || quotes.length > 0;
  if (isNew && isUnderOthers && isWordless(message)) return "question";
  return isPleasantry(words) || (tagsOthers && ONLY_TAGS.test(text)) ? "none" : "question";
}

/** Whether it only points, as "@mango ☝️" does under a colleague's question. */
export function isWordless({ text, tagsOthers }: Message): boolean {
  return (
    !/[\p{L}\p{N}]/u.test(text.replaceAll(EMOJI, "")) || (tagsOthers === true && ONLY_TAGS.test(text.trim()))
  );
}
