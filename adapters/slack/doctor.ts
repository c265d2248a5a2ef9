import { WebClient } from "@slack/web-api";
import type { Finding } from "../../src/chat/port/platform.js";
import { clientOptions, explained, refusalOf, type SlackSettings, webClient } from "./api.js";

/** Each scope in manifest.yml, and what it is for. */
const SCOPES = {
  "app_mentions:read": "hear mentions",
  "chat:write": "answer",
  commands: "offer /mango",
  "files:read": "read attached lists",
  "files:write": "attach charts and CSV files",
  "reactions:read": "see votes",
  "users:read": "name people and tell bots, guests and outsiders apart",
  "users:read.email": "know the asker's email, for $me",
  "usergroups:read": "use user groups as members of groups",
  "channels:history": "follow threads in public channels",
  "groups:history": "follow threads in private channels",
  "im:history": "hear DMs",
  "mpim:history": "follow threads in group DMs",
  "channels:read": "tell public channels from private and shared ones",
  "groups:read": "tell whether a private channel is shared",
  "im:read": "tell whether a DM is shared",
  "mpim:read": "tell whether a group DM is shared",
};

/** An app from an older manifest lacks these, and everything else works. */
const OPTIONAL = new Set(["files:read", "users:read.email", "usergroups:read"]);

const NETWORK_FIX = "Check that this machine can reach Slack, and SLACK_API_URL if it is set.";

export async function checkSlack(settings: SlackSettings): Promise<Finding[]> {
  const [bot, events] = await Promise.all([checkBotToken(settings), checkEvents(settings)]);
  return [...bot, events];
}

async function checkBotToken(settings: SlackSettings): Promise<Finding[]> {
  const subject = "Slack bot token";
  const fix = "Set SLACK_BOT_TOKEN to the Bot User OAuth Token (xoxb-…) under OAuth & Permissions.";
  try {
    const auth = await webClient(settings).auth.test();
    if (!auth.bot_id)
      return [{ subject, state: "failed", detail: "It is a person's token, not a bot's.", fix }];
    return [
      { subject, state: "ok", detail: `Signed in as @${auth.user} in ${auth.team}.` },
      checkScopes(auth.response_metadata?.scopes),
    ];
  } catch (error) {
    const detail = explained(error, "SLACK_BOT_TOKEN").message;
    return [{ subject, state: "failed", detail, fix: refusalOf(error) ? fix : NETWORK_FIX }];
  }
}

function checkScopes(granted: string[] | undefined): Finding {
  const subject = "Slack scopes";
  const fix = "Paste manifest.yml under App Manifest, then reinstall the app to the workspace.";
  if (!granted) return { subject, state: "warning", detail: "Slack did not list the token's scopes.", fix };
  const missing = Object.entries(SCOPES).filter(([scope]) => !granted.includes(scope));
  if (missing.length === 0) return { subject, state: "ok", detail: "All are granted." };
  const detail = `Missing ${missing.map(([scope, use]) => `${scope} (to ${use})`).join(", ")}.`;
  const state = missing.every(([scope]) => OPTIONAL.has(scope)) ? "warning" : "failed";
  return { subject, state, detail, fix };
}

async function checkEvents(settings: SlackSettings): Promise<Finding> {
  const subject = "Slack events";
  const fix =
    "Under Basic Information, generate an app-level token (xapp-…) with connections:write, and set SLACK_APP_TOKEN to it.";
  if (!settings.appToken) {
    if (!settings.signingSecret) {
      return {
        subject,
        state: "failed",
        detail: "Neither SLACK_APP_TOKEN nor SLACK_SIGNING_SECRET is set.",
        fix,
      };
    }
    const detail = `Signed requests to /slack/events on port ${settings.port}. Only a request from Slack can test the secret.`;
    return { subject, state: "ok", detail };
  }
  try {
    // This only asks for an address. No socket is opened, so a running bot loses no event.
    await new WebClient(settings.appToken, clientOptions(settings)).apps.connections.open();
    return { subject, state: "ok", detail: "Socket Mode accepts the app token." };
  } catch (error) {
    const detail = explained(error, "SLACK_APP_TOKEN").message;
    return { subject, state: "failed", detail, fix: refusalOf(error) ? fix : NETWORK_FIX };
  }
}
