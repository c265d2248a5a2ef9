import pLimit from "p-limit";
import { ToolExecutionError } from "../base/tool-error.js";
import { inThread, isOutOfMemory } from "../base/work/thread.js";

const MAX_WORKERS = 4;

export interface HtmlJob {
  html: string;
  url: string;
  maxChars: number;
}

export interface Converted {
  title: string;
  markdown: string;
  /** Whether content beyond `maxChars` was left unconverted. */
  partial: boolean;
}

const inTurn = pLimit(MAX_WORKERS);

export function convertHtml(job: HtmlJob, signal: AbortSignal): Promise<Converted> {
  const worker = new URL("html.worker", import.meta.url);
  return inTurn(() => inThread<Converted>(worker, job, signal)).catch((cause: unknown) => {
    throw isOutOfMemory(cause)
      ? new ToolExecutionError("The page is too complex to read.", { cause })
      : cause;
  });
}
