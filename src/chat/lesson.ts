import { foldQuestion, type Lesson } from "../memory/entry.js";
import { SAVE_NOTE, SEARCH_EXAMPLES } from "../memory/tools.js";
import { exchangesFor, hasHistory } from "./history.js";
import type { Question } from "./outcome.js";
import { type Called, RUN_MQL, type Transcript } from "./transcript.js";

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
  return {
    scope: question.policy.scope.write,
    question: question.text,
    earlier,
    calls: calls.map(({ name, input, answer }) => ({
      tool: name,
      input: JSON.stringify(answer?.request ?? input),
    })),
    reads: shown.flatMap(({ answer }) => answer.reads),
    obstacle: hadHistory ? "it depends on earlier messages" : obstacleIn(transcript),
    learnedAt,
    turn: question.id,
  };
}

/** Why these queries cannot be run again as the answer to the same words, if they cannot. */
function obstacleIn(transcript: Transcript): string | undefined {
  const shown = transcript.shown();
  const round = shown[0]?.round;
  if (round === undefined) return "it ran no query";
  if (transcript.ending?.stop !== "complete") return "the answer was unfinished";
  if (shown.some(({ answer }) => answer.show?.reusable === false))
    return "its query holds only for that moment";
  if (shown.some(({ answer }) => answer.hasLiteralDate)) return "it contains a fixed date";

  const others = transcript
    .succeeded()
    .filter((call) => !ROWLESS_TOOLS.has(call.name) && !shown.some((query) => query === call));
  if (others.some((call) => call.round < round)) return "it may use values from an earlier result";
  if (others.some(({ name }) => name !== RUN_MQL)) return "it used more than queries";
  // Without `show`, the last query is one part of an answer that the model put together from several.
  if (others.length > 0 && !shown[0]?.answer.show) return "it rests on more queries than it shows";
  return undefined;
}
