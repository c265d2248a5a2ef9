import { isDocument } from "../../../base/documents.js";
import { didYouMean } from "../../../base/suggest.js";
import { quote } from "../../../base/text.js";
import { ToolExecutionError } from "../../../base/tool-error.js";
import type { AttachedList } from "../../../tools/attached-list.js";
import type { Form, TracedStage } from "../../lineage/account.js";
import type { Shape } from "../../lineage/shape.js";
import type { Frame } from "./frame.js";
import { interpret } from "./literal.js";

/** Each whole day is a condition of its own, and the server tries them one by one. */
const MAX_DAYS = 400;

/** A column of an attached list, as a query compared it with a value. */
export interface BoundColumn {
  name: string;
  /** Each distinct value of the column, with what it was searched as. */
  values: Map<string, Form[]>;
  subject: Shape;
  /** The subject as the request has it, if that is an expression. */
  written?: unknown;
  step: TracedStage;
}

export function isColumn(operand: unknown): operand is { $column: unknown } {
  return isDocument(operand) && "$column" in operand;
}

export function misplacedColumn(): ToolExecutionError {
  return new ToolExecutionError('$column stands for a list. Write {"field":{"$in":{"$column":"Name"}}}.');
}

/** All of a column's values in the subject's types. No value is named in an error, since the model reads those. */
export function bindColumn(
  operand: { $column: unknown },
  subject: Shape,
  { findings, step }: Frame,
  written?: unknown,
): Form[] {
  const name = operand.$column;
  if (typeof name !== "string" || Object.keys(operand).length > 1) throw misplacedColumn();
  const dates = [...findings.calendar.resolved];
  const values = new Map(
    [...valuesIn(name, findings.lists)].map((text) => [
      text,
      interpret(text, subject, "$eq", findings).forms,
    ]),
  );
  // The sentences about each date that was read would name the values.
  findings.calendar.resolved.clear();
  for (const sentence of dates) findings.calendar.resolved.add(sentence);
  findings.columns.push({ name, values, subject, written, step });
  findings.test(subject);

  const forms = [...values.values()].flat();
  if (forms.filter(({ end }) => end).length > MAX_DAYS)
    throw new ToolExecutionError(`The column ${quote(name)} holds more than ${MAX_DAYS} days. Use a range.`);
  return forms;
}

/** The newest list that has the column is the one meant. */
function valuesIn(name: string, lists: AttachedList[]): Set<string> {
  if (lists.length === 0)
    throw new ToolExecutionError("$column reads an attached list, and none is attached.");
  const folded = (text: string): string => text.trim().toLowerCase();
  for (const matches of [
    (column: string) => column === name,
    (column: string) => folded(column) === folded(name),
  ]) {
    const list = lists.findLast(({ columns }) => columns.some(matches));
    const index = list?.columns.findIndex(matches) ?? 0;
    if (list) return new Set(list.rows.map((row) => row[index]?.trim() ?? "").filter(Boolean));
  }
  const names = lists.flatMap(({ columns }) => columns);
  const advice = didYouMean(name, names) || ` There are: ${names.slice(0, 30).map(quote).join(", ")}.`;
  throw new ToolExecutionError(`No attached list has a column ${quote(name)}.${advice}`);
}
