import type { Document } from "mongodb";
import { ToolExecutionError } from "../../base/tool-error.js";
import { fieldAt } from "../../mongo/catalog/schema.js";
import type { SoundOptions } from "../../mongo/run/sound/sound.js";
import { lackText, WithheldError } from "../../mongo/spoilers/spoiler.js";
import { type Deferred, failing, layOut, type Selection } from "../emit/source.js";
import { isAnyTime } from "../emit/timing.js";
import { lacksRate, ratesIn } from "../emit/values.js";
import { type Dating, hullOf, merged, type Range, type Ranges, timePathsOf } from "../plan/nodes.js";
import { routeOf } from "../plan/routes.js";
import { type Amount, type Priced, pricedIn } from "./currencies.js";
import { hasFailedWith, type Evaluation, shareOf } from "./evaluation.js";
import { FarSide, holdsForNone } from "./far-side.js";

const NO_RATE = "mango-missing-rate";
/** Reading a document in a scan costs about this much of looking one up by its key. */
const SCAN_COST = 0.2;
const LONGER_LIST = 3.5;
/** Past this share of the documents, a scan is quicker than an index of times, or of keys. */
const [MOST_BY_INDEX, MOST_BY_KEY] = [0.65, 0.3];

/** The documents of a source, and the values that are worked out from them. */
export interface Wanted extends Selection {
  dating: Dating;
  ranges: Ranges;
  /** The amounts that figures are made of. They must be in one currency, and lack no rate. */
  amounts: Amount[];
  /** False leaves every join to the server. */
  mayDefer?: boolean;
}

/** Takes one row, with the deferred columns at their places in `far`. */
export type Take = (row: Document, far: unknown[]) => void;

interface Join {
  /** The name of its key in a row. */
  name: string;
  side: FarSide;
  places: number[];
  /** Which rows are dropped: those whose key is found, those whose key is not, or none. */
  drops?: "found" | "missing";
  ready?: Promise<unknown>;
}

/** One pass over a collection. It chooses how to follow each reference from the sizes of the two sides. */
export class Scan {
  /** What each row must hold for the look-ups, by name. */
  readonly keys = new Map<string, string>();
  /** Each column as an expression, or undefined if it is deferred. */
  readonly columns: unknown[];
  readonly #stages: Document[];
  readonly #deferred: Deferred[];
  readonly #rateTests: unknown[];
  /** The amounts whose currencies no dimension tells apart, and no filter keeps to one. */
  #priced: Priced[] = [];
  readonly #joins: Join[] = [];
  readonly #sent: NonNullable<SoundOptions["keys"]> = [];

  static async open(wanted: Wanted, evaluation: Evaluation): Promise<Scan> {
    const scan = new Scan(wanted, evaluation);
    scan.#priced = (await pricedIn(wanted.amounts, evaluation)).filter(
      ({ source, path, kept }) => !kept && !source.by.includes(path),
    );
    await scan.#checkJoinedCurrencies();
    for (const deferred of scan.#deferred) await scan.#follow(deferred);
    return scan;
  }

  private constructor(
    private readonly wanted: Wanted,
    private readonly evaluation: Evaluation,
  ) {
    const { collection, columns, mayDefer } = wanted;
    const amounts = wanted.amounts.map(({ of }) => of);
    // A rate that is deferred is missed when it is looked up.
    const deferred = layOut(wanted, evaluation.known, mayDefer).deferred.map(({ hop }) => `${hop.name}.`);
    const isNear = (rate: string): boolean => !deferred.some((start) => rate.startsWith(start));
    const near = amounts.filter((amount) => ratesIn(amount, collection, evaluation.known).every(isNear));
    const tests = near.flatMap((amount) => lacksRate(amount, collection, evaluation.known) ?? []);
    const layout = layOut({ ...wanted, columns: [...columns, ...tests] }, evaluation.known, mayDefer);
    this.columns = layout.columns.slice(0, wanted.columns.length);
    this.#rateTests = layout.columns.slice(wanted.columns.length).filter(Boolean);
    this.#stages = layout.stages;
    this.#deferred = layout.deferred;
  }

  /**
   * `begin` is called again if the query has to start over. `keysIn` gives the part of a row that holds `keys`.
   * `isDivisible` says that the rows of separate parts of the collection would do as well.
   */
  async run(
    tail: Document[],
    begin: () => Take,
    { keysIn = (row: Document): Document => row, isDivisible = false } = {},
  ): Promise<void> {
    const { evaluation, wanted } = this;
    const check = this.#rateTests.length > 0 ? [failing({ $or: this.#rateTests }, NO_RATE)] : [];
    let hasRows = false;
    const takeAll = async (rows: Document[], take: Take): Promise<void> => {
      hasRows ||= rows.length > 0;
      const found: (unknown[] | undefined)[][] = [];
      for (const { name, side, ready } of this.#joins) {
        await ready;
        found.push(await side.lookUp(rows.map((row) => oneKey(keysIn(row)[name]))));
      }
      const far: unknown[] = [];
      for (const [at, row] of rows.entries()) {
        const isKept = this.#joins.every(({ places, drops }, join) => {
          const values = found[join]?.[at];
          for (const [column, place] of places.entries()) far[place] = values?.[column] ?? null;
          return drops !== (values ? "found" : "missing");
        });
        if (isKept) take(row, far);
      }
    };
    try {
      const pipeline = [...this.#stages, ...check, ...tail];
      const options: SoundOptions = {
        keys: this.#sent,
        dated: this.#dated(),
        scanned: await this.#scanned(),
        currencies: this.#currenciesBehind(""),
        begin: () => {
          const take = begin();
          return (rows) => takeAll(rows, take);
        },
      };
      const reports = isDivisible
        ? await evaluation.readDivisible(wanted.collection, pipeline, options)
        : [await evaluation.read(wanted.collection, pipeline, options)];
      for (const { source, path } of hasRows ? this.#priced : [])
        for (const code of reports.flatMap(({ currencies }) => currencies.get(path) ?? []))
          evaluation.currenciesOf(source).add(code);
    } catch (error) {
      throw hasFailedWith(NO_RATE, error) ? await this.#missingRates() : error;
    }
  }

  async #follow({ hop, places, ...selection }: Deferred): Promise<void> {
    const { evaluation, wanted } = this;
    const [near, size] = await Promise.all([
      evaluation.sizeOf(wanted.collection, wanted.dating, hullOf(wanted.ranges)),
      evaluation.sizeOf(selection.collection),
    ]);
    const { heldKeys, sentKeys, small } = evaluation.limits;
    const isWorthAScan = size <= small || size * SCAN_COST <= near;
    const currencies = this.#currenciesBehind(`${hop.name}.`);
    const name = `key${this.keys.size}`;
    const join = (own: Selection, ownPlaces: number[], drops?: Join["drops"]): Join => ({
      name,
      side: new FarSide(own, hop.reference.field, evaluation, ownPlaces.length > 0 ? currencies : []),
      places: ownPlaces,
      drops,
    });
    const { conditions } = selection;
    // A key that matches nothing meets such a filter, so it is the documents that fail it which are looked for.
    const isExclusion = conditions.length > 0 && conditions.every(holdsForNone);
    const failures = { ...selection, conditions: [{ $nor: [{ $and: conditions }] }], columns: [] };
    const joins = isExclusion
      ? [
          join(failures, [], "found"),
          ...(places.length > 0 ? [join({ ...selection, conditions: [] }, places)] : []),
        ]
      : [join(selection, places, conditions.length > 0 ? "missing" : undefined)];

    for (const each of joins) {
      if (isWorthAScan && each.drops === "missing") {
        const keys = await each.side.hold(size <= heldKeys ? heldKeys : sentKeys, true);
        const dataset = evaluation.known.dataset(wanted.collection);
        const isText =
          (dataset?.schema && fieldAt(dataset.schema, hop.path))?.types.includes("String") ?? true;
        // A longer list is worth sending if it spares grouping by key, and if its keys are short.
        const most = sentKeys * (places.length === 0 && !isText ? LONGER_LIST : 1);
        const canSend = keys && keys.length <= most && !dataset?.computedAt(hop.path);
        const isScanned = size > small && this.#mayScan && (keys?.length ?? 0) > size * MOST_BY_KEY;
        if (canSend) this.#sent.push({ path: hop.path, values: keys, isScanned });
        // The keys choose documents, and not the items of one.
        if (canSend && places.length === 0 && !wanted.unwind) return;
      } else if (isWorthAScan && size <= heldKeys) {
        // It is read while the server groups, and its failure is thrown where it is awaited.
        each.ready = each.side.hold(heldKeys);
        each.ready.catch(() => undefined);
      }
    }
    this.keys.set(name, `$${hop.path}`);
    this.#joins.push(...joins);
  }

  /** A side that the server joins is not read on its own, so all of it must be in one currency. */
  async #checkJoinedCurrencies(): Promise<void> {
    const { evaluation, wanted } = this;
    for (const each of new Set(this.#priced.map(({ path }) => path))) {
      const { hops, collection, path } = routeOf(evaluation.known.definitions, wanted.collection, each);
      if (hops.length === 0 || this.#deferred.some(({ hop }) => hop.name === hops.at(-1)?.name)) continue;
      await evaluation.read(collection, [{ $count: "count" }], {
        currencies: [path],
        begin: () => async () => {},
      });
    }
  }

  /** The paths of the currencies to check on one side, as that side names them. The scan's own has no prefix. */
  #currenciesBehind(prefix: string): string[] {
    const { definitions } = this.evaluation.known;
    const paths = this.#priced.flatMap(({ path }) => {
      const isOwn = routeOf(definitions, this.wanted.collection, path).hops.length === 0;
      return (prefix ? path.startsWith(prefix) : isOwn) ? path.slice(prefix.length) : [];
    });
    return [...new Set(paths)];
  }

  /** The time field whose undated documents are counted. With a period, only where few are: else each would be read for nothing. */
  #dated(): string | undefined {
    const { dating, collection, conditions } = this.wanted;
    const dataset = this.evaluation.known.dataset(collection);
    const field = dating.kind === "event" && dataset?.schema && fieldAt(dataset.schema, dating.at);
    if (!field) return undefined;
    const datedShare = (holders: bigint): number => holders.toString(2).replaceAll("0", "").length;
    const share = datedShare(field.holders) / datedShare(dataset.schema.holders);
    const isAllTime = conditions.some(isAnyTime);
    return isAllTime || share > (dataset.isWhole ? 0.5 : 0.99) ? dating.at : undefined;
  }

  get #mayScan(): boolean {
    return this.evaluation.running.reader.queries.scanDocuments === undefined;
  }

  /** The time field, if so many documents are in its range that its index would only slow the reading. */
  async #scanned(): Promise<string | undefined> {
    const { evaluation } = this;
    const { collection, dating, ranges } = this.wanted;
    const [at] = timePathsOf(dating);
    if (!at || !this.#mayScan) return undefined;
    const read = dating.kind === "level" ? [[-Infinity, hullOf(ranges)?.[1] ?? 0] as Range] : merged(ranges);
    const share = read.reduce(
      (sum, range) => sum + (shareOf(evaluation.known, collection, at, range) ?? 0),
      0,
    );
    return share > MOST_BY_INDEX && (await evaluation.sizeOf(collection)) > evaluation.limits.small
      ? at
      : undefined;
  }

  async #missingRates(): Promise<WithheldError> {
    const { collection, amounts } = this.wanted;
    let count = 0;
    await this.evaluation.read(
      collection,
      [...this.#stages, { $match: { $expr: { $or: this.#rateTests } } }, { $count: "count" }],
      {
        keys: this.#sent,
        begin: () => async (rows) => void (count = rows[0]?.count),
      },
    );
    return missingRates(
      collection,
      amounts.flatMap(({ of }) => ratesIn(of, collection, this.evaluation.known))[0] ?? "",
      count,
    );
  }
}

export function missingRates(collection: string, path: string, count: number): WithheldError {
  const found = lackText(count, collection, path);
  return new WithheldError([
    { code: "missing-rate", collection, path, found, remedy: "Add the missing rates" },
  ]);
}

function oneKey(key: unknown): unknown {
  if (!Array.isArray(key)) return key;
  throw new ToolExecutionError(
    "Some documents hold a list of keys in that reference, so one would be counted twice or more.",
  );
}
