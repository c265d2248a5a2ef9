import type { Document } from "mongodb";
import type { Findings } from "../bind/values/findings.js";
import type { Dataset } from "../catalog/dataset.js";
import { fieldAt } from "../catalog/schema.js";
import type { VisibleReader } from "../catalog/visible-reader.js";
import { serverCode } from "../driver/failure.js";
import type { Caps } from "../driver/reader.js";
import { mapJoins } from "../language/stage-facts.js";
import { type Restrictions, rulesWithin } from "../restrict/restrictions.js";
import { shielded } from "../restrict/shield.js";
import { censusOf } from "./census.js";
import { type Inspection, inspectionOf } from "./inspections.js";
import { deadReference, type Look, missedFields, missedValues } from "./misses.js";
import { type Spoiler, undisclosed, WithheldError } from "./spoiler.js";
import { InspectedRead, TRIPPED } from "./stages.js";
import { type Use, usesOf } from "./uses.js";

const TRIPPED_READ = new RegExp(`${TRIPPED}(\\d+)-`);

export function lookWith(reader: VisibleReader, caps: Caps): Look {
  return async (collection, stages, rows) =>
    (await reader.aggregate(collection, shielded(stages), { ...caps, rows, bytes: 2 ** 23 })).rows;
}

/**
 * Finds what would spoil one query's result. Each of its reads first runs guarded, and stops at a suspect document.
 * Only then is a census taken, and the query runs again: over mended values, or as it is if it may not be changed.
 */
export class Screen {
  readonly spoilers: Spoiler[] = [];
  /** By a name that is the same at each try. */
  readonly #reads = new Map<string, { read: InspectedRead; verdict?: "plain" | "mended" }>();
  readonly #look: Look;
  readonly #currencies = new Map<string, string | undefined>();

  constructor(
    private readonly findings: Findings,
    private readonly restrictions: Restrictions,
    private readonly caps: Caps,
    /** False for a fixed query, which is only told what was found. */
    private readonly mends: boolean,
    /** Uses that the query's own text does not show. Code that adds rows up itself names the currencies here. */
    private readonly more: Use[] = [],
  ) {
    this.#look = lookWith(restrictions.reader, caps);
  }

  /** Runs the query, whose pipelines go through `around` and `aroundKeys`. */
  async run<Result>(attempt: () => Promise<Result>): Promise<Result> {
    await this.#add(await this.#slips());
    for (;;) {
      try {
        return await attempt();
      } catch (error) {
        const number = serverCode(error) !== undefined && TRIPPED_READ.exec((error as Error).message)?.[1];
        const entry = number && [...this.#reads.values()][Number(number)];
        if (!entry || entry.verdict) throw error;
        await this.#settle(entry);
      }
    }
  }

  /** After the run, the one currency that a field held. With no census it is the usual one: any other stops the query. */
  currencyIn({ schema }: Dataset, path: string): string | undefined {
    if (this.#currencies.has(path)) return this.#currencies.get(path);
    return (schema && fieldAt(schema, path))?.values[0]?.trim().toUpperCase();
  }

  /** For a pipeline that has its defaults, and does not have its row filters yet: those are never loosened. */
  async around(collection: string, pipeline: Document[]): Promise<Document[]> {
    const uses = new Map<string, Use[]>();
    for (const name of this.findings.datasets.keys())
      uses.set(name, await this.#usesIn(name, [this.findings]));
    uses.set(collection, await this.#ownUses(collection));
    // A plain join would be far slower with a pipeline, so what cannot be guarded is counted beforehand.
    const unguarded: string[] = [];
    const screenAll = (): Document[] => {
      let joins = 0;
      const screen = (name: string, from: string, stages: Document[] | undefined): Document[] | undefined => {
        const screened = this.#screened(name, stages ?? [], uses.get(from) ?? []);
        const entry = this.#reads.get(name);
        if (!entry || entry.verdict === "mended" || (stages && !stages[0]?.$geoNear))
          return entry ? screened : stages;
        if (!entry.verdict) unguarded.push(name);
        return stages;
      };
      const joined = mapJoins(pipeline, ({ name, from, options }) => {
        const stages = screen(`join ${joins++}`, from, options.pipeline);
        return stages && name !== "$graphLookup" ? { ...options, pipeline: stages } : options;
      });
      return screen("query", collection, joined) ?? joined;
    };
    const screened = screenAll();
    if (this.#reads.size === 0) return pipeline;
    if (unguarded.length === 0) return screened;
    for (const [name, entry] of this.#reads) if (unguarded.includes(name)) await this.#settle(entry);
    return screenAll();
  }

  /** For stages that choose the keys which a collection's defaults leave out. */
  async aroundKeys(name: string, collection: string, stages: Document[]): Promise<Document[]> {
    return this.#screened(`${name} ${collection}`, stages, await this.#usesIn(collection, []));
  }

  /** A stage that chooses every document which the query may come to read, once odd values are mended. */
  async widened(collection: string, pipeline: Document[]): Promise<Document[]> {
    return [new InspectedRead(pipeline, this.#inspectionsOf(await this.#ownUses(collection))).widened];
  }

  async #ownUses(collection: string): Promise<Use[]> {
    const isOutranked = (use: Use): boolean =>
      (this.mends && use.role === "currency") ||
      this.more.some(({ path, role }) => path === use.path && role === use.role);
    const own = await this.#usesIn(collection, [this.findings]);
    return [...own.filter((use) => !isOutranked(use)), ...this.more];
  }

  #inspectionsOf(uses: Use[]): Inspection[] {
    return uses.flatMap((use) => inspectionOf(use, this.findings.calendar.zone) ?? []);
  }

  #screened(name: string, pipeline: Document[], uses: Use[]): Document[] {
    const inspections = this.#inspectionsOf(uses);
    if (inspections.length === 0) return pipeline;
    const entry = { ...this.#reads.get(name), read: new InspectedRead(pipeline, inspections) };
    this.#reads.set(name, entry);
    if (entry.verdict) return entry.verdict === "plain" ? pipeline : entry.read.mended();
    return entry.read.guarded([...this.#reads.keys()].indexOf(name));
  }

  async #settle(entry: { read: InspectedRead; verdict?: "plain" | "mended" }): Promise<void> {
    const { spoilers: found, currencies } = await censusOf(entry.read, this.#look);
    for (const each of currencies) this.#currencies.set(...each);
    await this.#add(found);
    entry.verdict = this.mends && found.some(({ code }) => code !== "undated") ? "mended" : "plain";
  }

  async #usesIn(collection: string, own: Findings[]): Promise<Use[]> {
    const defaults = (await this.restrictions.defaultsOf(collection))?.own ?? [];
    const uses = usesOf(collection, [...own, ...defaults.map(({ findings }) => findings)]);
    // The server keeps the time of a time series a date, and a looser filter would make it open every bucket.
    const timeField = await this.restrictions.reader.whole.timeFieldOf(collection);
    return uses.filter(({ path }) => path !== timeField);
  }

  /** What is wrong with the filters themselves, whichever documents they are run on. */
  async #slips(): Promise<Spoiler[]> {
    const { reader } = this.restrictions;
    const names = [...this.findings.datasets.keys()];
    const rules = rulesWithin(await Promise.all(names.map((name) => this.restrictions.defaultsOf(name))));
    const all = [this.findings, ...rules.flatMap(({ own }) => own.map(({ findings }) => findings))];
    const collections = new Set([...names, ...rules.map(({ collection }) => collection)]);
    const looks: [Look, Look] = [this.#look, lookWith(reader.whole, this.caps)];
    const found = await Promise.all([
      ...all.map((findings) => missedFields(findings, this.#look)),
      ...[...collections].flatMap((name) => usesOf(name, all)).map((use) => missedValues(use, this.#look)),
      ...rules.flatMap(({ collection, parents }) =>
        parents.map(async ({ path, reference }) => {
          const [dataset, other] = [
            await reader.whole.dataset(collection),
            await reader.whole.dataset(reference.collection),
          ];
          const isComputed = dataset.computed.has(path) || other.computed.has(reference.field);
          const dead = isComputed ? [] : await deadReference(dataset, path, reference, looks);
          return (await reader.outline(reference.collection)) ? dead : dead.map(undisclosed);
        }),
      ),
    ]);
    return found.flat();
  }

  async #add(found: Spoiler[]): Promise<void> {
    for (const spoiler of found) {
      const outline = spoiler.collection
        ? await this.restrictions.reader.outline(spoiler.collection)
        : undefined;
      const isHidden = !outline || outline.hides(spoiler.path);
      // That a hidden field has odd values is itself hidden, so one that can be mended goes unmentioned.
      if (!(isHidden && this.mends && spoiler.takenAs))
        this.spoilers.push(isHidden ? undisclosed(spoiler) : spoiler);
    }
    const withholding = this.spoilers.filter(({ takenAs }) => !takenAs);
    if (this.mends && withholding.length > 0) throw new WithheldError(withholding);
  }
}
