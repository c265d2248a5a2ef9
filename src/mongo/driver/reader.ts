import {
  type AbstractCursor,
  type CollationOptions,
  type Db,
  type Document,
  MongoNetworkError,
  type ReadPreference,
} from "mongodb";
import { pace } from "../../base/work/pace.js";
import type { Connection } from "./connection.js";
import { DECODING, decodeArray, decodeRows, decodeValue } from "./decoding.js";
import type { FairQueue } from "./fair-queue.js";

/** How long past its time limit a silent server may keep a read, and the read's place in the queue. */
const GRACE_MS = 15_000;
/** Decoding and writing out more rows than this takes long enough to hold up other people's questions. */
const MANY_ROWS = 1000;

/** How many rows of a stream are decoded at once. */
const STREAM_BATCH = 10_000;

/** Takes a query's rows in batches. It is called anew if the query starts over, and gives the function that takes them. */
export type Sink = () => (rows: Document[]) => Promise<void>;

export interface Caps {
  maxTimeMS: number;
  rows?: number;
  bytes?: number;
  signal?: AbortSignal;
  /** Shows in the server's logs and in `$currentOp`. */
  comment?: string;
  collation?: CollationOptions;
  /** For rows that are sent on to another server: numbers keep their stored types, and a cut result has no rows. */
  exact?: boolean;
  /** Lifts `limits.scanDocuments`, for a read that is bounded in another way. */
  mayScan?: boolean;
  /** Whose read it is, so that the queue is fair. It is not sent. */
  asker?: string;
  /** Hands an aggregate's rows over as they come, so that none is kept. */
  begin?: Sink;
}

export interface Rows {
  rows: Document[];
  truncated: boolean;
}

export interface Find {
  filter?: Document;
  projection?: Document;
  sort?: Document | Map<string, unknown>;
  skip?: number;
  limit: number;
}

/** The only code that sends anything to a data server. All of it reads, and under a time limit. */
export class Reader {
  readonly #db: Db;
  readonly #connection: Connection;
  readonly #queue: FairQueue | undefined;

  constructor(connection: Connection, queue?: FairQueue) {
    this.#db = connection.db;
    this.#connection = connection;
    this.#queue = queue;
  }

  find(collection: string, { filter = {}, projection, sort, skip, limit }: Find, caps: Caps): Promise<Rows> {
    const shape = { projection, sort: sort as Document, skip, limit, batchSize: limit };
    return this.#send(caps, (options) => {
      const all = { ...options, ...shape, ...(sort && { allowDiskUse: true }), raw: true };
      return collect(this.#db.collection(collection).find(filter, all), caps);
    });
  }

  aggregate(collection: string, pipeline: Document[], caps: Caps): Promise<Rows> {
    if (caps.begin) return this.#stream(collection, pipeline, caps, caps.begin());
    // One more than can come, so that the first batch also ends the cursor.
    const batchSize = (caps.rows ?? 1000) + 2;
    return this.#send(caps, (options) => {
      const all = { ...options, batchSize, allowDiskUse: true, raw: true };
      return collect(this.#db.collection(collection).aggregate(pipeline, all), caps);
    });
  }

  async distinct(collection: string, key: string, query: Document, caps: Caps): Promise<unknown[]> {
    const { values } = await this.#command({ distinct: collection, key, query }, caps, true);
    return decodeValue(values) as unknown[];
  }

  command(command: Document, caps: Caps): Promise<Document> {
    return this.#command(command, caps, false);
  }

  /** Without `nameOnly` it needs a privilege that a user limited to some collections lacks. */
  collections(nameOnly: boolean, caps: Caps, filter: Document = {}): Promise<Document[]> {
    return this.#send(caps, (options) =>
      this.#db.listCollections(filter, { ...options, nameOnly, authorizedCollections: true }).toArray(),
    );
  }

  indexes(collection: string, caps: Caps): Promise<Document[]> {
    return this.#send(caps, (options) => this.#db.collection(collection).listIndexes(options).toArray());
  }

  /** Each batch waits for a place of its own, since whoever takes the rows may need one to look them up. */
  async #stream(collection: string, pipeline: Document[], caps: Caps, take: ReturnType<Sink>): Promise<Rows> {
    const stop = new AbortController();
    let cursor: AbstractCursor<unknown> | undefined;
    const next = (): Promise<Batch | undefined> =>
      this.#send(caps, async ({ signal, ...options }) => {
        signal?.addEventListener("abort", () => stop.abort(signal.reason));
        const all = {
          ...options,
          signal: stop.signal,
          batchSize: STREAM_BATCH,
          allowDiskUse: true,
          raw: true,
        };
        cursor ??= this.#db.collection(collection).aggregate(pipeline, all);
        const first = await cursor.next();
        return first ? batchOf(first as Uint8Array, cursor) : undefined;
      });
    try {
      for (let batch = await next(); batch;) {
        // The server works on the next batch meanwhile. Its failure is thrown where it is awaited.
        const coming = cursor?.id?.isZero() === false ? next() : Promise.resolve(undefined);
        coming.catch(() => undefined);
        if (batch.size > MANY_ROWS) await pace();
        await take(batch.decode());
        batch = await coming;
      }
    } catch (error) {
      stop.abort(error);
      await cursor?.close().catch(() => undefined);
      throw error;
    }
    return { rows: [], truncated: false };
  }

  #command(command: Document, caps: Caps, raw: boolean): Promise<Document> {
    return this.#send(caps, ({ maxTimeMS, comment, collation, ...options }) =>
      this.#db.command(
        { ...command, maxTimeMS, ...(comment && { comment }), ...(collation && { collation }) },
        { ...options, ...DECODING, raw },
      ),
    );
  }

  #send<Result>(caps: Caps, read: (options: Options) => Promise<Result>): Promise<Result> {
    return this.#queue ? this.#queue.run(() => this.#attempt(caps, read), caps) : this.#attempt(caps, read);
  }

  async #attempt<Result>(
    { maxTimeMS, signal, comment, collation }: Caps,
    read: (options: Options) => Promise<Result>,
  ): Promise<Result> {
    signal?.throwIfAborted();
    const connection = this.#connection;
    // On an abort the driver closes the read's connection, and the server then ends the operation.
    const stop = new AbortController();
    const abort = (): void => stop.abort(signal?.reason);
    signal?.addEventListener("abort", abort);
    const timer = setTimeout(() => stop.abort(new MongoNetworkError("timed out")), maxTimeMS + GRACE_MS);
    try {
      const options = {
        maxTimeMS,
        comment,
        ...(collation && { collation }),
        signal: stop.signal,
        readPreference: connection.readPreference,
        enableUtf8Validation: false,
      };
      return await connection.attempt(() => read(options), signal);
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
  }
}

type Options = Pick<Caps, "maxTimeMS" | "signal" | "comment" | "collation"> & {
  readPreference: ReadPreference;
  enableUtf8Validation: boolean;
};

interface Batch {
  size: number;
  decode(): Document[];
}

/** The part of the driver's cursor that holds the server's reply. It is not public, so each piece may be missing. */
interface Buffered {
  documents?: {
    iterated?: number;
    length: number;
    batch?: { toBytes?(): Uint8Array };
    clear?(): void;
  } | null;
}

/** The row that the cursor has just given, and all that came with it. Taking them one by one costs more than decoding them. */
function batchOf(first: Uint8Array, cursor: AbstractCursor<unknown>): Batch {
  const { documents } = cursor as unknown as Buffered;
  const array = documents?.iterated === 1 && documents.clear ? documents.batch?.toBytes?.() : undefined;
  if (!documents || !array) {
    const rows = [first, ...cursor.readBufferedDocuments()] as Uint8Array[];
    return { size: rows.length, decode: () => decodeRows(rows) };
  }
  const size = documents.length + 1;
  documents.clear?.();
  return { size, decode: () => decodeArray(array) };
}

async function collect(cursor: AbstractCursor<unknown>, caps: Caps): Promise<Rows> {
  const { rows, truncated } = await rawRows(cursor, caps);
  if (rows.length > MANY_ROWS) await pace();
  return { rows: caps.exact && truncated ? [] : decodeRows(rows, caps.exact), truncated };
}

/** Rows arrive undecoded, so that their size is known before any memory is spent on them. */
async function rawRows(
  cursor: AbstractCursor<unknown>,
  { rows: maxRows, bytes: maxBytes = Infinity }: Caps,
): Promise<{ rows: Uint8Array[]; truncated: boolean }> {
  const rows: Uint8Array[] = [];
  let bytes = 0;
  for await (const first of cursor) {
    if (cursor.bufferedCount() > MANY_ROWS) await pace();
    for (const raw of [first, ...cursor.readBufferedDocuments()] as Uint8Array[]) {
      bytes += raw.length;
      // The first row is kept whatever its size, which the server holds to 16 MB.
      if (rows.length === maxRows || (rows.length > 0 && bytes > maxBytes)) return { rows, truncated: true };
      rows.push(raw);
    }
    // An open cursor has more, and fetching it only to drop it would cost up to 16 MB.
    if (bytes > maxBytes && cursor.id?.isZero() === false) return { rows, truncated: true };
  }
  return { rows, truncated: false };
}
