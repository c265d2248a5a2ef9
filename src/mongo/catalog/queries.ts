import type { Document } from "mongodb";
import type { Caps, Find, Rows } from "../driver/reader.js";
import type { Listings, Location } from "./listing/listings.js";
import { refuseLargeScans } from "./plan.js";
import type { VisibleReader } from "./visible-reader.js";

/** Reads for the query path, whose pipelines already hold their row filters and masks. Each waits for a place on the server. */
export class Queries {
  constructor(
    private readonly reader: VisibleReader,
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

  async #admit(collection: string, pipeline: Document[], caps: Caps): Promise<Location> {
    if (this.scanDocuments !== undefined && !caps.mayScan)
      await refuseLargeScans(this.reader, { collection, pipeline }, this.scanDocuments, caps);
    return this.listings.locate(collection);
  }
}
