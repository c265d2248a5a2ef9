import { isUtf8 } from "node:buffer";
import { readFileSync, statSync } from "node:fs";
import type { z } from "zod";
import { present } from "../base/documents.js";
import { MangoError, messageOf } from "../base/errors.js";
import type { Definitions, FieldDefinition, NamedFilter } from "./definitions.js";
import { referencesTo } from "./field-mistakes.js";
import { mistakesIn } from "./mistakes.js";
import { type DefinitionsFile, fileSchema, type Mistake, WEEKDAYS, type WrittenField } from "./schema.js";
import { metricOf } from "./written-metric.js";
import { YamlText } from "./yaml-text.js";

const MAX_BYTES = 2 * 1024 * 1024;

/** Throws a `MangoError` that names the file, the line and the likely fix. */
export function readDefinitions(path: string): Definitions {
  return parseFile(readDefinitionsText(path), path);
}

/** As `parseDefinitions`, but an empty file is taken for an accident, since it would drop every default. */
export function parseFile(text: string, name: string): Definitions {
  if (text.split(/[\r\n]/).some((line) => !/^(?:#|---$|$)/.test(line.trim())))
    return parseDefinitions(text, name);
  throw new MangoError(
    `${name} is empty, which would drop every default. To have no definitions, write {} in it.`,
  );
}

export function readDefinitionsText(path: string): string {
  let bytes: Buffer | undefined;
  try {
    if (statSync(path).size <= MAX_BYTES) bytes = readFileSync(path);
  } catch (error) {
    throw new MangoError(`Cannot read the definitions file ${path}: ${messageOf(error)}`);
  }
  if (!bytes) throw tooLarge(path);
  if (!isUtf8(bytes) || bytes.includes(0))
    throw new MangoError(`${path} is not UTF-8 text. Save it as UTF-8.`);
  return bytes.toString();
}

/** `name` is what errors call the text. */
export function parseDefinitions(text: string, name = "mango.yml"): Definitions {
  if (Buffer.byteLength(text) > MAX_BYTES) throw tooLarge(name);
  const yaml = new YamlText(text, name);
  const parsed = fileSchema.safeParse(yaml.value ?? {});
  if (!parsed.success) throw yaml.errorFor(likeliestCause(parsed.error.issues));
  const [mistake] = mistakesIn(parsed.data);
  if (mistake) throw yaml.errorFor(mistake);
  return definitionsOf(parsed.data);
}

function tooLarge(name: string): MangoError {
  return new MangoError(
    `${name} is over the limit of 2 MB. Keep long lists of values in a collection instead.`,
  );
}

/** A misspelt key comes first, since it is why the right one is missing. */
function likeliestCause(issues: z.core.$ZodIssue[]): Mistake {
  const all = issues.flatMap((issue) => [
    issue,
    ...(issue.code === "invalid_union" ? issue.errors.flat() : []).map((inner) => ({
      ...inner,
      path: [...issue.path, ...inner.path],
    })),
  ]);
  const unknown = all.find((issue) => issue.code === "unrecognized_keys");
  const { path = [], message = "" } = unknown ?? all[0] ?? {};
  return { at: [...path.map(String), ...(unknown?.keys.slice(0, 1) ?? [])], message };
}

function definitionsOf(file: DefinitionsFile): Definitions {
  const { calendar, rules, scorecard, confirmed, collections, metrics } = file;
  return {
    calendar: {
      yearStarts: calendar?.yearStarts ?? 1,
      weekStarts: WEEKDAYS.indexOf(calendar?.weekStarts ?? "monday") + 1,
    },
    rules: rules ?? [],
    scorecard: scorecard ?? [],
    confirmed: confirmed ?? [],
    collections: mapOf(collections, (collection, name) =>
      present({
        description: collection?.description ?? undefined,
        synonyms: collection?.synonyms ?? undefined,
        label: collection?.label,
        link: collection?.link,
        defaults: [...mapOf(collection?.defaults, filterOf).values()],
        segments: [...mapOf(collection?.segments, filterOf).values()],
        fields: mapOf(collection?.fields, (field) =>
          fieldOf(field ?? {}, (from) => referencesTo(name, from, file)[0] ?? ""),
        ),
      }),
    ),
    metrics: mapOf(metrics, metricOf),
  };
}

function filterOf(written: { description?: string | null; filter: object }, name: string): NamedFilter {
  return present({ name, description: written.description ?? undefined, filter: written.filter });
}

function fieldOf(
  { references, as, inherit = false, values, description, synonyms, rollup, ...rest }: WrittenField,
  referenceIn: (collection: string) => string,
): FieldDefinition {
  const target = typeof references === "string" ? { collection: references } : references;
  return present({
    ...rest,
    description: description ?? undefined,
    synonyms: synonyms ?? undefined,
    rollup:
      rollup &&
      present({ ...rollup, via: rollup.via ?? referenceIn(rollup.from), filter: rollup.filter ?? undefined }),
    values: values ? mapOf(values, String) : undefined,
    reference: target && present({ field: "_id", ...target, as, inherit }),
  });
}

function mapOf<From, To>(
  record: Record<string, From> | null | undefined,
  convert: (value: From, name: string) => To,
): Map<string, To> {
  return new Map(Object.entries(record ?? {}).map(([name, value]) => [name, convert(value, name)]));
}
