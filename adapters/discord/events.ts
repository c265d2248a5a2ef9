import {
  type Client,
  type GatewayMessageCreateDispatchData,
  type GatewayMessageReactionAddDispatchData,
  MessageFlags,
} from "discord.js";
import type { Edit, Message, Reaction } from "../../src/chat/port/platform.js";
import { persistently } from "./api.js";
import { filesOf, isWritten, linksIn, quotesOf } from "./content.js";
import type { Directory } from "./directory.js";
import { idOf } from "./ids.js";
import { mangoRole, undoMarkup } from "./markup.js";

const THUMB = /^(?:(?<up>👍)|👎)[\p{Emoji_Modifier}\uFE0F]*$/u;
const FRESH_EDIT_MS = 10 * 60_000;

export async function messageFrom(
  event: GatewayMessageCreateDispatchData,
  client: Client<true>,
  directory: Directory,
): Promise<Message | undefined> {
  const { id, channel_id: roomId, guild_id: guildId, referenced_message: quoted } = event;
  if (!isWritten(event) || !directory.allows(guildId)) return undefined;
  const role = mangoRole(client, guildId);
  const addressed =
    guildId === undefined ||
    event.mentions.some((user) => user.id === client.user.id) ||
    event.mention_roles.some((each) => each === role);
  // Without the Message Content intent, every other message is blank.
  if (!addressed && (event.content === "" || event.mention_everyone)) return undefined;

  const { user, channel, shape } = await persistently(() =>
    directory.origin(event.author.id, roomId, guildId),
  );
  if (!addressed && shape !== "thread" && quoted?.author.id !== client.user.id) return undefined;
  // A thread has the id of its first message, which in a forum is written inside it.
  const opens = shape === "channel" || id === roomId;
  return {
    id: idOf(roomId, id),
    thread: { channel: channel.id, id: opens ? id : roomId, ...(id !== roomId && { anchor: id }) },
    channel,
    user,
    text: undoMarkup(event, client, guildId),
    sentAt: Date.parse(event.timestamp),
    addressed,
    position: shape === "stream" ? "stream" : opens ? "opens" : "inside",
    ...(quoted && { repliesTo: idOf(quoted.channel_id, quoted.id) }),
    // A reply pings the author of what it quotes, without naming them in its text.
    tagsOthers: [...event.content.matchAll(/<@[!&]?(\d+)>/g)].some(
      ([, tagged]) => tagged !== client.user.id && tagged !== role,
    ),
    hasReplies: ((event.flags ?? 0) & MessageFlags.HasThread) !== 0,
    quotes: quotesOf(event, client, guildId),
    links: linksIn(event.content),
    files: filesOf(event),
  };
}

/** Discord also reports an update when a link is previewed, or a message is pinned or given a thread. */
export async function editFrom(
  event: GatewayMessageCreateDispatchData,
  client: Client<true>,
  directory: Directory,
): Promise<Edit | undefined> {
  const { edited_timestamp: timestamp, guild_id: guildId } = event;
  if (!timestamp || !isWritten(event) || !directory.allows(guildId)) return undefined;
  const isFresh = Date.now() - Date.parse(timestamp) < FRESH_EDIT_MS;
  const message = isFresh ? await messageFrom({ ...event, timestamp }, client, directory) : undefined;
  return {
    id: idOf(event.channel_id, event.id),
    text: undoMarkup(event, client, guildId),
    addressed: message?.addressed ? message : undefined,
  };
}

/** A removal has the same fields, less the member and the message's author. */
export async function reactionFrom(
  event: GatewayMessageReactionAddDispatchData,
  added: boolean,
  client: Client<true>,
  directory: Directory,
): Promise<Reaction | undefined> {
  const thumb = THUMB.exec(event.emoji.name ?? "");
  const onAnothersMessage = event.message_author_id && event.message_author_id !== client.user.id;
  if (!thumb || onAnothersMessage || event.member?.user.bot || !directory.allows(event.guild_id)) {
    return undefined;
  }
  return {
    messageId: idOf(event.channel_id, event.message_id),
    user: await directory.person(event.user_id, event.guild_id),
    vote: thumb.groups?.up ? "up" : "down",
    emoji: thumb[0],
    added,
  };
}
