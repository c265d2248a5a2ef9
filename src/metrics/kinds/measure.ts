import type { Measure } from "../../definitions/metric.js";
import { soFar } from "../../time/spans.js";
import { type Ask, rangesOf, sourceOf } from "../plan/ask.js";
import type { AggregateNode, Dating, Node, Value } from "../plan/nodes.js";

export function planMeasure(measure: Measure, ask: Ask): Node {
  const input = aggregateOf(measure, ask);
  return measure.snapshot ? { kind: "snapshot", input } : input;
}

function aggregateOf(measure: Measure, ask: Ask): AggregateNode {
  const isLevel = measure.active ?? measure.snapshot;
  return {
    kind: "aggregate",
    source: sourceOf(measure, ask),
    dating: datingOf(measure),
    value: valueOf(measure),
    ranges: rangesOf(isLevel ? ask.rows.map((row) => row && soFar(row, ask.now)) : ask.rows),
    now: +ask.now,
  };
}

function datingOf({ time, snapshot, active }: Measure): Dating {
  const at = time ?? snapshot;
  if (at) return { kind: "event", at };
  return active
    ? { kind: "level", from: active[0], ...(active[1] && { until: active[1] }) }
    : { kind: "none" };
}

export function valueOf({ value = {}, distinct, percentile }: Measure): Value {
  if (percentile) return { kind: "percentile", ...percentile };
  if (distinct) return { kind: "distinct", of: `$${distinct}` };
  const [operator = "", of] = Object.entries(value)[0] ?? [];
  return operator === "$count" ? { kind: "sum", of: 1 } : { kind: operator.slice(1) as "sum", of };
}
