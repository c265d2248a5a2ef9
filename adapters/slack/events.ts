import { type App, type RespondFn, RespondError } from "@slack/bolt";
import { z } from "zod";
import type { Inbox } from "../../src/chat/port/platform.js";
import type { Reply } from "../../src/chat/port/reply.js";
import { peopleIn } from "../shared/layout.js";
import type { Directory, Identity } from "./directory.js";
import { drawReply } from "./draw.js";
import { idOf } from "./ids.js";
import { isBroadcast, mentionedUsers, undoMarkup } from "./markup.js";

/** A message that a person wrote, as opposed to a bot's or a notice that someone joined. */
export const written = z.object({
  user: z.string(),
  ts: z.string(),
  text: z.string().default(""),
  subtype: z.enum(["file_share", "thread_broadcast"]).optional(),
  bot_id: z.null().optional(),
});

const messageEvent = written.extend({
  channel: z.string(),
  channel_type: z.string().optional(),
  thread_ts: z.string().optional(),
  user_team: z.string().optional(),
  team: z.string().optional(),
  // Editing a message can fire app_mention again.
  edited: z.never().optional(),
});

const THUMB = /^(?:(?<up>\+1|thumbsup(?:_all)?)|-1|thumbsdown)(?:::skin-tone-\d)?$/;

export function reportEvents(app: App, inbox: Inbox, directory: Directory, self: Identity): void {
  async function onMessage(payload: unknown, external: boolean): Promise<void> {
    const event = messageEvent.safeParse(payload).data;
    if (!event || event.user === "USLACKBOT") return;
    const { ts, thread_ts: root = ts } = event;
    const mentioned = mentionedUsers(event.text);
    const addressed = mentioned.includes(self.userId) || event.channel_type === "im";
    if (!addressed && (root === ts || isBroadcast(event.text))) return;

    const [channel, names] = await Promise.all([
      directory.channel(event.channel, { type: event.channel_type, external }),
      directory.names(mentioned.filter((id) => id !== self.userId)),
    ]);
    await inbox.message({
      id: idOf(channel.id, ts),
      thread: { channel: channel.id, id: idOf(channel.id, root) },
      channel,
      user: await directory.person(event.user, channel, self, event.user_team ?? event.team),
      text: undoMarkup(event.text, self.userId, names),
      sentAt: Number(ts) * 1000,
      addressed,
      position: root === ts ? "opens" : "inside",
    });
  }

  for (const type of ["app_mention", "message"] as const) {
    app.event(type, ({ event, body }) => onMessage(event, body.is_ext_shared_channel === true));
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

  // Any name, since a workspace that already has a /mango must call this one something else.
  app.command(/^\//, async ({ command, ack, respond }) => {
    await ack();
    const [channel, names] = await Promise.all([
      directory.channel(command.channel_id),
      directory.names(mentionedUsers(command.text)),
    ]);
    const reply = await inbox.command({
      channel,
      // Slack offers an app's commands only to the organisation that installed it.
      user: { id: command.user_id, external: false },
      text: undoMarkup(command.text, self.userId, names),
    });
    await answerCommand(respond, reply, await directory.names(peopleIn(reply)));
  });
}

async function answerCommand(respond: RespondFn, reply: Reply, names: Map<string, string>): Promise<void> {
  async function send(plain: boolean): Promise<void> {
    for (const page of drawReply(reply, { purpose: "command", plain, names })) {
      await respond({ ...page, response_type: "ephemeral", unfurl_links: false, unfurl_media: false });
    }
  }

  try {
    await send(false);
  } catch (error) {
    // A response URL does not say what it disliked; the blocks are the likely cause.
    if (!(error instanceof RespondError)) throw error;
    await send(true);
  }
}
