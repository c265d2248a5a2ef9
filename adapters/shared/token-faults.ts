import type { Logger } from "pino";
import { TokenRefusedError } from "../../src/chat/port/platform.js";

/** Which kinds of call the platform refuses the token for. A missing scope may cost one kind and not another. */
export class TokenFaults {
  readonly #faults = new Map<string, string>();

  constructor(private readonly logger: Logger) {}

  current(): string | undefined {
    return this.#faults.values().next().value;
  }

  /** A refusal is logged once, and stands until a call of the same kind succeeds. */
  async watch<Result>(kind: string, calling: Promise<Result>): Promise<Result> {
    try {
      const result = await calling;
      this.#faults.delete(kind);
      return result;
    } catch (error) {
      if (error instanceof TokenRefusedError && !this.#faults.has(kind)) {
        this.#faults.set(kind, error.message);
        this.logger.error(`${error.message} Questions are kept until a working token connects.`);
      }
      throw error;
    }
  }
}
