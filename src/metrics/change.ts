import type { Document } from "mongodb";
import { capitalised, shorten } from "../base/text.js";
import { ToolExecutionError } from "../base/tool-error.js";
import { isCurrency } from "../definitions/metric.js";
import { inWords } from "../english/names.js";
import type { Running } from "../mongo/run/run.js";
import { type Spoiler, WithheldError } from "../mongo/spoilers/spoiler.js";
import { valueText } from "../mongo/tools/result-text.js";
import type { ColumnKind } from "../results/table.js";
import type { Span } from "../time/spans.js";
import { plan } from "./kinds/plan.js";
import { dimensionInWords, metricOf, traitsOf } from "./kinds/traits.js";
import { LIMITS, Evaluation } from "./passes/evaluation.js";
import type { Ask } from "./plan/ask.js";
import type { ChangeInput } from "./plan/input.js";
import { leavesOf, type Node, readsOf } from "./plan/nodes.js";
import type { Planner } from "./planner.js";
import { calculated } from "./series/arithmetic.js";
import { changeOf, type Driver, driversOf, type Movement, type Part } from "./series/drivers.js";
import { WHOLE } from "./series/groups.js";
import { type About, aboutOf } from "./table/about.js";
import { absentValues } from "./table/absent.js";
import { figureInWords, figureKind, labelled } from "./table/columns.js";
import { amountsIn, currencyKind } from "./table/currencies.js";
import { Dimensions } from "./table/dimensions.js";
import { evaluate, type Figures } from "./table/evaluate.js";
import { targetGaps, unsettledParts } from "./table/incomplete.js";
import { comparedNames, datesOf, earlierRows, type When, whenOf, wholeSpan } from "./table/periods.js";

/** One of a formula's metrics. `effect` is how far the formula would have moved if only this one had. */
export interface MovedMetric extends Movement {
  metric: string;
  change: number | null;
  effect: number | null;
}

export interface ChangeResult extends Movement {
  drivers: Driver[];
  /** Whether the first driver accounts for the change. */
  standsOut: boolean;
  /** For a formula, its metrics, from the one that moved it most. */
  metrics?: MovedMetric[];
  /** Where the change lies, or that nothing stands out. */
  finding: string;
  warnings: string[];
  /** The whole and then the drivers, as a reader names them. */
  rows: Document[];
  about: About;
}

type Pair = [before: Node, after: Node];

/** The ask for the whole, and then one for each dimension. */
export async function checkChange(
  input: ChangeInput,
  planner: Planner,
): Promise<{ asks: [Ask, ...Ask[]]; when: When }> {
  const { metric: figure, filter } = input;
  const { dimensions } = await planner.metricFor(figure);
  const when = whenOf(
    [figure],
    { period: input.period, compare: input.compare ?? "previous" },
    planner.definitions,
    planner.now,
  );
  const asks: [Ask, ...Ask[]] = [await planner.ask([figure], { filter })];
  for (const path of input.by ?? dimensions) {
    try {
      asks.push(await planner.ask([figure], { filter, by: [path] }));
    } catch (error) {
      // A target need not have all the dimensions of its metric.
      if (input.by || !figure.includes(".") || !(error instanceof ToolExecutionError)) throw error;
    }
  }
  return { asks, when };
}

export async function explainChange(
  input: ChangeInput,
  planner: Planner,
  running: Running,
  limits = LIMITS,
): Promise<ChangeResult> {
  try {
    return await changeFor(input, planner, running, limits);
  } catch (error) {
    if (!(error instanceof WithheldError)) throw error;
    // A change is one of the whole, so splitting by currency would not help.
    const advised = (spoiler: Spoiler): Spoiler =>
      spoiler.code === "mixed-currencies"
        ? { ...spoiler, remedy: "Ask about one currency at a time, or convert them" }
        : spoiler;
    throw new WithheldError(error.spoilers.map(advised));
  }
}

async function changeFor(
  input: ChangeInput,
  planner: Planner,
  running: Running,
  limits: typeof LIMITS,
): Promise<ChangeResult> {
  const { definitions, now } = planner;
  const figure = input.metric;
  const { asks, when } = await checkChange(input, planner);
  const [ask, ...splits] = asks;
  const evaluation = new Evaluation(running, planner, now, undefined, limits);
  evaluation.watchesLater = typeof when.compare === "string";
  const spans: (Span | undefined)[] = [...earlierRows([wholeSpan(when)], when), wholeSpan(when)];
  const pairFor = (each: Ask): Pair => spans.map((span) => plan(figure, { ...each, rows: [span] })) as Pair;
  const { nature } = traitsOf(figure, definitions);

  const whole = pairFor(ask);
  const split = await Promise.all(
    (splits.length > 0 ? splits : [ask]).map(async (each, at) => {
      const pair = pairFor(each);
      const weights = nature === "rate" && splits.length > 0 ? pair.map(weightOf) : [];
      const dimensions = new Dimensions(each, readsOf(pair), planner, evaluation);
      // The whole comes out of the first dimension's pass.
      const figures = await evaluate(
        [...pair, ...weights, ...(at === 0 ? whole : [])],
        dimensions.groups,
        evaluation,
      );
      const { values, identities } = dimensions.groups;
      const order = [...values.keys()].sort((a, b) =>
        (identities[a] as string) < (identities[b] as string) ? -1 : 1,
      );
      const parts = order.map((group): Part => {
        const [was = 0, is = 0] = weights.map((node) => Math.abs(figures.series(node, group)[0] ?? 0));
        return { value: values[group]?.[0], ...movementOf(pair, figures, group), weights: [was, is] };
      });
      return { path: each.by[0] ?? "", dimensions, figures, parts };
    }),
  );
  const { figures } = split[0] as (typeof split)[number];
  const { before, after } = movementOf(whole, figures);
  const found = driversOf({ before, after }, new Map(split.map(({ path, parts }) => [path, parts])), nature);

  const paths = split.map(({ path }) => path);
  const rows: Driver[] = found.drivers.map((driver) => ({
    ...driver,
    dimension: dimensionInWords(driver.dimension, paths),
  }));
  for (const { path, dimensions } of splits.length > 0 ? split : []) {
    const own = [...found.drivers.keys()].filter((at) => found.drivers[at]?.dimension === path);
    const { values, kind } = await dimensions.column(
      0,
      own.map((at) => found.drivers[at]?.value),
    );
    for (const [place, at] of own.entries()) {
      (found.drivers[at] as Driver).value = values[place];
      (rows[at] as Driver).value = labelled(values[place], kind);
    }
  }
  const change = changeOf({ before, after });
  const metrics = metricOf(figure, definitions).kind === "formula" ? inputsOf(whole, figures) : undefined;
  const finding = [
    splits.length > 0
      ? findingOf(change, found.standsOut ? rows[0] : undefined)
      : "The metric has no dimensions to look in.",
    ...(metrics ? [inputsText(metrics)] : []),
  ].join(" ");
  const cautions = [
    ...(nature === "sum" ? [] : [`The groups of ${inWords(figure)} do not add up to the whole.`]),
    ...(found.omitted > 0 ? [`${found.omitted} values that moved less are left out.`] : []),
  ];
  const all = { dimension: "all", value: figureInWords(figure), before, after, change };
  // Each dimension covers the whole, so the rows of this table never add up.
  const kind: ColumnKind = { ...figureKind(figure, definitions), role: "figure", isCount: false };
  const currency = currencyKind(figure, await amountsIn(whole[1], evaluation), ask, evaluation);
  if (isCurrency(kind.format)) Object.assign(kind, currency);
  const [later = "After", earlier = "Before"] = comparedNames(when);
  const reads = readsOf(asks.flatMap(pairFor));
  const isEmpty = whole.every((node) => figures.isEmpty(node));
  const workings = aboutOf({
    figures: [figure],
    ask,
    reads,
    cautions: [
      ...targetGaps(whole, figures, [WHOLE]),
      ...(isEmpty ? await absentValues(reads, evaluation) : []),
    ],
    evaluation,
    groups: split.map(({ dimensions }) => dimensions.groups),
  });
  const about: About = {
    ...workings,
    kinds: [
      ...["dimension", "value"].map((column): [string, ColumnKind] => [
        column,
        { role: "key", heading: capitalised(column) },
      ]),
      ["before", { ...kind, heading: earlier }],
      ["after", { ...kind, heading: later }],
      ["change", { ...kind, heading: "Change" }],
    ],
    dates: datesOf([figure], when, definitions, figureInWords),
    basis: [finding, ...cautions, ...unsettledParts(whole), ...workings.basis],
    isEmpty,
  };
  const warnings = [...about.warnings.map(({ forModel }) => forModel), ...cautions];
  const { drivers, standsOut } = found;
  return {
    before,
    after,
    drivers,
    standsOut,
    ...(metrics && { metrics }),
    finding,
    warnings,
    rows: [all, ...rows],
    about,
  };
}

function movementOf(pair: Pair, figures: Figures, group?: number): Movement {
  const [before = null, after = null] = pair.map((node) => figures.series(node, group)[0]);
  return { before, after };
}

/** How much a rate rests on: what lies below its line, or else its documents. */
function weightOf(node: Node): Node {
  const last = leavesOf(node).at(-1) as ReturnType<typeof leavesOf>[number];
  const counted = (leaf: Node): Node => {
    if (leaf.kind === "snapshot") return { ...leaf, input: counted(leaf.input) as typeof leaf.input };
    const isTotal = leaf.kind !== "aggregate" || leaf.value.kind === "sum" || leaf.value.kind === "distinct";
    return isTotal ? leaf : { ...leaf, value: { kind: "sum", of: 1 } };
  };
  if (node.kind !== "formula" || typeof node.formula !== "object" || node.formula.operator !== "/")
    return counted(last);
  const below = typeof node.formula.right === "string" && node.inputs[node.formula.right];
  return below ? counted(below) : { ...node, formula: node.formula.right };
}

function inputsOf([earlier, later]: Pair, figures: Figures): MovedMetric[] | undefined {
  if (earlier.kind !== "formula" || later.kind !== "formula") return undefined;
  const movements = new Map(
    Object.entries(earlier.inputs).map(([name, node]) => [
      name,
      movementOf([node, later.inputs[name] as Node], figures),
    ]),
  );
  const withOnly = (moved?: string): number | null =>
    calculated(earlier.formula, (name) => movements.get(name)?.[name === moved ? "after" : "before"] ?? null);
  return [...movements]
    .map(([metric, movement]) => ({
      metric,
      ...movement,
      change: changeOf(movement),
      effect: changeOf({ before: withOnly(), after: withOnly(metric) }),
    }))
    .sort((a, b) => Math.abs(b.effect ?? 0) - Math.abs(a.effect ?? 0));
}

function inputsText(inputs: MovedMetric[]): string {
  const text = (figure: number | null): string =>
    figure?.toLocaleString("en-US", { maximumFractionDigits: Math.abs(figure) < 10 ? 4 : 2 }) ?? "none";
  const moved = inputs.filter(({ before, after }) => before !== after);
  const clauses = moved.map(
    ({ metric, before, after }) => `${inWords(metric)} went from ${text(before)} to ${text(after)}`,
  );
  if (moved.length === 0) return "None of its metrics moved.";
  return `${capitalised(clauses.join("; "))}.${moved.length > 1 && moved[0]?.effect ? ` ${figureInWords(moved[0].metric)} moved it most.` : ""}`;
}

function findingOf(change: number | null, leader: Driver | undefined): string {
  if (change === null) return "Nothing stands out: one of the periods has no figure to compare.";
  if (change === 0) return "Nothing stands out: the whole did not change.";
  if (!leader) return "Nothing stands out: no value moved much beyond its share.";
  const { dimension, value } = leader;
  const text =
    value === null ? "(none)" : typeof value === "string" ? shorten(value, 80) : valueText(value, "UTC", 80);
  // An average can move with the mix of its groups, while their own figures hold or go the other way.
  const isMix = (leader.change ?? 0) * change <= 0;
  const how = isMix ? ", whose share of the whole changed" : "";
  return `The ${change < 0 ? "fall" : "rise"} lies most in ${text} (${dimension})${how}. That is where it lies, not its cause.`;
}
