import type { Document } from "mongodb";
import { pathsInExpression } from "../../base/paths.js";
import { serverCode } from "../../mongo/driver/failure.js";
import { lackText, WithheldError } from "../../mongo/spoilers/spoiler.js";
import { type Pass, passesOf } from "../emit/passes.js";
import { failing, LISTED } from "../emit/source.js";
import { cutsOf } from "../emit/timing.js";
import { factorsOf, ratesIn } from "../emit/values.js";
import { type AggregateNode, merged, type Value } from "../plan/nodes.js";
import { firstAbove } from "../series/arithmetic.js";
import type { Groups } from "../series/groups.js";
import { SUM, summariserOf, type Summary } from "../series/summaries.js";
import { countByValue } from "./distinct.js";
import type { Evaluation } from "./evaluation.js";
import { tallyLeaders } from "./leaders.js";
import { groupId, numberOf, OpenPass, type Outcomes, slotsOf, splitOf } from "./open-pass.js";
import { missingRates } from "./scan.js";

/** The server's codes for a set, or a document that holds one, past its limit. */
const TOO_LARGE = new Set<unknown>([146, 10_334]);
const [DOCUMENTS, LATEST] = ["#documents", "#latest"];
/** About how many values a lot holds, which is a fortieth of what a document can, and the fewest and most lots. */
const [LOT, LOTS] = [25_000, [8, 1000]] as const;

/** Two of the server's groups are one row, so their sets may overlap. */
class Overlap extends Error {}

/** Works out the leaves in as few passes as they allow. */
export async function aggregate(
  leaves: AggregateNode[],
  groups: Groups,
  evaluation: Evaluation,
): Promise<Outcomes> {
  // A percentile splits each group into lots, which a set cannot be.
  const hasSets = leaves.some(({ value }) => value.kind === "distinct");
  const kindOf = ({ value }: AggregateNode): unknown => hasSets && value.kind === "percentile";
  const passes = passesOf(
    leaves.filter(({ ranges }) => ranges.some(Boolean)),
    evaluation.known,
    kindOf,
  );
  return together(passes.map((pass) => runPass(pass, groups, evaluation)));
}

async function together(all: Promise<Outcomes>[]): Promise<Outcomes> {
  return new Map((await Promise.all(all)).flatMap((outcomes) => [...outcomes]));
}

/** A distinct count shares the pass where the server can hold a set for each row, and is counted apart where not. */
async function runPass(pass: Pass, groups: Groups, evaluation: Evaluation): Promise<Outcomes> {
  const { leaves } = pass;
  const apart = (unfit: AggregateNode[], isLastResort: boolean): Promise<Outcomes> => {
    const byValue = passesOf(unfit, evaluation.known, ({ value }) => value.of);
    return together([
      aggregate(
        leaves.filter((leaf) => !unfit.includes(leaf)),
        groups,
        evaluation,
      ),
      ...byValue.map((each) => (isLastResort ? countByValue : runPass)(each, groups, evaluation)),
    ]);
  };
  const counts = leaves.filter(({ value }) => value.kind === "distinct");
  const isSplitAlike = (leaf: AggregateNode): boolean => leaf.source.by.length === splitOf(pass).length;
  const inexact = new Set(
    counts.flatMap((leaf) => (hasOneGroupForEachRow(leaf, pass, evaluation) ? [] : [leaf.value.of])),
  );
  const unfit = counts.filter((leaf) => inexact.has(leaf.value.of) || !isSplitAlike(leaf));
  if (unfit.length > 0) return apart(unfit, unfit.length === leaves.length && inexact.size === 1);
  try {
    return await summarise(pass, groups, evaluation);
  } catch (error) {
    if (error instanceof WithheldError) return eachOnItsOwn(leaves, error, groups, evaluation);
    if (counts.length === 0 || !(error instanceof Overlap || TOO_LARGE.has(serverCode(error)))) throw error;
    return apart(counts, true);
  }
}

/** What spoils a shared pass may lie in documents that only another leaf reads, to which it does no harm. */
async function eachOnItsOwn(
  leaves: AggregateNode[],
  error: WithheldError,
  groups: Groups,
  evaluation: Evaluation,
): Promise<Outcomes> {
  const keyOf = ({ source, ranges }: AggregateNode): string =>
    JSON.stringify([source.conditions, source.asked, merged(ranges)]);
  const keys = new Set(leaves.map(keyOf));
  if (keys.size === 1) throw error;
  const outcomes: Outcomes = new Map();
  for (const key of keys) {
    const own = leaves.filter((leaf) => keyOf(leaf) === key);
    for (const entry of await aggregate(own, groups, evaluation)) outcomes.set(...entry);
  }
  return outcomes;
}

function hasOneGroupForEachRow(
  { dating, ranges, source, value }: AggregateNode,
  pass: Pass,
  evaluation: Evaluation,
): boolean {
  const cuts = cutsOf(
    dating,
    pass.leaves.flatMap((leaf) => leaf.ranges),
  );
  const isCut = ([start, end]: [number, number]): boolean => (cuts[firstAbove(cuts, start)] ?? end) < end;
  const isFar = (of: unknown): boolean =>
    factorsOf({ kind: "min", of }, source.collection, evaluation.known).far.length > 0;
  if (pass.tests.some(Boolean) || [value.of, ...splitOf(pass).map((path) => `$${path}`)].some(isFar))
    return false;
  if (dating.kind === "level") return cuts.length === 0;
  return slotsOf(pass, evaluation).isExact && !ranges.some((range) => range && isCut(range));
}

/** One `$group`, whose rows are then put together. A percentile's values come in lots, so no document holds them all. */
async function summarise(pass: Pass, groups: Groups, evaluation: Evaluation): Promise<Outcomes> {
  const { leaves } = pass;
  const { collection } = (leaves[0] as AggregateNode).source;
  const values: unknown[] = [];
  const placed = leaves.map(({ value }) => {
    const { near, far } = factorsOf(value, collection, evaluation.known);
    // Multiplying tells the query path that it must be a number.
    const asNumber = (each: unknown): Document => ({ $multiply: [each, 1] });
    const own = value.kind === "percentile" && far.length === 0 ? asNumber(near) : near;
    return { near: values.push(own) - 1, far: far.map((each) => values.push(asNumber(each)) - 1), lost: 0 };
  });
  const open = await OpenPass.open(pass, groups, evaluation, {
    values,
    amounts: leaves.flatMap(({ source, value: { kind, of } }) => (kind === "distinct" ? [] : { source, of })),
  });
  const { scan } = open;
  const hasSets = leaves.some(({ value }) => value.kind === "distinct");
  if (hasSets && scan.keys.size > 0) throw new Overlap();

  const keys = new Map([...open.timeKeys, ...open.keys]);
  // Inside a document, a missing field and a null would be two groups.
  if (hasSets && keys.size > 1) for (const [name, key] of open.keys) keys.set(name, { $ifNull: [key, null] });
  const fields = new Fields();
  const readers = leaves.map(({ value, source }, at): RowReader => {
    const { near, far } = placed[at] as (typeof placed)[number];
    const argument = scan.columns[near];
    // Where the server has to join after all, it multiplies too.
    const joined = far.flatMap((place) => scan.columns[place] ?? []);
    const product = joined.length > 0 ? { $multiply: [argument, ...joined] } : argument;
    const deferred = far.filter((place) => !scan.columns[place]);
    if (deferred.length === 0) return readerOf(value, product, source.metric, fields);
    const sum = fields.add(source.metric, "$sum", product);
    const documents = fields.add(DOCUMENTS, "$sum", 1);
    const summariser = summariserOf(value);
    return (row, found) => {
      const factors = deferred.map((place) => numberOf(found[place], source.metric));
      const own = numberOf(row[sum], source.metric) ?? 0;
      if (factors.includes(null) && own !== 0) (placed[at] as (typeof placed)[number]).lost += row[documents];
      return factors.includes(null)
        ? undefined
        : summariser.of(
            (factors as number[]).reduce((a, b) => a * b),
            own,
          );
    };
  });
  const watchesLater =
    evaluation.watchesLater &&
    open.instant &&
    leaves.some(({ ranges, now }) => (ranges.at(-1)?.[1] ?? 0) > now + 1);
  if (watchesLater) fields.add(LATEST, "$max", open.instant);

  if (Object.values(fields.accumulators).some(({ $push }) => $push !== undefined)) {
    const lots = Math.ceil((await evaluation.sizeOf(collection)) / LOT);
    keys.set("lot", { $floor: { $multiply: [{ $rand: {} }, Math.min(Math.max(lots, LOTS[0]), LOTS[1])] } });
  }
  const [_id, keysIn] = groupId(keys);
  const tail = [{ $group: { _id, ...fields.accumulators } }, ...fields.after];
  const isOneSum = keys.size === 1 && keys.has("by0") && leaves.every(({ value }) => value.kind === "sum");
  if (isOneSum && (await tallyLeaders(open, tail, evaluation))) return open.result;
  await scan.run(
    tail,
    () => {
      open.restart();
      for (const each of placed) each.lost = 0;
      const filled = new Set<string>();
      return (row, far) => {
        const ids = keysIn(row._id);
        if (watchesLater && row[LATEST] > evaluation.now) evaluation.hasLater = true;
        open.place(ids, ids, far, (at, group, first, end) => {
          if (
            hasSets &&
            leaves[at]?.value.kind === "distinct" &&
            filled.size === filled.add(`${at} ${group} ${first}`).size
          )
            throw new Overlap();
          const summary = readers[at]?.(row, far);
          if (summary) open.outcomes[at]?.tally.add(group, first, end, summary);
        });
      };
    },
    { keysIn: (row) => keysIn(row._id), isDivisible: !hasSets },
  );
  for (const [at, { lost }] of placed.entries())
    if (lost > 0) reportLost(leaves[at] as AggregateNode, lost, evaluation);
  return open.result;
}

type RowReader = (row: Document, far: unknown[]) => Summary | undefined;

/** The accumulators of one `$group`, each only once. */
class Fields {
  readonly after: Document[] = [];
  readonly #names = new Map<string, [name: string, accumulator: Document]>();

  add(wanted: string, operator: string, argument: unknown): string {
    const accumulator = { [operator]: argument };
    const key = JSON.stringify(accumulator);
    const isTaken = wanted in this.accumulators;
    if (!this.#names.has(key))
      this.#names.set(key, [isTaken ? `${wanted}#${this.#names.size}` : wanted, accumulator]);
    return this.#names.get(key)?.[0] as string;
  }

  get accumulators(): Document {
    return Object.fromEntries(this.#names.values());
  }
}

/** Adds what a value needs to the `$group`, and gives the way to its summary. */
function readerOf(value: Value, argument: unknown, metric: string, fields: Fields): RowReader {
  const field = (operator: string, of = argument, name = metric): ((row: Document) => number | null) => {
    const added = fields.add(name, operator, of);
    return (row) => numberOf(row[added], metric);
  };
  const counter = (): ((row: Document) => number | null) =>
    field("$sum", { $cond: [{ $isNumber: argument }, 1, 0] }, `${metric}#count`);
  switch (value.kind) {
    case "sum": {
      const sum = field("$sum");
      return (row) => SUM.of(sum(row) ?? 0, 1);
    }
    case "avg": {
      const [sum, count] = [field("$sum"), counter()];
      return (row) => [sum(row) ?? 0, 0, 0, count(row) ?? 0];
    }
    case "min":
    case "max": {
      const extreme = field(`$${value.kind}`);
      return (row) => [extreme(row) ?? []].flat();
    }
    case "stdDevPop":
    case "stdDevSamp": {
      const [count, mean, deviation] = [counter(), field("$avg"), field("$stdDevPop")];
      return (row) => [count(row) ?? 0, mean(row) ?? 0, (deviation(row) ?? 0) ** 2 * (count(row) ?? 0)];
    }
    case "distinct": {
      const name = fields.add(metric, "$addToSet", argument);
      // Every value is greater than null.
      const size = { $size: { $filter: { input: `$${name}`, cond: { $gt: ["$$this", null] } } } };
      if (!fields.after.some(({ $set = {} }) => name in $set))
        fields.after.push(
          failing({ $in: [true, { $map: { input: `$${name}`, in: { $isArray: "$$this" } } }] }, LISTED),
          { $set: { [name]: size } },
        );
      return (row) => SUM.of(row[name], 1);
    }
    case "percentile": {
      const name = fields.add(metric, "$push", argument);
      return (row) => {
        const pairs: Summary = [];
        for (const each of row[name]) if (each != null) pairs.push(numberOf(each, metric) as number, 1);
        return pairs;
      };
    }
  }
}

/** A missing rate withholds the figure. Any other missing factor leaves its documents with no value, as in one collection. */
function reportLost(
  { source: { collection }, value }: AggregateNode,
  count: number,
  evaluation: Evaluation,
): void {
  const [rate] = ratesIn(value.of, collection, evaluation.known);
  if (rate) throw missingRates(collection, rate, count);
  const path = pathsInExpression(factorsOf(value, collection, evaluation.known).far)[0] ?? "";
  const found = lackText(count, collection, path);
  evaluation.note({
    code: "no-value",
    collection,
    path,
    found,
    takenAs: "left out",
    remedy: "Mend their keys",
  });
}
