import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { parse as parseEnv, populate } from "dotenv";
import { distance } from "fastest-levenshtein";
import { IANAZone } from "luxon";
import { z } from "zod";
import type { ModelSettings } from "./agent/model.js";
import { describeIssues, MangoError, messageOf } from "./base/errors.js";
import { readText } from "./base/records.js";
import { type Access, accessSchema, idleReveals } from "./chat/access/access.js";
import { databaseNameOf } from "./store/connect.js";
import type { Hide } from "./tools/context.js";
import { parseAllowedHost } from "./web/address.js";

export type Environment = Record<string, string | undefined>;

// No message here quotes a value, since many are secrets.
const text = z.string();
const token = text.regex(/^[!-~]+$/, "must have no spaces or accents; copy it again");
const httpUrl = z.url({ protocol: /^https?$/, error: "must be an http:// or https:// URL" });
const mongoUri = text.regex(/^mongodb(\+srv)?:\/\//, {
  error: "must start with mongodb:// or mongodb+srv://",
  abort: true,
});
const port = text
  .refine(
    (value) => /^\d+$/.test(value) && Number(value) >= 1 && Number(value) <= 65_535,
    "must be a port, from 1 to 65535",
  )
  .transform(Number);
const flag = z.stringbool({ error: "must be on or off" });
const file = text.refine(existsSync, "names a file that does not exist");
// A comma inside braces belongs to its glob.
const list = text.transform((value) =>
  (value.match(/(?:\{[^{}]*\}|[^,])+/g) ?? []).map((item) => item.trim()).filter(Boolean),
);

const settingsSchema = z.object({
  MONGODB_URI: mongoUri
    .refine(databaseNameOf, "must name its database, as in mongodb://host/shop")
    .optional(),
  MANGO_STATE_URI: mongoUri.optional(),
  MANGO_DATA_DIR: text.default(".mango").transform((folder) => resolve(folder)),
  ANTHROPIC_API_KEY: token.optional(),
  ANTHROPIC_AUTH_TOKEN: token.optional(),
  ANTHROPIC_BASE_URL: httpUrl.default("https://api.anthropic.com"),
  MANGO_MODEL: text.default("claude-sonnet-5-6"),
  SLACK_BOT_TOKEN: token.optional(),
  SLACK_APP_TOKEN: token
    .startsWith("xapp-", "must be an app-level token, which starts with xapp-")
    .optional(),
  SLACK_SIGNING_SECRET: token.optional(),
  SLACK_API_URL: httpUrl.optional(),
  PORT: port.default(3000),
  DISCORD_TOKEN: token.optional(),
  DISCORD_GUILD_IDS: list
    .refine(
      (ids) => ids.length > 0 && ids.every((id) => /^\d+$/.test(id)),
      "must be server ids: digits, separated by commas",
    )
    .optional(),
  DISCORD_API_URL: httpUrl.optional(),
  DISCORD_MESSAGE_CONTENT: flag.default(false),
  EXA_API_KEY: token.optional(),
  EXA_BASE_URL: httpUrl.optional(),
  MANGO_WEB: flag.default(true),
  MANGO_WEB_ALLOW_HOSTS: list
    .refine((hosts) => hosts.every(isHost), "must be hosts such as wiki.corp, wiki.corp:8080 or *.corp")
    .default([]),
  MANGO_HIDE_COLLECTIONS: list.default([]),
  MANGO_HIDE_FIELDS: list.default([]),
  MANGO_TIMEZONE: text
    .refine((zone) => IANAZone.isValidZone(zone), "must be a time zone such as Europe/Berlin")
    .default("UTC"),
  MANGO_CONFIG: file.optional(),
  MANGO_CHART_FONT: file.optional(),
  MANGO_HEALTH_PORT: port.optional(),
  MANGO_LOG_LEVEL: z
    .enum(["debug", "info", "warn", "error", "silent"], "must be debug, info, warn, error or silent")
    .optional(),
});

export type Settings = z.output<typeof settingsSchema>;

export interface Config {
  settings: Settings;
  access: Access;
}

/** Adds the `.env` file of the working directory to the environment, where a team's own tools look too. */
export async function loadEnvironment(): Promise<Environment> {
  // Node 20's own parser drops the setting that follows a line of spaces.
  if (existsSync(".env")) populate(process.env, parseEnv(await readText(".env")));
  return process.env;
}

/** Throws one `MangoError` that names every wrong setting. `hide` overrides the two `MANGO_HIDE_` settings. */
export async function readConfig(environment: Environment, hide: Hide = {}): Promise<Config> {
  const given = Object.fromEntries(
    Object.entries(environment).map(([name, value]) => [name, value?.trim() || undefined]),
  );
  const parsed = settingsSchema.safeParse(given);
  const problems = [
    ...(parsed.error?.issues ?? []).map(({ path, message }) => `${path.join()} ${message}`),
    ...missingPartners(given),
    ...misspellings(given),
  ];
  if (!parsed.success || problems.length > 0)
    throw new MangoError(`Check the settings: ${problems.join("; ")}.`);

  const settings = parsed.data;
  const {
    collections = settings.MANGO_HIDE_COLLECTIONS,
    fields = settings.MANGO_HIDE_FIELDS,
    secrets,
  } = checkedHide(hide);
  const access = await readAccess(settings.MANGO_CONFIG);
  access.hide.collections.push(...collections);
  access.hide.fields.push(...fields);
  access.hide.secrets = secrets ?? access.hide.secrets;
  const idle = idleReveals(access);
  if (idle.length > 0)
    throw new MangoError(`Check MANGO_CONFIG (${settings.MANGO_CONFIG}): ${idle.join("; ")}.`);
  return { settings, access };
}

/** A program's `hide` is checked too, since one of the wrong shape would hide nothing. */
export function checkedHide(hide: unknown): Hide {
  const globs = z.array(text);
  const parsed = z
    .strictObject({ collections: globs, fields: globs, secrets: z.boolean() })
    .partial()
    .safeParse(hide);
  if (!parsed.success) throw new MangoError(`Check the option "hide": ${describeIssues(parsed.error)}.`);
  return parsed.data;
}

export function modelSettingsOf(settings: Settings): ModelSettings | undefined {
  const { ANTHROPIC_API_KEY: apiKey, ANTHROPIC_AUTH_TOKEN: authToken } = settings;
  const credential = apiKey ? { apiKey } : authToken && { authToken };
  return credential
    ? { name: settings.MANGO_MODEL, baseUrl: settings.ANTHROPIC_BASE_URL, credential }
    : undefined;
}

export function secretsOf(settings: Settings): string[] {
  return Object.entries(settings).flatMap(([name, value]) =>
    /_(KEY|TOKEN|SECRET)$/.test(name) && value ? [String(value)] : [],
  );
}

function missingPartners(given: Environment): string[] {
  const receivesSlack = given.SLACK_APP_TOKEN ?? given.SLACK_SIGNING_SECRET;
  return [
    given.SLACK_BOT_TOKEN &&
      !receivesSlack &&
      "SLACK_BOT_TOKEN needs SLACK_APP_TOKEN or SLACK_SIGNING_SECRET",
    receivesSlack && !given.SLACK_BOT_TOKEN && "SLACK_BOT_TOKEN is missing",
    given.DISCORD_TOKEN &&
      !given.DISCORD_GUILD_IDS &&
      "DISCORD_TOKEN needs DISCORD_GUILD_IDS, the servers to answer in",
  ].filter((problem) => typeof problem === "string");
}

/** A misspelt MANGO_HIDE_FIELDS would otherwise hide nothing, and say nothing. */
function misspellings(given: Environment): string[] {
  const known = Object.keys(settingsSchema.shape);
  const unset = known.filter((name) => /^(MANGO|MONGODB)_/.test(name) && !given[name]);
  return Object.keys(given)
    .filter((name) => given[name] && !known.includes(name))
    .flatMap((name) => {
      const meant = unset.find((other) => distance(name.toUpperCase(), other) <= 1);
      return meant ? [`${name} is not a setting, but ${meant} is`] : [];
    });
}

async function readAccess(path: string | undefined): Promise<Access> {
  const source = path ? await readText(path) : "{}";
  try {
    return accessSchema.parse(JSON.parse(source));
  } catch (error) {
    const cause =
      error instanceof z.ZodError ? describeIssues(error) : `it is not valid JSON (${messageOf(error)})`;
    throw new MangoError(`Check MANGO_CONFIG (${path}): ${cause.replaceAll(/\s+/g, " ")}.`);
  }
}

function isHost(host: string): boolean {
  try {
    return Boolean(parseAllowedHost(host));
  } catch {
    return false;
  }
}
