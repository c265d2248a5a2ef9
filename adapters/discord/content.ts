import { type APIMessage, type Client, EmbedType, MessageType } from "discord.js";
import type { OtherMessage, SharedFile } from "../../src/chat/port/platform.js";
import { idOf } from "./ids.js";
import { undoMarkup } from "./markup.js";

const MESSAGE_LINK = /https:\/\/(?:\w+\.)?discord(?:app)?\.com\/channels\/(?:\d+|@me)\/\d+\/\d+/g;

/** A message that a person wrote, as opposed to a bot's or a notice that someone joined. */
export function isWritten(message: APIMessage): boolean {
  return !isApps(message) && (message.type === MessageType.Default || message.type === MessageType.Reply);
}

function isApps({ author, webhook_id }: APIMessage): boolean {
  return author.bot === true || Boolean(webhook_id);
}

export function filesOf({ id, channel_id, attachments }: APIMessage): SharedFile[] {
  return (attachments ?? []).map(({ id: attachment, filename, url }) => ({
    name: filename,
    location: { id: attachment, url, messageId: idOf(channel_id, id) },
  }));
}

export function linksIn(content: string): string[] {
  return [...new Set(content.match(MESSAGE_LINK))];
}

/** What a message replies to, and what it forwards. */
export function quotesOf(message: APIMessage, client: Client, guildId?: string): OtherMessage[] {
  const quoted = message.referenced_message;
  return [...(quoted ? read(quoted, "reply", client, guildId) : []), ...forwardsOf(message, client, guildId)];
}

/** Nothing for a notice, or for one of Mango's own. */
export function read(
  message: APIMessage,
  via: OtherMessage["via"],
  client: Client,
  guildId?: string,
): OtherMessage[] {
  const { author } = message;
  const isApp = isApps(message);
  if (author.id === client.user?.id || !(isApp || isWritten(message))) return [];
  const own = {
    id: idOf(message.channel_id, message.id),
    author: author.global_name ?? author.username,
    ...(isApp ? { isApp } : { userId: author.id }),
    text: textOf(message, client, guildId),
    via,
    files: filesOf(message),
  };
  const all = [own, ...forwardsOf(message, client, guildId)];
  const readable = all.filter(({ text, files }) => text !== "" || files.length > 0);
  // Without the Message Content intent a message is blank, and whoever quoted it should be told.
  return readable.length === 0 && via === "reply" ? [own] : readable;
}

/** Discord does not say who wrote a forwarded message. */
function forwardsOf(message: APIMessage, client: Client, guildId?: string): OtherMessage[] {
  return (message.message_snapshots ?? []).map(({ message: snapshot }) => ({
    author: "Someone",
    text: textOf(snapshot, client, guildId),
    via: "forward",
    files: filesOf({ ...message, attachments: snapshot.attachments }),
  }));
}

/** An app's words are often in an embed or a text component. The preview of a link is left out. */
function textOf(
  { content, mentions = [], embeds = [], components }: Partial<APIMessage>,
  client: Client,
  guildId?: string,
): string {
  const embedded = embeds
    // oxlint-disable-next-line typescript/no-deprecated -- nothing else tells an app's embed from a preview
    .filter(({ type = EmbedType.Rich }) => type === EmbedType.Rich)
    .flatMap(({ author, title, description, fields = [], footer }) => [
      author?.name,
      title,
      description,
      ...fields.map(({ name, value }) => `${name}: ${value}`),
      footer?.text,
    ]);
  const lines = [content, ...embedded, ...displayedBy(components)].filter(Boolean);
  return undoMarkup({ content: lines.join("\n"), mentions }, client, guildId);
}

function displayedBy(components: object[] = []): string[] {
  return components.flatMap(
    (each: { content?: string; components?: object[] }) => each.content ?? displayedBy(each.components),
  );
}
