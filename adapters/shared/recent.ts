import { LRUCache } from "lru-cache";

/** Remembers look-ups for a while. Callers who ask together share one, and so keep their order. */
export class Recent<Value> {
  readonly #entries: LRUCache<string, Promise<Value>>;

  constructor(
    lifetimeMs: number,
    private readonly load: (key: string) => Promise<Value>,
  ) {
    this.#entries = new LRUCache({ max: 1000, ttl: lifetimeMs });
  }

  get(key: string): Promise<Value> {
    return this.#entries.get(key) ?? this.set(key, this.load(key));
  }

  set(key: string, value: Promise<Value>): Promise<Value> {
    value.catch(() => {
      // By now a newer look-up may have taken this one's place.
      if (this.#entries.peek(key) === value) this.#entries.delete(key);
    });
    this.#entries.set(key, value);
    return value;
  }
}
