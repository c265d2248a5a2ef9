import type { Logger } from "pino";
import { isUnreachable } from "../../store/connect.js";
import { causeOf } from "../answering/cause.js";
import { abridge, withFiles } from "../answering/files.js";
import { patiently } from "../answering/patience.js";
import { PlaceGoneError, type Posted } from "../port/platform.js";
import { type Attachment, failure, replyOf } from "../port/reply.js";
import { answerSchedule, concludeRun, settleRun } from "../schedules/run.js";
import { withVoteNotices } from "../teaching/votes.js";
import { type Outcome, plainOutcome } from "../turns/outcome.js";
import { LeaseLostError, type Turn } from "../turns/turns.js";
import { answerMessage } from "./message-turn.js";
import { Publisher } from "./publisher.js";
import { threadKey } from "../turns/threads.js";
import { arrivalOf, type Desk, type TurnJob } from "./turn-job.js";

const MAX_TRIES = 3;

/** Takes a turn from wherever an earlier worker left it to its end. */
export async function runTurn(desk: Desk, job: TurnJob): Promise<void> {
  const turn = await desk.services.turns.claim(arrivalOf(job));
  if (!turn) return;
  const logger = desk.services.logger.child({ turn: turn._id });
  const thread = "message" in job ? job.message.thread : { channel: turn.channel.id };
  const publisher = new Publisher({ ...desk, turns: desk.services.turns, thread, turn, logger });
  try {
    await new Worker(desk, job, turn, publisher, logger).run();
  } catch (error) {
    await publisher.endProgress();
    if (error instanceof LeaseLostError) await restoreReply(desk, turn._id);
    // Also after a takeover: the job must stay in the queue, in case the new worker dies.
    throw error;
  }
}

/** An edit that was on its way when this worker stalled may have landed on top of its successor's reply. */
async function restoreReply({ services, platform, signal }: Desk, id: string): Promise<void> {
  const { posted, outcome, taught } = (await patiently(() => services.turns.get(id), { signal })) ?? {};
  if (posted && outcome) await platform.edit(posted, withVoteNotices(outcome, taught));
}

class Worker {
  #files: Attachment[] = [];

  constructor(
    private readonly desk: Desk,
    private readonly job: TurnJob,
    private readonly turn: Turn,
    private readonly publisher: Publisher,
    private readonly logger: Logger,
  ) {}

  async run(): Promise<void> {
    const { desk, turn } = this;
    if (!turn.outcome && "message" in this.job) this.publisher.show(replyOf({ status: "working" }));
    const outcome = turn.outcome ?? (await this.#store(await desk.whenFree(() => this.#answer())));

    const undelivered = turn.run?.silent ? undefined : await this.#deliver(outcome);
    if (turn.run) await settleRun(desk.services, turn.run, undelivered);
    await this.#update({ finishedAt: new Date(), durationMs: Date.now() - turn.askedAt.getTime() });
    desk.onFinished(turn);
  }

  async #answer(): Promise<Outcome> {
    const { desk, job, turn } = this;
    desk.signal.throwIfAborted();
    if (turn.tries >= MAX_TRIES) {
      return plainOutcome(
        failure(`I was interrupted ${MAX_TRIES} times while answering this, so I gave up; please ask again.`),
      );
    }
    await this.#update({ tries: turn.tries + 1 });
    try {
      if ("schedule" in job) return await answerSchedule(desk, job.schedule._id, turn);
      return await answerMessage(desk, job, turn, (reply) => this.publisher.show(abridge(reply)));
    } catch (error) {
      desk.signal.throwIfAborted();
      return plainOutcome(failure(causeOf(error, this.logger)));
    }
  }

  /** Stores the final reply before it is shown, so that a crash between the two changes nothing. */
  async #store(answered: Outcome): Promise<Outcome> {
    const { services, platform } = this.desk;
    const { run, reply: whole } =
      "schedule" in this.job
        ? await concludeRun(services, this.job.schedule._id, answered)
        : { run: undefined, reply: answered.reply };
    const { reply, files } = run?.silent
      ? { reply: whole, files: [] }
      : await withFiles(services, whole, (shown, table) => platform.showsWhole(shown, table));
    this.#files = files;

    const outcome = { ...answered, reply: abridge(reply) };
    const fields = { outcome, run, hasFiles: files.length > 0 };
    await this.#update(fields).catch(async (error: unknown) => {
      if (!isUnreachable(error)) throw error;
      if (!run) this.publisher.show(outcome.reply);
      await this.#update(fields, Infinity);
    });
    return outcome;
  }

  /** Returns the error if the reply could not be delivered. */
  async #deliver(outcome: Outcome): Promise<unknown> {
    const { desk, turn } = this;
    try {
      const posted = await this.publisher.finish(withVoteNotices(outcome, turn.taught));
      if (turn.run) {
        const thread = threadKey(turn.platform, posted.thread);
        await desk.threads.hear(thread, [turn.user.id], { joins: true, complete: true });
      }
      const notice = await this.#attach(posted);
      if (notice) {
        outcome.reply.notices.push(notice);
        await this.#update({ outcome, hasFiles: false });
        await this.publisher.finish(withVoteNotices(outcome, turn.taught));
      }
      return undefined;
    } catch (error) {
      desk.signal.throwIfAborted();
      if (error instanceof LeaseLostError || isUnreachable(error)) throw error;
      this.logger[error instanceof PlaceGoneError ? "warn" : "error"](
        { err: error },
        "Gave up on delivering a reply",
      );
      return error;
    }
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

  #update(fields: Partial<Turn>, forMs?: number): Promise<void> {
    return patiently(() => this.desk.services.turns.update(this.turn, fields), {
      signal: this.desk.signal,
      forMs,
    });
  }
}
