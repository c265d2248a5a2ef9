import type { Policy } from "../access/policy.js";
import type { Reply } from "../port/reply.js";
import type { Outcome } from "./outcome.js";
import type { RunRecord } from "./run-record.js";
import type { Turn } from "./turns.js";

export interface AnswerHooks {
  /** Aborts when the turn is stopped, or the process gives it up. */
  signal: AbortSignal;
  onProgress: (reply: Reply) => void;
  /** Called after each model call, since a turn that is stopped has no outcome to say what it cost. */
  onSpent?: (spent: Pick<Outcome, "tokens" | "modelCalls">) => void;
}

/**
 * What sets one kind of turn apart. Every turn is claimed, prepared, admitted, answered, concluded,
 * stored, delivered, settled and finished, in that order.
 */
export interface TurnKind {
  /** Nobody is waiting for it, so it shows no progress and makes way for people's questions. */
  isBackground?: boolean;
  /** Brings the turn's channel and person up to date before they are admitted. An outcome ends the turn. */
  prepare?(turn: Turn): Promise<Outcome | undefined>;
  /** The outcome for someone who may not ask here. Default: the reason, as a failed reply. */
  refuse?(reason: string): Outcome;
  answer(turn: Turn, policy: Policy, hooks: AnswerHooks): Promise<Outcome>;
  /** What is stored and shown, whether or not the answer failed. A silent run shows nothing. */
  conclude?(turn: Turn, outcome: Outcome): Promise<{ outcome: Outcome; run?: RunRecord }>;
  /** `undelivered` is the error, if the reply could not be posted. After a crash this may run twice. */
  settle?(turn: Turn, undelivered: unknown): Promise<void>;
}
