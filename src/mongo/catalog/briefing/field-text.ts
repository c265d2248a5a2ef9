import { clip } from "../../../base/text.js";
import type { FieldDefinition, Reference, Rollup } from "../../../definitions/definitions.js";
import type { Dataset } from "../dataset.js";
import { codesOf, isFlag, unixUnit } from "../hints.js";
import type { References } from "../references/references.js";
import type { Field } from "../schema.js";
import { visibleLabel } from "../visible-definition.js";

const STORED = {
  unix_seconds: "Unix seconds: use as a date",
  unix_ms: "Unix ms: use as a date",
  utc_day: "a day, in no zone",
};
const LIKELY = { unix_seconds: "likely Unix seconds", unix_ms: "likely Unix ms" };
const CONVERSION = { ObjectId: "$toObjectId", String: "$toString" };
const MAX_DESCRIPTION = 400;

/** A path that the sample has, or the definitions file, or both. */
export interface Entry {
  path: string;
  field?: Field;
  defined?: FieldDefinition;
}

export function entriesOf({ fields, definition }: Dataset): Entry[] {
  const sampled = new Set(fields.map(([path]) => path));
  return [
    ...fields.map(([path, field]) => ({ path, field, defined: definition.fields.get(path) })),
    ...[...definition.fields].flatMap(([path, defined]) => (sampled.has(path) ? [] : [{ path, defined }])),
  ];
}

export function targetOf(
  dataset: Dataset,
  { path, field, defined }: Entry,
  references: References,
): string | undefined {
  return defined?.reference?.collection ?? (field && references.targetOf(dataset.name, path, field));
}

/** What a field refers to or holds. The file's word outranks a guess. `room` is for a list of stored values. */
export function detailOf(dataset: Dataset, entry: Entry, references: References, room: number): string {
  const { path, field, defined = {} } = entry;
  const { reference, values, stored, expression, rollup, sameAs, currency, format } = defined;
  const target = targetOf(dataset, entry, references);
  const convertTo = references.matchOf(dataset.name, path)?.convertTo;
  const facts = [
    expression !== undefined && `= ${clip(JSON.stringify(expression), 200)}`,
    rollup && rollupText(rollup),
    target &&
      `→${nameText(target)}${reference && reference.field !== "_id" ? `.${nameText(reference.field)}` : ""}`,
    convertTo && `(join by ${CONVERSION[convertTo]})`,
    reference?.inherit && "(left out with it)",
    reference?.asOf && inForceText(reference),
    reference && labelText(reference, dataset),
    values && labelsText(values, field, Math.max(room * 2, 300)),
    stored && (typeof stored === "object" ? `a date as text, ${stored.text}` : STORED[stored]),
  ].filter(Boolean);
  if (facts.length === 0 && field) facts.push(sampledText(field, path, room));
  const flag = field && isFlag(field, path) && !isTested(path, dataset) && "(flag)";
  const notes = [
    path === dataset.definition.label && "(what people call one)",
    sameAs && `(the same dimension as ${nameText(`${sameAs.collection}.${sameAs.field}`)})`,
    currency && `(always in ${currency})`,
  ];
  return [...facts, format, ...notes, flag].filter(Boolean).join(" ");
}

function rollupText({ from, filter, value }: Rollup): string {
  const where = filter ? ` matching ${clip(JSON.stringify(filter), 200)}` : "";
  return `= ${clip(JSON.stringify(value), 200)} over its ${nameText(from)}${where}`;
}

function inForceText({ as, asOf }: Reference): string {
  const alias = as ? `; read its fields as ${nameText(as)}.<field>, with no join` : "";
  return `(the one in force at ${nameText(asOf?.at ?? "")}${alias})`;
}

function labelText({ collection, field }: Reference, { visibility }: Dataset): string | undefined {
  const label = visibleLabel(collection, visibility);
  return label && label !== field ? `(a filter also takes its ${nameText(label)})` : undefined;
}

function isTested(path: string, { definition }: Dataset): boolean {
  return definition.defaults.some(
    ({ filter, isHidden }) => !isHidden && JSON.stringify(filter).includes(path),
  );
}

function labelsText(labels: Map<string, string>, field: Field | undefined, room: number): string {
  const stored = [...(field?.codes ?? []).map(String), ...(field?.isCategory ? field.values : [])];
  return listText(
    [
      ...[...labels].map(([code, label]) => `${valueText(code)}:${valueText(label)}`),
      ...stored
        .filter((code) => !labels.has(code))
        .map(valueText)
        .sort(),
    ],
    room,
  );
}

function sampledText(field: Field, path: string, room: number): string {
  const { values, isCategory, dateText, isNumberText, isHexId, dates } = field;
  const unit = unixUnit(field, path);
  if (unit) return LIKELY[unit];
  if (dates && room > 0)
    return [...new Set([dates.first, dates.last].map((date) => date.getUTCFullYear()))].join("-");
  if (dateText) return `like ${dateText.replaceAll(/\d/g, "9")}`;
  if (isHexId) return "of ObjectIds";
  if (isCategory && room > 0) return listText(values.toSorted().map(valueText), room);
  const codes = codesOf(field, path);
  if (codes && room > 0) return `${listText(codes.map(String), room)} (codes?)`;
  return isNumberText ? "of digits" : "";
}

function listText(items: string[], room: number): string {
  let length = 0;
  const kept = items.filter((item) => (length += item.length + 1) <= room);
  return `= ${[...kept, ...(kept.length < items.length ? ["…"] : [])].join("|")}`;
}

function valueText(value: string): string {
  return /^[\p{L}\p{N}_][\p{L}\p{N}_ .&/+'-]*(?<! )$/u.test(value) ? value : JSON.stringify(value);
}

export function typeText(types: string[]): string {
  const plain = types.filter((type) => type !== "Array" && type !== "Null").join("|");
  return types.includes("Array") ? `[${plain}]` : plain || "Null";
}

/** For a path that the sample lacks, or that the file computes. */
export function definedType({ field, defined }: Entry): string | undefined {
  if (defined?.expression !== undefined || defined?.rollup) return "computed";
  return field ? undefined : "unsampled";
}

/** A name is data too, and must not pass for a line of the prompt. */
export function nameText(name: string): string {
  return /^[^\s\p{C}"#]{1,200}$/u.test(name) ? name : JSON.stringify(name.slice(0, 200)).toWellFormed();
}

/** The end of a line, or nothing. */
export function describedAs(description: string | undefined): string {
  return description ? ` — ${clip(description.replaceAll(/\s+/g, " ").trim(), MAX_DESCRIPTION)}` : "";
}
