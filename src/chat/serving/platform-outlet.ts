import { isDeepStrictEqual } from "node:util";
import type { Logger } from "pino";
import { abortable } from "../../base/work/abortable.js";
import { isUnreachable } from "../../store/connect.js";
import { admit } from "../access/policy.js";
import { causeOf } from "../answering/cause.js";
import { abridge, withFiles } from "../answering/files.js";
import { patiently } from "../answering/patience.js";
import { PlaceGoneError, type Posted, type Thread, TokenRefusedError } from "../port/platform.js";
import { type Attachment, type Reply, replyOf } from "../port/reply.js";
import { withVoteNotices } from "../teaching/votes.js";
import type { AnswerHooks, TurnKind } from "../turns/kind.js";
import type { Outcome } from "../turns/outcome.js";
import { threadKey } from "../turns/threads.js";
import { LeaseLostError, type Turn } from "../turns/turns.js";
import { redraw, withButtons } from "./buttons.js";
import type { Outlet } from "./lifecycle.js";
import { Publisher } from "./publisher.js";
import type { Desk } from "./services.js";

/** Shows one turn on Slack or Discord: its progress, then its reply and files. */
export class PlatformOutlet implements Outlet {
  readonly signal: AbortSignal;
  readonly #publisher: Publisher;
  #files: Attachment[] = [];

  constructor(
    private readonly desk: Desk,
    private readonly kind: TurnKind,
    private readonly thread: Thread,
    private readonly turn: Turn,
    private readonly logger: Logger,
  ) {
    this.signal = desk.signal;
    this.#publisher = new Publisher({ ...desk, turns: desk.services.turns, thread, turn, logger });
  }

  admit(): ReturnType<Outlet["admit"]> {
    return admit(this.desk.services.access, this.turn);
  }

  host(answer: (hooks: AnswerHooks) => Promise<Outcome>): Promise<Outcome> {
    const { desk, turn } = this;
    const onProgress = (reply: Reply): void => this.#show(abridge(reply));
    const run = (signal: AbortSignal): Promise<Outcome> => {
      signal.throwIfAborted();
      return answer({ signal, onProgress });
    };
    // Whoever asked an interrupted turn has already waited once.
    const place = { isUrgent: turn.tries > 0 };
    if (this.kind.isBackground) return desk.pools.background.run(() => run(desk.signal), place);

    if (!turn.stopped) onProgress(replyOf({ status: "working" }));
    return desk.stops.watch(turn, async (stopped) => {
      // Node keeps every signal that AbortSignal.any derives from one that lives as long as the process,
      // and some memory for each listener that a signal removes.
      const either = new AbortController();
      const signals = [stopped, desk.signal];
      const abort = (): void => either.abort(stopped.reason ?? desk.signal.reason);
      for (const signal of signals) signal.throwIfAborted();
      for (const signal of signals) signal.addEventListener("abort", abort);
      try {
        return await abortable(
          desk.pools.questions.run(() => run(either.signal), place),
          either.signal,
        );
      } finally {
        for (const signal of signals) signal.removeEventListener("abort", abort);
      }
    });
  }

  async pack(whole: Reply): ReturnType<Outlet["pack"]> {
    const { services, platform } = this.desk;
    const { reply, files } = await withFiles(services, whole, (shown, table) =>
      platform.showsWhole(shown, table),
    );
    this.#files = files;
    const wholeTables = abridge(reply).tables.flatMap(({ rows }, index) =>
      rows.length > 0 && isDeepStrictEqual(rows, reply.tables[index]?.rows) ? index : [],
    );
    return { reply, hasFiles: files.length > 0, wholeTables };
  }

  showUnstored(reply: Reply): void {
    this.#show(reply);
  }

  async deliver(outcome: Outcome): Promise<unknown> {
    const { desk, turn } = this;
    try {
      await this.#publisher.endProgress();
      if (turn.stopped === "deleted" && !turn.posted) return undefined;
      const posted = await this.#finish(outcome);
      if (this.thread.id === undefined) {
        // A new top-level post opens a thread, in which its owner needs no mention.
        const thread = threadKey(turn.platform, posted.thread);
        await desk.threads.hear(thread, [turn.user.id], { joins: true, complete: true });
      }
      const notice = await this.#attach(posted);
      if (notice) {
        outcome.reply.notices.push(notice);
        await patiently(() => desk.services.turns.update(turn, { outcome, hasFiles: false }), desk);
        await this.#finish(outcome);
      }
      return undefined;
    } catch (error) {
      desk.signal.throwIfAborted();
      if (error instanceof LeaseLostError || error instanceof TokenRefusedError || isUnreachable(error))
        throw error;
      this.logger[error instanceof PlaceGoneError ? "warn" : "error"](
        { err: error },
        "Gave up on delivering a reply",
      );
      return error;
    }
  }

  /** The inbox redraws only a finished turn, so an edit of the question that came sooner is shown here. */
  async catchUp(): Promise<void> {
    if (this.kind.isBackground || this.turn.edited) return;
    try {
      const current = await this.desk.services.turns.get(this.turn._id);
      if (current?.edited) await redraw(this.desk, current);
    } catch (error) {
      this.logger.warn({ err: error }, "Could not show that the question was edited");
    }
  }

  async abandon(error: unknown): Promise<void> {
    await this.#publisher.endProgress();
    if (!(error instanceof LeaseLostError)) return;
    // An edit that was on its way when this worker stalled may have landed on top of its successor's reply.
    const current = await patiently(() => this.desk.services.turns.get(this.turn._id), this.desk);
    if (current) await redraw(this.desk, current);
  }

  #show(reply: Reply): void {
    if (!this.kind.isBackground)
      this.#publisher.show(withButtons(reply, this.turn, this.desk.services.access));
  }

  #finish(outcome: Outcome): Promise<Posted> {
    const reply = withVoteNotices(outcome, this.turn.taught, this.turn.offers);
    return this.#publisher.finish(withButtons(reply, this.turn, this.desk.services.access));
  }

  /** Returns what to tell the reader if the files did not arrive. */
  async #attach({ thread }: Posted): Promise<string | undefined> {
    if (!this.turn.hasFiles) return undefined;
    if (this.#files.length === 0)
      return "I was restarted before I was done, so if a chart or CSV is missing, ask again.";
    try {
      await this.desk.platform.attach(thread, this.#files);
      return undefined;
    } catch (error) {
      const names = this.#files.map(({ name }) => name).join(", ");
      return `The upload of ${names} failed. ${causeOf(error, this.logger)}`;
    }
  }
}
