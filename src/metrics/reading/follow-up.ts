import type { DateTime } from "luxon";
import type { Document } from "mongodb";
import { isDocument } from "../../base/documents.js";
import { TARGET_PARTS } from "../../definitions/metric.js";
import type { Clock } from "../../time/named-periods.js";
import { parsePeriod, type Period } from "../../time/period.js";
import type { Call } from "./calls.js";
import type { Baseline, Choice, Draft } from "./draft.js";
import type { Facet } from "./scope.js";
import { isFiner } from "./timing.js";
import type { Vocabulary } from "./vocabulary.js";

const KNOWN_ARGUMENTS = new Set(
  "metrics metric period grain by filter compare order limit behind show".split(" "),
);
const YEAR_MS = 366 * 86_400_000;

/** What an earlier call asked, whoever wrote it. Undefined unless the reader could have written it too. */
export async function draftOf(
  { tool, input }: Call,
  vocabulary: Vocabulary,
  clock: Clock,
): Promise<Draft | undefined> {
  const isMetricCall = tool === "query_metrics" || tool === "explain_change";
  if (
    !isMetricCall ||
    input.behind === "stalled" ||
    !Object.keys(input).every((key) => KNOWN_ARGUMENTS.has(key))
  )
    return undefined;
  const names: string[] = [input.metrics ?? input.metric].flat();
  const hasTarget = TARGET_PARTS.every((part) => names.includes(`${names[0]}.${part}`));
  const figures = allOf(
    (hasTarget ? names.slice(0, -TARGET_PARTS.length) : names).map((name) => vocabulary.figures.get(name)),
  );
  if (!figures) return undefined;

  const facets = (await Promise.all(figures.map((figure) => vocabulary.scopeOf(figure)))).flatMap(
    (scope) => scope.facets,
  );
  const facetAt = (kind: Facet["kind"], path: unknown): Facet | undefined =>
    facets.find((facet) => facet.kind === kind && [facet.path, facet.filterPath].includes(path as string));
  const by = allOf([input.by ?? []].flat().map((path) => facetAt("dimension", path)));
  const choices = allOf(choicesIn(input.filter ?? {}, facets));
  const [period, other] = [input.period, input.compare].map((text) =>
    parsePeriod(String(text), clock.now, clock.team),
  );
  if (!by || !choices || (input.period && !period)) return undefined;
  // With no grain, the period before is shown unasked.
  const isAsked = input.compare === "year" || (input.compare === "previous" && input.grain);
  const baseline: Baseline | undefined = other
    ? { kind: "period", period: other }
    : isAsked
      ? { kind: input.compare }
      : undefined;
  const rank = input.limit ? { limit: Number(input.limit), isLowest: input.order === "lowest" } : undefined;
  const aim = hasTarget ? "target" : input.behind ? "behind" : tool === "explain_change" ? "why" : undefined;
  return { figures, by, choices, period, grain: input.grain ?? undefined, baseline, rank, aim, demands: [] };
}

function allOf<Item>(items: (Item | undefined)[]): Item[] | undefined {
  return items.every((item) => item !== undefined) ? items : undefined;
}

function choicesIn(filter: unknown, facets: Facet[]): (Choice | undefined)[] {
  if (!isDocument(filter)) return [undefined];
  return Object.entries(filter).flatMap(([key, condition]) => {
    if (key === "$and" && Array.isArray(condition))
      return condition.flatMap((each) => choicesIn(each, facets));
    if (key === "$nor" && Array.isArray(condition)) {
      const [only, another] = condition.flatMap((each) => choicesIn(each, facets));
      return only && !another && !only.isExcluded ? { ...only, isExcluded: true } : undefined;
    }
    const isSegment = key === "$segment";
    const facet = facets.find(
      ({ kind, filterPath }) =>
        (kind === "segment") === isSegment && filterPath === (isSegment ? condition : key),
    );
    if (!facet || isSegment) return facet && { facet, values: [] };
    const [[operator, operand] = [""], another] = Object.entries(
      isDocument(condition) ? condition : ({ $in: condition } as Document),
    );
    const values: unknown[] = [operand].flat();
    if (another || !/^\$(in|nin|ne)$/.test(operator) || !values.every((value) => typeof value === "string"))
      return undefined;
    const isSeveral = new Set(values.map((value) => value.toLowerCase())).size > 1;
    return { facet, values, isExcluded: operator !== "$in", isSeveral };
  });
}

/** The earlier question with what the follow-up changes. Undefined where it is open what stays. */
export function followedUp(earlier: Draft, said: Draft, { now }: Clock): Draft | undefined {
  const { figures, by, choices, demands, period, grain, baseline, rank, chart, aim } = said;
  const saysMine = demands.some(({ kind }) => kind === "mine");
  const isEmpty =
    figures.length + by.length + choices.length === 0 &&
    !(period ?? grain ?? baseline ?? rank ?? chart ?? aim);
  if (isEmpty && !saysMine) return undefined;

  const isSaidAgain = ({ facet }: Choice): boolean => choices.some((choice) => choice.facet.id === facet.id);
  const accumulates = (old: Choice): boolean =>
    choices.some((choice) => choice.isExcluded && choice.facet.id === old.facet.id);
  const kept = earlier.choices.filter((choice) => !isSaidAgain(choice) || accumulates(choice));
  // After "only EMEA", "what about Japan?" may or may not still be about EMEA.
  if ((choices.length > 0 || saysMine) && !said.narrows && kept.some(({ isExcluded }) => !isExcluded))
    return undefined;

  // After "excluding EMEA", "and APAC" may leave that out too.
  if (!said.narrows && earlier.choices.some((choice) => choice.isExcluded && isSaidAgain(choice)))
    return undefined;
  // After a top five, "split that by region" is about those five.
  if (earlier.rank && said.wrapper === "that" && by.length > 0 && !rank) return undefined;

  const before = typeof earlier.period === "object" ? earlier.period : undefined;
  if (before && typeof period === "object" && leansOn(period, before, now)) return undefined;
  // "By month" after "last month" asks for other months too.
  const outgrows = before && grain && (grain === "fitting" ? false : !isFiner(grain, before));
  const drillsIn = aim === "why" || aim === "behind";
  const isNewSplit = by.length > 0 || drillsIn;
  const keepsAim =
    earlier.aim === "target" ? figures.length === 0 : !(grain ?? chart ?? rank) && by.length === 0;
  const isOutdated = earlier.baseline?.kind === "period" && (period !== undefined || outgrows);
  // "EMEA and APAC" brought its own breakdown, which goes with it.
  const oldBy = earlier.by.filter(
    ({ id }) => !choices.some(({ facet, isExcluded }) => facet.id === id && !isExcluded),
  );
  return {
    figures: figures.length > 0 ? figures : earlier.figures,
    by: isNewSplit ? by : oldBy,
    choices: [...kept, ...choices],
    period: period ?? (outgrows ? undefined : earlier.period),
    grain: grain ?? earlier.grain,
    baseline: baseline ?? (isOutdated || aim === "behind" || aim === "target" ? undefined : earlier.baseline),
    rank: rank ?? (isNewSplit || oldBy.length < earlier.by.length ? undefined : earlier.rank),
    aim: aim ?? (keepsAim ? earlier.aim : undefined),
    chart,
    demands,
  };
}

/** After November, "2025" may mean that year's November. After last year, "November" may mean that year's too. */
function leansOn(period: Period, before: Period, now: DateTime): boolean {
  if (period.unit === "year") return before.unit !== "year" && +period.end <= +now;
  const countsFromNow = /^(?:last|this|today|yesterday)\b/.test(period.name);
  return period.isRelative && +now - +before.start > YEAR_MS && !(countsFromNow && before.isRelative);
}

/** Whether a whole new question leaves open a period or a filter that the earlier one had. */
export function mayInherit(earlier: Draft, said: Draft): boolean {
  const isSaidAgain = ({ facet }: Choice): boolean =>
    said.choices.some((choice) => choice.facet.id === facet.id);
  return (earlier.period !== undefined && said.period === undefined) || !earlier.choices.every(isSaidAgain);
}
