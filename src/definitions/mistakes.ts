import { pathsInExpression, pathsInFilter, segmentsIn } from "../base/paths.js";
import { quote } from "../base/text.js";
import { fieldMistakes, referredBy } from "./field-mistakes.js";
import { metricsMistakes } from "./metric-mistakes.js";
import { filterMistakes } from "./query-mistakes.js";
import { type Link, ringIn } from "./rings.js";
import type { DefinitionsFile, Mistake, WrittenCollection } from "./schema.js";

/** What the file's shape cannot show: names that clash or lead nowhere, rings, and operators. */
export function* mistakesIn(file: DefinitionsFile): Generator<Mistake> {
  const owners = new Map<string, string>();
  const inherits = new Map<string, Link[]>();
  for (const [name, collection] of Object.entries(file.collections ?? {})) {
    if (!collection) continue;
    const at = ["collections", name];
    yield* collectionMistakes(collection, name, file);
    for (const key of Object.keys(collection.defaults ?? {})) {
      const owner = owners.get(key);
      if (owner !== undefined) {
        const message = `${owner} also has a default named ${quote(key)}. Rename one, since ignore_defaults goes by name.`;
        yield { at: [...at, "defaults", key], message };
      }
      owners.set(key, name);
    }
    inherits.set(
      name,
      Object.entries(collection.fields ?? {}).flatMap(([path, field]) => {
        const to = referredBy(field);
        return to && field?.inherit ? [{ to, at: [...at, "fields", path, "inherit"] }] : [];
      }),
    );
  }
  yield* ringIn(inherits, "references that inherit", "Remove inherit from one of them.");

  yield* ringIn(computedLinks(file), "computed fields", "Change one so that it reads only stored fields.");

  yield* metricsMistakes(file);
}

/** What each computed field reads, across collections: a rollup reads the one that it is from. */
function computedLinks({ collections }: DefinitionsFile): Map<string, Link[]> {
  const links = new Map<string, Link[]>();
  for (const [name, collection] of Object.entries(collections ?? {})) {
    for (const [path, field] of Object.entries(collection?.fields ?? {})) {
      const { expression, rollup } = field ?? {};
      if (!expression && !rollup) continue;
      const reads = [
        ...pathsInExpression(rollup?.value ?? expression),
        ...pathsInFilter(rollup?.filter ?? {}),
      ];
      const at = ["collections", name, "fields", path, rollup ? "rollup" : "expression"];
      const prefixes = reads.flatMap((read) =>
        read.split(".").map((_name, last, names) => names.slice(0, last + 1).join(".")),
      );
      links.set(
        `${name}.${path}`,
        prefixes.map((read) => ({ to: `${rollup?.from ?? name}.${read}`, at })),
      );
    }
  }
  return links;
}

function* collectionMistakes(
  collection: WrittenCollection,
  owner: string,
  file: DefinitionsFile,
): Generator<Mistake> {
  const at = ["collections", owner];
  for (const kind of ["defaults", "segments"] as const) {
    for (const [name, { filter }] of Object.entries(collection[kind] ?? {})) {
      yield* filterMistakes(filter, collection, [...at, kind, name, "filter"]);
    }
  }
  const segments = Object.entries(collection.segments ?? {}).map(([name, { filter }]): [string, Link[]] => [
    name,
    segmentsIn(filter).map((to) => ({ to, at: [...at, "segments", name] })),
  ]);
  yield* ringIn(new Map(segments), "segments", "Write one of the filters out.");

  const aliases = new Set<string>();
  for (const [path, field] of Object.entries(collection.fields ?? {})) {
    if (!field) continue;
    const here = [...at, "fields", path];
    if (/(^|\.)(\$|\.|$)/.test(path)) yield { at: here, message: "Must be a field's path with no $." };
    yield* fieldMistakes(field, owner, file, here);
    if (field.as && aliases.has(field.as)) {
      yield { at: [...here, "as"], message: `Two references are called ${quote(field.as)}. Rename one.` };
    }
    if (field.as) aliases.add(field.as);
  }
}
