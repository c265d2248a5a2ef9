import { isUtf8 } from "node:buffer";
import { readFile, stat } from "node:fs/promises";
import { createScanner } from "jsonc-parser";
import { MangoError, messageOf } from "./errors.js";
import { isTooDeep, TOO_DEEP } from "./nesting.js";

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
    return [recordOf({ line: lineOfFirstWord(text), json: text })];
  }
  const pieces: Piece[] =
    start === undefined
      ? text.split(/\r\n?|\n/).map((json, index) => ({ line: index + 1, json }))
      : arrayElements(text, start);
  return pieces.filter(({ json }) => json.trim()).map(recordOf);
}

function recordOf({ line, json, problem }: Piece): FileRecord {
  if (problem) return { line, problem };
  try {
    const value: unknown = JSON.parse(json);
    return isTooDeep(value) ? { line, problem: TOO_DEEP } : { line, value };
  } catch (error) {
    return { line, problem: `not valid JSON (${messageOf(error)})` };
  }
}

const UNREAD = "nothing from here on was read";

/** Each token, with the number of brackets around it. */
function* tokensOf(text: string): Generator<{ token: string; index: number; depth: number }> {
  const scanner = createScanner(text);
  for (let depth = 0; scanner.getPosition() < text.length;) {
    scanner.scan();
    const index = scanner.getTokenOffset();
    // JSON has no comments, and one that a bad record seems to begin would hide that record's end.
    if (text[index] === "/") scanner.setPosition(index + 1);
    const token = text.slice(index, scanner.getPosition());
    if (token === "]" || token === "}") depth--;
    if (token.trim()) yield { token, index, depth };
    if (token === "[" || token === "{") depth++;
  }
}

/** Where its bracket is, if the text is an array or an object with an `entries` array. */
function arrayStart(text: string): number | undefined {
  let inEntries = false;
  for (const { token, index, depth } of tokensOf(text)) {
    if (token === "[" && (depth === 0 || inEntries)) return index;
    if (depth <= 0 && token !== "{") return undefined;
    if (token !== ":") inEntries = depth === 1 && token === '"entries"';
  }
  return undefined;
}

/** `JSON.parse` alone gives no line numbers, and nothing at all after one bad element. */
function arrayElements(text: string, start: number): Piece[] {
  const elements: Piece[] = [];
  const body = text.slice(start);
  let [line, from] = [text.slice(0, start).split("\n").length, 1];
  const takeUpTo = (end: number): Piece => {
    const json = body.slice(from, end);
    const piece = { line: line + lineOfFirstWord(json) - 1, json };
    [line, from] = [line + json.split("\n").length - 1, end + 1];
    return piece;
  };
  for (const { token, index, depth } of tokensOf(body)) {
    if (token === "," && depth === 1) elements.push(takeUpTo(index));
    if (token !== "]" || depth !== 0) continue;
    elements.push(takeUpTo(index));
    // More records after the array would be lost without a word.
    if (isJson(`${text.slice(0, start)}[]${body.slice(from)}`)) return elements;
    const problem = `the array ends here, but the file does not end as it should; ${UNREAD}`;
    return [...elements, { line, json: token, problem }];
  }
  const problem = `a bracket or a quote is never closed; ${UNREAD}`;
  return [...elements, { line: takeUpTo(body.length).line, json: "[", problem }];
}

function lineOfFirstWord(text: string): number {
  return text.slice(0, text.length - text.trimStart().length).split("\n").length;
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
