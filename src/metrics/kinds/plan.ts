import type { DateTime } from "luxon";
import type { Definitions } from "../../definitions/definitions.js";
import { type Metric, splitFigure, TARGET_PARTS } from "../../definitions/metric.js";
import type { Ask } from "../plan/ask.js";
import type { Node } from "../plan/nodes.js";
import { planFormula } from "./formula.js";
import { planFunnel } from "./funnel.js";
import { planMeasure } from "./measure.js";
import { planMovements } from "./movements.js";
import { planRetention } from "./retention.js";
import { planTarget } from "./target.js";
import { planVariant } from "./variant.js";

/** The plan for a metric, or for one of its parts. */
export function plan(figure: string, ask: Ask): Node {
  const [name, part] = splitFigure(figure);
  const metric = ask.definitions.metrics.get(name) as Metric;
  const { target } = metric;
  if (target && part && TARGET_PARTS.some((each) => each === part))
    return planTarget({ ...metric, target }, part, ask);
  switch (metric.kind) {
    case "measure":
      return planMeasure(metric, ask);
    case "formula":
      return planFormula(metric.formula, (input) => plan(input, ask));
    case "variant":
      return planVariant(metric, part, ask);
    case "funnel":
      return planFunnel(metric, part, ask);
    case "retention":
      return planRetention(metric, part, ask);
    case "movements":
      return planMovements(metric, part, ask);
  }
}

/** An ask with no rows, whose plans show only what a metric reads. */
export function emptyAsk(definitions: Definitions, now: DateTime): Ask {
  return { definitions, now, rows: [], by: [], filters: [], collections: [], has: () => false, plan };
}
