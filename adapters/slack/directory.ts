import type { ConversationsInfoResponse, UsersInfoResponse, WebClient } from "@slack/web-api";
import type { Logger } from "pino";
import { present } from "../../src/base/documents.js";
import { messageOf } from "../../src/base/errors.js";
import { type Channel, type Person, PlaceGoneError } from "../../src/chat/port/platform.js";
import { Recent } from "../shared/recent.js";

/** Who Mango is in the workspace. */
export interface Identity {
  userId: string;
  botId?: string;
  teamId?: string;
  enterpriseId?: string;
}

type Conversation = NonNullable<ConversationsInfoResponse["channel"]>;
type User = NonNullable<UsersInfoResponse["user"]>;
/** What an event says of its channel. */
type Said = { type?: string; external?: boolean };

// An event may need two look-ups in a row, and Slack wants it acknowledged within three seconds.
export const LOOKUP_TIMEOUT_MS = 1000;

/** Facts about channels and people. When a channel cannot be looked up, what the event said of it is used. */
export class Directory {
  readonly #conversations: Recent<Conversation | undefined>;
  readonly #users: Recent<User | undefined>;

  /** `client` must time out after `LOOKUP_TIMEOUT_MS`. */
  constructor(
    client: WebClient,
    private readonly logger: Logger,
  ) {
    this.#conversations = new Recent(
      30_000,
      async (channel) => (await client.conversations.info({ channel })).channel,
    );
    this.#users = new Recent(600_000, async (user) => (await client.users.info({ user })).user);
  }

  async channel(id: string, said: Said = {}): Promise<Channel> {
    return guessedChannel(id, await this.#lookUp(this.#conversations, id), said);
  }

  /** An event does not say whether its author is a guest, so without the look-up they are unknown. */
  async person(id: string, channel: Channel, self: Identity, saidTeam?: string): Promise<Person> {
    const user = await this.#lookUp(this.#users, id);
    return user
      ? personOf(id, { team_id: saidTeam, ...user }, channel, self)
      : { id, external: true, unknown: true };
  }

  /** Who is behind a command or a click, and where. These say nothing of their channel, so a guess marks them unknown. */
  async origin(
    userId: string,
    channelId: string,
    self: Identity,
    saidTeam?: string,
  ): Promise<{ channel: Channel; user: Person }> {
    const [conversation, user] = await Promise.all([
      this.#lookUp(this.#conversations, channelId),
      this.#lookUp(this.#users, userId),
    ]);
    const channel = guessedChannel(channelId, conversation, {});
    const person = user && conversation && personOf(userId, { team_id: saidTeam, ...user }, channel, self);
    return { channel, user: person ?? { id: userId, external: true, unknown: true } };
  }

  async isBot(id: string): Promise<boolean> {
    return (await this.#lookUp(this.#users, id))?.is_bot === true;
  }

  /** The names of those who could be looked up. */
  async names(ids: string[]): Promise<Map<string, string>> {
    const names = new Map<string, string>();
    await Promise.all(
      [...new Set(ids)].slice(0, 20).map(async (id) => {
        const user = await this.#lookUp(this.#users, id);
        const name = user?.profile?.display_name || user?.real_name || user?.name;
        if (name) names.set(id, name);
      }),
    );
    return names;
  }

  async #lookUp<Value>(cache: Recent<Value>, id: string): Promise<Value | undefined> {
    try {
      return await cache.get(id);
    } catch (error) {
      this.logger.warn({ id, cause: messageOf(error) }, "A Slack look-up failed");
      return undefined;
    }
  }
}

/** Uncached and with no guess: without an event, nothing else says whether outsiders can read it. */
export async function currentChannel(client: WebClient, id: string): Promise<Channel> {
  const { channel = {} } = await client.conversations.info({ channel: id });
  if (channel.is_archived) throw new PlaceGoneError("That Slack channel is archived.");
  if (channel.is_member === false && !channel.is_im) {
    throw new PlaceGoneError("Mango is not in that Slack channel. Invite it with /invite @mango.");
  }
  return channelOf(id, channel);
}

export async function currentPerson(
  client: WebClient,
  id: string,
  channel: Channel,
  self: Identity,
): Promise<Person | undefined> {
  const { user } = await client.users.info({ user: id });
  return user && !user.deleted ? personOf(id, user, channel, self) : undefined;
}

function personOf(id: string, user: User, channel: Channel, self: Identity): Person {
  const profile = present({ email: user.profile?.email, name: user.real_name });
  if (user.is_restricted || user.is_ultra_restricted) return { id, external: true, guest: true, ...profile };
  const enterprise = user.enterprise_user?.enterprise_id;
  const isColleague =
    (user.team_id !== undefined && user.team_id === self.teamId) ||
    (enterprise !== undefined && enterprise === self.enterpriseId);
  // Another organisation decides what its people's profiles say.
  return channel.external && !isColleague ? { id, external: true } : { id, external: false, ...profile };
}

function guessedChannel(id: string, conversation: Conversation | undefined, said: Said): Channel {
  const known = conversation && channelOf(id, conversation);
  const guess =
    said.type === "im" || id.startsWith("D") ? "dm" : said.type === "channel" ? "public" : "private";
  return {
    id,
    // The event is newer than the cache, so its stricter word wins.
    kind: said.type === "group" ? "private" : (known?.kind ?? guess),
    external: known?.external === true || said.external === true,
  };
}

function channelOf(id: string, conversation: Conversation): Channel {
  const open = conversation.is_private === false && !conversation.is_mpim;
  return {
    id,
    kind: conversation.is_im ? "dm" : open ? "public" : "private",
    external: conversation.is_ext_shared === true || conversation.is_pending_ext_shared === true,
  };
}
