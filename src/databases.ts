import type { Db, MongoClient } from "mongodb";
import { MangoError } from "./base/errors.js";
import type { Config } from "./config.js";
import type { OtherDatabase, Settings } from "./settings.js";
import { clientFor, connect, databaseNameOf, isSameDatabase } from "./store/connect.js";
import type { EmbeddedOptions } from "./store/embedded.js";
import { STATE_OPTIONS, stateFor } from "./store/state-database.js";

const STATE_NAME = "mango";
const SAMPLE_NAME = "sample_shop";

export interface Databases {
  /** The main database: the operator's, or the sample. */
  data: Db;
  /** By the names in `MANGO_DATABASES`. One on a server of its own may be down. */
  others: Map<string, Db>;
  /** Memory, turns and jobs. */
  state: Db;
  close(): Promise<void>;
}

type OnClose = (close: () => Promise<void>) => void;

export async function openDatabases(
  { settings, others: listed }: Config,
  options: EmbeddedOptions,
): Promise<Databases> {
  const closers: (() => Promise<void>)[] = [];
  const onClose: OnClose = (closer) => void closers.unshift(closer);
  const close = async (): Promise<void> => {
    for (const closer of closers.splice(0)) await closer();
  };
  try {
    const data = await openData(settings, options, onClose);
    const others = openOthers(listed, data, onClose);
    // For the sample, this process has just started the embedded server itself.
    const attach = options.attach || !settings.MONGODB_URI;
    const named = await openState(settings, { ...options, attach }, onClose);
    await refuseOverlap(data, others, named);
    const state = await stateFor(data.databaseName, named);
    if (state !== named) {
      await refuseOverlap(data, others, state);
      options.say(
        `The state in "${named.databaseName}" is another database's, so "${data.databaseName}" keeps its own in "${state.databaseName}".`,
      );
    }
    return { data, others, state, close };
  } catch (error) {
    await close();
    throw error;
  }
}

async function openData(settings: Settings, options: EmbeddedOptions, onClose: OnClose): Promise<Db> {
  const client = await openServer(settings, "MONGODB_URI", options, onClose);
  if (settings.MONGODB_URI) return client.db();
  const db = client.db(SAMPLE_NAME);
  await (await import("./sample/shop.js")).ensureSample(db);
  // Until it is flushed, every new collection reports the same 4 KB.
  await db.admin().command({ fsync: 1 });
  return db;
}

/** Nothing waits for another server here, so that one which is down delays only the questions that need it. */
function openOthers(listed: OtherDatabase[], main: Db, onClose: OnClose): Map<string, Db> {
  const others = new Map<string, Db>();
  for (const { name, setting, uri } of listed) {
    if (uri) {
      const client = clientFor(uri, setting);
      onClose(() => client.close());
      // A URI often names "admin" only to log in there.
      const named = databaseNameOf(uri);
      others.set(name, client.db(named && named !== "admin" ? named : name));
    } else if (name !== main.databaseName) {
      others.set(name, main.client.db(name));
    }
  }
  return others;
}

/** The sample has a state of its own, so that its memory never meets real data. */
async function openState(settings: Settings, options: EmbeddedOptions, onClose: OnClose): Promise<Db> {
  const client = await openServer(settings, "MANGO_STATE_URI", options, onClose);
  const name = databaseNameOf(settings.MANGO_STATE_URI ?? "") ?? STATE_NAME;
  return client.db(settings.MONGODB_URI ? name : `${name}_sample`, STATE_OPTIONS);
}

async function openServer(
  settings: Settings,
  setting: "MONGODB_URI" | "MANGO_STATE_URI",
  options: EmbeddedOptions,
  onClose: OnClose,
): Promise<MongoClient> {
  const uri = settings[setting];
  const embedded = uri
    ? undefined
    : await (await import("./store/embedded.js")).openEmbedded(settings.MANGO_DATA_DIR, options);
  if (embedded) onClose(() => embedded.close());
  const client = await connect(uri ?? embedded?.uri ?? "", uri ? setting : "MANGO_DATA_DIR");
  onClose(() => client.close());
  return client;
}

/** The state holds every channel's questions, and a database with two names would escape the rules written for one. */
async function refuseOverlap(data: Db, others: Map<string, Db>, state: Db): Promise<void> {
  if (await isSameDatabase(data, state)) {
    throw new MangoError(
      "MONGODB_URI and MANGO_STATE_URI name the same database, and Mango never writes to your data; give the state its own.",
    );
  }
  const earlier = new Map([["the main database", data]]);
  for (const [name, db] of others) {
    if (await isSameDatabase(db, state)) {
      throw new MangoError(
        `MANGO_DATABASES lists "${name}", which is Mango's own state database and is never queried.`,
      );
    }
    if (name === data.databaseName) {
      throw new MangoError(
        `MANGO_DATABASES lists "${name}" on another server, but that is the main database's name; list it under another.`,
      );
    }
    for (const [otherName, other] of earlier) {
      // A server that is down cannot be compared, and must not stop the start.
      if (await isSameDatabase(db, other).catch(() => false)) {
        throw new MangoError(`MANGO_DATABASES lists "${name}", which is the same as ${otherName}.`);
      }
    }
    earlier.set(`"${name}"`, db);
  }
}
