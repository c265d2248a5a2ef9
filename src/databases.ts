import type { Db } from "mongodb";
import { MangoError } from "./base/errors.js";
import type { Settings } from "./config.js";
import { ensureSample } from "./sample/shop.js";
import { connect, databaseNameOf, isSameDatabase } from "./store/connect.js";
import { openEmbedded } from "./store/embedded.js";

const STATE_NAME = "mango";
const SAMPLE_NAME = "sample_shop";

export interface Opening {
  /** Whether to use the embedded server of another process, which goes when that process does. */
  attach: boolean;
  /** Tells the operator what a slow start is doing. */
  say: (line: string) => void;
}

export interface OpenDb {
  db: Db;
  close(): Promise<void>;
}

/** The data that questions are about: the operator's database, or the sample. */
export async function openData(settings: Settings, opening: Opening): Promise<OpenDb> {
  const { client, close } = await openServer(settings, "MONGODB_URI", opening);
  if (settings.MONGODB_URI) return { db: client.db(), close };
  const db = client.db(SAMPLE_NAME);
  try {
    await ensureSample(db);
    // Until it is flushed, every new collection reports the same 4 KB.
    await db.admin().command({ fsync: 1 });
  } catch (error) {
    await close();
    throw error;
  }
  return { db, close };
}

/** The database for memory, turns and jobs. The sample has its own, so that its memory never meets real data. */
export async function openState(settings: Settings, opening: Opening): Promise<OpenDb> {
  const { client, close } = await openServer(settings, "MANGO_STATE_URI", opening);
  const name = databaseNameOf(settings.MANGO_STATE_URI ?? "") ?? STATE_NAME;
  // A write that only the primary has is lost in a step-down, and a question with it.
  const options = {
    ignoreUndefined: true,
    readPreference: "primary",
    writeConcern: { w: "majority", journal: true },
  } as const;
  return { db: client.db(settings.MONGODB_URI ? name : `${name}_sample`, options), close };
}

export async function refuseSameDatabase(data: Db, state: Db): Promise<void> {
  if (await isSameDatabase(data, state)) {
    throw new MangoError(
      "MONGODB_URI and MANGO_STATE_URI name the same database, and Mango never writes to your data; give the state its own.",
    );
  }
}

async function openServer(settings: Settings, setting: "MONGODB_URI" | "MANGO_STATE_URI", opening: Opening) {
  const uri = settings[setting];
  const embedded = uri ? undefined : await openEmbedded(settings.MANGO_DATA_DIR, opening);
  try {
    const client = await connect(uri ?? embedded?.uri ?? "", uri ? setting : "MANGO_DATA_DIR");
    return { client, close: () => client.close().finally(() => embedded?.close()) };
  } catch (error) {
    await embedded?.close();
    throw error;
  }
}
