import type { Document } from "mongodb";
import { capitalised, quote } from "../../base/text.js";
import { ToolExecutionError } from "../../base/tool-error.js";
import { isCurrency, splitFigure } from "../../definitions/metric.js";
import { inWords } from "../../english/names.js";
import type { ColumnKind } from "../../results/table.js";
import { traitsOf } from "../kinds/traits.js";
import type { Priced } from "../passes/currencies.js";
import type { Evaluation } from "../passes/evaluation.js";
import { MAX_ROWS } from "../plan/input.js";
import { type Node, readsOf } from "../plan/nodes.js";
import { type Groups, WHOLE } from "../series/groups.js";
import { type About, aboutOf } from "./about.js";
import { absentValues } from "./absent.js";
import { displayOf, figureInWords, figureKind } from "./columns.js";
import { amountsIn, currencyKind } from "./currencies.js";
import { Dimensions, type Reachable } from "./dimensions.js";
import { evaluate } from "./evaluate.js";
import { targetGaps, unsettledParts } from "./incomplete.js";
import { comparedNames, datesOf, type TimeRow } from "./periods.js";
import { ranked, type Ranking } from "./ranking.js";
import { type Evaluated, evaluateTable, figuresOf, nodeFor, type TableRequest } from "./table-plan.js";

export interface MetricsResult {
  rows: Document[];
  /** With `by`, each metric without it. */
  total?: Document;
  /** The rows of the request's `trend`. */
  trend?: Document[];
  warnings: string[];
  about: About;
}

/** Works a request out, and lays its figures out as rows. */
export async function tableFor(
  request: TableRequest,
  reachable: Reachable,
  evaluation: Evaluation,
): Promise<MetricsResult> {
  const { input, ask, when } = request;
  const reads = readsOf(input.metrics.map((figure) => nodeFor(request, figure, ask)));
  const dimensions = new Dimensions(ask, reads, reachable, evaluation);
  const { groups } = dimensions;
  const amounts = new Map<string, Priced[]>();
  for (const figure of input.metrics)
    amounts.set(figure, await amountsIn(nodeFor(request, figure, ask), evaluation));
  const amountsOf = (figure: string): Priced[] =>
    amounts.get(figure) ?? amounts.get(splitFigure(figure)[0]) ?? [];
  evaluation.watchesLater = when.compare === "previous" || when.compare === "year";
  const [first = "", another] = figuresOf(request, []);
  const isOneRanking = !(another ?? when.grain ?? when.compare ?? input.trend) && !input.behind;
  if (isOneRanking && nodeFor(request, first, ask).kind === "aggregate")
    evaluation.leaders = {
      count: Math.min(input.limit ?? MAX_ROWS, MAX_ROWS),
      isLowest: input.order === "lowest",
      unread: 0,
    };
  // Amounts in several currencies have no total.
  const table = await evaluateTable(
    request,
    groups,
    evaluation,
    (figure) => !amountsOf(figure).some(({ source, path }) => source.by.includes(path)),
  );
  const { figures, nodes, shown } = table;
  const ranking = await rank(request, table, groups, evaluation);

  const timeRows = shown.map((row) => table.rows[row] as TimeRow);
  const kinds = figureKinds(request, timeRows, (figure) =>
    currencyKind(figure, amountsOf(figure), ask, evaluation),
  );
  const names = [...kinds.keys()].filter((name) => nodes.has(name));
  const columns = await dimensions.columnsFor(ranking.kept);
  const series = ranking.kept.map((group) =>
    names.map((name) => figures.series(nodes.get(name) as Node, group)),
  );
  const rows = shown.flatMap((row) =>
    series.map((own, place): Document =>
      Object.fromEntries([
        ...(when.grain ? [["period", table.rows[row]?.name]] : []),
        ...columns.map(({ path, values }) => [path, values[place]]),
        ...names.map((name, at) => [name, own[at]?.[row] ?? null]),
      ]),
    ),
  );
  for (const { path, kind, links } of columns) {
    if (kinds.has(path))
      throw new ToolExecutionError(`Two columns would be named ${quote(path)}. Ask for them apart.`);
    kinds.set(path, { ...kind, ...(links && { links: shown.flatMap(() => links) }) });
  }
  const totals = [...table.totals].flatMap(([name, node]) =>
    kinds.has(name) ? [[name, figures.series(node)[0] ?? null]] : [],
  );
  const total = totals.length > 0 && { total: Object.fromEntries(totals) as Document };

  const { rows: trendRows, nodes: trendNodes = [] } = table.trend ?? {};
  const trend = trendRows && {
    trend: ranking.kept.flatMap((group, place) => {
      const keys = columns.map(({ path, values }) => [path, values[place]]);
      const own = [...trendNodes].map(([name, node]) => ({ name, values: figures.series(node, group) }));
      return trendRows.map((row, at): Document =>
        Object.fromEntries([
          ["period", row.name],
          ...keys,
          ...own.map(({ name, values }) => [name, values[at] ?? null]),
        ]),
      );
    }),
  };

  const cut = cutText(request, ranking);
  const display = input.behind ? undefined : displayOf(input.metrics, { ...ask, rows: timeRows });
  const planned = figuresOf(request, timeRows).map((name) => nodes.get(name) as Node);
  const isEmpty = rows.length === 0 || planned.every((node) => figures.isEmpty(node));
  const cautions = [
    ...targetGaps(planned, figures, ranking.kept),
    ...(isEmpty ? await absentValues(reads, evaluation) : []),
  ];
  const workings = aboutOf({ figures: input.metrics, ask, reads, evaluation, groups: [groups], cautions });
  const about: About = {
    ...workings,
    ...(input.show && { show: input.show }),
    ...(display && { display }),
    ...total,
    isEmpty,
    kinds: [...kinds],
    dates: datesOf(input.metrics, when, ask.definitions, figureInWords),
    basis: [...workings.basis, ...(display ? [] : unsettledParts(planned)), ...cut],
  };
  return {
    rows,
    ...total,
    ...trend,
    warnings: [...about.warnings.map(({ forModel }) => forModel), ...cut],
    about,
  };
}

async function rank(
  request: TableRequest,
  { rows, nodes, figures, shown }: Evaluated,
  groups: Groups,
  evaluation: Evaluation,
): Promise<Ranking> {
  const { input, ask, when } = request;
  if (ask.by.length === 0) return { kept: [WHOLE], omitted: 0, tied: 0 };
  const room = Math.max(1, Math.min(input.limit ?? MAX_ROWS, Math.floor(MAX_ROWS / (shown.length || 1))));
  const [first = ""] = input.metrics;
  let sizeOf = (group: number): number | null => {
    const series = figures.series(nodes.get(first) as Node, group);
    return shown.reduce<number | null>(
      (sum, row) => (series[row] == null ? sum : (sum ?? 0) + series[row]),
      null,
    );
  };
  const { nature, timing } = traitsOf(first, ask.definitions);
  // A distinct count or a ratio over the whole span is not the sum of its periods.
  if (when.grain && groups.values.length > room && (nature !== "sum" || timing !== "flow")) {
    const [start, end] = [rows[shown[0] ?? 0]?.start, rows[shown.at(-1) ?? 0]?.end];
    const node = nodeFor(request, first, { ...ask, rows: [start && end && { start, end }] });
    const whole = await evaluate([node], groups, evaluation);
    sizeOf = (group) => whole.series(node, group)[0] ?? null;
  }
  // Those behind a loss are listed from the largest loss, and those who add nothing are not behind it.
  const listed = input.behind
    ? (group: number): number | undefined => Math.abs(sizeOf(group) ?? 0) || undefined
    : sizeOf;
  const ranking = await ranked(groups, listed, room, input.order === "lowest");
  return { ...ranking, omitted: ranking.omitted + (evaluation.leaders?.unread ?? 0) };
}

function cutText({ input: { order, metrics } }: TableRequest, { kept, omitted, tied }: Ranking): string[] {
  if (omitted === 0) return [];
  const end = order === "lowest" ? "smallest" : "largest";
  return [
    `Only the ${kept.length} ${end} of ${kept.length + omitted} groups by ${inWords(metrics[0] ?? "")}: ${omitted} left out.`,
    ...(tied > 0
      ? [`${tied} of those ${tied === 1 ? "has" : "have"} the same figure as the last one shown.`]
      : []),
  ];
}

function figureKinds(
  request: TableRequest,
  rows: TimeRow[],
  currencyOf: (figure: string) => Partial<ColumnKind>,
): Map<string, ColumnKind> {
  const { input, ask, when } = request;
  const { definitions } = ask;
  const { grain } = when;
  const partial = rows.flatMap(({ name, isPartial }) => (isPartial && name ? [name] : []));
  const kinds = new Map<string, ColumnKind>(
    grain ? [["period", { role: "key", heading: capitalised(grain), grain, partial }]] : [],
  );
  const [later, earlier] = comparedNames(when);
  for (const figure of figuresOf(request, rows)) {
    const [metric] = splitFigure(figure);
    const isAlone =
      input.metrics[0] === metric && input.metrics.every((each) => splitFigure(each)[0] === metric);
    let kind = figureKind(figure, definitions, isAlone);
    const isShare =
      nodeFor({ ...request, input: { ...input, behind: false } }, figure, ask).kind === "formula";
    // Behind a share lies what is above its line, which has another unit.
    if (input.behind && isShare && traitsOf(figure, definitions).nature === "rate")
      kind = { role: "total", heading: `Adds to ${inWords(figure)}` };
    const currency = currencyOf(figure);
    if (kind.format ? isCurrency(kind.format) : !isShare) kind = { ...kind, ...currency };
    kinds.set(figure, { ...kind, ...(later && { periodName: later }) });
    if (when.compare)
      kinds.set(`${figure}_before`, { ...kind, earlierOf: figure, ...(earlier && { periodName: earlier }) });
  }
  return kinds;
}
