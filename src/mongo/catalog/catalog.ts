import type { Document } from "mongodb";
import pLimit from "p-limit";
import { didYouMean } from "../../base/suggest.js";
import { quote } from "../../base/text.js";
import { ToolExecutionError } from "../../tools/tool.js";
import { serverCode, UNAUTHORIZED, unlessRefused } from "../driver/failure.js";
import type { Reader } from "../driver/reader.js";
import { type Listing, ruleNames } from "../visibility/views.js";
import type { Visibility } from "../visibility/visibility.js";
import { Cached } from "./cached.js";
import { Dataset } from "./dataset.js";
import { type Sample, SAMPLE_CAPS, sampleOf } from "./sample.js";
import { type Field, inferSchema } from "./schema.js";

const CAPS = { maxTimeMS: 10_000 };
const MAX_WITNESSES = 50;

interface Inferred {
  schema: Field;
  panel: Sample["panel"];
  datasets: WeakMap<Visibility, Dataset>;
}

/** The collections and their sampled schemas. What it stores is whole; what it gives out is under a policy. */
export class Catalog {
  readonly #listing = new Cached(() => this.#list());
  readonly #schemas = new Map<string, Cached<Inferred>>();
  /** By collection, the ids of documents that showed something which the sample had missed. */
  readonly #witnesses = new Map<string, unknown[]>();
  readonly #names = new WeakMap<Listing, WeakMap<Visibility, string[]>>();
  readonly #fewAtOnce = pLimit(3);
  readonly #queued = new Map<string, Promise<unknown>>();
  readonly #running = new Set<Promise<unknown>>();
  #isClosed = false;

  constructor(readonly reader: Reader) {}

  listing({ fresh = false } = {}): Promise<Listing> {
    return fresh ? this.#listing.refresh() : this.#listing.get();
  }

  /** The visible names, sorted. The array is the same one until the listing is refreshed. */
  async names(visibility: Visibility, options?: { fresh: boolean }): Promise<string[]> {
    const listing = await this.listing(options);
    const byVisibility = this.#names.get(listing) ?? new WeakMap<Visibility, string[]>();
    const names =
      byVisibility.get(visibility) ??
      [...listing.keys()].filter((name) => ruleNames(name, listing, visibility)).sort();
    this.#names.set(listing, byVisibility.set(visibility, names));
    return names;
  }

  /** Throws for a collection that is missing or hidden, in the same words, so that no hidden name is confirmed. */
  async require(name: string, visibility: Visibility): Promise<string[]> {
    const rulesIn = (listing: Listing) =>
      listing.has(name) ? ruleNames(name, listing, visibility) : undefined;
    const rules = rulesIn(await this.listing()) ?? rulesIn(await this.listing({ fresh: true }));
    if (rules) return rules;
    const advice =
      didYouMean(name, await this.names(visibility)) || " Call list_collections to see what is available.";
    throw new ToolExecutionError(`No collection named ${quote(name)} is available.${advice}`);
  }

  async dataset(name: string, visibility: Visibility, { fresh = false } = {}): Promise<Dataset> {
    const rules = await this.require(name, visibility);
    const cached = this.#schemaOf(name);
    return datasetOf(name, await (fresh ? cached.refresh() : cached.get()), visibility, rules);
  }

  /** Samples those that are not sampled yet, a few at a time. Stale ones follow in the background. */
  async survey(names: string[]): Promise<void> {
    const loads = names.flatMap((name) => {
      const cached = this.#schemaOf(name);
      if (cached.current && !cached.isStale) return [];
      const load = this.#queued.get(name) ?? this.#enqueue(name, cached);
      return cached.current ? [] : [load];
    });
    await Promise.all(loads);
  }

  /** Those of the collections that are sampled already. */
  async sampled(names: string[], visibility: Visibility): Promise<Dataset[]> {
    const listing = await this.listing();
    return names.flatMap((name) => {
      const inferred = this.#schemas.get(name)?.current;
      const rules = inferred && ruleNames(name, listing, visibility);
      return inferred && rules ? [datasetOf(name, inferred, visibility, rules)] : [];
    });
  }

  /** Samples again, and from now on with these documents too. */
  async learn(name: string, ids: unknown[]): Promise<void> {
    this.#witnesses.set(name, [...(this.#witnesses.get(name) ?? []), ...ids].slice(-MAX_WITNESSES));
    await this.#schemaOf(name).refresh();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.allSettled(this.#running);
  }

  #enqueue(name: string, cached: Cached<Inferred>): Promise<unknown> {
    const load = this.#fewAtOnce(async () => {
      if (!this.#isClosed) await (cached.isStale ? cached.refresh() : cached.get());
    });
    this.#queued.set(name, load);
    // Whoever waits for it gets the failure. Nobody waits for a refresh, and the next use tries again.
    void load.catch(() => {}).then(() => this.#queued.delete(name));
    return load;
  }

  #schemaOf(name: string): Cached<Inferred> {
    const cached =
      this.#schemas.get(name) ?? new Cached<Inferred>((earlier) => this.#track(this.#infer(name, earlier)));
    this.#schemas.set(name, cached);
    return cached;
  }

  #track<Result>(work: Promise<Result>): Promise<Result> {
    this.#running.add(work);
    return work.finally(() => this.#running.delete(work));
  }

  async #infer(name: string, earlier: Inferred | undefined): Promise<Inferred> {
    const type = (await this.listing()).get(name)?.type ?? "collection";
    const { documents, isWhole, panel } = await sampleOf(this.reader, name, type, earlier?.panel);
    const ids = this.#witnesses.get(name);
    if (ids?.length && !isWhole) {
      const find = { filter: { _id: { $in: ids } }, limit: MAX_WITNESSES };
      const found = await unlessRefused(this.reader.find(name, find, SAMPLE_CAPS));
      documents.push(...(found?.rows ?? []));
    }
    return { schema: inferSchema(documents), panel, datasets: new WeakMap() };
  }

  async #list(): Promise<Listing> {
    const collections = await this.#track(
      this.reader.collections(false, CAPS).catch((error: unknown) => {
        if (serverCode(error) !== UNAUTHORIZED) throw error;
        return this.reader.collections(true, CAPS);
      }),
    );
    const listing: Listing = new Map(
      collections.map(({ name, type, options }: Document) => {
        const view =
          type === "view" && options ? { on: options.viewOn, pipeline: options.pipeline ?? [] } : undefined;
        return [name, { type, view }];
      }),
    );
    for (const name of this.#schemas.keys()) if (!listing.has(name)) this.#schemas.delete(name);
    return listing;
  }
}

function datasetOf(
  name: string,
  { schema, datasets }: Inferred,
  visibility: Visibility,
  rules: string[],
): Dataset {
  const known = datasets.get(visibility);
  const dataset =
    known?.ruleNames.join() === rules.join() ? known : new Dataset(name, schema, visibility, rules);
  datasets.set(visibility, dataset);
  return dataset;
}
