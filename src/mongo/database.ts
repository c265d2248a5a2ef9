import { IANAZone } from "luxon";
import type { Db, Document } from "mongodb";
import type { Logger } from "pino";
import { type Definitions, NO_DEFINITIONS } from "../definitions/definitions.js";
import type { PathRead } from "../results/table.js";
import type { Hide, ToolContext } from "../tools/context.js";
import { Briefing } from "./catalog/briefing/briefing.js";
import { Catalog } from "./catalog/catalog.js";
import { idleGlobs } from "./catalog/idle-globs.js";
import type { VisibleReader } from "./catalog/visible-reader.js";
import { Databases, type DataStore } from "./driver/databases.js";
import { plainly } from "./driver/failure.js";
import { KEY_LIMITS, type KeyLimits } from "./restrict/key-list.js";
import { permittedRows } from "./restrict/permitted.js";
import { type Drift, driftOf, driftText } from "./run/drift.js";
import { check, type Checked } from "./run/dry/check.js";
import { permits } from "./run/dry/permits.js";
import type { QueryContext } from "./run/prepare.js";
import type { Running } from "./run/run.js";
import type { Slip } from "./visibility/slip.js";

export interface DatabaseOptions {
  hide?: Hide;
  /** An IANA name. Default: UTC. */
  timeZone?: string;
  /** Default: 30 seconds. */
  queryTimeoutMs?: number;
  /** For each check beside a query, such as whether a limit cuts a tie. Default: 300. */
  probeTimeoutMs?: number;
  /** The other databases, by the name that their collections go under. Their clients may be unconnected. */
  others?: Map<string, Db>;
  /** How many queries may run at once on each server. Default: 4. */
  concurrentQueries?: number;
  /** Refuses a full scan of a collection that has more documents than this. Default: no limit. */
  scanDocuments?: number;
  /** The sizes that decide how a default or a row filter is inherited. */
  keyLimits?: Partial<KeyLimits>;
  definitions?: Definitions;
  logger?: Logger;
  /** The same data under other definitions. The two share their samples and their places on the servers, and close together. */
  earlier?: Database | undefined;
}

const WRITES = /^(insert|update|remove|drop|create|rename|collMod|convertToCapped|anyAction)/;

/** The data, read-only. Each `hide` argument is the asker's whole policy, and replaces the constructor's. */
export class Database {
  readonly timeZone: string;
  readonly queryTimeoutMs: number;
  readonly definitions: Definitions;
  readonly #catalog: Catalog;
  readonly #keyLimits: KeyLimits;
  readonly #hide: Hide;
  readonly #ownReader: VisibleReader;
  readonly #logger: Logger | undefined;
  readonly #briefings = new WeakMap<VisibleReader, Briefing>();

  /** The same data and policy under other definitions. */
  readonly withDefinitions: (definitions: Definitions, hide?: Hide) => Database;

  constructor(db: Db, options: DatabaseOptions = {}) {
    const { hide = {}, timeZone = "UTC", queryTimeoutMs = 30_000, definitions = NO_DEFINITIONS } = options;
    if (!IANAZone.isValidZone(timeZone)) throw new RangeError(`"${timeZone}" is not a time zone.`);
    this.timeZone = timeZone;
    this.definitions = definitions;
    this.queryTimeoutMs = queryTimeoutMs;
    this.#keyLimits = { ...KEY_LIMITS, ...options.keyLimits };
    const earlier = options.earlier && options.earlier.#catalog;
    this.#catalog = new Catalog(
      earlier?.databases ?? new Databases(db, options),
      {
        ...options,
        definitions,
        permittedRows: permittedRows(
          timeZone,
          { maxTimeMS: queryTimeoutMs, comment: "mango" },
          this.#keyLimits,
        ),
      },
      earlier,
    );
    this.#hide = hide;
    this.#ownReader = this.#catalog.under(hide);
    this.#logger = options.logger;
    this.withDefinitions = (other, under = hide) =>
      new Database(db, { ...options, definitions: other, hide: under, earlier: this });
  }

  /** For start-up: throws for a server that is too old, or a name that could mean two collections. */
  checkServers(): Promise<void> {
    return plainly(() => this.#catalog.check());
  }

  /** Starts loading the catalog in the background. */
  warm(): void {
    this.#briefing()
      .survey()
      .catch((error: unknown) => this.#logger?.warn({ err: error }, "Could not load the catalog"));
  }

  /** Stops background work. The clients stay open: they are the caller's. */
  close(): Promise<void> {
    return this.#catalog.close();
  }

  /** The collections, schemas and definitions as one policy sees them. Its errors are the driver's own. */
  reader(hide?: Hide): VisibleReader {
    return hide ? this.#catalog.under(hide) : this.#ownReader;
  }

  collectionNames(hide?: Hide): Promise<string[]> {
    return plainly(async () => [...(await this.reader(hide).names())]);
  }

  /** The policy's names and values that narrowly miss stored ones. Those that only show less come `withNarrowing`. */
  slips(hide: Hide, withNarrowing: boolean): Promise<Slip[]> {
    return plainly(() => this.reader(hide).withholding.search(withNarrowing));
  }

  /** A collection's visible paths, sampled and computed. Empty if the collection is hidden or missing. */
  fieldPaths(collection: string, hide?: Hide): Promise<string[]> {
    const reader = this.reader(hide);
    return plainly(async () => {
      if (!(await reader.names()).includes(collection)) return [];
      const { fields, definition } = await reader.dataset(collection);
      return [...new Set([...fields.map(([path]) => path), ...definition.fields.keys()])];
    });
  }

  /** The catalog for the cached part of the prompt. */
  async overview(hide?: Hide): Promise<string> {
    const overview = await plainly(() => this.#briefing(hide).overview());
    if (this.timeZone === "UTC") return overview;
    return `${overview}\nDate operators such as $dateTrunc and $month work in UTC unless given "timezone":"${this.timeZone}". Give it.`;
  }

  /** The schemas that a question likely needs. Empty if the overview has them all. */
  relevantSchemas(question: string, alsoCollections: string[], hide?: Hide): Promise<string> {
    return plainly(() => this.#briefing(hide).relevantSchemas(question, alsoCollections));
  }

  /** Whether a saved tool input touches nothing that the policy hides. */
  permits(request: unknown, hide?: Hide): Promise<boolean> {
    return plainly(() => permits(request, this.#reading(hide)));
  }

  /** Everything up to running. Throws for a request that would be refused. */
  check(request: unknown, hide?: Hide): Promise<Checked> {
    return plainly(() => check(request, this.#reading(hide)));
  }

  /** How the data has changed since a query read these paths, if it has. */
  drift(reads: PathRead[], hide?: Hide): Promise<Drift | undefined> {
    return plainly(() => driftOf(reads, this.reader(hide)));
  }

  /** The same as `drift`, in words. */
  async changedSince(reads: PathRead[], hide?: Hide): Promise<string | undefined> {
    const drift = await this.drift(reads, hide);
    return drift && driftText(drift);
  }

  /** Those of the globs that match no collection and no sampled field. */
  idleGlobs(hide: Hide): Promise<string[]> {
    return plainly(() => idleGlobs(hide, this.#catalog));
  }

  /** Whether the connected user has a privilege to change a database: the main one, unless another is named. */
  canWrite(database?: string): Promise<boolean> {
    const { main, others } = this.#catalog.databases;
    return plainly(() => canWrite(others.find(({ name }) => name === database) ?? main));
  }

  /** Does a tool's work under its caller's policy, clock and signal. */
  serve<Result>({ turn, signal }: ToolContext, work: (reading: Running) => Promise<Result>): Promise<Result> {
    const comment = turn ? `mango ${turn.id}` : "mango";
    const caps = { maxTimeMS: this.queryTimeoutMs, signal, comment, asker: turn?.asker };
    const reading = this.#reading(turn?.hide, turn?.now);
    return plainly(() => work({ ...reading, lists: turn?.lists, isUnattended: turn?.isUnattended, caps }));
  }

  #reading(hide: Hide | undefined, now = new Date()): QueryContext {
    const { me } = hide ?? this.#hide;
    return { reader: this.reader(hide), me, timeZone: this.timeZone, now, keyLimits: this.#keyLimits };
  }

  #briefing(hide?: Hide): Briefing {
    const reader = this.reader(hide);
    const briefing = this.#briefings.get(reader) ?? new Briefing(reader);
    this.#briefings.set(reader, briefing);
    return briefing;
  }
}

async function canWrite({ name, direct }: DataStore): Promise<boolean> {
  const { authInfo } = await direct.command(
    { connectionStatus: 1, showPrivileges: true },
    { maxTimeMS: 5000 },
  );
  // A server that lets a client in without a user lets it do anything.
  if (authInfo.authenticatedUsers.length === 0) return true;
  return (authInfo.authenticatedUserPrivileges as Document[]).some(
    ({ resource, actions }) =>
      (resource.anyResource || resource.db === "" || resource.db === name) &&
      (actions as string[]).some((action) => WRITES.test(action)),
  );
}
