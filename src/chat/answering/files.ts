import type { Logger } from "pino";
import { clip } from "../../base/text.js";
import { drawChart } from "../../render/chart/chart.js";
import { tidy } from "../../render/parts/parts.js";
import { hasChart } from "../../render/plot/plan.js";
import { toCsv } from "../../render/table/csv.js";
import { pivotOf } from "../../render/table/pivot.js";
import { withRows } from "../../render/table/table.js";
import type { Attachment, Reply, ReplyTable } from "../port/reply.js";

// More than any platform shows, and little enough to store with the turn.
const ROWS = 100;
const CELL_CHARS = 6_000;
const TABLE_CHARS = 200_000;
// A file name holds 255 bytes, at up to three a letter.
const NAME_CHARS = 70;

export interface ChartServices {
  chartFont: string | undefined;
  logger: Logger;
}

/** A reply with only the first rows of its tables, or the newest of a series. */
export function abridge(reply: Reply): Reply {
  return { ...reply, tables: reply.tables.map(abridged) };
}

function abridged({ trends: _drawn, ...table }: ReplyTable): ReplyTable {
  const end = table.isSeries ? "last" : "first";
  // A pivot has few lines, but needs every row to fill them.
  const few = table.rows.length > ROWS && !pivotOf(table) ? withRows(table, ROWS, end) : table;
  const rows = few.rows.map((row) =>
    row.map((cell) => (typeof cell === "string" ? clip(cell, CELL_CHARS) : cell)),
  );
  let chars = 0;
  const fitting = (table.isSeries ? rows.toReversed() : rows).filter(
    (row, index) => (chars += JSON.stringify(row).length) <= TABLE_CHARS || index === 0,
  );
  return withRows({ ...few, rows }, fitting.length, end);
}

/** A reply's charts, and a CSV for each table that `showsWhole` says no to. A chart that cannot be drawn leaves a notice. */
export async function withFiles(
  { chartFont, logger }: ChartServices,
  reply: Reply,
  showsWhole: (reply: Reply, table: ReplyTable) => boolean,
): Promise<{ reply: Reply; files: Attachment[] }> {
  const shown = abridge(reply);
  const files: Attachment[] = [];
  const notices = [...reply.notices];
  for (const [index, table] of reply.tables.entries()) {
    const name = fileName(reply, index);
    if (hasChart(table)) {
      const chart = await drawChart(table, table.chart, {
        title: table.title ?? "",
        fontPath: chartFont,
      }).catch((error: unknown) => {
        logger.error({ err: error }, "Could not draw a chart");
        return { obstacle: "drawing it failed" };
      });
      if ("png" in chart) files.push({ kind: "chart", name: `${name}.png`, content: chart.png });
      const notice = "png" in chart ? chart.key : `There is no chart: ${chart.obstacle}.`;
      if (notice) notices.push(notice);
    }
    if (!showsWhole(shown, shown.tables[index] ?? table)) files.push(csvFile(table, name));
  }
  return { reply: { ...reply, notices }, files };
}

/** Every table of a reply that has not been abridged, each as a CSV. */
export function csvFiles(reply: Reply): Attachment[] {
  return reply.tables.map((table, index) => csvFile(table, fileName(reply, index)));
}

function csvFile(table: ReplyTable, name: string): Attachment {
  return { kind: "csv", name: `${name}.csv`, content: toCsv(tidy(table)) };
}

function fileName({ tables }: Reply, index: number): string {
  const title = tables[index]?.title ?? "";
  const words = title.toLowerCase().match(/[\p{L}\p{M}\p{N}]{1,30}/gu) ?? ["result"];
  let chars = 0;
  const first = words.filter((word) => (chars += word.length + 1) <= NAME_CHARS);
  return [...first, ...(tables.length > 1 ? [index + 1] : [])].join("-");
}
