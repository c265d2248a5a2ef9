import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { runSession } from "../adapters/terminal/session.js";
import { Terminal } from "../adapters/terminal/terminal.js";
import { messageOf } from "../src/base/errors.js";
import { replyOf } from "../src/chat/port/reply.js";
import type { Config } from "../src/config.js";
import type { OpenCore } from "../src/mango.js";
import { loadConfig, stopSignal, type ToolFlags, withCore } from "./setup.js";

export async function chat(flags: ToolFlags): Promise<void> {
  const config = await loadConfig();
  await withCore(config, flags, (core) => {
    const about = config.settings.MONGODB_URI
      ? `the database "${core.data.databaseName}"`
      : "a sample shop (set MONGODB_URI for your own data)";
    return runSession(terminalFor(config, core), about, stopSignal());
  });
}

export async function ask(
  question: string,
  flags: ToolFlags & { json?: boolean; thread?: string },
): Promise<void> {
  const { json, thread = randomUUID() } = flags;
  try {
    if (!question.trim()) throw new Error("The question is empty.");
    const config = await loadConfig();
    await withCore(config, flags, async (core) => {
      const terminal = terminalFor(config, core);
      const answer = await terminal.answer(question, thread, { signal: stopSignal(), whole: json });
      terminal.screen.print(
        json ? JSON.stringify({ ...answer.reply, files: answer.files }) : terminal.draw(answer),
      );
      if (answer.reply.status === "failed") process.exitCode = 1;
    });
  } catch (error) {
    // A program that asked for JSON gets it whatever went wrong.
    if (json)
      console.log(JSON.stringify({ ...replyOf({ status: "failed", text: messageOf(error) }), files: [] }));
    throw error;
  }
}

function terminalFor({ settings }: Config, core: OpenCore): Terminal {
  core.database.warm();
  return new Terminal(core, join(settings.MANGO_DATA_DIR, "files"));
}
