import type { Document } from "mongodb";
import { pathsInExpression } from "../../base/paths.js";
import type { Pass } from "../emit/passes.js";
import { failing, LISTED } from "../emit/source.js";
import type { AggregateNode } from "../plan/nodes.js";
import { routeOf } from "../plan/routes.js";
import { type Groups, identityOf } from "../series/groups.js";
import { SUM } from "../series/summaries.js";
import { dimensionOf, type Evaluation } from "./evaluation.js";
import { groupId, OpenPass, type Outcomes } from "./open-pass.js";

type Run = [leaf: number, group: number, first: number, end: number];

/**
 * Counts different values for rows that overlap, or whose groups the server does not know. The server gives each value
 * with the slots of time that it occurs in, so each document is read once however many rows it counts in.
 */
export async function countByValue(pass: Pass, groups: Groups, evaluation: Evaluation): Promise<Outcomes> {
  const { value, source } = pass.leaves[0] as AggregateNode;
  const [path = ""] = pathsInExpression(value.of);
  const route = routeOf(evaluation.known.definitions, source.collection, path);
  const open = await OpenPass.open(pass, groups, evaluation, {
    values: [value.of],
    amounts: [],
    mayDefer: route.hops.length === 0,
  });
  const [counted] = open.scan.columns;
  const others = new Map([...open.keys].filter(([, key]) => key !== counted));
  const [_id, idsIn] = groupId(new Map([["value", counted], ...others]));
  const [slot, timesIn] = groupId(open.timeKeys);
  const keysIn = (row: Document): Document => {
    const ids = idsIn(row._id);
    for (const name of open.keys.keys()) if (!others.has(name)) ids[name] = ids.value;
    return ids;
  };
  const tail: Document[] = [{ $group: { _id, ...(slot !== null && { slots: { $addToSet: slot } }) } }];
  tail.push(failing({ $isArray: others.size > 0 ? "$_id.value" : "$_id" }, LISTED));
  // Values that occur in the same slots count alike, and one value's rows must come together.
  const isPooled = open.keys.size === 0;
  if (isPooled) {
    const pooled = { _id: slot === null ? true : { $setUnion: ["$slots"] }, values: { $sum: 1 } };
    tail.push(
      { $match: { _id: { $ne: null } } },
      { $group: pooled },
      { $set: { slots: slot === null ? null : "$_id" } },
    );
  } else if (others.size > 0) tail.push({ $sort: { "_id.value": 1 } });

  const { isCollated, ignores } = dimensionOf(path, [route], evaluation.known);
  let [runs, current, weight]: [Run[], string | undefined, number] = [[], undefined, 1];
  const flush = (): void => {
    runs.sort((a, b) => a[0] - b[0] || a[1] - b[1] || a[2] - b[2]);
    let last: Run | undefined;
    for (const run of runs) {
      const reached = last && last[0] === run[0] && last[1] === run[1] ? last[3] : 0;
      if (run[3] <= reached) continue;
      open.outcomes[run[0]]?.tally.add(run[1], Math.max(run[2], reached), run[3], SUM.of(weight, 1));
      last = run;
    }
    runs = [];
  };
  const begin = (): ((row: Document, far: unknown[]) => void) => {
    open.restart();
    [runs, current] = [[], undefined];
    return (row, far) => {
      const keys = keysIn(row);
      const identity =
        others.size > 0 ? identityOf(keys.value, { ignores: isCollated ? ignores : "nothing" }) : undefined;
      if (identity === undefined || identity !== current) flush();
      // A null is no value, but its documents still make a group.
      [current, weight] = [identity, keys.value == null ? 0 : (row.values ?? 1)];
      for (const each of row.slots ?? [null])
        open.place(keys, timesIn(each), far, (...run) => runs.push(run));
    };
  };
  await open.scan.run(tail, begin, { keysIn });
  flush();
  return open.result;
}
