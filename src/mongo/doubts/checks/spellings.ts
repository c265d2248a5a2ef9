import { BSONRegExp } from "mongodb";
import { quote } from "../../../base/text.js";
import type { Warning } from "../../../results/table.js";
import { isNumeric } from "../../language/values.js";
import { type Account, isGrouping } from "../../lineage/account.js";
import {
  isSame,
  originOf,
  pathTo,
  type Sampled,
  sampled,
  soleStored,
  storedBehind,
} from "../../lineage/origin.js";
import { at, nameOf, type Shape, subjectOf, type TracedStage } from "../../lineage/shape.js";
import { type Evidence, ignoresCase, otherConditions, valuesAt, warnOfEach } from "./check.js";

const TRUE = /^(true|t|yes|y|1|on)$/i;
const FALSE = /^(false|f|no|n|0|off)$/i;
const PLAIN_PATTERN = /^(\^?)([\p{L}\p{N} _-]+)(\$?)$/u;

/** The values that a field is tested against, and the step of the first test. */
interface Sought {
  place: Sampled;
  values: unknown[];
  step: TracedStage;
}

/** A condition that finds one spelling of a value, and misses the others. */
export function spellingsInFilter({ account, request, look }: Evidence): Promise<Warning[]> {
  return warnOfEach([...soughtByField(account)], async ([name, { place, values, step }]) => {
    const isFound = (text: string): boolean =>
      values.some((value) =>
        value instanceof BSONRegExp
          ? matches(value, text)
          : value === text || (ignoresCase(request) && isSameWord(value, text)),
      );
    const sought = (place.field.spellings ?? []).filter((spellings) => spellings.some(isFound));
    let missed = sought.flat().filter((text) => !isFound(text));
    if (missed.length === 0 || flagsOf(place)) return undefined;
    // The other spellings may be only in documents that a default or another condition leaves out.
    const path = pathTo(place, step.input);
    const stages = [
      { $match: { $and: [otherConditions(step, path), { [path ?? ""]: { $in: missed } }] } },
      { $group: { _id: `$${path}` } },
    ];
    const stored = path ? await look(step, stages) : undefined;
    if (stored) missed = missed.filter((text) => valuesAt(stored, "_id").includes(text));
    const spellings = sought.find((some) => some.some((text) => missed.includes(text)));
    if (!spellings) return undefined;
    const others = spellings.filter((text) => missed.includes(text));
    const claim = `${name} also holds ${quote(spellings.find(isFound) ?? "")} as ${others.map(quote).join(" and ")}`;
    return {
      code: "spellings",
      subject: name,
      forModel: `${claim}, which this condition misses. List them all with $in, or add "collation":{"locale":"en","strength":2}.`,
      forReader: `${claim}, which the query took for something else.`,
    };
  });
}

function isSameWord(value: unknown, text: string): boolean {
  return typeof value === "string" && value.toLowerCase() === text.toLowerCase();
}

/** Only plain words are tried, since any other pattern could stall the process. The others are taken to match. */
function matches({ pattern, options }: BSONRegExp, text: string): boolean {
  return !PLAIN_PATTERN.test(pattern) || new RegExp(pattern, options).test(text);
}

/** The values that each stored field is tested to be, or not to be. */
function soughtByField({ conditions }: Account): Map<string, Sought> {
  const sought = new Map<string, Sought>();
  for (const { subject, operator, literal, step } of conditions) {
    const place = operator === "$eq" || operator === "$regex" ? sampled(subject) : undefined;
    if (!place) continue;
    const entry = sought.get(nameOf(place)) ?? { place, values: [], step };
    sought.set(nameOf(place), entry);
    entry.values.push(literal.value);
  }
  return sought;
}

/** The stored fields whose distinct values are told apart: as the key of a group, or as members of a set. */
function keysIn({ groupings, operations }: Account): { place: Sampled; step: TracedStage }[] {
  const keys: { shape: Shape; step: TracedStage }[] = [
    ...groupings.flatMap(({ parts, step }) =>
      step.name.startsWith("$bucket") ? [] : [...parts.values()].map((shape) => ({ shape, step })),
    ),
    ...operations.flatMap(({ operator, operands: [shape = []], step }) =>
      operator === "$addToSet" ? { shape, step } : [],
    ),
  ];
  return keys.flatMap(({ shape, step }) => {
    // A constant that stands in for a missing value changes none of the others.
    const place = sampled([soleStored(shape) ?? []].flat());
    // Beside an id, a name only labels its group.
    const isLabel =
      isGrouping(step) &&
      keys.some(
        (other) =>
          other.step === step &&
          sampled(other.shape)?.path === "_id" &&
          sampled(other.shape)?.feed === place?.feed,
      );
    return place && !isLabel ? { place, step } : [];
  });
}

export function spellingsInGroup({ account, request, look, rows, prepared }: Evidence): Promise<Warning[]> {
  const keys = keysIn(account).filter(({ place }) => place.field.types.includes("String") && !flagsOf(place));
  return warnOfEach(ignoresCase(request) ? [] : keys, async ({ place, step }) => {
    const { spellings = [] } = place.field;
    // The rows can show spellings that are too rare for the sample.
    const column = place.dataset.isWhole ? undefined : pathTo(place, prepared.shape);
    let twins = column ? firstTwins(valuesAt(rows, column)) : undefined;
    if (!twins && spellings.length > 0) {
      const path = pathTo(place, step.input);
      const stages = [
        { $match: { [path ?? ""]: { $in: spellings.flat() } } },
        { $group: { _id: `$${path}` } },
      ];
      const found = path ? await look(step, stages) : undefined;
      twins = found ? firstTwins(valuesAt(found, "_id")) : spellings[0];
    }
    return twins && countedApart(nameOf(place), twins);
  });
}

/** A key that was tidied only in part, as by `$toLower` without `$trim`, and whose rows still show one value twice. */
export function spellingsInRows({ account, prepared, rows }: Evidence): Warning[] {
  return account.groupings
    .flatMap(({ parts }) => [...parts.values()])
    .flatMap((key) => {
      const [value] = key;
      const isTidied = /^\$(toLower|toUpper|[lr]?trim)$/.test(originOf(key)?.operator ?? "");
      const column = value && isTidied ? pathTo(value, prepared.shape) : undefined;
      const twins = column && firstTwins(valuesAt(rows, column));
      return twins ? countedApart(subjectOf(storedBehind(key)), twins) : [];
    });
}

function countedApart(subject: string, twins: string[]): Warning {
  const claim = `${subject} holds one value in several spellings, such as ${twins.slice(0, 2).map(quote).join(" and ")}, which are counted apart.`;
  return {
    code: "spellings",
    subject,
    forModel: `${claim} Group by $toLower of its $trim, or add "collation":{"locale":"en","strength":2}.`,
    forReader: claim,
  };
}

function firstTwins(values: unknown[]): string[] | undefined {
  const seen = new Map<string, string>();
  for (const text of values.filter((value) => typeof value === "string")) {
    const folded = text.trim().toLowerCase().normalize();
    const other = seen.get(folded) ?? text;
    if (other !== text) return [other, text];
    seen.set(folded, text);
  }
  return undefined;
}

/** The ways in which a field that holds only yes and no spells each, if it has more than one. */
function flagsOf({
  field: { types, values, numbers, codes },
}: Sampled): [no: unknown[], yes: unknown[]] | undefined {
  const isFlag = (text: string): boolean => TRUE.test(text.trim()) || FALSE.test(text.trim());
  const texts = values.filter((text) => text.trim());
  if (!texts.every(isFlag) || (numbers && (numbers.least !== 1 || numbers.greatest !== 1))) return undefined;
  const spelt = (truth: boolean): unknown[] => [
    ...(types.includes("Boolean") ? [truth] : []),
    ...texts.filter((text) => TRUE.test(text.trim()) === truth),
    ...(types.some(isNumeric) && (truth ? numbers : (codes?.includes(0) ?? true)) ? [Number(truth)] : []),
  ];
  const flags: [unknown[], unknown[]] = [spelt(false), spelt(true)];
  // Digits as text beside numbers are a mix of types, and are searched in both.
  const isDigits = !types.includes("Boolean") && texts.every((text) => /^\d$/.test(text));
  return flags.some(({ length }) => length > 1) && !isDigits ? flags : undefined;
}

/** A yes or no that is stored as true, "yes" and 1, in a condition or a group. */
export function flagSpellings({ account }: Evidence): Warning[] {
  const warning = (place: Sampled, spellings: unknown[]): Warning => {
    const claim = `${nameOf(place)} stores the same answer as ${spellings.map((value) => JSON.stringify(value)).join(", ")}`;
    return {
      code: "spellings",
      subject: nameOf(place),
      forModel: `${claim}, and the query does not treat them alike. Test for all of them with $in.`,
      forReader: `${claim}, and the query does not treat them alike.`,
    };
  };
  const filters = [...soughtByField(account).values()].flatMap(({ place, values }) => {
    // The binder searches for true and "true" alike, and for 1 and "1".
    const isFound = (stored: unknown): boolean =>
      values.some((value) =>
        value instanceof BSONRegExp
          ? typeof stored === "string" && matches(value, stored)
          : String(value) === String(stored),
      );
    const partly = flagsOf(place)?.find((spellings) => spellings.some(isFound) && !spellings.every(isFound));
    return partly ? warning(place, partly) : [];
  });
  const tested = account.operations.flatMap(({ operator, written, step }) => {
    const test: unknown =
      operator === "$cond"
        ? Array.isArray(written)
          ? written[0]
          : (written as { if?: unknown }).if
        : undefined;
    const place =
      typeof test === "string" && /^\$[^$]/.test(test) ? sampled(at(step.input, test.slice(1))) : undefined;
    const [no = []] = (place && flagsOf(place)) ?? [];
    // Any text is true to $cond, "no" included.
    return place && no.some((value) => typeof value === "string") ? warning(place, no) : [];
  });
  const grouped = keysIn(account).flatMap(({ place }) => {
    const spellings = flagsOf(place)?.findLast(({ length }) => length > 1);
    const isNarrowed = account.conditions.some(({ subject }) =>
      subject.some((other) => isSame(other, place)),
    );
    return spellings && !isNarrowed ? warning(place, spellings) : [];
  });
  return [...filters, ...tested, ...grouped];
}
