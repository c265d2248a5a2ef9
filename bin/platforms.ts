import type { Logger } from "pino";
import type { Finding, Platform } from "../src/chat/port/platform.js";
import type { Settings } from "../src/settings.js";

/** A platform that has tokens. Its SDK is loaded only when one of these is called. */
export interface Configured {
  name: string;
  open: (logger: Logger, say: (line: string) => void) => Promise<Platform>;
  check(): Promise<Finding[]>;
}

export function configuredPlatforms(settings: Settings): Configured[] {
  const platforms: Configured[] = [];
  if (settings.SLACK_BOT_TOKEN) {
    const slack = {
      botToken: settings.SLACK_BOT_TOKEN,
      appToken: settings.SLACK_APP_TOKEN,
      signingSecret: settings.SLACK_SIGNING_SECRET,
      apiUrl: settings.SLACK_API_URL,
      port: settings.PORT,
    };
    platforms.push({
      name: "slack",
      open: async (logger) => (await import("../adapters/slack/platform.js")).slackPlatform(slack, logger),
      check: async () => (await import("../adapters/slack/doctor.js")).checkSlack(slack),
    });
  }
  if (settings.DISCORD_TOKEN) {
    const discord = {
      token: settings.DISCORD_TOKEN,
      guildIds: settings.DISCORD_GUILD_IDS ?? [],
      apiUrl: settings.DISCORD_API_URL,
      messageContent: settings.DISCORD_MESSAGE_CONTENT,
    };
    platforms.push({
      name: "discord",
      open: async (logger, say) =>
        (await import("../adapters/discord/platform.js")).discordPlatform(discord, logger, say),
      check: async () => (await import("../adapters/discord/doctor.js")).checkDiscord(discord),
    });
  }
  return platforms;
}
