import type { AttachedList } from "../tools/attached-list.js";
import { DELIMITERS, parseList } from "./csv.js";
import { shapeOf } from "./header.js";
import { listOf } from "./list.js";

const NAME = "the pasted table";
const FEWEST_LINES = 3;
const FENCE = "```";
const MARKDOWN_ROW = /^\s*\|.*\|\s*$/;
const MARKDOWN_RULE = /^[\s|:-]+$/;
/** A bullet, a query or a sentence may have commas too. */
const NOT_A_ROW = /^\s*(?:[-*•]|\d+[.)])\s|[{}]|[?:]\s*$|^\s*"?[\w$.]+"?: .*,\s*$|(?: \p{L}+){3}[.!]\s*$/u;

/** People paste right after typing, so a list may begin on the question's own line. */
const BEFORE_FIRST_VALUE = /(?<=^.*[?:]) +(?=\S+\r?\n)|(?<=^[^@\n]*\S) +(?=[^\s@]+@\S+\r?\n[^\s@]+@)/;

/** Each gives a line's number of cells, or 0 if the line is no row of that layout. */
const LAYOUTS: ((line: string) => number)[] = [
  ...DELIMITERS.map((delimiter) => (line: string) => {
    const cells = line.replaceAll(/"[^"]*"/g, "").split(delimiter).length;
    if (delimiter === "\t") return cells > 1 ? 1 : 0;
    return cells > 1 && !NOT_A_ROW.test(line) ? cells : 0;
  }),
  (line) => (/^\S+$/.test(line.trim()) && shapeOf(line.trim()) !== "words" ? 1 : 0),
];

/**
 * Takes a table, or a column of addresses or ids, out of a message. `text` is what remains.
 * Undefined if there is none. Throws a `MangoError` if there is one that cannot be read.
 */
export function pastedList(message: string): { text: string; list: AttachedList } | undefined {
  const lines = message
    .replace(BEFORE_FIRST_VALUE, "\n")
    .replaceAll(FENCE, `\n${FENCE}\n`)
    .split(/\r\n?|\n/);
  const runs = LAYOUTS.map((layout) => longestRun(lines.map(layout))).filter(
    (run) =>
      lines.slice(0, run.start).findLast(Boolean) === FENCE || !isProse(lines.slice(run.start, run.end)),
  );
  const { start, end } = runs.reduce((a, b) => (b.end - b.start > a.end - a.start ? b : a), {
    start: 0,
    end: 0,
  });
  if (end - start < FEWEST_LINES) return undefined;

  // A single word right above the rows is their heading.
  const first = /^\p{L}[\p{L}_]*$/u.test(lines[start - 1]?.trim() ?? "") && start > 1 ? start - 1 : start;
  const rows = lines.slice(first, end);
  const before = lines.slice(0, first).join("\n").trimEnd();
  const after = lines.slice(end).join("\n").trimStart();
  const isFenced = before.endsWith(FENCE) && after.startsWith(FENCE);
  const around = isFenced ? [before.slice(0, -FENCE.length), after.slice(FENCE.length)] : [before, after];
  const text = around
    .map((part) => part.trim())
    .join("\n")
    .trim();
  return {
    text,
    list: rows.every((row) => MARKDOWN_ROW.test(row)) ? markdownList(rows) : parseList(NAME, rows.join("\n")),
  };
}

/** Sentences have a space after each comma, and their parts are words rather than addresses, ids or numbers. */
function isProse(lines: string[]): boolean {
  const isPunctuated = lines.every((line) => /[,;] /.test(line) && !/[\t|]|[,;]\S/.test(line));
  const hasValue = (line: string): boolean =>
    line.split(/[,;]/).some((cell) => /^\S+$/.test(cell.trim()) && shapeOf(cell.trim()) !== "words");
  return isPunctuated && !lines.slice(1).every(hasValue);
}

function markdownList(lines: string[]): AttachedList {
  const rows = lines.filter((line) => !MARKDOWN_RULE.test(line)).map((line) => line.split("|").slice(1, -1));
  return listOf(NAME, rows);
}

/** The longest stretch of one count other than 0. */
function longestRun(counts: number[]): { start: number; end: number } {
  let best = { start: 0, end: 0 };
  let start = 0;
  for (const [index, count] of counts.entries()) {
    if (count !== counts[start]) start = index;
    if (count > 0 && index + 1 - start > best.end - best.start) best = { start, end: index + 1 };
  }
  return best;
}
