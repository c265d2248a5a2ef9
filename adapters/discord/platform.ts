import { setMaxListeners } from "node:events";
import {
  type APIInteraction,
  type Client,
  Events,
  GatewayDispatchEvents as Dispatch,
  type GatewayMessageCreateDispatchData,
  type GatewayMessageReactionAddDispatchData,
  type GatewayMessageDeleteDispatchData,
} from "discord.js";
import type { Logger } from "pino";
import { messageOf } from "../../src/base/errors.js";
import { COMMANDS } from "../../src/chat/commands/list.js";
import { type Inbox, type Platform, TokenRefusedError } from "../../src/chat/port/platform.js";
import { TokenFaults } from "../shared/token-faults.js";
import { type DiscordSettings, explain, explained } from "./api.js";
import { catchUp } from "./catch-up.js";
import { answerInteraction, registerCommand, respondToClick } from "./commands.js";
import { discordClient, isOnline, logIn } from "./connection.js";
import { Directory } from "./directory.js";
import { showsWholeTable } from "./draw.js";
import { editFrom, messageFrom, reactionFrom } from "./events.js";
import { History } from "./history.js";
import { idOf } from "./ids.js";
import { inviteLink } from "./invite.js";
import { pathTo } from "./menu.js";
import { Publisher } from "./publisher.js";
import { Threads } from "./threads.js";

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
  const history = new History(client, directory);
  const faults = new TokenFaults(logger);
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
    on(Dispatch.MessageUpdate, async (event: GatewayMessageCreateDispatchData, self) => {
      const edit = await editFrom(event, self, directory);
      if (edit) await inbox.edit(edit);
    });
    on(Dispatch.MessageDelete, async ({ id, channel_id, guild_id }: GatewayMessageDeleteDispatchData) => {
      if (directory.allows(guild_id)) await inbox.deletion(idOf(channel_id, id));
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
    // Also after an outage too long for the session to be resumed.
    client.on(Events.ShardReady, () => {
      const failed = warn("Could not catch up on Discord's messages");
      ready.then((self) => catchUp(self, directory, inbox, () => listening, failed)).catch(failed);
    });
  }

  /** After one 401 the SDK forgets its token, and every later call fails with an error that does not say why. */
  function call<Result>(subject: string, calling: Promise<Result>): Promise<Result> {
    const explaining = calling.catch((error: unknown) => {
      const fault = faults.current();
      throw fault ? new TokenRefusedError(fault) : explained(error, subject);
    });
    return faults.watch(subject, explaining);
  }

  async function stop(): Promise<void> {
    listening = false;
    stopped.abort();
    await client.destroy();
  }

  return {
    name: "discord",
    editIntervalMs: 1500,
    commandPath: (name) => pathTo(name, COMMANDS),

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
    isConnected: () => listening && isOnline(client) && !faults.current(),
    fault: () => faults.current(),

    post: (thread, reply, key) => call("the message", publisher.post(thread, reply, key)),
    find: (thread, key) => call("to show the thread", publisher.find(thread, key)),
    remove: (posted) => publisher.remove(posted).catch(explain("the deletion")),
    edit: (posted, reply) => call("the edit", publisher.edit(posted, reply)),
    tell: (userId, reply, key) => call("the message", publisher.tell(userId, reply, key)),
    attach: (thread, files) => publisher.attach(thread, files).catch(explain("the upload")),
    respond: (address, reply) => respondToClick(address, client.rest, reply),
    uploadsSince: (thread, at) => publisher.uploadsSince(thread, at),
    showsWhole: (_reply, table) => showsWholeTable(table),

    earlierMessages: async (message) =>
      (await history.before(message).catch(warn("Could not read a Discord thread"))) ?? [],
    linkedMessage: async (message, link) =>
      (await history.linked(message, link).catch(warn("Could not read a linked message"))) ?? undefined,
    download: (file, maxBytes) => history.download(file, maxBytes).catch(explain("the download")),
    channel: async (id) =>
      (await call("to describe the channel", directory.room(id, { fresh: true }))).channel,
    groupsOf: (id, among) => call("to list the person's roles", directory.rolesAmong(id, among)),
    person: (id, channel) => call("to describe the person", directory.currentPerson(id, channel)),
  };
}
