import { once } from "node:events";
import { Worker } from "node:worker_threads";

const MAX_HEAP_MB = 512;

/**
 * The first message of a module that runs in a thread of its own, so that slow work stalls nobody and can be stopped.
 * `module` has no extension.
 */
export async function inThread<Result>(
  module: URL,
  workerData: unknown,
  signal: AbortSignal,
): Promise<Result> {
  signal.throwIfAborted();
  // The parent's flags, such as --input-type, may not suit a worker.
  const options = { workerData, execArgv: [], resourceLimits: { maxOldGenerationSizeMb: MAX_HEAP_MB } };
  // Run from source, the thread needs a TypeScript loader of its own.
  const source = JSON.stringify(`${module.href}.ts`);
  const worker = import.meta.url.endsWith(".js")
    ? new Worker(new URL(`${module.href}.js`), options)
    : new Worker(`import("tsx/esm/api").then((tsx) => tsx.tsImport(${source}, ${source}))`, {
        ...options,
        eval: true,
      });
  try {
    const [result] = await once(worker, "message", { signal });
    return result as Result;
  } finally {
    // An error with no listener would end the process, and one can still arrive while the thread stops.
    await worker.on("error", () => {}).terminate();
  }
}

export function isOutOfMemory(error: unknown): boolean {
  return error instanceof Error && "code" in error && error.code === "ERR_WORKER_OUT_OF_MEMORY";
}
