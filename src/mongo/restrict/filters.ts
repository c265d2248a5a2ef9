import type { Document } from "mongodb";
import type { Reference } from "../../definitions/definitions.js";
import { bindQuery } from "../bind/query.js";
import { bindTrustedFilter } from "../bind/trusted.js";
import { keyForms, keyIdentity } from "../bind/values/keys.js";
import type { Rows } from "../driver/reader.js";
import { allOf, narrowed } from "../language/stage-facts.js";
import { cannotApply, type Default, type Restrictions, type Rule } from "./restrictions.js";
import { shielded } from "./shield.js";

/** This many ObjectIds fit in a command, each with its text in both cases. */
const MAX_KEYS = 150_000;
/** `{$ne: null}` would not do: it takes an empty array for set, and an array of documents with one gap for unset. */
const IS_SET = { $type: ["number", "string", "objectId", "binData", "date", "bool", "object", "timestamp"] };

/** Sends a pipeline as it is. */
export type ReadKeys = (
  collection: string,
  pipeline: Document[],
  caps: { rows: number; bytes: number },
) => Promise<Rows>;

/** Turns rules into filters, by reading the keys that they inherit. The keys are as of now, so it serves one query. */
export class Filters {
  readonly #keys = new Map<Rule, Map<string, Promise<unknown[]>>>();

  constructor(
    private readonly restrictions: Restrictions,
    private readonly read: ReadKeys,
    /** For a default that reads another collection. */
    private readonly idsMatching: (joined: Default) => Promise<Document> = () => {
      throw cannotApply("A default", "It reads another collection.");
    },
    /** Changes the stages that apply a collection's defaults. `name` tells one such reading from another. */
    private readonly screened?: (name: string, collection: string, stages: Document[]) => Promise<Document[]>,
  ) {}

  /** A document is kept only if each of its references that is set leads to one that is kept. */
  async rows(collection: string): Promise<Document[]> {
    const rule = await this.restrictions.rowsOf(collection);
    return rule ? this.#rowFilters(rule) : [];
  }

  async #rowFilters({ collection, own, parents, required = [] }: Rule): Promise<Document[]> {
    const filters = own.map(({ filter }) => filter);
    const isSet = (path: string): Promise<Document> =>
      this.#test(collection, path, this.#isComputed(collection, path) ? { $nin: [null, []] } : IS_SET);
    const musts = required.filter((paths) => paths.length === 1).flat();
    for (const { path, reference, rule } of parents) {
      const keys = await this.#once(rule, reference, async () =>
        this.#keysOf(reference, await this.#rowFilters(rule), []),
      );
      const isKept = await this.#test(collection, path, { $in: keys });
      filters.push(musts.includes(path) ? isKept : { $or: [isKept, { $nor: [await isSet(path)] }] });
    }
    for (const paths of required)
      if (!paths.some((path) => musts.includes(path)))
        filters.push({ $or: await Promise.all(paths.map(isSet)) });
    return filters;
  }

  /** A document is left out only if it refers to one that is left out. */
  async defaults(collection: string): Promise<Document[]> {
    const rule = await this.restrictions.defaultsOf(collection);
    if (!rule) return [];
    const filters: Document[] = [];
    for (const { filter, joined } of rule.own) filters.push(joined ? await this.idsMatching(joined) : filter);
    for (const { path, reference, rule: parent } of rule.parents) {
      const keys = await this.#once(parent, reference, () => this.#keysLeftOut(reference));
      if (keys.length > 0) filters.push(await this.#test(collection, path, { $nin: keys }));
    }
    return filters;
  }

  async #keysLeftOut(reference: Reference): Promise<unknown[]> {
    const filters = await this.defaults(reference.collection);
    if (filters.length === 0) return [];
    const [rows, kept] = [await this.rows(reference.collection), allOf(undefined, filters)];
    const leftOut = await this.#keysOf(reference, rows, [{ $nor: [kept] }]);
    if (reference.field === "_id" || leftOut.length === 0) return leftOut;
    // A key that is not an id may belong to a document that is kept as well, such as a deleted one's successor.
    const among = await this.#test(reference.collection, reference.field, { $in: leftOut });
    const shared = new Set((await this.#keysOf(reference, rows, [kept, among])).map(keyIdentity));
    return leftOut.filter((key) => !shared.has(keyIdentity(key)));
  }

  /** Several references may lead to one rule, whose keys are then read only once. */
  #once(rule: Rule, { field }: Reference, read: () => Promise<unknown[]>): Promise<unknown[]> {
    const byField = this.#keys.get(rule) ?? new Map<string, Promise<unknown[]>>();
    const keys = byField.get(field) ?? read().then((found) => found.flatMap((key) => keyForms(key)));
    this.#keys.set(rule, byField.set(field, keys));
    return keys;
  }

  async #test(collection: string, path: string, condition: Document): Promise<Document> {
    const { reader, calendar } = this.restrictions;
    // Binding a long list is slow, and only a computed field needs it.
    if (!this.#isComputed(collection, path)) return { [path]: condition };
    return bindTrustedFilter({ [path]: condition }, await reader.whole.dataset(collection), calendar).filter;
  }

  /** The keys of the documents that the row filters permit, and that match the other filters. */
  async #keysOf({ collection, field }: Reference, rows: Document[], filters: Document[]): Promise<unknown[]> {
    const stages = narrowed([], filters);
    const chosen =
      (filters.length > 0 && (await this.screened?.(`${field} ${filters.length}`, collection, stages))) ||
      stages;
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
