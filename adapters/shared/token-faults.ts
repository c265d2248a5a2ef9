import type { Logger } from "pino";
import { TokenRefusedError } from "../../src/chat/port/platform.js";

/** Longer than a kept question waits between two tries. */
const STALE_MS = 60_000;

/** Which kinds of call the platform refuses the token for. A missing scope may cost one kind and not another. */
export class TokenFaults {
  readonly #faults = new Map<string, { message: string; at: number }>();

  constructor(private readonly logger: Logger) {}

  current(): string | undefined {
    return this.#faults.values().next().value?.message;
  }

  /**
   * A refusal is logged once, and stands until a call of the same kind succeeds. Some kinds are rare, so any
   * success also ends a refusal that has not recurred for a while.
   */
  async watch<Result>(kind: string, calling: Promise<Result>): Promise<Result> {
    try {
      const result = await calling;
      for (const [refused, { at }] of this.#faults) {
        if (refused === kind || Date.now() - at > STALE_MS) this.#faults.delete(refused);
      }
      return result;
    } catch (error) {
      if (!(error instanceof TokenRefusedError)) throw error;
      const { message } = error;
      if (!this.#faults.has(kind))
        this.logger.error(`${message} Questions are kept until a working token connects.`);
      this.#faults.set(kind, { message, at: Date.now() });
      throw error;
    }
  }
}
