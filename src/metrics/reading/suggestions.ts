import { nearest } from "../../base/suggest.js";
import { capitalised } from "../../base/text.js";
import { inWords } from "../../english/names.js";
import { type Figure, givenNamesOf } from "./figures.js";
import type { Lexeme } from "./lexemes.js";
import { type Asking, type Miss, type Reading, readQuestion } from "./read.js";
import { type Vocabulary, vocabularyOf } from "./vocabulary.js";

const SUGGESTED = 3;
const FOLLOW_UPS = 4;

/** A few questions that are answered with no model, for people to try. */
export async function sampleQuestions(asking: Asking): Promise<string[]> {
  if (asking.database.definitions.metrics.size === 0) return [];
  const vocabulary = await vocabularyOf(asking.database, asking.hide);
  return questionsOn(wholesOf(vocabulary), [], vocabulary, asking);
}

/** The questions that would be read, and are nearest to one that was not. */
export async function nearestQuestions({ unknown, lexed }: Miss, asking: Asking): Promise<string[]> {
  if (!lexed) return sampleQuestions(asking);
  const vocabulary = await vocabularyOf(asking.database, asking.hide);
  const wholes = wholesOf(vocabulary);
  const namesOf = (name: string): string[] => {
    const metric = vocabulary.figures.get(name)?.metric;
    return metric ? givenNamesOf(metric) : [name];
  };
  const resembling = unknown
    .flatMap((words) => words.split(" "))
    .flatMap((word) =>
      nearest(
        word,
        wholes.map(({ name }) => name),
        namesOf,
      ),
    )
    .flatMap((name) => vocabulary.figures.get(name) ?? []);
  const figures = [...new Set([...lexed.scopes.keys(), ...resembling])];
  return questionsOn(figures.length > 0 ? figures : wholes, lexed.lexemes, vocabulary, asking);
}

function wholesOf({ metrics, figures }: Vocabulary): Figure[] {
  return metrics.flatMap(({ name }) => figures.get(name) ?? []);
}

/** Takes the figures in turn, each in another shape, and keeps the period and the breakdown that were said. */
async function questionsOn(
  figures: Figure[],
  said: Lexeme[],
  vocabulary: Vocabulary,
  asking: Asking,
): Promise<string[]> {
  const period = said.find((lexeme) => lexeme.kind === "period")?.meaning.name;
  const split = said.find((lexeme) => lexeme.kind === "dimension")?.meaning.words;
  const isNamed = said.some(({ kind }) => kind === "figure" || kind === "period");
  const shapes = await Promise.all(
    figures.slice(0, SUGGESTED).map(async (figure, at) => {
      const name = capitalised(inWords(figure.name));
      const { facets } = await vocabulary.scopeOf(figure);
      const by = split ?? facets.find(({ kind }) => kind === "dimension")?.words;
      const when = figure.isDated ? ` ${period ?? "last month"}` : "";
      const [plain, broken, series] = [
        name + when,
        by && `${name} by ${by}${when}`,
        figure.isDated && `${name} by month`,
      ];
      if (isNamed && !split) return [plain, broken, series];
      return at % 2 === 0 || split ? [broken, plain, series] : [series, plain, broken];
    }),
  );
  const inTurn = [0, 1, 2].flatMap((round) => shapes.map((questions) => questions.filter(Boolean)[round]));
  return thoseRead(inTurn, { ...asking, earlier: undefined }, SUGGESTED);
}

/** What people are likeliest to ask after this answer, as they would type it. */
export async function likelyFollowUps(
  { calls: [earlier, another], request }: Reading,
  asking: Asking,
): Promise<string[]> {
  const [figure] = request?.figures ?? [];
  if (!request || !figure || another) return [];
  const { by, choices, period, grain, compare, aim } = request;
  const { facets } = await (await vocabularyOf(asking.database, asking.hide)).scopeOf(figure);
  const used = [...by, ...choices.map(({ facet }) => facet)].map(({ id }) => id);
  const [split, secondSplit] = facets
    .filter(({ kind, id }) => kind === "dimension" && !used.includes(id))
    // Of many small groups, those with the highest rate say little.
    .filter(({ isRecord }) => !isRecord || (figure.isTotal && !grain))
    .map(({ words, isRecord }) => (isRecord ? `Top 10 by ${words}` : `By ${words}`));
  const isPlain = !aim && !figure.hasParts;
  const { metric } = figure;
  const drillIns =
    metric.kind === "funnel"
      ? metric.steps.slice(0, -1).map((step) => `Who stalled at ${inWords(step)}?`)
      : metric.kind === "movements"
        ? ["Who churned?", "Who upgraded?"]
        : [];
  const candidates = [
    ...(figure.hasParts ? drillIns : []),
    split,
    isPlain && !grain && period && "Why?",
    !grain && aim !== "behind" && "By month",
    isPlain && "Who is behind this?",
    isPlain && compare !== "year" && (period ?? grain) && "Vs last year",
    secondSplit,
  ];
  return thoseRead(candidates, { ...asking, earlier }, FOLLOW_UPS);
}

async function thoseRead(
  questions: (string | false | undefined)[],
  asking: Asking,
  most: number,
): Promise<string[]> {
  const read: string[] = [];
  for (const question of new Set(questions)) {
    if (question && read.length < most && (await readQuestion(question, asking)).calls) read.push(question);
  }
  return read;
}
