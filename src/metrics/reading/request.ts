import { entriesWithin } from "../../base/documents.js";
import { pathsInFilter } from "../../base/paths.js";
import type { Clock } from "../../time/named-periods.js";
import type { Choice, Demand, Draft } from "./draft.js";
import type { Figure } from "./figures.js";
import { type Facet, type Scope, sharedFacet } from "./scope.js";
import { type Timing, timingOf } from "./timing.js";

const DEFAULT_LIMIT = 10;
const MOST_DIMENSIONS = 3;

/** A draft whose parts fit each other and its figures. */
export interface Understood extends Timing, Pick<Draft, "aim" | "chart"> {
  figures: Figure[];
  by: Facet[];
  /** One for each dimension or segment. */
  choices: Choice[];
  rank?: { limit: number; isLowest: boolean } | undefined;
}

/** Undefined if the draft has no meaning. */
export function requestOf(
  draft: Draft,
  scopesByFigure: Map<Figure, Scope>,
  clock: Clock,
): Understood | undefined {
  const { figures, aim, chart } = draft;
  const scopes = figures.flatMap((figure) => scopesByFigure.get(figure) ?? []);
  const meetsAll = draft.demands.every((demand) =>
    figures.every((figure, at) => meets(demand, figure, scopes[at])),
  );
  scopes.push(
    ...figures.flatMap(
      ({ isOfTarget }, at) => ((isOfTarget || aim === "target") && scopes[at]?.target) || [],
    ),
  );
  const mine = draft.demands.flatMap((demand) =>
    demand.kind === "mine" ? [mineIn(scopes, demand.word)] : [],
  );
  const choices = merged([...draft.choices, ...mine], scopes);
  const named = draft.by.map((facet) => sharedFacet(facet, scopes));
  const timing = timingOf(draft, clock);
  if (!meetsAll || !choices || !timing || !named.every((facet) => facet !== undefined)) return undefined;
  if (figures.some((figure) => choices.some((choice) => contradicts(choice, figure)))) return undefined;
  if (
    figures.some((figure, at) =>
      choices.some((choice) => mayDescribeTheCounted(choice, draft, figure, scopes[at])),
    )
  )
    return undefined;

  // "EMEA and APAC" asks for each, and the total row has both.
  const listed = choices
    .filter(({ isExcluded, isSeveral }) => isSeveral && !isExcluded)
    .map(({ facet }) => facet);
  const by = [
    ...new Map([...named, ...(draft.rank || aim ? [] : listed)].map((facet) => [facet.path, facet])).values(),
  ];
  const rank = draft.rank && { limit: draft.rank.limit ?? DEFAULT_LIMIT, isLowest: draft.rank.isLowest };
  const request = { ...timing, figures, by, choices, rank, aim, chart };
  const isRankable = !rank || (named.length === 1 && !aim);
  return isRankable && by.length <= MOST_DIMENSIONS && suitsItsAim(request, draft) ? request : undefined;
}

function meets(demand: Demand, figure: Figure, scope: Scope | undefined): boolean {
  switch (demand.kind) {
    case "count":
      return figure.isCount;
    case "amount":
      // "How much in orders" asks for their worth, while a sum of quantities answers both "how much" and "how many".
      return !figure.isCount || figure.measures.every(({ value }) => typeof value?.$sum === "string");
    case "total":
      return figure.isTotal;
    case "gained":
      return figure.isTotal && !figure.isLevel && figure.measures.every(({ distinct }) => !distinct);
    case "noun":
      return scope?.nouns.includes(demand.word) ?? false;
    case "dateVerb":
      return scope?.dateVerbs.includes(demand.word) ?? false;
    case "level":
    case "mine":
      return true;
  }
}

/** The one segment that "my" stands for: the collection's own, or else that of what it refers to. */
function mineIn([scope]: Scope[], noun: string | undefined): Choice | undefined {
  const all = scope?.facets.filter(({ isMine, nouns }) => isMine && (!noun || nouns.includes(noun))) ?? [];
  const own = all.filter(({ isOwn }) => isOwn);
  const [facet, another] = own.length > 0 ? own : all;
  return facet && !another ? { facet, values: [] } : undefined;
}

function merged(choices: (Choice | undefined)[], scopes: Scope[]): Choice[] | undefined {
  const byFacet = new Map<string, Choice>();
  for (const choice of choices) {
    const facet = choice && sharedFacet(choice.facet, scopes);
    if (!facet) return undefined;
    const known = byFacet.get(facet.kind + facet.path);
    if (known && !known.isExcluded !== !choice.isExcluded) return undefined;
    byFacet.set(facet.kind + facet.path, {
      ...choice,
      facet,
      values: [...new Set([...(known?.values ?? []), ...choice.values])],
      isSeveral: choice.isSeveral ?? (known !== undefined && facet.kind === "dimension"),
      doubt: known?.doubt ?? choice.doubt,
    });
  }
  return [...byFacet.values()];
}

/** "Lost pipeline" would be a confident 0, where the metric itself counts only other stages. */
function contradicts({ facet, values, isExcluded }: Choice, { measures }: Figure): boolean {
  return measures.some(({ filter = {} }) => {
    if (isExcluded || facet.kind === "segment" || !pathsInFilter(filter).includes(facet.filterPath))
      return false;
    const kept = [...entriesWithin(filter[facet.filterPath])].filter(([key]) =>
      ["", "$in", "$eq"].includes(key),
    );
    return !values.every((value) => kept.some(([, each]) => each === value));
  });
}

/**
 * "Buyers without card" may be those who never paid by card, "web only buyers" those who never used anything else, and
 * "large buyers" those who spent most. No filter on the orders gives any of these.
 */
function mayDescribeTheCounted(
  { facet, isExcluded }: Choice,
  { narrows }: Draft,
  { measures }: Figure,
  scope: Scope | undefined,
): boolean {
  const isOfCounted = facet.nouns.some((noun) => scope?.nouns.includes(noun));
  const isOwnSegment = facet.kind === "segment" && facet.isOwn && !facet.isMine;
  return (
    [isExcluded, narrows, isOwnSegment].includes(true) &&
    !isOfCounted &&
    measures.some(({ distinct }) => distinct)
  );
}

function suitsItsAim(
  { aim, figures, by, choices, period, grain, compare, chart }: Understood,
  draft: Draft,
): boolean {
  const [first, second] = figures;
  if ((first?.isStalled && aim !== "behind") || (draft.wrapper === "is" && aim !== "target")) return false;
  const isBare = by.length === 0 && !compare && !chart;
  switch (aim) {
    case undefined:
      return first !== undefined && !(second && figures.some(({ hasParts }) => hasParts));
    case "why":
      return first !== undefined && !second && period !== undefined && !grain && !chart;
    case "behind":
      return first !== undefined && !second && !first.hasParts && !first.isOfTarget && isBare && !grain;
    case "target":
      return (
        first !== undefined &&
        !compare &&
        figures.every(({ name, metric }) => metric.target && name === metric.name)
      );
    case "scorecard":
      return !first && isBare && !grain && choices.length + draft.demands.length === 0;
    case "unusual":
      return isBare && (first !== undefined || draft.demands.length === 0);
  }
}
