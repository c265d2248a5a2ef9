import { type AbstractCursor, BSON, type Db, type Document, ReadPreference } from "mongodb";

/** Fixed here, so that the options of the caller's client cannot change what a value is read as. */
const DECODING = {
  bsonRegExp: true,
  promoteLongs: true,
  promoteValues: true,
  promoteBuffers: false,
  useBigInt64: false,
};

export interface Limits {
  maxTimeMS: number;
  rows?: number;
  bytes?: number;
  signal?: AbortSignal;
  /** Shows in the server's logs and in `$currentOp`. */
  comment?: string;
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

/** The only code that sends anything to the data's server. All of it reads, and under a time limit. */
export class Reader {
  readonly #db: Db;
  readonly #readPreference: ReadPreference;

  constructor(db: Db) {
    this.#db = db;
    // The driver's public options do not tell a chosen "primary" from its default.
    const uri = (db.client as { s?: { url?: string } }).s?.url ?? "";
    const isChosen = db.readPreference.mode !== "primary" || /[?&]readPreference=/i.test(uri);
    this.#readPreference = isChosen ? db.readPreference : ReadPreference.secondaryPreferred;
  }

  get databaseName(): string {
    return this.#db.databaseName;
  }

  find(
    collection: string,
    { filter = {}, projection, sort, skip, limit }: Find,
    limits: Limits,
  ): Promise<Rows> {
    const options = {
      ...this.#options(limits),
      projection,
      sort: sort as Document,
      skip,
      limit,
      batchSize: limit,
    };
    return collect(this.#db.collection(collection).find(filter, { ...options, raw: true }), limits);
  }

  aggregate(collection: string, pipeline: Document[], limits: Limits): Promise<Rows> {
    // One more than can come, so that the first batch also ends the cursor.
    const options = { ...this.#options(limits), batchSize: (limits.rows ?? 1000) + 2, raw: true };
    return collect(this.#db.collection(collection).aggregate(pipeline, options), limits);
  }

  command(command: Document, limits: Limits): Promise<Document> {
    const { maxTimeMS, comment, ...options } = this.#options(limits);
    return this.#db.command(
      { ...command, maxTimeMS, ...(comment && { comment }) },
      { ...options, ...DECODING },
    );
  }

  /** Without `nameOnly` it needs a privilege that a user limited to some collections lacks. */
  collections(nameOnly: boolean, limits: Limits): Promise<Document[]> {
    return this.#db
      .listCollections({}, { ...this.#options(limits), nameOnly, authorizedCollections: true })
      .toArray();
  }

  indexes(collection: string, limits: Limits): Promise<Document[]> {
    return this.#db.collection(collection).listIndexes(this.#options(limits)).toArray();
  }

  #options({ maxTimeMS, signal, comment }: Limits) {
    return { maxTimeMS, signal, comment, readPreference: this.#readPreference };
  }
}

/** Rows arrive undecoded, so that their size is known before any memory is spent on them. */
async function collect(
  cursor: AbstractCursor<unknown>,
  { rows: maxRows, bytes: maxBytes = Infinity }: Limits,
): Promise<Rows> {
  const rows: Document[] = [];
  let bytes = 0;
  for await (const first of cursor) {
    for (const raw of [first, ...cursor.readBufferedDocuments()] as Uint8Array[]) {
      bytes += raw.length;
      // The first row is kept whatever its size, which the server holds to 16 MB.
      if (rows.length === maxRows || (rows.length > 0 && bytes > maxBytes)) return { rows, truncated: true };
      rows.push(BSON.deserialize(raw, DECODING));
    }
    // An open cursor has more, and fetching it only to drop it would cost up to 16 MB.
    if (bytes > maxBytes && cursor.id?.isZero() === false) return { rows, truncated: true };
  }
  return { rows, truncated: false };
}
