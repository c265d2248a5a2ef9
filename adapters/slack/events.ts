import type { App } from "@slack/bolt";
import { z } from "zod";
import { Lanes } from "../../src/base/work/lanes.js";
import type { Inbox, Message } from "../../src/chat/port/platform.js";
import { filesOf, forwardsOf, isWritten, linksIn, slackMessage } from "./content.js";
import type { Directory, Identity } from "./directory.js";
import { idOf } from "./ids.js";
import { isBroadcast, mentionedUsers, undoMarkup } from "./markup.js";

const place = z.object({ channel: z.string(), channel_type: z.string().optional() });
const change = z.object({
  subtype: z.literal("message_changed"),
  ts: z.string(),
  message: slackMessage,
  previous_message: z.object({ text: z.string().optional() }).optional(),
});
const deletion = z.object({ subtype: z.literal("message_deleted"), deleted_ts: z.string() });

type Place = z.output<typeof place> & { external: boolean };
type SlackMessage = z.output<typeof slackMessage>;

const THUMB = /^(?:(?<up>\+1|thumbsup(?:_all)?)|-1|thumbsdown)(?:::skin-tone-\d)?$/;

export function reportEvents(app: App, inbox: Inbox, directory: Directory, self: Identity): void {
  const lanes = new Lanes();
  const isAddressed = ({ text }: SlackMessage, { channel_type }: Place): boolean =>
    mentionedUsers(text).includes(self.userId) || channel_type === "im";
  const othersIn = (text: string): string[] => mentionedUsers(text).filter((id) => id !== self.userId);
  const typed = async (text: string): Promise<string> =>
    undoMarkup(text, self.userId, await directory.names(othersIn(text)));

  async function messageFrom(event: SlackMessage & { user: string }, where: Place): Promise<Message> {
    const { ts, thread_ts: root = ts } = event;
    const [channel, text] = await Promise.all([
      directory.channel(where.channel, { type: where.channel_type, external: where.external }),
      typed(event.text),
    ]);
    return {
      id: idOf(channel.id, ts),
      thread: { channel: channel.id, id: idOf(channel.id, root) },
      channel,
      user: await directory.person(event.user, channel, self, event.user_team ?? event.team),
      text,
      sentAt: Number(ts) * 1000,
      addressed: isAddressed(event, where),
      position: root === ts ? "opens" : "inside",
      tagsOthers: othersIn(event.text).length > 0 || event.text.includes("<!subteam^"),
      hasReplies: (event.reply_count ?? 0) > 0,
      quotes: forwardsOf(event, self.userId),
      links: linksIn(event.text),
      files: filesOf(event),
    };
  }

  async function onEdit(event: SlackMessage, editedAt: string, where: Place): Promise<void> {
    if (!isWritten(event)) return;
    const addressed = isAddressed(event, where)
      ? { ...(await messageFrom(event, where)), sentAt: Number(editedAt) * 1000 }
      : undefined;
    const text = addressed?.text ?? (await typed(event.text));
    await inbox.edit({ id: idOf(where.channel, event.ts), text, addressed });
  }

  async function onMessage(payload: unknown, where: Place): Promise<void> {
    const deleted = deletion.safeParse(payload).data;
    if (deleted) return inbox.deletion(idOf(where.channel, deleted.deleted_ts));

    const changed = change.safeParse(payload).data;
    if (changed) {
      const { message, previous_message: before } = changed;
      // A deleted message that has replies is replaced by a tombstone.
      if (message.subtype === "tombstone") return inbox.deletion(idOf(where.channel, message.ts));
      // A link's preview also changes a message.
      return message.text === before?.text ? undefined : onEdit(message, changed.ts, where);
    }

    const event = slackMessage.safeParse(payload).data;
    if (!event || !isWritten(event)) return;
    // An edit can fire app_mention again.
    if (event.edited) return onEdit(event, event.edited.ts ?? event.ts, where);
    const mayFollowUp = (event.thread_ts ?? event.ts) !== event.ts && !isBroadcast(event.text);
    if (!isAddressed(event, where) && !mayFollowUp) return;
    // One author may be looked up more slowly than the next, and the order of messages matters.
    const reading = messageFrom(event, where);
    const lane =
      where.channel_type === "im" ? where.channel : idOf(where.channel, event.thread_ts ?? event.ts);
    await inbox.message(await lanes.run(lane, () => reading));
  }

  for (const type of ["app_mention", "message"] as const) {
    app.event(type, async ({ event, body }) => {
      const where = place.safeParse(event).data;
      if (where) await onMessage(event, { ...where, external: body.is_ext_shared_channel === true });
    });
  }

  for (const type of ["reaction_added", "reaction_removed"] as const) {
    app.event(type, async ({ event, body }) => {
      const thumb = THUMB.exec(event.reaction);
      const onAnothersMessage = event.item_user && event.item_user !== self.userId;
      if (!thumb || event.item.type !== "message" || onAnothersMessage) return;
      const [channel, isBot] = await Promise.all([
        directory.channel(event.item.channel, { external: body.is_ext_shared_channel === true }),
        directory.isBot(event.user),
      ]);
      if (isBot) return;
      await inbox.reaction({
        messageId: idOf(channel.id, event.item.ts),
        user: await directory.person(event.user, channel, self),
        vote: thumb.groups?.up ? "up" : "down",
        emoji: event.reaction,
        added: type === "reaction_added",
      });
    });
  }
}
