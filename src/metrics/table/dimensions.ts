import type { Document } from "mongodb";
import { capitalised, lastNameOf, quote } from "../../base/text.js";
import { ToolExecutionError } from "../../base/tool-error.js";
import { inWords, singular } from "../../english/names.js";
import { linkTo } from "../../results/link.js";
import type { ColumnKind } from "../../results/table.js";
import type { Known } from "../emit/source.js";
import { dimensionInWords } from "../kinds/traits.js";
import { dimensionOf, type Evaluation } from "../passes/evaluation.js";
import { FarSide } from "../passes/far-side.js";
import type { Ask } from "../plan/ask.js";
import type { Read } from "../plan/nodes.js";
import { dimensionAt, type Place, routeOf } from "../plan/routes.js";
import { Groups } from "../series/groups.js";

/** What the asker may see of the collections that dimensions lead to. */
export interface Reachable extends Known {
  load(collection: string): Promise<unknown>;
  sees(places: Place[]): Promise<boolean>;
}

/** One dimension's column, with a value and perhaps a link for each group that is shown. */
export interface DimensionColumn {
  path: string;
  kind: ColumnKind;
  values: unknown[];
  links?: (string | null)[];
}

/** The `by` of one request: its groups, and how their values are shown. */
export class Dimensions {
  readonly groups: Groups;
  /** For each dimension, where the metrics find it. */
  readonly #places: Place[][];

  constructor(
    private readonly ask: Ask,
    reads: Read[],
    private readonly reachable: Reachable,
    private readonly evaluation: Evaluation,
  ) {
    const { by, definitions } = ask;
    this.#places = by.map((_path, at) =>
      reads.flatMap(({ source }) =>
        source.by[at] ? [routeOf(definitions, source.collection, source.by[at])] : [],
      ),
    );
    this.groups = new Groups(
      by.map((path, at) => dimensionOf(path, this.#places[at] ?? [], reachable)),
      evaluation.limits.groups,
    );
  }

  columnsFor(groups: number[]): Promise<DimensionColumn[]> {
    return Promise.all(
      this.ask.by.map((_path, at) =>
        this.column(
          at,
          groups.map((group) => this.groups.values[group]?.[at]),
        ),
      ),
    );
  }

  /** The keys of a collection that has a label give way to their labels. One that has none stays. */
  async column(at: number, values: unknown[]): Promise<DimensionColumn> {
    const { ask, reachable } = this;
    const { collections } = ask.definitions;
    const path = ask.by[at] as string;
    const place = this.#places[at]?.[0] as Place;
    const { collection, path: field } = dimensionAt(ask.definitions, place.collection, place.path);
    const heading = capitalised(
      path === "_id" ? singular(inWords(lastNameOf(collection))) : dimensionInWords(path, ask.by),
    );
    const { reference } = collections.get(place.collection)?.fields.get(place.path) ?? {};
    // A dated reference leads to many documents, so its key is a plain value.
    const isKey = field === "_id" || (reference && !reference.asOf);
    const { label, link = "" } = (isKey && collections.get(collection)) || {};
    const sees = (paths: string[]): Promise<boolean> =>
      reachable.sees([field, ...paths].map((each) => ({ collection, path: each })));
    if (!label || !(await sees([label]))) return { path, values, kind: { ...this.#kindOf(at), heading } };

    const inLink = [...link.matchAll(/\{([^{}]+)\}/g)].map(([, each = ""]) => each);
    const hasLink = link !== "" && (await sees(inLink));
    const paths = [label, ...(hasLink ? inLink : [])];
    await reachable.load(collection);
    const side = new FarSide(
      { collection, conditions: [], columns: paths.map((each) => `$${each}`) },
      field,
      this.evaluation,
    );
    const found = await side.lookUp(values);
    return {
      path,
      kind: { role: "key", heading },
      values: found.map((own, row) => own?.[0] ?? values[row]),
      ...(hasLink && { links: found.map((own) => (own ? linkTo(link, nested(paths, own)) : null)) }),
    };
  }

  #kindOf(at: number): ColumnKind {
    const { by, definitions } = this.ask;
    const fields = (this.#places[at] ?? []).map(
      ({ collection, path }) => definitions.collections.get(collection)?.fields.get(path) ?? {},
    );
    const own = fields.filter(({ values, sameAs }) => values ?? !sameAs);
    // The same code may mean something else in another collection.
    if (new Set(own.map(({ values = [] }) => JSON.stringify([...values]))).size > 1)
      throw new ToolExecutionError(
        `${quote(by[at] ?? "")} has other labels for each of these metrics. Ask for them apart.`,
      );
    const { values, stored, format } = own[0] ?? fields[0] ?? {};
    return {
      role: "key",
      ...(values && { labels: [...values] }),
      ...(stored && { stored }),
      ...(format && { format }),
    };
  }
}

function nested(paths: string[], values: unknown[]): Document {
  const document: Document = Object.create(null);
  for (const [at, path] of paths.entries()) {
    const names = path.split(".");
    const parent = names
      .slice(0, -1)
      .reduce((within, name) => (within[name] ??= Object.create(null)), document);
    parent[names.at(-1) as string] = values[at];
  }
  return document;
}
