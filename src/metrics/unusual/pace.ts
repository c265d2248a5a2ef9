import type { Trend } from "../../results/table.js";
import { bucketsIn, spanOf } from "../../time/spans.js";
import { traitsOf } from "../kinds/traits.js";
import type { MetricsInput } from "../plan/input.js";
import type { About } from "../table/about.js";
import { numberOf, periodOf, type Source, unlessRefused } from "./source.js";

const MAX_DAYS = 800;

/** The running total of a metric against its target, day by day, for a result that is shown against its target. */
export async function paceTrends(
  input: MetricsInput,
  { display, kinds }: About,
  source: Source,
): Promise<Trend[]> {
  if (display?.kind !== "target" || !input.period || !input.show) return [];
  const { metric } = display;
  const { role, heading = metric, format, currencyIn } = new Map(kinds).get(metric) ?? {};
  const span = spanOf(periodOf(input.period, source), source.now);
  const length = span.end.diff(span.start, "days").days;
  if (
    role !== "total" ||
    currencyIn ||
    length < 2 ||
    length > MAX_DAYS ||
    traitsOf(metric, source.definitions).timing !== "flow"
  )
    return [];

  const { period, filter, ignore_defaults } = input;
  const metrics = [metric, `${metric}.target`];
  const daily = await unlessRefused(source.query({ metrics, grain: "day", period, filter, ignore_defaults }));
  if (!daily) return [];
  const rows = new Map(daily.rows.map((row) => [row.period, row]));
  const today = source.now.toISODate() ?? "";
  let [value, target] = [0, 0];
  const points = bucketsIn(span, "day", source.definitions.calendar).map(({ name: day }) => {
    const [own, aim] = [metric, `${metric}.target`].map((column) => numberOf(rows.get(day)?.[column]));
    value += own ?? 0;
    target += aim ?? 0;
    return {
      period: day,
      value: day <= today ? value : null,
      ...(rows.has(day) && { target }),
      ...(day === today && { mark: "partial" as const }),
    };
  });
  return [
    {
      name: `${heading}, running total${input.by ? " of all groups" : ""}`,
      grain: "day",
      points,
      ...(format && { format }),
    },
  ];
}
