import type { Document } from "mongodb";
import { fieldAt } from "../../mongo/catalog/schema.js";
import { isKey } from "../../mongo/spoilers/uses.js";
import type { AggregateNode } from "../plan/nodes.js";
import { WHOLE } from "../series/groups.js";
import { SUM } from "../series/summaries.js";
import type { Evaluation } from "./evaluation.js";
import { numberOf, type OpenPass, splitOf } from "./open-pass.js";

/**
 * Has the server rank a sum by a key, so that only the leading groups are held. False if it has to be worked out in
 * full: two of the server's groups may be one, as texts can, or a tie runs on past those that were fetched.
 */
export async function tallyLeaders(
  open: OpenPass,
  grouping: Document[],
  evaluation: Evaluation,
): Promise<boolean> {
  const { leaders, limits, known } = evaluation;
  const { metric, collection } = (open.pass.leaves[0] as AggregateNode).source;
  const [dataset, path = ""] = [known.dataset(collection), ...splitOf(open.pass)];
  const types = (dataset?.schema && fieldAt(dataset.schema, path))?.types;
  if (!leaders || !dataset || !types || types.includes("String") || !isKey(dataset, path)) return false;
  if ((await evaluation.sizeOf(collection)) <= limits.small) return false;

  const most = leaders.count + Math.ceil(limits.batch / 5);
  const isUnsure = { $in: [{ $type: "$_id" }, ["string", "array"]] };
  const $facet = {
    leading: [{ $sort: { [metric]: leaders.isLowest ? 1 : -1 } }, { $limit: most }],
    all: [
      {
        $group: { _id: null, sum: { $sum: `$${metric}` }, count: { $sum: 1 }, isUnsure: { $max: isUnsure } },
      },
    ],
  };
  let found: Document = {};
  await open.scan.run([...grouping, { $facet }], () => (row) => (found = row));
  const [leading, all]: [Document[], Document | undefined] = [found.leading, found.all[0]];
  const sums = leading.map((row) => numberOf(row[metric], metric) ?? 0);
  const [last = 0, spare = 0] = [sums[leaders.count - 1], sums[most - 1]];
  const unread = (all?.count ?? 0) - leading.length;
  if (all?.isUnsure || (unread > 0 && Math.abs(last - spare) <= Math.abs(last) * 1e-12)) return false;

  open.restart();
  leaders.unread = unread;
  for (const [place, { _id }] of leading.entries()) {
    open.place({ by0: _id }, {}, [], (at, group, first, end) => {
      const sum = group !== WHOLE ? sums[place] : place === 0 ? numberOf(all?.sum, metric) : null;
      if (sum != null) open.outcomes[at]?.tally.add(group, first, end, SUM.of(sum, 1));
    });
  }
  return true;
}
