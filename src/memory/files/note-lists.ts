import { extname } from "node:path";
import { CsvError, type Info, parse } from "csv-parse/sync";
import { MangoError } from "../../base/errors.js";
import { type FileRecord, recordsIn } from "../../base/records.js";

const BULLET = /^(\s*)(?:[-*+•]|\d{1,3}[.)])\s+(?:\[[ xX]\]\s+)?/;
const HEADING = /^#{1,6}\s+/;
const RULE = /^\s*(?:[-=*_]\s*){3,}$|^\s*(?:```|~~~)|^\s*<!--.*-->\s*$/;
const TABLE_RULE = /^\s*\|?\s*:?-+:?\s*\|[\s|:-]*$/;
const TERM = /^(?:terms?|names?|words?|phrase|concept|metric|acronym|abbreviation|key)$/i;
const MEANING = /^(?:meanings?|means|definitions?|descriptions?|explanation|notes?|text|value)$/i;
const HEAD_ROWS = 20;

interface Row {
  line: number;
  cells: string[];
}

/** The records of a file to train from: JSON, a Markdown or text list of notes, or a CSV of terms and meanings. */
export function recordsToTrain(path: string, text: string): FileRecord[] {
  const extension = extname(path).toLowerCase();
  const isJson = /^\s*(?:\{|\[\s*[{\]])/.test(text);
  if (!isJson && /^\.[ct]sv$/.test(extension)) return notesInTable(path, text);
  const isList = /^\.(?:md|markdown|txt|text)$/.test(extension) || BULLET.test(text.trimStart());
  return !isJson && isList ? notesInList(text, extension.startsWith(".m")) : recordsIn(text);
}

/** One note for each item or paragraph. An indented line belongs to the note above it. */
function notesInList(text: string, isMarkdown: boolean): FileRecord[] {
  const lines = text
    .replaceAll("\u00a0", " ")
    .split(/\r\n?|\n/)
    .map((line) => line.trimEnd());
  const frontMatter = lines[0] === "---" && /^\w+:/.test(lines[1] ?? "") ? lines.indexOf("---", 1) : -1;
  const notes: { line: number; text: string; indent: number }[] = [];
  let term = "";
  let open: (typeof notes)[number] | undefined;
  for (const [index, line] of lines.entries()) {
    const next = lines[index + 1] ?? "";
    const isTitle =
      HEADING.test(line) ||
      (line !== "" && (/^(?:=+|-{3,})$/.test(next) || TABLE_RULE.test(next)) && !BULLET.test(line));
    if (index <= frontMatter || isTitle || RULE.test(line) || TABLE_RULE.test(line)) {
      // Prose under a lesser heading explains that heading, as in a glossary.
      term = /^#{2,6}\s/.test(line) ? line.replace(HEADING, "") : "";
      open = undefined;
      continue;
    }
    if (line === "") continue;
    const isItem = BULLET.test(line);
    const indent = line.search(/\S/);
    const words = wordsOf(line);
    const isWrapped =
      isMarkdown &&
      !isItem &&
      !line.startsWith("|") &&
      lines[index - 1] !== "" &&
      !/[.!?]$/.test(open?.text ?? "");
    if (open && (indent > open.indent || isWrapped))
      open.text += `${isItem && !/[:.!?;]$/.test(open.text) ? ";" : ""} ${words}`;
    else
      notes.push(
        (open = {
          line: index + 1,
          text: term && !isItem && !line.startsWith("|") ? `${term}: ${words}` : words,
          indent,
        }),
      );
  }
  // A line such as "Our terms:" only introduces the list.
  return notes
    .filter((note) => !note.text.endsWith(":"))
    .map(({ line, text: note }) => ({ line, value: { text: note } }));
}

function wordsOf(line: string): string {
  const plain = line
    .replace(BULLET, "")
    .replaceAll(/\*\*(.+?)\*\*/g, "$1")
    .replace(/^\s*> /, "")
    .trim();
  if (!plain.startsWith("|")) return plain;
  const [term, ...rest] = plain
    .split(/(?<!\\)\|/)
    .map((cell) => cell.trim())
    .filter(Boolean);
  return `${term}: ${rest.join("; ")}`;
}

function notesInTable(path: string, text: string): FileRecord[] {
  const widthOf = (delimiter: string): number =>
    rowsOf(path, text, delimiter, HEAD_ROWS).filter(({ cells }) => cells.length > 1).length;
  // Where two fit equally the earlier wins, since commas are also common inside a meaning.
  const delimiter = ["\t", ";", ","].reduce((best, each) => (widthOf(each) > widthOf(best) ? each : best));
  const rows = rowsOf(path, text, delimiter).filter(({ cells }) => cells.some(Boolean));
  const isHeader = ({ cells }: Row): boolean =>
    cells.some((cell) => MEANING.test(cell)) && (cells.length === 1 || cells.some((cell) => TERM.test(cell)));
  if (rows.every(({ cells }) => cells.length === 1) && TERM.test(rows[0]?.cells[0] ?? "")) {
    throw new MangoError(`Cannot read ${path}: it has terms, but no column of meanings.`);
  }
  const headerAt = rows.slice(0, HEAD_ROWS).findIndex(isHeader);
  const header = rows[headerAt]?.cells ?? ["term", "meaning"];
  const [term, meaning] = [TERM, MEANING].map((name) => header.findIndex((cell) => name.test(cell))) as [
    number,
    number,
  ];
  const hasTerms = term >= 0 && rows.some(({ cells }) => cells.length > 1);

  return rows.slice(headerAt + 1).map(({ line, cells }) => {
    if (!hasTerms) return { line, value: { text: cells.join(`${delimiter} `) } };
    // Cells past the last column come from a delimiter that was not quoted.
    const means = [cells[meaning], ...cells.slice(header.length)].filter(Boolean).join(`${delimiter} `);
    if (!cells[term] || !means) return { line, problem: "needs a term and its meaning" };
    return { line, value: { text: `${cells[term]}: ${means}` } };
  });
}

function rowsOf(path: string, text: string, delimiter: string, to?: number): Row[] {
  const options = {
    delimiter,
    record_delimiter: ["\n"],
    relax_column_count: true,
    relax_quotes: true,
    ltrim: true,
    info: true,
  };
  // Excel names the delimiter on a first line such as "sep=;".
  const lines = text.replaceAll(/\r\n?/g, "\n").replace(/^"?sep=."?$/im, "");
  try {
    const records = parse(lines, {
      ...options,
      to,
      skip_records_with_error: to !== undefined,
    }) as unknown as { record: string[]; info: Info }[];
    return records.map(({ record, info }) => ({
      line: info.lines,
      cells: record.map((cell) => cell.trim().replaceAll(/\s+/g, " ")),
    }));
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw new MangoError(`Cannot read ${path}: a quote in row ${Number(error.records) + 1} is never closed.`);
  }
}
