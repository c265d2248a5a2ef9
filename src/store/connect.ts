import { unescape } from "node:querystring";
import {
  type Db,
  MongoClient,
  type MongoClientOptions,
  MongoNetworkError,
  MongoServerError,
  MongoServerSelectionError,
} from "mongodb";
import { MangoError, messageOf } from "../errors.js";

const TIMEOUT_MS = 5000;
/** The driver's timeout says more, but does not cover the DNS look-up of a mongodb+srv URI. */
const DEADLINE_MS = TIMEOUT_MS + 500;

/** The server's codes for a network fault behind it, a shutdown, and a change of primary. */
const PASSING_CODES = new Set<unknown>([6, 7, 89, 91, 133, 189, 9001, 10107, 11600, 11602, 13435, 13436]);
const UNAUTHORIZED = 13;
/** AuthenticationFailed, and what Atlas sends in its place. */
const BAD_CREDENTIALS = new Set<unknown>([18, 8000]);

/** A client that has reached its server and logged in. `setting` names where the URI came from. */
export async function connect(uri: string, setting: string): Promise<MongoClient> {
  const options: MongoClientOptions = {};
  const hasOwnTimeout = /[?&](serverSelection|connect)TimeoutMS=/i.test(uri);
  if (!hasOwnTimeout) options.serverSelectionTimeoutMS = TIMEOUT_MS;
  // A lone mongod otherwise acknowledges writes that a kill in the next 100 ms would lose.
  if (!/[?&](w|j|journal)=/i.test(uri)) options.writeConcern = { journal: true };

  const client = createClient(uri, setting, options);
  let timer: NodeJS.Timeout | undefined;
  const deadline = new Promise<never>((_, reject) => {
    if (!hasOwnTimeout) timer = setTimeout(reject, DEADLINE_MS, new MongoNetworkError("timed out"));
  });
  try {
    await Promise.race([logIn(client), deadline]);
    return client;
  } catch (error) {
    void client.close().catch(() => {});
    // In a URI with a stray "@", the driver takes a part of the password for the host, and quotes it.
    const hosts = /^[^/]+\/\/(?:[^@/?]*@)?([^@/?]+)[^@]*$/.exec(uri)?.[1];
    if (!hosts && !(error instanceof MongoServerError)) throw invalidUri(setting, ESCAPING);
    const server = hosts ? `MongoDB at ${hosts}` : "MongoDB";
    throw new MangoError(explain(error, server, setting), { cause: error });
  } finally {
    clearTimeout(timer);
  }
}

const ESCAPING = "percent-encode any @ : / ? # or % in its password";

function invalidUri(setting: string, advice: string): MangoError {
  return new MangoError(`${setting} is not a valid MongoDB connection string; ${advice}.`);
}

function createClient(uri: string, setting: string, options: MongoClientOptions): MongoClient {
  try {
    return new MongoClient(uri, options);
  } catch (error) {
    // The driver's message may quote the URI, so neither it nor the error is passed on.
    if (!/^mongodb(\+srv)?:\/\//.test(uri))
      throw invalidUri(setting, "start it with mongodb:// or mongodb+srv://");
    const aboutOptions = /option|must be|unable to parse/i.test(messageOf(error)) && uri.includes("?");
    throw invalidUri(
      setting,
      aboutOptions ? 'check its options, after the "?"' : `check its host, and ${ESCAPING}`,
    );
  }
}

async function logIn(client: MongoClient): Promise<void> {
  await client.connect();
  // Connecting checks a password, but not whether the server wants one.
  if (!client.options.credentials) {
    await client
      .db()
      .listCollections({ name: "" }, { nameOnly: true, authorizedCollections: true })
      .toArray();
  }
}

function explain(error: unknown, server: string, setting: string): string {
  if (error instanceof MongoServerError) {
    if (error.code === UNAUTHORIZED) return `${server} needs a user name and password in ${setting}.`;
    if (BAD_CREDENTIALS.has(error.code)) {
      return `${server} rejected the user name or password in ${setting}; check them, and its authSource.`;
    }
  }
  const reasons = [...causesOf(error)].map(messageOf).join(" ");
  if (/ENOENT|EACCES|EISDIR/.test(reasons)) return `Could not read a TLS file that ${setting} names.`;
  if (/\b(TLS|SSL)\b|certificate/i.test(reasons)) {
    return `Could not set up TLS with ${server}; check the server's certificate and the tls options in ${setting}.`;
  }
  return `Could not reach ${server} (${networkFault(reasons) ?? messageOf(error).split("\n")[0]}); check ${setting}.`;
}

function networkFault(reasons: string): string | undefined {
  if (/ECONNREFUSED/.test(reasons) && !/query(Srv|Txt)/.test(reasons)) return "it refused the connection";
  if (/ENOTFOUND|EAI_AGAIN|query(Srv|Txt)/.test(reasons)) return "its name was not found";
  if (/ECONNRESET|closed/.test(reasons)) return "it hung up, as a server that requires tls=true does";
  if (/timed out/i.test(reasons)) return "it did not answer in time";
  return undefined;
}

function causesOf(error: unknown): Set<Error> {
  const causes = new Set<Error>();
  for (let next = error; next instanceof Error && !causes.has(next); next = next.cause) causes.add(next);
  return causes;
}

/** Whether the error, or one that caused it, is a database outage that a retry may outlast. */
export function isUnreachable(error: unknown): boolean {
  return [...causesOf(error)].some(
    (cause) =>
      cause instanceof MongoNetworkError ||
      cause instanceof MongoServerSelectionError ||
      (cause instanceof MongoServerError && PASSING_CODES.has(cause.code)),
  );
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
