import { type Baseline, BLANK, type Choice, type Demand, type Draft } from "./draft.js";
import type { Figure } from "./figures.js";
import { type Matched, type Rule, rule } from "./parser.js";
import type { Facet } from "./scope.js";

type Maybe = Draft | false | undefined;

/** Each setting is said once at most. */
function set(draft: Maybe, settings: Partial<Draft>): Maybe {
  if (!draft) return undefined;
  const isSaid = (key: keyof Draft): boolean => draft[key] !== undefined && draft[key] !== settings[key];
  return (
    !(Object.keys(settings) as (keyof Draft)[]).some(isSaid) && { ...draft, ...settings, last: undefined }
  );
}

function demand(draft: Maybe, ...demands: (Demand | undefined)[]): Maybe {
  return draft && { ...draft, demands: [...draft.demands, ...demands.filter((each) => each !== undefined)] };
}

function withFigure(draft: Maybe, figure: Figure | undefined): Maybe {
  // "Those tickets" are rows of an earlier answer.
  if (!draft || draft.wrapper === "that") return undefined;
  return figure && draft.figures.length === 0 && { ...draft, figures: [figure], last: "figure" };
}

function splitBy(draft: Maybe, { dimension, unit }: Matched): Maybe {
  const next = dimension ? draft && { ...draft, by: [...draft.by, dimension] } : set(draft, { grain: unit });
  return next && { ...next, last: "by" };
}

function ranked(draft: Draft, { top, count }: Matched): Maybe {
  return set(draft, { rank: { limit: count, isLowest: !top } });
}

/** A dimension or a noun beside a value says whose value it is. */
function chosen(draft: Draft, { choice, dimension, noun, only, except }: Matched): Choice | undefined {
  if (!choice || (dimension && dimension.path !== choice.facet.path)) return undefined;
  if (noun !== undefined && !choice.facet.nouns.includes(noun)) return undefined;
  const continues = draft.last === "choice" && draft.choices.at(-1)?.isExcluded;
  const isExcluded = except ?? continues;
  const isSettled =
    choice.doubt === "word" ? dimension : choice.doubt === "currency" && (dimension ?? only ?? isExcluded);
  return { ...choice, doubt: isSettled ? undefined : choice.doubt, isExcluded };
}

function withChoice(draft: Draft, matched: Matched): Maybe {
  const { in: at, from, via, except, only } = matched;
  // In "excluding EMEA card payments", it is open how far the exclusion reaches.
  const isAdrift =
    draft.last === "choice" && draft.choices.at(-1)?.isExcluded && !(at ?? from ?? via ?? except ?? only);
  const choice = chosen({ ...draft, last: undefined }, matched);
  if (!choice || isAdrift || draft.choices.some(({ facet }) => facet.id === choice.facet.id))
    return undefined;
  return {
    ...draft,
    choices: [...draft.choices, choice],
    narrows: only ?? except ?? draft.narrows,
    last: "choice",
  };
}

/** "EMEA and APAC" are two values of one dimension. Two of different ones could be either "both" or "each". */
function withAnotherValue(draft: Draft, matched: Matched): Maybe {
  const [choice, last] = [chosen(draft, matched), draft.choices.at(-1)];
  const isLike = (facet: Facet): boolean => facet.kind === "dimension" && facet.path === last?.facet.path;
  const isOdd = matched.versus && last?.isExcluded;
  return (
    draft.last === "choice" &&
    choice &&
    isLike(choice.facet) &&
    !isOdd && { ...draft, choices: [...draft.choices, choice] }
  );
}

function counting(draft: Draft, matched: Matched): Maybe {
  return demand(withFigure(draft, matched.deed), nounOf(matched), { kind: "count" });
}

function baselineOf({ period, unitBefore, unitLastYear, yearEarlier }: Matched): Baseline {
  if (period) return { kind: "period", period };
  if (unitLastYear ?? yearEarlier ?? unitBefore === "year") return { kind: "year", unit: unitLastYear };
  return { kind: "previous", unit: unitBefore };
}

const hasSaidNothing = ({ isFollowUp: _opening, wrapper: _wrapper, ...draft }: Draft): boolean =>
  Object.values(draft)
    .flat()
    .every((value) => value === undefined);
const seeksChange = ({ aim, wrapper }: Draft): boolean => aim === "why" || wrapper === "compare";
const nounOf = ({ noun }: Matched): Demand | undefined =>
  noun === undefined ? undefined : { kind: "noun", word: noun };
const BASELINE = "period|unitBefore|unitLastYear|yearEarlier|periodBefore";
const LEAD = "in|from|via?";

/** The phrases of a question, which may come in any order. */
export const GRAMMAR: Rule[] = [
  // Wrappers
  rule("filler", (draft) => draft),
  rule("opener|split", (draft) => hasSaidNothing(draft) && draft),
  rule("compare", (draft) => hasSaidNothing(draft) && { ...draft, wrapper: "compare" }),
  rule("also", (draft) => draft === BLANK && { ...draft, isFollowUp: true }),
  rule("instead", (draft) => ({ ...draft, isFollowUp: true })),
  rule("that", (draft) => draft.figures.length === 0 && { ...draft, isFollowUp: true, wrapper: "that" }),
  rule("how", (draft) => hasSaidNothing(draft) && { ...draft, wrapper: "how" }),
  rule("is", (draft) => hasSaidNothing(draft) && { ...draft, wrapper: "is" }),
  rule("faring", (draft) => draft.wrapper === "how" && draft),
  rule("gained", (draft) => demand(draft, { kind: "gained" })),
  rule(
    "has? dateVerb",
    (draft, { dateVerb = "" }) =>
      // "How are orders placed?" asks for no figure.
      draft.figures.length > 0 &&
      draft.wrapper !== "how" &&
      demand(draft, { kind: "dateVerb", word: dateVerb }),
  ),

  // Figures
  // "Top priority tickets" are no ranking of priorities.
  rule(
    "figure",
    (draft, { figure }) =>
      !(draft.last === "by" && draft.rank && !draft.rank.limit) && withFigure(draft, figure),
  ),
  rule("and and? figure", (draft, { figure }) => {
    // In "EMEA revenue and signups", EMEA may be said of revenue alone.
    const isPlain = draft.last === "figure" && draft.choices.length === 0;
    return (
      isPlain &&
      figure &&
      !draft.figures.includes(figure) && { ...draft, figures: [...draft.figures, figure] }
    );
  }),
  rule(
    "versus figure",
    (draft, { figure }) =>
      draft.last === "figure" &&
      draft.choices.length === 0 &&
      figure && { ...draft, figures: [...draft.figures, figure] },
  ),
  rule("howMany", (draft) => draft.figures.length === 0 && demand(draft, { kind: "count" })),
  rule("howMuch", (draft) => draft.figures.length === 0 && demand(draft, { kind: "amount" })),
  rule("total", (draft) => draft.figures.length === 0 && demand(draft, { kind: "total" })),
  rule("inTotal", (draft) => demand(draft, { kind: "total" })),
  // "Order numbers" may be their ids.
  rule("figure numbers", (draft, { figure }) => !figure?.isCount && withFigure(draft, figure)),
  rule("figure tally", (draft, { figure }) => demand(withFigure(draft, figure), { kind: "count" })),
  rule("howMany noun? has? deed", counting),
  rule("noun deed", counting),

  // Breakdowns and rankings
  rule("by|downBy dimension|unit", splitBy),
  // "Revenue per customer" is an average.
  rule("per dimension|unit", (draft, matched) => !matched.dimension?.isRecord && splitBy(draft, matched)),
  rule("and and? by? dimension|unit", (draft, matched) => draft.last === "by" && splitBy(draft, matched)),
  rule("dimension by figure", (draft, matched) => withFigure(splitBy(draft, matched), matched.figure)),
  // "Retention by signup month"
  rule("by figure unit", (draft, matched) => {
    const metric = draft.figures[0]?.metric;
    return metric?.kind === "retention" && metric.cohort === matched.figure?.name && splitBy(draft, matched);
  }),
  rule("figure split", (draft, { figure }) => withFigure(draft, figure)),
  rule("whoIs|list? top|bottom count? dimension", (draft, matched) =>
    splitBy(ranked(draft, matched), matched),
  ),
  rule("count top|bottom dimension", (draft, matched) => splitBy(ranked(draft, matched), matched)),
  rule("top|bottom count", ranked),
  rule("by top|bottom count? dimension", (draft, matched) => splitBy(ranked(draft, matched), matched)),
  rule("by figure", (draft, { figure }) => draft.rank && draft.by.length > 0 && withFigure(draft, figure)),
  rule("which? count? dimension has|dateVerb top|bottom howMany? figure", (draft, matched) => {
    const { figure, dateVerb, howMany } = matched;
    const verb: Demand | undefined = dateVerb ? { kind: "dateVerb", word: dateVerb } : undefined;
    return demand(
      withFigure(splitBy(ranked(draft, matched), matched), figure),
      verb,
      howMany && { kind: "count" },
    );
  }),

  // Filters
  rule(`only|except? ${LEAD} dimension? choice only?`, withChoice),
  rule(`only|except? ${LEAD} choice dimension|noun only?`, withChoice),
  rule(`only|except? ${LEAD} noun in|from|via choice`, withChoice),
  // "By vip" asks for both sides of the segment.
  rule(
    "by choice",
    (draft, matched) => matched.choice?.facet.kind === "dimension" && withChoice(draft, matched),
  ),
  rule(`and|or|versus and|or? ${LEAD} choice dimension|noun? only?`, withAnotherValue),
  rule(`only? ${LEAD} my noun?`, (draft, matched) =>
    demand({ ...draft, narrows: matched.only ?? draft.narrows }, { kind: "mine", word: matched.noun }),
  ),

  // Time
  rule(
    "only? in|of? period only?",
    (draft, { period, of }) =>
      // "Orders of 2000" may be an amount.
      !(of && !period?.isRelative && period?.unit === "year") &&
      // "Why did it drop from October to November?" is about two periods, and not one long one.
      !(seeksChange(draft) && /^since | to |\.\./.test(period?.name ?? "")) &&
      set(draft, { period }),
  ),
  // "From March" may mean "since March", and "a drop from last month" is this month's.
  rule(
    "from period",
    (draft, { period }) =>
      !seeksChange(draft) &&
      /^(?:last|this|today|yesterday)\b/.test(period?.name ?? "") &&
      set(draft, { period }),
  ),
  // "Over 2000" may be an amount, and "over last year" a comparison.
  rule(
    "over period",
    (draft, { period }) => /^(?:last \d|this)/.test(period?.name ?? "") && set(draft, { period }),
  ),
  rule("asOf period", (draft, { period }) => demand(set(draft, { period }), { kind: "level" })),
  rule("in|over? allTime", (draft) => set(draft, { period: "all" })),
  rule("now", (draft) => set(draft, { period: "now" })),
  rule("grain", (draft, { grain }) =>
    set({ ...draft, grain: draft.grain === "fitting" ? undefined : draft.grain }, { grain }),
  ),
  rule("trend", (draft) => ({ ...draft, grain: draft.grain ?? "fitting", last: undefined })),
  rule(`versus in? ${BASELINE}`, (draft, matched) => set(draft, { baseline: baselineOf(matched) })),
  rule(
    `to ${BASELINE}`,
    (draft, matched) => draft.wrapper === "compare" && set(draft, { baseline: baselineOf(matched) }),
  ),
  rule("unitOnUnit", (draft, { unitOnUnit: unit = "year" }) =>
    set(draft, { baseline: { kind: "step", unit } }),
  ),
  rule("chart|plot", (draft, { chart }) => set(draft, { chart: chart ?? "any" })),

  // Other aims
  rule("why", (draft) => hasSaidNothing(draft) && set(draft, { aim: "why" })),
  rule("moved", (draft) => draft.aim === "why" && { ...draft, last: undefined }),
  rule("who deed", (draft, { deed }) => deed?.countsDoers && withFigure(set(draft, { aim: "behind" }), deed)),
  rule("which noun has? deed", (draft, matched) =>
    demand(withFigure(set(draft, { aim: "behind" }), matched.deed), nounOf(matched)),
  ),
  rule("list", (draft) => hasSaidNothing(draft) && demand(set(draft, { aim: "behind" }), { kind: "count" })),
  rule("whichOnes", (draft) => hasSaidNothing(draft) && set(draft, { aim: "behind", isFollowUp: true })),
  rule("target toHit?", (draft) => set(draft, { aim: "target" })),
  rule("scorecard", (draft) => set(draft, { aim: "scorecard" })),
  rule("unusual in|via?", (draft) => set(draft, { aim: "unusual" })),
];
