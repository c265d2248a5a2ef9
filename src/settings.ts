import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { parse as parseEnv, populate } from "dotenv";
import { distance } from "fastest-levenshtein";
import { IANAZone } from "luxon";
import { z } from "zod";
import { MangoError } from "./base/errors.js";
import { readText } from "./base/records.js";
import { globsOf } from "./mongo/visibility/hide-list.js";
import { databaseNameOf } from "./store/connect.js";
import { parseAllowedHost } from "./web/address.js";

export type Environment = Record<string, string | undefined>;

// No message here quotes a value, since many are secrets.
const text = z.string();
const token = text.regex(/^[!-~]+$/, "must have no spaces or accents; copy it again");
const httpUrl = z.url({ protocol: /^https?$/, error: "must be an http:// or https:// URL" });
const URI_START = "must start with mongodb:// or mongodb+srv://";
const mongoUri = text.regex(/^mongodb(\+srv)?:\/\//, { error: URI_START, abort: true });
const port = text
  .refine(
    (value) => /^\d+$/.test(value) && Number(value) >= 1 && Number(value) <= 65_535,
    "must be a port, from 1 to 65535",
  )
  .transform(Number);
const flag = z.stringbool({ error: "must be on or off" });
const file = text.refine(existsSync, "names a file that does not exist");
const hideList = text.transform(globsOf);
const list = text.transform((value) =>
  value
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean),
);

const RESERVED_DATABASES = /^(admin|config|local|system)$/i;

const settingsSchema = z.object({
  MONGODB_URI: mongoUri
    .refine(databaseNameOf, "must name its database, as in mongodb://host/shop")
    .optional(),
  MANGO_DATABASES: text
    .transform((value) => [...new Set(value.match(/[^\s,;]+/g))])
    .refine(
      (names) => names.every((name) => /^[^/\\.$*<>:|?"'[\]]+$/.test(name)),
      "must be names of databases, separated by commas",
    )
    .refine(
      (names) => !names.some((name) => RESERVED_DATABASES.test(name)),
      "cannot include admin, config, local or system",
    )
    .default([]),
  MANGO_STATE_URI: mongoUri.optional(),
  MANGO_DATA_DIR: text.default(".mango").transform((folder) => resolve(folder)),
  ANTHROPIC_API_KEY: token.optional(),
  ANTHROPIC_AUTH_TOKEN: token.optional(),
  ANTHROPIC_BASE_URL: httpUrl.default("https://api.anthropic.com"),
  ANTHROPIC_WORKSPACE_ID: token.optional(),
  MANGO_MODEL: text.optional(),
  MANGO_PROVIDER: text
    .toLowerCase()
    .pipe(
      z.enum(
        ["anthropic", "bedrock", "vertex", "foundry", "openai"],
        "must be anthropic, bedrock, vertex, foundry or openai",
      ),
    )
    .default("anthropic"),
  // Other programs read these too, so any text passes.
  AWS_REGION: text.optional(),
  AWS_BEARER_TOKEN_BEDROCK: text.optional(),
  ANTHROPIC_BEDROCK_BASE_URL: text.optional(),
  CLOUD_ML_REGION: text.optional(),
  ANTHROPIC_VERTEX_PROJECT_ID: text.optional(),
  ANTHROPIC_VERTEX_ACCESS_TOKEN: text.optional(),
  ANTHROPIC_VERTEX_BASE_URL: text.optional(),
  ANTHROPIC_FOUNDRY_RESOURCE: text.optional(),
  ANTHROPIC_FOUNDRY_API_KEY: text.optional(),
  ANTHROPIC_FOUNDRY_BASE_URL: text.optional(),
  OPENAI_API_KEY: token.optional(),
  OPENAI_BASE_URL: httpUrl.default("https://api.openai.com/v1"),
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
  MANGO_HIDE_COLLECTIONS: hideList.default([]),
  MANGO_HIDE_FIELDS: hideList.default([]),
  MANGO_TIMEZONE: text
    .refine((zone) => IANAZone.isValidZone(zone), "must be a time zone such as Europe/Berlin")
    .default("UTC"),
  MANGO_DEFINITIONS: file.optional(),
  MANGO_CONFIG: file.optional(),
  MANGO_CHART_FONT: file.optional(),
  MANGO_HEALTH_PORT: port.optional(),
  MANGO_LOG_LEVEL: z
    .enum(["debug", "info", "warn", "error", "silent"], "must be debug, info, warn, error or silent")
    .optional(),
});

export type Settings = z.output<typeof settingsSchema>;

/** A database beside the main one. Without a `uri` it is on the main one's server. */
export interface OtherDatabase {
  name: string;
  /** The setting that gives its `uri`, or would. */
  setting: string;
  uri: string | undefined;
}

/** A value with no quotes around it, followed by a line that is neither a setting nor a comment. */
const CONTINUED_HIDE_LIST = /^\s*(?:export )?(MANGO_HIDE_\w+) *=(?! *["'`]).*\r?\n\s*[^\s#=][^=\r\n]*$/m;
const HIDE_LIST = /^[ \t]*(?:export )?(MANGO_HIDE_\w+) *=(.*)/gm;

/** Adds the `.env` file of the working directory to the environment, where a team's own tools look too. */
export async function loadEnvironment(): Promise<Environment> {
  if (!existsSync(".env")) return process.env;
  const lines = await readText(".env");
  const [, cutList] = CONTINUED_HIDE_LIST.exec(lines) ?? [];
  if (cutList) {
    throw new MangoError(
      `Check .env: only the first line of ${cutList} would count. Put its globs on one line, separated by commas.`,
    );
  }
  const lists = [...lines.matchAll(HIDE_LIST)];
  const [, twice] =
    lists.find(
      ([, name, globs], at) => globs?.trim() && lists.slice(at + 1).some(([, later]) => later === name),
    ) ?? [];
  if (twice)
    throw new MangoError(`Check .env: ${twice} is set twice, and only the last would count. Merge the two.`);
  // Node 20's own parser drops the setting that follows a line of spaces.
  populate(process.env, parseEnv(lines));
  return process.env;
}

/** Throws one `MangoError` that names every wrong setting. */
export function readSettings(environment: Environment): { settings: Settings; others: OtherDatabase[] } {
  const given = Object.fromEntries(
    Object.entries(environment).map(([name, value]) => [name, value?.trim() || undefined]),
  );
  const parsed = settingsSchema.safeParse(given);
  const problems = [
    ...(parsed.error?.issues ?? []).map(({ path, message }) => `${path.join()} ${message}`),
    ...missingPartners(given),
    ...misspellings(given),
    ...(parsed.data?.MANGO_DATABASES ?? [])
      .map(uriSettingOf)
      .filter((setting) => !mongoUri.optional().safeParse(given[setting]).success)
      .map((setting) => `${setting} ${URI_START}`),
  ];
  if (!parsed.success || problems.length > 0)
    throw new MangoError(`Check the settings: ${problems.join("; ")}.`);

  const settings = parsed.data;
  const others = settings.MANGO_DATABASES.map((name) => {
    const setting = uriSettingOf(name);
    return { name, setting, uri: given[setting] };
  });
  return { settings, others };
}

function uriSettingOf(database: string): string {
  return `MONGODB_URI_${database.toUpperCase().replaceAll(/\W/g, "_")}`;
}

export function secretsOf(settings: Settings): string[] {
  return Object.entries(settings).flatMap(([name, value]) =>
    /_(KEY|TOKEN|SECRET)(_|$)/.test(name) && value ? [String(value)] : [],
  );
}

/** For each provider, groups of settings of which one must be given. A region decides where data goes, so it has no default. */
const PROVIDER_NEEDS = new Map([
  ["bedrock", [["AWS_REGION", "ANTHROPIC_BEDROCK_BASE_URL"]]],
  ["vertex", [["CLOUD_ML_REGION"], ["ANTHROPIC_VERTEX_PROJECT_ID"]]],
  ["foundry", [["ANTHROPIC_FOUNDRY_API_KEY"], ["ANTHROPIC_FOUNDRY_RESOURCE", "ANTHROPIC_FOUNDRY_BASE_URL"]]],
  ["openai", [["MANGO_MODEL"], ["OPENAI_API_KEY", "OPENAI_BASE_URL"]]],
]);

function missingPartners(given: Environment): string[] {
  const receivesSlack = given.SLACK_APP_TOKEN ?? given.SLACK_SIGNING_SECRET;
  const provider = given.MANGO_PROVIDER?.toLowerCase() ?? "";
  const unmet = (PROVIDER_NEEDS.get(provider) ?? []).filter((any) => !any.some((name) => given[name]));
  return [
    ...unmet.map((any) => `MANGO_PROVIDER=${provider} needs ${any.join(" or ")}`),
    given.MANGO_DATABASES && !given.MONGODB_URI && "MANGO_DATABASES needs MONGODB_URI, the main database",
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

function isHost(host: string): boolean {
  try {
    return Boolean(parseAllowedHost(host));
  } catch {
    return false;
  }
}
