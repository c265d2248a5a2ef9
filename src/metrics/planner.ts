import { DateTime } from "luxon";
import type { Document } from "mongodb";
import { segmentsIn } from "../base/paths.js";
import { didYouMean, nearest, pathVariants } from "../base/suggest.js";
import { quote } from "../base/text.js";
import { ToolExecutionError } from "../base/tool-error.js";
import type { Definitions } from "../definitions/definitions.js";
import { hasPart, type Metric, partsOf, splitFigure, TARGET_PARTS } from "../definitions/metric.js";
import type { Dataset } from "../mongo/catalog/dataset.js";
import { fieldAt } from "../mongo/catalog/schema.js";
import type { VisibleReader } from "../mongo/catalog/visible-reader.js";
import type { Database } from "../mongo/database.js";
import { toJson } from "../mongo/language/request.js";
import { isNumeric } from "../mongo/language/values.js";
import type { Hide } from "../tools/context.js";
import { type Known, listOn } from "./emit/source.js";
import { emptyAsk, plan } from "./kinds/plan.js";
import { collectionsOf, metricOf } from "./kinds/traits.js";
import { VisibleMetrics } from "./offered.js";
import { countsTwice } from "./passes/open-pass.js";
import type { Ask } from "./plan/ask.js";
import { pathsReadBy, type Read, readsOf, timePathsOf } from "./plan/nodes.js";
import { pathsTestedBy, placesNeededBy, storedPlaces } from "./plan/places.js";
import { type Place, placesOn, routeOf } from "./plan/routes.js";

/** More time than the query path's own search gets, since a misspelt field would give a confident zero. */
const SEARCH = { maxTimeMS: 5000 };

/** Checks the requests of one asker at one moment against the definitions, the policy and the data. */
export class Planner implements Known {
  readonly definitions: Definitions;
  readonly now: DateTime;
  readonly #visible: VisibleMetrics;
  readonly #reader: VisibleReader;
  readonly #datasets = new Map<string, Dataset>();

  constructor(database: Database, hide: Hide | undefined, now = new Date()) {
    this.definitions = database.definitions;
    this.now = DateTime.fromJSDate(now, { zone: database.timeZone });
    this.#reader = database.reader(hide);
    this.#visible = new VisibleMetrics(this.#reader, this.definitions);
  }

  dataset(collection: string): Dataset | undefined {
    return this.#datasets.get(collection);
  }

  sees(places: Place[]): Promise<boolean> {
    return this.#visible.sees(places);
  }

  async load(collection: string): Promise<Dataset> {
    const dataset = await this.#reader.dataset(collection);
    this.#datasets.set(collection, dataset);
    return dataset;
  }

  /** The metric behind a name such as `revenue` or `activation.signups`. A hidden one is refused like one that does not exist. */
  async metricFor(figure: string): Promise<Metric> {
    const { metrics } = this.definitions;
    const [name, part] = splitFigure(figure);
    const defined = metrics.get(name);
    const [metric] = defined ? await this.#visible.offered([defined]) : [];
    if (metric && (part === undefined || hasPart(metric, part, metrics))) return metric;
    if (metric) {
      const parts = [...partsOf(metric, metrics), ...(metric.target ? TARGET_PARTS : [])];
      const advice =
        didYouMean(part ?? "", parts) || (parts.length > 0 ? ` It has: ${parts.join(", ")}.` : "");
      throw new ToolExecutionError(`${name} has no part ${quote(part ?? "")}.${advice}`);
    }
    const synonyms = new Map((await this.#visible.offered()).map((each) => [each.name, each.synonyms]));
    const all = [...synonyms.keys()];
    const advice =
      didYouMean(name, all, (each) => [each, ...(synonyms.get(each) ?? [])]) ||
      (all.length > 0 ? ` Use one of: ${all.slice(0, 50).join(", ")}.` : "");
    throw new ToolExecutionError(`No metric named ${quote(name)} is available.${advice}`);
  }

  /** What the figures are planned for, as yet with no rows. Throws for a request that is refused. */
  async ask(
    figures: string[],
    { by = [], filter = {} }: { by?: string[] | undefined; filter?: Document | undefined },
  ): Promise<Ask> {
    const { definitions, now } = this;
    const metrics: Metric[] = [];
    for (const figure of figures) metrics.push(await this.metricFor(figure));
    const targets = figures.flatMap(
      (figure, at) =>
        (TARGET_PARTS.some((part) => figure.endsWith(`.${part}`)) && metrics[at]?.target?.metric) || [],
    );
    const all = [...metrics, ...targets.map((name) => metricOf(name, definitions))];
    const collections = [...new Set(all.flatMap((metric) => collectionsOf(metric, definitions)))];
    await Promise.all(collections.map((collection) => this.load(collection)));
    const has = (place: Place): boolean =>
      this.#fieldAt(place) !== undefined && !this.dataset(place.collection)?.hides(place.path);
    const ask = { ...emptyAsk(definitions, now), by, asked: toJson(filter) as Document, collections, has };
    const listed = [...new Set(metrics.flatMap(({ dimensions }) => dimensions))];
    for (const read of readsOf(figures.map((figure) => plan(figure, ask)))) await this.#check(read, listed);
    return ask;
  }

  async #check(read: Read, listed: string[]): Promise<void> {
    const { definitions } = this;
    const { source } = read;
    await this.load(source.collection);
    const needed = placesNeededBy(read, definitions).filter(
      ({ path }) => !definitions.confirmed.includes(path),
    );
    const lacking = await this.#firstLacking(needed, true);
    if (lacking) {
      const advice = didYouMean(lacking.path, this.#pathsOf(lacking.collection), pathVariants);
      throw new ToolExecutionError(
        `The metric ${source.metric} cannot run: it needs ${quote(lacking.path)}, which no document of ${lacking.collection} has.${advice || " If none has it yet, add it to confirmed in the definitions file."}`,
      );
    }
    const segments = source.asked.flatMap(segmentsIn);
    for (const name of segments) await this.#requireSegment(name, source.collection);
    const asked = pathsReadBy({
      source: { ...source, conditions: [] },
      dating: { kind: "none" },
      values: [],
    });
    const tested = source.asked.flatMap((each) => pathsTestedBy(each, source.collection, definitions));
    for (const path of new Set([...asked.filter((each) => !segments.includes(each)), ...tested]))
      await this.#requirePath(path, read, listed);
    this.#refuseMiscounts(read);
  }

  async #requireSegment(name: string, collection: string): Promise<void> {
    const route = routeOf(this.definitions, collection, name);
    const isReached = await this.#visible.sees(placesOn({ ...route, path: "" }));
    const names = (
      (isReached && (await this.#visible.outline(route.collection))?.definition.segments) ||
      []
    ).map((each) => each.name);
    if (names.includes(route.path)) return;
    const advice =
      didYouMean(route.path, names) || (names.length > 0 ? ` There are: ${names.join(", ")}.` : "");
    throw new ToolExecutionError(`There is no segment ${quote(name)}.${advice}`);
  }

  async #requirePath(
    path: string,
    { source: { metric, collection } }: Read,
    listed: string[],
  ): Promise<void> {
    const places = placesOn(routeOf(this.definitions, collection, path));
    const isPath = !/(^|\.)(\$|\.|$)|\0/.test(path);
    if (isPath && (await this.#visible.sees(places)) && !(await this.#firstLacking(places))) return;

    const others = listed.filter((each) => each !== path);
    const reached = this.#pathsOf(collection);
    for (const [key, { reference }] of this.dataset(collection)?.definition.fields ?? []) {
      if (!reference || !(await this.load(reference.collection).catch(() => undefined))) continue;
      reached.push(...this.#pathsOf(reference.collection).map((far) => `${reference.as ?? key}.${far}`));
    }
    const near = nearest(path, [...new Set([...others, ...reached])], pathVariants).map(quote);
    const advice = [
      near.length > 0 && `Did you mean ${near.join(" or ")}?`,
      others.length > 0 && `The usual dimensions are ${others.join(", ")}.`,
      "of" in metricOf(metric, this.definitions) &&
        `It takes only those of ${collection}, so that nobody changes group.`,
    ];
    throw new ToolExecutionError(
      [`The metric ${metric} has no dimension or field ${quote(path)}.`, ...advice].filter(Boolean).join(" "),
    );
  }

  /**
   * A field counts as lacking only once the whole collection has been searched for it. One that the definitions name
   * is no slip if only rows that the asker may not see have it, as when none of their customers has left yet.
   */
  async #firstLacking(places: Place[], isDefined = false): Promise<Place | undefined> {
    for (const place of places.flatMap((each) => storedPlaces(each, this.definitions))) {
      const dataset = await this.load(place.collection);
      const named = { ...place, path: place.path.replaceAll(/\.\d+(?=\.|$)/g, "") };
      if (
        dataset.fields.length === 0 ||
        dataset.computedAt(place.path) ||
        this.#fieldAt(place) ||
        this.#fieldAt(named)
      )
        continue;
      const found = await this.#reader.findPaths(place.collection, [place.path], SEARCH);
      if (found.get(place.path) === false && !(isDefined && (await this.#isInOtherRows(place)))) return place;
      await this.load(place.collection);
    }
    return undefined;
  }

  async #isInOtherRows({ collection, path }: Place): Promise<boolean> {
    const { whole } = this.#reader;
    return whole !== this.#reader && (await whole.findPaths(collection, [path], SEARCH)).get(path) !== false;
  }

  #refuseMiscounts({ source, dating, values }: Read): void {
    const { metric, collection, unwind } = source;
    for (const path of source.by) {
      const list = listOn(source, path, this);
      if (list) throw countsTwice(metric, path, `${list} is a list`);
    }
    const measured = values.flatMap(({ of }) => (typeof of === "string" ? [of.slice(1)] : []));
    for (const path of [...measured, ...timePathsOf(dating)]) {
      const list = listOn(source, path, this);
      const fix = !unwind || list?.startsWith(unwind) ? ` Its definition needs "unwind: ${list}".` : "";
      if (list) throw new ToolExecutionError(`The metric ${metric} cannot run: ${list} is a list.${fix}`);
    }
    for (const path of timePathsOf(dating)) {
      const route = routeOf(this.definitions, collection, path);
      const types = this.#fieldAt(route)?.types.filter((type) => type !== "Null") ?? [];
      if (
        this.dataset(route.collection)?.storedTime(route.path) ||
        types.length === 0 ||
        !types.every(isNumeric)
      )
        continue;
      throw new ToolExecutionError(
        `The metric ${metric} cannot run: ${path} holds numbers, not dates. Its definition needs "stored: unix_seconds" or "stored: unix_ms".`,
      );
    }
  }

  #fieldAt({ collection, path }: Place): ReturnType<typeof fieldAt> {
    const schema = this.dataset(collection)?.schema;
    return schema && fieldAt(schema, path);
  }

  #pathsOf(collection: string): string[] {
    const { fields = [], definition } = this.dataset(collection) ?? {};
    const computed = [...(definition?.fields ?? [])].filter(
      ([, field]) => field.expression !== undefined || field.rollup,
    );
    return [...fields, ...computed].map(([path]) => path);
  }
}
