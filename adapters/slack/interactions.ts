import type { App, BlockButtonAction } from "@slack/bolt";
import type { Inbox } from "../../src/chat/port/platform.js";
import { actionOf } from "../shared/draw-buttons.js";
import type { Directory, Identity } from "./directory.js";
import { BUTTON_ID } from "./draw.js";
import { mentionedUsers, undoMarkup } from "./markup.js";
import { respond } from "./respond.js";

/** Reports slash commands and clicks. Slack wants each acknowledged within three seconds. */
export function reportInteractions(app: App, inbox: Inbox, directory: Directory, self: Identity): void {
  // Any name, since a workspace that already has a /mango must call this one something else.
  app.command(/^\//, async ({ command, ack }) => {
    await ack();
    const [origin, names] = await Promise.all([
      directory.origin(command.user_id, command.channel_id, self, command.team_id),
      directory.names(mentionedUsers(command.text)),
    ]);
    await inbox.command({
      ...origin,
      text: undoMarkup(command.text, self.userId, names),
      respond: (reply) => respond({ url: command.response_url }, reply, directory),
    });
  });

  app.action<BlockButtonAction>(BUTTON_ID, async ({ body, action: button, ack }) => {
    const action = actionOf(button.value ?? "");
    const channelId: string | undefined = body.channel?.id ?? body.container?.channel_id;
    if (action && channelId) {
      await inbox.click({
        ...(await directory.origin(body.user.id, channelId, self, body.user.team_id)),
        id: [body.user.id, button.action_ts, body.trigger_id].join(":"),
        action,
        sentAt: Number(button.action_ts) * 1000,
        address: { url: body.response_url, thread: body.message?.thread_ts },
      });
    }
    await ack();
  });
}
