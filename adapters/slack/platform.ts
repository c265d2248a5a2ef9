import { setMaxListeners } from "node:events";
import type { Logger } from "pino";
import { MangoError, messageOf } from "../../src/base/errors.js";
import type { Platform } from "../../src/chat/port/platform.js";
import { TokenFaults } from "../shared/token-faults.js";
import { explained, patiently, type SlackSettings, webClient } from "./api.js";
import { boltApp, type Connection, connectionFor } from "./connection.js";
import { currentChannel, currentPerson, Directory, type Identity, LOOKUP_TIMEOUT_MS } from "./directory.js";
import { download } from "./download.js";
import { showsWholeTable } from "./draw.js";
import { reportEvents } from "./events.js";
import { History } from "./history.js";
import { placeOf } from "./ids.js";
import { reportInteractions } from "./interactions.js";
import { Publisher } from "./publisher.js";
import { respond } from "./respond.js";
import { userGroups } from "./user-groups.js";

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
  const history = (): History => new History(client, directory, self);
  const faults = new TokenFaults(logger);
  let connection: Connection | undefined;

  const call = <Result>(subject: string, calling: Promise<Result>): Promise<Result> =>
    faults.watch(subject, calling.catch(explain(subject)));
  const warn = (what: string) => (error: unknown) => logger.warn({ cause: messageOf(error) }, what);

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
      // With a person's token, Mango would write as that person and take its own replies for questions.
      if (!auth.bot_id) {
        throw new MangoError(
          "SLACK_BOT_TOKEN is a person's token, not a bot's: use the Bot User OAuth Token (xoxb-…).",
        );
      }
      self = {
        userId: auth.user_id ?? "",
        botId: auth.bot_id,
        teamId: auth.team_id,
        enterpriseId: auth.enterprise_id,
      };
      const app = boltApp(settings, self, opening.receiver, logger);
      reportEvents(app, inbox, directory, self);
      reportInteractions(app, inbox, directory, self);
      connection = opening;
      await opening.open();
    },
    stopListening,
    async stop() {
      stopped.abort();
      await stopListening();
    },
    isConnected: () => connection?.isOpen() === true && !faults.current(),
    fault: () => faults.current(),

    post: (thread, reply, key) => call("the message", publisher.post(thread, reply, key)),
    find: (thread, key) => call("to show the thread", publisher.find(thread, key)),
    remove: (posted) => publisher.remove(posted).catch(explain("the deletion")),
    edit: (posted, reply) => call("the edit", publisher.edit(posted, reply)),
    async tell(userId, reply, key) {
      await call("the message", publisher.post({ channel: userId }, reply, key));
    },
    respond: (address, reply) => respond(address, reply, directory),
    async attach(thread, files) {
      if (files.length === 0) return;
      const file_uploads = files.map(({ name, content }) => ({ file: content, filename: name }));
      const upload = { channel_id: thread.channel, file_uploads };
      await patiently(
        () => uploads.filesUploadV2(thread.id ? { ...upload, thread_ts: placeOf(thread.id).ts } : upload),
        stopped.signal,
      ).catch(explain("the upload"));
    },
    uploadsSince: (thread, at) => history().uploadsSince(thread, at),
    showsWhole: (_reply, table) => showsWholeTable(table),

    earlierMessages: async (message) =>
      (await history().before(message).catch(warn("Could not read a Slack thread"))) ?? [],
    linkedMessage: async (message, link) =>
      (await history().linked(message, link).catch(warn("Could not read a linked message"))) ?? undefined,
    download: (file, maxBytes) => download(client, settings, file, maxBytes).catch(explain("the download")),
    channel: (id) =>
      call(
        "to describe the channel",
        patiently(() => currentChannel(client, id), stopped.signal),
      ),
    groupsOf: userGroups(client),
    person: (id, channel) =>
      call(
        "to describe the person",
        patiently(() => currentPerson(client, id, channel, self), stopped.signal),
      ),
  };
}

function explain(subject: string): (error: unknown) => never {
  return (error) => {
    throw explained(error, subject);
  };
}
