import type { Document } from "mongodb";
import { didYouMean, nearest, pathVariants } from "../../base/suggest.js";
import { escapeRegex, quote } from "../../base/text.js";
import type { Warning } from "../../tools/table.js";
import { nameOf } from "../bind/findings.js";
import type { Prepared } from "../bind/query.js";
import { unlessRefused } from "../driver/failure.js";
import { MAX_PROBES, PROBE } from "../driver/probe.js";
import type { Reader } from "../driver/reader.js";
import type { Request } from "../language/request.js";
import { pathsOf, type Stored } from "../lineage/shape.js";

/** No rows, or one of nothing but zeros, as a count, a sum or a facet gives. */
export function isEmpty([row = {}, ...more]: Document[]): boolean {
  return (
    more.length === 0 &&
    Object.values(row).every((value) => !value || (Array.isArray(value) && value.length === 0))
  );
}

/** A query that has run, and the means to look further. */
export interface Outcome {
  request: Request;
  prepared: Prepared;
  rows: Document[];
  reader: Reader;
  /** Runs another request under the same policy and defaults. Undefined if it is refused or takes long. */
  probe(request: Request): Promise<Document[] | undefined>;
}

/** Why the rows may not mean what they seem to. */
export async function warningsOf({ reader, prepared, rows }: Outcome): Promise<Warning[]> {
  const texts = await diagnose(reader, prepared, rows);
  return texts.map((text) => ({ code: "doubt", subject: text, forModel: text, forReader: text }));
}

export async function diagnose(
  reader: Reader,
  { findings, gaps }: Prepared,
  rows: Document[],
): Promise<string[]> {
  const asked = new Set(findings.sought.map(({ text }) => text));
  const doubted = findings.sought.filter(({ place: { field }, text }) => {
    if (!field || field.values.includes(text) || text === "") return false;
    // A query that also asks for the stored spelling was only being careful.
    const near = field.values.some((value) => asked.has(value)) ? nearest(text, field.values) : [];
    if (near.length > 0 && near.every((value) => asked.has(value))) return false;
    return (
      isEmpty(rows) ||
      field.isCategory ||
      field.values.some((value) => value.toLowerCase() === text.toLowerCase())
    );
  });
  const values = await Promise.all(
    doubted.slice(0, MAX_PROBES).map(({ place, text }) => valueWarning(reader, place, text)),
  );
  const untested = [...findings.unlessTested].flatMap(([text, name]) =>
    findings.tested.has(name) ? [] : text,
  );
  const warnings = [
    ...gaps.slice(0, MAX_PROBES).map(gapWarning),
    ...findings.warnings,
    ...untested,
    ...values.flat(),
  ];
  if (isEmpty(rows) && warnings.length === 0) warnings.push(...findings.ifEmpty);
  return [...new Set(warnings)];
}

function gapWarning({ path, within, places: [place], isCertain }: Prepared["gaps"][number]): string {
  const paths = pathsOf(within);
  const advice = didYouMean(path, paths, pathVariants);
  if (!place) {
    const there = paths.filter((other) => !other.includes(".")).slice(0, 20);
    return `An earlier stage left no field ${quote(path)}.${advice || ` There are only: ${there.join(", ")}.`}`;
  }
  if (isCertain && place.dataset.schema?.children.size === 0)
    return `${place.dataset.name} has no documents.`;
  return `No ${isCertain ? "" : "sampled "}document of ${place.dataset.name} has the field ${quote(place.path)}.${advice}`;
}

async function valueWarning(reader: Reader, place: Stored, text: string): Promise<string[]> {
  const { dataset, path, field } = place;
  const probe = async (condition: unknown): Promise<Document[] | undefined> => {
    const find = {
      filter: { [path]: condition },
      projection: { [path]: 1, _id: path === "_id" ? 1 : 0 },
      limit: 1,
    };
    return (await unlessRefused(reader.find(dataset.name, find, PROBE)))?.rows;
  };
  const exact = await probe(text);
  if (exact?.length) return [];

  const known = field?.values ?? [];
  let near = nearest(text, known);
  if (!near.some((value) => value.toLowerCase() === text.toLowerCase())) {
    const [row] = (await probe({ $regex: `^\\s*${escapeRegex(text.trim())}\\s*$`, $options: "i" })) ?? [];
    const stored = row ? nearest(text, stringsAt(row, path.split("."))) : [];
    if (stored.length > 0) near = stored;
  }
  let advice = near.length > 0 ? ` Did you mean ${near.map(quote).join(" or ")}?` : "";
  if (/^\/.+\/[a-z]*$/.test(text)) advice = " For a pattern, use $regex.";
  if (!advice && field?.isCategory) advice = ` Its values include ${known.map(quote).join(", ")}.`;
  if (!advice && !exact) return [];
  return [`No ${exact ? "" : "sampled "}document has ${quote(text)} in ${nameOf(place)}.${advice}`];
}

/** Only what is at the path itself: these rows are not masked. */
function stringsAt(value: unknown, [key, ...rest]: string[]): string[] {
  if (Array.isArray(value))
    return value.flatMap((item) => stringsAt(item, key === undefined ? [] : [key, ...rest]));
  if (key === undefined) return typeof value === "string" ? [value] : [];
  return stringsAt((value as Document | undefined)?.[key] ?? [], rest);
}
