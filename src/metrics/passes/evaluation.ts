import type { DateTime } from "luxon";
import type { Document } from "mongodb";
import { pathsInExpression } from "../../base/paths.js";
import { ToolExecutionError } from "../../base/tool-error.js";
import { isCurrency } from "../../definitions/metric.js";
import { fieldAt } from "../../mongo/catalog/schema.js";
import { serverCode } from "../../mongo/driver/failure.js";
import type { Running } from "../../mongo/run/run.js";
import { wholeOrInParts } from "../../mongo/run/sound/parts.js";
import {
  currencyBeside,
  readSoundly,
  type SoundOptions,
  type SoundReport,
} from "../../mongo/run/sound/sound.js";
import { type Spoiler, WithheldError } from "../../mongo/spoilers/spoiler.js";
import { isKey } from "../../mongo/spoilers/uses.js";
import { type Known, layOut, LISTED, REPEATED } from "../emit/source.js";
import { isConverted } from "../emit/values.js";
import type { Dating, Range, Source } from "../plan/nodes.js";
import { type Place, routeOf } from "../plan/routes.js";
import { type Dimension, tooMany } from "../series/groups.js";

/** How much one request may hold in memory. Each is more than ten million documents bring, in the usual questions. */
export const LIMITS = {
  groups: 2_000_000,
  figures: 10_000_000,
  entities: 10_000_000,
  // The rest refuse nothing. They decide how a reference is followed.
  /** The most keys of the other side that are held at once, which is about 50 MB. */
  heldKeys: 400_000,
  /** The most that are sent along with a query, and the most that are looked up by one. */
  sentKeys: 100_000,
  batch: 5000,
  /** A collection this small is read in the simplest way. */
  small: 5000,
};

/** One request's way to the data, and the record of what it read. */
export class Evaluation {
  /** By the query's text, since a look-up runs the same one for each batch of keys. */
  readonly reports = new Map<string, SoundReport>();
  /** What was found and allowed for. */
  readonly mended = new Map<string, Spoiler>();
  /** Whether to look for documents dated after now, and whether one was counted. */
  watchesLater = false;
  hasLater = false;
  /** Set where only the groups at one end of a ranking are needed. `unread` counts those that stayed on the server. */
  leaders?: { count: number; isLowest: boolean; unread: number };
  readonly #currencies = new Map<string, Promise<Place | undefined>>();
  readonly #foundCurrencies = new Map<string, Set<string>>();
  #figures = 0;

  constructor(
    readonly running: Running,
    readonly known: Known,
    readonly now: DateTime,
    private readonly ignoreDefaults?: string[],
    readonly limits = LIMITS,
  ) {}

  /** Runs a pipeline on the one query path, and hands its rows over in batches. */
  async read(collection: string, pipeline: Document[], options: SoundOptions): Promise<SoundReport> {
    const request = { operation: "aggregate", collection, pipeline, ignore_defaults: this.ignoreDefaults };
    try {
      const report = await readSoundly(request, this.running, options);
      this.reports.set(JSON.stringify(request), report);
      for (const spoiler of report.spoilers) this.note(spoiler);
      return report;
    } catch (error) {
      if (hasFailedWith(LISTED, error)) {
        const found = `Some documents of ${collection} hold a list in the field whose values are counted`;
        throw new WithheldError([
          {
            code: "unexpected-list",
            collection,
            path: "",
            found,
            remedy: "Store them all alike, or unwind it",
          },
        ]);
      }
      throw hasFailedWith(REPEATED, error) ? repeatedKey() : error;
    }
  }

  /** The same for rows that can be put together from those of any parts of the collection. There is a report for each. */
  readDivisible(collection: string, pipeline: Document[], options: SoundOptions): Promise<SoundReport[]> {
    return wholeOrInParts(collection, this.running, options, (own) => this.read(collection, pipeline, own));
  }

  /** The path of the currency that an amount is in, unless it is converted or has none. */
  async currencyOf({ metric, collection, unwind }: Source, amount: unknown): Promise<string | undefined> {
    const paths = pathsInExpression(amount);
    if (paths.length === 0 || isConverted(amount, collection, this.known)) return undefined;
    const { stages, columns } = layOut(
      { collection, unwind, conditions: [], columns: [amount] },
      this.known,
      false,
    );
    const request = {
      operation: "aggregate",
      collection,
      pipeline: [...stages, { $group: { _id: null, sum: { $sum: columns[0] } } }],
    };
    const isMoney = isCurrency(this.known.definitions.metrics.get(metric)?.format);
    const key = JSON.stringify([request, isMoney]);
    if (!this.#currencies.has(key)) this.#currencies.set(key, currencyBeside(request, this.running, isMoney));
    const place = await this.#currencies.get(key);
    const route = paths
      .map((path) => routeOf(this.known.definitions, collection, path))
      .find((each) => each.collection === place?.collection);
    return place && route && [...route.hops.slice(-1).map(({ name }) => name), place.path].join(".");
  }

  /** The currencies that a source's reads have found its amounts in, one for each read. */
  currenciesOf(source: Source): Set<string> {
    const key = JSON.stringify({ ...source, by: [] });
    const found = this.#foundCurrencies.get(key) ?? new Set();
    this.#foundCurrencies.set(key, found);
    return found;
  }

  note(spoiler: Spoiler): void {
    this.mended.set(spoiler.found, spoiler);
  }

  readonly grow = (): void => {
    if (++this.#figures > this.limits.figures) throw tooMany("figures", this.limits.figures);
  };

  /** Roughly how many documents a collection has in a range. It decides only how they are read. */
  async sizeOf(collection: string, dating?: Dating, range?: Range): Promise<number> {
    const { whole } = this.running.reader;
    // A view would have to be run to be counted.
    if ((await whole.typeOf(collection)) === "view") return Infinity;
    const count = await whole.count(collection, this.running.caps);
    return (
      count *
      ((dating?.kind === "event" && range ? shareOf(this.known, collection, dating.at, range) : 1) ?? 1)
    );
  }
}

/** How much of the time that a field's sample spans lies in a range. */
export function shareOf(
  known: Known,
  collection: string,
  path: string,
  [start, end]: Range,
): number | undefined {
  const [first, last] = sampledRange(known, collection, path) ?? [];
  if (first === undefined || last === undefined) return undefined;
  return Math.max(0, Math.min(end, last) - Math.max(start, first)) / (last - first);
}

/** From the first to the last of a field's sampled times. */
export function sampledRange(known: Known, collection: string, path: string): Range | undefined {
  const dataset = known.dataset(collection);
  const { dates, numbers } = (dataset?.schema && fieldAt(dataset.schema, path)) ?? {};
  if (dates) return [+dates.first, +dates.last + 1];
  const scale = dataset?.storedTime(path) === "unix_seconds" ? 1000 : 1;
  return numbers && [numbers.least * scale, numbers.greatest * scale + 1];
}

/** How the values at these places, which are one dimension, are told apart. */
export function dimensionOf(path: string, places: Place[], known: Known): Dimension {
  const datasets = places.flatMap((place) => {
    const dataset = known.dataset(place.collection);
    return dataset ? [{ dataset, path: place.path }] : [];
  });
  const strengths = datasets.map(({ dataset: { collation } }) =>
    collation && !collation.caseLevel ? (collation.strength ?? 3) : 3,
  );
  const strength = Math.min(3, ...strengths);
  const isExact = datasets.some(
    ({ dataset, path: own }) => isKey(dataset, own) || dataset.definition.fields.get(own)?.values,
  );
  return {
    path,
    ignores: strength === 1 ? "accents" : isExact && strength > 2 ? "nothing" : "case",
    isCollated: strength < 3,
    usual: datasets.flatMap(
      ({ dataset: { schema }, path: own }) => (schema && fieldAt(schema, own)?.values) ?? [],
    ),
  };
}

export function hasFailedWith(text: string, error: unknown): boolean {
  return serverCode(error) !== undefined && (error as Error).message.includes(text);
}

export function repeatedKey(): ToolExecutionError {
  return new ToolExecutionError(
    "The metric cannot go through that reference: a key matches several documents, so one would be counted twice or more.",
  );
}
