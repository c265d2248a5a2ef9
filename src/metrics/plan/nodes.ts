import type { Document } from "mongodb";
import { pathsInExpression, pathsInFilter, segmentsIn } from "../../base/paths.js";
import type { Formula } from "../../definitions/formula.js";
import type { Length } from "../../time/lengths.js";
import type { Grain } from "../../time/units.js";

// A plan is plain data. Each node gives one figure for each row of the request, in each group.

/** In milliseconds, from the first up to but not including the second. */
export type Range = [start: number, end: number];

/** One for each row, in order of time. A row with none has no figure. */
export type Ranges = (Range | null)[];

/** Which documents are read. Its paths are as this collection reaches them, such as `account.region`. */
export interface Source {
  /** The metric that errors name. */
  metric: string;
  collection: string;
  unwind?: string;
  /** Those that the definitions set, and those that the request adds. */
  conditions: Document[];
  asked: Document[];
  by: string[];
}

/** An event counts in the ranges that hold it, and a level in those at whose last instant it is in force. */
export type Dating =
  | { kind: "none" }
  | { kind: "event"; at: string }
  | { kind: "level"; from: string; until?: string };

export type Value =
  | { kind: "sum" | "avg" | "min" | "max" | "stdDevPop" | "stdDevSamp" | "distinct"; of: unknown }
  | { kind: "percentile"; of: unknown; p: number };

export interface AggregateNode {
  kind: "aggregate";
  source: Source;
  dating: Dating;
  value: Value;
  ranges: Ranges;
  /** Ranges that start after this have no figure, unless documents are dated there. */
  now: number;
  /** Asks which units of this length have any document. */
  seeks?: Grain;
}

/** Only the documents of each range's latest day that has any. */
export interface SnapshotNode {
  kind: "snapshot";
  input: AggregateNode;
}

export interface FormulaNode {
  kind: "formula";
  formula: Formula;
  inputs: Record<string, Node>;
}

/** Each row is made of shares of the input's own rows. */
export interface SpreadNode {
  kind: "spread";
  input: AggregateNode;
  shares: [row: number, share: number][][];
  /** Whether the shares are weights of a mean, and are not added up. */
  isMean: boolean;
}

/** The documents of one metric, each with the entity that it belongs to. */
export interface Trail {
  source: Source;
  dating: Dating;
  /** The path of the entity's `_id`. */
  entity: string;
}

/** A reading that follows each entity through time. `entities` has their own dimensions and filters. */
export type Journey = { entities: Source; ranges: Ranges; now: number } & (
  | { kind: "funnel"; steps: Trail[]; within?: Length }
  /** `units` are the bounds of the units that activity is counted in. */
  | { kind: "retention"; cohort: Trail; activity: Trail; units: number[] }
  | { kind: "movements"; level: Trail; amount: unknown }
);

/** One of the counts or sums that a journey adds up over its entities. */
export interface PartNode {
  kind: "part";
  journey: Journey;
  part: string;
}

export type Node = AggregateNode | SnapshotNode | FormulaNode | SpreadNode | PartNode;

/** The nodes that read documents. */
export function leavesOf(node: Node): (AggregateNode | SnapshotNode | PartNode)[] {
  if (node.kind === "formula") return Object.values(node.inputs).flatMap(leavesOf);
  return [node.kind === "spread" ? node.input : node];
}

/** One collection's part in a plan: its documents, and the expressions that are worked out for each. */
export interface Read {
  source: Source;
  dating: Dating;
  values: Value[];
}

export function readsOf(nodes: Node[]): Read[] {
  const reads = new Map<string, Read>();
  for (const leaf of nodes.flatMap(leavesOf)) {
    const node = leaf.kind === "snapshot" ? leaf.input : leaf;
    const own =
      node.kind === "part"
        ? readsOfJourney(node.journey)
        : [{ source: node.source, dating: node.dating, values: [node.value] }];
    for (const read of own) reads.set(JSON.stringify(read), read);
  }
  return [...reads.values()];
}

function readsOfJourney(journey: Journey): Read[] {
  const along = ({ source, dating, entity }: Trail, ...more: Value[]): Read => ({
    source,
    dating,
    values: [{ kind: "distinct", of: `$${entity}` }, ...more],
  });
  const entities: Read = { source: journey.entities, dating: { kind: "none" }, values: [] };
  switch (journey.kind) {
    case "funnel":
      return [entities, ...journey.steps.map((step) => along(step))];
    case "retention":
      return [entities, along(journey.cohort), along(journey.activity)];
    case "movements":
      return [entities, along(journey.level, { kind: "sum", of: journey.amount })];
  }
}

/** Every path that a read names, the request's own too. */
export function pathsReadBy({ source, dating, values }: Read): string[] {
  return [
    ...[...source.conditions, ...source.asked].flatMap((each) => [
      ...pathsInFilter(each),
      ...segmentsIn(each),
    ]),
    ...source.by,
    ...values.flatMap(({ of }) => pathsInExpression(of)),
    ...timePathsOf(dating),
  ];
}

export function timePathsOf(dating: Dating): string[] {
  if (dating.kind === "level") return dating.until ? [dating.from, dating.until] : [dating.from];
  return dating.kind === "event" ? [dating.at] : [];
}

/** The least range that holds all of these. */
export function hullOf(ranges: Ranges): Range | undefined {
  const real = ranges.filter((range) => range !== null);
  if (real.length === 0) return undefined;
  return real.reduce(([start, end], [from, to]) => [Math.min(start, from), Math.max(end, to)]);
}

/** The same instants in as few ranges as can hold them. */
export function merged(ranges: Ranges): Range[] {
  const joined: Range[] = [];
  for (const [start, end] of ranges.filter((range) => range !== null).toSorted(([a], [b]) => a - b)) {
    const last = joined.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else joined.push([start, end]);
  }
  return joined;
}
