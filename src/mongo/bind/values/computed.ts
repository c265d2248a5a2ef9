import type { Document } from "mongodb";
import { isDocument, mapValues } from "../../../base/documents.js";
import { isWithin, pathsInExpression, pathsInFilter, segmentsIn } from "../../../base/paths.js";
import { didYouMean } from "../../../base/suggest.js";
import { quote } from "../../../base/text.js";
import { ToolExecutionError } from "../../../base/tool-error.js";
import { type Computed, rollupKey } from "../../../definitions/computed.js";
import { WholePeriod } from "../../../time/calendar.js";
import type { Dataset } from "../../catalog/dataset.js";
import { fieldAt } from "../../catalog/schema.js";
import { isAttribute } from "../../language/attribute.js";
import { LEADING, partsOf } from "../../language/stages.js";
import { conditionsOf, listOf, LOGIC, prefixesOf } from "../../language/values.js";
import type { Meaning, Feed } from "../../lineage/shape.js";
import { allOf } from "./clauses.js";
import type { Findings } from "./findings.js";
import { joinFor, otherSideOf } from "./joined-fields.js";
import type { Planned } from "./planned.js";

const MAX_INLINED = 200;

/** The filter that `{"$segment": name}` stands for, decoded. */
export function segmentFilter(name: unknown, dataset: Dataset, findings: Findings): Document {
  const segments = dataset.definition.segments;
  const segment = segments.find((other) => other.name === name);
  if (!segment) {
    const names = segments.map((other) => other.name);
    const advice =
      didYouMean(String(name), names) || (names.length > 0 ? ` It has: ${names.join(", ")}.` : "");
    throw new ToolExecutionError(`${dataset.name} has no segment ${quote(String(name))}.${advice}`);
  }
  if (segment.description) findings.explain(segment.name, segment.description);
  return findings.decode(segment.filter) as Document;
}

/** The computed fields that a collection's documents need, each after those that it reads. */
export function computedFieldsOf(feed: Feed, findings: Findings): Planned[] {
  const { dataset } = feed;
  const planned = new Map<string, Planned[]>();
  const plan = (path: string, trail: string[]): void => {
    const computed = dataset.computed.get(path);
    if (!computed || planned.has(path)) return;
    // Expressions have no ring, but one may read the document that it is put in.
    if (trail.includes(path) && trail.every((each) => dataset.computed.get(each)?.kind === "expression"))
      return;
    if (trail.includes(path)) throw restsOnItself(`${dataset.name}.${path}`);
    for (const input of computedAmong(inputsOf(computed, dataset), dataset)) plan(input, [...trail, path]);
    const meaning = meaningFor(path, computed, dataset, findings);
    const adding = (value: unknown): Planned => ({
      stage: { $set: { [path]: value } },
      defines: { path, meaning },
    });
    if (computed.kind === "expression") {
      planned.set(path, [adding(findings.decode(computed.expression))]);
      return;
    }
    const other = findings.datasets.get(otherSideOf(computed));
    if (!other) {
      findings.wantedDatasets.add(otherSideOf(computed));
      return;
    }
    const name = `\n${dataset.name}.${path}\n`;
    if (feed.id.includes(name)) throw restsOnItself(name.trim());
    const { lookup, value } = joinFor(path, computed, meaning?.definition ?? {}, other);
    const written = { $lookup: lookup };
    const stage = findings.decode(written) as Document;
    planned.set(path, [{ stage, defined: { id: feed.id + name, written } }, adding(value)]);
  };
  for (const path of feed.computes) plan(path, []);
  return [...planned.values()].flat();
}

function restsOnItself(name: string): ToolExecutionError {
  return new ToolExecutionError(`${name} is worked out from itself. Change it in the definitions file.`);
}

/** The paths of its own document that a computed field reads. */
function inputsOf(computed: Computed, { visibility }: Dataset): string[] {
  if (computed.kind === "expression") return pathsInExpression(computed.expression);
  if (computed.kind === "inForce") return [computed.key, computed.reference.asOf.at];
  return [rollupKey(computed.rollup, visibility.definitions)];
}

/** Notes what a computed field stands for. An alias has no meaning of its own. */
function meaningFor(
  path: string,
  computed: Computed,
  dataset: Dataset,
  findings: Findings,
): Meaning | undefined {
  const definition = dataset.definition.fields.get(path);
  const name = `${dataset.name}.${path}`;
  const keys = computed.kind === "expression" ? [] : inputsOf(computed, dataset);
  const array = [path, ...keys]
    .flatMap((each) => prefixesOf(each).slice(0, -1))
    .find((prefix) => dataset.schema && fieldAt(dataset.schema, prefix)?.types.includes("Array"));
  if (array)
    throw new ToolExecutionError(
      `${name} is defined inside the array ${quote(array)}, but a computed field has one value for each document. Define it outside the array, with $map or $sum.`,
    );
  if (definition?.description) findings.explain(path, definition.description);
  return definition && { name, definition };
}

function computedAmong(paths: string[], dataset: Dataset): string[] {
  return [...dataset.computed.keys()].filter((path) =>
    paths.some((read) => isWithin(read, path) || isWithin(path, read)),
  );
}

/** A pipeline with its collection's computed fields added as late as can be, so that they cost no index. */
export function withComputedFields(stages: Planned[], feed: Feed, findings: Findings): Planned[] {
  if (feed.computes.size === 0) return stages;
  const isStored = (filter: Document): boolean => !needsComputed(filter, feed.dataset);
  const first = stages.findIndex(({ stage }) => {
    const [name, argument] = partsOf(stage);
    if (name === "$sort") return !isDocument(argument) || !isStored(mapValues(argument, () => 1));
    return !LEADING.has(name) || (name === "$match" && !(isDocument(argument) && isStored(argument)));
  });
  const cut = first < 0 ? stages.length : first;
  const [early, late] = [stages.slice(0, cut), stages.slice(cut)];
  const clauses = isDocument(late[0]?.stage.$match) ? conditionsOf(late[0].stage.$match) : [];
  if (clauses.some(isStored) && late[0]) {
    early.push({ stage: { $match: allOf(clauses.filter(isStored)) } });
    late[0] = { ...late[0], stage: { $match: allOf(clauses.filter((clause) => !isStored(clause))) } };
  }
  return [...early, ...computedFieldsOf(feed, findings), ...late];
}

function needsComputed(filter: Document, dataset: Dataset): boolean {
  return computedIn(filter, dataset).length > 0;
}

/** The computed fields that a filter names, itself or through a segment. */
function computedIn(filter: Document, dataset: Dataset): string[] {
  const names = segmentsIn(filter);
  const segments = dataset.definition.segments.filter(({ name }) => names.includes(name));
  return [
    ...computedAmong(pathsInFilter(filter), dataset),
    ...segments.flatMap((segment) => computedIn(segment.filter, dataset)),
  ];
}

/** Whether a filter rests on a rollup or on a document in force, which only a pipeline can work out. */
export function needsJoin(filter: Document, dataset: Dataset): boolean {
  const reached = new Set(computedIn(filter, dataset));
  for (const path of reached) {
    const computed = dataset.computed.get(path);
    if (computed?.kind !== "expression") return true;
    for (const input of computedAmong(inputsOf(computed, dataset), dataset)) reached.add(input);
  }
  return false;
}

export function cannotJoinHere(): ToolExecutionError {
  return new ToolExecutionError(
    "A rollup or an asOf alias reads another collection, which cannot be done here. Use it in a $match or a $lookup.",
  );
}

/** A decoded filter on stored fields alone, for where no stage can come before it. */
export function withComputedInline(filter: Document, dataset: Dataset, findings: Findings): Document {
  let room = MAX_INLINED;
  const inExpression = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(inExpression);
    if (isDocument(value)) return "$literal" in value ? value : mapValues(value, inExpression);
    const [path = ""] = pathsInExpression(value);
    const field = computedAmong([path], dataset).find((other) => isWithin(path, other));
    if (!field) return value;
    if (room-- === 0) throw new ToolExecutionError(`${quote(field)} rests on too many computed fields.`);
    const computed = dataset.computed.get(field);
    if (computed?.kind !== "expression") throw cannotJoinHere();
    meaningFor(field, computed, dataset, findings);
    const expression = inExpression(findings.decode(computed.expression));
    return path === field
      ? expression
      : { $let: { vars: { field: expression }, in: `$$field${path.slice(field.length)}` } };
  };
  const inFilter = (whole: unknown): unknown => {
    if (!isDocument(whole) || !needsComputed(whole, dataset)) return whole;
    const clauses = Object.entries(whole).map(([key, value]): Document => {
      if (key === "$segment") return inFilter(segmentFilter(value, dataset, findings)) as Document;
      if (key === "$expr") return { $expr: inExpression(value) };
      if (LOGIC.has(key)) return { [key]: listOf(value).map(inFilter) };
      const subject = inExpression(`$${key}`);
      return subject === `$${key}` ? { [key]: value } : { $expr: asExpression(subject, value, key, dataset) };
    });
    return allOf(clauses);
  };
  return inFilter(filter) as Document;
}

/** A filter's condition as an expression. In both, a missing value is null and meets no bound. */
function asExpression(subject: unknown, condition: unknown, path: string, dataset: Dataset): Document {
  const value = { $ifNull: [subject, null] };
  const labels = [...(dataset.definition.fields.get(path)?.values ?? [])];
  const literal = (item: unknown): unknown => {
    if (isAttribute(item)) return item;
    const [code = item] = labels.find(([, label]) => label === item) ?? [];
    return code instanceof WholePeriod ? code : { $literal: code };
  };
  const tests = Object.entries(
    isDocument(condition) && !isAttribute(condition) ? condition : { $eq: condition },
  ).map(([operator, operand]) => {
    if (operator === "$eq" || operator === "$ne") return { [operator]: [value, literal(operand)] };
    if (/^\$[gl]te?$/.test(operator))
      return { $and: [{ $ne: [value, null] }, { [operator]: [subject, literal(operand)] }] };
    if (operator === "$in") return { $in: [value, listOf(operand).map(literal)] };
    if (operator === "$nin") return { $not: [{ $in: [value, listOf(operand).map(literal)] }] };
    if (operator === "$not") return { $not: [asExpression(subject, operand, path, dataset)] };
    throw new ToolExecutionError(
      `${quote(path)} is computed, and cannot take ${quote(operator)} here. Use $expr.`,
    );
  });
  return tests.length === 1 && tests[0] ? tests[0] : { $and: tests };
}
