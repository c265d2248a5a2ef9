import type { Definitions } from "../definitions/definitions.js";
import { type Measure, type Metric } from "../definitions/metric.js";
import { Dataset } from "../mongo/catalog/dataset.js";
import type { VisibleReader } from "../mongo/catalog/visible-reader.js";
import type { Database } from "../mongo/database.js";
import { DownError, plainly } from "../mongo/driver/failure.js";
import type { Hide } from "../tools/context.js";
import { pathFor, type Place, placesOn, routeOf } from "./compile/routes.js";
import { dimensionsOf, measuresOf, placesNeededBy } from "./measures.js";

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

  async sees(places: Place[]): Promise<boolean> {
    for (const { collection, path } of places) {
      const dataset = await this.outline(collection);
      if (!dataset || dataset.hides(path)) return false;
    }
    return true;
  }

  /** Those of the metrics that read nothing hidden, each with only the dimensions that read nothing hidden. */
  async offered(metrics: Iterable<Metric> = this.definitions.metrics.values()): Promise<Metric[]> {
    const { definitions } = this;
    const offered: Metric[] = [];
    for (const metric of metrics) {
      const measures = measuresOf([metric], definitions);
      if ((await Promise.all(measures.map((measure) => this.#seesAllOf(measure)))).includes(false)) continue;
      const dimensions: string[] = [];
      for (const path of dimensionsOf(metric, definitions)) {
        const places = measures.flatMap((measure) =>
          placesOn(routeOf(definitions, measure.collection, pathFor(definitions, measure, measures, path))),
        );
        if (await this.sees(places)) dimensions.push(path);
      }
      offered.push({ ...metric, dimensions });
    }
    return offered;
  }

  async #seesAllOf(measure: Measure): Promise<boolean> {
    const dataset = await this.outline(measure.collection);
    if (!dataset || dataset.readsHidden({ expression: measure.value })) return false;
    return this.sees(placesNeededBy(measure, this.definitions));
  }
}

export function offeredMetrics(database: Database, hide?: Hide): Promise<Metric[]> {
  return plainly(() => new VisibleMetrics(database.reader(hide), database.definitions).offered());
}
