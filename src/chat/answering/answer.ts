import { setMaxListeners } from "node:events";
import { type AgentEvent, MAX_ROUNDS, runAgent } from "../../agent/loop.js";
import type { Model } from "../../agent/model.js";
import { MangoError } from "../../base/errors.js";
import type { Example, Lesson } from "../../memory/entry.js";
import type { Recall } from "../../memory/recall.js";
import { SAVE_NOTE } from "../../memory/tools.js";
import { identityOf, type TurnContext } from "../../tools/context.js";
import { sourcesOf, urlsIn } from "../../web/links.js";
import { turnContext } from "../access/policy.js";
import { failure, literal, type Reply } from "../port/reply.js";
import { exchangeOf, hasHistory } from "../turns/history.js";
import { type Outcome, plainOutcome, type Question } from "../turns/outcome.js";
import { promptFor } from "./briefing.js";
import { causeOf } from "./cause.js";
import { lessonOf } from "./lesson.js";
import { patiently } from "./patience.js";
import { withProposal } from "./proposal.js";
import { fitOf, labelOf, type Match, matchFor, replay } from "./replay.js";
import { type AnsweringServices, recallFor } from "./services.js";
import { helpReply } from "./suggestions.js";
import { RUN_MQL, Transcript } from "./transcript.js";

export const QUESTION_LIMIT = 8_000;
const TURN_MINUTES = 5;
const URLS_KEPT = 50;

export interface AnswerOptions {
  /** Aborting it rejects the answer. Every other failure becomes a failed reply. */
  signal?: AbortSignal | undefined;
  onProgress?: ((reply: Reply) => void) | undefined;
}

/** Answers from memory where that is safe, and else through the model. */
export async function answer(
  services: AnsweringServices,
  question: Question,
  options: AnswerOptions = {},
): Promise<Outcome> {
  const { length } = question.text;
  if (length > QUESTION_LIMIT) {
    const count = (chars: number): string => chars.toLocaleString("en-US");
    const excess = `That question is too long: it has ${count(length)} characters, and my limit is ${count(QUESTION_LIMIT)}.`;
    return plainOutcome(failure(excess));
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
  const turn = new Answering(services, question, stop.signal, options.onProgress);
  try {
    options.signal?.throwIfAborted();
    return await turn.run();
  } catch (error) {
    options.signal?.throwIfAborted();
    return turn.failed(causeOf(error, services.logger.child({ turn: question.id })));
  } finally {
    clearTimeout(timer);
    options.signal?.removeEventListener("abort", abort);
    // A fatal error in one call must not leave the calls beside it running.
    stop.abort();
  }
}

class Answering {
  readonly #context: { signal: AbortSignal; turn: TurnContext };
  #transcript: Transcript;
  #source: Outcome["source"] = "none";

  constructor(
    private readonly services: AnsweringServices,
    private readonly question: Question,
    signal: AbortSignal,
    private readonly onProgress: AnswerOptions["onProgress"],
  ) {
    const { past, overheard } = question.conversation;
    const urls = [...past.flatMap((turn) => turn.urls), ...[...overheard, question.text].flatMap(urlsIn)];
    const { policy, id, asker, lists } = question;
    this.#context = { signal, turn: { ...turnContext(policy, id), urls: new Set(urls), asker, lists } };
    this.#transcript = new Transcript(services.tools, services.timeZone);
  }

  async run(): Promise<Outcome> {
    const { services, question } = this;
    const recall = await patiently(() => recallFor(services, question.policy), this.#context);
    const match = await patiently(() => this.#match(recall), this.#context);
    if (match && !match.obstacle) {
      this.#source = "memory";
      const error = await replay(services, match.example, this.#context, this.#emit);
      if (!error) return this.#replayed(match.example);
      match.obstacle = `its query failed (${error})`;
    }

    const model = await this.#modelOrReason(match);
    if (typeof model === "string") return this.failed(model);
    this.#source = "model";
    this.#transcript = new Transcript(services.tools, services.timeZone);
    const prompt = await patiently(
      () => promptFor(services, question, recall, this.#context.turn.now),
      this.#context,
    );
    try {
      const tools = await services.tools.offeredUnder(question.policy.hide, this.#context.turn);
      await runAgent({ model, tools }, prompt, this.#context, this.#emit);
    } finally {
      const { input, output } = this.#transcript.tokens;
      await services.quotas.spend(input + output).catch((error: unknown) => causeOf(error, services.logger));
    }
    return this.#answered(recall);
  }

  failed(cause: string): Outcome {
    return this.#outcome(this.#transcript.reply("failed", { text: literal(cause) }));
  }

  async #match(recall: Recall): Promise<Match | undefined> {
    const { text, policy, conversation } = this.question;
    if (!hasHistory(conversation)) return matchFor(this.services, recall, text, policy);
    const example = await recall.sameQuestion(text);
    return (
      example && {
        example,
        obstacle: "earlier messages here may change its meaning; ask it in a new thread or a channel",
      }
    );
  }

  /** The reason is not thrown, which would log it: a failed query's error may quote a stored value. */
  async #modelOrReason(match: Match | undefined): Promise<Model | string> {
    const { model, quotas, access } = this.services;
    if (this.question.replayOnly) return `I cannot replay it: ${match?.obstacle ?? "it is not verified"}.`;
    const why = match ? ` This question is verified, but cannot be replayed: ${match.obstacle}.` : "";
    if (!model) return `I need a model to answer this: set ANTHROPIC_API_KEY.${why}`;
    if ((await patiently(() => quotas.tokensLeft(), this.#context)) === 0) {
      const advice = `Until midnight I answer only verified questions; for more, ask ${access.contact}.`;
      return `Today's token budget is used up. ${advice}${why}`;
    }
    return model;
  }

  readonly #emit = (event: AgentEvent): void => {
    this.#transcript.record(event);
    if (event.type === "model_responded" && event.refusal) {
      this.services.logger.warn({ turn: this.question.id, details: event.refusal }, "The model refused");
    }
    const isStep = event.type === "tool_started" || event.type === "tool_finished";
    if (isStep && !this.#context.signal.aborted) this.onProgress?.(this.#transcript.reply("working"));
  };

  #replayed(example: Example): Outcome {
    const label = labelOf(example, this.question.platform, this.services.timeZone);
    return {
      ...this.#outcome(this.#transcript.reply("answered", label)),
      replayed: { id: example._id, isOwn: example.scope === this.question.policy.scope.write },
    };
  }

  async #answered(recall: Recall): Promise<Outcome> {
    const transcript = this.#transcript;
    const { text = "", stop } = transcript.ending ?? {};
    const succeeded = transcript
      .succeeded()
      .map(({ name, result }) => ({ name, data: result?.data as unknown }));
    const proposed = succeeded.flatMap(({ name, data }) =>
      name === SAVE_NOTE && isNote(data) ? [data] : [],
    );
    // A vote on this answer must not withdraw a note that the team already has.
    const notes = proposed.filter(({ id }) => !recall.isStanding(id));

    if (stop === "refused") return this.failed("The model declined to answer this question.");
    // The text is dropped: one that is cut off may end in half a number.
    if (stop === "cut_off")
      return this.failed("The model's answer was cut off; try a narrower question in a new thread.");
    if (!text && transcript.shown().length + proposed.length === 0) {
      return this.failed("The model gave no answer; please ask again.");
    }
    const notices =
      stop === "step_limit" ? [`I stopped after ${MAX_ROUNDS} rounds, so this may be incomplete.`] : [];
    const reply = transcript.reply("answered", { text, notices, sources: sourcesOf(succeeded, text) });
    const lesson = await this.#lesson();
    const followed = [
      ...(lesson ? recall.notesAbout(lesson) : []).map(({ _id }) => _id),
      ...notes.map(({ id }) => id),
    ];
    const outcome = { ...this.#outcome(reply), notes, lesson: lesson && { ...lesson, notes: followed } };
    return withProposal(outcome, this.question.id, succeeded);
  }

  async #lesson(): Promise<Lesson | undefined> {
    const lesson = lessonOf(this.question, this.#transcript, this.#context.turn.now);
    const isWarned = this.#transcript.shown().some((query) => query.found.warnings.length > 0);
    if (!lesson || lesson.obstacle || !isWarned) return lesson;
    // A query that reads a missing field is never replayed, and its thumbs-up should not promise that.
    return { ...lesson, obstacle: (await fitOf(this.services, lesson, this.question.policy.hide)).misfit };
  }

  #outcome(reply: Reply): Outcome {
    const { calls, modelCalls, tokens } = this.#transcript;
    const failed = reply.status === "failed";
    const said = failed ? `(No answer was given: ${reply.text})` : reply.text;
    return {
      reply,
      source: this.#source,
      queries: calls
        .filter(({ name }) => name === RUN_MQL)
        .map(({ input, found }) => ({ input: JSON.stringify(input), rows: found?.rows.length })),
      modelCalls,
      tokens,
      notes: [],
      past: {
        exchange: exchangeOf(this.question.text, this.#transcript.succeeded(), said),
        failed,
        policy: identityOf(this.question.policy.hide),
        urls: [...this.#context.turn.urls].slice(-URLS_KEPT),
      },
    };
  }
}

function isNote(data: unknown): data is { id: string; text: string } {
  return typeof (data as { text?: unknown } | undefined)?.text === "string";
}
