import { clearScreenDown, moveCursor } from "node:readline";
import { abridge } from "../../src/chat/answering/files.js";
import type { Reply } from "../../src/chat/port/reply.js";
import { shorten } from "../../src/render/table/text-table.js";
import { drawReply, harmless, type Look } from "./draw.js";

const PIPED_WIDTH = 160;

/** Standard output. On a terminal, progress is redrawn in place; in a pipe, its steps go to standard error. */
export class Screen {
  #liveLines = 0;
  #stepsTold = 0;

  get look(): Look {
    const { isTTY, columns } = process.stdout;
    return { width: (isTTY && columns) || PIPED_WIDTH, colour: isTTY && process.stdout.hasColors() };
  }

  progress(reply: Reply): void {
    if (!process.stdout.isTTY) {
      for (const { label } of reply.steps.slice(this.#stepsTold)) console.error(`${harmless(label)}…`);
      this.#stepsTold = reply.steps.length;
      return;
    }
    // Lines that wrap or scroll off the screen could not be erased.
    const { width } = this.look;
    const lines = drawReply(abridge(reply), { width, colour: false })
      .split("\n")
      .slice(0, Math.max(1, (process.stdout.rows || 24) - 2))
      .map((line) => shorten(line, width - 1));
    this.print(lines.join("\n"));
    this.#liveLines = lines.length;
  }

  /** Prints in place of any progress. */
  print(text: string): void {
    if (this.#liveLines > 0) {
      moveCursor(process.stdout, 0, -this.#liveLines);
      clearScreenDown(process.stdout);
    }
    this.#liveLines = 0;
    this.#stepsTold = 0;
    console.log(text);
  }
}
