import { setMaxListeners } from "node:events";
import {
  type APIInteraction,
  type APIMessage,
  type Client,
  GatewayDispatchEvents as Dispatch,
  type GatewayMessageCreateDispatchData,
  type GatewayMessageReactionAddDispatchData,
  MessageType,
  Routes,
} from "discord.js";
import type { Logger } from "pino";
import { messageOf } from "../../src/base/errors.js";
import type { Inbox, Message, Platform } from "../../src/chat/port/platform.js";
import { type DiscordSettings, explain } from "./api.js";
import { answerInteraction, registerCommand } from "./commands.js";
import { discordClient, isOnline, logIn } from "./connection.js";
import { Directory } from "./directory.js";
import { showsWholeTable } from "./draw.js";
import { isWritten, messageFrom, reactionFrom } from "./events.js";
import { placeOf } from "./ids.js";
import { inviteLink } from "./invite.js";
import { undoMarkup } from "./markup.js";
import { Publisher } from "./publisher.js";
import { Threads } from "./threads.js";

export type { DiscordSettings };

export function discordPlatform(
  settings: DiscordSettings,
  logger: Logger,
  say: (line: string) => void,
): Platform {
  const stopped = new AbortController();
  // Every edit that waits out a rate limit listens to it.
  setMaxListeners(0, stopped.signal);
  const client = discordClient(settings, logger, stopped.signal);
  const directory = new Directory(client, settings.guildIds, logger);
  const threads = new Threads(client.rest, logger);
  const publisher = new Publisher(client.rest, threads, directory, stopped.signal);
  const warn = (what: string) => (error: unknown) => logger.warn({ cause: messageOf(error) }, what);
  let listening = false;

  /** Reads the gateway's own events: the SDK drops those about anything that it has not cached. */
  function reportEvents(inbox: Inbox, ready: Promise<Client<true>>): void {
    function on<Event>(type: Dispatch, handle: (event: Event, self: Client<true>) => Promise<void>): void {
      client.ws.on(type, (event: Event) => {
        if (listening) ready.then((self) => handle(event, self)).catch(warn(`Lost Discord's ${type}`));
      });
    }

    on(Dispatch.MessageCreate, async (event: GatewayMessageCreateDispatchData, self) => {
      const message = await messageFrom(event, self, directory);
      if (!message) return;
      threads.expect(message);
      await inbox.message(message);
    });
    for (const type of [Dispatch.MessageReactionAdd, Dispatch.MessageReactionRemove]) {
      on(type, async (event: GatewayMessageReactionAddDispatchData, self) => {
        const reaction = await reactionFrom(event, type === Dispatch.MessageReactionAdd, self, directory);
        if (reaction) await inbox.reaction(reaction);
      });
    }
    on(Dispatch.InteractionCreate, (use: APIInteraction) =>
      answerInteraction(use, client.rest, directory, inbox),
    );
  }

  async function readThread(message: Message): Promise<{ userId: string; text: string }[]> {
    const [room, before] = placeOf(message.id);
    const query = new URLSearchParams({ before, limit: "100" });
    const newestFirst = (await client.rest.get(Routes.channelMessages(room), { query })) as APIMessage[];
    const parent = client.channels.cache.get(message.channel.id);
    const guildId = parent && !parent.isDMBased() ? parent.guildId : undefined;
    return newestFirst
      .toReversed()
      .flatMap((each) =>
        each.type === MessageType.ThreadStarterMessage ? (each.referenced_message ?? []) : each,
      )
      .filter((each) => isWritten(each) && each.content !== "")
      .map((each) => ({ userId: each.author.id, text: undoMarkup(each, client, guildId) }));
  }

  async function stop(): Promise<void> {
    listening = false;
    stopped.abort();
    await client.destroy();
  }

  return {
    name: "discord",
    editIntervalMs: 1500,

    async start(inbox) {
      const ready = logIn(client, settings.token);
      listening = true;
      reportEvents(inbox, ready);
      const { application, guilds } = await ready.catch(async (error: unknown) => {
        await stop();
        throw error;
      });
      await registerCommand(client.rest, application.id).catch(warn("Could not register /mango on Discord"));
      say(`Invite Mango to a Discord server: ${inviteLink(application.id)}`);
      for (const id of settings.guildIds.filter((each) => !guilds.cache.has(each))) {
        say(`Mango is not yet in the Discord server ${id}.`);
      }
    },
    // The socket stays open: it keeps channels current for running turns, and other replicas have their own.
    stopListening: async () => void (listening = false),
    stop,
    isConnected: () => listening && isOnline(client),

    post: (thread, reply, key) => publisher.post(thread, reply, key).catch(explain("the message")),
    find: (thread, key) => publisher.find(thread, key).catch(explain("to show the thread")),
    edit: (posted, reply) => publisher.edit(posted, reply).catch(explain("the edit")),
    attach: (thread, files) => publisher.attach(thread, files).catch(explain("the upload")),
    showsWhole: (_reply, table) => showsWholeTable(table),

    async earlierMessages(message) {
      if (message.position !== "inside") return [];
      return (await readThread(message).catch(warn("Could not read a Discord thread"))) ?? [];
    },
    channel: async (id) =>
      (await directory.room(id, { fresh: true }).catch(explain("to describe the channel"))).channel,
  };
}
