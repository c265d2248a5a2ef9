import { setTimeout as sleep } from "node:timers/promises";
import { type Db, MongoNetworkError, ReadPreference } from "mongodb";
import { isUnreachable } from "../../store/connect.js";
import { DownError } from "./failure.js";

/** The least that MongoDB allows. */
const MAX_STALENESS_SECONDS = 90;
/** Long enough for a server that is back to say so. */
const CHECK_WAIT_MS = 200;
const CHECK_MS = 10_000;

/** One database, and what is known of its server. */
export class Connection {
  readonly readPreference: ReadPreference;
  /** Why the last read failed, if it was for want of the server. */
  #outage: DownError | undefined;
  /** While the server is being checked, how long a read waits for that. */
  #check: Promise<unknown> | undefined;

  /**
   * `label` is what errors call it, and is left out where there is only one database. `mustConnect` says that the
   * client has yet to be connected: the driver tries once itself, and stays closed if that fails.
   */
  constructor(
    readonly db: Db,
    private readonly label: string | undefined,
    private mustConnect: boolean,
  ) {
    this.readPreference = readPreferenceOf(db);
  }

  get isDown(): boolean {
    return this.#outage !== undefined;
  }

  /** Of several databases, one that is down is waited for once. Later reads fail at once, while it is checked. */
  async attempt<Result>(read: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    if (this.#outage && this.label) {
      await (this.#check ??= this.#beginCheck());
      if (this.#outage) throw this.#outage;
    }
    return this.#note(read, signal);
  }

  #beginCheck(): Promise<unknown> {
    const stop = new AbortController();
    const timer = setTimeout(() => stop.abort(new MongoNetworkError("timed out")), CHECK_MS).unref();
    const options = { readPreference: this.readPreference, signal: stop.signal };
    const ended = this.#note(() => this.db.command({ ping: 1 }, options))
      .catch(() => {})
      .finally(() => {
        clearTimeout(timer);
        this.#check = undefined;
      });
    return Promise.race([ended, sleep(CHECK_WAIT_MS)]);
  }

  async #note<Result>(read: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    try {
      if (this.mustConnect) await this.db.client.connect();
      this.mustConnect = false;
      const result = await read();
      this.#outage = undefined;
      return result;
    } catch (error) {
      signal?.throwIfAborted();
      const isClosed = error instanceof Error && error.name === "MongoTopologyClosedError";
      const isDown = this.mustConnect || isClosed || isUnreachable(error);
      this.#outage = isDown ? new DownError(this.label, error) : undefined;
      throw this.#outage ?? error;
    }
  }
}

/** A secondary, unless the URI chooses otherwise, and never one that lags far behind. */
function readPreferenceOf({ client, readPreference: given }: Db): ReadPreference {
  // The driver's public options do not tell a chosen "primary" from its default.
  const uri = (client as { s?: { url?: string } }).s?.url ?? "";
  if (given.mode === "primary" && /[?&]readPreference=/i.test(uri)) return given;
  // The driver refuses a bound that is too short for its own checks of the servers.
  const least = Math.max(MAX_STALENESS_SECONDS, Math.ceil(client.options.heartbeatFrequencyMS / 1000) + 10);
  const { mode, tags, maxStalenessSeconds = least } = given;
  return new ReadPreference(mode === "primary" ? "secondaryPreferred" : mode, tags, { maxStalenessSeconds });
}
