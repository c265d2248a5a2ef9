import type { Document } from "mongodb";
import { wordsOf } from "../../english/names.js";
import type { Dataset } from "../../mongo/catalog/dataset.js";
import { namesCurrency } from "../../mongo/catalog/hints.js";
import type { VisibleReader } from "../../mongo/catalog/visible-reader.js";
import { unlessRefused } from "../../mongo/driver/failure.js";
import { isNumeric } from "../../mongo/language/values.js";
import { isFree, plainFields, SEARCH } from "./fields.js";
import type { FoundReference } from "./find-references.js";
import { namesLevel } from "./guess-time.js";

const CENTS = /(?:[_ ]?in)?[_ ]?cents$/i;
const MONEY_WORDS = new Set(["total", "amount", "revenue"]);
const CURRENCIES = new Set(Intl.supportedValuesOf("currency"));
// From ISO 4217, which payment systems follow. `Intl` gives the digits that prices are shown with, and those differ.
const WITHOUT_CENTS = /^(?:BIF|CLP|DJF|GNF|ISK|JPY|KMF|KRW|PYG|RWF|UGX|VND|VUV|XAF|XOF|XPF)$/i;
const IN_THOUSANDTHS = /^(?:BHD|IQD|JOD|KWD|LYD|OMR|TND)$/i;
const MAX_CURRENCIES = 200;
const CURRENCIES_SUMMED = 6;

/** The currencies that a collection's amounts may be in. */
export interface Money {
  /** Its own field that says which. Absent if only a collection that it refers to has one. */
  path?: string;
  /** As they are stored, commonest first. */
  codes: string[];
  /** False if there was no time to read every document. */
  isComplete: boolean;
}

/** An amount that is stored in its currency's smallest unit. */
interface Amount {
  /** A free name for the amount itself. */
  name: string;
  path: string;
  /** How many of those units make one. Undefined if that differs between documents, or may. */
  scale: number | undefined;
  currency: string | undefined;
}

/** Reads every document's currency, since a sample misses the rare one that has no cents. */
export async function moneyIn(
  reader: VisibleReader,
  datasets: Dataset[],
  references: FoundReference[],
): Promise<Map<Dataset, Money>> {
  const own = new Map<string, Money>();
  for (const dataset of datasets) {
    const [path, field] =
      plainFields(dataset).find(([each, { types }]) => namesCurrency(each) && types.includes("String")) ?? [];
    if (!path || !field) continue;
    const pipeline = [{ $sortByCount: `$${path}` }, { $limit: MAX_CURRENCIES }];
    const found = await unlessRefused(reader.aggregate(dataset.name, pipeline, SEARCH));
    const codes = (found?.rows.map(({ _id }) => _id) ?? field.values).filter(
      (code) => code && typeof code === "string",
    );
    own.set(dataset.name, { path, codes, isComplete: found !== undefined });
  }
  const money = new Map<Dataset, Money>();
  for (const dataset of datasets) {
    const further = references.flatMap(
      ({ collection, target }) => (collection === dataset.name && own.get(target.collection)) || [],
    );
    const borrowed = {
      codes: further.flatMap(({ codes }) => codes),
      isComplete: further.every((each) => each.isComplete),
    };
    money.set(dataset, own.get(dataset.name) ?? borrowed);
  }
  return money;
}

export function amountsIn(dataset: Dataset, money: Money = { codes: [], isComplete: true }): Amount[] {
  const taken = new Set<string>();
  return numbersIn(dataset).flatMap((path) => {
    const stem = path.replace(CENTS, "").replaceAll(".", "_").replace(/_$/, "") || "amount";
    const name = [stem, `${stem}InUnits`].find((each) => isFree(each, dataset) && !taken.has(each));
    if (wordsOf(path).at(-1) !== "cents" || !name) return [];
    taken.add(name);
    const named = currencyIn(path);
    const codes = [...new Set(named ? [named] : money.codes.map((code) => code.toUpperCase()))];
    const [scale = 100, otherScale] = new Set(codes.map(scaleOf));
    const isKnown = !otherScale && (named !== undefined || money.isComplete);
    const [only = "USD", another] = codes;
    return {
      name,
      path,
      scale: isKnown ? scale : undefined,
      currency: !another && CURRENCIES.has(only) ? only : undefined,
    };
  });
}

/** What is worth adding up, as the keys of a metric. An amount in several currencies gets a sum for each. */
export function guessSums(dataset: Dataset, money?: Money): { name: string; keys: Document }[] {
  const sum = (name: string, value: unknown, more?: Document): { name: string; keys: Document } => ({
    name,
    keys: { value: { $sum: value }, ...more },
  });
  const inCents = amountsIn(dataset, money).flatMap(({ name, path, scale }) => {
    if (scale) return sum(name, `$${name}`);
    const { path: field, codes = [] } = money ?? {};
    return (field ? codes.filter((code) => CURRENCIES.has(code.toUpperCase())) : [])
      .slice(0, CURRENCIES_SUMMED)
      .map((code) =>
        sum(
          `${name} ${code}`,
          { $divide: [`$${path}`, scaleOf(code)] },
          { filter: { [field ?? ""]: code }, format: code.toUpperCase() },
        ),
      );
  });
  const plain = numbersIn(dataset).filter(
    (path) => namesLevel(path) || MONEY_WORDS.has(wordsOf(path).findLast((word) => !currencyIn(word)) ?? ""),
  );
  return [...inCents, ...plain.filter((path) => !CENTS.test(path)).map((path) => sum(path, `$${path}`))];
}

function numbersIn(dataset: Dataset): string[] {
  return plainFields(dataset)
    .filter(
      ([, { types }]) => types.some(isNumeric) && types.every((type) => isNumeric(type) || type === "Null"),
    )
    .map(([path]) => path);
}

/** Only the common ones, since ALL, TOP and TRY are currencies too. */
function currencyIn(path: string): string | undefined {
  return wordsOf(path)
    .find((word) => /^(?:usd|eur|gbp|jpy|chf|cad|aud|inr|krw)$/.test(word))
    ?.toUpperCase();
}

function scaleOf(code: string): number {
  if (WITHOUT_CENTS.test(code)) return 1;
  return IN_THOUSANDTHS.test(code) ? 1000 : 100;
}
