import { randomUUID } from "node:crypto";
import { clip } from "../../base/text.js";
import { Lanes } from "../../base/work/lanes.js";
import type { AttachedList } from "../../tools/attached-list.js";
import { type Asker, operatorPolicy, type Policy, userKey } from "../access/policy.js";
import { answer, type AnswerOptions, QUESTION_LIMIT } from "../answering/answer.js";
import { suggestions } from "../answering/suggestions.js";
import type { Caller } from "../commands/call.js";
import { runCommand } from "../commands/run.js";
import { type Reply, replyOf } from "../port/reply.js";
import { castVote, withVoteNotices } from "../teaching/votes.js";
import { NEW_CONVERSATION } from "../turns/history.js";
import type { TurnKind } from "../turns/kind.js";
import type { Outcome } from "../turns/outcome.js";
import { threadKey } from "../turns/threads.js";
import { runTurn } from "./lifecycle.js";
import type { ServingServices } from "./services.js";

export type LocalOptions = AnswerOptions & { lists?: AttachedList[] | undefined };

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
    private readonly first: ServingServices,
    platform: "terminal" | "library",
    user: string,
  ) {
    const channel = { id: platform, kind: "public", external: false } as const;
    this.#asker = { platform, channel, user: { id: user, external: false } };
    this.#policy = operatorPolicy(first.access);
  }

  get services(): ServingServices {
    return this.first.live.current;
  }

  ask(text: string, thread: string, options: LocalOptions = {}): Promise<LocalAnswer> {
    return this.#lanes.run(thread, async () => {
      const { services } = this;
      const { lists, onProgress = () => {}, signal = new AbortController().signal } = options;
      const { platform } = this.#asker;
      const id = randomUUID();
      const conversation = threadKey(platform, { id: thread });
      const arrival = {
        ...this.#asker,
        _id: id,
        question: clip(text, QUESTION_LIMIT),
        askedAt: new Date(),
        conversation,
      };
      const kind: TurnKind = {
        async answer(turn, policy, hooks) {
          const past = await services.turns.past({ conversation });
          const question = { id, platform, asker: userKey(turn), text, policy, lists };
          // With no model, a terminal's one long thread would only keep verified questions from being replayed.
          const outsideThread = platform === "terminal" && !services.model;
          return answer(
            services,
            { ...question, conversation: { ...NEW_CONVERSATION, past, outsideThread } },
            hooks,
          );
        },
      };

      let whole = replyOf({});
      const turn = await runTurn(services, arrival, kind, () => ({
        signal,
        admit: () => this.#policy,
        host: (work) => work({ signal, onProgress }),
        pack: async (reply) => ({ reply: (whole = reply) }),
      }));
      return { turn: id, reply: withVoteNotices({ ...(turn?.outcome as Outcome), reply: whole }) };
    });
  }

  /** Replaces the operator's vote on a turn, and returns what that did. Undefined if it cannot be voted on. */
  async vote(id: string, vote: "up" | "down"): Promise<string[] | undefined> {
    const turn = await this.services.turns.get(id);
    if (!turn) return undefined;
    const voter = { user: userKey(this.#asker), teaches: true };
    const opposite = vote === "up" ? "down" : "up";
    await this.services.turns.takeBack(id, voter.user, opposite);
    await castVote(this.services, turn, { ...voter, vote, emoji: vote, added: true }, () => {});
    return (await this.services.turns.get(id))?.taught;
  }

  command(text: string, attach?: Caller["attach"]): Promise<Reply> {
    return runCommand(
      { services: this.services, policy: this.#policy, user: userKey(this.#asker), prefix: "/", attach },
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
