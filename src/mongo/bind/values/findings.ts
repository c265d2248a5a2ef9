import type { Document } from "mongodb";
import type { Attributes } from "../../../base/attributes.js";
import { capitalised, quote } from "../../../base/text.js";
import { ToolExecutionError } from "../../../base/tool-error.js";
import type { Reference } from "../../../definitions/definitions.js";
import type { Warning } from "../../../results/table.js";
import type { Calendar } from "../../../time/calendar.js";
import type { AttachedList } from "../../../tools/attached-list.js";
import type { Dataset } from "../../catalog/dataset.js";
import { fieldAt } from "../../catalog/schema.js";
import { decode } from "../../language/decode.js";
import { MAX_DEPTH } from "../../language/request.js";
import { Account } from "../../lineage/account.js";
import { type Sampled, sampled, storedBehind } from "../../lineage/origin.js";
import {
  at,
  type Feed,
  feedOf,
  nameOf,
  neededBy,
  type Room,
  type Shape,
  type Stored,
  storedIn,
  storedWithin,
  type TracedStage,
  UNKNOWN,
  type Variant,
} from "../../lineage/shape.js";
import { HiddenError } from "../../visibility/visibility.js";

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
  readonly account = new Account();
  readonly reads = new Set<Stored>();
  readonly gaps: Gap[] = [];
  /** Parts of the query that could not be bound as they were meant. */
  readonly warnings: Warning[] = [];
  /** What would explain an empty result. */
  readonly ifEmpty: Warning[] = [];
  /** The fields whose missing or odd values a condition may rule out, as `collection.path`. */
  readonly tested = new Set<string>();
  /** The fields that a condition or a group's key rests on, as `collection.path`. */
  readonly selectors = new Set<string>();
  /** What the segments and computed fields that it uses stand for, as short sentences. */
  readonly basis = new Set<string>();
  readonly feeds: Feed[] = [];
  /** The collections that a computed field reads, and that are not among the datasets yet. */
  readonly wantedDatasets = new Set<string>();
  /** Texts that may be labels, and that are not among the labels yet. */
  readonly wantedLabels = new Map<Reference, Set<string>>();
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
  #writtenFeeds = 0;
  readonly #missed = new Set<string>();
  readonly #roots = new Map<string, Shape>();

  constructor(
    readonly datasets: Map<string, Dataset>,
    readonly calendar: Calendar,
    readonly lists: AttachedList[] = [],
    /** By the id of a feed, the computed fields that earlier bindings found it to need. */
    readonly computes = new Map<string, Set<string>>(),
    /** The keys that labels stand for, by `labelId`. */
    readonly labels = new Map<string, unknown[]>(),
    private readonly me: Attributes = {},
    /** The collection whose odd times are found and mended before any stage reads them. */
    readonly screened?: string,
  ) {
    for (const [name, dataset] of datasets) this.#roots.set(name, feedOf(dataset, this.room).root);
  }

  /** Plain JSON as driver values, for this asker at this moment. */
  decode(value: unknown): unknown {
    return decode(value, this.calendar, this.me);
  }

  /** A collection's documents, wherever they are read. */
  root(collection: string): Shape {
    return this.#roots.get(collection) ?? [];
  }

  /** The strings that a stored field is expected to equal. */
  get sought(): { place: Sampled; text: string }[] {
    return this.account.conditions.flatMap(({ subject, operator, isAskers, literal: { value } }) => {
      const place = operator === "$eq" && !isAskers ? sampled(subject) : undefined;
      const { types = [] } = place?.field ?? {};
      const isText =
        typeof value === "string"
          ? types.includes("String")
          : typeof value === "number" && types.join() === "String";
      return place && isText ? { place, text: String(value) } : [];
    });
  }

  /** Starts one reading of a collection. */
  enter(collection: string, id = String(this.#writtenFeeds++)): Feed {
    const dataset = this.datasets.get(collection);
    if (!dataset) throw new ToolExecutionError(`No collection named ${quote(String(collection))}.`);
    const feed = feedOf(dataset, this.room, id, new Set(this.computes.get(id)));
    // A computed field with a stored one's name replaces it, even in rows that are only passed on.
    for (const path of dataset.computed.keys())
      if (dataset.schema && fieldAt(dataset.schema, path) && !dataset.hides(path)) feed.computes.add(path);
    this.feeds.push(feed);
    return feed;
  }

  start({ dataset, root }: Feed, outer?: TracedStage): TracedStage {
    return this.account.add({ name: "start", input: root, collection: dataset.name, outer });
  }

  /** Completes the findings once the whole query is bound. */
  finish(): void {
    const { conditions, pairs, groupings } = this.account;
    const selecting = [
      ...new Set(conditions.map(({ subject }) => subject)),
      ...pairs.flatMap(({ operator, left, right }) => (/lookup/i.test(operator) ? [] : [left, right])),
      ...groupings.flatMap(({ parts }) => [...parts.values()]),
    ];
    for (const place of storedBehind(selecting.flat())) this.selectors.add(nameOf(place));
    // From here on it is rows and warnings that lead to paths, and they have their own limits.
    this.room.steps = Infinity;
  }

  explain(name: string, description: string): void {
    this.basis.add(`${capitalised(name)}: ${description.trim().replace(/\.?$/, ".")}`);
  }

  /** Every path that a query names comes through here, so that none of them is hidden. */
  read(within: Shape, path: string): Shape {
    const found = at(within, checkedPath(path));
    const hidden = storedIn(found).find(({ isHidden }) => isHidden);
    if (hidden) throw hiddenField(hidden);
    const shape = this.#withoutUncomputed(found);
    const places = storedIn(shape);
    this.account.uses.push({ shape, isWhole: false });
    for (const place of places) if (place.field && place.path) this.reads.add(place);
    // A query could take a credential apart, so that the rows no longer show it as one. The server masks it first.
    for (const place of places)
      if (place.field?.credentials && place.dataset.visibility.hidesSecrets) this.inspected.push(place);
    const isUnseen = shape.every((variant) => variant.kind === "stored" && !variant.field);
    // A missing field is reported where it is first read, and not again under each name that it is given.
    const isReported = places.length > 0 && places.every((place) => this.#missed.has(nameOf(place)));
    if (isUnseen && within.length > 0 && !isReported) {
      places.forEach(refuseShadowedAlias);
      this.gaps.push({ path, within, places });
      for (const place of places) this.#missed.add(nameOf(place));
    }
    return shape;
  }

  /** A computed field that no stage has added yet is noted, and the next binding of the query adds it. */
  #withoutUncomputed(shape: Shape): Shape {
    const isUncomputed = (variant: Variant): boolean =>
      storedIn([variant]).some(({ computedAt }) => computedAt);
    if (!shape.some(isUncomputed)) return shape;
    for (const { feed, computedAt } of storedIn(shape)) if (computedAt) feed.computes.add(computedAt);
    const rest = shape.filter((variant) => !isUncomputed(variant));
    return rest.length > 0 ? rest : UNKNOWN;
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
    this.account.uses.push({ shape, isWhole: true });
    for (const place of storedWithin(shape)) if (mayHoldHidden(place)) this.inspected.push(place);
  }

  /** For a value that is treated as a document, whatever the sample says that it is. */
  open(shape: Shape): void {
    this.account.uses.push({ shape, isWhole: true });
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

/** Whether the text names a stored field that may be seen. */
export function isFieldName(text: string, within: Shape): boolean {
  return text.length < 100 && storedIn(at(within, text)).some(({ field, isHidden }) => field && !isHidden);
}

/** Warns of a field's name that lacks its `$`. */
export function checkConstant(operand: unknown, where: string, within: Shape, findings: Findings): void {
  if (typeof operand !== "string" || operand.startsWith("$") || !isFieldName(operand, within)) return;
  findings.warnings.push({
    code: "constant-for-field",
    subject: operand,
    forModel: `In ${where}, ${quote(operand)} is a constant. For the field, write ${quote(`$${operand}`)}.`,
    forReader: `The query used the word ${quote(operand)} instead of the values of that field.`,
  });
}

export function checkedPath(path: string): string {
  if (path.length > MAX_PATH || path.split(".").length > MAX_DEPTH) {
    throw new ToolExecutionError(
      `${quote(path)} is too long: the limit is ${MAX_DEPTH} levels and ${MAX_PATH} characters.`,
    );
  }
  return path;
}

/** A path through such an alias would be missing from every document. */
function refuseShadowedAlias({ dataset, path }: Stored): void {
  for (const { reference } of dataset.definition.fields.values()) {
    if (!reference?.asOf || !path.startsWith(`${reference.as}.`)) continue;
    throw new ToolExecutionError(
      `${dataset.name}.${reference.as} is a field, so it cannot also name the document in force. Change that "as" in the definitions file.`,
    );
  }
}

function hiddenField(place: Stored): HiddenError {
  return new HiddenError(
    `The field ${quote(nameOf(place))} is hidden by policy, and cannot be read or searched.`,
  );
}
