import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { MangoError } from "../src/base/errors.js";
import { createLogger } from "../src/base/logger.js";
import { cautionsOf } from "../src/cautions.js";
import { type Config, readConfig } from "../src/config.js";
import { type Assembly, type OpenCore, openCore } from "../src/mango.js";
import { loadEnvironment, secretsOf } from "../src/settings.js";
import { loadTools } from "./own-tools.js";

const CAUTIONS_MS = 3000;

export interface ToolFlags {
  tools?: string;
}

export async function loadConfig(options?: Parameters<typeof readConfig>[2]): Promise<Config> {
  return readConfig(await loadEnvironment(), {}, options);
}

export function say(line: string): void {
  console.error(line);
}

/** Waits only briefly, since a person is waiting and a large database takes long to sample. */
export async function sayCautions(core: OpenCore): Promise<void> {
  const finding = cautionsOf(core).catch(() => []);
  const cautions = await Promise.race([finding, sleep(CAUTIONS_MS, [], { ref: false })]);
  for (const { detail, fix } of cautions) say(`Warning: ${detail} ${fix}`);
}

/** A supervisor can restart the process, which is better than one that lives on with no database. */
function exitWith({ message }: Error): void {
  say(message);
  process.exit(1);
}

/** A bot logs each turn. At a terminal the reply says what went wrong, so only faults are logged. */
function loggerFor({ settings }: Config, isBot = false): Logger {
  return createLogger(settings.MANGO_LOG_LEVEL ?? (isBot ? "info" : "error"), secretsOf(settings));
}

/** Opens the core for the length of `use`. A bot never attaches: it would lose its store when the owner exits. */
export async function withCore(
  config: Config,
  {
    tools: toolsFile,
    isBot = false,
    ...assembly
  }: ToolFlags & { isBot?: boolean } & Pick<Assembly, "withoutModel" | "reportsSlips">,
  use: (core: OpenCore) => Promise<void>,
): Promise<void> {
  const tools = toolsFile ? await loadTools(toolsFile) : [];
  const logger = loggerFor(config, isBot);
  // A bot's standard error is its log, where every line is JSON.
  const tell = isBot ? (line: string): void => logger.warn(line) : say;
  const core = await openCore(config, {
    tools,
    logger,
    ...assembly,
    attach: !isBot,
    say: tell,
    onLost: exitWith,
  });
  try {
    await use(core);
  } finally {
    await core.close();
  }
}

/** Aborts on the first SIGINT or SIGTERM. A second one ends the process as usual. */
export function stopSignal(): AbortSignal {
  const stop = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"])
    process.once(signal, () => stop.abort(new MangoError("Stopped.")));
  return stop.signal;
}
