import { MangoError } from "../../base/errors.js";
import { identityOf } from "../../tools/context.js";
import { admit, userKey } from "../access/policy.js";
import { failureOf } from "../answering/cause.js";
import { csvFiles } from "../answering/files.js";
import { patiently } from "../answering/patience.js";
import type { Caller } from "../commands/call.js";
import { runCommand } from "../commands/run.js";
import { confirmProposal } from "../commands/schedule-proposal.js";
import type { Command, Reaction } from "../port/platform.js";
import { type Attachment, failure, queriesOf, type Reply } from "../port/reply.js";
import { castVote } from "../teaching/votes.js";
import type { Turn } from "../turns/turns.js";
import { redraw } from "./buttons.js";
import type { ClickJob } from "./jobs/click-job.js";
import { lookedUp } from "./look-up.js";
import type { Desk } from "./services.js";

export const NOTHING_TO_STOP = "There is nothing of yours to stop here.";
/** A vote by button is kept like a reaction with this emoji, of which a person has one at most. */
const BUTTON_EMOJI = { up: "button:up", down: "button:down" };

type Interaction = Omit<Command, "text">;
type FollowUp = Parameters<NonNullable<Caller["followUp"]>>[0];

/** Commands, clicks and votes. They are checked like a message, and need no turn of their own. */
export class Interactions {
  constructor(private readonly desk: Desk) {}

  command(command: Command): Promise<void> {
    return this.#serve(command, (caller) => this.#run(caller, command.text));
  }

  /** After a crash this runs again, so each of its effects must bear repeating. */
  async click({ id, click }: ClickJob): Promise<void> {
    const { services, platform, signal } = this.desk;
    if (await services.quotas.wasDelivered(id)) return;
    const respond = async (reply: Reply): Promise<void> => {
      signal.throwIfAborted();
      await ("address" in click
        ? platform.respond(click.address, reply)
        : platform.post(click.thread, reply, id));
    };
    await this.#serve({ ...click, respond }, (caller) =>
      patiently(() => this.#act(caller, click), this.desk),
    );
    // A process that is ending may have failed for that reason alone, so it leaves the click to the next.
    signal.throwIfAborted();
    await services.quotas.isFirstDelivery(id);
  }

  async reaction({ messageId, user, ...vote }: Reaction): Promise<void> {
    const { services, platform } = this.desk;
    const turn = await services.turns.postedAs(platform.name, messageId);
    if (!turn) return;
    const caller = await this.#callerOf({ channel: turn.channel, user });
    if ("refusal" in caller) {
      // Someone who may no longer ask here can still take a vote back.
      if (!vote.added)
        await this.#cast(turn, { ...vote, user: userKey({ platform: platform.name, user }), teaches: false });
    } else await this.#vote(caller, turn, vote);
  }

  async #act(caller: Caller, { action, channel, sentAt }: ClickJob["click"]): Promise<Reply | undefined> {
    if (action.kind === "command") return this.#run(caller, action.command);
    const turn = await caller.services.turns.get(action.turn ?? "");
    // A question that a button could ask has become a turn already.
    const { kind } = action;
    if (
      kind === "ask" ||
      kind === "reask" ||
      turn?.platform !== this.desk.platform.name ||
      turn.channel.id !== channel.id
    ) {
      throw new MangoError("I no longer have that answer; please ask again.");
    }
    if (kind === "stop") await this.#stop(caller, turn);
    else if (kind === "up" || kind === "down") await this.#voteByButton(caller, turn, kind);
    else return this.#handOut(caller, turn, kind, sentAt);
    return undefined;
  }

  async #callerOf(origin: Omit<Interaction, "respond">): Promise<Caller | { refusal: string }> {
    const { services, platform } = this.desk;
    const { user, channel } = await lookedUp(this.desk, origin).catch(() => origin);
    const asker = { platform: platform.name, channel, user };
    const policy = admit(services.access, asker);
    return "refusal" in policy
      ? policy
      : { services, policy, user: userKey(asker), asker, platform, prefix: "/mango " };
  }

  async #serve(
    interaction: Interaction,
    work: (caller: Caller) => Promise<Reply | undefined>,
  ): Promise<void> {
    const { logger } = this.desk.services;
    const files: Attachment[] = [];
    const respond = async (replying: Promise<Reply | undefined>): Promise<void> => {
      const reply = await replying.catch((error: unknown) => failureOf(error, logger));
      if (reply)
        await interaction
          .respond(reply, files.splice(0))
          .catch((err: unknown) => logger.warn({ err }, "Could not respond"));
    };
    const caller = await this.#callerOf(interaction);
    if ("refusal" in caller) return respond(Promise.resolve(failure(caller.refusal)));
    const followUps: FollowUp[] = [];
    const attach: Caller["attach"] = (some) => void files.push(...some);
    await respond(work({ ...caller, attach, followUp: (each) => void followUps.push(each) }));
    for (const followUp of followUps)
      void respond(this.desk.pools.questions.run(() => followUp(this.desk.signal)));
  }

  async #run(caller: Caller, text: string): Promise<Reply> {
    await this.#requireRoom(caller);
    return runCommand(caller, text);
  }

  async #requireRoom({ services, user }: Caller): Promise<void> {
    if (await services.quotas.admitsCommand(user)) return;
    const limit = services.access.limits.questionsPerMinute;
    throw new MangoError(
      `You have reached the rate limit of ${limit} commands a minute; please try again shortly.`,
    );
  }

  async #stop({ services, user }: Caller, turn: Turn): Promise<void> {
    if (user !== userKey(turn)) throw new MangoError("Only the person who asked can stop this.");
    if ((await services.turns.stop([turn._id], "asked")) === 0) throw new MangoError(NOTHING_TO_STOP);
  }

  /** Gives out what the turn stored: its queries to the caller, or its tables to the thread. */
  async #handOut(
    caller: Caller,
    turn: Turn,
    what: "query" | "csv",
    askedAt: number,
  ): Promise<Reply | undefined> {
    const { outcome, posted, wholeTables = [] } = turn;
    if (!outcome || !posted) throw new MangoError("That answer is not finished yet.");
    if (outcome.past?.policy !== identityOf(caller.policy.hide)) {
      throw new MangoError(
        "That answer was given under other rules than yours of this moment; please ask again.",
      );
    }
    await this.#requireRoom(caller);
    if (what === "query") return queriesOf(outcome.reply);

    const files = csvFiles(outcome.reply).filter((_, index) => wholeTables.includes(index));
    if (files.length === 0)
      throw new MangoError("I keep only the first rows of a result. A long one came with its CSV.");
    // An upload since the click serves it: one from just before a crash, or for a click that seemed to fail.
    const { platform } = this.desk;
    const isFirst = await caller.services.quotas.isFirstDelivery(`csv:${turn._id}`);
    const uploads = isFirst ? [] : await platform.uploadsSince(posted.thread, askedAt).catch(() => []);
    const isThere = ({ name, content }: Attachment): boolean =>
      uploads.some((upload) => upload.name === name && upload.size === content.length);
    await platform.attach(
      posted.thread,
      files.filter((file) => !isThere(file)),
    );
    return undefined;
  }

  /** A button cannot be taken back as a reaction can, so the other one replaces it. */
  async #voteByButton(caller: Caller, turn: Turn, vote: "up" | "down"): Promise<void> {
    const other = vote === "up" ? "down" : "up";
    await caller.services.turns.takeBack(turn._id, caller.user, BUTTON_EMOJI[other]);
    await this.#vote(caller, turn, { vote, emoji: BUTTON_EMOJI[vote], added: true });
  }

  async #vote(caller: Caller, turn: Turn, vote: Omit<Reaction, "messageId" | "user">): Promise<void> {
    const approves = vote.added && vote.vote === "up";
    if (approves && turn.edited) return redraw(this.desk, turn);
    const confirmed = approves && !turn.confirmed && (await confirmProposal(caller, turn));
    if (confirmed) await caller.services.turns.mark(turn._id, { confirmed });
    await this.#cast(turn, { ...vote, user: caller.user, teaches: caller.policy.canTeach });
  }

  #cast(turn: Turn, ballot: Parameters<typeof castVote>[2]): Promise<void> {
    return castVote(this.desk.services, turn, ballot, (reply, current) => redraw(this.desk, current, reply));
  }
}
