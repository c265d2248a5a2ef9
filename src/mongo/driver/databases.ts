import type { Db } from "mongodb";
import { Connection } from "./connection.js";
import { FairQueue } from "./fair-queue.js";
import { Reader } from "./reader.js";

const CONCURRENT_PROBES = 8;

export interface DatabasesOptions {
  /** By the name that goes before their collections' names. Their clients need not be connected. */
  others?: Map<string, Db>;
  /** For each server. Default: 4. */
  concurrentQueries?: number;
}

/** A database that Mango may read, with a reader for each kind of read. */
export interface DataStore {
  name: string;
  /** What goes before its collections' names: `billing.`, or nothing for the main database. */
  prefix: string;
  connection: Connection;
  /** For queries, which wait for one of the server's few places. */
  queries: Reader;
  /** For short checks beside a query. They have places of their own, so they never wait behind a scan. */
  probes: Reader;
  /** For listings and samples, which their callers pace. */
  direct: Reader;
}

/** The main database and the others that were listed. There is no way to any other. */
export class Databases {
  readonly main: DataStore;
  readonly others: DataStore[];

  constructor(db: Db, { others = new Map(), concurrentQueries = 4 }: DatabasesOptions = {}) {
    const servers = new Map<string, { queries: FairQueue; probes: FairQueue }>();
    const open = (name: string, own: Db, prefix: string): DataStore => {
      const address = addressOf(own);
      const queues = servers.get(address) ?? {
        queries: new FairQueue(concurrentQueries),
        probes: new FairQueue(CONCURRENT_PROBES),
      };
      servers.set(address, queues);
      const label = others.size > 0 ? name : undefined;
      const connection = new Connection(own, label, own.client !== db.client);
      return {
        name,
        prefix,
        connection,
        queries: new Reader(connection, queues.queries),
        probes: new Reader(connection, queues.probes),
        direct: new Reader(connection),
      };
    };
    this.main = open(db.databaseName, db, "");
    this.others = [...others].map(([name, other]) => open(name, other, `${name}.`));
  }

  get all(): DataStore[] {
    return [this.main, ...this.others];
  }

  /** The database that a name points to. The main one may still have a collection of that very name. */
  namedIn(name: string): DataStore {
    return this.others.find(({ prefix }) => name.startsWith(prefix)) ?? this.main;
  }
}

/** Two clients of one server share its places. */
function addressOf({ client: { options } }: Db): string {
  return options.srvHost ?? options.hosts.map(String).sort().join();
}
