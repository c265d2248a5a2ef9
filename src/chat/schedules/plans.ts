import type { Plan } from "../answering/plan.js";

const [RUN_MQL, QUERY_METRICS] = ["run_mql", "query_metrics"];

type Input = Record<string, unknown>;

export function isOfMetrics({ calls }: Plan): boolean {
  return calls.every(({ tool }) => tool === QUERY_METRICS);
}

/** Each metric over a period gains its figure for the period before. */
export function withPreviousPeriod(plan: Plan): Plan {
  const calls = plan.calls.map((call) => {
    const input = JSON.parse(call.input) as Input;
    if (call.tool !== QUERY_METRICS || !input.period || input.compare) return call;
    return { ...call, input: JSON.stringify({ ...input, compare: "previous" }) };
  });
  return { ...plan, calls };
}

/** Counts the rows that the plan's queries match, however many. Undefined if one of them cannot be counted. */
export function countingPlan(plan: Plan): Plan | undefined {
  const calls = plan.calls.flatMap(({ tool, input }) => {
    const counting = tool === RUN_MQL && countOf(JSON.parse(input) as Input);
    return counting ? [{ tool, input: JSON.stringify(counting) }] : [];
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
