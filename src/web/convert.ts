import { once } from "node:events";
import { Worker, type WorkerOptions } from "node:worker_threads";
import pLimit from "p-limit";
import { ToolExecutionError } from "../base/tool-error.js";

const MAX_WORKERS = 4;
const MAX_HEAP_MB = 512;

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

/** Each page gets a thread that ends with it, so a slow one stalls nobody and can be stopped. */
export function convertHtml(job: HtmlJob, signal: AbortSignal): Promise<Converted> {
  return inTurn(async () => {
    signal.throwIfAborted();
    // The parent's flags, such as --input-type, may not suit a worker.
    const worker = startWorker({
      workerData: job,
      execArgv: [],
      resourceLimits: { maxOldGenerationSizeMb: MAX_HEAP_MB },
    });
    try {
      const [converted] = await once(worker, "message", { signal });
      return converted as Converted;
    } catch (cause) {
      const isOutOfMemory =
        cause instanceof Error && "code" in cause && cause.code === "ERR_WORKER_OUT_OF_MEMORY";
      throw isOutOfMemory ? new ToolExecutionError("The page is too complex to read.", { cause }) : cause;
    } finally {
      // An error with no listener would end the process, and one can still arrive while the thread stops.
      await worker.on("error", () => {}).terminate();
    }
  });
}

function startWorker(options: WorkerOptions): Worker {
  const isBuilt = import.meta.url.endsWith(".js");
  if (isBuilt) return new Worker(new URL("./html.worker.js", import.meta.url), options);
  // Run from source, the thread needs a TypeScript loader of its own.
  const script = `import("tsx/esm/api").then((tsx) => tsx.tsImport("./html.worker.ts", ${JSON.stringify(import.meta.url)}))`;
  return new Worker(script, { ...options, eval: true });
}
