/** Runs a few pieces of work at once. The others wait in order, those that are urgent before the rest. */
export class Pool {
  readonly #urgent: (() => void)[] = [];
  readonly #ordinary: (() => void)[] = [];

  constructor(private free: number) {}

  async run<Result>(work: () => Promise<Result>, { isUrgent = false } = {}): Promise<Result> {
    if (this.free > 0) this.free--;
    else await new Promise<void>((start) => (isUrgent ? this.#urgent : this.#ordinary).push(start));
    try {
      return await work();
    } finally {
      const next = this.#urgent.shift() ?? this.#ordinary.shift();
      if (next) next();
      else this.free++;
    }
  }
}
