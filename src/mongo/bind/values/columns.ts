import { isDocument } from "../../../base/documents.js";
import { didYouMean } from "../../../base/suggest.js";
import { quote } from "../../../base/text.js";
import { ToolExecutionError } from "../../../base/tool-error.js";
import { pace } from "../../../base/work/pace.js";
import {
  DATE_NOTATIONS,
  DECIMAL_POINT,
  type Notation,
  NUMBER_NOTATIONS,
  plainValues,
} from "../../../lists/notation.js";
import type { AttachedList } from "../../../tools/attached-list.js";
import { isNumeric } from "../../language/values.js";
import type { ColumnOperand, Form } from "../../lineage/account.js";
import { type Shape, storedIn, typesOf } from "../../lineage/shape.js";
import type { Findings } from "./findings.js";
import type { Frame } from "./frame.js";
import { interpret } from "./literal.js";

/** Each whole day is a condition of its own, and the server tries them one by one. */
const MAX_DAYS = 400;
const CELLS_IN_A_SLICE = 1000;

/** How far a column has been read for one field. */
interface ColumnReading {
  cells: string[];
  plain: Map<string, string>;
  values: Map<string, Form[]>;
}

const readings = new WeakMap<AttachedList, Map<string, ColumnReading>>();

class ColumnUnfinished extends Error {}

/** Reading a long column at once would stall the process, so each try at binding reads one more slice of it. */
export async function inSlices<Result>(bind: () => Result): Promise<Result> {
  for (;;) {
    try {
      return bind();
    } catch (error) {
      if (!(error instanceof ColumnUnfinished)) throw error;
      await pace();
    }
  }
}

export function isColumn(operand: unknown): operand is ColumnOperand {
  return isDocument(operand) && "$column" in operand;
}

export function misplacedColumn(): ToolExecutionError {
  return new ToolExecutionError('$column stands for a list. Write {"field":{"$in":{"$column":"Name"}}}.');
}

/** All of a column's values in the subject's types. No value is named in an error, since the model reads those. */
export function bindColumn(
  operand: ColumnOperand,
  subject: Shape,
  { findings, step }: Frame,
  written?: unknown,
): Form[] {
  const name = operand.$column;
  const options = Object.keys(operand).filter((key) => key !== "$column" && key !== "notation");
  if (typeof name !== "string" || options.length > 0) throw misplacedColumn();
  const dates = [...findings.calendar.resolved];
  const { list, index } = columnIn(name, findings.lists);
  const types = typesOf(subject);
  const places = storedIn(subject).map(({ dataset, path }) => [dataset.name, path]);
  const key = JSON.stringify([operand, types, places, written, findings.calendar.zone]);
  const known = readings.get(list) ?? new Map<string, ColumnReading>();
  let reading = known.get(key);
  if (!reading) {
    const cells = [...new Set(list.rows.map((row) => row[index]?.trim() ?? ""))].filter(Boolean);
    const plain = plainCells(name, cells, notationsFor(subject, findings), notationOf(operand, list));
    readings.set(list, known.set(key, (reading = { cells, plain, values: new Map() })));
  }
  const { cells, plain, values } = reading;
  // The last cell is read again, so that each binding learns which definitions the column relies on.
  const start = Math.max(0, values.size - 1);
  for (const text of cells.slice(start, start + CELLS_IN_A_SLICE)) {
    const spellings = new Set([plain.get(text) ?? text, ...(types.includes("String") ? [text] : [])]);
    values.set(
      text,
      [...spellings].flatMap((each) => interpret(each, subject, "$eq", findings).forms),
    );
  }
  const forms = [...values.values()].flat();
  if (forms.filter(({ end }) => end).length > MAX_DAYS)
    throw new ToolExecutionError(`The column ${quote(name)} holds more than ${MAX_DAYS} days. Use a range.`);
  if (values.size < cells.length) throw new ColumnUnfinished();
  // The sentences about each date that was read would name the values.
  findings.calendar.resolved.clear();
  for (const sentence of dates) findings.calendar.resolved.add(sentence);
  if (operand.notation)
    findings.calendar.resolved.add(`The column ${name} is read as ${notationOf(operand, list)}.`);
  findings.account.columns.push({ name, operand, values, subject, written, step });
  findings.test(subject);
  return forms;
}

/** The stored type says whether "1.2.26" is a date or "1,250" a number. How a cell looks does not. */
function notationsFor(subject: Shape, findings: Findings): Notation[] {
  const takesDates = interpret("2000-01-01", subject, "$eq", findings).literal.value instanceof Date;
  if (takesDates || storedIn(subject).some(({ field }) => field?.dateText)) return DATE_NOTATIONS;
  return typesOf(subject).some(isNumeric) ? NUMBER_NOTATIONS : [];
}

function notationOf({ notation }: ColumnOperand, { sheets }: AttachedList): string | undefined {
  if (typeof notation === "string") return notation;
  // A workbook stores numbers in one way, however it shows them.
  return sheets && DECIMAL_POINT;
}

function plainCells(
  name: string,
  cells: string[],
  notations: Notation[],
  given?: string,
): Map<string, string> {
  const plain = plainValues(cells, notations, given);
  if (plain) return plain;
  const choices = notations.map((each) => quote(each.name)).join(" or ");
  throw new ToolExecutionError(
    `The column ${quote(name)} can be read in two ways: ${choices}. Unless the person has said which, ask them. Then put "notation" beside $column.`,
  );
}

/** The newest list that has the column is the one meant. */
function columnIn(name: string, lists: AttachedList[]): { list: AttachedList; index: number } {
  if (lists.length === 0)
    throw new ToolExecutionError("$column reads an attached list, and none is attached.");
  const folded = (text: string): string => text.trim().toLowerCase();
  for (const matches of [
    (column: string) => column === name,
    (column: string) => folded(column) === folded(name),
  ]) {
    const list = lists.findLast(({ columns }) => columns.some(matches));
    const index = list?.columns.findIndex(matches) ?? 0;
    if (list) return { list, index };
  }
  const names = lists.flatMap(({ columns }) => columns);
  const advice = didYouMean(name, names) || ` There are: ${names.slice(0, 30).map(quote).join(", ")}.`;
  throw new ToolExecutionError(`No attached list has a column ${quote(name)}.${advice}`);
}
