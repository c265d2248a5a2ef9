import { randomUUID } from "node:crypto";
import { mkdir, writeFile } from "node:fs/promises";
import { userInfo } from "node:os";
import { join } from "node:path";
import { messageOf } from "../../src/base/errors.js";
import { csvFiles, withFiles } from "../../src/chat/answering/files.js";
import { type Attachment, type Reply, replyOf } from "../../src/chat/port/reply.js";
import { LocalChat } from "../../src/chat/serving/local-chat.js";
import type { ServingServices } from "../../src/chat/serving/services.js";
import type { AttachedList } from "../../src/tools/attached-list.js";
import { drawReply, showsWholeTable } from "./draw.js";
import { Screen } from "./screen.js";

export interface TerminalAnswer {
  turn: string;
  reply: Reply;
  /** Where its charts and CSVs were written. */
  files: string[];
}

/** Asks questions for the person at the terminal. */
export class Terminal {
  readonly chat: LocalChat;
  readonly screen = new Screen();

  constructor(
    readonly services: ServingServices,
    private readonly filesFolder: string,
  ) {
    this.chat = new LocalChat(services, "terminal", process.env.USER ?? userInfo().username);
  }

  /** Answers without printing. `whole` is for a reader who gets every row, and so needs no CSV. */
  async answer(
    question: string,
    thread: string,
    options: { signal?: AbortSignal; whole?: boolean; lists?: AttachedList[] },
  ): Promise<TerminalAnswer> {
    const { signal, whole, lists } = options;
    const onProgress = whole ? undefined : (reply: Reply): void => this.screen.progress(reply);
    onProgress?.(replyOf({ status: "working" }));
    const { turn, reply: answered } = await this.chat.ask(question, thread, { signal, onProgress, lists });
    const { reply, files } = await withFiles(
      this.services,
      answered,
      (_, table) => whole || showsWholeTable(table, this.screen.look),
    );
    try {
      return { turn, reply, files: await Promise.all(files.map((file) => this.#save(turn, file))) };
    } catch (error) {
      const notices = [...reply.notices, `I could not write its files (${messageOf(error)}).`];
      return { turn, reply: { ...reply, notices }, files: [] };
    }
  }

  /** The queries come last, unless the reader has another way to ask for them. */
  draw({ reply, files }: TerminalAnswer, { withQueries = true } = {}): string {
    const paths = files.map((path) => `${path.endsWith(".png") ? "Chart" : "CSV"}: ${path}`);
    const shown: Reply = withQueries ? { ...reply, showQuery: "inline" } : reply;
    return [drawReply(shown, this.screen.look), ...paths].join("\n");
  }

  /** Runs a command, and draws all of its rows. */
  async command(text: string): Promise<string> {
    const files: Attachment[] = [];
    const reply = await this.chat.command(text, (some) => files.push(...some));
    const paths = await Promise.all(files.map((file) => this.#save(randomUUID(), file)));
    const drawn = drawReply(reply, { ...this.screen.look, allRows: true });
    return [drawn, ...paths.map((path) => `Chart: ${path}`)].join("\n");
  }

  /** Writes each of an answer's tables to a CSV, and says where. */
  async saveCsvs({ turn, reply }: TerminalAnswer): Promise<string> {
    const paths = await Promise.all(
      csvFiles(reply)
        .filter((_, index) => reply.tables[index]?.rowCount)
        .map((file) => this.#save(turn, file)),
    );
    return paths.map((path) => `CSV: ${path}`).join("\n") || "That answer has no rows.";
  }

  async #save(turn: string, { name, content }: Attachment): Promise<string> {
    await mkdir(this.filesFolder, { recursive: true, mode: 0o700 });
    const path = join(this.filesFolder, `${turn.slice(0, 8)}-${name}`);
    await writeFile(path, content);
    return path;
  }
}
