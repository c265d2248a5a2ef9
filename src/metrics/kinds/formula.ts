import { type Formula, namesIn } from "../../definitions/formula.js";
import type { FormulaNode, Node } from "../plan/nodes.js";

/** `planInput` gives the node for each name in the formula. */
export function planFormula(formula: Formula, planInput: (name: string) => Node): FormulaNode {
  const inputs = Object.fromEntries(namesIn(formula).map((name) => [name, planInput(name)]));
  return { kind: "formula", formula, inputs };
}

export const over = (left: Formula, right: Formula): Formula => ({ operator: "/", left, right });

export const sumOf = (...terms: Formula[]): Formula =>
  terms.reduce((left, right) => ({ operator: "+", left, right }));
