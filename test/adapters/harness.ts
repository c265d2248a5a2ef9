import { pino } from "pino";
import { expect, onTestFinished } from "vitest";
import { discordPlatform } from "../../adapters/discord/platform.js";
import { slackPlatform } from "../../adapters/slack/platform.js";
import type { Click, Command, Edit, Message, Platform, Reaction } from "../../src/chat/port/platform.js";
import { type ReplyTable, replyOf } from "../../src/chat/port/reply.js";
import { startDiscord } from "../support/discord.js";
import { startSlack } from "../support/slack.js";
import type { ChatServer, Seen } from "./chat-server.js";

const logger = pino({ level: "silent" });

export function slackSettings(env: Record<string, string>) {
  return {
    botToken: env.SLACK_BOT_TOKEN,
    appToken: env.SLACK_APP_TOKEN,
    signingSecret: env.SLACK_SIGNING_SECRET,
    apiUrl: env.SLACK_API_URL,
    port: Number(env.PORT ?? 0),
  };
}

export const slack = {
  name: "slack",
  server: () => watched(startSlack()),
  platform: (env: Record<string, string>) => slackPlatform(slackSettings(env), logger),
};

export function discordSettings(env: Record<string, string>) {
  return {
    token: env.DISCORD_TOKEN,
    guildIds: env.DISCORD_GUILD_IDS.split(","),
    apiUrl: env.DISCORD_API_URL,
    messageContent: env.DISCORD_MESSAGE_CONTENT === "on",
  };
}

export const discord = {
  name: "discord",
  server: () => watched(startDiscord()),
  platform: (env: Record<string, string>, say = (_line: string) => {}) =>
    discordPlatform(discordSettings(env), logger, say),
};

/** Stops the server after the test, and fails the test if it was sent anything malformed. */
async function watched<Server extends ChatServer>(starting: Promise<Server>): Promise<Server> {
  const server = await starting;
  onTestFinished(async () => {
    await server.stop();
    expect(server.violations).toEqual([]);
  });
  return server;
}

export function recordingInbox() {
  const inbox = {
    messages: [] as Message[],
    reactions: [] as Reaction[],
    commands: [] as Command[],
    clicks: [] as Click[],
    edits: [] as Edit[],
    deletions: [] as string[],
    platform: undefined as Platform | undefined,
    commandReply: replyOf({ text: "Done." }),
    message: async (message: Message) => void inbox.messages.push(message),
    reaction: async (reaction: Reaction) => void inbox.reactions.push(reaction),
    async command(command: Command) {
      inbox.commands.push(command);
      await command.respond(inbox.commandReply);
    },
    async click(click: Click) {
      inbox.clicks.push(click);
      await inbox.platform?.respond(click.address, inbox.commandReply);
    },
    missed: async (_message: Message) => {},
    directChannels: async () => [],
    edit: async (edit: Edit) => void inbox.edits.push(edit),
    deletion: async (id: string) => void inbox.deletions.push(id),
    suggestCollections: async (_channel, _user, typed: string) =>
      ["orders", "users"].filter((name) => name.startsWith(typed)),
    /** What the adapter reports for a message. */
    async heard({ id }: Seen): Promise<Message> {
      await expect.poll(() => inbox.messages.map((message) => message.id), { interval: 5 }).toContain(id);
      return inbox.messages.find((message) => message.id === id)!;
    },
  };
  return inbox;
}

export async function listening(platform: Platform, inbox = recordingInbox()) {
  onTestFinished(() => platform.stop());
  inbox.platform = platform;
  await platform.start(inbox);
  return { platform, inbox };
}

export async function connected<Server extends ChatServer>(
  kind: { server(): Promise<Server>; platform(env: Record<string, string>): Platform },
  env = {},
) {
  const server = await kind.server();
  return { server, ...(await listening(kind.platform({ ...server.env, ...env }))) };
}

export function tableOf(
  columns: string[],
  rows: ReplyTable["rows"],
  rest: Partial<ReplyTable> = {},
): ReplyTable {
  const numeric = columns.map((_, index) => typeof rows[0]?.[index] === "number");
  return { columns, numeric, rows, rowCount: rows.length, truncated: false, notes: [], ...rest };
}
