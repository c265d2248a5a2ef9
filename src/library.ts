import { randomUUID } from "node:crypto";
import type { Db } from "mongodb";
import type { Logger } from "pino";
import { MangoError } from "./base/errors.js";
import { createLogger } from "./base/logger.js";
import { logCautions } from "./cautions.js";
import { withFiles } from "./chat/answering/files.js";
import type { Attachment, Reply } from "./chat/port/reply.js";
import { LocalChat } from "./chat/serving/local-chat.js";
import { checkedHide, readConfig } from "./config.js";
import { readDefinitions } from "./definitions/parse.js";
import { openCore } from "./mango.js";
import { definitionTools } from "./memory/describe.js";
import type { Memory } from "./memory/memory.js";
import { memoryTools } from "./memory/tools.js";
import { metricTools } from "./metrics/tools.js";
import { Database } from "./mongo/database.js";
import { mongoTools } from "./mongo/tools/tools.js";
import { type Environment, loadEnvironment, secretsOf } from "./settings.js";
import type { Hide } from "./tools/context.js";
import type { ToolRegistry } from "./tools/registry.js";
import type { Tool } from "./tools/tool.js";

const SETTING_OF = {
  mongodbUri: "MONGODB_URI",
  stateUri: "MANGO_STATE_URI",
  dataDir: "MANGO_DATA_DIR",
  anthropicApiKey: "ANTHROPIC_API_KEY",
  anthropicBaseUrl: "ANTHROPIC_BASE_URL",
  model: "MANGO_MODEL",
  timeZone: "MANGO_TIMEZONE",
  configFile: "MANGO_CONFIG",
  definitionsFile: "MANGO_DEFINITIONS",
} as const;

export interface MangoOptions extends Partial<Record<keyof typeof SETTING_OF, string>> {
  /** Any other settings, by their names in the environment. */
  settings?: Environment;
  hide?: Hide;
  /** Added to the built-in tools, each replacing any of the same name. */
  tools?: Tool[];
  logger?: Logger;
}

export interface AskOptions {
  /** Questions with the same name here are one conversation. Default: a new one. */
  thread?: string;
  signal?: AbortSignal;
  onProgress?: (reply: Reply) => void;
}

export interface Answer extends Reply {
  /** Pass it to `ask` to follow up. */
  thread: string;
  /** The charts, as PNG files. */
  charts: Attachment[];
}

export interface Mango {
  /** A question that cannot be answered resolves too, with the status "failed" and the cause as its text. */
  ask(question: string, options?: AskOptions): Promise<Answer>;
  tools: ToolRegistry;
  /** Waits for the questions that are being answered, then lets go of the databases. */
  close(): Promise<void>;
}

export async function createMango(options: MangoOptions = {}): Promise<Mango> {
  const { settings, hide, tools, logger: ownLogger, ...named } = options;
  const environment = { ...(await loadEnvironment()), ...settings };
  for (const [option, value] of Object.entries(named)) {
    // A misspelt `mongodbUri` would otherwise answer from the sample.
    if (!Object.hasOwn(SETTING_OF, option)) throw new MangoError(`createMango has no option "${option}".`);
    if (value === "" && option === "mongodbUri") throw new MangoError('The option "mongodbUri" is empty.');
    if (value !== undefined) environment[SETTING_OF[option as keyof typeof SETTING_OF]] = value;
  }
  const config = await readConfig(environment, hide);
  const logger =
    ownLogger ?? createLogger(config.settings.MANGO_LOG_LEVEL ?? "error", secretsOf(config.settings));
  const core = await openCore(config, { tools, logger, attach: true, say: (line) => console.error(line) });
  core.database.warm();
  logCautions(core);
  await core.live.watch();

  const chat = new LocalChat(core, "library", "program");
  return {
    async ask(question, { thread = randomUUID(), ...options } = {}) {
      if (typeof question !== "string") throw new TypeError("ask takes the question as a string.");
      const answered = await chat.ask(question, thread, options);
      const { reply, files: charts } = await withFiles(core, answered.reply, () => true);
      return { ...reply, thread, charts };
    },
    get tools() {
      return core.live.current.tools;
    },
    close: () => chat.settled().then(() => core.close()),
  };
}

export interface MongoToolOptions {
  /** From `openMemory`. It adds the two memory tools. */
  memory?: Memory;
  hide?: Hide;
  /** Further databases, by the name that their collections go under. */
  databases?: Record<string, Db>;
  /** The path of a definitions file. It adds `describe_definitions`, and its metrics add the metric tools. */
  definitionsFile?: string;
  /** For bare and relative dates. Default: `MANGO_TIMEZONE`, else UTC. */
  timeZone?: string;
  /** Default: 30 seconds. */
  queryTimeoutMs?: number;
}

/** The read-only MongoDB tools over `db`, for a registry of your own. */
export function buildMongoTools(
  db: Db,
  { memory, hide = {}, databases = {}, definitionsFile, timeZone, queryTimeoutMs }: MongoToolOptions = {},
): Tool[] {
  const database = new Database(db, {
    hide: checkedHide(hide),
    others: new Map(Object.entries(databases)),
    definitions: definitionsFile === undefined ? undefined : readDefinitions(definitionsFile),
    queryTimeoutMs,
    timeZone: timeZone ?? (process.env.MANGO_TIMEZONE || "UTC"),
  });
  return [
    ...mongoTools(database),
    ...metricTools(database),
    ...(memory ? memoryTools(memory, database) : definitionTools(database)),
  ];
}
