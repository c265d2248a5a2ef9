import type { Document } from "mongodb";
import { escapeRegex } from "../../base/text.js";
import { NUMBER, numberOf, numbersIn } from "../../english/numbers.js";
import { phrasesIn } from "../../english/words.js";
import { termsOf } from "../../search/terms.js";
import type { TeamCalendar } from "../../time/units.js";
import { type Path, replacedAt } from "./literals.js";
import { daysOf, periodOf, wholePeriodsIn } from "./periods.js";
import { isAmong, type Pattern, type Slot, textOf, type Use } from "./slots.js";
import { isSameField } from "./sources.js";

const MAX_LIMIT = 10_000;
/** A part of a date that comes round again, or a format with no year in it. */
const CYCLIC =
  /"\$(?:month|week|isoWeek|dayOf(?:Month|Year)|dateToParts|substr\w*)"|"format":"(?![^"]*%[YG])/;

/** What a question puts in one slot. */
export interface Filling {
  slot: Slot;
  /** As the asker wrote it. */
  typed: string;
  value: string | number;
}

/** What a question changes in a pattern. Undefined if it differs elsewhere, or could be read in two ways. */
export function fillingsFor(pattern: Pattern, asked: string): Filling[] | undefined {
  // Most patterns fail this quick test, and building a template is slow.
  const words = asked.toLowerCase();
  if (!fixedPartsOf(pattern).every((part) => words.includes(part.toLowerCase()))) return undefined;
  const hasPeriod = pattern.slots.some(({ kind }) => kind === "period");
  const periods = hasPeriod ? wholePeriodsIn(asked, pattern.team).map((each) => textOf(asked, each)) : [];
  const [shortest, longest] = ["?", ""].map((laziness) =>
    templateOf(pattern, laziness, periods).exec(asked)?.slice(1),
  );
  if (!shortest || shortest.join("\n") !== longest?.join("\n")) return undefined;
  const fillings = pattern.slots
    .map((slot, index) => {
      const typed = shortest[index] ?? "";
      const period = (text: string): string => periodOf(text, pattern.team)?.name ?? "";
      return { slot, typed, value: { value: String, number: numberOf, period }[slot.kind](typed) };
    })
    .filter(({ slot, value }) => String(value).toLowerCase() !== String(slot.value).toLowerCase());
  return fillings.length > 0 && fillings.every((each) => fits(each, fillings, pattern))
    ? fillings
    : undefined;
}

/** The words before, between and after the slots. */
function fixedPartsOf({ wording, slots }: Pattern): string[] {
  return [...slots, undefined].map((slot, index) => wording.slice(slots[index - 1]?.end ?? 0, slot?.start));
}

function templateOf(pattern: Pattern, laziness: string, periods: string[]): RegExp {
  const period = periods.flatMap((text) => [text, text.replace(/^the /i, "")].map(escapeRegex)).join("|");
  const shapes = { value: `\\S{1,100}(?: \\S{1,100}){0,7}${laziness}`, number: NUMBER, period };
  const groups = pattern.slots.map(({ kind }) => `(${shapes[kind]})`);
  const parts = fixedPartsOf(pattern).map((part, index) => escapeRegex(part) + (groups[index] ?? ""));
  return new RegExp(`^${parts.join("")}$`, "iu");
}

function fits(filling: Filling, all: Filling[], pattern: Pattern): boolean {
  const { slot, typed, value } = filling;
  const [{ role, field }] = slot.uses as [Use];
  // Grouped by `$month`, a period longer than the approved year would add two Januaries together.
  const isCyclic = pattern.inputs.some((input) => CYCLIC.test(JSON.stringify(input)));
  if (slot.kind !== "value" && hasDerivedNumber(slot, pattern)) return false;
  if (slot.kind === "period") {
    const [before, now] = [slot.value, value].map((period) => periodOf(period, pattern.team));
    return now !== undefined && (!isCyclic || (now.unit === before?.unit && now.count === before.count));
  }
  if (role === "span" && isCyclic) return false;

  // The other conditions on the same field, each with its value before and after.
  const neighbours = pattern.literals
    .filter(
      (other) =>
        !slot.uses.includes(other) && (isSameField(other.field, field) || (!field && other.role === role)),
    )
    .map((other) => [other.value, all.find((each) => each.slot.uses.includes(other))?.value ?? other.value]);
  if (typeof value === "string") {
    const collides = neighbours.some(([, now]) => String(now).toLowerCase() === value.toLowerCase());
    return !collides && !isAmong(typed, pattern.names);
  }
  // An account with no orders has no group to be counted in.
  if (value === 0) return false;
  const old = Number(slot.value);
  if (role === "limit" || role === "span") return Number.isInteger(value) && value >= 1 && value <= MAX_LIMIT;
  const isYear = (number: number): boolean => /^(?:19|20)\d\d$/.test(String(number));
  const meansYear = isYear(old) && (old % 100 !== 0 || /year/i.test(field ?? "year"));
  const keepsOrder = neighbours.every(
    ([before, now]) => Math.sign(old - Number(before)) === Math.sign(value - Number(now)),
  );
  return keepsOrder && (!meansYear || (isYear(value) && !typed.includes(",")));
}

/** Whether another number may have been worked out from a slot, as a divisor of 30 is from "last month". */
function hasDerivedNumber(slot: Slot, { wording, literals }: Pattern): boolean {
  const own = numbersIn(textOf(wording, slot)).map(({ value }) => value);
  const isLength =
    slot.kind === "period" || slot.uses.some(({ role }) => role === "span" || role === "limit");
  return literals.some((other) => {
    if (typeof other.value !== "number" || slot.uses.includes(other) || other.role === "span") return false;
    const isFactor =
      other.at.some((key) => key === "$divide" || key === "$multiply") && other.value % 100 !== 0;
    return isLength && (isFactor || own.includes(other.value));
  });
}

/** A pattern's inputs with new values, and with titles that follow them. */
export function filled(pattern: Pattern, fillings: Filling[], asked: string): Document[] {
  const edits = fillings.flatMap(({ slot, value }) =>
    slot.uses.map((use) => ({
      call: use.call,
      ...(slot.kind === "period" ? periodEdit(use, String(value), pattern.team) : { at: use.at, value }),
    })),
  );
  return pattern.inputs.map((input, call) => {
    const edited = edits
      .filter((edit) => edit.call === call)
      .reduce((each, { at, value }) => replacedAt(each, at, value), input);
    const title: unknown = input.show?.title;
    return typeof title === "string"
      ? replacedAt(edited, ["show", "title"], titleFor(title, pattern, fillings, asked))
      : edited;
  });
}

/** A fixed bound keeps the form that was approved, zone included. */
function periodEdit(
  { at, role, value, operator, condition = at }: Use,
  period: string,
  team: TeamCalendar,
): { at: Path; value: unknown } {
  if (role === "period") return { at, value: period };
  const days = daysOf(periodOf(period, team));
  if (!days || role === "moment") return { at: condition, value: { $period: period } };
  const day = operator === "$gte" ? days.first : operator === "$lt" ? days.dayAfter : days.last;
  return { at, value: day + String(value).slice(day.length) };
}

function titleFor(title: string, { wording, names }: Pattern, fillings: Filling[], asked: string): string {
  const found = fillings
    .flatMap(({ slot, typed, value }) =>
      phrasesIn(title, textOf(wording, slot)).map((mention) => ({
        ...mention,
        value: slot.kind === "value" ? value : typed,
      })),
    )
    .sort((a, b) => a.start - b.start);
  const rewritten = (text: (value: string | number) => string): string =>
    found.reduceRight(
      (each, { start, end, value }) => each.slice(0, start) + text(value) + each.slice(end),
      title,
    );
  // Any other word, such as "Norwegian", may describe the old value. The question is then the safe title.
  const changed = new Set(fillings.flatMap(({ slot }) => termsOf(textOf(wording, slot))));
  const known = new Set([...termsOf(wording).filter((term) => !changed.has(term)), ...names]);
  const isSafe = termsOf(rewritten(() => " ")).every((term) => known.has(term) || term.startsWith("#"));
  return isSafe ? rewritten(String) : asked;
}
