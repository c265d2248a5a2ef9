import { DiscordAPIError, RESTJSONErrorCodes as Code, type RESTOptions } from "discord.js";
import pRetry from "p-retry";
import { MangoError, messageOf } from "../../src/base/errors.js";
import { PlaceGoneError, TokenRefusedError } from "../../src/chat/port/platform.js";

export interface DiscordSettings {
  token: string;
  /** The servers that Mango may answer in. */
  guildIds: readonly string[];
  apiUrl?: string;
  /** Whether to ask for the privileged intent that shows messages without a mention. */
  messageContent: boolean;
}

/** Refusals that no later try can pass. An unknown one is tried again. */
const GONE = [
  Code.UnknownChannel,
  Code.UnknownGuild,
  Code.UnknownMessage,
  Code.MissingAccess,
  Code.MissingPermissions,
  Code.CannotSendMessagesToThisUser,
  Code.CannotSendMessagesInNonTextChannel,
  Code.ThreadLocked,
  Code.UnknownUser,
  Code.CannotExecuteActionOnSystemMessage,
  Code.CannotExecuteActionOnThisChannelType,
  Code.CannotSendMessagesToThisUserDueToHavingNoMutualGuilds,
  Code.CannotReplyWithoutPermissionToReadMessageHistory,
  Code.MessageBlockedByHarmfulLinksFilter,
];

export function restOptions({ apiUrl = "https://discord.com/api" }: DiscordSettings): Partial<RESTOptions> {
  return {
    api: apiUrl.replace(/(?:\/v\d+)?\/?$/, ""),
    retries: 1,
    // The SDK's own client cannot send a file through the global dispatcher that Slack's SDK installs.
    makeRequest: fetch as RESTOptions["makeRequest"],
    // The SDK would queue an edit silently, and progress is not worth waiting for.
    rejectOnRateLimit: ({ method, route }) => method === "PATCH" && route === "/channels/:id/messages/:id",
    // It keeps a queue for each thread.
    handlerSweepInterval: 60_000,
  };
}

export function isRefusal(error: unknown, ...codes: Code[]): boolean {
  return error instanceof DiscordAPIError && codes.some((code) => code === error.code);
}

/** `subject` is what Discord was given, such as "the message". */
export function explained(error: unknown, subject: string): MangoError {
  if (error instanceof MangoError) return error;
  if (!(error instanceof DiscordAPIError)) {
    return new MangoError(`Discord could not be reached (${messageOf(error)}).`);
  }
  if (error.status === 401) return new TokenRefusedError("Discord refused DISCORD_TOKEN.");
  const [reason] = error.message.split("\n");
  if (isRefusal(error, ...GONE)) {
    return new PlaceGoneError(`That Discord channel or message is gone, or closed to Mango (${reason}).`);
  }
  return new MangoError(`Discord refused ${subject} (${reason}).`);
}

export function explain(subject: string): (error: unknown) => never {
  return (error) => {
    throw explained(error, subject);
  };
}

/** Discord delivers a message once, so an outage of 40 seconds is waited out. A refusal is not. */
export function persistently<T>(lookUp: () => Promise<T>): Promise<T> {
  const shouldRetry = ({ error }: { error: Error }): boolean => !(error instanceof DiscordAPIError);
  return pRetry(lookUp, { retries: 4, minTimeout: 500, factor: 4, unref: true, shouldRetry });
}
