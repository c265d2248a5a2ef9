import { clip } from "../../src/base/text.js";
import type { ReplyTable } from "../../src/chat/port/reply.js";
import {
  type Field,
  type Readable,
  readableFields,
  readablePivot,
  readableRows,
} from "../../src/render/table/readable.js";
import { cellText } from "../../src/render/table/text-table.js";
import { aside, inert, label, paragraph, type Part, type Span } from "./parts.js";

/** As much of a table as a platform has room for. */
export interface Excerpt {
  part: Part;
  rows: number;
  /** Whether a cell was shortened. */
  clipped: boolean;
  /** The headings of the columns that were left out. */
  dropped: string[];
}

/** How a platform draws rows. */
export interface TableStyle {
  maxRows: number;
  excerpt(table: Readable): Excerpt;
}

interface Shown extends Excerpt {
  /** How many rows there are to show, which in a pivot is fewer than the result has. */
  total: number;
  about?: string;
  /** Whether it is one line that carries its own title. */
  isFigure?: boolean;
}

const MAX_FIELDS = 30;
/** For a record's values together, though each may have `MIN_VALUE_LENGTH`. */
const MAX_RECORD_LENGTH = 800;
const MIN_VALUE_LENGTH = 200;
const NAMED_COLUMNS = 12;

/** Single figures that follow one another become one list. */
export function tableParts(tables: ReplyTable[], style: TableStyle): Part[] {
  const parts: Part[] = [];
  let list: Span[] | undefined;
  for (const table of tables) {
    const shown = show(table, style);
    const spans = shown.isFigure && "spans" in shown.part ? shown.part.spans : undefined;
    if (!spans) parts.push({ kind: "heading", spans: inert(label(table.title ?? ""), { bold: true }) });
    if (spans && list) list.push({ text: "\n" }, ...spans);
    else parts.push(shown.part);

    const footnotes = [caption(table, shown), ...ownNotes(table)].filter(Boolean);
    parts.push(...footnotes.map(aside));
    list = spans && footnotes.length === 0 ? (list ?? spans) : undefined;
  }
  return parts;
}

export function showsWhole(table: ReplyTable, style: TableStyle): boolean {
  const { rows, total, clipped, dropped } = show(table, style);
  return rows >= total && !clipped && dropped.length === 0;
}

/** Dates, basis and warnings are said once for the whole reply. Any other note stays under its table. */
function ownNotes({ notes, dates = [], basis = [], warnings = [] }: ReplyTable): string[] {
  const shared = new Set([...dates, ...basis, ...warnings]);
  return notes.filter((note) => !shared.has(note));
}

function show(table: ReplyTable, style: TableStyle): Shown {
  const { rows, rowCount, columns, query, truncated } = table;
  const whole = { rows: rowCount, total: rowCount, clipped: false, dropped: [] };
  if (rowCount === 0) {
    const title = label(table.title ?? "");
    return { ...whole, part: paragraph(`${title && `${title}: `}No rows.`), isFigure: true };
  }
  if (rows.length === 0) return { ...whole, part: paragraph(""), rows: 0 };
  if (columns.length === 0) return { ...whole, part: paragraph("The rows have no fields.") };
  // A command's list stays a list when it has one entry.
  if (rowCount === 1 && (columns.length === 1 || query !== undefined)) return record(table);

  const pivot = query !== undefined && rows.length === rowCount && !truncated && readablePivot(table);
  if (!pivot)
    return {
      ...style.excerpt(readableRows({ ...table, rows: rows.slice(0, style.maxRows) })),
      total: rowCount,
    };
  const excerpt = style.excerpt({ ...pivot, rows: pivot.rows.slice(0, style.maxRows) });
  return { ...excerpt, total: pivot.rows.length, about: pivot.about };
}

function record(table: ReplyTable): Shown {
  const all = readableFields(table);
  const isFigure = all.length === 1;
  const fields = all
    .slice(0, MAX_FIELDS)
    .map((field) => (isFigure && table.title ? { ...field, label: cellText(table.title) } : field));
  const room = Math.max(MIN_VALUE_LENGTH, Math.floor(MAX_RECORD_LENGTH / fields.length));
  const spans = fields.flatMap((field, index) => [
    ...(index > 0 ? [{ text: "\n" }] : []),
    ...line(field, room),
  ]);
  return {
    part: { kind: "paragraph", spans },
    rows: 1,
    total: 1,
    clipped: fields.some(({ text }) => text.length > room),
    dropped: all.slice(MAX_FIELDS).map((field) => field.label),
    isFigure,
  };
}

function line(field: Field, room: number): Span[] {
  return [
    ...inert(`${label(field.label)}: `),
    ...inert(clip(field.text, room), { bold: true }),
    ...inert(field.change ? ` (${field.change})` : ""),
  ];
}

function caption({ truncated }: ReplyTable, { rows, total, clipped, dropped, about = "" }: Shown): string {
  const count = total.toLocaleString("en-US");
  const names = dropped.slice(0, NAMED_COLUMNS).map((name) => clip(name, 40));
  const unnamed = dropped.length - names.length;
  return [
    clip(about, 200),
    truncated && `Showing ${rows} of more than ${count} rows. The result and any CSV stop at ${count}.`,
    !truncated && rows < total && `Showing ${rows} of ${count} rows.`,
    names.length > 0 && `Columns left out: ${names.join(", ")}${unnamed > 0 ? ` and ${unnamed} more` : ""}.`,
    clipped && "Some values are shortened.",
  ]
    .filter(Boolean)
    .join(" ");
}
