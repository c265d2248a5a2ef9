import { once } from "node:events";
import {
  Client,
  DiscordjsError,
  Events,
  GatewayCloseCodes,
  GatewayIntentBits as Intent,
  Options,
  SimpleShardingStrategy,
  Status,
} from "discord.js";
import type { Logger } from "pino";
import { MangoError, messageOf } from "../../src/base/errors.js";
import { type DiscordSettings, explained, restOptions } from "./api.js";

const LOGIN_TIMEOUT_MS = 30_000;

/** A client that keeps servers, roles, channels and open threads, and no messages or people. */
export function discordClient(settings: DiscordSettings, logger: Logger, stopped: AbortSignal): Client {
  const client = new Client({
    intents: [
      Intent.Guilds,
      Intent.GuildMessages,
      Intent.GuildMessageReactions,
      Intent.DirectMessages,
      Intent.DirectMessageReactions,
      ...(settings.messageContent ? [Intent.MessageContent] : []),
    ],
    rest: restOptions(settings),
    makeCache: Options.cacheWithLimits({
      MessageManager: 0,
      UserManager: 0,
      GuildMemberManager: 0,
      ThreadMemberManager: 0,
      GuildEmojiManager: 0,
      GuildStickerManager: 0,
      GuildScheduledEventManager: 0,
      VoiceStateManager: 0,
    }),
    sweepers: { threads: { interval: 60, filter: () => (thread) => thread.archived === true } },
    ws: {
      // Destroyed between two attempts to reconnect, the SDK goes on trying for ever. Each attempt starts here.
      buildStrategy(manager) {
        const { options } = manager;
        const retrieve = options.retrieveSessionInfo.bind(options);
        options.retrieveSessionInfo = (shard) => (stopped.aborted ? new Promise(() => {}) : retrieve(shard));
        return new SimpleShardingStrategy(manager);
      },
    },
  });
  client.rest.setToken(settings.token);
  const warn = (error: Error): void => logger.warn({ cause: messageOf(error) }, "Discord's socket failed");
  client.on(Events.Error, warn).on(Events.ShardError, warn);
  client.on(Events.ShardDisconnect, ({ code }) => {
    if (client.isReady()) logger.error(closedFor(code).message);
  });
  return client;
}

/** Resolves once the client knows its servers. */
export async function logIn(client: Client, token: string): Promise<Client<true>> {
  const signal = AbortSignal.timeout(LOGIN_TIMEOUT_MS);
  let closeCode: number | undefined;
  client.once(Events.ShardDisconnect, ({ code }) => (closeCode = code));
  try {
    const [[ready]] = await Promise.all([once(client, Events.ClientReady, { signal }), client.login(token)]);
    return ready;
  } catch (error) {
    if (error instanceof DiscordjsError) throw closedFor(GatewayCloseCodes.AuthenticationFailed);
    if (closeCode !== undefined) throw closedFor(closeCode);
    throw explained(signal.aborted ? "its gateway did not answer" : error, "the login");
  }
}

export function isOnline(client: Client): boolean {
  return client.isReady() && client.ws.shards.every(({ status }) => status === Status.Ready);
}

/** For the codes after which the SDK does not reconnect. */
function closedFor(code: GatewayCloseCodes): MangoError {
  if (code === GatewayCloseCodes.AuthenticationFailed)
    return new MangoError("Discord refused DISCORD_TOKEN.");
  if (code === GatewayCloseCodes.DisallowedIntents) {
    return new MangoError(
      "DISCORD_MESSAGE_CONTENT is set, but Message Content Intent is off on the app's Bot page.",
    );
  }
  return new MangoError(`Discord closed the connection (${GatewayCloseCodes[code]}).`);
}
