import { aside, type Code, hasContent, type Part, type Prose, type Span, textOf } from "./parts.js";

/** Whether a platform takes these parts as one message. A grid must fit on its own. */
export type Fits = (parts: Part[]) => boolean;

// No platform takes a longer message, so no cut needs to be sought beyond it.
const MAX_PAGE_LENGTH = 12_000;

/** Deals parts into messages. One that is too long alone is cut between lines, else between words. */
export function paginate(parts: Part[], fits: Fits): Part[][] {
  const pages: Part[][] = [];
  for (const part of parts.flatMap((whole) => (whole.kind === "grid" ? whole : pieces(whole, fits)))) {
    const page = pages.at(-1);
    const last = page?.at(-1);
    if (page && fits([...page, part])) page.push(part);
    else if (page && page.length > 1 && last?.kind === "heading" && fits([last, part])) {
      pages.push([...page.splice(-1), part]);
    } else pages.push([part]);
  }
  return pages;
}

/** For a command, which may answer with only a few messages. */
export function firstPages(pages: Part[][], count: number): Part[][] {
  if (pages.length <= count) return pages;
  return [...pages.slice(0, count - 1), [aside("The rest is too long to show. Ask for less at a time.")]];
}

function pieces(part: Prose | Code, fits: Fits): Part[] {
  const text = part.kind === "code" ? part.text : textOf(part.spans);
  if (text.length <= MAX_PAGE_LENGTH && fits([part])) return [part];

  const slice = (from: number, to: number): Part =>
    part.kind === "code"
      ? { ...part, text: text.slice(from, to) }
      : { ...part, spans: sliceSpans(part.spans, from, to) };
  const result: Part[] = [];
  for (let start = 0; start < text.length;) {
    const room = largest(Math.min(text.length - start, MAX_PAGE_LENGTH), (length) =>
      fits([slice(start, start + length)]),
    );
    const end =
      start + room === text.length ? text.length : start + breakPoint(text.slice(start, start + room));
    result.push(slice(start, end));
    start = text[end] === "\n" ? end + 1 : end;
  }
  return result.filter(hasContent);
}

/** The largest number from 1 to `max` that passes a test which all smaller ones pass too; at least 1. */
export function largest(max: number, passes: (count: number) => boolean): number {
  let [low, high] = [1, max];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (passes(middle)) low = middle;
    else high = middle - 1;
  }
  return low;
}

function breakPoint(text: string): number {
  const line = text.lastIndexOf("\n");
  if (line > 0) return line;
  const word = text.lastIndexOf(" ") + 1;
  if (word > text.length / 2) return word;
  return Math.max(1, text.replace(/[\ud800-\udbff]$/, "").length);
}

function sliceSpans(spans: Span[], from: number, to: number): Span[] {
  const result: Span[] = [];
  let offset = 0;
  for (const span of spans) {
    if (offset >= to) break;
    const text = span.text.slice(Math.max(0, from - offset), to - offset);
    if (text !== "") result.push({ ...span, text });
    offset += span.text.length;
  }
  return result;
}
