import { BSONRegExp, type Document } from "mongodb";
import type { Reference } from "../../definitions/definitions.js";
import { bindQuery } from "../bind/query.js";
import { bindTrustedFilter } from "../bind/trusted.js";
import { keyForms, keyIdentity } from "../bind/values/keys.js";
import { allOf, narrowed } from "../language/stage-facts.js";
import { typeOf } from "../language/values.js";
import { KeyList, keysIn, storedIdentity, TooManyKeysError } from "./key-list.js";
import { type KeySource, NearSide } from "./near-side.js";
import { cannotApply, type Default, type Restrictions, type Rule } from "./restrictions.js";
import { shielded } from "./shield.js";

/** `{$ne: null}` would not do: it takes an empty array for set, and an array of documents with one gap for unset. */
const IS_SET = { $type: ["number", "string", "objectId", "binData", "date", "bool", "object", "timestamp"] };
/** Matches no text. No index can serve a `$nin` with a pattern in it, so the planner keeps to the query's own. */
const OFF_THE_INDEX = new BSONRegExp("(?!)");
const BATCH = 25_000;
/** Seeking this many keys in types that are not stored costs more than asking which are. */
const MANY_TO_SEEK = 200;

type Parent = Rule["parents"][number];
/** The keys of the other side's documents that a rule picks out, among those that meet the conditions. */
type Picker = (among: Document[]) => Promise<unknown[]>;

/** This side's keys, by whether they lead to a document that was picked. `others` is set if this side was read. */
interface Sorted {
  picked: KeyList;
  others?: KeyList;
}

interface Hooks {
  /** For a default that reads another collection. */
  idsMatching?: (joined: Default) => Promise<Document>;
  /** Changes the stages that apply a collection's defaults. `name` tells one such reading from another. */
  screened?: ((name: string, collection: string, stages: Document[]) => Promise<Document[]>) | undefined;
  /** For a sample: a row filter with too many keys keeps the rows of some of them. */
  mayBePartial?: boolean;
}

/**
 * Turns rules into filters, by reading the keys that they inherit. The keys are as of now, so it serves one query.
 * With a `scope`, a filter is right for the documents that meet those conditions, and may leave out any other.
 */
export class Filters {
  readonly #all = new Map<Rule, Map<string, Promise<unknown[]>>>();
  readonly #sides = new WeakMap<Document[], Map<string, NearSide>>();
  readonly #everything: Document[] = [];

  constructor(
    private readonly restrictions: Restrictions,
    private readonly source: KeySource,
    private readonly hooks: Hooks = {},
  ) {}

  /** A document is kept only if each of its references that is set leads to one that is kept. */
  async rows(collection: string, scope: Document[] = []): Promise<Document[]> {
    const rule = await this.restrictions.rowsOf(collection);
    return rule ? this.#rowFilters(rule, scope) : [];
  }

  /** Only kept keys are ever listed, so a key that appears meanwhile, or that leads nowhere, lets nothing through. */
  async #rowFilters(
    { collection, own, parents, required = [] }: Rule,
    scope: Document[],
  ): Promise<Document[]> {
    const filters = own.map(({ filter }) => filter);
    const isSet = (path: string): Promise<Document> =>
      this.#test(collection, path, this.#isComputed(collection, path) ? { $nin: [null, []] } : IS_SET);
    const musts = required.filter((paths) => paths.length === 1).flat();
    for (const parent of parents) {
      const { path, reference, rule } = parent;
      const kept: Picker = async (among) =>
        this.#keysOf(reference, [...among, ...(await this.#rowFilters(rule, among))], []);
      const { picked } = await this.#sort(this.#side(collection, path, scope), parent, kept, false);
      const isKept = await this.#test(collection, path, { $in: picked.orRefuse() });
      filters.push(musts.includes(path) ? isKept : { $or: [isKept, { $nor: [await isSet(path)] }] });
    }
    for (const paths of required)
      if (!paths.some((path) => musts.includes(path)))
        filters.push({ $or: await Promise.all(paths.map(isSet)) });
    return filters;
  }

  /** A document is left out only if it refers to one that is left out. */
  async defaults(collection: string, scope: Document[] = []): Promise<Document[]> {
    const rule = await this.restrictions.defaultsOf(collection);
    if (!rule) return [];
    const filters: Document[] = [];
    for (const { filter, joined } of rule.own) {
      const own = joined ? await this.hooks.idsMatching?.(joined) : filter;
      if (!own) throw cannotApply("A default", "It reads another collection.");
      filters.push(own);
    }
    for (const parent of rule.parents) {
      const { path, reference } = parent;
      const side = this.#side(collection, path, scope);
      const { picked, others } = await this.#sort(
        side,
        parent,
        (among) => this.#leftOut(reference, among),
        true,
      );
      // Listing the others also keeps out a document that arrives meanwhile, with a key that nobody has judged.
      if (others?.keys) {
        const isOther = { [path]: { $in: await side.withMended(others.keys) } };
        filters.push({ $or: [isOther, { $nor: [{ [path]: IS_SET }] }] });
        if (!side.hasLists) continue;
      }
      const keys = picked.orRefuse();
      if (keys.length === 0) continue;
      const $nin = this.#isComputed(collection, path) ? keys : [...keys, OFF_THE_INDEX];
      filters.push(await this.#test(collection, path, { $nin }));
    }
    return filters;
  }

  /** Starts from this side's keys if they are few, else from the other side's. If those are too many, it goes back. */
  async #sort(side: NearSide, parent: Parent, pick: Picker, wantsOthers: boolean): Promise<Sorted> {
    const { limits } = this.source;
    const [picked, others] = [new KeyList(limits), wantsOthers ? new KeyList(limits) : undefined];
    const take = async (keys: unknown[]): Promise<void> => {
      const { collection, field } = parent.reference;
      const types = [...new Set(keys.map(typeOf))];
      const among = await this.#test(collection, field, { $in: await this.#formsIn(parent.reference, keys) });
      const found = (await pick([among])).flatMap((key) => keyForms(key, types));
      const own = new Map(keys.map((key) => [storedIdentity(key), key]));
      picked.add(found.filter((key) => own.delete(storedIdentity(key))));
      others?.add([...own.values()]);
      if (!others?.keys) picked.orRefuse();
    };
    const few = await side.few(parent.reference.collection);
    if (few) {
      for (let at = 0; at < few.length; at += BATCH) await take(few.slice(at, at + BATCH));
      return { picked, others };
    }
    try {
      const all = new KeyList(limits).add(await side.formsOf(await this.#once(parent, pick)));
      if (all.keys) return { picked: all };
    } catch (error) {
      if (!(error instanceof TooManyKeysError)) throw error;
    }
    await side.each(take);
    return { picked, others };
  }

  async #leftOut(reference: Reference, among: Document[]): Promise<unknown[]> {
    const filters = await this.defaults(reference.collection, among);
    if (filters.length === 0) return [];
    const rows = [...among, ...(await this.rows(reference.collection, among))];
    const kept = allOf(undefined, filters);
    const leftOut = await this.#keysOf(reference, rows, [{ $nor: [kept] }]);
    if (reference.field === "_id" || leftOut.length === 0) return leftOut;
    // A key that is not an id may belong to a document that is kept as well, such as a deleted one's successor.
    const same = await this.#test(reference.collection, reference.field, { $in: leftOut });
    const shared = new Set((await this.#keysOf(reference, rows, [kept, same])).map(keyIdentity));
    return leftOut.filter((key) => !shared.has(keyIdentity(key)));
  }

  /** Several references may lead to one rule, whose keys are then read only once. */
  #once({ rule, reference: { field } }: Parent, pick: Picker): Promise<unknown[]> {
    const byField = this.#all.get(rule) ?? new Map<string, Promise<unknown[]>>();
    const keys = byField.get(field) ?? pick([]);
    this.#all.set(rule, byField.set(field, keys));
    return keys;
  }

  /** A default and a row filter share one reading of this side. */
  #side(collection: string, path: string, scope: Document[]): NearSide {
    const sides = this.#sides.get(scope) ?? new Map<string, NearSide>();
    const name = JSON.stringify([collection, path]);
    const side =
      sides.get(name) ?? new NearSide(collection, path, scope, this.restrictions.reader.whole, this.source);
    this.#sides.set(scope, sides.set(name, side));
    return side;
  }

  /** This side's keys, in each type that the other side stores. */
  #formsIn({ collection, field }: Reference, keys: unknown[]): Promise<unknown[]> {
    // Only an index tells at once which types there are.
    if (field !== "_id") return Promise.resolve(keys.flatMap((key) => keyForms(key)));
    return this.#side(collection, field, this.#everything).formsOf(keys, MANY_TO_SEEK);
  }

  async #test(collection: string, path: string, condition: Document): Promise<Document> {
    const { reader, calendar } = this.restrictions;
    // Binding a long list is slow, and only a computed field needs it.
    if (!this.#isComputed(collection, path)) return { [path]: condition };
    return bindTrustedFilter({ [path]: condition }, await reader.whole.dataset(collection), calendar).filter;
  }

  /** The keys of the documents that match both kinds of filter. Those in `exact` are never loosened, and come first. */
  async #keysOf(
    { collection, field }: Reference,
    exact: Document[],
    filters: Document[],
  ): Promise<unknown[]> {
    const { reader, caps, limits } = this.source;
    const stages = narrowed([], filters);
    const chosen =
      (filters.length > 0 &&
        (await this.hooks.screened?.(`${field} ${filters.length}`, collection, stages))) ||
      stages;
    const pipeline = [
      ...narrowed(
        this.restrictions.reader.visibility.restrictsRows(collection) ? shielded(chosen) : chosen,
        exact,
      ),
      ...(await this.#keyStages(collection, field)),
      ...(this.hooks.mayBePartial ? [{ $limit: Math.min(limits.few, Math.ceil(limits.most / 5)) }] : []),
    ];
    const list = new KeyList(limits);
    const begin = () => async (rows: Document[]) => {
      list.add(keysIn(rows.map(({ _id }): unknown => _id))).orRefuse();
    };
    // The operator asked for this scan, and no change to the query could avoid it.
    await reader.aggregate(collection, pipeline, { ...caps, begin, mayScan: true });
    return list.orRefuse();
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
