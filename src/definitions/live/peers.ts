import { randomUUID } from "node:crypto";
import type { Collection, Db } from "mongodb";
import { hashOf } from "../../base/hash.js";
import { FORMAT } from "../../store/format.js";

/** The file that one running bot has. Its times are by the server's clock, so the bots' clocks need not agree. */
interface Holding {
  _id: string;
  format: number;
  hash: string;
  text: string;
  /** When the first of the bots that have this file saw it. */
  firstSeenAt: Date;
  renewedAt: Date;
}

/** Agrees with the other running bots on one definitions file: of those that they have, the one first seen latest. */
export class Peers {
  readonly #id = randomUUID();
  readonly #holdings: Collection<Holding>;
  readonly #running: object;
  #held: Pick<Holding, "hash" | "text"> | undefined;
  #winner: Pick<Holding, "hash" | "text"> | undefined;

  /** A bot that has been silent for `leaseMs` no longer counts. */
  constructor(state: Db, leaseMs: number) {
    this.#holdings = state.collection("definitions");
    this.#running = { $expr: { $gt: ["$renewedAt", { $subtract: ["$$NOW", leaseMs] }] } };
  }

  /** Says which file this bot has. */
  async hold(text: string): Promise<void> {
    if (text === this.#held?.text) return;
    // Only what a killed bot leaves behind gets this old. One that was cut off for as long holds its file anew.
    if (!this.#held) await this.#holdings.createIndex({ renewedAt: 1 }, { expireAfterSeconds: 86_400 });
    const hash = hashOf([text], 24);
    const twin = await this.#holdings.findOne({ hash, ...this.#running }, { projection: { firstSeenAt: 1 } });
    const times = { firstSeenAt: twin?.firstSeenAt ?? "$$NOW", renewedAt: "$$NOW" };
    await this.#holdings.updateOne(
      { _id: this.#id },
      [{ $set: { format: FORMAT, hash, text: { $literal: text }, ...times } }],
      { upsert: true },
    );
    this.#held = { hash, text };
  }

  async renew(): Promise<void> {
    if (!this.#held) return;
    const renewal = await this.#holdings.updateOne({ _id: this.#id }, { $currentDate: { renewedAt: true } });
    if (renewal.matchedCount === 0) this.#held = undefined;
  }

  async leave(): Promise<void> {
    await this.#holdings.deleteOne({ _id: this.#id });
  }

  /** The text of the file that wins. Undefined if no running bot has one. */
  async winner(): Promise<string | undefined> {
    const sort = { firstSeenAt: -1, hash: 1 } as const;
    const latest = await this.#holdings.findOne(this.#running, { sort, projection: { hash: 1 } });
    if (!latest) return undefined;
    if (latest.hash === this.#held?.hash) return this.#held.text;
    if (latest.hash !== this.#winner?.hash) {
      const whole = await this.#holdings.findOne({ hash: latest.hash });
      if (!whole) return this.winner();
      this.#winner = whole;
    }
    return this.#winner.text;
  }
}
