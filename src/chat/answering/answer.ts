import { setMaxListeners } from "node:events";
import { ModelError } from "../../agent/model-errors.js";
import type { Model } from "../../agent/model.js";
import { MangoError } from "../../base/errors.js";
import { type Obstacle, obstacleText } from "../../memory/obstacle.js";
import type { Miss } from "../../metrics/reading/read.js";
import { isUnreachable } from "../../store/connect.js";
import type { Reply } from "../port/reply.js";
import { type Known, memoryUnder } from "../teaching/services.js";
import { hasHistory } from "../turns/history.js";
import type { AnswerHooks } from "../turns/kind.js";
import { failedOutcome, type Outcome, plainOutcome, type Question } from "../turns/outcome.js";
import { Attempt } from "./attempt.js";
import { askModel } from "./by-model.js";
import { answerByReading, NEEDS_MODEL, missText, type Unread } from "./by-reading.js";
import { causeOf } from "./cause.js";
import { replay } from "./replay.js";
import type { AnsweringServices } from "./services.js";
import { helpReply } from "./suggestions.js";
import { VERIFIED_WAYS } from "./ways.js";

export const QUESTION_LIMIT = 8_000;
const TURN_MINUTES = 5;

export interface AnswerOptions {
  /** Aborting it rejects the answer. Every other failure becomes a failed reply. */
  signal?: AbortSignal | undefined;
  onProgress?: ((reply: Reply) => void) | undefined;
  onSpent?: AnswerHooks["onSpent"];
}

/** Why there is no answer without the model. `obstacle` is why memory did not answer a question that it knows. */
type Declined = Unread & { obstacle?: Obstacle };

/** Answers with no model where that is safe, and else through the model. */
export async function answer(
  services: AnsweringServices,
  question: Question,
  options: AnswerOptions = {},
): Promise<Outcome> {
  const { length } = question.text;
  if (length > QUESTION_LIMIT) {
    const count = (chars: number): string => chars.toLocaleString("en-US");
    const excess = `That question is too long: it has ${count(length)} characters, and my limit is ${count(QUESTION_LIMIT)}.`;
    return failedOutcome(excess);
  }
  if (!question.text.trim()) return plainOutcome(await helpReply(services, question));

  const stop = new AbortController();
  // Every call of a round listens.
  setMaxListeners(0, stop.signal);
  const overdue = (): void =>
    stop.abort(new MangoError(`I could not finish within ${TURN_MINUTES} minutes; try a narrower question.`));
  const timer = setTimeout(overdue, TURN_MINUTES * 60_000);
  const abort = (): void => stop.abort(options.signal?.reason);
  options.signal?.addEventListener("abort", abort);
  const attempt = new Attempt(services, question, stop.signal, options);
  try {
    options.signal?.throwIfAborted();
    return await tryEachWay(attempt);
  } catch (error) {
    options.signal?.throwIfAborted();
    const isOutage = error instanceof ModelError || isUnreachable(error);
    return attempt.failed(causeOf(error, services.logger.child({ turn: question.id })), isOutage);
  } finally {
    clearTimeout(timer);
    options.signal?.removeEventListener("abort", abort);
    // A fatal error in one call must not leave the calls beside it running.
    stop.abort();
  }
}

async function tryEachWay(attempt: Attempt): Promise<Outcome> {
  const { services, question, context } = attempt;
  const known = await attempt.patiently(() => memoryUnder(services, question.policy, context));
  const result = question.misread ? {} : await withoutModel(attempt, known);
  if ("reply" in result) return result;

  const model = await modelOrRefusal(attempt, result);
  if ("reply" in model) return result.fallback ?? model;
  const outcome = await askModel(attempt, model, known, result.obstacle);
  return withUnknownWords(outcome, result.miss);
}

async function withoutModel(attempt: Attempt, known: Known): Promise<Outcome | Declined> {
  const { question } = attempt;
  const { conversation, lists = [], text } = question;
  const isInThread = !conversation.outsideThread && (lists.length > 0 || hasHistory(conversation));
  if (isInThread) {
    const example = await attempt.patiently(() => known.recall.sameQuestion(text));
    if (example) return { obstacle: { code: lists.length > 0 ? "list" : "in_thread" } };
    if (lists.length > 0) return {};
  }
  let fallback: Outcome | undefined;
  for (const way of isInThread ? [] : VERIFIED_WAYS) {
    const found = await attempt.patiently(() => way(question, known));
    if (!found) continue;
    // The team has its own answer to these words, so no later way may give another.
    if ("obstacle" in found) return found;
    const { outcome, obstacle } = await replay(attempt, found, known);
    if (obstacle === undefined) return outcome;
    if (found.plan.kind === "verified") return { obstacle, fallback: outcome };
    fallback = outcome;
    attempt.begin("none");
  }
  const read = known.recall.correctionsOf(text).length > 0 ? {} : await answerByReading(attempt, known);
  return "reply" in read ? read : { fallback, ...read };
}

/** Where the model only named a metric, the words that the reader lacked are synonyms for the team to add. */
function withUnknownWords(outcome: Outcome, miss: Miss | undefined): Outcome {
  const [call, another] = outcome.past?.exchange.calls ?? [];
  const isPlain = call?.name === "query_metrics" && !another && outcome.reply.status === "answered";
  if (!isPlain || !miss?.unknown.length) return outcome;
  const metrics: string[] = [JSON.parse(call.input).metrics].flat();
  return { ...outcome, unknownWords: { words: miss.unknown, metrics } };
}

/** The reason is not thrown, which would log it: a failed query's error may quote a stored value. */
async function modelOrRefusal(
  attempt: Attempt,
  { obstacle: code, miss }: Declined,
): Promise<Model | Outcome> {
  const { model, quotas, access } = attempt.services;
  const obstacle = code && obstacleText(code);
  if (attempt.question.replayOnly)
    return attempt.failed(`I cannot replay it: ${obstacle ?? "it is not verified"}.`);
  if (model && (await attempt.patiently(() => quotas.tokensLeft())) !== 0) return model;

  const why = obstacle ? ` My saved answer to this question cannot be replayed: ${obstacle}.` : "";
  const advice = `Until midnight I answer only verified questions; for more, ask ${access.contact}.`;
  const refusal = model
    ? attempt.failed(`Today's token budget is used up. ${advice}${why}`, true)
    : attempt.failed(NEEDS_MODEL + why);
  const help = miss && (await missText(miss, attempt));
  return help
    ? { ...refusal, reply: { ...refusal.reply, text: `${refusal.reply.text}\n\n${help}` } }
    : refusal;
}
