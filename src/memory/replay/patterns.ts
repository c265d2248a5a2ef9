import type { Document } from "mongodb";
import { plainWording } from "../../english/wording.js";
import type { TeamCalendar } from "../../time/units.js";
import { type Example, inputOf, type Lesson, queryKey, type SavedCall } from "../entry.js";
import { holdOn, sentencesAbout } from "../holds.js";
import type { Fit, Inspector } from "../inspector.js";
import { filled, type Filling, fillingsFor } from "../query/fill.js";
import { type Pattern, patternOf, readsAsValue, restsOn, type Slot, textOf } from "../query/slots.js";
import { type ValueSource, sourcesIn } from "../query/sources.js";
import type { Recall } from "../recall.js";
import type { Sought } from "../sought.js";
import { checkBefore } from "./check.js";
import { keepsLeftovers } from "./leftovers.js";

/** Of several examples that give the same queries, only a few are tried: each try costs queries. */
const TRIED = 3;

const patterns = new WeakMap<Lesson, { team: TeamCalendar; pattern: Pattern | undefined }>();

/** A verified example, filled in for another question. */
export interface PatternMatch {
  example: Example;
  /** How the example's own queries fit today. */
  fit: Fit;
  lesson: Lesson;
  fillings: Filling[];
  /** Whether it picks documents by a value that only a note or a definition accounts for. */
  borrows: boolean;
}

/** An example whose words differ from a question only in its slots. */
interface Variant {
  example: Example;
  pattern: Pattern;
  typed: Filling[];
  /** A key that is equal for two variants which give the same queries. */
  shape: string;
}

/** The notes, rules and definitions that may account for a lesson's values. */
export async function sourcesFor(
  lesson: Lesson,
  recall: Recall,
  inspector: Inspector,
): Promise<ValueSource[]> {
  const { notes, rules } = await sentencesAbout(lesson, recall, inspector);
  return [...notes, ...rules, ...sourcesIn(inspector.database.definitions, lesson.question)];
}

/** The words of a lesson's question that can vary. */
export async function varyingWords(
  lesson: Lesson,
  { sought }: Fit,
  recall: Recall,
  inspector: Inspector,
): Promise<string[]> {
  const pattern = patternIn(lesson, inspector);
  if (!pattern || !restsOn(pattern, await sourcesFor(lesson, recall, inspector))) return [];
  return pattern.slots
    .filter((slot) => slot.kind !== "value" || placeOf(slot, sought))
    .map((slot) => textOf(pattern.wording, slot));
}

/** The verified pattern that answers a question. Undefined in any doubt, such as two that differ. */
export async function matchPattern(
  question: string,
  recall: Recall,
  inspector: Inspector,
): Promise<PatternMatch | undefined> {
  if (recall.correctionsOf(question).length > 0) return undefined;
  const asked = plainWording(question);
  const variants: Variant[] = [];
  for (const example of recall.nearest(question)) {
    const pattern = patternIn(example, inspector);
    const typed = pattern && fillingsFor(pattern, asked);
    if (typed)
      variants.push({ example, pattern, typed, shape: shapeOf(example, filled(pattern, typed, asked)) });
  }
  const chosen = variants.filter(({ example }) => !example.obstacle && recall.isChosen(example));
  const [first] = chosen;
  // What is wrong with a query for Norway is wrong with the same query for Chile.
  const isDoubted = variants.some(
    ({ example, shape }) => shape === first?.shape && recall.obstacleTo(example),
  );
  if (isDoubted || chosen.some(({ shape }) => shape !== first?.shape)) return undefined;
  for (const variant of chosen.slice(0, TRIED)) {
    const match = await fillIn(variant, question, recall, inspector);
    if (match) return match;
  }
  return undefined;
}

function callsWith({ calls }: Example, inputs: Document[]): SavedCall[] {
  return calls.map(({ tool }, index) => ({ tool, input: JSON.stringify(inputs[index]) }));
}

/** Ignores case, since the values are still as the asker typed them. */
function shapeOf(example: Example, inputs: Document[]): string {
  return queryKey({
    calls: callsWith(example, inputs).map(({ tool, input }) => ({ tool, input: input.toLowerCase() })),
  });
}

/** Kept, since every new question is held against its nearest examples. */
function patternIn(lesson: Lesson, { database }: Inspector): Pattern | undefined {
  const team = database.definitions.calendar;
  if (patterns.get(lesson)?.team !== team) {
    const pattern = patternOf(
      plainWording(lesson.question),
      lesson.calls.map(inputOf),
      database.timeZone,
      team,
    );
    patterns.set(lesson, { team, pattern });
  }
  return patterns.get(lesson)?.pattern;
}

async function fillIn(
  { example, pattern, typed }: Variant,
  question: string,
  recall: Recall,
  inspector: Inspector,
): Promise<PatternMatch | undefined> {
  if (!restsOn(pattern, await sourcesFor(example, recall, inspector))) return undefined;
  const checked = await checkBefore(example, recall, inspector);
  if (!checked.fit) return undefined;

  const spelt = await Promise.all(typed.map((filling) => asStored(filling, pattern, checked.fit, inspector)));
  const fillings = spelt.filter((filling) => filling !== undefined);
  if (fillings.length < typed.length) return undefined;
  const calls = callsWith(example, filled(pattern, fillings, plainWording(question)));
  const lesson = {
    scope: recall.scope.write,
    question,
    earlier: [],
    calls,
    reads: example.reads,
    rows: example.rows,
    learnedAt: new Date(),
  };
  const borrows = pattern.unstated.some(({ role }) => role === "equality");
  const isSound = (await recall.permits(lesson, true)) && !(await holdOn(example, recall, inspector, lesson));
  return isSound
    ? {
        example,
        fit: checked.fit,
        lesson: { ...lesson, calls: inspector.callsOf(lesson) },
        fillings,
        borrows,
      }
    : undefined;
}

async function asStored(
  filling: Filling,
  pattern: Pattern,
  fit: Fit,
  inspector: Inspector,
): Promise<Filling | undefined> {
  const { slot, typed } = filling;
  if (slot.kind !== "value") return filling;
  const place = placeOf(slot, fit.sought);
  const value = place && (await inspector.probes.spellingAt(place, typed));
  if (!value || !readsAsValue(typed, value)) return undefined;
  return (await keepsLeftovers(pattern, place, [String(slot.value), value], fit, inspector))
    ? undefined
    : { ...filling, value };
}

/** Where a slot's value is stored, if that is one place. */
function placeOf({ value }: Slot, sought: Sought[]): Sought | undefined {
  const [place, ...others] = sought.filter(({ text, condition }) => text === value || condition === value);
  return others.every(({ collection, path }) => collection === place?.collection && path === place.path)
    ? place
    : undefined;
}
