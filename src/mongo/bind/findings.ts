import type { Document } from "mongodb";
import { quote } from "../../base/text.js";
import type { AttachedList } from "../../tools/attached-list.js";
import { ToolExecutionError } from "../../tools/tool.js";
import type { Dataset } from "../catalog/dataset.js";
import { MAX_DEPTH } from "../language/request.js";
import type { Calendar } from "../language/time.js";
import {
  at,
  documentsOf,
  neededBy,
  type Room,
  type Shape,
  type Stored,
  storedIn,
  storedWithin,
} from "../lineage/shape.js";
import { HiddenError } from "../visibility/visibility.js";

const MAX_PATH = 1000;

/** A path that the query reads and that no sampled document has. */
export interface Gap {
  /** As the query wrote it, and the document that it was looked for in. */
  path: string;
  within: Shape;
  /** Where it would be stored. Empty if an earlier stage certainly left it out. */
  places: Stored[];
}

/** What binding learns about a query, for masking and diagnosis. */
export class Findings {
  readonly reads = new Set<Stored>();
  readonly gaps: Gap[] = [];
  readonly warnings = new Set<string>();
  /** What would explain an empty result. */
  readonly ifEmpty = new Set<string>();
  /** Warnings about some of a field's values, each with the field's name, for which a test on it may cater. */
  readonly unlessTested = new Map<string, string>();
  readonly tested = new Set<string>();
  /** The fields that a condition or a group's key rests on, as `collection.path`. */
  readonly selectors = new Set<string>();
  /** Each definition that changed the bound query, as JSON, by a name such as "segment accounts.large". */
  readonly meanings = new Map<string, unknown>();
  /** What the segments and computed fields that it uses stand for, as short sentences. */
  readonly basis = new Set<string>();
  /** Strings that a stored field is expected to equal. */
  readonly sought: { place: Stored; text: string }[] = [];
  /** Stored values that are looked into as a whole, so that masking the output would come too late. */
  readonly inspected: Stored[] = [];
  /** Indexes that the query reads without naming their fields. */
  readonly searches: { dataset: Dataset; kind: "text" | "geo" }[] = [];
  /** Bound stages that see nothing hidden even in unmasked documents. */
  readonly blindStages = new Set<Document>();
  /** Those of them that pass nothing hidden on. */
  readonly finalStages = new Set<Document>();
  /** Binding blocks the process, so a pipeline that keeps nesting its documents must be refused quickly. */
  readonly room: Room = { steps: 20_000 };
  readonly #missed = new Set<string>();
  readonly #roots = new Map<string, Shape>();

  constructor(
    readonly datasets: Map<string, Dataset>,
    readonly calendar: Calendar,
    readonly lists: AttachedList[] = [],
  ) {
    for (const [name, dataset] of datasets) this.#roots.set(name, documentsOf(dataset, this.room));
  }

  root(collection: string): Shape {
    return this.#roots.get(collection) ?? [];
  }

  /** Every path that a query names comes through here, so that none of them is hidden. */
  read(within: Shape, path: string): Shape {
    const shape = at(within, checkedPath(path));
    const places = storedIn(shape);
    const hidden = places.find(({ isHidden }) => isHidden);
    if (hidden) throw hiddenField(hidden);
    for (const place of places) if (place.field && place.path) this.reads.add(place);
    const isUnseen = shape.every((variant) => variant.kind === "stored" && !variant.field);
    // A missing field is reported where it is first read, and not again under each name that it is given.
    const isReported = places.length > 0 && places.every((place) => this.#missed.has(nameOf(place)));
    if (isUnseen && within.length > 0 && !isReported) {
      this.gaps.push({ path, within, places });
      for (const place of places) this.#missed.add(nameOf(place));
    }
    return shape;
  }

  /** For a value that a condition may rule out. */
  test(shape: Shape): void {
    for (const place of [...storedIn(shape), ...neededBy(shape)]) {
      this.tested.add(nameOf(place));
      this.selectors.add(nameOf(place));
    }
  }

  /** For a value that is compared, sorted or computed with. */
  inspect(shape: Shape): void {
    for (const place of storedWithin(shape)) if (mayHoldHidden(place)) this.inspected.push(place);
  }

  /** For a value that is treated as a document, whatever the sample says that it is. */
  open(shape: Shape): void {
    for (const place of storedWithin(shape))
      if (place.dataset.visibility.fieldPattern) this.inspected.push(place);
  }

  /** For a value that the server must read before any mask can apply. */
  requireWhole(shape: Shape): void {
    const place = storedWithin(shape).find(({ dataset, path }) => dataset.hidesWithin(path));
    if (place) throw new HiddenError(`${nameOf(place)} cannot be used whole here. Name a field inside it.`);
  }
}

export function mayHoldHidden({ dataset, path, field, isHidden }: Stored): boolean {
  if (!dataset.visibility.fieldPattern) return false;
  const isDocument = field?.types.includes("Object") ?? true;
  return isHidden || isDocument || dataset.hidesWithin(path);
}

export function nameOf({ dataset, path }: Stored): string {
  return path ? `${dataset.name}.${path}` : dataset.name;
}

export function checkedPath(path: string): string {
  if (path.length > MAX_PATH || path.split(".").length > MAX_DEPTH) {
    throw new ToolExecutionError(
      `${quote(path)} is too long: the limit is ${MAX_DEPTH} levels and ${MAX_PATH} characters.`,
    );
  }
  return path;
}

function hiddenField(place: Stored): HiddenError {
  return new HiddenError(
    `The field ${quote(nameOf(place))} is hidden by policy, and cannot be read or searched.`,
  );
}
