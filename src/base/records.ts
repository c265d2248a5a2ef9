import { isUtf8 } from "node:buffer";
import { readFile, stat } from "node:fs/promises";
import { MangoError, messageOf } from "./errors.js";

export const MAX_FILE_MB = 50;

/** One record of a file, or why it could not be read. */
export type FileRecord = { line: number; value: unknown } | { line: number; problem: string };

interface Piece {
  line: number;
  json: string;
  problem?: string;
}

/** A text file, without its byte order mark. */
export async function readText(path: string): Promise<string> {
  try {
    if ((await stat(path)).size > MAX_FILE_MB * 2 ** 20) throw new Error(`it is over ${MAX_FILE_MB} MB`);
    return decoded(await readFile(path));
  } catch (error) {
    throw new MangoError(`Cannot read ${path}: ${messageOf(error)}.`, { cause: error });
  }
}

function decoded(bytes: Buffer): string {
  const remedy = "save it with the utf-8 encoding";
  // Without its byte order mark, UTF-16 shows as a zero beside each Latin letter.
  const start = bytes.toString("hex", 0, 4);
  if (/^(?:fffe|feff|..00..00|00..00)/.test(start)) throw new Error(`it is UTF-16, not UTF-8; ${remedy}`);
  const isText = (part: Buffer): boolean => isUtf8(part) && !part.includes(0);
  if (isText(bytes)) return new TextDecoder().decode(bytes);
  const line = bytes
    .toString("latin1")
    .split(/\r\n?|\n/)
    .findIndex((each) => !isText(Buffer.from(each, "latin1")));
  throw new Error(`line ${line + 1} has a byte that is not UTF-8 text; ${remedy}`);
}

/**
 * The records of JSON Lines, a JSON array, `{"entries": [...]}` or a single object.
 * A bad record spoils only itself, unless it unbalances an array.
 */
export function recordsIn(text: string): FileRecord[] {
  const start = arrayStart(text);
  if (start === undefined && isJson(text)) {
    return [
      { line: text.slice(0, text.search(/\S/)).split("\n").length, value: JSON.parse(text) as unknown },
    ];
  }
  const pieces: Piece[] =
    start === undefined
      ? text.split(/\r\n?|\n/).map((json, index) => ({ line: index + 1, json }))
      : arrayElements(text, start);
  return pieces
    .filter(({ json }) => json.trim())
    .map(({ line, json, problem }) => {
      if (problem) return { line, problem };
      try {
        return { line, value: JSON.parse(json) as unknown };
      } catch (error) {
        return { line, problem: `not valid JSON (${messageOf(error)})` };
      }
    });
}

// A string (to the end of its line if it is never closed), a bracket, a comma, a newline, or anything else.
const TOKEN = /"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|[[\]{},\n]|[^\s"[\]{},]+/g;
const UNREAD = "nothing from here on was read";
const NESTING: Record<string, number | undefined> = { "[": 1, "{": 1, "]": -1, "}": -1 };

function nestingOf(token: string): number {
  return token.length === 1 ? (NESTING[token] ?? 0) : 0;
}

/** Where the elements begin, if the text is an array or an object with an `entries` array. */
function arrayStart(text: string): number | undefined {
  let depth = 0;
  let inEntries = false;
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    if (token === "\n" || token === ":") continue;
    if (token === "[" && (depth === 0 || inEntries)) return index + 1;
    inEntries = depth === 1 && token === '"entries"';
    depth += nestingOf(token);
    if (depth <= 0) return undefined;
  }
  return undefined;
}

/** Split by hand because `JSON.parse` gives no line numbers, and nothing at all after one bad element. */
function arrayElements(text: string, start: number): Piece[] {
  const elements: Piece[] = [];
  let line = text.slice(0, start).split("\n").length;
  let open: { line: number; index: number } | undefined;
  let depth = 0;
  const body = text.slice(start);
  const close = (end: number): void => {
    if (open) elements.push({ line: open.line, json: body.slice(open.index, end) });
    open = undefined;
  };

  for (const { 0: token, index } of body.matchAll(TOKEN)) {
    if (token === "\n") {
      line++;
    } else if (depth === 0 && token === ",") {
      close(index);
    } else if (depth === 0 && token === "]") {
      close(index);
      const rest = body.slice(index + 1);
      // More records after the array would be lost without a word.
      const closesFile = text.trimStart().startsWith("[") ? !rest.trim() : isJson(`{"entries":0${rest}`);
      return closesFile
        ? elements
        : [
            ...elements,
            {
              line,
              json: rest || "]",
              problem: `the array ends here, but the file does not end as it should; ${UNREAD}`,
            },
          ];
    } else {
      open ??= { line, index };
      depth += nestingOf(token);
    }
  }
  return [
    ...elements,
    { line: open?.line ?? line, json: "[", problem: `a bracket or a quote is never closed; ${UNREAD}` },
  ];
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
