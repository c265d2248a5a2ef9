import { Lanes } from "../../base/lanes.js";
import { admit, userKey } from "../access/policy.js";
import { causeOf } from "../answering/cause.js";
import { patiently } from "../answering/patience.js";
import { runCommand } from "../commands/run.js";
import type { Channel, Command, Inbox, Message, Person, Reaction } from "../port/platform.js";
import { failure, type Reply } from "../port/reply.js";
import { castVote } from "../teaching/votes.js";
import { threadKey } from "../turns/threads.js";
import { type Desk, messageJob, messageTurnId, type TurnJob } from "./turn-job.js";

const SUGGESTIONS = 25;

/** Decides what each of a platform's events means. */
export class ChatInbox implements Inbox {
  readonly #lanes = new Lanes();
  readonly #arriving = new Map<string, Promise<void>>();

  constructor(
    private readonly desk: Desk,
    private readonly enqueue: (job: TurnJob) => Promise<void>,
  ) {}

  message(message: Message): Promise<void> {
    // In an outage, the time spent behind the thread's other messages counts.
    const patience = { signal: this.desk.signal, since: Date.now() };
    const arrival =
      this.#arriving.get(message.id) ??
      this.#lanes
        .run(message.thread.id, () => patiently(() => this.#receive(message), patience))
        .catch((error: unknown) => this.#apologise(message, error))
        .finally(() => this.#arriving.delete(message.id));
    this.#arriving.set(message.id, arrival);
    return arrival;
  }

  async reaction(reaction: Reaction): Promise<void> {
    await this.#lanes
      .run(reaction.messageId, () => patiently(() => this.#vote(reaction), this.desk))
      .catch((error: unknown) =>
        this.desk.services.logger.warn({ err: error }, "A vote was not recorded or not shown"),
      );
  }

  async command({ channel, user, text }: Command): Promise<Reply> {
    const { services, platform } = this.desk;
    const asker = { platform: platform.name, channel, user };
    const policy = admit(services.access, asker);
    if ("refusal" in policy) return failure(policy.refusal);
    return runCommand({ services, policy, user: userKey(asker), asker, platform, prefix: "/mango " }, text);
  }

  async suggestCollections(channel: Channel, user: Person, typed: string): Promise<string[]> {
    const { services, platform } = this.desk;
    const policy = admit(services.access, { platform: platform.name, channel, user });
    if ("refusal" in policy) return [];
    const names = await services.database.collectionNames(policy.hide).catch(() => []);
    const position = (name: string): number => name.toLowerCase().indexOf(typed.toLowerCase());
    const matches = names.filter((name) => position(name) >= 0);
    return matches.sort((a, b) => position(a) - position(b)).slice(0, SUGGESTIONS);
  }

  /** Waits for the messages and votes that are still being recorded. */
  settled(): Promise<void> {
    return this.#lanes.settled();
  }

  async #receive(message: Message): Promise<void> {
    const { services, platform, threads } = this.desk;
    const { addressed, position, repliesTo } = message;
    const solo =
      position !== "stream" &&
      (await threads.hear(threadKey(platform.name, message.thread), [message.user.id], {
        joins: addressed,
        complete: position === "opens",
      }));
    if (!addressed && !(solo && this.#isFollowUp(message))) return;

    const quoted =
      repliesTo && position !== "inside"
        ? await services.turns.postedAs(platform.name, repliesTo)
        : undefined;
    const isSameChannel = quoted?.channel.id === message.channel.id;
    await this.enqueue(
      messageJob(platform.name, message, solo, isSameChannel ? quoted.conversation : undefined),
    );
  }

  /** A message that opens with a mention is for that person, and a refusal is given only when asked for. */
  #isFollowUp({ text, channel, user }: Message): boolean {
    const { services, platform } = this.desk;
    return (
      /^[^@]/.test(text.trim()) &&
      !("refusal" in admit(services.access, { platform: platform.name, channel, user }))
    );
  }

  /** Without the state database there is no turn, so this reply bypasses the queue. */
  async #apologise(message: Message, error: unknown): Promise<void> {
    const { services, platform } = this.desk;
    const turn = messageTurnId(platform.name, message);
    const logger = services.logger.child({ turn });
    const reply = failure(causeOf(error, logger));
    if (!message.addressed) return;
    await platform
      .post(message.thread, reply, turn)
      .catch((err: unknown) => logger.error({ err }, "A question was lost"));
  }

  async #vote({ messageId, user, ...vote }: Reaction): Promise<void> {
    const { services, platform } = this.desk;
    const turn = await services.turns.postedAs(platform.name, messageId);
    if (!turn) return;
    const voter = { platform: platform.name, channel: turn.channel, user };
    const policy = admit(services.access, voter);
    if ("refusal" in policy && vote.added) return;

    const teaches = "canTeach" in policy && policy.canTeach;
    await castVote(services, turn, { ...vote, user: userKey(voter), teaches }, async (reply, current) => {
      if (!current.posted) return;
      const posted = await platform.edit(current.posted, reply);
      if (posted.ids.join() !== current.posted.ids.join()) await services.turns.update(current, { posted });
    });
  }
}
