import { randomUUID } from "node:crypto";
import { readFile, stat } from "node:fs/promises";
import { basename, extname, join } from "node:path";
import { runSession } from "../adapters/terminal/session.js";
import { Terminal } from "../adapters/terminal/terminal.js";
import { MangoError, messageOf } from "../src/base/errors.js";
import { replyOf } from "../src/chat/port/reply.js";
import type { Config } from "../src/config.js";
import { refuseLargeList } from "../src/lists/list.js";
import { doubtsAbout, isListFile, readList } from "../src/lists/read.js";
import type { OpenCore } from "../src/mango.js";
import type { AttachedList } from "../src/tools/attached-list.js";
import { loadConfig, say, sayCautions, stopSignal, type ToolFlags, withCore } from "./setup.js";

export async function chat(flags: ToolFlags): Promise<void> {
  const config = await loadConfig();
  await withCore(config, flags, async (core) => {
    const about = config.settings.MONGODB_URI
      ? `the database "${core.data.databaseName}"`
      : "a sample shop (set MONGODB_URI for your own data)";
    const terminal = terminalFor(config, core);
    await core.live.watch();
    await sayCautions(core);
    return runSession(terminal, about, stopSignal());
  });
}

export async function ask(
  question: string,
  flags: ToolFlags & { json?: boolean; thread?: string; file?: string },
): Promise<void> {
  const { json, thread = randomUUID() } = flags;
  try {
    if (!question.trim()) throw new Error("The question is empty.");
    const lists = flags.file === undefined ? undefined : [await listIn(flags.file)];
    const config = await loadConfig();
    await withCore(config, flags, async (core) => {
      const terminal = terminalFor(config, core);
      const options = { signal: stopSignal(), whole: json, lists };
      const [answer] = await Promise.all([terminal.answer(question, thread, options), sayCautions(core)]);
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

async function listIn(path: string): Promise<AttachedList> {
  const name = basename(path);
  if (extname(name) && !isListFile(name))
    throw new MangoError(`I did not read ${name}: I read only CSV, TSV and .xlsx files.`);
  const cannotRead = (cause: unknown): never => {
    throw new MangoError(`Cannot read ${path}: ${messageOf(cause)}.`, { cause });
  };
  refuseLargeList(name, (await stat(path).catch(cannotRead)).size);
  const list = await readList(name, await readFile(path).catch(cannotRead));
  for (const doubt of doubtsAbout(list)) say(doubt);
  return list;
}

function terminalFor({ settings }: Config, core: OpenCore): Terminal {
  core.database.warm();
  return new Terminal(core, join(settings.MANGO_DATA_DIR, "files"));
}
