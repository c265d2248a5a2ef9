import { once } from "node:events";
import { logCautions } from "../src/cautions.js";
import { configuredPlatforms } from "./platforms.js";
import { loadConfig, say, stopSignal, type ToolFlags, withCore } from "./setup.js";

/** Just inside the 25 seconds that the docs promise. */
const STOP_MS = 24_500;

export async function start(flags: ToolFlags): Promise<void> {
  const config = await loadConfig();
  const configured = configuredPlatforms(config.settings);
  if (configured.length === 0) return (await import("./chat.js")).chat(flags);

  await withCore(config, { ...flags, isBot: true }, async (core) => {
    const { logger } = core;
    // One turn's stray failure, in an SDK or a team's tool, must not end the others.
    process.on("unhandledRejection", (err) => logger.error({ err }, "Unhandled rejection"));
    const stopped = once(stopSignal(), "abort");

    const platforms = await Promise.all(configured.map((each) => each.open(logger, say)));
    const port = config.settings.MANGO_HEALTH_PORT;
    const health = port ? await (await import("./health.js")).serveHealth(port, core, platforms) : undefined;
    const { startBot } = await import("../src/chat/serving/bot.js");
    const bot = await startBot(core, platforms, health?.count);
    health?.watch(bot);
    if (!core.model)
      logger.warn(
        "ANTHROPIC_API_KEY is not set, so only commands, metrics and verified questions are answered",
      );
    logger.info(
      { platforms: platforms.map(({ name }) => name), database: core.data.databaseName },
      "Mango is ready",
    );
    core.live.current.database.warm();
    logCautions(core.live.current);
    core.memory.warm().catch((err: unknown) => logger.warn({ err }, "Could not load memory"));

    await stopped;
    logger.info("Stopping: letting running turns finish");
    health?.watch(undefined);
    // A database that is down can hold up both the turns and closing its client. Another start finishes them.
    setTimeout(() => process.exit(), STOP_MS).unref();
    await bot.stop();
  });
}
