import { quote } from "../../base/text.js";
import { DESCRIBE_DEFINITIONS, type Overview, type TermDescription } from "../../memory/describe.js";
import type { Call } from "../../metrics/reading/calls.js";
import { type Asking, type Miss, type Reading, readQuestion } from "../../metrics/reading/read.js";
import { likelyFollowUps, nearestQuestions } from "../../metrics/reading/suggestions.js";
import { type Action, literal, type Reply } from "../port/reply.js";
import type { Known } from "../teaching/services.js";
import { type Conversation, hasHistory } from "../turns/history.js";
import type { Outcome } from "../turns/outcome.js";
import type { Attempt } from "./attempt.js";
import { HISTORY_IGNORED, isHistoryExpected, replay } from "./replay.js";
import { listed, suggestions, termsText } from "./suggestions.js";
import { foundBy, isOffered } from "./ways.js";

export const NEEDS_MODEL = "I need a model to answer this: set ANTHROPIC_API_KEY.";

const LISTED_METRICS = 30;

/** The reader had no answer. `fallback` is what to say if the model cannot be asked either. */
export interface Unread {
  miss?: Miss;
  fallback?: Outcome;
}

/** Answers a question in everyday words from the team's definitions, with no model. */
export async function answerByReading(attempt: Attempt, known: Known): Promise<Outcome | Unread> {
  const { question, services } = attempt;
  const asking = askingOf(attempt);
  const reading = await attempt.patiently(() => readQuestion(question.text, asking));
  if (!reading.calls) return { miss: reading };
  if (!standsHere(reading, attempt, asking)) return {};
  if (!(await attempt.patiently(() => isOffered(reading, known)))) return { miss: { unknown: [] } };

  const outcome = await run(attempt, reading, known);
  if (!("reply" in outcome) || outcome.isUnsure) return outcome;
  const isOpen = reading.bearing === "open" && isHistoryExpected(attempt);
  const followUps = await attempt.patiently(() => likelyFollowUps(reading, asking));
  const actions: Action[] = [
    ...(outcome.reply.actions ?? []),
    ...followUps.map((text) => ({ kind: "ask" as const, turn: question.id, text })),
    ...(services.model ? [{ kind: "reask" as const, turn: question.id }] : []),
  ];
  const notices = isOpen ? [HISTORY_IGNORED] : [];
  const past =
    outcome.past && reading.bearing === "follows" ? { ...outcome.past, opens: undefined } : outcome.past;
  return { ...outcome, past, reply: { ...outcome.reply, notices, actions } };
}

function askingOf({ services, question, context }: Attempt): Asking {
  return {
    database: services.database,
    ...context,
    hide: question.policy.hide,
    earlier: lastCallOf(question.conversation),
  };
}

/** The one call behind the latest answer. With other people's words around, a follow-up may be about those. */
function lastCallOf({ past, remarks = [], hasUnread }: Conversation): Call | undefined {
  const last = past.findLast(({ failed }) => !failed);
  const [call, another] = last?.exchange.calls ?? [];
  if (!call || another || last?.clarifies || hasUnread || remarks.length > 0) return undefined;
  return { tool: call.name, input: JSON.parse(call.input) };
}

/** In a thread, the model is better placed to tell what the earlier messages mean for a question. */
function standsHere(
  { bearing, calls }: Reading,
  { question, services }: Attempt,
  { earlier }: Asking,
): boolean {
  const { conversation } = question;
  if (conversation.outsideThread || !hasHistory(conversation) || !services.model) return true;
  return calls[0]?.tool === DESCRIBE_DEFINITIONS || (earlier !== undefined && bearing !== "open");
}

async function run(attempt: Attempt, reading: Reading, known: Known): Promise<Outcome | Unread> {
  const { question, services } = attempt;
  const { calls, request, bearing } = reading;
  const failed = (cause: string): Outcome | Unread => {
    const fallback = attempt.failed(cause);
    // A figure that is withheld would be as wrong from the model.
    return fallback.isUnsure ? fallback : { fallback };
  };
  // A vote can save only words that stand alone, with calls that may run again.
  if (bearing !== "follows" && request && calls.every(({ tool }) => services.tools.get(tool)?.replayable)) {
    const { outcome, obstacle } = await replay(attempt, foundBy(question.text, reading, known), known);
    return obstacle ? failed(obstacle.detail ?? "Its query failed.") : outcome;
  }
  attempt.begin("metric");
  const results = await Promise.all(
    calls.map(({ tool, input }, at) => attempt.run(`read_${at}`, tool, input)),
  );
  const error = results.find((result) => result.error)?.error;
  if (error) return failed(error);
  if (calls[0]?.tool === DESCRIBE_DEFINITIONS) {
    const data = results[0]?.data as Overview | TermDescription;
    const outcome = attempt.answered({ text: await descriptionOf(data, attempt) });
    return "advice" in data ? { fallback: outcome } : outcome;
  }
  const isBorneOut =
    request !== undefined || attempt.transcript.shownTables().some(({ isEmpty }) => !isEmpty);
  if (isBorneOut) return attempt.answered({});
  // "Who is on holiday?" only looks like a name.
  const otherwise = attempt.services.model ? "" : ` If that is no name, ${NEEDS_MODEL}`;
  return failed(`I found nothing named ${quote(String(calls[0]?.input.name))}.${otherwise}`);
}

async function descriptionOf(
  data: Overview | TermDescription,
  { services, question }: Attempt,
): Promise<Reply["text"]> {
  if ("terms" in data) return data.advice ? literal(data.advice) : termsText(data.terms);
  const { metrics } = data;
  const lines = metrics
    .slice(0, LISTED_METRICS)
    .map(({ names: [name], meaning }) => [name, meaning].filter(Boolean).join(": "));
  const more =
    metrics.length > LISTED_METRICS
      ? [`And ${metrics.length - LISTED_METRICS} more, which /mango metrics lists.`]
      : [];
  const lead = "Ask for any of these, with a period, a breakdown or a filter:";
  const parts = [
    lines.length > 0 && listed(lead, [...lines, ...more]),
    await suggestions(services, question.policy),
  ];
  return parts.filter(Boolean).join("\n\n");
}

/** What was not understood, and the nearest questions that would work, as Markdown. Empty where there are no metrics. */
export async function missText(miss: Miss, attempt: Attempt): Promise<string> {
  if (miss.cause) return literal(`I could not look its words up: ${miss.cause}`);
  const nearest = await attempt.patiently(() => nearestQuestions(miss, askingOf(attempt)));
  if (nearest.length === 0) return "";
  const words = new Intl.ListFormat("en-GB", { type: "disjunction" }).format(
    miss.unknown.slice(0, 3).map(quote),
  );
  const problem = words
    ? `I did not understand ${words}. `
    : miss.lexed
      ? "I could not read it in just one way. "
      : "";
  return listed(`${literal(problem)}These need no model:`, nearest);
}
