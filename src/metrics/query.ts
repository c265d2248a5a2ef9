import { isToolError, ToolExecutionError } from "../base/tool-error.js";
import { baseOf } from "../definitions/metric.js";
import type { Running } from "../mongo/run/run.js";
import { WithheldError } from "../mongo/spoilers/spoiler.js";
import { plan } from "./kinds/plan.js";
import { LIMITS, Evaluation } from "./passes/evaluation.js";
import type { MetricsInput } from "./plan/input.js";
import { leavesOf } from "./plan/nodes.js";
import { pathsTo, type Place } from "./plan/routes.js";
import type { Planner } from "./planner.js";
import { nodeBehind, pathBehind } from "./table/behind.js";
import { figureInWords, figureKind } from "./table/columns.js";
import { currenciesAt, sideBySide } from "./table/each-currency.js";
import { whenOf } from "./table/periods.js";
import type { TableRequest } from "./table/table-plan.js";
import { type MetricsResult, tableFor } from "./table/table.js";

/** Throws for a request that is refused. Nothing is read but samples. */
export async function checkQuery(input: MetricsInput, planner: Planner): Promise<TableRequest> {
  const { definitions, now } = planner;
  const { metrics: figures, behind } = input;
  let ask = await planner.ask(figures, input);
  const isTriangle = figures.every((figure) => {
    const metric = definitions.metrics.get(figure);
    return metric && baseOf(metric, definitions.metrics).kind === "retention";
  });
  const grain = input.grain ?? (isTriangle ? "month" : undefined);
  if (behind) {
    const [figure = "", another] = figures;
    if (another ?? input.by ?? input.compare)
      throw new ToolExecutionError(
        "behind lists who is behind one figure, so it takes one metric and no by or compare. Use filter and period.",
      );
    const node = nodeBehind(plan(figure, ask), figure, behind === "stalled", definitions);
    ask = await planner.ask(figures, { ...input, by: [pathBehind(node, definitions)] });
  }
  // Behind a figure, a grain only says which unit a retention counts in.
  const when = whenOf(figures, { ...input, grain: behind ? undefined : grain }, definitions, now);
  return { input, ask: { ...ask, grain }, when };
}

/** Each figure is right, or withheld. Amounts in several currencies get a figure for each. */
export async function queryMetrics(
  input: MetricsInput,
  planner: Planner,
  running: Running,
  limits = LIMITS,
): Promise<MetricsResult> {
  const run = (request: TableRequest): Promise<MetricsResult> =>
    tableFor(request, planner, new Evaluation(running, planner, planner.now, input.ignore_defaults, limits));
  const request = await checkQuery(input, planner);
  try {
    return await run(request);
  } catch (error) {
    if (!(error instanceof WithheldError)) throw error;
    const mixed = error.spoilers.find(({ code }) => code === "mixed-currencies");
    const result = mixed && (await forEachCurrency(request, mixed, run, planner, running, limits));
    if (mixed && result) {
      const note = `${mixed.found}. So there is a figure for each, and no total.`;
      return {
        ...result,
        warnings: [...result.warnings, note],
        about: { ...result.about, basis: [note, ...result.about.basis] },
      };
    }
    if (input.metrics.length === 1) throw error;
    return withoutTheWithheld(input, error, planner, async (metrics) =>
      run(await checkQuery({ ...input, metrics }, planner)),
    );
  }
}

/** Splits by the currency or, where it cannot be a dimension, keeps to each in turn. Undefined if neither can be done. */
async function forEachCurrency(
  request: TableRequest,
  place: Place,
  run: (request: TableRequest) => Promise<MetricsResult>,
  planner: Planner,
  running: Running,
  limits: typeof LIMITS,
): Promise<MetricsResult | undefined> {
  const { input, ask } = request;
  const [path] = ask.collections.flatMap((collection) => pathsTo(planner.definitions, collection, place));
  if (!path) return undefined;
  const split = { ...input, by: [...(input.by ?? []), path] };
  const hasJourney = input.metrics.some((figure) =>
    leavesOf(plan(figure, ask)).some(({ kind }) => kind === "part"),
  );
  if (!hasJourney && !input.behind) {
    const canSplit = !input.by?.includes(path) && (await isAccepted(checkQuery(split, planner)));
    return canSplit ? queryMetrics(split, planner, running, limits) : undefined;
  }
  const canKeep =
    !input.trend && (await isAccepted(checkQuery({ ...input, filter: { [path]: null } }, planner)));
  const tables: [unknown, MetricsResult][] = [];
  for (const code of (canKeep && (await currenciesAt(place, running))) || [])
    tables.push([code, await run({ ...request, ask: { ...ask, filters: [{ [path]: code }] } })]);
  return tables.length > 0 ? sideBySide(tables, path) : undefined;
}

function isAccepted(check: Promise<unknown>): Promise<boolean> {
  return check.then(
    () => true,
    (error: unknown) => (isToolError(error) ? false : Promise.reject(error)),
  );
}

/** One metric that is withheld does not take the others with it. It is null, and a warning says why. */
async function withoutTheWithheld(
  input: MetricsInput,
  first: WithheldError,
  { definitions }: Planner,
  run: (metrics: string[]) => Promise<MetricsResult>,
): Promise<MetricsResult> {
  const withheld = new Map<string, WithheldError>();
  for (const figure of input.metrics) {
    await run([figure]).catch((error: unknown) => {
      if (!(error instanceof WithheldError)) throw error;
      withheld.set(figure, error);
    });
  }
  const sound = input.metrics.filter((figure) => !withheld.has(figure));
  if (sound.length === 0) throw first;
  const { rows, about, ...result } = await run(sound);
  const nulls = Object.fromEntries([...withheld.keys()].map((figure) => [figure, null]));
  const warnings = [...withheld].map(([subject, { message }]) => {
    const text = `${figureInWords(subject)}: ${message}`;
    return { code: "withheld", subject, forModel: text, forReader: text };
  });
  const kinds = [...withheld.keys()].map((figure): (typeof about.kinds)[number] => [
    figure,
    { ...figureKind(figure, definitions), role: "figure", isCount: false },
  ]);
  const { display: _display, ...plain } = about;
  return {
    ...result,
    rows: rows.map((row) => ({ ...row, ...nulls })),
    warnings: [...warnings.map(({ forModel }) => forModel), ...result.warnings],
    about: { ...plain, kinds: [...about.kinds, ...kinds], warnings: [...warnings, ...about.warnings] },
  };
}
