/** After this, a value is still served while a fresh one loads. */
const STALE_MS = 10 * 60_000;
/** After this, as when nobody has asked overnight, callers wait for the fresh one. */
const EXPIRED_MS = 60 * 60_000;

/** A value that is loaded once at a time, and refreshed by being used, so that it needs no timer. */
export class Cached<Value> {
  current: Value | undefined;
  #loadedAt = 0;
  #loading: Promise<Value> | undefined;

  constructor(private readonly load: (earlier: Value | undefined) => Promise<Value>) {}

  get isStale(): boolean {
    return Date.now() - this.#loadedAt > STALE_MS && !this.#loading;
  }

  async get(): Promise<Value> {
    if (this.current === undefined || Date.now() - this.#loadedAt > EXPIRED_MS)
      return this.#loading ?? this.refresh();
    // A failure shows when a query meets it. Until then the old value serves.
    if (this.isStale) this.refresh().catch(() => {});
    return this.current;
  }

  /** A load that is under way may have missed a change, so this always starts another. */
  refresh(): Promise<Value> {
    const loading: Promise<Value> = this.load(this.current)
      .then((value) => {
        if (this.#loading === loading || this.current === undefined) {
          this.current = value;
          this.#loadedAt = Date.now();
        }
        return value;
      })
      .finally(() => {
        if (this.#loading === loading) this.#loading = undefined;
      });
    this.#loading = loading;
    return loading;
  }
}
