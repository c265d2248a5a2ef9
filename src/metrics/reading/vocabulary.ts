import { isOneSlip } from "../../base/narrow-miss.js";
import { lastNameOf } from "../../base/text.js";
import type { Definitions } from "../../definitions/definitions.js";
import type { Metric } from "../../definitions/metric.js";
import { wordsOf } from "../../english/names.js";
import { nameKey, spellingKey, stemOf } from "../../english/tokens.js";
import type { VisibleReader } from "../../mongo/catalog/visible-reader.js";
import type { Database } from "../../mongo/database.js";
import type { Hide } from "../../tools/context.js";
import { offeredMetrics, VisibleMetrics } from "../offered.js";
import { deedsOf, type Figure, figuresOf, givenNamesOf, impliedNamesOf, stallsOf } from "./figures.js";
import { type Scope, scopeOf } from "./scope.js";

/** In a shorter name, one slip too often makes another word, as "players" is beside "payers". */
const LEAST_LETTERS_FOR_A_SLIP = 7;

/** By a policy's list of collections, which is a new one whenever what it shows may have changed. */
const vocabularies = new WeakMap<string[], Vocabulary>();

export async function vocabularyOf(database: Database, hide?: Hide): Promise<Vocabulary> {
  const { definitions } = database;
  const reader = database.reader(hide);
  const collections = await reader.names();
  const known = vocabularies.get(collections);
  if (known?.definitions === definitions) return known;
  const vocabulary = new Vocabulary(definitions, reader, await offeredMetrics(database, hide), collections);
  vocabularies.set(collections, vocabulary);
  return vocabulary;
}

/** The words of the definitions that one policy shows. */
export class Vocabulary {
  /** By their names in `query_metrics`. */
  readonly figures = new Map<string, Figure>();
  /** By `nameKey`. */
  readonly names = new Map<string, Figure[]>();
  readonly deeds = new Map<string, Figure[]>();
  readonly #longWords = new Set<string>();
  readonly #collectionWords: Set<string>;
  readonly #scopes = new Map<string, Scope>();

  constructor(
    readonly definitions: Definitions,
    readonly reader: VisibleReader,
    readonly metrics: Metric[],
    collections: string[],
  ) {
    const all = metrics.flatMap((metric) => figuresOf(metric, definitions));
    for (const figure of all) this.figures.set(figure.name, figure);
    const wholes = all.filter(({ name, metric }) => name === metric.name);
    addBelow(this.names, wholes, ({ metric }) => givenNamesOf(metric));
    addBelow(this.names, all, (figure) => impliedNamesOf(figure, definitions.metrics));
    const stalls = new Map(all.flatMap((figure) => stallsOf(figure, definitions.metrics)));
    addBelow(this.deeds, [...all, ...stalls.keys()], (figure) => stalls.get(figure) ?? deedsOf(figure));
    for (const name of metrics.flatMap((metric) => [...givenNamesOf(metric), ...metric.dimensions])) {
      for (const word of wordsOf(name))
        if (word.length >= LEAST_LETTERS_FOR_A_SLIP) this.#longWords.add(word);
    }
    this.#collectionWords = new Set(collections.map((name) => spellingKey(lastNameOf(name))));
  }

  async scopeOf({ metric }: Figure): Promise<Scope> {
    const { definitions, reader } = this;
    const scope =
      this.#scopes.get(metric.name) ??
      (await scopeOf(metric, definitions, new VisibleMetrics(reader, definitions)));
    this.#scopes.set(metric.name, scope);
    return scope;
  }

  /** The stem of the one long word of a name that this is a slip for, if there is just one. */
  meantBy(word: string): string | undefined {
    // "Contacts" is no slip for "contracts" where there are contacts, and "invoiced" none for "invoices".
    if (this.#collectionWords.has(word) || word.endsWith("ed")) return undefined;
    const near = [...this.#longWords].filter((known) => known[0] === word[0] && isOneSlip(word, known));
    const [meant, another] = new Set(near.map(stemOf));
    return another ? undefined : meant;
  }
}

/** Adds the names that the index does not have yet. One that fits several figures keeps them all. */
function addBelow(
  index: Map<string, Figure[]>,
  figures: Figure[],
  namesOf: (figure: Figure) => string[],
): void {
  const taken = new Set(index.keys());
  for (const figure of figures) {
    for (const key of new Set(namesOf(figure).map(nameKey))) {
      if (!taken.has(key)) index.set(key, [...(index.get(key) ?? []), figure]);
    }
  }
}
