interface Line {
  running: number;
  /** When it last started a job, counted in jobs. 0 if it has not yet. */
  servedAt: number;
  waiting: Set<() => void>;
}

/** Runs a few jobs at once. A free place goes to the asker with the fewest running, and among equals by turns. */
export class FairQueue {
  /** By asker. */
  readonly #lines = new Map<string, Line>();
  #free: number;
  #served = 0;

  constructor(size: number) {
    this.#free = size;
  }

  async run<Result>(
    work: () => Promise<Result>,
    { asker = "", signal }: { asker?: string; signal?: AbortSignal },
  ): Promise<Result> {
    signal?.throwIfAborted();
    const line = this.#lines.get(asker) ?? { running: 0, servedAt: 0, waiting: new Set() };
    this.#lines.set(asker, line);
    try {
      if (this.#free > 0) this.#admit(line);
      else await waitIn(line, signal);
      return await work().finally(() => this.#release(line));
    } finally {
      if (line.running + line.waiting.size === 0 && this.#lines.get(asker) === line)
        this.#lines.delete(asker);
    }
  }

  #admit(line: Line): void {
    this.#free--;
    line.running++;
    line.servedAt = ++this.#served;
  }

  #release(line: Line): void {
    this.#free++;
    line.running--;
    const [next] = [...this.#lines.values()]
      .filter(({ waiting }) => waiting.size > 0)
      .sort((a, b) => a.running - b.running || a.servedAt - b.servedAt);
    if (!next) return;
    this.#admit(next);
    const [start] = next.waiting;
    start?.();
  }
}

function waitIn({ waiting }: Line, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve, reject) => {
    const leave = (): void => {
      waiting.delete(start);
      reject(signal?.reason);
    };
    const start = (): void => {
      waiting.delete(start);
      signal?.removeEventListener("abort", leave);
      resolve();
    };
    waiting.add(start);
    signal?.addEventListener("abort", leave, { once: true });
  });
}
