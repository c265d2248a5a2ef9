import type { Document } from "mongodb";
import { quote } from "../../base/text.js";
import { ToolExecutionError } from "../../base/tool-error.js";
import { isNumeric, typeOf } from "../../mongo/language/values.js";
import { conditionsOfPass, type Pass } from "../emit/passes.js";
import { Slots } from "../emit/slots.js";
import { cutsOf, instantAt, timeConditions } from "../emit/timing.js";
import { type AggregateNode, type Dating, hullOf, timePathsOf } from "../plan/nodes.js";
import { routeOf } from "../plan/routes.js";
import { type Groups, WHOLE } from "../series/groups.js";
import { summariserOf } from "../series/summaries.js";
import { Rows, Tally } from "../series/tally.js";
import type { Amount } from "./currencies.js";
import type { Evaluation } from "./evaluation.js";
import { Scan } from "./scan.js";

/** What a leaf comes to. `seen` has the start of each unit in which it `seeks` documents and finds one. */
export interface Outcome {
  tally: Tally;
  seen: Set<number>;
}

export type Outcomes = Map<AggregateNode, Outcome>;

/** A pass on its way to the server: the keys that it groups by, and how to read the rows that come back. */
export class OpenPass {
  /** By name. The keys of time are apart, since a distinct count collects them for each value. */
  readonly keys = new Map<string, unknown>();
  readonly timeKeys = new Map<string, unknown>();
  outcomes: Outcome[] = [];
  readonly #by: string[];
  readonly #dating: Dating;
  readonly #start: number;
  /** For each leaf, the name of the key that says whether it counts a row. */
  readonly #tests: (string | undefined)[];

  /** `values` are further columns, and `amounts` those of them that may need a rate. */
  static async open(
    pass: Pass,
    groups: Groups,
    evaluation: Evaluation,
    more: { values: unknown[]; amounts: Amount[]; mayDefer?: boolean },
  ): Promise<OpenPass> {
    const { source, dating } = pass.leaves[0] as AggregateNode;
    const ranges = pass.leaves.flatMap((leaf) => leaf.ranges);
    const conditions = [...conditionsOfPass(pass), ...timeConditions(dating, ranges)];
    const slots = slotsOf(pass, evaluation);
    // A time that tells no documents apart is not worth looking up behind a reference.
    const times = timePathsOf(dating).filter(
      (path) =>
        dating.kind !== "event" ||
        slots.keyOf(path) !== undefined ||
        routeOf(evaluation.known.definitions, source.collection, path).hops.length === 0,
    );
    const columns = [...more.values, ...splitOf(pass).map((path) => `$${path}`), ...times.map(instantAt)];
    const scan = await Scan.open({ ...source, ...more, conditions, columns, dating, ranges }, evaluation);
    return new OpenPass(pass, scan, slots, more.values.length, groups, evaluation);
  }

  private constructor(
    readonly pass: Pass,
    readonly scan: Scan,
    private readonly slots: Slots,
    /** The place of the first dimension among the columns. The times follow the last. */
    private readonly firstPlace: number,
    private readonly groups: Groups,
    private readonly evaluation: Evaluation,
  ) {
    this.#by = splitOf(pass);
    this.#dating = (pass.leaves[0] as AggregateNode).dating;
    this.#start = hullOf(pass.leaves.flatMap(({ ranges }) => ranges))?.[0] ?? -Infinity;
    const own = scan.columns.slice(firstPlace);
    for (const [at, column] of own.slice(0, this.#by.length).entries())
      if (column) this.keys.set(`by${at}`, column);
    for (const [at, column] of own.slice(this.#by.length).entries()) {
      const key = column && slots.keyOf(column);
      if (key) this.timeKeys.set(at === 0 ? "period" : "until", key);
    }
    for (const [name, key] of scan.keys) this.keys.set(name, key);
    const tests = [...new Set(pass.tests.flatMap((test) => (test ? [JSON.stringify(test)] : [])))];
    for (const [at, test] of tests.entries()) this.keys.set(`only${at}`, JSON.parse(test));
    this.#tests = pass.tests.map((test) => test && `only${tests.indexOf(JSON.stringify(test))}`);
  }

  /** An event's time on the server, unless it is deferred. */
  get instant(): unknown {
    return this.#dating.kind === "event" ? this.scan.columns[this.firstPlace + this.#by.length] : undefined;
  }

  /** Starts with nothing counted. */
  restart(): void {
    this.outcomes = this.pass.leaves.map(({ ranges, value }) => ({
      tally: new Tally(new Rows(ranges), summariserOf(value), this.evaluation.grow),
      seen: new Set(),
    }));
  }

  get result(): Outcomes {
    return new Map(this.pass.leaves.map((leaf, at) => [leaf, this.outcomes[at] as Outcome]));
  }

  /** Calls `count` for each leaf that the documents with these keys count in, with their group and their rows. */
  place(
    keys: Document,
    times: Document,
    far: unknown[],
    count: (leaf: number, group: number, first: number, end: number) => void,
  ): void {
    const from = this.#timeAt(0, times.period, far);
    if (from === null) return;
    const { kind } = this.#dating;
    const until = kind === "level" ? (this.#timeAt(1, times.until, far) ?? Infinity) : 0;
    const instant = Math.max(from, this.#start);
    let group: number | undefined;
    for (const [at, leaf] of this.pass.leaves.entries()) {
      const test = this.#tests[at];
      if (test && !keys[test]) continue;
      const { tally, seen } = this.outcomes[at] as Outcome;
      const [first, end] =
        kind === "none"
          ? [0, tally.rows.size]
          : kind === "event"
            ? tally.rows.holding(instant)
            : tally.rows.endingWithin(from, until);
      if (first >= end) continue;
      if (leaf.seeks) seen.add(instant);
      count(at, leaf.source.by.length > 0 ? (group ??= this.#groupOf(keys, far)) : WHOLE, first, end);
    }
  }

  /** Where time tells no documents apart, each began before all rows and ends after them. */
  #timeAt(at: number, key: unknown, far: unknown[]): number | null {
    const place = this.firstPlace + this.#by.length + at;
    const isDeferred = place < this.scan.columns.length && !this.scan.columns[place];
    if (isDeferred) return far[place] == null ? null : Number(far[place]);
    if (!this.timeKeys.has(at === 0 ? "period" : "until")) return at === 0 ? -Infinity : null;
    return key == null ? null : this.slots.startOf(key);
  }

  #groupOf(keys: Document, far: unknown[]): number {
    const values = this.#by.map((path, at): unknown => {
      const value: unknown =
        (this.scan.columns[this.firstPlace + at] ? keys[`by${at}`] : far[this.firstPlace + at]) ?? null;
      if (Array.isArray(value))
        throw countsTwice(
          (this.pass.leaves[0] as AggregateNode).source.metric,
          path,
          "some documents hold a list there",
        );
      return value;
    });
    return this.groups.numberOf(values);
  }
}

export function splitOf({ leaves }: Pass): string[] {
  return leaves.find(({ source }) => source.by.length > 0)?.source.by ?? [];
}

export function slotsOf({ leaves }: Pass, { now, known }: Evaluation): Slots {
  const { dating } = leaves[0] as AggregateNode;
  const cuts = cutsOf(
    dating,
    leaves.flatMap(({ ranges }) => ranges),
  );
  return new Slots(cuts, now, known.definitions.calendar, leaves.find(({ seeks }) => seeks)?.seeks);
}

/** The `_id` of a `$group`, and how to get its keys back by name. One key alone is quicker than a document of one. */
export function groupId(keys: Map<string, unknown>): [id: unknown, keysIn: (id: unknown) => Document] {
  const [only, another] = keys;
  if (another) return [Object.fromEntries(keys), (id) => id as Document];
  return only ? [only[1], (id) => ({ [only[0]]: id })] : [null, () => ({})];
}

export function numberOf(value: unknown, metric: string): number | null {
  if (value == null) return null;
  const isNumber = typeof value === "number" || isNumeric(typeOf(value));
  const number = isNumber ? Number(value) : NaN;
  if (Number.isFinite(number)) return number;
  throw new ToolExecutionError(
    `The metric ${metric} is not a number: it comes to ${isNumber ? "NaN or Infinity" : `a ${typeOf(value)}`}.`,
  );
}

export function countsTwice(metric: string, path: string, reason: string): ToolExecutionError {
  return new ToolExecutionError(
    `${metric} cannot be split by ${quote(path)}: ${reason}, so a document would be counted twice or more.`,
  );
}
