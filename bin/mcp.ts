import { once } from "node:events";
import { createRequire } from "node:module";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { offerOf } from "../adapters/mcp/offer.js";
import { mcpServer } from "../adapters/mcp/server.js";
import { loadConfig, sayCautions, stopSignal, withCore } from "./setup.js";

export async function mcp(): Promise<void> {
  // The path is from `dist/bin`, where this file runs.
  const { version } = createRequire(import.meta.url)("../../package.json") as { version: string };
  await withCore(await loadConfig(), { withoutModel: true }, async (core) => {
    const offer = { ...(await offerOf(core)), version };
    await core.live.watch();
    void sayCautions(core);
    const serving = serveStdio(() => mcpServer(offer), {
      onerror: (err) => core.logger.error({ err }, "An MCP message could not be handled"),
    });
    await Promise.race([once(process.stdin, "end"), once(stopSignal(), "abort")]);
    await serving.close();
  });
}
