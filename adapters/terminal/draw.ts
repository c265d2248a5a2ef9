import { styleText } from "node:util";
import type { Reply, ReplyTable } from "../../src/chat/port/reply.js";
import { alignedLines, cellText } from "../../src/render/table/text-table.js";
import { showsWhole, type TableStyle } from "../shared/layout-tables.js";
import { layout, queryParts } from "../shared/layout.js";
import type { Part, Span } from "../shared/parts.js";

const MAX_CELL_WIDTH = 60;
const TURN_ROWS = 20;

export interface Look {
  width: number;
  colour: boolean;
  /** A command has no CSV to fall back on, so it shows every row. */
  allRows?: boolean;
}

export function drawReply(reply: Reply, look: Look): string {
  const parts = [...layout(reply, tableStyle(look)), ...(reply.showQuery ? queryParts(reply) : [])];
  return parts
    .map((part, index) => {
      const isAttached = index === 0 || parts[index - 1]?.kind === "heading" || part.kind === "aside";
      return (index === 0 ? "" : isAttached ? "\n" : "\n\n") + drawPart(part, look.colour);
    })
    .join("");
}

export function showsWholeTable(table: ReplyTable, look: Look): boolean {
  return showsWhole(table, tableStyle(look));
}

/** Text that cannot drive the terminal. */
export function harmless(text: string): string {
  return text.split("\n").map(cellText).join("\n");
}

function tableStyle({ width, allRows }: Look): TableStyle {
  return {
    maxRows: allRows ? Infinity : TURN_ROWS,
    excerpt(table) {
      const { header, rows, ...losses } = alignedLines(table, {
        maxCellWidth: allRows ? width : MAX_CELL_WIDTH,
        maxLineWidth: width,
      });
      return { part: { kind: "code", text: [...header, ...rows].join("\n") }, rows: rows.length, ...losses };
    },
  };
}

function drawPart(part: Part, colour: boolean): string {
  const styled = (style: "bold" | "dim" | "cyan", text: string): string =>
    colour ? styleText(style, text) : text;
  if (part.kind === "grid") return "";
  if (part.kind === "code") return part.script ? styled("cyan", harmless(part.text)) : harmless(part.text);
  const drawSpan = ({ text, bold, url }: Span): string => {
    const plain = harmless(url && url !== text ? `${text} (${url})` : text);
    return bold ? styled("bold", plain) : plain;
  };
  const text = part.spans.map(drawSpan).join("");
  return part.kind === "aside" ? styled("dim", text) : text;
}
