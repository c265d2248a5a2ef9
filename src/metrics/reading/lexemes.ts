import type { DateTime } from "luxon";
import { isToolError } from "../../base/tool-error.js";
import { monthOf } from "../../english/dates.js";
import { wordsOf } from "../../english/names.js";
import { countOf } from "../../english/numbers.js";
import { stemOf, type Token, tokenize, withoutPossessives } from "../../english/tokens.js";
import type { Mention } from "../../english/words.js";
import type { Running } from "../../mongo/run/run.js";
import type { ChartSpec } from "../../results/table.js";
import { type Period, periodsIn } from "../../time/period.js";
import { type Unit, UNITS } from "../../time/units.js";
import type { Choice } from "./draft.js";
import { type Figure, givenNamesOf, isBuiltOn } from "./figures.js";
import { mayMeanMore, type Role, ROLES } from "./phrases.js";
import type { Facet, Scope } from "./scope.js";
import { sampledValues, storedValues } from "./values.js";
import type { Vocabulary } from "./vocabulary.js";

const LONGEST_PHRASE = 7;
/** A question with more unknown words than this is not about a few stored values. */
const MOST_UNKNOWN = 6;
const AFTER_A_SINGULAR = new Set<Lexeme["kind"]>(["tally", "trend", "split", "target", "unit", "chart"]);

/** What each kind of phrase stands for, besides those that only have a role. */
export interface Meanings extends Record<Role, true> {
  figure: Figure;
  /** "churned", for those behind a figure. */
  deed: Figure;
  dimension: Facet;
  choice: Choice;
  /** The `nameKey` of some documents. */
  noun: string;
  dateVerb: string;
  period: Period;
  /** "previous month", which after "versus" counts back from the other period. */
  unitBefore: Unit;
  /** "same month last year". */
  unitLastYear: Unit;
  /** "month over month". */
  unitOnUnit: Unit;
  unit: Unit;
  /** "monthly". */
  grain: Unit;
  count: number;
  chart: ChartSpec["kind"];
}

/** One thing that the tokens from `from` up to `to` may mean. */
export type Lexeme = { [Kind in keyof Meanings]: { kind: Kind; meaning: Meanings[Kind] } }[keyof Meanings] &
  Span;

interface Span {
  from: number;
  to: number;
}

/** A run of tokens with its keys. */
interface Phrase extends Span {
  spelling: string;
  name: string;
}

export interface Lexed {
  /** In tokens. */
  length: number;
  lexemes: Lexeme[];
  /** Of the figures that it names or follows up on. */
  scopes: Map<Figure, Scope>;
  /** The runs of words that mean nothing here, as they were typed. */
  unknown: string[];
}

const OF_TIME = new Map<string, Pick<Lexeme, "kind" | "meaning">>();
for (const unit of UNITS.filter((each) => each !== "minute")) {
  const forms = {
    unit: [unit, `${unit}s`],
    grain: [
      unit === "day" ? "daily" : `${unit}ly`,
      `${unit} by ${unit}`,
      ...(unit === "year" ? ["annual", "annually"] : []),
    ],
    unitBefore: [`previous ${unit}`, `prior ${unit}`, `${unit} before`],
    unitLastYear: [`same ${unit} last year`, `same ${unit} a year ago`],
    unitOnUnit: [
      `${unit} over ${unit}`,
      `${unit} on ${unit}`,
      ...(/^[wmqy]/.test(unit) ? [`${unit[0]}o${unit[0]}`] : []),
    ],
  };
  for (const [kind, phrases] of Object.entries(forms))
    for (const phrase of phrases) OF_TIME.set(phrase, { kind: kind as keyof typeof forms, meaning: unit });
}
const CHART = /^(?:as )?(?:a )?(bar|line|pie) (?:chart|graph)$|^as (?:a )?(bar|line|pie)s?$/;

/** Every meaning of every stretch of a question. `inherited` are the figures of the answer that it may follow up on. */
export async function lex(
  text: string,
  vocabulary: Vocabulary,
  inherited: Figure[],
  now: DateTime,
  running: Running,
): Promise<Lexed> {
  const tokens = tokenize(text);
  const phrases = phrasesOf(tokens);
  const lexemes = [
    ...englishIn(phrases),
    ...periodsAmong(text, tokens, now, vocabulary),
    ...figuresIn(phrases, vocabulary, inherited),
  ];
  const scopes = new Map<Figure, Scope>();
  const addScopes = async (): Promise<void> => {
    const named = lexemes.flatMap(({ kind, meaning }) =>
      kind === "figure" || kind === "deed" ? [meaning] : [],
    );
    const hasTarget = lexemes.some(({ kind }) => kind === "target");
    for (const figure of [...named, ...inherited, ...(hasTarget ? targetedIn(vocabulary) : [])])
      scopes.set(figure, await vocabulary.scopeOf(figure));
  };
  const unknownIn = (found: Lexeme[]): number[] =>
    [...tokens.keys()].filter((at) => !found.some(({ from, to }) => from <= at && at < to));

  await addScopes();
  const unknown = unknownIn([...lexemes, ...facetsIn(phrases, scopes)]);
  const [slip] = unknown.flatMap((at) => {
    const meant = vocabulary.meantBy(tokens[at]?.value ?? "");
    return meant ? [{ at, meant }] : [];
  });
  const mended = slip ? phrasesOf(tokens, slip) : [];
  lexemes.push(...figuresIn(mended, vocabulary, inherited));
  await addScopes();
  lexemes.push(...facetsIn([...phrases, ...mended], scopes));
  if (unknown.length <= MOST_UNKNOWN) {
    const sought = phrases.filter(({ from, to }) => unknown.some((at) => from <= at && at < to));
    lexemes.push(...(await valuesIn(phrases, sought, tokens, scopes, running)));
  }

  const runs: Span[] = [];
  for (const at of unknownIn(lexemes)) {
    const last = runs.at(-1);
    if (last?.to === at) last.to++;
    else runs.push({ from: at, to: at + 1 });
  }
  // Beside another period, "the previous month" counts back from that one.
  const hasAnchor = inherited.length > 0 || lexemes.filter(({ kind }) => kind === "period").length > 1;
  const isMisleading = (lexeme: Lexeme, other: Lexeme): boolean =>
    outranks(other, lexeme, vocabulary) ||
    isRecordNumber(lexeme, other, tokens) ||
    (hasAnchor && lexeme.kind === "period" && other.kind === "unitBefore" && other.to === lexeme.to);
  return {
    length: tokens.length,
    lexemes: lexemes.filter(
      (lexeme) =>
        !isOneRecord(lexeme, lexemes, tokens) && !lexemes.some((other) => isMisleading(lexeme, other)),
    ),
    scopes,
    unknown: runs.map(({ from, to }) => text.slice(tokens[from]?.start, tokens[to - 1]?.end)),
  };
}

/** What "are we on track?" asks about. */
export function targetedIn({ metrics, figures }: Vocabulary): Figure[] {
  return metrics.flatMap(({ name, target }) => (target && figures.get(name)) || []);
}

/** With a `slip`, only those that hold it, and with the word that was meant in their names. */
function phrasesOf(tokens: Token[], slip?: { at: number; meant: string }): Phrase[] {
  const stems = tokens.map(({ value }, at) => (at === slip?.at ? slip.meant : stemOf(value)));
  const phrases: Phrase[] = [];
  for (const from of tokens.keys()) {
    for (let to = from + 1; to <= Math.min(tokens.length, from + LONGEST_PHRASE); to++) {
      const words = tokens.slice(from, to).map(({ value }) => value);
      const endsInComma = to > from + 1 && (words[0] === "," || words.at(-1) === ",");
      if (endsInComma || (slip && (slip.at < from || slip.at >= to))) continue;
      phrases.push({ from, to, spelling: words.join(" "), name: stems.slice(from, to).join(" ") });
    }
  }
  return phrases;
}

function englishIn(phrases: Phrase[]): Lexeme[] {
  return phrases.flatMap(({ from, to, spelling }) => {
    const [, named, chart = named] = CHART.exec(spelling) ?? [];
    const count = countOf(spelling);
    return [
      ...(ROLES.get(spelling) ?? []).map((kind) => ({ kind, meaning: true })),
      OF_TIME.get(spelling),
      count && { kind: "count", meaning: count },
      chart && { kind: "chart", meaning: chart },
    ].flatMap((found) => (found ? [{ ...found, from, to } as Lexeme] : []));
  });
}

function periodsAmong(text: string, tokens: Token[], now: DateTime, { definitions }: Vocabulary): Lexeme[] {
  // "Nov 25" may be a day, or a month of 2025.
  const isTwofold = ({ start, end }: Mention<Period>): boolean => {
    const [, month = "", number] = /^(\w+) (\d\d)$/.exec(text.slice(start, end)) ?? [];
    return monthOf(month) !== undefined && [0, 1].includes((now.year % 100) - Number(number));
  };
  return periodsIn(withoutPossessives(text), now, definitions.calendar)
    .filter((each) => !isTwofold(each))
    .map(({ start, end, value }) => ({
      kind: "period",
      meaning: value,
      from: tokens.findIndex((token) => token.start >= start),
      to: tokens.findLastIndex((token) => token.end <= end) + 1,
    }));
}

function figuresIn(phrases: Phrase[], { names, deeds }: Vocabulary, inherited: Figure[]): Lexeme[] {
  // "Who churned?" is about the answer before it if that has such a part, and else about a whole metric.
  const likeliest = (all: Figure[] = []): Figure[] =>
    [
      all.filter(({ metric }) => inherited.some((figure) => figure.metric === metric)),
      all.filter(({ name, metric }) => name === metric.name),
    ].find((some) => some.length > 0) ?? all;
  return phrases.flatMap(({ from, to, name }) => [
    ...(names.get(name) ?? []).map((meaning): Lexeme => ({ kind: "figure", meaning, from, to })),
    ...likeliest(deeds.get(name)).map((meaning): Lexeme => ({ kind: "deed", meaning, from, to })),
  ]);
}

function facetsOf(scopes: Map<Figure, Scope>): Facet[] {
  const all = [...scopes.values()].flatMap(({ facets }) => facets);
  return [...new Map(all.map((facet) => [facet.id + facet.path, facet])).values()];
}

function facetsIn(phrases: Phrase[], scopes: Map<Figure, Scope>): Lexeme[] {
  const facets = facetsOf(scopes);
  const nouns = new Set([...facets, ...scopes.values()].flatMap((each) => each.nouns));
  const verbs = new Set([...scopes.values()].flatMap(({ dateVerbs }) => dateVerbs));
  return phrases.flatMap(({ from, to, name, spelling }) => {
    const named = facets.filter(({ names, isMine }) => !isMine && names.includes(name));
    const found = named.map((facet): Lexeme =>
      facet.kind === "dimension"
        ? { kind: "dimension", meaning: facet, from, to }
        : { kind: "choice", meaning: { facet, values: [] }, from, to },
    );
    if (nouns.has(name)) found.push({ kind: "noun", meaning: name, from, to });
    if (verbs.has(spelling)) found.push({ kind: "dateVerb", meaning: spelling, from, to });
    return found;
  });
}

/** Queries only for a question with unknown words, or with one that the sample shows to be a value too. */
async function valuesIn(
  phrases: Phrase[],
  sought: Phrase[],
  tokens: Token[],
  scopes: Map<Figure, Scope>,
  running: Running,
): Promise<Lexeme[]> {
  const keyOf = ({ spelling }: Phrase): string => spelling.replaceAll(" ,", "");
  const isShouted = !tokens.some(({ typed }) => /\p{Ll}/u.test(typed));
  const asksForAmounts = [...scopes.keys()].some(({ isCount }) => !isCount);
  const dimensions = facetsOf(scopes).filter(({ kind }) => kind === "dimension");
  const found = dimensions.map(async (facet) => {
    const sample = await sampledValues(facet, running.reader);
    const wanted = [
      ...new Set([...sought, ...phrases.filter((phrase) => sample.has(keyOf(phrase)))].map(keyOf)),
    ];
    if (wanted.length === 0) return [];
    const values = await storedValues(facet, wanted, running).catch((error: unknown) => {
      // Records that are too many to search must not keep a region from being read.
      if (!facet.isRecord || !isToolError(error)) throw error;
      return undefined;
    });
    return phrases.flatMap((phrase): Lexeme[] => {
      const { from, to, spelling, name } = phrase;
      const rivals = values?.get(keyOf(phrase)) ?? (facet.isRecord ? [] : (values?.get(name) ?? []));
      const isPlainWord = mayMeanMore(spelling);
      return rivals.flatMap(({ spellings, namesDate }) => {
        // "in" is never India, and "IN" is.
        const isCode = /^[A-Z]{1,3}$/.test(tokens[from]?.typed ?? "") && to === from + 1 && !isShouted;
        if (isPlainWord && spelling.length <= 2 && !isCode) return [];
        const isWord = namesDate || (isPlainWord && !isCode);
        const mayConvert = asksForAmounts && wordsOf(facet.place.path).includes("currency");
        const doubt = rivals.length > 1 ? "twins" : isWord ? "word" : mayConvert ? "currency" : undefined;
        return [{ kind: "choice", meaning: { facet, values: spellings, doubt }, from, to }];
      });
    });
  });
  return (await Promise.all(found)).flat();
}

/** "The order from yesterday" is one order. In "the order count", the singular only says what is counted. */
function isOneRecord({ kind, meaning, from, to }: Lexeme, all: Lexeme[], tokens: Token[]): boolean {
  if (kind !== "figure" || !tokens.slice(0, from).some(({ value }) => value === "the")) return false;
  const word = tokens[to - 1]?.value ?? "";
  const endings = givenNamesOf(meaning.metric).map((name) => wordsOf(name).at(-1) ?? "");
  const isSingular = !endings.includes(word) && endings.some((ending) => stemOf(ending) === word);
  return isSingular && !all.some((next) => next.from === to && AFTER_A_SINGULAR.has(next.kind));
}

/** "Order 2025" is one order, and "orders 2025" a year's. */
function isRecordNumber(year: Lexeme, noun: Lexeme, tokens: Token[]): boolean {
  const [word = "", number = ""] = [noun.to - 1, year.from].map((at) => tokens[at]?.value);
  const follows = year.kind === "period" && noun.kind === "noun" && noun.to === year.from;
  return follows && stemOf(word) === word && /^\d{4}$/.test(number);
}

/**
 * The team's name for a metric is not taken apart: "open tickets" is that metric, and not the tickets that are open.
 * But "orders today" stays open to doubt, unless the metric of that name is built on `orders`.
 */
function outranks(name: Lexeme, part: Lexeme, { definitions }: Vocabulary): boolean {
  const isInside = name.from <= part.from && part.to <= name.to && part.to - part.from < name.to - name.from;
  if (name.kind !== "figure" || !isInside || part.kind === "period" || part.kind === "grain") return false;
  return part.kind !== "figure" || isBuiltOn(name.meaning, part.meaning, definitions.metrics);
}
