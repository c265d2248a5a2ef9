import type { Document } from "mongodb";
import type { Logger } from "pino";
import { scrubCredentials } from "../../base/credentials.js";
import { hashOf } from "../../base/hash.js";
import { didYouMean } from "../../base/suggest.js";
import { quote } from "../../base/text.js";
import { ToolExecutionError } from "../../base/tool-error.js";
import type { Databases } from "../driver/databases.js";
import { unlessRefused } from "../driver/failure.js";
import type { Caps, Find, Reader, Rows } from "../driver/reader.js";
import { type Listing } from "../visibility/views.js";
import { HiddenError, type Visibility } from "../visibility/visibility.js";
import type { CollectionSchema } from "./collection-schema.js";
import type { Collections, DatabaseRead } from "./collections.js";
import { Dataset } from "./dataset.js";
import { settlePhrases } from "./idle-globs.js";
import type { Listings } from "./listing/listings.js";
import { Queries } from "./queries.js";
import { bothOf } from "./sampling/sample.js";
import type { Extent, Schemas } from "./schemas.js";
import { Withholding } from "./withholding.js";

/** The stages that a filter is wanted for. A sample can do with some of the permitted rows. */
export type Purpose = Document[] | "sample";

/** The bound filter for the rows of a collection that a reader may see. Binding lives above the catalog. */
export type PermittedRows = (
  name: string,
  reader: VisibleReader,
  purpose: Purpose,
) => Promise<Document | undefined>;

/** What all of a catalog's readers share. */
interface Shared {
  databases: Databases;
  listings: Listings;
  schemas: Schemas;
  permittedRows: PermittedRows | undefined;
  scanDocuments: number | undefined;
  probeTimeoutMs: number;
  logger: Logger | undefined;
  whole(): VisibleReader;
}

/** How many documents a named path's types are taken from. */
const WITNESSES = 20;

/** The way to the data for everything above the driver, under one visibility and by the names that tools use. */
export class VisibleReader implements Collections {
  readonly queries: Queries;
  readonly withholding: Withholding;
  readonly #shared: Shared;
  readonly #rowsKey: string;
  readonly #names = new WeakMap<Listing, string[]>();
  #settled: Promise<void> | undefined;

  constructor(
    readonly visibility: Visibility,
    shared: Shared,
  ) {
    this.#shared = shared;
    this.queries = new Queries(this, shared.listings, shared.scanDocuments);
    this.withholding = new Withholding(this, shared.logger);
    this.#rowsKey = hashOf(visibility.hide.rows ?? [], 24);
  }

  /** The reader that hides nothing, for the operator's own filters. What it gives must not be shown. */
  get whole(): VisibleReader {
    return this.#shared.whole();
  }

  /** The time limit of a check beside a query. */
  get probeCaps(): Caps {
    return { maxTimeMS: this.#shared.probeTimeoutMs };
  }

  /** The names of the databases that did not answer when they were last tried. */
  get down(): string[] {
    return this.#shared.listings.down.map(({ name }) => name);
  }

  /** Whether the collection is in one of them. */
  isDown(name: string): boolean {
    return this.#shared.listings.down.includes(this.#shared.databases.namedIn(name));
  }

  /** The release of each server that answers, such as "8.0". */
  versions(): Promise<string[]> {
    return this.#shared.listings.versions();
  }

  /** The visible names, sorted. The array is the same one until the listing is refreshed. */
  async names(options?: { fresh?: boolean }): Promise<string[]> {
    await this.#settle();
    const listing = await this.#shared.listings.all(options);
    const names =
      this.#names.get(listing) ??
      [...listing.keys()].filter((name) => this.withholding.ruleNames(name, listing)).sort();
    this.#names.set(listing, names);
    return names;
  }

  /** "collection", "view" or "timeseries". Undefined if there is none of that name. */
  async typeOf(name: string, options?: { fresh?: boolean }): Promise<string | undefined> {
    return (await this.#shared.listings.around(name, options)).get(name)?.type;
  }

  /** The field that a time series is ordered by. The server keeps it a date. */
  async timeFieldOf(name: string): Promise<string | undefined> {
    return (await this.#shared.listings.around(name)).get(name)?.timeField;
  }

  /** The name without its database's. */
  bareName(name: string): string {
    return name.slice(this.#shared.databases.namedIn(name).prefix.length);
  }

  /** What a view reads, and how. Undefined for anything else, and where the user may not see it. */
  async viewOf(name: string): Promise<DatabaseRead | undefined> {
    const { view, prefix = "" } = (await this.#shared.listings.around(name)).get(name) ?? {};
    return view && { collection: prefix + view.on, pipeline: view.pipeline };
  }

  /** The server can join two collections itself only if they are in the same `database`. */
  async locate(name: string): Promise<{ database: string; collection: string }> {
    const { store, collection } = await this.#shared.listings.locate(name);
    return { database: store.name, collection };
  }

  /** Throws for a collection that is missing or hidden, in the same words, so that no hidden name is confirmed. */
  async require(name: string): Promise<string[]> {
    await this.#settle();
    const { listings } = this.#shared;
    await listings.noticeTwin(name);
    for (const fresh of this.visibility.hidesCollection(name) ? [] : [false, true]) {
      const listing = await listings.around(name, { fresh });
      const rules = listing.has(name) ? this.withholding.ruleNames(name, listing) : undefined;
      if (rules) return this.withholding.requireSound(rules).then(() => rules);
      if (fresh && listing.get(name)?.isAmbiguous) throw new ToolExecutionError(listings.ambiguity(name));
    }
    const near = didYouMean(name, await this.names(), (each) => [each, this.bareName(each)]);
    const advice = near || " Call list_collections to see what is available.";
    throw new ToolExecutionError(`No collection named ${quote(name)} is available.${advice}`);
  }

  async dataset(name: string, options?: { fresh?: boolean }): Promise<Dataset> {
    const rules = await this.require(name);
    const schema = this.#schemaOf(name);
    await schema.load(options);
    return schema.datasetFor(this.visibility, rules) as Dataset;
  }

  /** The collection's rules and definitions, with no look at its data. Undefined if it is hidden. */
  async outline(name: string): Promise<Dataset | undefined> {
    await this.#settle();
    if (this.visibility.hidesCollection(name)) return undefined;
    const rules = this.withholding.ruleNames(name, await this.#shared.listings.around(name));
    return rules && new Dataset(name, undefined, this.visibility, rules);
  }

  /** Samples those that are not sampled yet, and waits only briefly for views. */
  survey(names: string[]): Promise<void> {
    return this.#shared.schemas.survey(names, (name) => this.#extentOf(name));
  }

  /** Samples these now, past any that a survey has queued. One that fails is left out. */
  async glance(names: string[]): Promise<void> {
    const reachable = names.filter((name) => !this.isDown(name));
    await Promise.allSettled(reachable.map((name) => this.#schemaOf(name).glance()));
  }

  /** Those of the collections that are sampled already. */
  async sampled(names: string[]): Promise<Dataset[]> {
    await this.#settle();
    const listing = await this.#shared.listings.all();
    const datasets = names.flatMap((name) => {
      const schema = this.#schemaOf(name);
      const rules = schema.isSampled && this.withholding.ruleNames(name, listing);
      return (rules && schema.datasetFor(this.visibility, rules)) || [];
    });
    return this.withholding.soundAmong(datasets);
  }

  /** Samples again, and from now on with these documents too. */
  learn(name: string, ids: unknown[]): Promise<void> {
    return this.#schemaOf(name).learn(ids);
  }

  /**
   * Looks for paths that the sample lacks, and adds the types of those that it finds to the schema.
   * Gives whether each is there, or undefined if that could not be settled quickly.
   */
  async findPaths(
    name: string,
    paths: string[],
    caps: Caps = this.probeCaps,
  ): Promise<Map<string, boolean | undefined>> {
    const look = async (path: string): Promise<[string, boolean | undefined]> => {
      const find = { filter: { [path]: { $exists: true } }, projection: { [path.split(".")[0] ?? path]: 1 } };
      const probe = async (limit: number): Promise<Document[] | undefined> =>
        (await unlessRefused(this.#findStored(name, { ...find, limit }, { ...caps, bytes: 2 ** 22 })))?.rows;
      // One document is often found in time where twenty are not.
      const one = await probe(1);
      if (one?.length) this.#schemaOf(name).keepPath(path, (await probe(WITNESSES)) ?? one);
      return [path, one && one.length > 0];
    };
    return new Map(await Promise.all(paths.map(look)));
  }

  /** A short read beside a query. It sees only permitted rows, but only their credentials are masked. */
  async find(name: string, find: Find, caps: Caps): Promise<Rows> {
    return this.#scrubbed(await this.#findStored(name, find, caps));
  }

  /** As `find`, for asking whether something is stored. Undefined if that could not be settled in time. */
  async probe(name: string, find: Find, caps = this.probeCaps): Promise<Document[] | undefined> {
    return (await unlessRefused(this.find(name, find, caps)))?.rows;
  }

  async #findStored(name: string, find: Find, caps: Caps): Promise<Rows> {
    const filter = bothOf(
      await this.#permitted(name, [
        { $match: find.filter ?? {} },
        find.sort ? { $sort: find.sort } : { $limit: find.limit },
      ]),
      find.filter,
    );
    return this.#onServer(name, (reader, own) => reader.find(own, { ...find, filter }, caps));
  }

  /** As `find`. The row filter covers this collection only, so the pipeline must join no other. */
  async aggregate(name: string, pipeline: Document[], caps: Caps): Promise<Rows> {
    const permitted = await this.#permitted(name, pipeline);
    const stages = permitted ? [{ $match: permitted }, ...pipeline] : pipeline;
    return this.#scrubbed(await this.#onServer(name, (reader, own) => reader.aggregate(own, stages, caps)));
  }

  /** How many permitted documents there are. */
  async count(name: string, caps: Caps): Promise<number> {
    const permitted = await this.#permitted(name, []);
    // A plain collection's count is stored. Any other is a query.
    if (!permitted && (await this.typeOf(name)) !== "view")
      return this.#onServer(name, async (reader, own) =>
        Number((await reader.command({ count: own }, caps)).n),
      );
    const { rows } = await this.queries.aggregate(name, [{ $match: permitted ?? {} }, { $count: "n" }], caps);
    return Number(rows[0]?.n ?? 0);
  }

  indexes(name: string, caps: Caps): Promise<Document[]> {
    return this.#onServer(name, (reader, own) => reader.indexes(own, caps));
  }

  /** The server's plan, which quotes the pipeline and so must not be shown as it is. Nothing is run. */
  explain(
    name: string,
    pipeline: Document[],
    variables: Document | undefined,
    { collation, ...caps }: Caps,
  ): Promise<Document> {
    return this.#onServer(name, (reader, own) => {
      const explain = {
        aggregate: own,
        pipeline,
        cursor: {},
        let: variables ?? {},
        ...(collation && { collation }),
      };
      return reader.command({ explain, verbosity: "queryPlanner" }, caps);
    });
  }

  async #onServer<Result>(
    name: string,
    read: (reader: Reader, collection: string) => Promise<Result>,
  ): Promise<Result> {
    const { store, collection } = await this.#shared.listings.locate(name);
    return read(store.probes, collection);
  }

  #scrubbed(found: Rows): Rows {
    if (this.visibility.hidesSecrets) scrubCredentials(found.rows);
    return found;
  }

  async #permitted(name: string, purpose: Purpose): Promise<Document | undefined> {
    if (!this.visibility.restrictsRows(name)) return undefined;
    await this.withholding.requireSound([name]);
    const filter = await this.#shared.permittedRows?.(name, this, purpose);
    if (!filter) throw new HiddenError(`The row filter for ${quote(name)} cannot be applied.`);
    return filter;
  }

  #extentOf(name: string): Extent {
    return {
      key: this.visibility.restrictsRows(name) ? this.#rowsKey : "",
      permitted: () => this.#permitted(name, "sample"),
    };
  }

  #schemaOf(name: string): CollectionSchema {
    return this.#shared.schemas.of(name, this.#extentOf(name));
  }

  #settle(): Promise<void> {
    return (this.#settled ??= settlePhrases(this.visibility, () => this.whole).catch((error: unknown) => {
      this.#settled = undefined;
      throw error;
    }));
  }
}
