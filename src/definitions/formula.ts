import jsep from "jsep";
import { MangoError, messageOf } from "../base/errors.js";

const OPERATORS = ["+", "-", "*", "/"] as const;
type Operator = (typeof OPERATORS)[number];
const MAX_LENGTH = 1000;
const ALLOWED = "A formula has only metrics, numbers, brackets and + - * /.";

/** A number, the name of a metric or of a part, or an operation. */
export type Formula = number | string | { operator: Operator; left: Formula; right: Formula };

/** Throws a `MangoError` that says what is wrong with the text. */
export function parseFormula(text: string): Formula {
  if (text.length > MAX_LENGTH) throw new MangoError(`Is over ${MAX_LENGTH} characters. Split it in two.`);
  try {
    // The parser knows no name with a dot, and `retention.1` is no JavaScript.
    const formula = formulaOf(
      jsep(text.replaceAll(/(?<=[\p{L}_][\p{L}\d_]*)\./gu, "$")) as jsep.CoreExpression,
    );
    if (namesIn(formula).length === 0) throw new MangoError("It names no metric.");
    return formula;
  } catch (error) {
    throw error instanceof MangoError ? error : new MangoError(`${messageOf(error)}. ${ALLOWED}`);
  }
}

function formulaOf(node: jsep.CoreExpression): Formula {
  const inner = (child: jsep.Expression): Formula => formulaOf(child as jsep.CoreExpression);
  if (node.type === "Identifier") return node.name.replaceAll("$", ".");
  if (node.type === "Literal" && typeof node.value === "number") return node.value;
  if (node.type === "UnaryExpression" && node.operator === "-")
    return { operator: "-", left: 0, right: inner(node.argument) };
  const operator = node.type === "BinaryExpression" && OPERATORS.find((each) => each === node.operator);
  if (!operator) throw new MangoError(ALLOWED);
  return { operator, left: inner(node.left), right: inner(node.right) };
}

export function namesIn(formula: Formula): string[] {
  if (typeof formula !== "object") return typeof formula === "string" ? [formula] : [];
  return [...new Set([...namesIn(formula.left), ...namesIn(formula.right)])];
}

export function formulaText(formula: Formula, nameOf: (name: string) => string = String): string {
  if (typeof formula !== "object") return typeof formula === "string" ? nameOf(formula) : String(formula);
  const side = (inner: Formula): string =>
    typeof inner === "object" ? `(${formulaText(inner, nameOf)})` : formulaText(inner, nameOf);
  return `${side(formula.left)} ${formula.operator} ${side(formula.right)}`;
}
