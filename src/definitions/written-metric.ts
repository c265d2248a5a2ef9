import { present } from "../base/documents.js";
import { lengthOf, windowOf } from "../time/lengths.js";
import { parseFormula } from "./formula.js";
import type { Measure, Metric } from "./metric.js";
import type { WrittenMetric } from "./schema.js";

/** Gives a metric its kind. Throws a `MangoError` for a formula that cannot be read. */
export function metricOf(written: WrittenMetric, name: string): Metric {
  const { description, synonyms, format, dimensions, target } = written;
  const named = present({
    name,
    description: description ?? undefined,
    synonyms: synonyms ?? [],
    format,
    dimensions: dimensions ?? [],
    target,
  });
  const { ratio, formula, metric, funnel, retention, movements, offset = "", window = "", at } = written;
  const filter = written.filter ?? undefined;
  if (ratio) {
    const [left = "", right = ""] = ratio;
    return { ...named, kind: "formula", formula: { operator: "/", left, right } };
  }
  if (formula) return { ...named, kind: "formula", formula: parseFormula(formula) };
  if (funnel) return present({ ...named, kind: "funnel", ...funnel, within: lengthOf(funnel.within ?? "") });
  if (retention) return { ...named, kind: "retention", ...retention };
  if (movements) return { ...named, kind: "movements", ...movements };
  if (metric) {
    const changes = { filter, offset: lengthOf(offset), window: windowOf(window), at };
    return present({ ...named, kind: "variant", metric, ...changes });
  }
  const { collection = "", unwind, distinct, time, snapshot } = written;
  const active = written.active as Measure["active"];
  const source = { collection, filter, unwind, time, active, snapshot };
  return present({ ...named, kind: "measure", ...source, distinct, ...valueOf(written) });
}

/** The server's own `$median` picks a stored value, so it is worked out as a percentile. */
function valueOf({ value, percentile }: WrittenMetric): Pick<Measure, "value" | "percentile"> {
  if (percentile) return { percentile: { of: `$${percentile.of}`, p: percentile.p } };
  return value?.$median ? { percentile: { of: value.$median.input ?? value.$median, p: 50 } } : { value };
}
