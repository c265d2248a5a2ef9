import { App, HTTPReceiver, type Receiver, type ReceiverEvent, SocketModeReceiver } from "@slack/bolt";
import pRetry from "p-retry";
import type { Logger } from "pino";
import { MangoError, messageOf } from "../../src/base/errors.js";
import { clientOptions, explained, sdkLogger, type SlackSettings } from "./api.js";
import type { Identity } from "./directory.js";

/** How events arrive: over a socket, or as signed requests. */
export interface Connection {
  receiver: Receiver;
  open(): Promise<void>;
  close(): Promise<void>;
  isOpen(): boolean;
}

const MAX_RECONNECT_DELAY_MS = 15_000;

/** Acknowledges an event only once it has been handled, so that Slack resends one lost in a crash. */
class AcknowledgingLast extends App {
  override async processEvent(event: ReceiverEvent): Promise<void> {
    if (event.body.type !== "event_callback") return super.processEvent(event);
    await super.processEvent({ ...event, ack: async () => {} });
    await event.ack();
  }
}

export function boltApp(settings: SlackSettings, self: Identity, receiver: Receiver, logger: Logger): App {
  return new AcknowledgingLast({
    receiver,
    authorize: async () => ({ botToken: settings.botToken, botUserId: self.userId, botId: self.botId }),
    convoStore: false,
    clientOptions: clientOptions(settings, logger),
    logger: sdkLogger(logger),
  });
}

export function connectionFor(settings: SlackSettings, logger: Logger): Connection {
  if (settings.appToken) return socketConnection(settings, settings.appToken, logger);
  if (settings.signingSecret) return httpConnection(settings.port, settings.signingSecret, logger);
  throw new MangoError("Slack needs SLACK_APP_TOKEN for Socket Mode, or SLACK_SIGNING_SECRET for HTTP.");
}

function socketConnection(settings: SlackSettings, appToken: string, logger: Logger): Connection {
  const receiver = new SocketModeReceiver({
    appToken,
    // When the SDK's own reconnection fails, it ends in an unhandled rejection and a dead socket.
    autoReconnectEnabled: false,
    installerOptions: { clientOptions: clientOptions(settings, logger) },
    logger: sdkLogger(logger),
  });
  const closed = new AbortController();
  let connected = false;

  async function connect(): Promise<void> {
    await receiver.client.start().catch((error: unknown) => {
      throw explained(error ?? "the socket closed", "SLACK_APP_TOKEN");
    });
    connected = true;
  }

  function reconnect(): Promise<void> {
    return pRetry(connect, {
      retries: Infinity,
      minTimeout: 250,
      maxTimeout: MAX_RECONNECT_DELAY_MS,
      signal: closed.signal,
      onFailedAttempt: ({ error }) =>
        logger.warn({ cause: error.message }, "Could not reconnect to Slack; trying again"),
    });
  }

  receiver.client.on("disconnected", () => {
    if (!connected) return;
    connected = false;
    // It gives up only when the connection is closed on purpose.
    reconnect().catch(() => {});
  });

  return {
    receiver,
    isOpen: () => connected,
    open: connect,
    async close() {
      closed.abort();
      await receiver.client.disconnect();
    },
  };
}

function httpConnection(port: number, signingSecret: string, logger: Logger): Connection {
  const receiver = new HTTPReceiver({ signingSecret, port, logger: sdkLogger(logger) });
  let listening = false;
  return {
    receiver,
    isOpen: () => listening,
    async open() {
      await receiver.start(port).catch((error: unknown) => {
        throw new MangoError(`Mango cannot listen for Slack on PORT ${port} (${messageOf(error)}).`);
      });
      listening = true;
    },
    async close() {
      if (!listening) return;
      listening = false;
      await receiver.stop();
    },
  };
}
