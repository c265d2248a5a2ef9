import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { isUnreachable } from "../../store/connect.js";
import { patiently } from "../answering/patience.js";
import {
  PlaceGoneError,
  type Platform,
  type Posted,
  type Thread,
  TokenRefusedError,
} from "../port/platform.js";
import type { Reply } from "../port/reply.js";
import { threadKey } from "../turns/threads.js";
import { LeaseLostError, type Turn, type Turns } from "../turns/turns.js";

/** How long a finished reply waits for a platform that is down. */
const DELIVERY_MS = 15 * 60_000;

interface Destination {
  platform: Platform;
  thread: Thread;
  turns: Turns;
  turn: Turn;
  logger: Logger;
  signal: AbortSignal;
}

/** Posts a turn's reply once and then edits it, with one call in flight and the newest state winning. */
export class Publisher {
  #posted: Posted | undefined;
  #mayHavePosted: boolean;
  #newest: Reply | undefined;
  #showing: Promise<void> | undefined;
  readonly #progressOver = new AbortController();

  constructor(private readonly to: Destination) {
    this.#posted = to.turn.posted;
    this.#mayHavePosted = to.turn.attempt > 1;
  }

  /** Shows progress when the platform has time for it. */
  show(reply: Reply): void {
    this.#newest = reply;
    this.#showing ??= this.#showNewest().finally(() => (this.#showing = undefined));
  }

  async endProgress(): Promise<void> {
    this.#progressOver.abort();
    await this.#showing;
  }

  /** Throws only when trying again cannot help, or has not for a long time. */
  async finish(reply: Reply): Promise<Posted> {
    await this.endProgress();
    const passing = (error: unknown): boolean => {
      if (error instanceof TokenRefusedError) return false;
      this.to.logger.warn({ err: error }, "Could not deliver a reply");
      return !(error instanceof PlaceGoneError || error instanceof LeaseLostError);
    };
    return patiently(() => this.#send(reply), { forMs: DELIVERY_MS, passing, signal: this.to.signal });
  }

  async #showNewest(): Promise<void> {
    const { signal } = this.#progressOver;
    while (this.#newest && !signal.aborted) {
      const reply = this.#newest;
      this.#newest = undefined;
      await this.#send(reply).catch((error: unknown) =>
        this.to.logger.debug({ err: error }, "Progress was dropped"),
      );
      await sleep(this.to.platform.editIntervalMs, undefined, { signal }).catch(() => {});
    }
  }

  async #send(reply: Reply): Promise<Posted> {
    const { platform, thread, turns, turn } = this.to;
    // A worker that stalled past its lease must not write over the one that took its place.
    // If the store is down, no other worker can have taken the turn over, so the reply is sent.
    if (!(await turns.isHeld(turn).catch(() => true))) throw new LeaseLostError();
    if (!this.#posted && this.#mayHavePosted) this.#posted = await platform.find(thread, turn._id);
    this.#mayHavePosted = true;
    if (!this.#posted) {
      this.#posted = await platform.post(thread, reply, turn._id);
      if (await this.#record(this.#posted)) return this.#posted;
      return this.#send(reply);
    }
    // While the store is down the edit still goes out, and the post is recorded with a later one.
    if (!turn.posted) await this.#record(this.#posted).catch(unlessOutage);
    const posted = (this.#posted = await platform.edit(this.#posted, reply));
    if (!turn.posted) await this.#record(posted);
    else if (posted.ids.join() !== turn.posted.ids.join()) await turns.update(turn, { posted });
    return posted;
  }

  /**
   * Around a takeover, two workers may both post. The post that is recorded first is the turn's, and the other
   * is deleted. Returns whether this one was kept.
   */
  async #record(own: Posted): Promise<boolean> {
    const { platform, turns, turn, logger } = this.to;
    const kept = await turns.keepFirstPost(turn._id, own, threadKey(platform.name, own.thread));
    this.#posted = turn.posted = kept;
    if (kept.ids[0] === own.ids[0]) return true;
    await platform
      .remove(own)
      .catch((err: unknown) => logger.warn({ err }, "Could not delete a second reply"));
    return false;
  }
}

function unlessOutage(error: unknown): void {
  if (!isUnreachable(error)) throw error;
}
