import { inputOf } from "../../memory/entry.js";
import type { Plan } from "../answering/plan.js";

export const RUN_MQL = "run_mql";
const QUERY_METRICS = "query_metrics";

type Input = Record<string, unknown>;

export function isOfMetrics({ calls }: Plan): boolean {
  return calls.every(({ tool }) => tool === QUERY_METRICS);
}

/** Each metric over a period gains its figure for the period before. */
export function withPreviousPeriod(plan: Plan): Plan {
  const calls = plan.calls.map((call) => {
    const input = inputOf(call);
    if (call.tool !== QUERY_METRICS || !input.period || input.compare) return call;
    return { ...call, input: JSON.stringify({ ...input, compare: "previous" }) };
  });
  return { ...plan, calls };
}

/** A comparison adds rows for groups that only the earlier period has, which a watch would take for findings. */
export function withoutComparison(plan: Plan): Plan {
  const calls = plan.calls.map((call) => ({
    ...call,
    input: JSON.stringify({ ...inputOf(call), compare: undefined }),
  }));
  return { ...plan, calls };
}

/** Counts the rows that the plan's queries match, however many. Undefined if one of them cannot be counted. */
export function countingPlan(plan: Plan): Plan | undefined {
  const calls = plan.calls.flatMap((call) => {
    const counting = call.tool === RUN_MQL && countOf(inputOf(call));
    return counting ? [{ ...call, input: JSON.stringify(counting) }] : [];
  });
  return calls.length === plan.calls.length ? { ...plan, calls } : undefined;
}

function countOf({
  operation,
  collection,
  filter,
  pipeline,
  ignore_defaults,
  collation,
}: Input): Input | undefined {
  const shared = { collection, ignore_defaults, collation };
  if (operation === "find") return { ...shared, operation: "count", filter };
  if (operation !== "aggregate" || !Array.isArray(pipeline)) return undefined;
  return { ...shared, operation, pipeline: [...(pipeline as unknown[]), { $count: "count" }] };
}
