import type { Logger } from "pino";
import { MangoError } from "../src/base/errors.js";
import { createLogger } from "../src/base/logger.js";
import { type Config, loadEnvironment, readConfig, secretsOf } from "../src/config.js";
import { type OpenCore, openCore } from "../src/mango.js";
import { loadTools } from "./own-tools.js";

export interface ToolFlags {
  tools?: string;
}

export async function loadConfig(): Promise<Config> {
  return readConfig(await loadEnvironment());
}

export function say(line: string): void {
  console.error(line);
}

/** A bot logs each turn. At a terminal the reply says what went wrong, so only faults are logged. */
function loggerFor({ settings }: Config, isBot = false): Logger {
  return createLogger(settings.MANGO_LOG_LEVEL ?? (isBot ? "info" : "error"), secretsOf(settings));
}

/** Opens the core for the length of `use`. A bot never attaches: it would lose its store when the owner exits. */
export async function withCore(
  config: Config,
  { tools: toolsFile, isBot = false }: ToolFlags & { isBot?: boolean },
  use: (core: OpenCore) => Promise<void>,
): Promise<void> {
  const tools = toolsFile ? await loadTools(toolsFile) : [];
  const core = await openCore(config, { tools, logger: loggerFor(config, isBot), attach: !isBot, say });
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
