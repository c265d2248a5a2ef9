import type { AgentEvent } from "../../agent/loop.js";
import { type Spoiler, WithheldError } from "../../mongo/spoilers/spoiler.js";
import { identityOf, type TurnContext } from "../../tools/context.js";
import type { ToolResult } from "../../tools/result.js";
import { urlsIn } from "../../web/links.js";
import { turnContext } from "../access/policy.js";
import { type Action, literal, type Reply } from "../port/reply.js";
import { exchangeOf, hasHistory } from "../turns/history.js";
import type { AnswerHooks } from "../turns/kind.js";
import type { Outcome, Question } from "../turns/outcome.js";
import { patiently } from "./patience.js";
import type { AnsweringServices } from "./services.js";
import { Transcript } from "./transcript.js";

const URLS_KEPT = 50;
const QUESTION_MARK = /[?？؟]/;

/** One question while it is being answered. Each way to answer that is tried starts a new transcript. */
export class Attempt {
  readonly context: { signal: AbortSignal; turn: TurnContext };
  transcript: Transcript;
  #source: Outcome["source"] = "none";

  constructor(
    readonly services: AnsweringServices,
    readonly question: Question,
    signal: AbortSignal,
    private readonly hooks: Partial<AnswerHooks> = {},
  ) {
    const { policy, id, asker, lists, text, conversation } = question;
    const { past, remarks = [] } = conversation;
    const typed = [...remarks.filter(({ isApp }) => !isApp).map((remark) => remark.text), text];
    const urls = new Set([...past.flatMap((turn) => turn.urls), ...typed.flatMap(urlsIn)]);
    this.context = { signal, turn: { ...turnContext(policy, id), urls, asker, lists } };
    this.transcript = new Transcript(services.tools, services.timeZone);
  }

  begin(source: Outcome["source"]): void {
    this.#source = source;
    this.transcript = new Transcript(this.services.tools, this.services.timeZone);
  }

  /** Waits out a short outage of a database. */
  patiently<Result>(work: () => Promise<Result>): Promise<Result> {
    return patiently(work, this.context);
  }

  readonly emit = (event: AgentEvent): void => {
    this.transcript.record(event);
    const { tokens, modelCalls } = this.transcript;
    if (event.type === "model_responded") this.hooks.onSpent?.({ tokens, modelCalls });
    if (event.type === "model_responded" && event.refusal) {
      this.services.logger.warn({ turn: this.question.id, details: event.refusal }, "The model refused");
    }
    const isStep = event.type === "tool_started" || event.type === "tool_finished";
    if (isStep && !this.context.signal.aborted) this.hooks.onProgress?.(this.transcript.reply("working"));
  };

  /** Runs a call that no model made. */
  async run(id: string, name: string, input: unknown): Promise<ToolResult> {
    const call = { id, name, input };
    this.emit({ type: "tool_started", call, round: 1 });
    const result = await this.services.tools.execute(name, input, {
      ...this.context,
      turn: { ...this.context.turn, isUnattended: true },
    });
    this.emit({ type: "tool_finished", call, result });
    return result;
  }

  failed(cause: string, isPassing = false): Outcome {
    const outcome = this.#outcome(this.transcript.reply("failed", { text: literal(cause) }));
    if (!isPassing && this.withheld().length > 0) return { ...outcome, isUnsure: true };
    return isPassing ? { ...outcome, passing: true } : outcome;
  }

  /** Why a metric that no model asked for gave no figure, if that is so. */
  withheld(): Spoiler[] {
    const causes = this.#source === "model" ? [] : this.transcript.calls.map(({ result }) => result?.cause);
    return causes.flatMap((cause) => (cause instanceof WithheldError ? cause.spoilers : []));
  }

  answered(parts: Partial<Reply>): Outcome {
    const actions = this.transcript
      .shownTables()
      .flatMap(({ choices = [] }) => choices)
      .map((text): Action => ({ kind: "ask", turn: this.question.id, text }));
    return this.#outcome(
      this.transcript.reply("answered", { ...(actions.length > 0 && { actions }), ...parts }),
    );
  }

  #outcome(reply: Reply): Outcome {
    const { transcript, question } = this;
    const { calls, modelCalls, tokens } = transcript;
    const failed = reply.status === "failed";
    const byModel = this.#source === "model";
    const said = failed ? `(No answer was given: ${reply.text})` : reply.text;
    const standsAlone = !byModel || !(hasHistory(question.conversation) || question.lists?.length);
    const asksBack =
      byModel && !failed && !transcript.shownTables().some(({ show }) => show) && QUESTION_MARK.test(said);
    return {
      reply,
      source: this.#source,
      scope: question.policy.scope.write,
      queries: calls
        .filter(({ name }) => this.services.tools.get(name)?.tables !== undefined)
        .map(({ input, tables }) => ({ input: JSON.stringify(input), rows: tables[0]?.rows.length })),
      modelCalls,
      tokens,
      notes: [],
      past: {
        exchange: exchangeOf(question.text, transcript.succeeded(), said),
        failed,
        policy: identityOf(question.policy.hide),
        urls: [...this.context.turn.urls].slice(-URLS_KEPT),
        ...(standsAlone && { opens: question.id }),
        ...(asksBack && { clarifies: true }),
      },
    };
  }
}
