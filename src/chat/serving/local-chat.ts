import { randomUUID } from "node:crypto";
import { Lanes } from "../../base/lanes.js";
import { clip } from "../../base/text.js";
import { type Asker, operatorPolicy, type Policy, userKey } from "../access/policy.js";
import { answer, type AnswerOptions, QUESTION_LIMIT } from "../answering/answer.js";
import { abridge } from "../answering/files.js";
import { suggestions } from "../answering/suggestions.js";
import { runCommand } from "../commands/run.js";
import type { Reply } from "../port/reply.js";
import { castVote, withVoteNotices } from "../teaching/votes.js";
import { NEW_CONVERSATION } from "../turns/history.js";
import type { Turn } from "../turns/turns.js";
import type { ServingServices } from "./services.js";
import { threadKey } from "../turns/threads.js";

export interface LocalAnswer {
  turn: string;
  /** With every row. */
  reply: Reply;
}

/** The operator's own questions, from the terminal or a program. They need no queue: the asker is this process. */
export class LocalChat {
  readonly #asker: Asker;
  readonly #policy: Policy;
  readonly #lanes = new Lanes();

  constructor(
    readonly services: ServingServices,
    platform: "terminal" | "library",
    user: string,
  ) {
    const channel = { id: platform, kind: "public", external: false } as const;
    this.#asker = { platform, channel, user: { id: user, external: false } };
    this.#policy = operatorPolicy(services.access);
  }

  ask(text: string, thread: string, options?: AnswerOptions): Promise<LocalAnswer> {
    return this.#lanes.run(thread, async () => {
      const { turns } = this.services;
      const { platform } = this.#asker;
      const conversation = threadKey(platform, { id: thread });
      const arrival = {
        ...this.#asker,
        _id: randomUUID(),
        question: clip(text, QUESTION_LIMIT),
        askedAt: new Date(),
        conversation,
      };
      const [turn, past] = await Promise.all([turns.claim(arrival) as Promise<Turn>, turns.before(arrival)]);

      const question = {
        id: turn._id,
        platform,
        text,
        policy: this.#policy,
        conversation: { ...NEW_CONVERSATION, past },
      };
      const outcome = await answer(this.services, question, options);
      await turns.update(turn, {
        outcome: { ...outcome, reply: abridge(outcome.reply) },
        finishedAt: new Date(),
        durationMs: Date.now() - turn.askedAt.getTime(),
      });
      return { turn: turn._id, reply: withVoteNotices(outcome) };
    });
  }

  /** Replaces the operator's vote on a turn, and returns what that did. Undefined if it cannot be voted on. */
  async vote(id: string, vote: "up" | "down"): Promise<string[] | undefined> {
    const turn = await this.services.turns.get(id);
    if (!turn) return undefined;
    const voter = { user: userKey(this.#asker), teaches: true };
    const opposite = vote === "up" ? "down" : "up";
    await this.services.turns.cast(id, { ...voter, vote: opposite, emoji: opposite, at: new Date() }, false);
    await castVote(this.services, turn, { ...voter, vote, emoji: vote, added: true }, () => {});
    return (await this.services.turns.get(id))?.taught;
  }

  command(text: string): Promise<Reply> {
    return runCommand(
      { services: this.services, policy: this.#policy, user: userKey(this.#asker), prefix: "/" },
      text,
    );
  }

  /** Questions to try, as Markdown. */
  suggestions(): Promise<string> {
    return suggestions(this.services, this.#policy);
  }

  /** Waits for the questions that are being answered. */
  settled(): Promise<void> {
    return this.#lanes.settled();
  }
}
