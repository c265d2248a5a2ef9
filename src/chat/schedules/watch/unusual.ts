import { MangoError } from "../../../base/errors.js";
import { capitalised } from "../../../base/text.js";
import { inWords } from "../../../english/names.js";
import { inputOf } from "../../../memory/entry.js";
import { periodOf } from "../../../memory/query/periods.js";
import type { Unusual } from "../../../metrics/unusual/find.js";
import type { AnswerPlan } from "../../answering/plan.js";
import { literal, type ReplyTable } from "../../port/reply.js";
import type { Seen } from "../../turns/run-record.js";
import type { Change } from "./change.js";

const FIND_UNUSUAL = "find_unusual";
const OF_METRICS = new Set(["query_metrics", "show_scorecard", FIND_UNUSUAL]);

/** Judges the metrics that a plan asks for: by its grain, else by the unit of its period, else by day. */
export function unusualPlan({ calls: [call, another] }: AnswerPlan): AnswerPlan {
  if (!call || another || !OF_METRICS.has(call.tool) || inputOf(call).by?.length) {
    throw new MangoError(
      '"if unusual" needs a metric question with no breakdown, as in "revenue if unusual" or "hourly signups if unusual".',
    );
  }
  const { metrics, filter, grain, period = "" } = inputOf(call);
  const { unit, count } = periodOf(period) ?? {};
  const input = { metrics, filter, grain: grain ?? (count === 1 && unit !== "minute" ? unit : "day") };
  return {
    kind: "metric",
    calls: [{ tool: FIND_UNUSUAL, input: JSON.stringify(input) }],
    label: { text: "" },
  };
}

/** Tells of each run of unusual rows once as it begins, and once as it ends. */
export function unusualRuns(
  { judged: before = [] }: Pick<Seen, "judged">,
  { unusual, judgedUpTo }: Pick<Unusual, "unusual" | "judgedUpTo">,
  tables: ReplyTable[],
): Change {
  const changes = Object.entries(judgedUpTo).map(([metric, period]) => {
    const last = before.find((each) => each.metric === metric);
    const periods = unusual.flatMap((each) => (each.metric === metric ? each.period : []));
    const isUnusual = periods.includes(period);
    // A run may have come and gone between two looks.
    const hasBegun = !last?.isUnusual && (isUnusual || periods.some((each) => last && each > last.period));
    return { metric, period, isUnusual, hasBegun, hasEnded: !isUnusual && (hasBegun || last?.isUnusual) };
  });
  const judged = [
    ...before.filter(({ metric }) => !Object.hasOwn(judgedUpTo, metric)),
    ...changes.map(({ metric, period, isUnusual }) => ({ metric, period, isUnusual })),
  ];
  const lines = changes.flatMap(({ metric, period, hasBegun, hasEnded }) => {
    const state = hasEnded
      ? `${hasBegun ? "was unusual, and " : ""}is back in its usual range`
      : "is unusual";
    return hasBegun || hasEnded ? literal(`${capitalised(inWords(metric))} ${state} (${period}).`) : [];
  });
  if (lines.length === 0) return { seen: { judged } };
  const isAlert = changes.some(({ hasBegun }) => hasBegun);
  const news = {
    heading: isAlert ? "Alert" : "Recovered",
    text: lines.join("\n"),
    tables: isAlert ? tables : [],
  } as const;
  return { news, seen: { judged } };
}
