import { isDeepStrictEqual } from "node:util";
import type { Document } from "mongodb";
import { isWithin, pathsInExpression } from "../../base/paths.js";
import type { Definitions } from "../../definitions/definitions.js";
import { formulaText } from "../../definitions/formula.js";
import { inputsOf, type Metric } from "../../definitions/metric.js";
import { inWords } from "../../english/names.js";
import type { ColumnKind, ResultTable, Warning } from "../../results/table.js";
import { dimensionInWords, dimensionsOf, metricOf, traitsOf } from "../kinds/traits.js";
import type { Evaluation } from "../passes/evaluation.js";
import type { Ask } from "../plan/ask.js";
import { type Read, readsOf } from "../plan/nodes.js";
import { pathsTestedBy } from "../plan/places.js";
import { routeOf } from "../plan/routes.js";
import type { Groups } from "../series/groups.js";
import { figureInWords } from "./columns.js";
import { filterText } from "./filter-text.js";

/** All of a table but its rows, as plain JSON. */
export type About = Omit<ResultTable, "rows" | "kinds"> & { kinds: [path: string, kind: ColumnKind][] };

export function resultTableOf(rows: Document[], about: About): ResultTable {
  return { ...about, rows, kinds: new Map(about.kinds) };
}

const LATER_DATES =
  "The unfinished period includes records dated after now, but is compared only with the part of the earlier one that has passed.";

/** How a table's figures came about. */
export interface Workings {
  figures: string[];
  ask: Ask;
  reads: Read[];
  evaluation: Evaluation;
  groups: Groups[];
  /** What the figures themselves give cause to say. */
  cautions?: Warning[];
}

/** What is counted, what the queries rest on, and why the figures may not mean what they seem to. */
export function aboutOf({
  figures,
  ask,
  reads,
  evaluation,
  groups,
  cautions = [],
}: Workings): Omit<About, "kinds" | "dates" | "isEmpty"> {
  const { definitions } = ask;
  // They arrive in the order in which their queries end, which differs from one run to the next.
  const reports = [...evaluation.reports.values()].sort((a, b) => (a.query < b.query ? -1 : 1));
  const metrics = [...new Set(figures.map((figure) => metricOf(figure, definitions)))];
  const levels = figures.filter((figure) => traitsOf(figure, definitions).timing === "level");
  const labelOf = (path: string, value: unknown): unknown => {
    const route = routeOf(definitions, ask.collections[0] ?? "", path);
    return (
      definitions.collections.get(route.collection)?.fields.get(route.path)?.values?.get(String(value)) ??
      value
    );
  };
  const filter = filterText(ask.asked ?? {}, labelOf);
  const basis = [
    ...(filter ? [`Only where ${filter}.`] : []),
    ...metrics.flatMap(({ name, description }) =>
      description ? [sentence(`${figureInWords(name)}: ${description}`)] : [],
    ),
    ...reports.flatMap(({ defaults }) => defaults),
    ...[...evaluation.mended.values()].map(({ found, takenAs }) => `${found}: ${takenAs}.`).sort(),
    ...groups.flatMap(({ merged }) =>
      [...merged].map(
        ([path, [shown, other]]) =>
          `Spellings of ${dimensionInWords(path, [])} that differ only in case are one, such as ${JSON.stringify(other)} and ${JSON.stringify(shown)}.`,
      ),
    ),
  ];
  const details = [
    ...metrics.flatMap((metric) =>
      metric.kind === "formula"
        ? [`${figureInWords(metric.name)} is ${formulaText(metric.formula, inWords)}.`]
        : [],
    ),
    ...(levels.length > 0
      ? [`${levels.map(figureInWords).join(", ")}: at each period's end, or now if that is sooner.`]
      : []),
    ...reports.flatMap((report) => report.details),
  ];
  const warnings = [
    ...(evaluation.hasLater
      ? [{ code: "later-dates", subject: "period", forModel: LATER_DATES, forReader: LATER_DATES }]
      : []),
    ...figures.flatMap((figure) =>
      readsOf([ask.plan(figure, ask)]).flatMap((read) => overlapsIn(figure, read, definitions)),
    ),
    ...cautions,
    ...reads.flatMap(repeatsIn),
    ...metrics.flatMap((metric) => lopsidedSplits(metric, ask)),
    ...reports
      .flatMap((report) => report.warnings)
      .filter((warning) => concernsAsker(warning, reads, definitions)),
  ];
  return {
    truncated: false,
    query: reports.map(({ query }) => query).join("\n\n"),
    basis: [...new Set(basis)],
    details: [...new Set(details)],
    warnings: unique(warnings, ({ code, subject }) => [code, subject]),
    reads: unique(
      reports.flatMap((report) => report.reads),
      ({ collection, path }) => [collection, path],
    ),
  };
}

/** A metric's own filter may test a field that a default tests. The team wrote both, so that is no mistake. */
function concernsAsker({ code, subject }: Warning, reads: Read[], definitions: Definitions): boolean {
  if (code !== "default-tested") return true;
  return reads.some(({ source }) =>
    [
      ...source.by,
      ...source.asked.flatMap((each) => pathsTestedBy(each, source.collection, definitions)),
    ].some((asked) => {
      const { collection, path } = routeOf(definitions, source.collection, asked);
      const { filter = {} } =
        definitions.collections.get(collection)?.defaults.find(({ name }) => name === subject) ?? {};
      return pathsTestedBy(filter, collection, definitions).some(
        (tested) => isWithin(path, tested) || isWithin(tested, path),
      );
    }),
  );
}

/** Asking a metric of paid invoices about failed ones gives a zero that is not the answer. */
function overlapsIn(figure: string, { source }: Read, definitions: Definitions): Warning[] {
  const { collection, conditions } = source;
  const pathsOf = (condition: Document): string[] => pathsTestedBy(condition, collection, definitions);
  const dimensions = dimensionsOf(metricOf(figure, definitions), definitions);
  const asked = [
    ...source.by.filter((path) => !dimensions.includes(path)),
    ...source.asked
      .filter((condition) => !conditions.some((each) => isDeepStrictEqual(each, condition)))
      .flatMap(pathsOf),
  ];
  return conditions.flatMap((condition) => {
    const path = pathsOf(condition).find((tested) => asked.includes(tested));
    if (!path) return [];
    return {
      code: "metric-tested",
      subject: `${figure} ${path}`,
      forModel: `${figure} counts only ${JSON.stringify(condition)}, whatever is asked of ${path}. For other values, use run_mql.`,
      forReader: `${figureInWords(figure)} counts only some values of ${path}, which this question asks about.`,
    };
  });
}

/** A stored amount of the whole document is added once for each item of the unwound list. */
function repeatsIn({ source: { metric, unwind }, values }: Read): Warning[] {
  const [path] = values.flatMap(({ kind, of }) =>
    kind === "sum" && typeof of === "string" ? pathsInExpression(of) : [],
  );
  if (!unwind || !path || isWithin(path, unwind.split(".")[0] ?? "") || path.includes(".")) return [];
  const text = `${figureInWords(metric)} adds ${path} once for each item of ${unwind}.`;
  return [{ code: "repeated-amount", subject: metric, forModel: text, forReader: text }];
}

/** Churn by the reason for cancelling divides those who gave a reason by the few who gave it and are still there. */
function lopsidedSplits(metric: Metric, { by, definitions }: Ask): Warning[] {
  const inputs = metric.kind === "formula" ? inputsOf(metric) : [];
  if (new Set(inputs.map((input) => traitsOf(input, definitions).timing)).size < 2) return [];
  const lists = (input: string, path: string): boolean =>
    dimensionsOf(metricOf(input, definitions), definitions).includes(path);
  return by.flatMap((path) => {
    const [owner, other] = [
      inputs.find((input) => lists(input, path)),
      inputs.find((input) => !lists(input, path)),
    ];
    if (!owner || !other || metric.dimensions.includes(path) || path.includes(".")) return [];
    const text = `${figureInWords(path)} is a dimension of ${inWords(owner)} but not of ${inWords(other)}, so ${inWords(metric.name)} may mean nothing when split by it.`;
    return { code: "one-sided-split", subject: `${metric.name} ${path}`, forModel: text, forReader: text };
  });
}

function sentence(text: string): string {
  return /[.!?]$/.test(text) ? text : `${text}.`;
}

function unique<Item>(items: Item[], keyOf: (item: Item) => string[]): Item[] {
  return [...new Map(items.map((item) => [JSON.stringify(keyOf(item)), item])).values()];
}
