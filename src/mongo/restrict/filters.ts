import type { Document } from "mongodb";
import type { Reference } from "../../definitions/definitions.js";
import { bindQuery } from "../bind/query.js";
import { bindTrustedFilter } from "../bind/trusted.js";
import { convert } from "../bind/values/literal.js";
import type { Rows } from "../driver/reader.js";
import { allOf, narrowed } from "../language/stage-facts.js";
import { isNumeric, typeOf } from "../language/values.js";
import { cannotApply, type Restrictions, type Rule } from "./restrictions.js";
import { shielded } from "./shield.js";

/** This many ObjectIds fit in a command, each with its text in both cases. */
const MAX_KEYS = 150_000;
const KEY_TYPES = ["ObjectId", "UUID", "Number"];

/** Sends a pipeline as it is. */
export type ReadKeys = (
  collection: string,
  pipeline: Document[],
  caps: { rows: number; bytes: number },
) => Promise<Rows>;

/** Turns rules into filters, by reading the keys that they inherit. The keys are as of now, so it serves one query. */
export class Filters {
  readonly #keys = new Map<string, Promise<unknown[]>>();

  constructor(
    private readonly restrictions: Restrictions,
    private readonly read: ReadKeys,
  ) {}

  /** A document is kept only if it refers to one that is kept. */
  async rows(collection: string): Promise<Document[]> {
    const rule = await this.restrictions.rowsOf(collection);
    return this.#filtersOf(rule, "$in", (reference) => this.#keysOf(reference, []));
  }

  /** A document is left out only if it refers to one that is left out. */
  async defaults(collection: string): Promise<Document[]> {
    const rule = await this.restrictions.defaultsOf(collection);
    return this.#filtersOf(rule, "$nin", async (reference) => {
      const filters = await this.defaults(reference.collection);
      if (filters.length === 0) return [];
      const kept = allOf(undefined, filters);
      const leftOut = await this.#keysOf(reference, [{ $nor: [kept] }]);
      if (reference.field === "_id" || leftOut.length === 0) return leftOut;
      // A key that is not an id may belong to a document that is kept as well, such as a deleted one's successor.
      const among = await this.#test(reference.collection, reference.field, { $in: leftOut });
      const shared = new Set((await this.#keysOf(reference, [kept, among])).map(identityOf));
      return leftOut.filter((key) => !shared.has(identityOf(key)));
    });
  }

  async #filtersOf(
    rule: Rule | undefined,
    operator: "$in" | "$nin",
    keysOf: (reference: Reference) => Promise<unknown[]>,
  ): Promise<Document[]> {
    if (!rule) return [];
    const filters = rule.own.map(({ filter }) => filter);
    for (const { path, reference } of rule.parents) {
      const id = JSON.stringify([operator, reference.collection, reference.field]);
      const keys = this.#keys.get(id) ?? keysOf(reference).then((found) => found.flatMap(formsOf));
      this.#keys.set(id, keys);
      if (operator === "$in" || (await keys).length > 0)
        filters.push(await this.#test(rule.collection, path, { [operator]: await keys }));
    }
    return filters;
  }

  async #test(collection: string, path: string, condition: Document): Promise<Document> {
    const { reader, calendar } = this.restrictions;
    // Binding a long list is slow, and only a computed field needs it.
    if (!this.#isComputed(collection, path)) return { [path]: condition };
    return bindTrustedFilter({ [path]: condition }, await reader.whole.dataset(collection), calendar).filter;
  }

  /** The keys of the permitted documents that match the filters. */
  async #keysOf({ collection, field }: Reference, filters: Document[]): Promise<unknown[]> {
    const rows = await this.rows(collection);
    const chosen = narrowed([], filters);
    const pipeline = [
      ...narrowed(rows.length > 0 ? shielded(chosen) : chosen, rows),
      ...(await this.#keyStages(collection, field)),
    ];
    const found = await this.read(collection, pipeline, { rows: MAX_KEYS, bytes: 2 ** 23 });
    if (found.truncated) {
      const limit = MAX_KEYS.toLocaleString("en-US");
      throw cannotApply("An inherited filter", `It needs more than ${limit} keys, or 8 MB of them.`);
    }
    // A null key is no key: it would take along every document that refers to nothing.
    return found.rows.flatMap(({ _id }) => [_id].flat(Infinity)).filter((key) => key != null);
  }

  async #keyStages(collection: string, field: string): Promise<Document[]> {
    if (field === "_id") return [{ $project: { _id: 1 } }];
    const pipeline = [{ $group: { _id: `$${field}` } }];
    if (!this.#isComputed(collection, field)) return pipeline;
    const { reader, calendar } = this.restrictions;
    const datasets = new Map([[collection, await reader.whole.dataset(collection)]]);
    return bindQuery({ operation: "aggregate", collection, pipeline }, datasets, calendar).pipeline;
  }

  #isComputed(collection: string, path: string): boolean {
    const { collections } = this.restrictions.reader.visibility.definitions;
    return collections.get(collection)?.fields.get(path)?.expression !== undefined;
  }
}

/** A key in each type that it may be stored as. No sample can promise that a field has only one. */
function formsOf(key: unknown): unknown[] {
  const type = typeOf(key);
  if (type === "String")
    return [key, ...KEY_TYPES.flatMap((other) => convert(key, other)).filter((form) => isSpelt(form, key))];
  if (isNumeric(type)) return [key, String(key)];
  return KEY_TYPES.includes(type) ? [key, String(key), String(key).toUpperCase()] : [key];
}

/** "007" and "7" are two keys, and only one of them is the number 7. */
function isSpelt(form: unknown, text: unknown): boolean {
  return String(form) === String(text).toLowerCase();
}

function identityOf(key: unknown): string {
  return isNumeric(typeOf(key)) ? String(key) : `${typeOf(key)} ${JSON.stringify(key)}`;
}
