import type { Document } from "mongodb";
import { quote } from "../../../base/text.js";
import { ToolExecutionError } from "../../../base/tool-error.js";
import { isAtLeast, OLDEST_SERVER } from "../../../store/versions.js";
import type { Databases, DataStore } from "../../driver/databases.js";
import { serverCode, UNAUTHORIZED } from "../../driver/failure.js";
import type { Listing } from "../../visibility/views.js";
import { type Background, within } from "./background.js";
import { Cached } from "./cached.js";

const MAX_TIME_MS = 10_000;
/** How long a database's listing may hold up those of the others. Most questions need the main one. */
const WAIT_MS = { main: 6000, other: 2500, afterMiss: 200, twin: 500 };
/** How often a database that could not be listed is tried again, for as long as questions come. */
const RETRY_MS = 5000;

interface Part {
  store: DataStore;
  cached: Cached<Listing>;
  version: Cached<string>;
  /** When a caller last went on without it. Undefined once it has answered. */
  missedAt?: number;
}

export interface Location {
  store: DataStore;
  /** The collection's name within its database. */
  collection: string;
}

/** The collections of every database. One that does not answer costs only those who ask for it by name. */
export class Listings {
  readonly #parts: Map<DataStore, Part>;
  #merged: { from: (Listing | undefined)[]; listing: Listing } = { from: [], listing: new Map() };

  constructor(
    private readonly databases: Databases,
    private readonly background: Background,
  ) {
    this.#parts = new Map(
      databases.all.map((store) => [
        store,
        {
          store,
          cached: new Cached(() => this.#list(store)),
          version: new Cached(() => this.#version(store)),
        },
      ]),
    );
  }

  /** Whether there is only the main database, so that nothing can be answered without it. */
  get isAlone(): boolean {
    return this.databases.others.length === 0;
  }

  /** The databases that questions go on without, since they did not answer when they were last tried. */
  get down(): DataStore[] {
    if (this.isAlone) return [];
    return this.databases.all.filter(
      (store) => store.connection.isDown || this.#partOf(store).missedAt !== undefined,
    );
  }

  /** The same object for as long as no database is listed anew. */
  async all({ fresh = false } = {}): Promise<Listing> {
    const { main } = this.databases;
    if (this.isAlone) return this.#load(main, fresh);
    await Promise.all([...this.#parts.values()].map((part) => this.#attempt(part, fresh)));
    if (this.down.length === this.#parts.size) await this.#load(main, fresh);
    return this.#merge();
  }

  /** The listing, for a caller who cannot do without the database that this name points to. */
  async around(name: string, { fresh = false } = {}): Promise<Listing> {
    const store = this.databases.namedIn(name);
    const own = await this.#load(store, fresh);
    if (this.isAlone) return own;
    if (store.prefix) await this.#attempt(this.#partOf(this.databases.main), fresh);
    return this.#merge();
  }

  async locate(name: string): Promise<Location> {
    const { main } = this.databases;
    const named = this.databases.namedIn(name);
    const listed = named === main ? undefined : (await this.around(name)).get(name);
    if (listed?.isAmbiguous) throw new ToolExecutionError(this.ambiguity(name));
    const store = listed?.prefix === "" ? main : named;
    return { store, collection: name.slice(store.prefix.length) };
  }

  /** The release of each server, such as "8.0", where it will say. */
  async versions(): Promise<string[]> {
    const parts = [...this.#parts.values()].filter(({ store }) => !this.down.includes(store));
    const found = await Promise.allSettled(parts.map(({ version }) => version.get()));
    return [
      ...new Set(found.flatMap((result) => (result.status === "fulfilled" ? result.value : []))),
    ].sort();
  }

  /** Lists a database anew if it has gained a collection that makes this name ambiguous. */
  async noticeTwin(name: string): Promise<void> {
    const { main } = this.databases;
    const named = this.databases.namedIn(name);
    if (named === main) return;
    const other = this.#partOf(main).cached.current?.has(name) ? named : main;
    if (this.down.includes(other)) return;
    const finding = this.background.run((signal) =>
      other.direct.collections(
        true,
        { maxTimeMS: MAX_TIME_MS, signal },
        { name: name.slice(other.prefix.length) },
      ),
    );
    const twins = await within(
      WAIT_MS.twin,
      finding.catch(() => []),
    );
    if (twins?.length) await this.#load(other, true);
  }

  /** A name that could mean two collections. It waits for another database only if the main one has such a name. */
  async firstAmbiguous(): Promise<string | undefined> {
    const { main } = this.databases;
    const own = [...(await this.#load(main, false)).keys()];
    if (own.every((name) => this.databases.namedIn(name) === main)) return undefined;
    const listing = await this.all();
    return own.find((name) => listing.get(name)?.isAmbiguous);
  }

  ambiguity(name: string): string {
    const { name: other, prefix } = this.databases.namedIn(name);
    return `${quote(name)} could mean two collections: ${quote(name.slice(prefix.length))} in the database ${quote(other)}, or the one of that whole name in ${quote(this.databases.main.name)}. Rename one of them, or take ${quote(other)} out of MANGO_DATABASES.`;
  }

  /** Never fails, and waits only a moment for a database that was missed before. */
  async #attempt(part: Part, fresh: boolean): Promise<void> {
    const { store, missedAt = 0 } = part;
    const wasMissed = this.down.includes(store);
    if (wasMissed && Date.now() - missedAt < RETRY_MS) return;
    if (wasMissed) part.missedAt = Date.now();
    const loading = this.#load(store, fresh || wasMissed).catch(() => undefined);
    const usualWait = store.prefix ? WAIT_MS.other : WAIT_MS.main;
    if (!(await within(wasMissed ? WAIT_MS.afterMiss : usualWait, loading))) part.missedAt = Date.now();
  }

  #load(store: DataStore, fresh: boolean): Promise<Listing> {
    const { cached } = this.#partOf(store);
    return fresh ? cached.refresh() : cached.get();
  }

  #partOf(store: DataStore): Part {
    return this.#parts.get(store) as Part;
  }

  #merge(): Listing {
    const from = [...this.#parts.values()].map(({ cached }) => cached.current);
    if (from.some((part, at) => part !== this.#merged.from[at])) {
      const listing: Listing = new Map();
      for (const [name, listed] of from.flatMap((part) => [...(part ?? [])]))
        listing.set(name, listing.has(name) ? { ...listed, isAmbiguous: true } : listed);
      this.#merged = { from, listing };
    }
    return this.#merged.listing;
  }

  async #version({ direct }: DataStore): Promise<string> {
    const { version } = await this.background.run((signal) =>
      direct.command({ buildInfo: 1 }, { maxTimeMS: MAX_TIME_MS, signal }),
    );
    return String(version).split(".").slice(0, 2).join(".");
  }

  async #list(store: DataStore): Promise<Listing> {
    const { direct, prefix } = store;
    // The main server's version was checked when its client connected.
    const version = prefix && (await this.#partOf(store).version.get());
    if (version && !isAtLeast(version, OLDEST_SERVER))
      throw new ToolExecutionError(
        `The database ${quote(store.name)} is on MongoDB ${version}, and Mango needs ${OLDEST_SERVER} or later.`,
      );
    const collections = await this.background.run((signal) => {
      const caps = { maxTimeMS: MAX_TIME_MS, signal };
      return direct.collections(false, caps).catch((error: unknown) => {
        if (serverCode(error) !== UNAUTHORIZED) throw error;
        return direct.collections(true, caps);
      });
    });
    this.#partOf(store).missedAt = undefined;
    return new Map(
      collections.map(({ name, type, options }: Document) => {
        const view =
          type === "view" && options ? { on: options.viewOn, pipeline: options.pipeline ?? [] } : undefined;
        return [
          prefix + name,
          { type, prefix, view, collation: options?.collation, timeField: options?.timeseries?.timeField },
        ];
      }),
    );
  }
}
