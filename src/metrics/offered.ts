import { DateTime } from "luxon";
import { isToolError } from "../base/tool-error.js";
import type { Definitions } from "../definitions/definitions.js";
import type { Metric } from "../definitions/metric.js";
import { Dataset } from "../mongo/catalog/dataset.js";
import type { VisibleReader } from "../mongo/catalog/visible-reader.js";
import type { Database } from "../mongo/database.js";
import { DownError, plainly } from "../mongo/driver/failure.js";
import type { Hide } from "../tools/context.js";
import { emptyAsk, plan } from "./kinds/plan.js";
import { collectionsOf, dimensionsOf } from "./kinds/traits.js";
import { type Read, readsOf } from "./plan/nodes.js";
import { placesNeededBy } from "./plan/places.js";
import { type Place, placesOn, routeOf } from "./plan/routes.js";

/** What a figure reads under any policy, and what each of its dimensions reads besides. */
interface Needs {
  reads: Read[];
  places: Place[];
  dimensions: Map<string, Place[]>;
}

const needs = new WeakMap<Definitions, Map<string, Needs>>();

/** Permissions are read from the plan, so a new kind of metric needs no rule of its own. */
function needsOf(figure: string, metric: Metric, definitions: Definitions): Needs {
  const known = needs.get(definitions) ?? new Map<string, Needs>();
  needs.set(definitions, known);
  if (known.has(figure)) return known.get(figure) as Needs;
  const by = dimensionsOf(metric, definitions);
  const ask = {
    ...emptyAsk(definitions, DateTime.now()),
    by,
    collections: collectionsOf(metric, definitions),
  };
  let reads: Read[] = [];
  try {
    reads = readsOf([plan(figure, ask)]);
  } catch (error) {
    // It stays on offer where its collections are, so that asking for it tells what is wrong.
    if (!isToolError(error)) throw error;
  }
  const places = [
    ...ask.collections.map((collection) => ({ collection, path: "" })),
    ...reads.flatMap((read) => placesNeededBy(read, definitions)),
  ];
  const placesOf = (at: number): Place[] =>
    reads.flatMap(({ source }) =>
      source.by[at] ? placesOn(routeOf(definitions, source.collection, source.by[at])) : [],
    );
  known.set(figure, { reads, places, dimensions: new Map(by.map((path, at) => [path, placesOf(at)])) });
  return known.get(figure) as Needs;
}

/** What one policy lets a metric read. It goes by names, and samples nothing. */
export class VisibleMetrics {
  readonly #outlines = new Map<string, Promise<Dataset | undefined>>();

  constructor(
    private readonly reader: VisibleReader,
    private readonly definitions: Definitions,
  ) {}

  /** Undefined if the collection is hidden. */
  outline(name: string): Promise<Dataset | undefined> {
    const outline =
      this.#outlines.get(name) ??
      this.reader.outline(name).catch((error: unknown) => {
        if (!(error instanceof DownError)) throw error;
        // Its metrics stay on offer, so that asking for one says which database is down.
        return new Dataset(name, undefined, this.reader.visibility, [name]);
      });
    this.#outlines.set(name, outline);
    return outline;
  }

  /** A place with an empty path is the collection itself. */
  async sees(places: Place[]): Promise<boolean> {
    for (const { collection, path } of places) {
      const dataset = await this.outline(collection);
      if (!dataset || (path && dataset.hides(path))) return false;
    }
    return true;
  }

  /** Whether a metric, or one of its parts, reads nothing hidden. */
  async allows(figure: string, metric: Metric): Promise<boolean> {
    const { reads, places } = needsOf(figure, metric, this.definitions);
    for (const { source, values } of reads) {
      const dataset = await this.outline(source.collection);
      if (values.some(({ of }) => dataset?.readsHidden({ expression: of }))) return false;
    }
    return this.sees(places);
  }

  /** Those of the metrics that read nothing hidden, each with only the dimensions and the target that read nothing hidden. */
  async offered(metrics: Iterable<Metric> = this.definitions.metrics.values()): Promise<Metric[]> {
    const offered: Metric[] = [];
    for (const metric of metrics) {
      if (!(await this.allows(metric.name, metric))) continue;
      const dimensions: string[] = [];
      for (const [path, places] of needsOf(metric.name, metric, this.definitions).dimensions)
        if (await this.sees(places)) dimensions.push(path);
      const { target, ...rest } = metric;
      const hasTarget = target && (await this.allows(`${metric.name}.target`, metric));
      offered.push({ ...rest, ...(hasTarget && { target }), dimensions });
    }
    return offered;
  }
}

export function offeredMetrics(database: Database, hide?: Hide): Promise<Metric[]> {
  return plainly(() => new VisibleMetrics(database.reader(hide), database.definitions).offered());
}
