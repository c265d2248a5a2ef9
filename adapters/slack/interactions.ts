import { type App, type BlockButtonAction, type RespondFn, RespondError } from "@slack/bolt";
import type { Inbox, Interaction } from "../../src/chat/port/platform.js";
import { acknowledgingLast } from "../shared/clicks.js";
import { actionOf } from "../shared/draw-buttons.js";
import { peopleIn } from "../shared/layout.js";
import type { Directory, Identity } from "./directory.js";
import { BUTTON_ID, drawReply, STYLES } from "./draw.js";
import { mentionedUsers, undoMarkup } from "./markup.js";

/** Reports slash commands and clicks. Slack wants each acknowledged within three seconds. */
export function reportInteractions(app: App, inbox: Inbox, directory: Directory, self: Identity): void {
  // Any name, since a workspace that already has a /mango must call this one something else.
  app.command(/^\//, async ({ command, ack, respond }) => {
    await ack();
    const [channel, names] = await Promise.all([
      directory.channel(command.channel_id),
      directory.names(mentionedUsers(command.text)),
    ]);
    await inbox.command({
      channel,
      user: await directory.person(command.user_id, channel, self, command.team_id),
      text: undoMarkup(command.text, self.userId, names),
      respond: responderFor(respond, directory),
    });
  });

  app.action<BlockButtonAction>(BUTTON_ID, async ({ body, action: button, ack, respond }) => {
    await acknowledgingLast(ack, async () => {
      const action = actionOf(button.value ?? "");
      const channelId: string | undefined = body.channel?.id ?? body.container?.channel_id;
      if (!action || !channelId) return true;
      const channel = await directory.channel(channelId);
      await inbox.click({
        id: [body.user.id, button.action_ts, body.trigger_id].join(":"),
        action,
        channel,
        user: await directory.person(body.user.id, channel, self, body.user.team_id),
        respond: responderFor(respond, directory, body.message?.thread_ts),
      });
      // Slack gave this delivery to no other replica, so even a repeat is acknowledged here.
      return true;
    });
  });
}

function responderFor(respond: RespondFn, directory: Directory, thread_ts?: string): Interaction["respond"] {
  const privately = {
    response_type: "ephemeral",
    // Otherwise the response to a click replaces the message that has the button.
    replace_original: false,
    thread_ts,
    unfurl_links: false,
    unfurl_media: false,
  } as const;
  return async (reply) => {
    const names = await directory.names(peopleIn(reply));
    for (const style of STYLES) {
      try {
        for (const page of drawReply(reply, { purpose: "command", style, names }))
          await respond({ ...page, ...privately });
        return;
      } catch (error) {
        // A response URL does not say what it disliked; the blocks are the likely cause.
        if (style === STYLES.at(-1) || !(error instanceof RespondError)) throw error;
      }
    }
  };
}
