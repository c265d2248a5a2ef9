/** Rejects as soon as `signal` aborts, for work that may not listen to it. The work itself goes on. */
export function abortable<Result>(work: Promise<Result>, signal: AbortSignal): Promise<Result> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason as Error);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** The driver's own `timeoutMS` does not end a write that the server holds up, as under `fsyncLock`. */
export function inTime<Result>(work: Promise<Result>, ms: number): Promise<Result> {
  return abortable(work, AbortSignal.timeout(ms));
}
