import { type AbstractCursor, BSON, type Db, type Document, ReadPreference } from "mongodb";

/** Fixed here, so that the options of the caller's client cannot change what a value is read as. */
const DECODING = {
  bsonRegExp: true,
  promoteLongs: true,
  promoteValues: true,
  promoteBuffers: false,
  useBigInt64: false,
};

export interface Caps {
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

  find(collection: string, { filter = {}, projection, sort, skip, limit }: Find, caps: Caps): Promise<Rows> {
    const options = {
      ...this.#options(caps),
      projection,
      sort: sort as Document,
      skip,
      limit,
      batchSize: limit,
    };
    return collect(this.#db.collection(collection).find(filter, { ...options, raw: true }), caps);
  }

  aggregate(collection: string, pipeline: Document[], caps: Caps): Promise<Rows> {
    // One more than can come, so that the first batch also ends the cursor.
    const options = { ...this.#options(caps), batchSize: (caps.rows ?? 1000) + 2, raw: true };
    return collect(this.#db.collection(collection).aggregate(pipeline, options), caps);
  }

  command(command: Document, caps: Caps): Promise<Document> {
    const { maxTimeMS, comment, ...options } = this.#options(caps);
    return this.#db.command(
      { ...command, maxTimeMS, ...(comment && { comment }) },
      { ...options, ...DECODING },
    );
  }

  /** Without `nameOnly` it needs a privilege that a user limited to some collections lacks. */
  collections(nameOnly: boolean, caps: Caps): Promise<Document[]> {
    return this.#db
      .listCollections({}, { ...this.#options(caps), nameOnly, authorizedCollections: true })
      .toArray();
  }

  indexes(collection: string, caps: Caps): Promise<Document[]> {
    return this.#db.collection(collection).listIndexes(this.#options(caps)).toArray();
  }

  #options({ maxTimeMS, signal, comment }: Caps) {
    return { maxTimeMS, signal, comment, readPreference: this.#readPreference };
  }
}

/** Rows arrive undecoded, so that their size is known before any memory is spent on them. */
async function collect(
  cursor: AbstractCursor<unknown>,
  { rows: maxRows, bytes: maxBytes = Infinity }: Caps,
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
