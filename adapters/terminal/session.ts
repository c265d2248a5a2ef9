import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import { MangoError } from "../../src/base/errors.js";
import { causeOf } from "../../src/chat/answering/cause.js";
import { queriesOf, replyOf } from "../../src/chat/port/reply.js";
import { drawReply, harmless } from "./draw.js";
import type { Terminal, TerminalAnswer } from "./terminal.js";

const KEYS =
  "/good and /bad vote on the last answer, /query shows its query and /csv saves its rows.\n/new starts a new thread, /help lists the commands, and /quit leaves.";
const NO_KEY =
  "No model key is set, so I answer only commands, metric questions and verified questions.\nSet ANTHROPIC_API_KEY for the rest.";

/** The terminal chat. It ends with its input, on /quit, or when `stop` aborts. */
export async function runSession(terminal: Terminal, about: string, stop: AbortSignal): Promise<void> {
  const { services, chat, screen } = terminal;
  const session = new Session(terminal, stop);
  const intro = drawReply(replyOf({ text: (await chat.suggestions()) || "Ask away." }), screen.look);
  screen.print(
    `${[`Mango is answering about ${about}.`, ...(services.model ? [] : [NO_KEY])].join("\n")}\n\n${intro}\n\n${KEYS}\n`,
  );

  const lines = createInterface({ input: process.stdin, output: process.stdout, prompt: "> ", signal: stop });
  let isOpen = true;
  lines.on("close", () => (isOpen = false));
  lines.on("SIGINT", () => session.interrupt() || lines.close());
  lines.prompt();
  for await (const typed of lines) {
    const line = typed.trim();
    if (stop.aborted || /^\/(quit|exit)$/i.test(line)) break;
    if (line) screen.print(`${await session.respondTo(line)}\n`);
    if (isOpen) lines.prompt();
  }
  lines.close();
}

class Session {
  #thread = randomUUID();
  #last: TerminalAnswer | undefined;
  #running: AbortController | undefined;

  constructor(
    private readonly terminal: Terminal,
    private readonly stop: AbortSignal,
  ) {}

  /** Stops the question that is being answered, if there is one. */
  interrupt(): boolean {
    this.#running?.abort(new MangoError("Stopped."));
    return this.#running !== undefined;
  }

  async respondTo(line: string): Promise<string> {
    try {
      return line.startsWith("/")
        ? await this.#command(line.replace(/^\/(?:mango\b\s*)?/i, ""))
        : await this.#ask(line);
    } catch (error) {
      return causeOf(error, this.terminal.services.logger);
    }
  }

  async #ask(question: string): Promise<string> {
    this.#last = undefined;
    this.#running = new AbortController();
    try {
      const signal = AbortSignal.any([this.#running.signal, this.stop]);
      this.#last = await this.terminal.answer(question, this.#thread, { signal });
      return this.terminal.draw(this.#last, {
        withQueries: this.terminal.services.access.showQuery === "inline",
      });
    } finally {
      this.#running = undefined;
    }
  }

  async #command(text: string): Promise<string> {
    const { chat, screen } = this.terminal;
    const word = text.toLowerCase();
    if (word === "new") {
      this.#thread = randomUUID();
      return "Started a new thread.";
    }
    if (word === "good" || word === "bad") {
      const notices = this.#last && (await chat.vote(this.#last.turn, word === "good" ? "up" : "down"));
      return notices ? harmless(notices.join("\n")) : "There is no answer to vote on.";
    }
    if (word === "query" || word === "csv") {
      if (!this.#last) return "There is no answer yet.";
      return word === "csv"
        ? this.terminal.saveCsvs(this.#last)
        : drawReply(queriesOf(this.#last.reply), screen.look);
    }
    const drawn = await this.terminal.command(text);
    return word === "help" || word === "" ? `${drawn}\n\n${KEYS}` : drawn;
  }
}
