import { DateTime } from "luxon";
import type { Document } from "mongodb";
import { hashOf } from "../base/hash.js";
import { isWithin, pathsInFilter, segmentsIn } from "../base/paths.js";
import { didYouMean, nearest, pathVariants } from "../base/suggest.js";
import { quote } from "../base/text.js";
import { ToolExecutionError } from "../base/tool-error.js";
import type { Definitions } from "../definitions/definitions.js";
import type { Measure, Metric } from "../definitions/metric.js";
import type { Dataset } from "../mongo/catalog/dataset.js";
import { fieldAt } from "../mongo/catalog/schema.js";
import type { VisibleReader } from "../mongo/catalog/visible-reader.js";
import type { Database } from "../mongo/database.js";
import { toJson } from "../mongo/language/request.js";
import { parsePeriod, type Period, PERIOD_FORMS } from "../time/period.js";
import type { Hide } from "../tools/context.js";
import { type Ground, Pass } from "./compile/pass.js";
import { renameInFilter } from "./compile/rewrite.js";
import { pathFor, type Place, placesOn, routeOf } from "./compile/routes.js";
import type { MetricsInput } from "./input.js";
import { isDated, measuresOf, placesNeededBy, storedPlaces } from "./measures.js";
import { VisibleMetrics } from "./offered.js";

/** More time than the query path's own search gets, since a misspelt field would give a confident zero. */
const SEARCH = { maxTimeMS: 5000 };

/** A request for metrics that has been checked against the definitions, the policy and the data. */
export interface Plan {
  metrics: Metric[];
  passes: Pass[];
  period?: Period;
  definitions: Definitions;
  now: DateTime;
  ignoreDefaults?: string[];
}

/** Plans the requests of one asker at one moment. */
export class Planner implements Ground {
  readonly definitions: Definitions;
  readonly now: DateTime;
  readonly #reader: VisibleReader;
  readonly #sight: VisibleMetrics;
  readonly #datasets = new Map<string, Dataset>();

  constructor(database: Database, hide: Hide | undefined, now = new Date()) {
    this.definitions = database.definitions;
    this.now = DateTime.fromJSDate(now, { zone: database.timeZone });
    this.#reader = database.reader(hide);
    this.#sight = new VisibleMetrics(this.#reader, this.definitions);
  }

  fieldAt({ collection, path }: Place): ReturnType<typeof fieldAt> {
    const schema = this.#datasets.get(collection)?.schema;
    return schema && fieldAt(schema, path);
  }

  /** A hidden metric is refused in the same words as one that does not exist. */
  async metricsNamed(names: string[]): Promise<Metric[]> {
    const metrics = await this.#sight.offered(
      names.flatMap((name) => this.definitions.metrics.get(name) ?? []),
    );
    const unknown = names.find((name, at) => metrics[at]?.name !== name);
    if (unknown === undefined) return metrics;
    const synonyms = new Map((await this.#sight.offered()).map((each) => [each.name, each.synonyms]));
    const all = [...synonyms.keys()];
    const advice =
      didYouMean(unknown, all, (name) => [name, ...(synonyms.get(name) ?? [])]) ||
      (all.length > 0 ? ` Use one of: ${all.slice(0, 50).join(", ")}.` : "");
    throw new ToolExecutionError(`No metric named ${quote(unknown)} is available.${advice}`);
  }

  /** Throws for a request that is refused. `extra` are measures to work out beside the metrics. */
  async plan(input: MetricsInput, extra: Measure[] = []): Promise<Plan> {
    const { definitions, now } = this;
    const metrics = await this.metricsNamed(input.metrics);
    const period = this.#periodOf(input, metrics);
    const measures = [...measuresOf(metrics, definitions), ...extra];
    const groups = new Map<string, [Measure, ...Measure[]]>();
    for (const measure of new Map(measures.map((each) => [each.name, each])).values()) {
      await this.#requireFields(measure);
      const key = hashOf(
        [measure.collection, measure.filter ?? {}, measure.unwind, measure.time, measure.active],
        16,
      );
      groups.set(key, [...(groups.get(key) ?? []), measure] as [Measure, ...Measure[]]);
    }

    const passes: Pass[] = [];
    for (const group of groups.values()) {
      const [first] = group;
      const own = (path: string): string => pathFor(definitions, first, measures, path);
      const filter = await this.#filterFor(first, toJson(input.filter ?? {}) as Document, own);
      const pass = new Pass(group, (input.by ?? []).map(own), filter, this);
      for (const path of [...pass.by, ...pathsInFilter(filter)])
        await this.#requirePath(path, first, metrics);
      refuseMiscounts(pass, this);
      passes.push(pass);
    }
    return { metrics, passes, period, definitions, now, ignoreDefaults: input.ignore_defaults };
  }

  #periodOf({ period: text, grain, compare }: MetricsInput, metrics: Metric[]): Period | undefined {
    const undated = metrics.find((metric) => !isDated(metric, this.definitions));
    if (undated && (text ?? grain ?? compare)) {
      throw new ToolExecutionError(
        `${undated.name} is a figure for now, so it takes no period, grain or compare.`,
      );
    }
    if (compare && !text && !grain) throw new ToolExecutionError("compare needs a period or a grain.");
    const period = text === undefined ? undefined : parsePeriod(text, this.now, this.definitions.calendar);
    if (text && !period) throw new ToolExecutionError(`${quote(text)} is not a period. Use ${PERIOD_FORMS}.`);
    return period;
  }

  /** Writes out the segments of other collections, such as `account.large`. */
  async #filterFor(
    { collection }: Measure,
    filter: Document,
    own: (path: string) => string,
  ): Promise<Document> {
    const written = new Map<string, Document>();
    for (const name of segmentsIn(filter)) {
      const route = routeOf(this.definitions, collection, own(name));
      const hop = route.hops.at(-1);
      const segments = (await this.#sight.outline(route.collection))?.definition?.segments ?? [];
      const spell = (wanted: string): Document | undefined => {
        const segment = segments.find((each) => each.name === wanted);
        return segment && renameInFilter(segment.filter, (path) => `${hop?.name}.${path}`, spell);
      };
      const spelt = hop && spell(route.path);
      const isThere = { [`${hop?.name}.${hop?.reference.field}`]: { $exists: true } };
      written.set(name, spelt ? { $and: [isThere, spelt] } : { $segment: own(name) });
    }
    return renameInFilter(filter, own, (name) => written.get(name));
  }

  async #requireFields(measure: Measure): Promise<void> {
    await this.#load(measure.collection);
    const lacking = await this.#firstLacking(placesNeededBy(measure, this.definitions));
    if (!lacking) return;
    const advice = didYouMean(lacking.path, this.#pathsOf(lacking.collection), pathVariants);
    throw new ToolExecutionError(
      `The metric ${measure.name} cannot run: it needs ${quote(lacking.path)}, which no document of ${lacking.collection} has.${advice}`,
    );
  }

  async #requirePath(path: string, measure: Measure, metrics: Metric[]): Promise<void> {
    const places = placesOn(routeOf(this.definitions, measure.collection, path));
    const isPath = !/(^|\.)(\$|\.|$)|\0/.test(path);
    if (isPath && (await this.#sight.sees(places)) && !(await this.#firstLacking(places))) return;

    const listed = [...new Set(metrics.flatMap(({ dimensions }) => dimensions))].filter(
      (each) => each !== path,
    );
    const reached = this.#pathsOf(measure.collection);
    for (const [key, { reference }] of this.#datasets.get(measure.collection)?.definition?.fields ?? []) {
      if (!reference || !(await this.#load(reference.collection).catch(() => undefined))) continue;
      reached.push(...this.#pathsOf(reference.collection).map((far) => `${reference.as ?? key}.${far}`));
    }
    const near = nearest(path, [...new Set([...listed, ...reached])], pathVariants).map(quote);
    const advice = [
      near.length > 0 && `Did you mean ${near.join(" or ")}?`,
      listed.length > 0 && `The usual dimensions are ${listed.join(", ")}.`,
    ];
    throw new ToolExecutionError(
      [`The metric ${measure.name} has no dimension or field ${quote(path)}.`, ...advice]
        .filter(Boolean)
        .join(" "),
    );
  }

  /** A field counts as lacking only once the whole collection has been searched for it. */
  async #firstLacking(places: Place[]): Promise<Place | undefined> {
    for (const place of places.flatMap((each) => storedPlaces(each, this.definitions))) {
      const dataset = await this.#load(place.collection);
      const named = { ...place, path: place.path.replaceAll(/\.\d+(?=\.|$)/g, "") };
      if (dataset.fields.length === 0 || this.fieldAt(place) || this.fieldAt(named)) continue;
      const found = await this.#reader.findPaths(place.collection, [place.path], SEARCH);
      if (found.get(place.path) === false) return place;
      await this.#load(place.collection);
    }
    return undefined;
  }

  async #load(collection: string): Promise<Dataset> {
    const dataset = await this.#reader.dataset(collection);
    this.#datasets.set(collection, dataset);
    return dataset;
  }

  #pathsOf(collection: string): string[] {
    const { fields = [], definition } = this.#datasets.get(collection) ?? {};
    const computed = [...(definition?.fields ?? [])].filter(([, field]) => field.expression !== undefined);
    return [...fields, ...computed].map(([path]) => path);
  }
}

function refuseMiscounts(pass: Pass, ground: Ground): void {
  const { name, time, active = [], unwind = "" } = pass.first;
  for (const path of pass.by) {
    const array = pass.arrayOn(path);
    if (array) throw countsTwice(name, path, `${array} is a list`);
  }
  for (const measure of pass.measures) {
    const argument: unknown = Object.values(measure.value ?? {})[0];
    const value = typeof argument === "string" ? argument.slice(1) : undefined;
    for (const path of [value, measure.distinct, time, ...active]) {
      const array = path && pass.arrayOn(path);
      if (!array) continue;
      const fix = isWithin(array, unwind) || !unwind ? ` Its definition needs "unwind: ${array}".` : "";
      throw new ToolExecutionError(`The metric ${measure.name} cannot run: ${array} is a list.${fix}`);
    }
  }
  for (const path of [time, ...active].filter((each) => each !== undefined)) {
    const route = pass.route(path);
    const { stored } = ground.definitions.collections.get(route.collection)?.fields.get(route.path) ?? {};
    const types = ground.fieldAt(route)?.types.filter((type) => type !== "Null") ?? [];
    if (stored || types.length === 0 || !types.every((type) => type === "Number" || type === "Long"))
      continue;
    throw new ToolExecutionError(
      `The metric ${name} cannot run: ${path} holds numbers, not dates. Its definition needs "stored: unix_seconds" or "stored: unix_ms".`,
    );
  }
}

export function countsTwice(metric: string, path: string, reason: string): ToolExecutionError {
  return new ToolExecutionError(
    `${metric} cannot be split by ${quote(path)}: ${reason}, so a document would be counted twice or more.`,
  );
}
