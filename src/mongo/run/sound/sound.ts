import type { Document } from "mongodb";
import type { PathRead, Warning } from "../../../results/table.js";
import { keyForms } from "../../bind/values/keys.js";
import type { Dataset } from "../../catalog/dataset.js";
import { fieldAt } from "../../catalog/schema.js";
import { unconvertedSums } from "../../doubts/checks/currencies.js";
import type { Sink } from "../../driver/reader.js";
import { toMongosh } from "../../language/mongosh.js";
import { Placeholder } from "../../language/query.js";
import { parseRequest } from "../../language/request.js";
import { Screen } from "../../spoilers/screen.js";
import { type Spoiler, WithheldError } from "../../spoilers/spoiler.js";
import type { Use } from "../../spoilers/uses.js";
import { prepare, readsOf } from "../prepare.js";
import type { ReadyQuery } from "../ready-query.js";
import { fetchWith, type Running } from "../run.js";
import { shownQuery } from "../shown.js";

/** A label that does not exist, or a date against a plain number: such a condition never means what it says. */
const UNBOUND = new Set(["absent-value", "unix-unit", "code-as-data"]);

export interface SoundOptions {
  /** Only the documents that hold one of these keys. A request could not carry so many. */
  keys?: { path: string; values: unknown[]; isScanned?: boolean }[];
  /** Only the documents whose `_id` meets this condition. */
  part?: Document;
  /** A time field whose absence is counted. */
  dated?: string;
  /** A time field whose range holds most of the documents, so that a scan is quicker than its index. */
  scanned?: string;
  /** The fields that must hold one currency throughout. */
  currencies?: string[];
  begin: Sink;
}

/** What a read rests on. */
export interface SoundReport {
  /** As mongosh text. */
  query: string;
  /** The defaults that apply, and what the segments and computed fields stand for. */
  defaults: string[];
  details: string[];
  warnings: Warning[];
  reads: PathRead[];
  /** What was found and allowed for. */
  spoilers: Spoiler[];
  /** For each field that had to hold one currency, the one that it holds. */
  currencies: Map<string, string | undefined>;
}

/** The query path for code that reads the rows itself. They are right, or it throws a `WithheldError`. */
export async function readSoundly(
  input: unknown,
  running: Running,
  { keys = [], part, dated, scanned, currencies = [], begin }: SoundOptions,
): Promise<SoundReport> {
  const request = parseRequest(input);
  const ready = await prepare(request, running, request.collection);
  const { findings, disclosure, query } = ready;
  const unbound = findings.warnings.filter(({ code }) => UNBOUND.has(code));
  if (unbound.length > 0) throw new WithheldError(unbound.map(asSpoiler));

  const dataset = findings.datasets.get(query.collection) as Dataset;
  const uses: Use[] = keys.map(({ path, isScanned }) => ({ dataset, path, role: "key", isScanned }));
  const timeField = await running.reader.whole.timeFieldOf(dataset.name);
  for (const path of new Set([dated, scanned])) {
    if (
      !path ||
      path === timeField ||
      dataset.computedAt(path) ||
      typesAt(dataset, path).includes("ObjectId")
    )
      continue;
    const [isNeeded, isScanned] = [path === dated, path === scanned];
    uses.push({ dataset, path, role: "time", stored: dataset.storedTime(path), isNeeded, isScanned });
  }
  uses.push(...currencies.map((path): Use => ({ dataset, path, role: "currency" })));
  const screen = new Screen(findings, ready.restrictions, running.caps, true, uses);
  const chosen = among(behind(ready, part ? [{ $match: { _id: part } }] : []), keys, ({ path, values }) => {
    const types = typesAt(dataset, path);
    return values.flatMap((key) => keyForms(key, types.length > 0 ? types : undefined));
  });
  await fetchWith(chosen, running, { rows: Infinity, bytes: Infinity, begin }, screen);

  const isMended = ({ subject }: Warning): boolean =>
    screen.spoilers.some(({ collection, path }) => subject === `${collection}.${path}`);
  const shown = among(
    ready,
    keys,
    ({ path }) => new Placeholder(`KEYS_FOR_${path.toUpperCase().replaceAll(/\W+/g, "_")}`),
  );
  return {
    query: toMongosh(shownQuery({ ...shown, query: { ...query, pipeline: shown.pipeline } })),
    defaults: disclosure.basis.filter((sentence) => !findings.basis.has(sentence)),
    details: [...findings.basis, ...disclosure.dates],
    warnings: [
      ...findings.warnings.filter((warning) => !isMended(warning)),
      ...disclosure.warnings,
      ...disclosure.clashes.flatMap(({ isHarmless, ...warning }) => (isHarmless ? [] : warning)),
    ],
    reads: readsOf(ready),
    spoilers: screen.spoilers,
    currencies: new Map(currencies.map((path) => [path, screen.currencyIn(dataset, path)])),
  };
}

/** The field that gives the currency of the amounts which a request adds up, unless it converts them. */
export async function currencyBeside(
  input: unknown,
  running: Running,
  isMoney: boolean,
): Promise<{ collection: string; path: string } | undefined> {
  const [sum] = unconvertedSums((await prepare(parseRequest(input), running)).findings.account, isMoney);
  return sum && { collection: sum.currency.dataset.name, path: sum.currency.path };
}

type Keys = NonNullable<SoundOptions["keys"]>;

function among(ready: ReadyQuery, keys: Keys, listOf: (each: Keys[number]) => unknown): ReadyQuery {
  return behind(
    ready,
    keys.map((each): Document => ({ $match: { [each.path]: { $in: listOf(each) } } })),
  );
}

function behind(ready: ReadyQuery, stages: Document[]): ReadyQuery {
  // These test nothing hidden for the asker, so a mask need not go ahead of them.
  for (const stage of stages) ready.findings.blindStages.add(stage);
  return { ...ready, pipeline: [...stages, ...ready.pipeline] };
}

function typesAt({ schema }: Dataset, path: string): string[] {
  return (schema && fieldAt(schema, path))?.types.filter((type) => type !== "Null" && type !== "Array") ?? [];
}

function asSpoiler({ subject, forModel, forReader }: Warning): Spoiler {
  const [found = "", remedy = ""] = [forReader, forModel].map((sentence) => sentence.replace(/\.$/, ""));
  const advice = remedy.startsWith(found) ? remedy.slice(found.length + 2) : remedy;
  return {
    code: "unbound",
    collection: "",
    path: subject,
    found,
    remedy: advice || "Check how it is written",
  };
}
