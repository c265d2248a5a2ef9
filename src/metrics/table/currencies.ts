import { isCurrency } from "../../definitions/metric.js";
import { WithheldError } from "../../mongo/spoilers/spoiler.js";
import type { ColumnKind } from "../../results/table.js";
import { metricOf, traitsOf } from "../kinds/traits.js";
import { type Priced, pricedIn } from "../passes/currencies.js";
import type { Evaluation } from "../passes/evaluation.js";
import type { Ask } from "../plan/ask.js";
import { type Node, readsOf } from "../plan/nodes.js";
import { routeOf } from "../plan/routes.js";

/** The amounts that a node is made of, and that are not converted. */
export async function amountsIn(node: Node, evaluation: Evaluation): Promise<Priced[]> {
  const amounts = readsOf([node]).flatMap(({ source, values }) =>
    values.flatMap(({ kind, of }) => (kind === "distinct" ? [] : { source, of })),
  );
  return pricedIn(amounts, evaluation);
}

/**
 * For a figure that has been worked out: the column that has its currency, or the one that it turned out to be in.
 * Throws if its reads found different ones, as when all revenue is in dollars and all costs are in euros.
 */
export function currencyKind(
  figure: string,
  amounts: Priced[],
  { by, definitions }: Ask,
  evaluation: Evaluation,
): Pick<ColumnKind, "currencyIn" | "format"> {
  const split = amounts.find(({ source, path }) => source.by.includes(path));
  if (split) return { currencyIn: by[split.source.by.indexOf(split.path)] };

  const found = new Set(
    amounts.flatMap(({ source, kept }) => (kept ? [] : [...evaluation.currenciesOf(source)])),
  );
  const [first] = amounts;
  if (first && found.size > 1) {
    const { collection, path } = routeOf(definitions, first.source.collection, first.path);
    const text = `The amounts behind ${figure} are in several currencies: ${[...found].sort().join(", ")}`;
    const remedy = `Split by ${path}, keep to one, or convert them`;
    throw new WithheldError([{ code: "mixed-currencies", collection, path, found: text, remedy }]);
  }

  // A metric that keeps to one currency and names another has converted it.
  const ownFormat = metricOf(figure, definitions).format;
  if (isCurrency(ownFormat) && amounts.some(({ kept }) => kept?.isDefined)) return {};
  // With no format, the amounts may be cents.
  const isDrawnAsMoney = isCurrency(traitsOf(figure, definitions).format);
  const [format, another] = new Set([
    ...amounts.flatMap(({ kept }) => kept?.code ?? []),
    ...(isDrawnAsMoney ? found : []),
  ]);
  return isCurrency(format) && !another ? { format } : {};
}
