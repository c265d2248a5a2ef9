import { LRUCache } from "lru-cache";
import type { Document } from "mongodb";
import { isToolError } from "../../base/tool-error.js";
import { serverCode, TIMED_OUT } from "../driver/failure.js";
import type { Visibility } from "../visibility/visibility.js";
import { Dataset, type SampleFacts } from "./dataset.js";
import type { Background } from "./listing/background.js";
import { Cached } from "./listing/cached.js";
import { graft, schemaAlong } from "./named-paths.js";
import { type Sample, SAMPLE_CAPS, sampleOf, type Subject, withIds } from "./sampling/sample.js";
import { type Field, inferSchema } from "./schema.js";

/** For a view that no question has named. Reading one may run all of it. */
const GLANCE_MS = 1000;
const MAX_WITNESSES = 50;
const MAX_NAMED = 200;

interface Inferred extends SampleFacts {
  schema?: Field;
  /** Whether it failed under the short limit, so that it is worth another try. */
  wasHurried?: boolean;
  panel?: Sample["panel"];
  datasets: WeakMap<Visibility, Dataset>;
}

/** The sampled schema of a collection, or of the rows of it that a filter permits. It includes hidden fields. */
export class CollectionSchema {
  readonly #cached = new Cached<Inferred>((earlier) =>
    this.background.run((signal) => this.#infer(earlier, signal)),
  );
  /** The ids of documents that showed a type which the sample had missed. */
  #witnesses: unknown[] = [];
  /** The paths that queries named and the sample lacks. */
  readonly #named = new LRUCache<string, Field>({ max: MAX_NAMED });
  #isWanted = false;

  constructor(
    private readonly name: string,
    private readonly background: Background,
    private readonly subject: () => Promise<Omit<Subject, "caps"> & Pick<SampleFacts, "collation">>,
  ) {}

  get isSampled(): boolean {
    return this.#cached.current !== undefined;
  }

  get isStale(): boolean {
    return this.#cached.isStale;
  }

  /** For a survey, which gives a slow view little time. */
  async glance(): Promise<void> {
    await (this.isStale ? this.#cached.refresh() : this.#cached.get());
  }

  /** For a question that names the collection. */
  async load({ fresh = false } = {}): Promise<void> {
    this.#isWanted = true;
    if (fresh || (await this.#cached.get()).wasHurried) await this.#cached.refresh();
  }

  /** Undefined until it is sampled. The same object until the schema changes. */
  datasetFor(visibility: Visibility, rules: string[]): Dataset | undefined {
    if (!this.#cached.current) return undefined;
    const { schema, datasets, ...facts } = this.#cached.current;
    const known = datasets.get(visibility);
    if (known?.ruleNames.join() === rules.join()) return known;
    const dataset = new Dataset(this.name, schema, visibility, rules, facts);
    datasets.set(visibility, dataset);
    return dataset;
  }

  /** Adds a path's types, from documents that have it. */
  keepPath(path: string, documents: Document[]): void {
    const found = schemaAlong(path, documents);
    this.#named.set(path, found);
    const { current } = this.#cached;
    if (!current?.schema) return;
    const schema = graft(current.schema, found);
    if (schema !== current.schema) this.#cached.current = { ...current, schema, datasets: new WeakMap() };
  }

  /** Samples again, and from now on with these documents too. */
  async learn(ids: unknown[]): Promise<void> {
    this.#witnesses = [...this.#witnesses, ...ids].slice(-MAX_WITNESSES);
    this.#named.clear();
    await this.load({ fresh: true });
  }

  async #infer(earlier: Inferred | undefined, signal: AbortSignal): Promise<Inferred> {
    const { collation, ...place } = await this.subject();
    const isHurried = place.type === "view" && !this.#isWanted;
    const subject = {
      ...place,
      caps: { ...SAMPLE_CAPS, ...(isHurried && { maxTimeMS: GLANCE_MS }), signal },
    };
    try {
      const { documents, isWhole, panel } = await sampleOf(subject, earlier?.panel);
      if (this.#witnesses.length > 0 && !isWhole)
        documents.push(...(await withIds(subject, this.#witnesses)));
      const schema = [...this.#named.values()].reduce(
        (all, found) => graft(all, found),
        inferSchema(documents),
      );
      return { schema, panel, isWhole, collation, datasets: new WeakMap() };
    } catch (error) {
      // A server that is down says nothing about this collection, so nothing is kept.
      if (isToolError(error)) throw error;
      if (earlier?.schema) return earlier;
      const sampleFailure = serverCode(error) === TIMED_OUT ? "timeout" : "error";
      return { sampleFailure, collation, wasHurried: isHurried, datasets: new WeakMap() };
    }
  }
}
