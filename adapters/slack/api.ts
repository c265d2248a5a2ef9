import {
  type Logger as SdkLogger,
  LogLevel,
  WebAPIPlatformError,
  WebAPIRateLimitedError,
  WebClient,
  type WebClientOptions,
} from "@slack/web-api";
import type { Logger } from "pino";
import { MangoError, messageOf } from "../../src/base/errors.js";
import { PlaceGoneError, TokenRefusedError } from "../../src/chat/port/platform.js";
import { outlastingLimits } from "../shared/rate-limits.js";

export interface SlackSettings {
  botToken: string;
  /** With it Mango uses Socket Mode; without, it takes signed requests on `port`. */
  appToken?: string;
  signingSecret?: string;
  apiUrl?: string;
  port: number;
}

/** Refusals that no later try can pass. An unknown one is tried again. */
const GONE = new Set([
  "access_denied",
  "cannot_dm_bot",
  "channel_is_archived",
  "ekm_access_denied",
  "messages_tab_disabled",
  "no_permission",
  "posting_to_general_channel_denied",
  "slack_connect_file_link_sharing_blocked",
  "team_access_not_granted",
  "user_disabled",
  "user_not_found",
  "channel_not_found",
  "not_in_channel",
  "is_archived",
  "is_inactive",
  "message_not_found",
  "thread_not_found",
  "cannot_reply_to_message",
  "cant_update_message",
  "edit_window_closed",
]);
const FORBIDDEN_BY_ADMIN = /^restricted_action/;

const BAD_TOKEN = new Set([
  "account_inactive",
  "invalid_auth",
  "missing_scope",
  "not_allowed_token_type",
  "not_authed",
  "token_expired",
  "token_revoked",
]);

/** The SDK's own retries can post twice, and its wait for one rate limit stalls every other call. */
export function clientOptions(settings: SlackSettings, logger?: Logger, timeout = 15_000): WebClientOptions {
  return {
    slackApiUrl: settings.apiUrl ?? "https://slack.com/api/",
    retryConfig: { retries: 0 },
    rejectRateLimitedCalls: true,
    timeout,
    logger: sdkLogger(logger),
  };
}

export function webClient(settings: SlackSettings, logger?: Logger, timeout?: number): WebClient {
  return new WebClient(settings.botToken, clientOptions(settings, logger, timeout));
}

/** Drops the SDK's debug lines and attached objects, which hold whole messages. */
export function sdkLogger(logger?: Logger): SdkLogger {
  const ignore = (): void => {};
  return {
    debug: ignore,
    info: (first) => logger?.debug(messageOf(first)),
    warn: (first) => logger?.warn(messageOf(first)),
    error: (first) => logger?.warn(messageOf(first)),
    getLevel: () => LogLevel.INFO,
    setLevel: ignore,
    setName: ignore,
  };
}

/** Repeats a call for as long as Slack answers that it must wait. */
export function patiently<T>(call: () => Promise<T>, signal: AbortSignal): Promise<T> {
  return outlastingLimits(
    call,
    (error) => error instanceof WebAPIRateLimitedError && error.retryAfter * 1000,
    signal,
  );
}

/** Slack's own name for a refusal, such as "invalid_auth". */
export function refusalOf(error: unknown): string | undefined {
  return error instanceof WebAPIPlatformError ? error.data.error : undefined;
}

/** `subject` is what Slack was given, such as "the message". */
export function explained(error: unknown, subject: string): MangoError {
  if (error instanceof MangoError) return error;
  const refusal = refusalOf(error);
  if (refusal === undefined) return new MangoError(`Slack could not be reached (${messageOf(error)}).`);
  if (BAD_TOKEN.has(refusal)) return new TokenRefusedError(`Slack refused ${subject} (${refusal}).`);
  if (GONE.has(refusal) || FORBIDDEN_BY_ADMIN.test(refusal)) {
    return new PlaceGoneError(`That Slack channel or message is gone, or closed to Mango (${refusal}).`);
  }
  return new MangoError(`Slack refused ${subject} (${refusal}).`);
}
