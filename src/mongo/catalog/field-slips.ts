import type { Document } from "mongodb";
import { narrowlyMissed } from "../../base/narrow-miss.js";
import { escapeRegex, lastNameOf, parentOf } from "../../base/text.js";
import { acrossReference } from "../../definitions/definitions.js";
import { sendable } from "../driver/decoding.js";
import { unlessRefused } from "../driver/failure.js";
import type { Caps, Rows } from "../driver/reader.js";
import { joinPath, prefixesOf } from "../language/values.js";
import { type FilterTest, testsIn } from "../visibility/filter-tests.js";
import { matchesOf, WILDCARD, withoutIndexes } from "../visibility/globs.js";
import { choicesOf, mayConcern, mendingsOf } from "../visibility/near-globs.js";
import type { Slip } from "../visibility/slip.js";
import type { Collections } from "./collections.js";
import type { Dataset } from "./dataset.js";
import { ANY_KEY, fieldAt } from "./schema.js";

/** For a search that decides whether Mango starts, or whether a collection is withheld. */
const THOROUGH = { maxTimeMS: 3000 };
/** The rest of a long list of values is judged by the sample. */
const MAX_SEARCHES = 50;
const MAX_NEAR_VALUES = 10_000;
/** A search can be a scan, and every channel has the top level's filters, so it is kept for as long as the sample. */
const searches = new WeakMap<Dataset, Map<string, Promise<Rows | undefined>>>();

interface Audit {
  /** The sample of all rows that it went by. */
  dataset: Dataset;
  slips: Slip[];
  /** Documents that had what the policy names. Reading them again by id shows a rename before any sample does. */
  witnesses: { id: unknown; condition: Document }[];
}

/** Holds one policy's field names and values against the data. */
export class FieldSlips {
  readonly #audits = new Map<string, Audit>();
  readonly #pending = new Map<string, Promise<Slip[]>>();

  constructor(private readonly reader: Collections) {}

  /** For start-up, which can wait for a longer search than a question. `withNarrowing` adds those that show less. */
  async search(name: string, withNarrowing: boolean): Promise<Slip[]> {
    if (!this.#isNamed(name, withNarrowing)) return [];
    const audit = await this.#audit(name, { caps: THOROUGH, withNarrowing });
    if (!withNarrowing) this.#audits.set(name, audit);
    return audit.slips;
  }

  /** Those that show more, as the data is now. Calls that overlap share one look at it. */
  async widening(name: string): Promise<Slip[]> {
    if (!this.#isNamed(name, false)) return [];
    const slips = this.#pending.get(name) ?? this.#judge(name).finally(() => this.#pending.delete(name));
    this.#pending.set(name, slips);
    return slips;
  }

  async #judge(name: string): Promise<Slip[]> {
    let audit = this.#audits.get(name);
    if (audit && !(await this.#stillHolds(audit))) audit = await this.#audit(name, { fresh: true });
    else if (audit?.dataset !== (await this.reader.whole.dataset(name))) audit = await this.#audit(name);
    this.#audits.set(name, audit);
    return audit.slips;
  }

  async #stillHolds({ dataset, slips, witnesses }: Audit): Promise<boolean> {
    if (slips.length > 0) return false;
    if (witnesses.length === 0) return true;
    // A document may be the witness of several conditions.
    const byId = new Map<string, Document[]>();
    for (const { id, condition } of witnesses) {
      const key = JSON.stringify(id);
      byId.set(key, [...(byId.get(key) ?? [{ _id: { $eq: sendable(id) } }]), condition]);
    }
    const filter = { $or: [...byId.values()].map(($and) => ({ $and })) };
    const find = { filter, projection: { _id: 1 }, limit: byId.size };
    return (await this.reader.whole.probe(dataset.name, find, THOROUGH))?.length === byId.size;
  }

  #isNamed(name: string, withNarrowing: boolean): boolean {
    return this.#globsFor(name).length > 0 || this.#testsOn(name, withNarrowing).length > 0;
  }

  #globsFor(name: string): string[] {
    const { visibility } = this.reader;
    const globs = visibility.globs.fields.flatMap(choicesOf).filter((glob) => mayConcern(glob, name));
    return globs.length > 0 && visibility.hidesByName(name) ? [] : globs;
  }

  #testsOn(name: string, withNarrowing: boolean): FilterTest[] {
    const { rows, definitions } = this.reader.visibility;
    const { filters = [], parents = [] } = rows.ruleOf(name) ?? {};
    const definition = definitions.collections.get(name);
    // Beside another reference, one that is stored nowhere passes for unset.
    const references = parents.length > 1 ? parents.map(({ path }) => ({ [path]: null })) : [];
    return [...filters, ...references]
      .flatMap((filter) => testsIn(filter, definition))
      .filter(({ showsMore }) => showsMore || withNarrowing);
  }

  async #audit(
    name: string,
    options: { fresh?: boolean; caps?: Caps; withNarrowing?: boolean } = {},
  ): Promise<Audit> {
    const { fresh = false, caps = this.reader.probeCaps, withNarrowing = false } = options;
    const { whole, visibility } = this.reader;
    const dataset = await whole.dataset(name, { fresh });
    const audit: Audit = { dataset, slips: [], witnesses: [] };
    const paths = pathsOf(dataset);
    const tests = this.#testsOn(name, withNarrowing).map((test) => ({ ...test, isHidden: false }));
    for (const glob of this.#globsFor(name)) {
      const [match] = matchesOf("fields", glob, paths, visibility.databases);
      if (match) tests.push({ path: match.slice(name.length + 1), showsMore: true, isHidden: true });
      else audit.slips.push(...(await this.#globSlips(glob, dataset, caps)));
    }

    const canWitness = (await whole.typeOf(name)) === "collection";
    for (const [at, { path, text, showsMore, isHidden }] of tests.entries()) {
      const field = dataset.schema && fieldAt(dataset.schema, withoutIndexes(path));
      if (path.includes(ANY_KEY) || (text !== undefined && !field?.types.includes("String"))) continue;
      const condition = { [path]: text ?? { $exists: true } };
      const isSampled = Boolean(text === undefined ? field : field?.values.includes(text));
      const isSought = at < MAX_SEARCHES && (isSampled ? canWitness : text !== undefined);
      const holder = isSought ? await this.#holder(name, condition, this.reader.probeCaps) : undefined;
      if (holder && canWitness) audit.witnesses.push({ id: holder._id, condition });
      if (isSampled && holder === null && !fresh) return this.#audit(name, { ...options, fresh: true });
      if (holder || isSampled || isHidden) continue;

      const written = text ?? withoutIndexes(path);
      const { confirmed } = visibility.definitions;
      const own = paths.map((each) => each.slice(name.length + 1));
      const nearest =
        text === undefined
          ? (pathMissed(
              written,
              [...own, ...(showsMore ? await this.#rarePathsNear(dataset, written, caps) : [])],
              confirmed,
            ) ?? acrossReference(visibility.definitions, name, written))
          : valueMissed(
              text,
              [
                ...(field?.values ?? []),
                ...(isSought ? await this.#valuesNear(dataset, path, text, caps) : []),
              ],
              confirmed,
            );
      if (!nearest || (holder === undefined && (await this.#holder(name, condition, THOROUGH)))) continue;
      const within = text === undefined ? name : `${name}.${path}`;
      audit.slips.push({ key: "rows", collection: name, written, nearest, within, showsMore });
    }
    return audit;
  }

  /** For a glob that matches no sampled field of this collection. */
  async #globSlips(glob: string, dataset: Dataset, caps: Caps): Promise<Slip[]> {
    const { whole, visibility } = this.reader;
    const { name } = dataset;
    const matches = (each: string, paths: string[]): string[] =>
      matchesOf("fields", each, paths, visibility.databases);
    const { confirmed } = visibility.definitions;
    const unsampled = visibility.literalPaths(name).filter((path) => matches(glob, [`${name}.${path}`])[0]);
    // A glob for every collection is not worth a scan of each.
    const isOwn = glob.includes(".") && !WILDCARD.test(glob);
    const rare = isOwn
      ? await Promise.all(unsampled.map((path) => this.#rarePathsNear(dataset, path, caps)))
      : [];
    const shown = [...pathsOf(dataset), ...rare.flat().map((path) => `${name}.${path}`)].filter(
      (path) => !visibility.hidesField(name, path.slice(name.length + 1)),
    );
    // Neighbours in a list with spaces also form a phrase, which nobody wrote as one name.
    const isOneName = isOwn && !/\s/.test(glob);
    const [nearest = isOneName && unsampled[0] ? atAnotherDepth(glob, shown, confirmed) : undefined] =
      mendingsOf(glob, shown, confirmed).flatMap((mended) => matches(mended, shown));
    if (!nearest && (glob !== name || confirmed.includes(glob))) return [];

    const names = (await whole.names()).filter((each) => mayConcern(glob, each));
    // Not a survey: this may be running in one of its few lanes, and would wait for itself.
    for (const each of names) await whole.glance([each]);
    if (matches(glob, (await whole.sampled(names)).flatMap(pathsOf)).length > 0) return [];
    if ([...(await whole.findPaths(name, unsampled, THOROUGH)).values()].includes(true)) return [];
    return [{ key: "hide.fields", collection: name, written: glob, nearest, showsMore: true }];
  }

  /** A document that meets the condition. Null if there is none, and undefined if that was not settled in time. */
  async #holder(name: string, filter: Document, caps: Caps): Promise<Document | null | undefined> {
    const found = await this.reader.whole.probe(name, { filter, projection: { _id: 1 }, limit: 1 }, caps);
    return found && (found[0] ?? null);
  }

  /** One slip leaves either the start or the end of a text whole, so the server can narrow the search. */
  async #valuesNear(dataset: Dataset, path: string, text: string, caps: Caps): Promise<string[]> {
    const letters = Array.from(text.replaceAll(/[\s_.-]/g, ""), escapeRegex);
    const half = Math.floor(letters.length / 2);
    const [start, end] = [letters.slice(0, half), letters.slice(half + 1)].map((part) =>
      ["", ...part, ""].join("[\\s_.-]*"),
    );
    const $regex = [`^${start}`, `${end}$`, ...itemsOf(text).map((item) => `^${escapeRegex(item)}$`)].join(
      "|",
    );
    const isNear = { $match: { [path]: { $regex, $options: "i" } } };
    return this.#textsOf(dataset, [isNear, ...unwindsOf(path), { $group: { _id: `$${path}` } }], caps);
  }

  /** The path with its first unsampled name replaced by each that is stored in its place, however rarely. */
  async #rarePathsNear(dataset: Dataset, path: string, caps: Caps): Promise<string[]> {
    const { schema, isWhole, name } = dataset;
    const lacking = schema && prefixesOf(path).find((prefix) => !fieldAt(schema, prefix));
    if (!lacking || isWhole || (await this.reader.whole.typeOf(name)) !== "collection") return [];
    const parent = parentOf(lacking);
    const holders = parent
      ? [...unwindsOf(parent), { $match: { $expr: { $eq: [{ $type: `$${parent}` }, "object"] } } }]
      : [];
    const keys = { $map: { input: { $objectToArray: parent ? `$${parent}` : "$$ROOT" }, in: "$$this.k" } };
    const pipeline = [
      ...holders,
      { $group: { _id: keys } },
      { $unwind: "$_id" },
      { $group: { _id: "$_id" } },
    ];
    return (await this.#textsOf(dataset, pipeline, caps)).map(
      (key) => joinPath(parent, key) + path.slice(lacking.length),
    );
  }

  /** The texts that a pipeline groups by, or none if that takes too long. */
  async #textsOf(dataset: Dataset, pipeline: Document[], caps: Caps): Promise<string[]> {
    const earlier = searches.get(dataset) ?? new Map<string, Promise<Rows | undefined>>();
    const key = JSON.stringify(pipeline);
    const search =
      earlier.get(key) ??
      unlessRefused(this.reader.whole.aggregate(dataset.name, pipeline, { ...caps, rows: MAX_NEAR_VALUES }));
    const found = await search;
    searches.set(dataset, earlier.set(key, search));
    return found?.rows.flatMap(({ _id }) => (typeof _id === "string" ? [_id] : [])) ?? [];
  }
}

function unwindsOf(path: string): Document[] {
  return prefixesOf(path).map((prefix) => ({ $unwind: `$${prefix}` }));
}

function pathMissed(path: string, stored: string[], confirmed: string[]): string | undefined {
  return narrowlyMissed(path, stored, confirmed) ?? atAnotherDepth(path, stored, confirmed);
}

/** `address.country` for `country`, and `region` for `accounts.region`. */
function atAnotherDepth(path: string, stored: string[], confirmed: string[]): string | undefined {
  const name = lastNameOf(path);
  if (stored.includes(path) || confirmed.includes(path) || confirmed.includes(name)) return undefined;
  return stored.find((each) => lastNameOf(each) === name);
}

function valueMissed(text: string, stored: unknown[], confirmed: string[]): string | undefined {
  if (stored.includes(text) || confirmed.includes(text)) return undefined;
  const texts = stored.filter((each) => typeof each === "string");
  return narrowlyMissed(text, texts) ?? itemsOf(text).find((item) => texts.includes(item));
}

/** The values that were written as one, as in `"NA, APAC"`. */
function itemsOf(text: string): string[] {
  return text.split(/\s*[,;|"[\]]\s*/).filter((item) => item && item !== text);
}

/** Its sampled and its computed fields, as `collection.path`. */
function pathsOf({ name, fields, definition }: Dataset): string[] {
  const computed = [...definition.fields].filter(
    ([, field]) => field.expression !== undefined || field.rollup,
  );
  return [...fields, ...computed].map(([path]) => `${name}.${path}`);
}
