import type { Logger } from "pino";
import { isUnreachable } from "../../store/connect.js";
import type { Policy } from "../access/policy.js";
import { causeOf } from "../answering/cause.js";
import { abridge } from "../answering/files.js";
import { patiently } from "../answering/patience.js";
import { TokenRefusedError } from "../port/platform.js";
import type { Reply } from "../port/reply.js";
import type { AnswerHooks, TurnKind } from "../turns/kind.js";
import { failedOutcome, type Outcome } from "../turns/outcome.js";
import { type Arrival, LeaseLostError, type Turn } from "../turns/turns.js";
import type { ServingServices } from "./services.js";

const MAX_TRIES = 3;

/** Where one turn is answered and shown: on a platform, or to a caller in this process. */
export interface Outlet {
  /** Aborts when the turn is given up. It is then left unfinished. */
  signal: AbortSignal;
  admit(): Policy | { refusal: string };
  /** Runs `answer` when there is room for it. */
  host(answer: (hooks: AnswerHooks) => Promise<Outcome>): Promise<Outcome>;
  /** Takes the reply with all its rows, before it is abridged. Returns it, and what else to store with it. */
  pack(reply: Reply): Promise<{ reply: Reply } & Pick<Turn, "hasFiles" | "wholeTables">>;
  /** Called when the store is down. With it the turn waits for the store, and without it fails. */
  showUnstored?(reply: Reply): void;
  /** Returns the error, if the reply could not be delivered. */
  deliver?(outcome: Outcome): Promise<unknown>;
  /** Called once the turn is stored as finished. */
  catchUp?(): Promise<void>;
  /** Called when the turn is left unfinished. */
  abandon?(error: unknown): Promise<void>;
}

/** Takes a turn from wherever an earlier worker left it to its end. Undefined if it had already ended. */
export async function runTurn(
  services: ServingServices,
  arrival: Arrival,
  kind: TurnKind,
  outletFor: (turn: Turn, logger: Logger) => Outlet,
): Promise<Turn | undefined> {
  const turn = await services.turns.claim(arrival);
  if (!turn) return undefined;
  const logger = services.logger.child({ turn: turn._id });
  const outlet = outletFor(turn, logger);
  const update = (fields: Partial<Turn>, forMs?: number): Promise<void> =>
    patiently(() => services.turns.update(turn, fields), { signal: outlet.signal, forMs });

  let spent: Partial<Outcome> = {};
  const answer = async (hooks: AnswerHooks): Promise<Outcome> => {
    if (turn.tries >= MAX_TRIES) {
      return failedOutcome(
        `I was interrupted ${MAX_TRIES} times while answering this, so I gave up; please ask again.`,
      );
    }
    const ended = await kind.prepare?.(turn);
    if (ended) return ended;
    const policy = outlet.admit();
    if ("refusal" in policy) return kind.refuse?.(policy.refusal) ?? failedOutcome(policy.refusal);
    await update({ tries: turn.tries + 1 });
    return kind.answer(turn, policy, { ...hooks, onSpent: (soFar) => (spent = soFar) });
  };

  const outcomeOf = (error: unknown): Outcome => {
    outlet.signal.throwIfAborted();
    if (error instanceof LeaseLostError || error instanceof TokenRefusedError) throw error;
    return {
      ...failedOutcome(causeOf(error, logger)),
      ...spent,
      ...(isUnreachable(error) && { passing: true }),
    };
  };

  /** The final reply is stored before it is shown, so that a crash between the two changes nothing. */
  const store = async (answered: Outcome): Promise<Outcome> => {
    const { outcome: whole, run } = (await kind.conclude?.(turn, answered)) ?? { outcome: answered };
    const { reply, ...packed } = run?.silent ? { reply: whole.reply } : await outlet.pack(whole.reply);
    const fields = { ...packed, run, outcome: { ...whole, reply: abridge(reply) } };
    await update(fields).catch((error: unknown) => {
      if (!isUnreachable(error) || !outlet.showUnstored) throw error;
      outlet.showUnstored(fields.outcome.reply);
      return update(fields, Infinity);
    });
    return fields.outcome;
  };

  try {
    const outcome = turn.outcome ?? (await store(await outlet.host(answer).catch(outcomeOf)));
    const undelivered = turn.run?.silent ? undefined : await outlet.deliver?.(outcome);
    await kind.settle?.(turn, undelivered);
    await update({ finishedAt: new Date(), durationMs: Date.now() - turn.askedAt.getTime() });
    await outlet.catchUp?.();
    return turn;
  } catch (error) {
    await outlet.abandon?.(error);
    // Also after a takeover: the job must stay in the queue, in case the new worker dies.
    throw error;
  }
}
