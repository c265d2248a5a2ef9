import { IANAZone } from "luxon";
import type { Db, Document } from "mongodb";
import type { Logger } from "pino";
import { type Definitions, NO_DEFINITIONS } from "../definitions/definitions.js";
import { type Hide, identityOf, type ToolContext } from "../tools/context.js";
import type { PathRead } from "../tools/table.js";
import { nameOf } from "./bind/findings.js";
import { Briefing } from "./catalog/briefing.js";
import { Catalog } from "./catalog/catalog.js";
import type { Dataset } from "./catalog/dataset.js";
import { idleGlobs } from "./catalog/idle-globs.js";
import { indexesOrderedByHidden } from "./catalog/indexes.js";
import { plainly } from "./driver/failure.js";
import { Reader } from "./driver/reader.js";
import { hasLiteralDate } from "./language/literal-date.js";
import { parseRequest } from "./language/request.js";
import { changedSince } from "./run/drift.js";
import { permits } from "./run/permits.js";
import { type Reading, prepare, readsOf } from "./run/prepare.js";
import type { Running } from "./run/run.js";
import { Visibility } from "./visibility/visibility.js";

export interface DatabaseOptions {
  hide?: Hide;
  /** An IANA name. Default: UTC. */
  timeZone?: string;
  /** Default: 30 seconds. */
  queryTimeoutMs?: number;
  /** The other databases, by the name that their collections go under. Their clients may be unconnected. */
  others?: Map<string, Db>;
  /** How many queries may run at once on each server. Default: 4. */
  concurrentQueries?: number;
  /** Refuses a full scan of a collection that has more documents than this. Default: no limit. */
  scanDocuments?: number;
  definitions?: Definitions;
  logger?: Logger;
}

const WRITES = /^(insert|update|remove|drop|create|rename|collMod|convertToCapped|anyAction)/;

/** The data, read-only. Each `hide` argument is the asker's whole policy, and replaces the constructor's. */
export class Database {
  readonly timeZone: string;
  readonly queryTimeoutMs: number;
  readonly definitions: Definitions;
  readonly #catalog: Catalog;
  readonly #hide: Hide;
  readonly #logger: Logger | undefined;
  readonly #visibilities = new Map<string, { visibility: Visibility; briefing: Briefing }>();
  readonly #audited = new Set<string>();

  constructor(
    db: Db,
    {
      hide = {},
      timeZone = "UTC",
      queryTimeoutMs = 30_000,
      definitions = NO_DEFINITIONS,
      logger,
    }: DatabaseOptions = {},
  ) {
    if (!IANAZone.isValidZone(timeZone)) throw new RangeError(`"${timeZone}" is not a time zone.`);
    this.timeZone = timeZone;
    this.definitions = definitions;
    this.queryTimeoutMs = queryTimeoutMs;
    this.#catalog = new Catalog(new Reader(db));
    this.#hide = hide;
    this.#logger = logger;
  }

  /** Starts loading the catalog in the background. */
  warm(): void {
    this.#under()
      .briefing.survey()
      .catch((error: unknown) => this.#logger?.warn({ err: error }, "Could not load the catalog"));
  }

  /** Stops background work. The client stays open: it is the caller's. */
  close(): Promise<void> {
    return this.#catalog.close();
  }

  collectionNames(hide?: Hide): Promise<string[]> {
    return plainly(async () => [...(await this.#catalog.names(this.#under(hide).visibility))]);
  }

  /** The catalog for the cached part of the prompt. */
  async overview(hide?: Hide): Promise<string> {
    const overview = await plainly(() => this.#under(hide).briefing.overview());
    if (this.timeZone === "UTC") return overview;
    return `${overview}\nDate operators such as $dateTrunc and $month work in UTC unless given "timezone":"${this.timeZone}". Give it.`;
  }

  /** The schemas that a question likely needs. Empty if the overview has them all. */
  relevantSchemas(question: string, alsoCollections: string[], hide?: Hide): Promise<string> {
    return plainly(() => this.#under(hide).briefing.relevantSchemas(question, alsoCollections));
  }

  /** Whether a saved tool input touches nothing that the policy hides. */
  permits(request: unknown, hide?: Hide): Promise<boolean> {
    return plainly(() => permits(request, this.#reading(hide)));
  }

  /** Everything up to running. Throws for a request that would be refused. */
  check(
    request: unknown,
    hide?: Hide,
  ): Promise<{ reads: PathRead[]; hasLiteralDate: boolean; missing: string[] }> {
    return plainly(async () => {
      const parsed = parseRequest(request);
      const prepared = await prepare(parsed, this.#reading(hide));
      // An empty collection has no fields to miss.
      const lacking = prepared.gaps
        .flatMap(({ places }) => places)
        .filter(({ dataset }) => dataset.fields.length > 0);
      const missing = new Set(lacking.map(nameOf));
      return { reads: readsOf(prepared), hasLiteralDate: hasLiteralDate(parsed), missing: [...missing] };
    });
  }

  /** Why a query that read these paths may no longer mean the same, if it may not. */
  changedSince(reads: PathRead[], hide?: Hide): Promise<string | undefined> {
    return plainly(() => changedSince(reads, this.#reading(hide)));
  }

  /** Those of the globs that match no collection and no sampled field. */
  idleGlobs(hide: Hide): Promise<string[]> {
    return plainly(() => idleGlobs(hide, this.#catalog));
  }

  /** Whether the connected user has a privilege to change this database. */
  canWrite(): Promise<boolean> {
    const { reader } = this.#catalog;
    return plainly(async () => {
      const { authInfo } = await reader.command(
        { connectionStatus: 1, showPrivileges: true },
        { maxTimeMS: 5000 },
      );
      // A server that lets a client in without a user lets it do anything.
      if (authInfo.authenticatedUsers.length === 0) return true;
      return (authInfo.authenticatedUserPrivileges as Document[]).some(
        ({ resource, actions }) =>
          (resource.anyResource || resource.db === "" || resource.db === reader.databaseName) &&
          (actions as string[]).some((action) => WRITES.test(action)),
      );
    });
  }

  /** Does a tool's work under its caller's policy, clock and signal. */
  serve<Result>({ turn, signal }: ToolContext, work: (reading: Running) => Promise<Result>): Promise<Result> {
    const caps = { maxTimeMS: this.queryTimeoutMs, signal, comment: turn ? `mango ${turn.id}` : "mango" };
    const onRead = (dataset: Dataset): Promise<void> => this.#auditIndexes(dataset);
    return plainly(() => work({ ...this.#reading(turn?.hide, turn?.now), caps, onRead }));
  }

  /** No mask can undo the order of an index, so the operator is told, once. */
  async #auditIndexes(dataset: Dataset): Promise<void> {
    if (!this.#logger || dataset.hiddenPaths.length === 0) return;
    const key = JSON.stringify([dataset.name, dataset.hiddenPaths]);
    if (this.#audited.has(key)) return;
    this.#audited.add(key);
    for (const index of await indexesOrderedByHidden(this.#catalog.reader, dataset)) {
      this.#logger.warn(
        { collection: dataset.name, index },
        "An index can return rows in the order of a hidden field. See docs/masking.md",
      );
    }
  }

  #reading(hide: Hide | undefined, now = new Date()): Reading {
    return { catalog: this.#catalog, visibility: this.#under(hide).visibility, timeZone: this.timeZone, now };
  }

  #under(hide = this.#hide): { visibility: Visibility; briefing: Briefing } {
    const key = identityOf(hide);
    let entry = this.#visibilities.get(key);
    if (!entry) {
      const visibility = new Visibility(hide);
      this.#visibilities.set(
        key,
        (entry = { visibility, briefing: new Briefing(this.#catalog, visibility) }),
      );
    }
    return entry;
  }
}
