import type { Span } from "../../time/spans.js";
import { plan } from "../kinds/plan.js";
import { traitsOf } from "../kinds/traits.js";
import type { Evaluation } from "../passes/evaluation.js";
import type { Ask } from "../plan/ask.js";
import { MAX_ROWS, type MetricsInput } from "../plan/input.js";
import { leavesOf, type Node, readsOf } from "../plan/nodes.js";
import { type Groups, WHOLE } from "../series/groups.js";
import { nodeBehind } from "./behind.js";
import { withParts } from "./columns.js";
import { evaluate, type Figures } from "./evaluate.js";
import { foundSpan, likelySpan, seekersFor } from "./extent.js";
import { earlierRows, rowsIn, type TimeRow, type When, whenOf, wholeSpan } from "./periods.js";

/** A request that has been checked. */
export interface TableRequest {
  input: MetricsInput;
  ask: Ask;
  when: When;
}

/** A node for each column of figures, over some rows of time. */
interface TablePlan {
  rows: TimeRow[];
  nodes: Map<string, Node>;
  /** A node for each column's total: with no `by`, and over the whole period. */
  totals: Map<string, Node>;
  /** For the request's `trend`. */
  trend?: { rows: TimeRow[]; nodes: Map<string, Node> };
}

/** `shown` are the places of the rows that the table has. */
export type Evaluated = TablePlan & { figures: Figures; shown: number[] };

/** The metrics and parts that get a column. */
export function figuresOf({ input, ask }: TableRequest, rows: TimeRow[]): string[] {
  return input.behind
    ? input.metrics
    : [...new Set(input.metrics.flatMap((figure) => withParts(figure, { ...ask, rows })))];
}

export function nodeFor({ input: { behind } }: TableRequest, figure: string, ask: Ask): Node {
  const node = plan(figure, ask);
  return behind ? nodeBehind(node, figure, behind === "stalled", ask.definitions) : node;
}

function planTable(request: TableRequest, rows: TimeRow[], hasTotal: (figure: string) => boolean): TablePlan {
  const { ask, when } = request;
  const nodesFor = (figures: string[], own: Ask, spans: Span[], timing: When): Map<string, Node> => {
    const [later, earlier] = [
      { ...own, rows: spans },
      timing.compare && { ...own, rows: earlierRows(spans, timing) },
    ];
    const pairs = figures.flatMap((figure): [string, Node][] => [
      [figure, nodeFor(request, figure, later)],
      ...(earlier ? [[`${figure}_before`, nodeFor(request, figure, earlier)] as [string, Node]] : []),
    ]);
    return new Map(pairs);
  };
  const figures = figuresOf(request, rows);
  // All time has no target and no start. In a series each row has an earlier one of its own, and their whole has none.
  const hasWhole = (figure: string): boolean =>
    Boolean(when.period) || !traitsOf(figure, ask.definitions).needsPeriod;
  const totalled =
    ask.by.length > 0 && rows.length > 0
      ? figures.filter((figure) => hasTotal(figure) && hasWhole(figure))
      : [];
  const whole = when.grain ? { ...when, grain: undefined, compare: undefined } : when;
  return {
    rows,
    nodes: nodesFor(figures, ask, rows, when),
    totals: nodesFor(totalled, { ...ask, by: [] }, [wholeSpan(when)], whole),
    trend: planTrend(request),
  };
}

function planTrend({ input: { trend, metrics }, ask }: TableRequest): TablePlan["trend"] {
  if (!trend) return undefined;
  const figures = trend.metrics.filter((figure) => metrics.includes(figure));
  const when = whenOf(figures, trend, ask.definitions, ask.now);
  const rows = rowsIn(wholeSpan(when), when);
  return {
    rows,
    nodes: new Map(figures.map((figure) => [figure, plan(figure, { ...ask, rows, grain: trend.grain })])),
  };
}

/** Plans the table and works it out. A series with no period runs from its first figures to its last. */
export async function evaluateTable(
  request: TableRequest,
  groups: Groups,
  evaluation: Evaluation,
  hasTotal: (figure: string) => boolean,
): Promise<Evaluated> {
  const { input, ask, when } = request;
  const { grain, now } = when;
  const read = async (span: Span | undefined, more: Node[] = []): Promise<Omit<Evaluated, "shown">> => {
    const table = planTable(request, span ? rowsIn(span, when) : [], hasTotal);
    return {
      ...table,
      figures: await evaluate(
        [...table.nodes.values(), ...table.totals.values(), ...(table.trend?.nodes.values() ?? []), ...more],
        groups,
        evaluation,
      ),
    };
  };
  if (!grain || when.period) {
    const table = await read(wholeSpan(when));
    return {
      ...table,
      shown: begunRows(
        table,
        ask.by.length > 0 ? [...groups.values.keys()].slice(0, MAX_ROWS) : [WHOLE],
        +now,
      ),
    };
  }

  const series = { ...when, grain };
  const outline = input.metrics.map((figure) => plan(figure, ask));
  const seekers = seekersFor(outline, grain, now);
  const lasts =
    input.metrics.some((figure) => traitsOf(figure, ask.definitions).timing === "level") ||
    readsOf(outline).some(({ dating }) => dating.kind === "level");
  // Entities are slow to follow, so their rows are found first.
  const hasJourney = outline.flatMap(leavesOf).some(({ kind }) => kind === "part");
  const likely = hasJourney ? undefined : likelySpan(seekers, evaluation.known, series);
  let table = await read(likely, seekers);
  const found = foundSpan(seekers, table.figures, series, lasts);
  if (found && !(likely && likely.start <= found.start && found.end <= likely.end)) table = await read(found);
  const shown = table.rows.flatMap(({ start }, row) =>
    found && start >= found.start && start < found.end ? [row] : [],
  );
  return { ...table, shown };
}

/** A period that has not begun would read as a fall, so it is there only if something is dated in it. */
function begunRows(
  { rows, nodes, figures }: Omit<Evaluated, "shown">,
  groups: number[],
  now: number,
): number[] {
  let last = rows.findLastIndex(({ start }) => +start <= now);
  for (const [name, node] of last < rows.length - 1 ? nodes : []) {
    if (name.endsWith("_before")) continue;
    for (const group of groups) last = Math.max(last, figures.hasDocuments(node, group).lastIndexOf(true));
  }
  return [...rows.keys()].filter((row) => last < 0 || row <= last);
}
