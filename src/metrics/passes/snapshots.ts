import { DateTime } from "luxon";
import { fieldAt } from "../../mongo/catalog/schema.js";
import { shifted } from "../../time/units.js";
import { instantAt, timeConditions } from "../emit/timing.js";
import type { AggregateNode, Range, SnapshotNode } from "../plan/nodes.js";
import { firstAbove } from "../series/arithmetic.js";
import type { Groups } from "../series/groups.js";
import { aggregate } from "./aggregates.js";
import type { Evaluation } from "./evaluation.js";
import { Scan } from "./scan.js";

/** Up to this many rows, each one's latest day is found through the index. */
const MOST_PROBES = 60;

/** The snapshot's aggregate, with each range cut down to its latest day that has documents. */
export async function onLatestDays(
  { input }: SnapshotNode,
  groups: Groups,
  evaluation: Evaluation,
): Promise<AggregateNode> {
  const count: AggregateNode = {
    ...input,
    source: { ...input.source, by: [] },
    value: { kind: "sum", of: 1 },
    seeks: "day",
  };
  const seen =
    (await lastOfEach(count, evaluation)) ??
    (await aggregate([count], groups, evaluation)).get(count)?.seen ??
    [];
  const instants = [...seen].sort((a, b) => a - b);
  const ranges = input.ranges.map((range): Range | null => {
    const last = range && instants[firstAbove(instants, range[1] - 1) - 1];
    if (!range || last == null || last < range[0]) return null;
    const day = DateTime.fromMillis(last, { zone: evaluation.now.zone }).startOf("day");
    return [Math.max(range[0], +day), Math.min(range[1], +shifted(day, "day", 1))];
  });
  return { ...input, ranges };
}

/** The last instant in each range. Undefined unless an index gives those at once. */
async function lastOfEach(
  { source, dating, ranges }: AggregateNode,
  evaluation: Evaluation,
): Promise<number[] | undefined> {
  const { reader, caps } = evaluation.running;
  const { collection, unwind } = source;
  const schema = evaluation.known.dataset(collection)?.schema;
  if (dating.kind !== "event" || unwind || ranges.length > MOST_PROBES || !schema) return undefined;
  const isSortable = fieldAt(schema, dating.at)?.types.every((type) => type !== "String");
  if (!isSortable || (await reader.whole.typeOf(collection)) !== "collection") return undefined;
  if (!(await reader.indexes(collection, caps)).some(({ key }) => Object.keys(key)[0] === dating.at))
    return undefined;

  const instants: number[] = [];
  for (const range of ranges.filter(Boolean)) {
    const conditions = [...source.conditions, ...source.asked, ...timeConditions(dating, [range])];
    const scan = await Scan.open(
      { collection, conditions, columns: [], amounts: [], dating, ranges: [range] },
      evaluation,
    );
    if (scan.keys.size > 0) return undefined;
    const last = [{ $sort: { [dating.at]: -1 } }, { $limit: 1 }, { $project: { at: instantAt(dating.at) } }];
    await scan.run(
      last,
      () =>
        ({ at }) =>
          instants.push(+at),
    );
  }
  return instants;
}
