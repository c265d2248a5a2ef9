import type { Exchange } from "../../agent/prompt.js";
import { questionKey } from "../../english/wording.js";
import { inputOf, type Lesson, rowsMark, type SavedCall, titledByQuestion } from "../../memory/entry.js";
import type { ObstacleCode } from "../../memory/obstacle.js";
import { type Literal, literalsOf } from "../../memory/query/literals.js";
import { pointsTo } from "../../memory/query/pointing.js";
import {
  type ValueSource,
  hasUnstatedDate,
  isAccountedFor,
  isStated,
  isTimeless,
} from "../../memory/query/sources.js";
import { baselineOf } from "../../memory/replay/check.js";
import { doubtsOf } from "../../memory/replay/doubts.js";
import { sourcesFor, varyingWords } from "../../memory/replay/patterns.js";
import { SAVE_NOTE, SEARCH_EXAMPLES } from "../../memory/tools.js";
import { termsOf } from "../../search/terms.js";
import type { Known } from "../teaching/services.js";
import { exchangesFor, hasHistory, openingOf } from "../turns/history.js";
import type { Outcome } from "../turns/outcome.js";
import type { Attempt } from "./attempt.js";
import { type Called, isShown } from "./transcript.js";

const EARLIER_KEPT = 5;

/**
 * What a vote on the model's answer would save, if it used any tool.
 * `stale` holds the calls in the prompt from which the model may have copied a value that is out of date.
 */
export async function lessonFrom(
  attempt: Attempt,
  { recall, inspector }: Known,
  proposed: Outcome["notes"],
  stale: SavedCall[],
): Promise<Pick<Outcome, "lesson" | "varies" | "misfit" | "opening">> {
  const { question, transcript } = attempt;
  const draft = draftOf(attempt);
  if (!draft) return {};
  const sources = [...proposed, ...(await sourcesFor(draft, recall, inspector))];
  const checked = await inspector.fitOf(draft);
  const staleness = stalenessOf(attempt, draft, sources, stale, checked.fixedDates);
  const own = question.lists?.length ? "list" : (staleness ?? shortfallOf(attempt));
  const code = own !== "list" && hasHistory(question.conversation) ? "history" : own;
  const opening = code === "history" ? openingOf(question.conversation, question.policy) : undefined;
  const learned: Lesson = {
    ...draft,
    calls: hasTitleFromResults(attempt, draft) ? titledByQuestion(draft) : draft.calls,
    obstacle: code && { code },
    frozen: staleness !== undefined,
    corrects: opening && {
      question: opening.exchange.question,
      pattern: opening.pattern,
      obstacle: own && { code: own },
    },
  };

  const mayReplay = !own && (!code || opening !== undefined);
  const fit = mayReplay ? checked : { reads: [], sought: [] };
  const doubts = mayReplay ? await doubtsOf(fit, transcript.shownTables(), inspector) : undefined;
  const baseline = await baselineOf(learned, fit, doubts, recall, inspector);
  const lesson = {
    ...learned,
    ...baseline,
    notes: [...(baseline.notes ?? []), ...proposed.map(({ id }) => id)],
  };
  const varies = code || fit.misfit ? undefined : await varyingWords(lesson, fit, recall, inspector);
  return { lesson, varies, misfit: fit.misfit, opening: opening?.opens };
}

function draftOf({ question, transcript, services, context }: Attempt): Lesson | undefined {
  const shown = transcript.shown();
  const calls =
    shown.length > 0
      ? shown
      : transcript.succeeded().filter(({ name }) => name !== SAVE_NOTE && name !== SEARCH_EXAMPLES);
  if (calls.length === 0) return undefined;
  const saved = ({ name, input, result }: Called): SavedCall => ({
    tool: name,
    input: JSON.stringify(services.tools.get(name)?.savedInput?.(result?.data) ?? input),
  });
  // An earlier try at the same question does not count as history.
  const earlier = exchangesFor(question.conversation, question.policy)
    .map((exchange) => exchange.question)
    .filter((text) => questionKey(text) !== questionKey(question.text))
    .slice(-EARLIER_KEPT);
  return {
    scope: question.policy.scope.write,
    question: question.text,
    earlier,
    calls: calls.map(saved),
    reads: transcript.shownTables().flatMap(({ reads }) => reads),
    rows: rowsMark(question.policy.hide),
    learnedAt: context.turn.now,
  };
}

/** A title such as "Revenue, led by Acme" is true only of the rows that the model had seen. */
function hasTitleFromResults({ transcript }: Attempt, { question, calls }: Lesson): boolean {
  const round = transcript.shown()[0]?.round ?? 0;
  const results = transcript
    .succeeded()
    .flatMap((call) => (call.round < round ? (call.result?.asText() ?? []) : []));
  const seen = new Set(termsOf(results.join("\n")));
  return calls.map(inputOf).some(({ show, ...query }) => {
    const own = new Set(termsOf(`${question} ${JSON.stringify(query)}`));
    return termsOf(String(show?.title ?? "")).some(
      (term) => seen.has(term) && !own.has(term) && !term.startsWith("#"),
    );
  });
}

/** Why these queries may hold values that were true only at the time, if they may. */
function stalenessOf(
  attempt: Attempt,
  lesson: Lesson,
  known: ValueSource[],
  stale: SavedCall[],
  fixedDates: string[] | undefined,
): ObstacleCode | undefined {
  const { transcript, services, question } = attempt;
  const inputs = lesson.calls.map(inputOf);
  const words = [...lesson.earlier, lesson.question].join("\n");
  if (transcript.shownTables().some(({ show }) => show?.reusable === false)) return "momentary";
  if (inputs.some((input) => hasUnstatedDate(input, words, fixedDates))) return "fixed_date";
  const pointer = pointsTo(words, inputs, services.database.definitions);
  if (pointer) return pointer;

  const sources = [{ text: words }, ...known];
  const unexplained = inputs
    .flatMap(literalsOf)
    .filter((literal) => !isTimeless(literal, services.timeZone) && !isAccountedFor(literal, sources));
  const round = transcript.shown()[0]?.round ?? 0;
  const sawValues = transcript
    .succeeded()
    .some((call) => call.round < round && services.tools.get(call.name)?.showsValues !== false);
  const isCopied = (literal: Literal): boolean =>
    sawValues ||
    isAmong(literal, stale) ||
    mayComeFromThread(literal, exchangesFor(question.conversation, question.policy));
  return unexplained.some(isCopied) ? "copied" : undefined;
}

/** A follow-up always comes after results, so only a value that they could explain is doubted. */
function mayComeFromThread(literal: Literal, exchanges: Exchange[]): boolean {
  const calls = exchanges.flatMap((exchange) => exchange.calls);
  const [first] = calls;
  // The thread's first query was written before any result.
  if (!first || isAmong(literal, [{ tool: first.name, input: first.input }])) return false;
  const mayBeWorkedOut =
    typeof literal.value === "number" && (literal.role === "other" || literal.role === "bound");
  return mayBeWorkedOut || calls.some(({ result }) => isStated(literal, result));
}

function isAmong({ value, role }: Literal, calls: SavedCall[]): boolean {
  return calls.some((call) =>
    literalsOf(inputOf(call)).some((other) => other.value === value && other.role === role),
  );
}

/** Why the shown queries alone are not the whole answer, if they are not. */
function shortfallOf({ transcript, services: { tools } }: Attempt): ObstacleCode | undefined {
  const shown = transcript.shown();
  const [first] = shown;
  if (!first) return "no_query";
  if (transcript.ending?.stop !== "complete") return "unfinished";
  const readsElsewhere = transcript.succeeded().some(({ name }) => !tools.get(name)?.reads);
  if (readsElsewhere || shown.some(({ name }) => !tools.get(name)?.replayable)) return "other_tools";

  const others = transcript.calls.filter(
    (call) => !shown.includes(call) && tools.get(call.name)?.tables !== undefined,
  );
  const wasToBeShown = ({ input }: Called): boolean => Boolean((input as { show?: unknown } | null)?.show);
  if (others.some((call) => call.round >= first.round && !call.result?.success && wasToBeShown(call)))
    return "partly_failed";
  // With nothing marked to be shown, the last query stands for the answer only if it had no others beside it.
  return !isShown(first) && others.some(({ round }) => round >= first.round) ? "unshown" : undefined;
}
