import type { Document } from "mongodb";
import { lastNameOf } from "../../base/text.js";
import type { Formula } from "../../definitions/formula.js";
import type { Movements } from "../../definitions/metric.js";
import { namesCurrency } from "../../mongo/catalog/hints.js";
import { conditionsOf } from "../../mongo/language/values.js";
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
  // A currency belongs to the amounts, and every other filter to the entity.
  const filtersOf = (isOfAmounts: boolean): Pick<Ask, "filters" | "asked"> => {
    const chosen = (filter: Document | undefined): Document[] =>
      conditionsOf(filter).filter(
        (each) => namesCurrency(lastNameOf(Object.keys(each)[0] ?? "")) === isOfAmounts,
      );
    const asked = chosen(ask.asked);
    return { filters: ask.filters.flatMap(chosen), asked: asked.length > 0 ? { $and: asked } : {} };
  };
  const { value, ...level } = trailOf(movements.metric, movements.of, ask, filtersOf(true));
  const journey: Journey = {
    kind: "movements",
    entities: entitiesOf(movements, { ...ask, ...filtersOf(false) }),
    ranges: rangesOf(ask.rows.map((row) => row && soFar(row, ask.now))),
    now: +ask.now,
    level,
    amount: value.of,
  };
  const sum = (name: string): Node => ({ kind: "part", journey, part: name });
  const formula = part ? RETENTIONS.get(part) : CHANGE;
  return formula ? planFormula(formula, sum) : sum(part as string);
}
