import { isDocument } from "../../base/documents.js";
import { numbersIn } from "../../english/numbers.js";
import { inputOf } from "../../memory/entry.js";
import type { AnswerPlan } from "../answering/plan.js";

const RUN_MQL = "run_mql";
const QUERY_METRICS = "query_metrics";

type Input = Record<string, unknown>;

export function isOfMetrics({ calls }: AnswerPlan): boolean {
  return calls.every(({ tool }) => tool === QUERY_METRICS);
}

/** Each metric over a period gains its figure for the period before. */
export function withPreviousPeriod(plan: AnswerPlan): AnswerPlan {
  const calls = plan.calls.map((call) => {
    const input = inputOf(call);
    if (call.tool !== QUERY_METRICS || !input.period || input.compare) return call;
    return { ...call, input: JSON.stringify({ ...input, compare: "previous" }) };
  });
  return { ...plan, calls };
}

/** A comparison adds rows for groups that only the earlier period has, which a watch would take for findings. */
export function withoutComparison(plan: AnswerPlan): AnswerPlan {
  const calls = plan.calls.map((call) => ({
    ...call,
    input: JSON.stringify({ ...inputOf(call), compare: undefined }),
  }));
  return { ...plan, calls };
}

/** Stages after which a row is still one document's, or one item's of it. */
const KEEPS_DOCUMENTS = new Set([
  "$match",
  "$sort",
  "$limit",
  "$skip",
  "$set",
  "$addFields",
  "$project",
  "$unset",
  "$lookup",
  "$unwind",
]);

/** Puts back the `_id` that a query leaves out for its reader, since a watch knows rows by it. */
export function withIds(plan: AnswerPlan): { plan: AnswerPlan; added: boolean[] } {
  const inputs = plan.calls.map((call) => (call.tool === RUN_MQL ? keepingId(inputOf(call)) : undefined));
  const calls = plan.calls.map((call, index) =>
    inputs[index] ? { ...call, input: JSON.stringify(inputs[index]) } : call,
  );
  return { plan: { ...plan, calls }, added: inputs.map(Boolean) };
}

function keepingId(input: Input): Input | undefined {
  const dropsId = (projection: unknown): projection is Input =>
    isDocument(projection) && (projection._id === 0 || projection._id === false);
  const kept = ({ _id, ...others }: Input): Input | undefined =>
    Object.keys(others).length > 0 ? others : undefined;
  if (input.operation === "find")
    return dropsId(input.projection) ? { ...input, projection: kept(input.projection) } : undefined;

  const stages = Array.isArray(input.pipeline) ? (input.pipeline as Input[]) : [];
  const isPlain = stages.flatMap(Object.keys).every((name) => KEEPS_DOCUMENTS.has(name));
  if (
    !isPlain ||
    !stages.some(({ $project, $unset }) => dropsId($project) || [$unset].flat().includes("_id"))
  )
    return undefined;
  const pipeline = stages.flatMap((stage): Input[] => {
    if (stage.$unset) {
      const $unset = [stage.$unset].flat().filter((path) => path !== "_id");
      return $unset.length > 0 ? [{ $unset }] : [];
    }
    if (!dropsId(stage.$project)) return [stage];
    const $project = kept(stage.$project);
    return $project ? [{ $project }] : [];
  });
  return { ...input, pipeline };
}

const RANKING =
  /\b(?:top|bottom|most|least|fewest|best|worst|first|last(?! (?:\S+ )?(?:minute|hour|day|week|month|quarter|year))|(?:high|low|larg|bigg|small|long|short|lat|new|old|slow|fast|earli|cheap)est)\b/i;

/** Lifts a limit that only kept the answer short, behind which a watch would miss its news. A ranking keeps its own. */
export function withoutLimits(plan: AnswerPlan, question: string): AnswerPlan {
  const calls = plan.calls.map((call) => {
    const { limit, ...input } = inputOf(call);
    const stages = (Array.isArray(input.pipeline) ? input.pipeline : []) as Input[];
    const isSorted =
      call.tool !== RUN_MQL || input.sort || stages.some(({ $sort, $sortByCount }) => $sort ?? $sortByCount);
    const isAsked = (rows: unknown): boolean =>
      isSorted &&
      (rows === 1 || RANKING.test(question) || numbersIn(question).some(({ value }) => value === rows));
    const regrouped = stages.findLastIndex(
      (stage) => !Object.keys(stage).every((name) => KEEPS_DOCUMENTS.has(name)),
    );
    const pipeline = stages.filter(({ $limit }, at) => !$limit || at < regrouped || isAsked($limit));
    if (pipeline.length === stages.length && (limit === undefined || isAsked(limit))) return call;
    const lifted = { ...input, ...(isAsked(limit) && { limit }), ...(stages.length > 0 && { pipeline }) };
    return { ...call, input: JSON.stringify(lifted) };
  });
  return { ...plan, calls };
}

/** Whether a query of the plan asks for only this many rows, as a top five does. */
export function isLimitedTo({ calls }: AnswerPlan, rows: number): boolean {
  return calls.map(inputOf).some(({ limit, pipeline }) => {
    const stages = Array.isArray(pipeline) ? (pipeline as Input[]) : [];
    return limit === rows || stages.some(({ $limit }) => $limit === rows);
  });
}

/** Counts the rows that the plan's queries match, however many. Undefined if one of them cannot be counted. */
export function countingPlan(plan: AnswerPlan): AnswerPlan | undefined {
  const calls = plan.calls.flatMap((call) => {
    const counting = call.tool === RUN_MQL && countOf(inputOf(call));
    return counting ? [{ ...call, input: JSON.stringify(counting) }] : [];
  });
  return calls.length === plan.calls.length ? { ...plan, calls, example: undefined } : undefined;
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
