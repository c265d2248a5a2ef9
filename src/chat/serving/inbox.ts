import { abortable } from "../../base/work/abortable.js";
import { Lanes } from "../../base/work/lanes.js";
import { admit, refusalOf, userKey } from "../access/policy.js";
import { causeOf } from "../answering/cause.js";
import { patiently } from "../answering/patience.js";
import type { Channel, Click, Command, Edit, Inbox, Message, Person, Reaction } from "../port/platform.js";
import { failure, type Reply } from "../port/reply.js";
import { intentOf } from "../turns/intent.js";
import { threadKey } from "../turns/threads.js";
import type { StopCause, Turn } from "../turns/turns.js";
import { redraw } from "./buttons.js";
import { Interactions, NOTHING_TO_STOP } from "./interactions.js";
import { type ClickJob, clickJob } from "./jobs/click-job.js";
import type { Queue } from "./jobs/queue.js";
import {
  arrivalOf,
  buttonJob,
  conversationOf,
  earlierTurns,
  type MessageJob,
  messageJob,
  messageTurnId,
  type TurnJob,
} from "./jobs/turn-job.js";
import { lookedUp } from "./look-up.js";
import type { Desk } from "./services.js";

const SUGGESTIONS = 25;

/** Decides what each of a platform's events means. */
export class ChatInbox implements Inbox {
  readonly #lanes = new Lanes();
  readonly #arriving = new Map<string, Promise<void>>();
  readonly #interactions: Interactions;

  constructor(
    private readonly desk: Desk,
    private readonly queue: Queue<TurnJob | ClickJob>,
  ) {
    this.#interactions = new Interactions(desk);
  }

  message(message: Message): Promise<void> {
    const { signal } = this.desk;
    // In an outage, the time spent behind the thread's other messages counts.
    const patience = { signal, since: Date.now() };
    const lane = message.channel.kind === "dm" ? message.channel.id : message.thread.id;
    const receive = (): Promise<void> =>
      abortable(
        patiently(() => this.#receive(message), patience),
        signal,
      ).catch((error: unknown) => this.#apologise(message, error));
    const arrival =
      this.#arriving.get(message.id) ??
      this.#lanes.run(lane, receive).finally(() => this.#arriving.delete(message.id));
    this.#arriving.set(message.id, arrival);
    return arrival;
  }

  edit({ id, text, addressed }: Edit): Promise<void> {
    return this.#record(id, "An edit", async () => {
      const { turns } = this.desk.services;
      const own = await this.#turnOf(id);
      const adopting = await turns.adopting(this.desk.platform.name, id);
      const outdated = [
        ...(own && text !== (own.typed ?? own.question) ? [own] : []),
        ...adopting.filter(({ question }) => question !== text),
      ];
      for (const { _id } of outdated.filter(({ edited }) => !edited)) {
        const marked = await turns.mark(_id, { edited: true });
        if (marked?.finishedAt) await redraw(this.desk, marked);
      }
      if (!own && addressed) await this.message(addressed);
    });
  }

  deletion(messageId: string): Promise<void> {
    return this.#record(messageId, "A deletion", async () => {
      await this.#stop(await this.#jobsOf(messageId), "deleted");
    });
  }

  reaction(reaction: Reaction): Promise<void> {
    return this.#record(reaction.messageId, "A vote", () => this.#interactions.reaction(reaction));
  }

  command(command: Command): Promise<void> {
    return this.#interactions.command(command);
  }

  async click(click: Click): Promise<void> {
    const { services, platform } = this.desk;
    const job = clickJob(platform.name, click);
    await this.#lanes
      .run(job.id, async () => (await this.#askedBy(click)) || this.queue.add(job))
      .catch((error: unknown) => platform.respond(click.address, failure(causeOf(error, services.logger))))
      .catch((err: unknown) => services.logger.warn({ err }, "A click was lost"));
  }

  missed(message: Message): Promise<void> {
    return this.#record(message.id, "A missed message", async () => {
      if (await this.#isUnanswered(message)) await this.message(message);
    });
  }

  directChannels(most: number): Promise<string[]> {
    const { services, platform } = this.desk;
    return patiently(() => services.turns.directChannels(platform.name, most), this.desk).catch(() => []);
  }

  async suggestCollections(channel: Channel, user: Person, typed: string): Promise<string[]> {
    const { services, platform } = this.desk;
    const origin = await lookedUp(this.desk, { channel, user }).catch(() => ({ channel, user }));
    const policy = admit(services.access, { platform: platform.name, ...origin });
    if ("refusal" in policy) return [];
    const names = await services.database.collectionNames(policy.hide).catch(() => []);
    const position = (name: string): number => name.toLowerCase().indexOf(typed.toLowerCase());
    const matches = names.filter((name) => position(name) >= 0);
    return matches.sort((a, b) => position(a) - position(b)).slice(0, SUGGESTIONS);
  }

  /** Waits for the events that are still being recorded. */
  settled(): Promise<void> {
    return this.#lanes.settled();
  }

  /** Handles an event about a message, after the message itself and the earlier events about it. */
  async #record(messageId: string, event: string, handle: () => Promise<void>): Promise<void> {
    await this.#lanes
      .run(`about ${messageId}`, async () => {
        await this.#arriving.get(messageId);
        await patiently(handle, this.desk);
      })
      .catch((err: unknown) =>
        this.desk.services.logger.warn({ err }, `${event} was not recorded or not shown`),
      );
  }

  async #isUnanswered(message: Message): Promise<boolean> {
    const { services, platform } = this.desk;
    const job = messageJob(platform.name, message, false);
    if ((await services.turns.get(job.id)) || (await services.quotas.wasDelivered(job.id))) return false;
    // What was said in a thread before Mango was called into it is no follow-up.
    const earlier = !message.addressed && earlierTurns(job);
    if (earlier !== false && !(earlier && (await services.turns.latest(earlier)))) return false;
    // The reply may have no turn: an apology during an outage, or one from before the state was replaced.
    return !(await platform.find(message.thread, job.id).catch(() => undefined));
  }

  async #receive(message: Message): Promise<void> {
    const { services, platform } = this.desk;
    const job = await this.#jobFor(message);
    // Someone who may not ask is told so only if they addressed Mango.
    const mayAsk = !refusalOf(services.access, { ...message, platform: platform.name });
    if (!job || (!message.addressed && !mayAsk && !message.user.unknown)) return;

    const filter = earlierTurns(job);
    const last = filter && (await services.turns.latest(filter));
    const intent = intentOf(message, {
      isSolo: job.solo,
      isNew: !last,
      answersMango:
        mayAsk && last?.outcome?.past?.clarifies === true && (await services.turns.clarify(last._id, job.id)),
      hasTables: mayAsk && (last?.outcome?.reply.tables.length ?? 0) > 0,
    });
    if (intent === "stop") return this.#stopAsked(job);
    if (intent === "none" || !(await this.#hasRoom(job))) return;
    if (intent === "question") return this.queue.add(job);
    const { id, channel, user, thread, sentAt } = message;
    const action = { kind: intent, turn: last?._id };
    await this.queue.add(clickJob(platform.name, { id, channel, user, thread, sentAt, action }));
  }

  /** Queues the question that a button asks. Any other click, and one that is to be refused, is left to its own job. */
  async #askedBy(click: Click): Promise<boolean> {
    const { services, platform } = this.desk;
    const { action } = click;
    if (action.kind !== "ask" && action.kind !== "reask") return false;
    const mayAsk = click.user.unknown || !refusalOf(services.access, { ...click, platform: platform.name });
    const job = mayAsk && buttonJob(platform.name, click, await services.turns.get(action.turn ?? ""));
    if (job && (await this.#hasRoom(job))) await this.queue.add(job);
    return Boolean(job);
  }

  /** Undefined if the message is in none of Mango's conversations. */
  async #jobFor(message: Message): Promise<MessageJob | undefined> {
    const { services, platform, threads } = this.desk;
    const { addressed, position, repliesTo, channel } = message;
    const thread =
      position === "stream"
        ? undefined
        : await threads.hear(threadKey(platform.name, message.thread), [message.user.id], {
            joins: addressed,
            complete: position === "opens" && !message.hasReplies,
          });
    const reply =
      repliesTo && position !== "inside"
        ? await services.turns.postedAs(platform.name, repliesTo)
        : undefined;
    const quoted = reply?.channel.id === channel.id ? reply.conversation : undefined;
    return addressed || thread || quoted
      ? messageJob(platform.name, message, thread?.isSolo ?? false, quoted)
      : undefined;
  }

  /** Checks the rate limit, and queues the refusal if one is due. */
  async #hasRoom(job: MessageJob): Promise<boolean> {
    const { quotas, access } = this.desk.services;
    const room = await quotas.question(userKey(arrivalOf(job)), job.id, job.sentAt);
    if (room === "refused") {
      const limit = `You have reached the rate limit of ${access.limits.questionsPerMinute} questions a minute`;
      const refusal = `${limit}, so I skip further ones; please ask again shortly.`;
      // In a lane of its own, the refusal does not wait behind the questions that caused it.
      await this.queue.add({ ...job, lane: job.id, refusal });
    }
    // Otherwise catching up would take a skipped question for a missed one.
    if (room === "refused already") await quotas.isFirstDelivery(job.id);
    return room === "admitted";
  }

  /** In a thread, "stop" is about its author's questions there. Outside one, about all of theirs in the channel. */
  async #stopAsked(job: MessageJob): Promise<void> {
    const { message } = job;
    const { quotas } = this.desk.services;
    const theirs = (await this.queue.find({
      platform: job.platform,
      "message.user.id": message.user.id,
      "message.channel.id": message.channel.id,
      sentAt: { $lte: job.sentAt },
    })) as MessageJob[];
    const meant = theirs.filter(
      (each) => message.position !== "inside" || conversationOf(each) === conversationOf(job),
    );
    const stopped = await this.#stop(meant, "asked");
    if (!(await quotas.isFirstDelivery(job.id)) || stopped > 0 || !message.addressed) return;
    if (await quotas.admitsCommand(userKey(arrivalOf(job))))
      await this.#post(message, failure(NOTHING_TO_STOP));
  }

  /** Returns how many of the jobs had no answer yet. */
  async #stop(jobs: TurnJob[], cause: StopCause): Promise<number> {
    const { turns } = this.desk.services;
    await Promise.all(jobs.map((job) => turns.reserve(arrivalOf(job))));
    const ids = jobs.map(({ id }) => id);
    return ids.length === 0 ? 0 : turns.stop(ids, cause);
  }

  /** The turn of a message, also if it is still waiting in the queue. */
  async #turnOf(messageId: string): Promise<Turn | undefined> {
    const { services, platform } = this.desk;
    const [waiting] = await this.#jobsOf(messageId);
    if (waiting) await services.turns.reserve(arrivalOf(waiting));
    return services.turns.get(messageTurnId(platform.name, messageId));
  }

  async #jobsOf(messageId: string): Promise<TurnJob[]> {
    return (await this.queue.find({ id: messageTurnId(this.desk.platform.name, messageId) })) as TurnJob[];
  }

  /** Without the state database there is no turn, so this reply bypasses the queue. */
  async #apologise(message: Message, error: unknown): Promise<void> {
    const { services, platform } = this.desk;
    const logger = services.logger.child({ turn: messageTurnId(platform.name, message.id) });
    const reply = failure(causeOf(error, logger));
    if (message.addressed)
      await this.#post(message, reply).catch((err: unknown) => logger.error({ err }, "A question was lost"));
  }

  async #post({ id, thread }: Message, reply: Reply): Promise<void> {
    const { platform } = this.desk;
    await platform.post(thread, reply, messageTurnId(platform.name, id));
  }
}
