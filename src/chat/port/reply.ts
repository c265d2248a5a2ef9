import type { Table } from "../../render/table/table.js";
import type { ChartSpec, ColumnKind } from "../../tools/table.js";

export interface Step {
  /** Plain words, such as "Counting orders". */
  label: string;
  state: "running" | "done" | "failed";
}

export interface ReplyTable extends Table {
  title?: string;
  /** How many rows the result has. In chat, `rows` holds only the first 100 of them. */
  rowCount: number;
  /** Whether the query matched still more rows than `rowCount`. */
  truncated: boolean;
  /** The query as mongosh text. The tables of commands have none. */
  query?: string;
  /** Plain sentences for under the table: resolved dates and warnings. */
  notes: string[];
  /** The parts of `notes`, kept apart. The tables of commands, and those stored in format 1, have none. */
  dates?: string[];
  basis?: string[];
  warnings?: string[];
  /** For each column, what its values mean. */
  kinds?: ColumnKind[];
  /** Whether nothing was found: there are no rows, or only a count of zero. */
  isEmpty?: boolean;
  /** The chart that was asked for. It is drawn as an attachment. */
  chart?: ChartSpec;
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

/** A button. A "command" runs its text as if the person who clicks had typed it after `/mango`. */
export type Action =
  | { kind: "query" | "stop" | "up" | "down" | "csv" }
  | { kind: "command"; label: string; command: string };

/** Everything that a platform draws for a turn or a command. Plain JSON, and none of it trusted. */
export interface Reply {
  status: "working" | "answered" | "failed";
  /** Markdown. Links, images and mentions in it must be made inert. */
  text: string;
  steps: Step[];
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
}

export function replyOf(parts: Partial<Reply>): Reply {
  return { status: "answered", text: "", steps: [], tables: [], notices: [], sources: [], ...parts };
}

export function failure(text: string): Reply {
  return replyOf({ status: "failed", text: literal(text) });
}

/** Markdown that reads as exactly this text. */
export function literal(text: string): string {
  // An underscore inside a word is never markup, and settings such as MANGO_MODEL should stay searchable.
  return text.replaceAll(/[\\`*~[\]<]|&(?=#?\w+;)|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])/gu, "\\$&");
}
