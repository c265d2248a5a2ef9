import type { Document } from "mongodb";
import type { DataStore } from "../driver/databases.js";
import { serverCode } from "../driver/failure.js";
import type { Caps, Find, Rows } from "../driver/reader.js";
import type { Collections } from "./collections.js";
import type { Listings, Location } from "./listing/listings.js";
import { refuseLargeScans } from "./plan.js";

const MASK_NESTING = 150;
/** Overflow, and what Atlas sends in its place. */
const TOO_DEEP = new Set<unknown>([15, 8000]);

const nestingLimits = new WeakMap<DataStore, boolean | undefined>();

/** Reads for the query path, whose pipelines already hold their row filters and masks. Each waits for a place on the server. */
export class Queries {
  constructor(
    private readonly reader: Collections,
    private readonly listings: Listings,
    /** The most documents that a full scan may go through. */
    readonly scanDocuments: number | undefined,
  ) {}

  async find(name: string, find: Find, caps: Caps): Promise<Rows> {
    const { filter = {}, sort, skip, limit } = find;
    const stages = [{ $match: filter }, sort && { $sort: sort }, skip && { $skip: skip }, { $limit: limit }];
    const { store, collection } = await this.#admit(name, stages.filter(Boolean) as Document[], caps);
    return store.queries.find(collection, find, caps);
  }

  async aggregate(name: string, pipeline: Document[], caps: Caps): Promise<Rows> {
    const { store, collection } = await this.#admit(name, pipeline, caps);
    return store.queries.aggregate(collection, pipeline, caps);
  }

  async distinct(name: string, key: string, filter: Document, caps: Caps): Promise<unknown[]> {
    const stages = [{ $match: filter }, { $group: { _id: `$${key}` } }];
    const { store, collection } = await this.#admit(name, stages, caps);
    return store.queries.distinct(collection, key, filter, caps);
  }

  /** Whether the collection's server refuses commands as deep as a mask, as Atlas's small clusters do. It is asked once. */
  async limitsNesting(name: string): Promise<boolean> {
    const { store, collection } = await this.listings.locate(name);
    const known = nestingLimits.get(store);
    if (known !== undefined) return known;
    const deep = Array.from({ length: MASK_NESTING }).reduce((inner) => ({ inner }), 0);
    const pipeline = [{ $match: { _id: { $in: [] } } }, { $project: { deep: { $literal: deep } } }];
    const limits = await store.probes.aggregate(collection, pipeline, { maxTimeMS: 2000 }).then(
      () => false,
      // Any other failure settles nothing, and the query itself will report it.
      (error: unknown) => TOO_DEEP.has(serverCode(error)) || undefined,
    );
    nestingLimits.set(store, limits);
    return limits ?? false;
  }

  async #admit(collection: string, pipeline: Document[], caps: Caps): Promise<Location> {
    if (this.scanDocuments !== undefined && !caps.mayScan)
      await refuseLargeScans(this.reader, { collection, pipeline }, this.scanDocuments, caps);
    return this.listings.locate(collection);
  }
}
