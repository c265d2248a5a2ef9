import type { Document } from "mongodb";
import { isToolError } from "../tools/tool.js";
import { bindQuery } from "./bind/query.js";
import { endOf } from "./catalog/sample.js";
import { fieldAt, inferSchema } from "./catalog/schema.js";
import { unlessRefused } from "./failure.js";
import { guard } from "./guard.js";
import { HiddenError } from "./policy.js";
import { type Asking, withPath } from "./prepare.js";
import type { PathRead } from "./query.js";
import { parseRequest, toJson } from "./request.js";
import { Source } from "./source.js";
import { Calendar } from "./time.js";
import { entriesWithin } from "./values.js";
import { ruleNames } from "./visibility.js";

const FRESH_DOCUMENTS = 100;
const LIMITS = { maxTimeMS: 1000 };

/** Whether a saved tool input touches nothing hidden. It goes by names alone, and samples nothing. */
export async function permits(input: unknown, { catalog, policy, timeZone, now }: Asking): Promise<boolean> {
  const listing = await catalog.listing();
  const sourceOf = (name: string): Source => {
    const rules = ruleNames(name, listing, policy);
    if (!rules) throw new HiddenError("A collection is hidden.");
    return new Source(name, undefined, policy, rules);
  };
  try {
    const request = parseRequest(input);
    bindQuery(
      request,
      new Map(guard(request).map((name) => [name, sourceOf(name)])),
      new Calendar(timeZone, now),
    );
    return true;
  } catch (error) {
    if (!isToolError(error)) throw error;
    if (error instanceof HiddenError) return false;
  }

  // It is not a query that would run, so any word in it could be a collection or a field.
  try {
    const entries = [...entriesWithin(toJson(input))];
    const texts = entries.flatMap(([, value]) => (typeof value === "string" ? [value] : []));
    const sources = texts
      .map(sourceOf)
      .filter(({ name }) => listing.has(name) || name === (input as Document).collection);
    const paths = [...entries.map(([key]) => key), ...texts.map((text) => text.replace(/^\$/, ""))].filter(
      Boolean,
    );
    return !sources.some((source) => paths.some((path) => source.hides(path)));
  } catch (error) {
    if (!isToolError(error)) throw error;
    return false;
  }
}

/** Looks at the data as it is now: the oldest and newest documents, where a migration shows first. */
export async function changedSince(
  reads: PathRead[],
  { catalog, policy }: Asking,
): Promise<string | undefined> {
  const listing = await catalog.listing();
  for (const collection of new Set(reads.map((read) => read.collection))) {
    const own = reads.filter((read) => read.collection === collection);
    const rules = ruleNames(collection, listing, policy);
    if (!rules) return "it reads a collection that is not available";
    const source = new Source(collection, undefined, policy, rules);
    if (own.some(({ path }) => source.hides(path))) return "it reads a field that is not available";

    const projection = Object.fromEntries(own.map(({ path }) => [path.split(".")[0] ?? path, 1]));
    const { reader } = catalog;
    const isIndexed = (listing.get(collection)?.type ?? "collection") === "collection";
    const ends = isIndexed
      ? [
          endOf(reader, collection, 1, FRESH_DOCUMENTS, projection),
          endOf(reader, collection, -1, FRESH_DOCUMENTS, projection),
        ]
      : [
          unlessRefused(reader.find(collection, { projection, limit: FRESH_DOCUMENTS }, LIMITS)).then(
            (found) => found?.rows ?? [],
          ),
        ];
    const documents = (await Promise.all(ends)).flat();
    const schema = inferSchema(documents);

    for (const { path, types } of own) {
      let now = fieldAt(schema, path)?.types;
      let witnesses = documents;
      if (!now) {
        const [found] = (await withPath(catalog, collection, path, LIMITS)) ?? [];
        witnesses = found
          ? (
              await reader.find(
                collection,
                { filter: { [path]: { $exists: true } }, projection, limit: 1 },
                LIMITS,
              )
            ).rows
          : [];
        now = found && (fieldAt(inferSchema(witnesses), path)?.types ?? types);
      }
      const isNew = (type: string): boolean => type !== "Null" && !types.map(kindOf).includes(kindOf(type));
      if (now && !now.some(isNew)) continue;
      // The model gets the question next, and needs the schema as it is now.
      const odd = witnesses.filter((document) => fieldAt(inferSchema([document]), path)?.types.some(isNew));
      await catalog.learn(
        collection,
        odd.slice(0, 3).map(({ _id }) => _id as unknown),
      );
      const name = `${collection}.${path}`;
      return now
        ? `${name} was ${types.join(" or ")} and is now ${now.join(" or ")}`
        : `${name} no longer exists`;
    }
  }
  return undefined;
}

function kindOf(type: string): string {
  return type === "Long" ? "Number" : type;
}
