import type { Document } from "mongodb";
import { pathsInFilter } from "../../base/paths.js";
import { keyForms } from "../bind/values/keys.js";
import { LargeScanError, storedSize } from "../catalog/plan.js";
import { fieldAt } from "../catalog/schema.js";
import type { VisibleReader } from "../catalog/visible-reader.js";
import { serverCode, TIMED_OUT, unlessRefused } from "../driver/failure.js";
import type { Caps, Reader } from "../driver/reader.js";
import { hasOperator, narrowed } from "../language/stage-facts.js";
import { conditionsOf, isIndex, isNumeric, typeOf } from "../language/values.js";
import { type KeyLimits, keysIn, TooManyKeysError } from "./key-list.js";

/** The most documents whose keys come back in one row. */
export const MOST_IN_A_ROW = 100_000;
/** With more documents than this for each key that can be sent, it is not worth finding out whether they would fit. */
const DOCUMENTS_FOR_A_KEY = 6;
/** The types of key that can be sent back just as they are stored, each by the server's name for it. */
const PLAIN_TYPES: Record<string, string> = {
  ObjectId: "objectId",
  String: "string",
  Number: "number",
  UUID: "binData",
};

/** How keys are read. `reader` sends a pipeline as it is. */
export interface KeySource {
  reader: Pick<Reader, "aggregate">;
  caps: Caps;
  limits: KeyLimits;
}

/** Conditions that hold for every document which a pipeline reads. */
export function scopeOf(pipeline: Document[]): Document[] {
  const end = pipeline.findIndex((stage) => !stage.$match);
  return (
    pipeline
      .slice(0, end < 0 ? undefined : end)
      .flatMap(({ $match }) => conditionsOf($match))
      // These may choose other documents the next time, or fail with an error that quotes one which may not be seen.
      .filter((each) => !hasOperator(each, "$expr", "$sampleRate", "$near", "$nearSphere"))
  );
}

/** The keys that some documents hold in a reference. They are read under no policy, so they must not be shown. */
export class NearSide {
  /** Whether a document was found to hold a list of keys. */
  hasLists = false;
  #few: Promise<unknown[] | undefined> | undefined;

  constructor(
    private readonly collection: string,
    private readonly path: string,
    private readonly scope: Document[],
    private readonly whole: VisibleReader,
    private readonly source: KeySource,
  ) {}

  /** All of them, if looking them up is cheaper than reading the other side. */
  few(other: string): Promise<unknown[] | undefined> {
    return (this.#few ??= this.#readFew(other));
  }

  /** All of them, in batches. */
  async each(take: (keys: unknown[]) => Promise<void>): Promise<void> {
    const { reader, caps, limits } = this.source;
    const most = limits.most * DOCUMENTS_FOR_A_KEY;
    const counted =
      (await this.#isListable()) && (await this.#try([{ $limit: most + 1 }, { $count: "count" }]));
    if (!counted || counted[0]?.count > most) throw new TooManyKeysError(limits);
    const begin = () => async (rows: Document[]) => {
      const keys = this.#plainKeysIn(rows.map(({ _id }): unknown => _id));
      if (!keys) throw new TooManyKeysError(limits);
      await take(keys);
    };
    const pipeline = narrowed([{ $group: { _id: `$${this.path}` } }], this.scope);
    await reader.aggregate(this.collection, pipeline, { ...caps, begin });
  }

  /** The other side's keys, in each type that this side stores. A sample could miss a type, so the server is asked. */
  async formsOf(keys: unknown[], few = this.source.limits.few): Promise<unknown[]> {
    if (keys.length <= few || !(await this.#isListable())) return keys.flatMap((key) => keyForms(key));
    const own = new Set(keys.map(kindOf));
    const others = own.has("String") ? ["ObjectId", "Number", "UUID"] : ["String"];
    const isAlike = own.size === 1 && !(await this.#stores(others));
    return isAlike ? keys : keys.flatMap((key) => keyForms(key));
  }

  /** Its keys as they are stored and, for those of a rare type, as a metric would mend them. */
  async withMended(keys: unknown[]): Promise<unknown[]> {
    const { schema } = await this.whole.dataset(this.collection);
    const types = (schema && fieldAt(schema, this.path))?.types.filter((type) => type !== "Null") ?? [];
    const usual = types.includes("String") ? "String" : types[0];
    return keys.flatMap((key) => (typeOf(key) === usual ? key : keyForms(key)));
  }

  async #readFew(other: string): Promise<unknown[] | undefined> {
    const { caps, limits } = this.source;
    const size = await storedSize(this.whole, other, caps);
    if (size <= limits.smallSide || !(await this.#isListable()) || !(await this.#isQuick(size)))
      return undefined;
    const most = Math.min(MOST_IN_A_ROW, Math.ceil(size * limits.narrowShare));
    const rows = await this.#try([
      { $limit: most + 1 },
      { $group: { _id: null, count: { $sum: 1 }, keys: { $addToSet: `$${this.path}` } } },
      { $project: { keys: { $cond: [{ $gt: ["$count", most] }, null, "$keys"] } } },
    ]);
    return rows && rows[0]?.keys !== null ? this.#plainKeysIn(rows[0]?.keys ?? []) : undefined;
  }

  #plainKeysIn(values: unknown[]): unknown[] | undefined {
    this.hasLists ||= values.some(Array.isArray);
    const keys = keysIn(values);
    return keys.every((key) => kindOf(key) in PLAIN_TYPES) ? keys : undefined;
  }

  /** Whether finding the documents costs less than a scan of this many. */
  async #isQuick(size: number): Promise<boolean> {
    const { collection, whole } = this;
    const { caps } = this.source;
    const paths = this.scope.flatMap(pathsInFilter);
    if ((await whole.typeOf(collection)) !== "collection") return paths.length > 0;
    const indexes = paths.length > 0 ? await unlessRefused(whole.indexes(collection, caps)) : [];
    const isIndexed = indexes?.some(({ key }) => paths.includes(Object.keys(key)[0] ?? "")) ?? true;
    return isIndexed || (await storedSize(whole, collection, caps)) <= size;
  }

  /** Whether `$group` gives the very values that a filter on the path tests. */
  async #isListable(): Promise<boolean> {
    const dataset = await this.whole.dataset(this.collection);
    return !dataset.collation && !dataset.computedAt(this.path) && !this.path.split(".").some(isIndex);
  }

  async #stores(types: string[]): Promise<boolean> {
    const $match = { [this.path]: { $type: types.map((type) => PLAIN_TYPES[type]) } };
    return (await this.#try([{ $match }, { $limit: 1 }, { $project: { _id: 1 } }]))?.length !== 0;
  }

  /** Undefined if the read is refused. The query can do without it, and reports its own faults. */
  async #try(stages: Document[]): Promise<Document[] | undefined> {
    const { reader, caps } = this.source;
    try {
      return (await reader.aggregate(this.collection, narrowed(stages, this.scope), caps)).rows;
    } catch (error) {
      const code = serverCode(error);
      if (error instanceof LargeScanError || (code !== undefined && code !== TIMED_OUT)) return undefined;
      throw error;
    }
  }
}

function kindOf(key: unknown): string {
  const type = typeOf(key);
  return isNumeric(type) ? "Number" : type;
}
