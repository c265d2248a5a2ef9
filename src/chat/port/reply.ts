import { runsForwards } from "../../render/table/period.js";
import type { Table } from "../../render/table/table.js";
import { tabulateKinds } from "../../render/table/tabulate.js";
import type { ChartSpec, ResultTable, Trend } from "../../results/table.js";

export interface ProgressLine {
  /** Plain words, such as "Counting orders". */
  label: string;
  state: "running" | "done" | "failed";
}

export interface ReplyTable extends Table {
  title?: string;
  /** How many rows the result has. In chat, `rows` may hold only the first of them, or the last of a series. */
  rowCount: number;
  /** Set when the rows are periods that end with the newest. */
  isSeries?: boolean;
  /** Whether the query matched still more rows than `rowCount`. */
  truncated: boolean;
  /** The query as mongosh text. The tables of commands have none. */
  query?: string;
  /** Plain sentences for under the table: resolved dates and warnings. */
  notes: string[];
  /** The parts of `notes`, kept apart. A table may have none, as those of commands do. */
  dates?: string[];
  basis?: string[];
  details?: string[];
  warnings?: string[];
  /** Whether nothing was found: there are no rows, or only a count of zero. */
  isEmpty?: boolean;
  emptyText?: string;
  /** The chart that was asked for. It is drawn as an attachment. */
  chart?: ChartSpec;
  trends?: Trend[];
}

export interface Source {
  title: string;
  url: string;
}

export interface Attachment {
  kind: "csv" | "chart";
  name: string;
  content: Buffer;
}

/**
 * A button. A "command" runs its text as if the person who clicks had typed it after `/mango`.
 * "ask" asks its text as a follow-up to the turn, and "reask" puts the turn's own question to the model.
 * Discord has room for 90 characters of a command, and draws no button for a longer one.
 */
export type Action =
  | { kind: "query" | "stop" | "up" | "down" | "csv" | "reask"; turn?: string }
  | { kind: "ask"; turn: string; text: string }
  | { kind: "command"; label: string; command: string };

/** Everything that a platform draws for a turn or a command. Plain JSON, and none of it trusted. */
export interface Reply {
  status: "working" | "answered" | "failed";
  /** Markdown. Links, images and mentions in it must be made inert. */
  text: string;
  steps: ProgressLine[];
  tables: ReplyTable[];
  /** Plain sentences for the foot, such as "Saved to memory" or a note that awaits a thumbs-up. */
  notices: string[];
  /** The web pages that the answer used: the only URLs that may be links. */
  sources: Source[];
  /** Ids of this platform's users whom `text` names as `<@id>`. They are shown by name, with no ping. */
  people?: string[];
  /** Who vouched for a replayed answer. `by` holds ids of this platform's users, and may be empty. */
  verified?: { by: string[]; on: string };
  actions?: Action[];
  /** Keeps the queries open under the answer. Otherwise they are a click away. */
  showQuery?: "inline";
}

export function replyOf(parts: Partial<Reply>): Reply {
  return { status: "answered", text: "", steps: [], tables: [], notices: [], sources: [], ...parts };
}

/** A tool's result as a reply holds it. The cells stay exact: formatting happens when they are drawn. */
export function replyTableOf(result: ResultTable, timeZone: string): ReplyTable {
  const { show, truncated, query, dates, basis, details = [], trends, isEmpty, emptyText } = result;
  const table = tabulateKinds(result, timeZone);
  const warnings = result.warnings.map(({ forReader }) => forReader);
  return {
    ...(show && { title: show.title }),
    ...table,
    rowCount: table.rows.length,
    ...(!truncated && runsForwards(table) && { isSeries: true }),
    truncated,
    query,
    notes: [...dates, ...basis, ...details, ...warnings],
    dates,
    basis,
    ...(details.length > 0 && { details }),
    warnings,
    isEmpty,
    ...(emptyText && { emptyText }),
    ...(show?.chart && { chart: show.chart }),
    ...(trends && { trends }),
  };
}

/** A table's query, under its details as comments. */
export function scriptOf({ query = "", details = [] }: ReplyTable): string {
  return [...details.map((detail) => `// ${detail.replaceAll(/[\s\u0085]+/g, " ")}`), query].join("\n");
}

/** What a click on "Show query" is answered with. */
export function queriesOf({ tables }: Reply): Reply {
  const blocks = tables.flatMap((table) => {
    if (!table.query) return [];
    const [title, query] = [table.title, scriptOf(table)];
    const fence = "`".repeat(
      (query.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2) + 1,
    );
    const heading = title && tables.length > 1 ? `### ${literal(title.replaceAll(/\s+/g, " "))}\n` : "";
    return `${heading}${fence}js\n${query}\n${fence}`;
  });
  return replyOf({ text: blocks.join("\n\n") || "That answer ran no query." });
}

export function failure(text: string): Reply {
  return replyOf({ status: "failed", text: literal(text) });
}

/** Markdown that reads as exactly this text. */
export function literal(text: string): string {
  // An underscore inside a word is never markup, and settings such as MANGO_MODEL should stay searchable.
  return text.replaceAll(/[\\`*~[\]<]|&(?=#?\w+;)|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])/gu, "\\$&");
}
