const MAX_ENTRIES = 1000;

/** Remembers look-ups for a while. Callers who ask together share one, and so keep their order. */
export class Recent<Value> {
  readonly #entries = new Map<string, { value: Promise<Value>; expires: number }>();

  constructor(
    private readonly lifetimeMs: number,
    private readonly load: (key: string) => Promise<Value>,
  ) {}

  get(key: string): Promise<Value> {
    const known = this.#entries.get(key);
    return known && known.expires > Date.now() ? known.value : this.set(key, this.load(key));
  }

  set(key: string, value: Promise<Value>): Promise<Value> {
    value.catch(() => {
      // By now a newer look-up may have taken this one's place.
      if (this.#entries.get(key)?.value === value) this.#entries.delete(key);
    });
    this.#entries.delete(key);
    this.#entries.set(key, { value, expires: Date.now() + this.lifetimeMs });
    for (const oldest of this.#entries.keys()) {
      if (this.#entries.size <= MAX_ENTRIES) break;
      this.#entries.delete(oldest);
    }
    return value;
  }
}
