import {
  type APIGuildMember,
  type Channel as SdkChannel,
  ChannelType,
  type Client,
  PermissionFlagsBits,
  RESTJSONErrorCodes as Code,
  Routes,
} from "discord.js";
import type { Logger } from "pino";
import { MangoError, messageOf } from "../../src/base/errors.js";
import { type Channel, type Person, PlaceGoneError } from "../../src/chat/port/platform.js";
import { Recent } from "../shared/recent.js";
import { isRefusal } from "./api.js";

/** A channel or thread where messages are written. */
export interface Room {
  /** For a thread, its parent. */
  channel: Channel;
  /** In a "channel" a message can open a thread; in a "stream", such as a DM or a voice chat, it cannot. */
  shape: "channel" | "thread" | "stream";
}

/** Facts about channels and people. The gateway keeps channels current, so few need a request. */
export class Directory {
  readonly #members = new Recent(60_000, (user) => this.#isMember(user));
  readonly #roles = new Recent(60_000, (user) => this.#rolesOf(user));

  constructor(
    private readonly client: Client,
    private readonly guildIds: readonly string[],
    private readonly logger: Logger,
  ) {}

  /** Events from DMs have no server. */
  allows(guildId: string | undefined): boolean {
    return guildId === undefined || this.guildIds.includes(guildId);
  }

  /** Someone in a DM is an outsider until one of the allowed servers says otherwise. */
  async person(id: string, guildId: string | undefined): Promise<Person> {
    if (guildId !== undefined) return { id, external: false };
    try {
      return { id, external: !(await this.#members.get(id)) };
    } catch (error) {
      this.logger.warn({ id, cause: messageOf(error) }, "A Discord look-up failed");
      return { id, external: true, unknown: true };
    }
  }

  /** Uncached. In a server's channel, someone who is not a member of that server has left. */
  async currentPerson(id: string, channel: Channel): Promise<Person | undefined> {
    if (channel.kind === "dm") return { id, external: !(await this.#isMember(id)) };
    const guild = this.guildOf(channel);
    return (await this.#isMember(id, guild ? [guild] : undefined)) ? { id, external: false } : undefined;
  }

  /** A role in any of the allowed servers counts everywhere. */
  async rolesAmong(user: string, among: string[]): Promise<string[]> {
    const roles = await this.#roles.get(user);
    return among.filter((id) => roles.includes(id));
  }

  guildOf({ id }: Channel): string | undefined {
    const channel = this.client.channels.cache.get(id);
    return channel && !channel.isDMBased() ? channel.guildId : undefined;
  }

  /** Who is behind an event, and where. It makes no guess at a thread's parent, whose policy may be strict. */
  async origin(userId: string, channelId: string, guildId?: string): Promise<Room & { user: Person }> {
    const user = await this.person(userId, guildId);
    if (guildId !== undefined) return { user, ...(await this.room(channelId)) };
    return { user, shape: "stream", channel: { id: channelId, kind: "dm", external: user.external } };
  }

  async room(id: string, { fresh = false } = {}): Promise<Room> {
    const found = await this.client.channels.fetch(id, { force: fresh });
    if (!found) throw new MangoError("Discord has not yet described that channel's server.");
    if (found.isDMBased()) {
      const member = found.type === ChannelType.DM && (await this.#members.get(found.recipientId));
      return { shape: "stream", channel: { id, kind: "dm", external: !member } };
    }
    if (!this.allows(found.guildId)) {
      throw new PlaceGoneError("That channel's server is not in DISCORD_GUILD_IDS.");
    }
    const kind = isPublic(found) ? "public" : "private";
    if (found.isThread()) {
      const own = found.type === ChannelType.PrivateThread && { privateThread: id };
      return { shape: "thread", channel: { id: found.parentId ?? id, kind, external: false, ...own } };
    }
    const threaded = found.type === ChannelType.GuildText || found.type === ChannelType.GuildAnnouncement;
    return { shape: threaded ? "channel" : "stream", channel: { id, kind, external: false } };
  }

  async #rolesOf(user: string): Promise<string[]> {
    const roles = this.guildIds.map(async (guild) => {
      try {
        const member = (await this.client.rest.get(Routes.guildMember(guild, user))) as APIGuildMember;
        // The role of everyone has the server's own id, and is not listed.
        return [guild, ...member.roles];
      } catch (error) {
        if (isRefusal(error, Code.UnknownMember)) return [];
        throw error;
      }
    });
    return (await Promise.all(roles)).flat();
  }

  async #isMember(user: string, guildIds = this.guildIds): Promise<boolean> {
    for (const guild of guildIds) {
      try {
        await this.client.rest.get(Routes.guildMember(guild, user));
        return true;
      } catch (error) {
        if (!isRefusal(error, Code.UnknownMember, Code.UnknownGuild, Code.MissingAccess)) throw error;
      }
    }
    return false;
  }
}

function isPublic(channel: SdkChannel): boolean {
  if (channel.isDMBased() || channel.type === ChannelType.PrivateThread) return false;
  return channel.permissionsFor(channel.guildId)?.has(PermissionFlagsBits.ViewChannel) === true;
}
