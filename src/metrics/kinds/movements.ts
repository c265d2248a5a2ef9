import type { Formula } from "../../definitions/formula.js";
import type { Movements } from "../../definitions/metric.js";
import { soFar } from "../../time/spans.js";
import { type Ask, rangesOf } from "../plan/ask.js";
import type { Journey, Node } from "../plan/nodes.js";
import { over, planFormula, sumOf } from "./formula.js";
import { entitiesOf, trailOf } from "./journey.js";

const KEPT = sumOf("opening", "contraction", "churn");
const CHANGE: Formula = { operator: "-", left: "closing", right: "opening" };
const RETENTIONS = new Map([
  ["gross_retention", over(KEPT, "opening")],
  ["net_retention", over(sumOf(KEPT, "expansion"), "opening")],
]);

/** The journey's parts are `opening`, `closing` and the five movements between them. */
export function planMovements(movements: Movements, part: string | undefined, ask: Ask): Node {
  const { value, ...level } = trailOf(movements.metric, movements.of, ask);
  const journey: Journey = {
    kind: "movements",
    entities: entitiesOf(movements, ask),
    ranges: rangesOf(ask.rows.map((row) => row && soFar(row, ask.now))),
    now: +ask.now,
    level,
    amount: value.of,
  };
  const sum = (name: string): Node => ({ kind: "part", journey, part: name });
  const formula = part ? RETENTIONS.get(part) : CHANGE;
  return formula ? planFormula(formula, sum) : sum(part as string);
}
