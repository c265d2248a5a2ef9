import type { Document } from "mongodb";
import { narrowlyMissed } from "../../../base/narrow-miss.js";
import { inAnyCase } from "../../../base/operators.js";
import { didYouMean, nearest, pathVariants } from "../../../base/suggest.js";
import { quote } from "../../../base/text.js";
import type { Warning } from "../../../results/table.js";
import { MAX_PROBES } from "../../driver/probe.js";
import type { Account } from "../../lineage/account.js";
import { isSame, type Sampled, sampled, soleStored } from "../../lineage/origin.js";
import { nameOf, pathsOf } from "../../lineage/shape.js";
import { type Evidence, ignoresCase, valuesAt, warnOfEach } from "./check.js";

export function absentFields(evidence: Evidence): Warning[] {
  const gaps = evidence.prepared.gaps.filter(
    ({ path, isCertain }) => isCertain || !isProvenByRows(path, evidence),
  );
  return gaps.slice(0, MAX_PROBES).map(({ path, within, places: [place], isCertain }) => {
    const paths = pathsOf(within);
    const advice = didYouMean(path, paths, pathVariants);
    if (!place) {
      const there = paths.filter((other) => !other.includes(".")).slice(0, 20);
      return {
        code: "dropped-field",
        subject: path,
        forModel: `An earlier stage left no field ${quote(path)}.${advice || ` There are only: ${there.join(", ")}.`}`,
        forReader: `The query uses ${quote(path)} after leaving it out, so that step does not work.`,
      };
    }
    const { name, schema } = place.dataset;
    if (isCertain && schema?.children.size === 0) {
      const sentence = `${name} has no documents.`;
      return { code: "no-documents", subject: name, forModel: sentence, forReader: sentence };
    }
    if (place.dataset.fields.some(([other]) => other === place.path)) {
      const sentence = `${nameOf(place)} has a key with a dot in its name, which a path cannot reach.`;
      const forModel = `${sentence} Read it with $getField, in $expr.`;
      return { code: "absent-field", subject: nameOf(place), forModel, forReader: sentence };
    }
    const sentence = `No ${isCertain ? "" : "sampled "}document of ${name} has the field ${quote(place.path)}.`;
    return { code: "absent-field", subject: nameOf(place), forModel: sentence + advice, forReader: sentence };
  });
}

/** A field that is too rare for the sample exists after all if a filter that needs it has found something. */
function isProvenByRows(path: string, { account, isBlank }: Evidence): boolean {
  const { main, conditions } = account;
  if (isBlank || main.some(({ name }) => name === "$unionWith")) return false;
  return conditions.some(
    ({ subject, isNegated, literal, step }) =>
      !isNegated &&
      literal.value !== null &&
      main.includes(step) &&
      path in (step.written?.$match ?? {}) &&
      soleStored(subject)?.path === path,
  );
}

/** Text that a stored field is expected to equal, and that no document has. */
export function absentValues(evidence: Evidence): Promise<Warning[]> {
  const { account, prepared, isBlank, request } = evidence;
  const sought = ignoresCase(request) && !isBlank ? [] : prepared.findings.sought.filter(({ text }) => text);
  const asked = new Set(sought.map(({ text }) => text));
  const doubted = sought.filter(({ place, text }) => {
    const { field } = place;
    if (field.values.includes(text)) return false;
    if (isOneOfCases(place, text, account) && !narrowlyMissed(text, field.values)) return false;
    // A query that also asks for the stored spelling was only being careful.
    const near = field.values.some((value) => asked.has(value)) ? nearest(text, field.values) : [];
    if (near.length > 0 && near.every((value) => asked.has(value))) return false;
    return (
      isBlank || field.isCategory || field.values.some((value) => value.toLowerCase() === text.toLowerCase())
    );
  });
  return warnOfEach(doubted.slice(0, MAX_PROBES), ({ place, text }) => absentValue(evidence, place, text));
}

/** A `$switch`, or a computed field, may provide for values that the data does not have yet. */
function isOneOfCases(place: Sampled, text: string, { conditions }: Account): boolean {
  const tests = conditions.filter(({ subject }) => subject.some((other) => isSame(other, place)));
  return tests
    .filter(({ literal }) => String(literal.value) === text)
    .every(({ step, isInExpression }) => {
      const hasOthers = tests.filter((other) => other.step === step).length > 1;
      return isInExpression && step.name !== "$match" && (hasOthers || !step.written);
    });
}

async function absentValue({ reader }: Evidence, place: Sampled, text: string): Promise<Warning | undefined> {
  const { dataset, path, field } = place;
  const projection = { [path]: 1, _id: path === "_id" ? 1 : 0 };
  const find = (condition: unknown): Promise<Document[] | undefined> =>
    reader.probe(dataset.name, { filter: { [path]: condition }, projection, limit: 1 });
  const exact = await find(text);
  if (exact?.length) return undefined;

  let near = nearest(text, field.values);
  if (!near.some((value) => value.toLowerCase() === text.toLowerCase())) {
    const rows = await find(inAnyCase(text.trim()));
    // Only what is at the path itself: these rows are not masked.
    const stored = nearest(
      text,
      valuesAt(rows, path).filter((value) => typeof value === "string"),
    );
    if (stored.length > 0) near = stored;
  }
  const spellings = near.map(quote).join(" or ");
  let advice = spellings && ` Did you mean ${spellings}?`;
  if (/^\/.+\/[a-z]*$/.test(text)) advice = " For a pattern, use $regex.";
  if (!advice && field.isCategory) advice = ` Its values include ${field.values.map(quote).join(", ")}.`;
  if (!advice && !exact) return undefined;
  const claim = `No ${exact ? "" : "sampled "}document has ${quote(text)} in ${nameOf(place)}`;
  return {
    code: spellings ? "misspelt-value" : "absent-value",
    subject: `${nameOf(place)} ${text}`,
    forModel: `${claim}.${advice}`,
    forReader: spellings ? `${claim}, but some have ${spellings}.` : `${claim}.`,
  };
}

/** Worth saying only of a result that is empty. */
export function datesOutsideSample({ account }: Evidence): Warning[] {
  return account.conditions.flatMap(({ subject, operator, literal: { value, end = value } }) => {
    const place = sampled(subject);
    const { dates } = place?.field ?? {};
    if (!place || !dates || !(value instanceof Date)) return [];
    const isAfter = !operator.startsWith("$lt") && value > dates.last;
    const isBefore = !operator.startsWith("$gt") && (end as Date) < dates.first;
    if (!isAfter && !isBefore) return [];
    const [from, to] = [dates.first, dates.last].map((date) => date.toISOString().slice(0, 10));
    const sentence = `In a sample, ${nameOf(place)} runs only from ${from} to ${to}.`;
    return { code: "outside-dates", subject: nameOf(place), forModel: sentence, forReader: sentence };
  });
}
