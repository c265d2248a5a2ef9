import type { Document } from "mongodb";
import pLimit, { type LimitFunction } from "p-limit";
import { DownError } from "../driver/failure.js";
import { CollectionSchema } from "./collection-schema.js";
import { type Background, within } from "./listing/background.js";
import type { Listings } from "./listing/listings.js";

const AT_ONCE = 3;
/** Each person may have rows of their own. Past this many samples of a collection, the longest unused is dropped. */
const MAX_EXTENTS = 200;
/** How long a survey waits for views, after which they are sampled in the background. */
const VIEWS_WAIT_MS = 1500;

/** Which rows of a collection a schema is drawn from. */
export interface Extent {
  /** Equal for two extents that hold the same rows, and empty for the whole collection. */
  key: string;
  permitted: () => Promise<Document | undefined>;
}

/** The schemas of all collections, sampled a few at a time. */
export class Schemas {
  /** By collection, then by the key of an extent. */
  readonly #all = new Map<string, Map<string, CollectionSchema>>();
  /** Each database has one for its collections and one for its views, so that a slow one holds up no other. */
  readonly #lanes = new Map<string, LimitFunction>();
  /** A glance that is queued or running, and the promise that surveys wait on for it. */
  readonly #glances = new Map<CollectionSchema, Promise<unknown>>();

  constructor(
    private readonly listings: Listings,
    private readonly background: Background,
  ) {}

  /** The same samples for other definitions, less those under a row filter: definitions decide what it lets through. */
  unfiltered(): Schemas {
    const copy = new Schemas(this.listings, this.background);
    for (const [name, byExtent] of this.#all)
      copy.#all.set(name, new Map([...byExtent].filter(([key]) => key === "")));
    return copy;
  }

  of(name: string, { key, permitted }: Extent): CollectionSchema {
    const byExtent = this.#all.get(name) ?? new Map<string, CollectionSchema>();
    const schema =
      byExtent.get(key) ??
      new CollectionSchema(name, this.background, async () => {
        const { store, collection } = await this.listings.locate(name);
        const { type = "collection", collation } = (await this.listings.around(name)).get(name) ?? {};
        return { reader: store.direct, collection, type, collation, permitted: await permitted() };
      });
    byExtent.delete(key);
    this.#all.set(name, byExtent.set(key, schema));
    if (byExtent.size > MAX_EXTENTS) byExtent.delete([...byExtent.keys()].find(Boolean) as string);
    return schema;
  }

  /** Samples those that are not sampled yet. Stale ones follow in the background. One that fails is left out. */
  async survey(names: string[], extentOf: (name: string) => Extent): Promise<void> {
    const listing = await this.listings.all();
    for (const name of this.#all.keys()) if (!listing.has(name)) this.#all.delete(name);
    const glances = names.flatMap((name) => {
      const schema = this.of(name, extentOf(name));
      if (schema.isSampled && !schema.isStale) return [];
      const { type = "", prefix = "" } = listing.get(name) ?? {};
      const glance = this.#glances.get(schema) ?? this.#enqueue(schema, prefix, type === "view");
      return schema.isSampled ? [] : [glance];
    });
    await Promise.all(glances);
  }

  #enqueue(schema: CollectionSchema, prefix: string, isView: boolean): Promise<unknown> {
    const key = prefix + (isView ? "views" : "collections");
    const lane = this.#lanes.get(key) ?? pLimit(AT_ONCE);
    this.#lanes.set(key, lane);
    const done = lane(async () => {
      try {
        if (!this.listings.down.some((store) => store.prefix === prefix)) await schema.glance();
      } catch (error) {
        // Any other failure shows when a question names the collection.
        if (error instanceof DownError && this.listings.isAlone) throw error;
      }
    }).finally(() => this.#glances.delete(schema));
    const awaited = isView ? within(VIEWS_WAIT_MS, done) : done;
    // Nobody waits for a refresh, and the next use tries again.
    awaited.catch(() => {});
    this.#glances.set(schema, awaited);
    return awaited;
  }
}
