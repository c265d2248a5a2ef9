import { quote } from "../base/text.js";
import type { AttachedList } from "../tools/attached-list.js";

/** How many rows are looked at to learn a list's layout. */
export const HEAD_ROWS = 60;
const TITLE_ROWS = 10;
const USUAL_HEADING =
  /^(?:[ _-]?(?:account|address|client|code|company|contact|customer|domain|e-?mail|id|name|number|organi[sz]ation|product|sku|user)s?)+$/i;

interface Line {
  cells: string[];
  index: number;
}

/** Which of the rows names the columns, if any does, and where the data begins. An empty row has no cells. */
export function findHeader(rows: string[][]): { header?: string[]; firstRow: number } {
  const lines = rows
    .flatMap((cells, index) => (cells.length > 0 ? [{ cells, index }] : []))
    .slice(0, HEAD_ROWS);
  const isTable = lines.some(({ cells }) => filled(cells) > 1);
  const usualWidth = commonest(lines.map(({ cells }) => cells.length)) ?? 0;
  // A title is narrower than the table under it.
  const start = lines.findIndex(({ cells }) => !isTable || (filled(cells) > 1 && cells.length >= usualWidth));
  const body = lines.slice(Math.max(start, 0));
  const [first] = body;
  if (!first) return { firstRow: 0 };

  // In one column of words, only its wording tells the heading from a title above it.
  const heading = body
    .slice(0, TITLE_ROWS)
    .find(({ cells }, at) => at > 0 && isUsualHeading(cells) && isUnderTitle(body, at));
  if (heading && !isTable) return { header: heading.cells, firstRow: heading.index + 1 };

  const isData = dataTest(body);
  if (isData(first)) {
    // A header may leave its last columns unnamed, and so be narrower than the data.
    const above = lines[start - 1];
    const hasHeader = above && filled(above.cells) > 1 && !isData(above);
    if (hasHeader) return { header: above.cells, firstRow: first.index };
    return { firstRow: (lines.find(isData) ?? first).index };
  }

  // A title as wide as the table shows in the header that follows it, just above the first values.
  const firstData = body.slice(0, TITLE_ROWS).findIndex(isData);
  const [before, last] = [body[firstData - 2], body[firstData - 1]];
  const isSetApart = before && last && (!isTable || last.index > before.index + 1);
  const header = isSetApart && filled(last.cells) >= filled(first.cells) ? last : first;
  return { header: header.cells, firstRow: header.index + 1 };
}

/** In one column of plain words, a heading cannot be told from a value, so the asker hears which was assumed. */
export function headingDoubt({ name, columns, rows }: AttachedList): string[] {
  const [heading = "", another] = columns;
  const isClear =
    another !== undefined ||
    isUsualHeading(columns) ||
    shapeOf(heading) !== "words" ||
    shapeOf(rows[0]?.[0] ?? "") !== "words";
  return isClear
    ? []
    : [`I took ${quote(heading)} as the heading of ${name}. If it is a value, put a heading above it.`];
}

function isUsualHeading([cell = ""]: string[]): boolean {
  return cell.length <= 40 && USUAL_HEADING.test(cell);
}

/** Whether an empty row or a remark such as "Exported: today" comes right before this line. */
function isUnderTitle(lines: Line[], at: number): boolean {
  const [above, line] = [lines[at - 1], lines[at]] as [Line, Line];
  return line.index > above.index + 1 || /^#|: /.test(above.cells[0] ?? "");
}

/** Tells data from headings: a row of data has an address, a number or an id like the others in its column. */
function dataTest(lines: Line[]): (line: Line) => boolean {
  const usual = (lines[0]?.cells ?? []).map((_, column) =>
    commonest(lines.slice(1).flatMap(({ cells }) => (cells[column] ? [shapeOf(cells[column])] : []))),
  );
  return ({ cells }) =>
    cells.some((cell, column) => {
      const shape = shapeOf(cell);
      // A table of figures may have years for headings.
      const mayBeHeading = column > 0 && /^(?:19|20)\d\d$/.test(cell);
      return shape === "address" || (shape !== "words" && shape === usual[column] && !mayBeHeading);
    });
}

/** "INV-0042" and "INV-7" have one shape. */
export function shapeOf(cell: string): string {
  if (/^[^\s@]+@[^\s@]+$/.test(cell)) return "address";
  if (/^[\da-f-]{24,36}$/i.test(cell)) return "id";
  if (/^[+-]?\d[\d.,]*$/.test(cell)) return "number";
  if (/^(?:[\w-]+\.)+(?:com|org|net|app|dev|[a-z]{2})$/i.test(cell)) return "domain";
  return /\d/.test(cell) ? cell.replaceAll(/\p{L}+/gu, "a").replaceAll(/\d+/g, "9") : "words";
}

function filled(cells: string[]): number {
  return cells.filter(Boolean).length;
}

/** Among equals, the one that reached its count last. */
export function commonest<Value>(values: Value[]): Value | undefined {
  const counts = new Map<Value, number>();
  let best: { value: Value; count: number } | undefined;
  for (const value of values) {
    const count = (counts.get(value) ?? 0) + 1;
    counts.set(value, count);
    if (count >= (best?.count ?? 0)) best = { value, count };
  }
  return best?.value;
}
