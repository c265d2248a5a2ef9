import {
  type APIApplication,
  ApplicationFlags,
  DiscordAPIError,
  PermissionsBitField,
  REST,
  type RESTAPIPartialCurrentUserGuild as Guild,
  Routes,
} from "discord.js";
import type { Finding } from "../../src/chat/port/platform.js";
import { type DiscordSettings, explained, restOptions } from "./api.js";
import { inviteLink, PERMISSIONS } from "./invite.js";

/** Opens no socket, so it spends none of the day's logins. */
export async function checkDiscord(settings: DiscordSettings): Promise<Finding[]> {
  const subject = "Discord token";
  const rest = new REST(restOptions(settings)).setToken(settings.token);
  try {
    const app = (await rest.get(Routes.currentApplication())) as APIApplication;
    const guilds = (await rest.get(Routes.userGuilds())) as Guild[];
    return [
      { subject, state: "ok", detail: `Signed in as ${app.name}.` },
      checkEvents(app, settings),
      ...settings.guildIds.map((id) => checkServer(id, guilds, app)),
    ];
  } catch (error) {
    const fix =
      error instanceof DiscordAPIError
        ? "On the app's Bot page, choose Reset Token and set DISCORD_TOKEN to the new one."
        : "Check that this machine can reach Discord, and DISCORD_API_URL if it is set.";
    return [{ subject, state: "failed", detail: explained(error, "DISCORD_TOKEN").message, fix }];
  }
}

function checkEvents(app: APIApplication, { messageContent }: DiscordSettings): Finding {
  const subject = "Discord events";
  const granted =
    app.flags & (ApplicationFlags.GatewayMessageContent | ApplicationFlags.GatewayMessageContentLimited);
  if (messageContent && !granted) {
    return {
      subject,
      state: "failed",
      detail: "DISCORD_MESSAGE_CONTENT is set, but the app does not have that intent.",
      fix: "Turn on Message Content Intent on the app's Bot page, or unset DISCORD_MESSAGE_CONTENT.",
    };
  }
  if (app.interactions_endpoint_url) {
    return {
      subject,
      state: "failed",
      detail: "The app sends /mango to a URL, so Mango never hears it.",
      fix: "Clear Interactions Endpoint URL on the app's General Information page.",
    };
  }
  const detail = messageContent ? "Follow-ups in a thread need no mention." : "Follow-ups need a mention.";
  return { subject, state: "ok", detail };
}

function checkServer(id: string, guilds: Guild[], app: APIApplication): Finding {
  const subject = `Discord server ${id}`;
  const guild = guilds.find((each) => each.id === id);
  const invite = `Invite it with ${inviteLink(app.id)}`;
  if (!guild) {
    return {
      subject,
      state: "failed",
      detail: "Mango is not in it.",
      fix: `${invite} or correct DISCORD_GUILD_IDS.`,
    };
  }
  const missing = new PermissionsBitField(BigInt(guild.permissions)).missing(PERMISSIONS);
  if (missing.length === 0) return { subject, state: "ok", detail: `Mango is in ${guild.name}.` };
  // A channel can still grant them.
  const detail = `In ${guild.name}, Mango's roles lack ${missing.join(", ")}.`;
  return { subject, state: "warning", detail, fix: `${invite} again, or grant them in Mango's channels.` };
}
