import { foldQuestion, type Lesson } from "../../memory/entry.js";
import { SAVE_NOTE, SEARCH_EXAMPLES } from "../../memory/tools.js";
import { exchangesFor, hasHistory } from "../turns/history.js";
import type { Question } from "../turns/outcome.js";
import { type Called, RUN_MQL, type Transcript } from "./transcript.js";

export const MOMENTARY = "its query holds only for that moment";
export const FIXED_DATE = "it contains a fixed date";
export const OTHER_TOOLS = "it used more than queries";

const EARLIER_KEPT = 5;
const MEMORY_TOOLS = new Set([SAVE_NOTE, SEARCH_EXAMPLES]);
/** These show the model no stored value. */
const ROWLESS_TOOLS = new Set([...MEMORY_TOOLS, "list_collections", "search_collections"]);

/** What a thumbs-up on this answer would save, if it used any tool. */
export function lessonOf(question: Question, transcript: Transcript, learnedAt: Date): Lesson | undefined {
  const shown = transcript.shown();
  const calls: Called[] =
    shown.length > 0 ? shown : transcript.succeeded().filter(({ name }) => !MEMORY_TOOLS.has(name));
  if (calls.length === 0) return undefined;

  // The same words before are a first try, and no context.
  const earlier = exchangesFor(question.conversation, question.policy)
    .map((exchange) => exchange.question)
    .filter((text) => foldQuestion(text) !== foldQuestion(question.text))
    .slice(-EARLIER_KEPT);
  const hadHistory = earlier.length > 0 || hasHistory(question.conversation);
  const staleness = stalenessOf(transcript);
  return {
    scope: question.policy.scope.write,
    question: question.text,
    earlier,
    calls: calls.map(({ name, input, found }) => ({
      tool: name,
      input: JSON.stringify(found?.request ?? input),
    })),
    reads: shown.flatMap(({ found }) => found.reads),
    obstacle: hadHistory ? "it depends on earlier messages" : (staleness ?? shortfallOf(transcript)),
    frozen: staleness !== undefined,
    learnedAt,
  };
}

/** Why these queries may hold values that were true only at the time, if they may. */
function stalenessOf(transcript: Transcript): string | undefined {
  const shown = transcript.shown();
  if (shown.some(({ found }) => found.show?.reusable === false)) return MOMENTARY;
  if (shown.some(({ found }) => found.hasLiteralDate)) return FIXED_DATE;
  const round = shown[0]?.round ?? 0;
  const sawRows = transcript.succeeded().some((call) => call.round < round && !ROWLESS_TOOLS.has(call.name));
  return sawRows ? "it may use values from an earlier result" : undefined;
}

/** Why the shown queries alone are not the whole answer, if they are not. */
function shortfallOf(transcript: Transcript): string | undefined {
  const shown: Called[] = transcript.shown();
  const round = shown[0]?.round;
  if (round === undefined) return "it ran no query";
  if (transcript.ending?.stop !== "complete") return "the answer was unfinished";

  const others = transcript.calls.filter(
    (call) => call.round >= round && !ROWLESS_TOOLS.has(call.name) && !shown.includes(call),
  );
  if (others.some(({ name }) => name !== RUN_MQL)) return OTHER_TOOLS;
  if (others.some(({ found }) => !found)) return "one of its queries failed";
  return others.length > 0 ? "it rests on more queries than it shows" : undefined;
}
