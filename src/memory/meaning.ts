import type { Document } from "mongodb";
import { entriesWithin, mapValues } from "../base/documents.js";
import { hashOf } from "../base/hash.js";
import type { CollectionDefinition, Definitions, FieldDefinition } from "../definitions/definitions.js";
import type { Formula } from "../definitions/formula.js";
import { type Measure, type Metric, splitFigure, TARGET_PARTS } from "../definitions/metric.js";
import { type Length, lengthText, type Window } from "../time/lengths.js";
import { inKeyOrder, inputOf, type SavedCall } from "./entry.js";
import { collectionsIn } from "./query/literals.js";

const HASH_LENGTH = 16;

/**
 * One definition that bears on a figure, in the words of the definitions file.
 * Approvals store their hash, so a change to how one is written here takes a new format and its upgrade.
 */
export type Fact = [kind: string, ...details: unknown[]];

/** A hash of the definitions that calls rest on, if any. It needs no database, and is the same under every policy. */
export function meaningOf(calls: SavedCall[], definitions: Definitions): string | undefined {
  const facts = factsBehind(calls, definitions).map((fact) => JSON.stringify(inKeyOrder(fact)));
  return facts.length > 0 ? hashOf([...new Set(facts)].sort(), HASH_LENGTH) : undefined;
}

/** Goes by the names that the calls hold, so it may count a definition too many, and never depends on the compiler. */
export function factsBehind(calls: SavedCall[], definitions: Definitions): Fact[] {
  const { scorecard, metrics } = definitions;
  // With no scorecard, the first metrics that the asker may see stand in for it, and those may be any.
  const unnamed = { metrics: scorecard.length > 0 ? scorecard : [...metrics.keys()] };
  return calls.flatMap((call) => {
    const input = inputOf(call);
    const readsScorecard = ["show_scorecard", "find_unusual"].includes(call.tool) && !input.metrics?.length;
    return new Reach(definitions, readsScorecard ? { ...input, ...unnamed } : input).facts();
  });
}

/** Follows one call's names to their definitions, and the names in those to theirs. */
class Reach {
  readonly #names = new Set<string>();
  readonly #collections = new Set<string>();
  readonly #segments = new Set<string>();
  /** The collections whose documents a funnel, a retention or movements follow. */
  readonly #entities = new Set<string>();
  readonly #figures = new Map<string, string>();
  readonly #metrics: Fact[];
  readonly #lifted: unknown[];

  constructor(
    private readonly definitions: Definitions,
    { show: _show, metrics, metric, ignore_defaults: lifted, ...rest }: Document,
  ) {
    const asked = [parsed(metrics), metric].flat().filter((name) => typeof name === "string");
    this.#lifted = [parsed(lifted)].flat();
    this.#metrics = asked.map((name) => ["metric", this.#figure(name)]);
    this.#readArguments(mapValues(rest, parsed));
    // A change is explained by the metric's own dimensions, unless the call names some.
    if (metric && !rest.by) this.#read(definitions.metrics.get(metric)?.dimensions);
  }

  facts(): Fact[] {
    const reached = (): number => this.#names.size + this.#collections.size + this.#segments.size;
    for (;;) {
      const before = reached();
      const facts = [...this.#collections].flatMap((name) => this.#collection(name));
      if (reached() === before) return [...this.#metrics, ...facts, ...this.#calendar()];
    }
  }

  #read<Value>(value: Value): Value {
    for (const [key, item] of entriesWithin(value)) {
      this.#names.add(key);
      if (typeof item !== "string") continue;
      this.#names.add(item.replace(/^\$+/, ""));
      if (key === "$segment") this.#segments.add(item);
    }
    for (const name of collectionsIn(value)) this.#collections.add(name);
    return value;
  }

  /** Their own keys, such as `time`, name no field. */
  #readArguments(given: Document): Document {
    if (typeof given.collection === "string") this.#collections.add(given.collection);
    this.#read(Object.values(given));
    return given;
  }

  /** A hash of a metric or a part, with its inputs in place of their names. */
  #figure(figure: string): string {
    const [name, part] = splitFigure(figure);
    const metric = this.definitions.metrics.get(name);
    if (!metric) return figure;
    if (!this.#figures.has(figure)) {
      const target = TARGET_PARTS.some((each) => each === part) && metric.target;
      const against = target ? [this.#figure(target.metric), target.per] : null;
      this.#figures.set(figure, hashOf(inKeyOrder([this.#workings(metric), part, against]), HASH_LENGTH));
    }
    return this.#figures.get(figure) as string;
  }

  #workings(metric: Metric): Document {
    if ("of" in metric) for (const each of [this.#entities, this.#collections]) each.add(metric.of);
    switch (metric.kind) {
      case "measure":
        return this.#readArguments(measureAsWritten(metric));
      case "formula":
        return { formula: this.#formula(metric.formula) };
      case "variant": {
        const { filter, offset, window, at } = metric;
        const changes = this.#readArguments({
          filter,
          offset: spanText(offset),
          window: windowText(window),
          at,
        });
        return { metric: this.#figure(metric.metric), ...changes };
      }
      case "funnel":
        return {
          funnel: [metric.of, metric.steps.map((step) => this.#figure(step)), spanText(metric.within)],
        };
      case "retention":
        return { retention: [metric.of, this.#figure(metric.cohort), this.#figure(metric.activity)] };
      case "movements":
        return { movements: [metric.of, this.#figure(metric.metric)] };
    }
  }

  #formula(formula: Formula): unknown {
    if (typeof formula !== "object") return typeof formula === "string" ? this.#figure(formula) : formula;
    return [formula.operator, this.#formula(formula.left), this.#formula(formula.right)];
  }

  #collection(name: string): Fact[] {
    const { segments = [], fields = [] } = this.definitions.collections.get(name) ?? {};
    return [
      ...this.#defaultsOf(name).map(({ filter }): Fact => ["default", name, this.#read(filter)]),
      ...segments
        .filter((segment) => this.#segments.has(segment.name))
        .map((segment): Fact => ["segment", name, segment.name, this.#read(segment.filter)]),
      ...[...fields].flatMap(([path, field]) =>
        [...this.#reference(path, field), ...this.#field(path, field)].map(([kind, ...details]): Fact => [
          kind,
          name,
          path,
          ...details,
        ]),
      ),
    ];
  }

  #defaultsOf(collection: string): CollectionDefinition["defaults"] {
    const { defaults = [] } = this.definitions.collections.get(collection) ?? {};
    return defaults.filter(({ name }) => !this.#lifted.includes(name));
  }

  /** The file has no ring of inheriting references. */
  #leavesOut(collection: string): boolean {
    const fields = [...(this.definitions.collections.get(collection)?.fields.values() ?? [])];
    return (
      this.#defaultsOf(collection).length > 0 ||
      fields.some(({ reference }) => reference?.inherit && this.#leavesOut(reference.collection))
    );
  }

  #reference(path: string, { reference }: FieldDefinition): Fact[] {
    if (!reference) return [];
    const { collection, field, inherit, asOf, as: alias = path } = reference;
    const inherits = inherit && this.#leavesOut(collection);
    const isFollowed = this.#entities.has(collection) || this.#isNamed(alias, { onTheWay: true });
    if (!inherits && !isFollowed) return [];
    const when = asOf && [asOf.at, asOf.from, asOf.until];
    this.#read([{ collection }, path, field, when]);
    return [[inherits ? "inherit" : "reference", collection, field, isFollowed ? alias : null, when]];
  }

  #field(
    path: string,
    { values = new Map(), stored, currency, expression, rollup, sameAs }: FieldDefinition,
  ): Fact[] {
    if (!this.#isNamed(path)) return [];
    const folded = new Set([...this.#names].map((name) => name.toLowerCase()));
    const facts: Fact[] = [
      // A label that is only drawn has its mark in `drawnMarks`.
      ...[...values].flatMap(([code, label]): Fact[] =>
        folded.has(label.toLowerCase()) ? [["label", code, label]] : [],
      ),
      ["stored", typeof stored === "object" ? stored.text : stored],
      ["currency", currency],
      ["expression", this.#read(expression)],
      ["rollup", rollup && this.#read([{ from: rollup.from }, rollup.via, rollup.filter, rollup.value])],
      ["sameAs", sameAs && this.#read([{ collection: sameAs.collection }, sameAs.field])],
    ];
    return facts.filter(([, detail]) => detail !== undefined);
  }

  /** A join or a variable may put its own name before a path. */
  #isNamed(path: string, { onTheWay = false } = {}): boolean {
    return [...this.#names].some((name) => `.${name}${onTheWay ? "" : "."}`.includes(`.${path}.`));
  }

  #calendar(): Fact[] {
    const { weekStarts, yearStarts } = this.definitions.calendar;
    const names = [...this.#names].filter((name) => !name.startsWith("$")).join("\n");
    const follows = (start: number, units: RegExp): boolean => start !== 1 && units.test(names);
    return [
      ...(follows(weekStarts, /\b(?:weeks?|wtd)\b/i) ? [["weekStarts", weekStarts] as Fact] : []),
      ...(follows(yearStarts, /\b(?:years?|quarters?|[qy]td|(?<!-)q[1-4]|h[12]|fy\d*)\b/i)
        ? [["yearStarts", yearStarts] as Fact]
        : []),
    ];
  }
}

function measureAsWritten(measure: Measure): Document {
  const { collection, filter, unwind, value, distinct, percentile, time, active, snapshot } = measure;
  const rank = percentile && [percentile.of, percentile.p];
  return { collection, filter, unwind, value, distinct, percentile: rank, time, active, snapshot };
}

function spanText(length: Length | undefined): string | undefined {
  return length && lengthText(length);
}

function windowText(window: Window | undefined): string | undefined {
  if (window?.kind === "trailing") return lengthText(window.length);
  return window?.kind === "toDate" ? window.unit : window?.kind;
}

/** Tools take a list or an object as JSON text too. */
function parsed(value: unknown): unknown {
  try {
    return typeof value === "string" && /^\s*[[{]/.test(value) ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}
