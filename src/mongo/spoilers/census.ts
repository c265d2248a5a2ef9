import type { Document } from "mongodb";
import { narrowlyMissed } from "../../base/narrow-miss.js";
import { counted, quote, shorten } from "../../base/text.js";
import { typeOf } from "../language/values.js";
import { SIMILAR } from "./inspections.js";
import { isStored, type Look, missedValue } from "./misses.js";
import { lackText, type Spoiler } from "./spoiler.js";
import type { InspectedRead } from "./stages.js";
import type { Use } from "./uses.js";

const MAX_KINDS = 200;

export interface Census {
  spoilers: Spoiler[];
  /** For each field of currencies, the first that is there. */
  currencies: Map<string, string | undefined>;
}

/** Counts what would spoil a read, over every document that it reads. */
export async function censusOf(read: InspectedRead, look: Look): Promise<Census> {
  const uses = read.inspections.map(({ use }) => use);
  const { name } = (uses[0] as Use).dataset;
  const spoilers: Spoiler[] = [];
  const counting = read.only(({ use }) => use.role !== "currency");
  for (const { _id: kind, count, example } of counting
    ? await look(name, counting.census(), MAX_KINDS)
    : []) {
    const use = counting?.inspections[kind.at]?.use as Use;
    if (kind.code !== SIMILAR) spoilers.push(spoilerOf(kind.code, use, count, example));
    else if (use.role === "value") {
      const { confirmed } = use.dataset.visibility.definitions;
      for (const named of use.filtered) {
        if (typeof named !== "string" || !narrowlyMissed(named, [String(kind.value)], confirmed)) continue;
        if (!(await isStored(use, named, look))) spoilers.push(missedValue(use, named, kind.value));
      }
    }
  }
  const currencies: Census["currencies"] = new Map();
  for (const use of uses.filter(({ role }) => role === "currency")) {
    const counts = await currenciesIn(read, use, look);
    currencies.set(use.path, [...counts.keys()][0]);
    if (counts.size > 1) spoilers.push(mixedCurrencies(use, counts));
  }
  return { spoilers, currencies };
}

function spoilerOf(code: Spoiler["code"], use: Use, count: number, example: unknown): Spoiler {
  const { path, dataset } = use;
  const place = { code, collection: dataset.name, path };
  const values = `${counted(count, "value")} of ${dataset.name}.${path} ${count === 1 ? "is" : "are"}`;
  const such = `${count === 1 ? "" : "such as "}${exampleText(example)}`;
  switch (code) {
    case "number-as-text":
      return {
        ...place,
        found: `${values} stored as text`,
        takenAs: "read as the number",
        remedy: "Store them as numbers",
      };
    case "time-as-text":
      return {
        ...place,
        found: `${values} stored in another form (${such})`,
        takenAs: "read as the date",
        remedy: "Store all its dates alike",
      };
    case "no-time":
      return {
        ...place,
        found: `${values} a way to write no date (${such})`,
        takenAs: "taken as missing",
        remedy: "Store null there",
      };
    case "undated":
      return {
        ...place,
        found: lackText(count, dataset.name, path),
        takenAs: "left out",
        remedy: "Give them a date",
      };
    case "key-as-text":
      return {
        ...place,
        found: `${values} stored as another type`,
        takenAs: "taken as the same key",
        remedy: "Store all its keys alike",
      };
    case "other-spelling":
      return {
        ...place,
        found: `${values} written ${exampleText(example)}`,
        takenAs: "taken as the usual spelling",
        remedy: "Store one spelling",
      };
    case "unexpected-list":
      return {
        ...place,
        found: `${values} a list, where the others are one value`,
        remedy: "Store them all alike",
      };
    case "unreadable-time": {
      const line =
        typeof example === "string"
          ? 'stored: { text: "%d/%m/%Y" }, with its own format'
          : "stored: unix_seconds or stored: unix_ms";
      const remedy = `Mend the data or, if all are written so, give the field ${line}`;
      return { ...place, found: `${values} not readable as a date (${such})`, remedy };
    }
    default:
      return {
        ...place,
        found: `${values} not a number (${such})`,
        remedy: "Mend the data, or leave those documents out with a default",
      };
  }
}

function exampleText(value: unknown): string {
  if (typeof value === "string") return quote(shorten(value, 24));
  if (value instanceof Date) return value.toISOString().slice(0, 10);
  return ["Object", "Array"].includes(typeOf(value)) ? `an ${typeOf(value).toLowerCase()}` : String(value);
}

async function currenciesIn(
  read: InspectedRead,
  { dataset, path }: Use,
  look: Look,
): Promise<Map<string, number>> {
  const stages: Document[] = [read.chosen, { $group: { _id: `$${path}`, count: { $sum: 1 } } }];
  const counts = new Map<string, number>();
  for (const { _id, count } of await look(dataset.name, stages, MAX_KINDS)) {
    const codes = [_id].flat(Infinity).map((code) =>
      shorten(
        String(code ?? "")
          .trim()
          .toUpperCase(),
        12,
      ),
    );
    for (const code of new Set(codes)) if (code) counts.set(code, (counts.get(code) ?? 0) + count);
  }
  return counts;
}

function mixedCurrencies({ dataset, path }: Use, counts: Map<string, number>): Spoiler {
  const listed = [...counts].sort(([a], [b]) => (a < b ? -1 : 1)).slice(0, 8);
  return {
    code: "mixed-currencies",
    collection: dataset.name,
    path,
    found: `The amounts of ${dataset.name} are in several currencies: ${listed.map(([code, count]) => `${counted(count, "document")} in ${code}`).join(", ")}`,
    remedy: `Split by ${path}, keep to one, or convert them`,
  };
}
