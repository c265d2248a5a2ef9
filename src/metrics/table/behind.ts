import { ToolExecutionError } from "../../base/tool-error.js";
import type { Definitions } from "../../definitions/definitions.js";
import type { Formula } from "../../definitions/formula.js";
import { baseOf, splitFigure } from "../../definitions/metric.js";
import { metricOf } from "../kinds/traits.js";
import { leavesOf, type Node } from "../plan/nodes.js";
import { routeOf } from "../plan/routes.js";

/** The node whose groups are those behind a figure. A share is made of those who count above its line. */
export function nodeBehind(node: Node, figure: string, isStalled: boolean, definitions: Definitions): Node {
  if (isStalled) return stalledAt(node, figure, definitions);
  if (node.kind !== "formula") return node;
  const above = (formula: Formula): Formula =>
    typeof formula === "object" && formula.operator === "/" && typeof formula.right !== "number"
      ? above(formula.left)
      : formula;
  const formula = above(node.formula);
  const only = typeof formula === "string" && node.inputs[formula];
  return only ? nodeBehind(only, figure, false, definitions) : { ...node, formula };
}

/** Those who took a funnel's step and not the next. */
function stalledAt(node: Node, figure: string, definitions: Definitions): Node {
  const base = baseOf(metricOf(figure, definitions), definitions.metrics);
  const step = base.kind === "funnel" ? base.steps.slice(0, -1).indexOf(splitFigure(figure)[1] ?? "") : -1;
  if (node.kind !== "part" || step < 0)
    throw new ToolExecutionError(
      "Only a step of a funnel, before its last, has any who stalled. Ask for one, as in activation.signups.",
    );
  const inputs = { took: node, next: { ...node, part: String(step + 1) } };
  return { kind: "formula", formula: { operator: "-", left: "took", right: "next" }, inputs };
}

/** The path that tells apart those behind a node: its entities, what it counts, or else its own documents. */
export function pathBehind(node: Node, definitions: Definitions): string {
  const leaves = leavesOf(node).map((leaf) => (leaf.kind === "snapshot" ? leaf.input : leaf));
  const [leaf] = leaves;
  if (leaf?.kind !== "aggregate") return "_id";
  const { source, value } = leaf;
  const { fields = new Map(), label } = definitions.collections.get(source.collection) ?? {};
  const references = [...(definitions.collections.get(source.collection)?.fields ?? [])].flatMap(
    ([key, { reference }]) =>
      reference && !reference.asOf ? [{ path: reference.as ?? key, key, ...reference }] : [],
  );
  if (value.kind === "distinct") {
    const { path, hops } = routeOf(definitions, source.collection, String(value.of).slice(1));
    return (hops.length === 0 && fields.get(path)?.reference?.as) || String(value.of).slice(1);
  }
  if (
    label &&
    leaves.every((other) => other.kind === "aggregate" && other.source.collection === source.collection)
  )
    return "_id";
  const named = references.filter(({ collection }) => definitions.collections.get(collection)?.label);
  const owner = named.find(({ inherit }) => inherit) ?? named[0];
  return owner?.path ?? "_id";
}
