import { setMaxListeners } from "node:events";
import type { Logger } from "pino";
import { messageOf } from "../../src/base/errors.js";
import type { Message, Platform } from "../../src/chat/port/platform.js";
import { explained, patiently, type SlackSettings, webClient } from "./api.js";
import { boltApp, type Connection, connectionFor } from "./connection.js";
import { currentChannel, Directory, type Identity, LOOKUP_TIMEOUT_MS } from "./directory.js";
import { showsWholeTable } from "./draw.js";
import { reportEvents, written } from "./events.js";
import { placeOf } from "./ids.js";
import { mentionedUsers, undoMarkup } from "./markup.js";
import { Publisher } from "./publisher.js";

export type { SlackSettings };

const UPLOAD_TIMEOUT_MS = 120_000;

export function slackPlatform(settings: SlackSettings, logger: Logger): Platform {
  const client = webClient(settings, logger);
  const uploads = webClient(settings, logger, UPLOAD_TIMEOUT_MS);
  const directory = new Directory(webClient(settings, logger, LOOKUP_TIMEOUT_MS), logger);
  const stopped = new AbortController();
  // Every call that waits out a rate limit listens to it.
  setMaxListeners(0, stopped.signal);
  const publisher = new Publisher(client, directory, logger, stopped.signal);
  let self: Identity = { userId: "" };
  let connection: Connection | undefined;

  async function readThread(message: Message): Promise<{ userId: string; text: string }[]> {
    const { channel, ts } = placeOf(message.thread.id);
    const latest = placeOf(message.id).ts;
    const { messages = [] } = await client.conversations.replies({ channel, ts, latest, limit: 1000 });
    const earlier = messages
      .flatMap((each) => written.safeParse(each).data ?? [])
      .filter((each) => each.ts < latest && each.user !== self.userId);
    const mentioned = earlier.flatMap(({ text }) => mentionedUsers(text));
    const names = await directory.names(mentioned.filter((id) => id !== self.userId));
    return earlier.map(({ user, text }) => ({ userId: user, text: undoMarkup(text, self.userId, names) }));
  }

  async function stopListening(): Promise<void> {
    const closing = connection;
    connection = undefined;
    await closing?.close();
  }

  return {
    name: "slack",
    editIntervalMs: 1200,

    async start(inbox) {
      const opening = connectionFor(settings, logger);
      const auth = await patiently(() => client.auth.test(), stopped.signal).catch(
        explain("SLACK_BOT_TOKEN"),
      );
      self = {
        userId: auth.user_id ?? "",
        botId: auth.bot_id,
        teamId: auth.team_id,
        enterpriseId: auth.enterprise_id,
      };
      reportEvents(boltApp(settings, self, opening.receiver, logger), inbox, directory, self);
      connection = opening;
      await opening.open();
    },
    stopListening,
    async stop() {
      stopped.abort();
      await stopListening();
    },
    isConnected: () => connection?.isOpen() ?? false,

    post: (thread, reply, key) => publisher.post(thread, reply, key).catch(explain("the message")),
    find: (thread, key) => publisher.find(thread, key).catch(explain("to show the thread")),
    edit: (posted, reply) => publisher.edit(posted, reply).catch(explain("the edit")),
    async attach(thread, files) {
      if (files.length === 0) return;
      const file_uploads = files.map(({ name, content }) => ({ file: content, filename: name }));
      const upload = { channel_id: thread.channel, file_uploads };
      await patiently(
        () => uploads.filesUploadV2(thread.id ? { ...upload, thread_ts: placeOf(thread.id).ts } : upload),
        stopped.signal,
      ).catch(explain("the upload"));
    },
    showsWhole: (_reply, table) => showsWholeTable(table),

    async earlierMessages(message) {
      if (message.position !== "inside") return [];
      return readThread(message).catch((error: unknown) => {
        logger.warn({ cause: messageOf(error) }, "Could not read a Slack thread");
        return [];
      });
    },
    channel: (id) =>
      patiently(() => currentChannel(client, id), stopped.signal).catch(explain("to describe the channel")),
  };
}

function explain(subject: string): (error: unknown) => never {
  return (error) => {
    throw explained(error, subject);
  };
}
