import type { Document } from "mongodb";
import { lastNameOf } from "../../base/text.js";
import type { Definitions } from "../../definitions/definitions.js";
import { attributesAskedBy } from "../../definitions/personal.js";
import { weekdayOf } from "../../english/dates.js";
import { singular, wordsOf } from "../../english/names.js";
import { UNITS } from "../../time/units.js";
import { type Literal, literalsOf } from "./literals.js";
import { isClockBound, isStated } from "./sources.js";

const FIRST_PERSON = /\b(?:[Mm](?:e|y|ine|yself)|[Ii])\b(?![./-]\w)/;
/** Here the first person only asks, and is no part of what is asked. */
const ASKING =
  /\b(?:show|tell|give|get|find|send|list|bring|fetch|let|help|remind) me\b|\b(?:can|could|may) I (?:see|get|have|know|ask)\b|\bI(?:['’]d| would)? (?:want|need|like|wonder)\b/gi;
const POINTER =
  /\b(?:(?<newest>latest|newest|most recent)|this|last(?! names?\b)|next|previous|prior(?! to\b)|current|upcoming|today|yesterday|tomorrow)\b(?=(?<after>(?: [\p{L}\d]+){0,2}))/giu;
const TIME_WORDS = new Set<unknown>([...UNITS, "weekday", "period", "season", "fy"]);
const PART_OF_YEAR = /^(?:q[1-4]|h[12]|w\d\d?|fy ?\d+)$/i;
/** These end a field's name without saying what it is of. */
const SUFFIXES = new Set(["id", "name", "number", "no", "code", "key"]);

export function isFirstPerson(question: string): boolean {
  return FIRST_PERSON.test(question.replaceAll(ASKING, ""));
}

/**
 * Whether the queries fail to follow words that point to something else for another asker ("my tickets") or at
 * another time ("the latest version"). The model may have read a fixed value in a schema or a note.
 */
export function pointsTo(
  question: string,
  inputs: Document[],
  definitions: Definitions,
): "personal" | "moving" | undefined {
  const usesMe = (input: Document): boolean => attributesAskedBy(input, definitions).length > 0;
  if (isFirstPerson(question) && !inputs.some(usesMe)) return "personal";
  const pointers = [...question.matchAll(POINTER)];
  if (pointers.length === 0) return undefined;
  const unstated = inputs
    .flatMap(literalsOf)
    .filter((literal) => literal.field && literal.field !== "timezone")
    .filter((literal) => !isClockBound(literal) && !isStated(literal, question));
  const json = JSON.stringify(inputs);
  const isSorted = /"\$?sort(?:By)?"|"\$(?:max|top)"/.test(json);
  const isFixed = pointers.some(({ groups: { newest, after = "" } = {} }) => {
    const nouns = wordsOf(after).map(singular);
    return unstated.some(
      (literal) => standsFor(literal, nouns) || (newest && !isSorted && literal.role === "equality"),
    );
  });
  return isFixed ? "moving" : undefined;
}

/** Whether a value may be what "this" or "the latest" of these nouns was when it was asked. */
function standsFor({ field = "", value, role }: Literal, nouns: string[]): boolean {
  const subject = wordsOf(field).findLast((word) => !SUFFIXES.has(word)) ?? lastNameOf(field);
  if (nouns.includes(singular(subject)) && !TIME_WORDS.has(singular(subject))) return true;
  if (TIME_WORDS.has(subject) || PART_OF_YEAR.test(String(value)) || weekdayOf(String(value))) return true;
  const isOfTime = nouns.length === 0 || nouns.some((noun) => TIME_WORDS.has(noun));
  return !isOfTime && role === "equality" && typeof value === "string" && /\d/.test(value);
}
