import { unescape } from "node:querystring";
import {
  type Db,
  MongoClient,
  type MongoClientOptions,
  MongoNetworkError,
  MongoServerError,
  MongoServerSelectionError,
} from "mongodb";
import { MangoError } from "../base/errors.js";
import { causesOf, connectionError, uriError } from "./connect-errors.js";
import { isAtLeast, OLDEST_SERVER } from "./versions.js";

const DUPLICATE_KEY = 11_000;
const OWN_TIMEOUT = /[?&](serverSelection|connect)TimeoutMS=/i;
const TIMEOUT_MS = 5000;
/** The driver's timeout says more, but does not cover the DNS look-up of a mongodb+srv URI. */
const DEADLINE_MS = TIMEOUT_MS + 500;

/** The server's codes for a network fault behind it, a shutdown, and a change of primary. */
const PASSING_CODES = new Set<unknown>([6, 7, 89, 91, 133, 189, 9001, 10107, 11600, 11602, 13435, 13436]);

/** A client that has reached its server and logged in. `setting` names where the URI came from. */
export async function connect(uri: string, setting: string): Promise<MongoClient> {
  const client = clientFor(uri, setting);
  try {
    await reach(client, uri, setting);
    return client;
  } catch (error) {
    void client.close().catch(() => {});
    throw error;
  }
}

/** A client that has not connected yet. */
export function clientFor(uri: string, setting: string): MongoClient {
  const options: MongoClientOptions = {};
  if (!OWN_TIMEOUT.test(uri)) options.serverSelectionTimeoutMS = TIMEOUT_MS;
  // A lone mongod otherwise acknowledges writes that a kill in the next 100 ms would lose.
  if (!/[?&](w|j|journal)=/i.test(uri)) options.writeConcern = { journal: true };
  try {
    return new MongoClient(uri, options);
  } catch (error) {
    throw uriError(error, uri, setting);
  }
}

/** Logs in and checks the server's version. Throws a `MangoError` that says what to mend. */
async function reach(client: MongoClient, uri: string, setting: string): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  const deadline = new Promise<never>((_, reject) => {
    if (!OWN_TIMEOUT.test(uri))
      timer = setTimeout(reject, DEADLINE_MS, new MongoNetworkError("timed out")).unref();
  });
  const version = await Promise.race([logIn(client), deadline])
    .catch((error: unknown) => {
      throw connectionError(error, uri, setting);
    })
    .finally(() => clearTimeout(timer));
  if (!isAtLeast(version, OLDEST_SERVER)) {
    throw new MangoError(
      `${setting} leads to MongoDB ${version}, and Mango needs ${OLDEST_SERVER} or later.`,
    );
  }
}

/** Returns the server's version. */
async function logIn(client: MongoClient): Promise<string> {
  await client.connect();
  // Connecting checks a password, but not whether the server wants one.
  if (!client.options.credentials) {
    await client
      .db()
      .listCollections({ name: "" }, { nameOnly: true, authorizedCollections: true })
      .toArray();
  }
  return (await client.db().command({ buildInfo: 1 }, { readPreference: "nearest" })).version as string;
}

/** Whether the error, or one that caused it, is a database outage that a retry may outlast. */
export function isUnreachable(error: unknown): boolean {
  return [...causesOf(error)].some(
    (cause) =>
      cause instanceof MongoNetworkError ||
      cause instanceof MongoServerSelectionError ||
      // The driver passes on Node's own error when a proxy has closed a pooled connection.
      (cause as NodeJS.ErrnoException).code === "EPIPE" ||
      (cause instanceof MongoServerError && PASSING_CODES.has(cause.code)),
  );
}

export function isDuplicateKey(error: unknown): boolean {
  return error instanceof MongoServerError && error.code === DUPLICATE_KEY;
}

/** The database that a URI names. The driver would say "test" for none. */
export function databaseNameOf(uri: string): string | undefined {
  const name = /^mongodb(?:\+srv)?:\/\/[^/?]*\/([^?@]+)(?:\?|$)/.exec(uri)?.[1];
  return name && unescape(name);
}

/** Whether a write to one would show in the other, however their addresses are spelt. Only reads. */
export async function isSameDatabase(a: Db, b: Db): Promise<boolean> {
  // One server cannot hold two databases whose names differ only in case.
  if (a.databaseName.toLowerCase() !== b.databaseName.toLowerCase()) return false;
  const [marksOfA, marksOfB] = await Promise.all([marksOf(a), marksOf(b)]);
  return marksOfA.some((mark) => marksOfB.includes(mark));
}

/** Values of which two connections share at least one if they lead to the same deployment. */
async function marksOf(db: Db): Promise<string[]> {
  const hello = await db.command({ hello: 1 }, { readPreference: "nearest" });
  const marks: string[] = (hello.hosts ?? []).map((host: string) => `${hello.setName}/${host}`);
  if (hello.topologyVersion) marks.push(String(hello.topologyVersion.processId));
  if (hello.msg === "isdbgrid") {
    // Two routers of a sharded cluster have nothing in common but the collections behind them.
    const collections = await db.listCollections({}, { nameOnly: false }).toArray();
    marks.push(...collections.flatMap(({ info }) => (info?.uuid ? [String(info.uuid)] : [])));
  }
  return marks;
}
