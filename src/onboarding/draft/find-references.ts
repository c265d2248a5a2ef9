import type { Reference } from "../../definitions/definitions.js";
import { singular, wordsOf } from "../../english/names.js";
import type { Dataset } from "../../mongo/catalog/dataset.js";
import {
  bestMatches,
  type Candidate,
  type KeyField,
  sampleKeys,
} from "../../mongo/catalog/references/key-matches.js";
import { References } from "../../mongo/catalog/references/references.js";
import type { Field } from "../../mongo/catalog/schema.js";
import type { VisibleReader } from "../../mongo/catalog/visible-reader.js";
import { isNumeric } from "../../mongo/language/values.js";
import { nameableFields, SEARCH } from "./fields.js";

/** An ObjectId is unique everywhere, so half is proof. Numbers and names can match by chance. */
const LEAST_SHARE = { id: 0.5, other: 0.9 };
/** Keys that say what they are keys of, so that the field which holds them need not name the collection. */
const TELLING_KEY = /^(?:sku|isbn|ean|gtin|upc|vin|iban)$/;

export interface FoundReference extends KeyField {
  target: KeyField;
  /** How many of the sampled keys the target holds. */
  matched: number;
  sampled: number;
  asOf?: Reference["asOf"];
}

function holdsIds({ types, isHexId, values }: Field): boolean {
  const isUuidText = /^[\da-f]{8}-[\da-f-]{27}$/i.test(values[0] ?? "");
  return Boolean(isHexId) || isUuidText || types.some((type) => /^(ObjectId|UUID|LegacyUUID)$/.test(type));
}

/** The references that a sample of their keys bears out. */
export async function findReferences(reader: VisibleReader, datasets: Dataset[]): Promise<FoundReference[]> {
  const byName = new References(
    datasets.map(({ name }) => name),
    reader.visibility.databases.others,
  );
  const withIds = datasets
    .filter(({ fields }) => fields.some(([path, field]) => path === "_id" && holdsIds(field)))
    .map(({ name }) => ({ collection: name, path: "_id" }));
  const keys = datasets.flatMap((dataset) =>
    nameableFields(dataset)
      .filter(
        ([path, { isUnique, types }]) =>
          path === "_id" || (isUnique && !path.includes(".") && !types.includes("Array")),
      )
      .map(([path, field]) => ({ collection: dataset.name, path, field, stem: stemOf(path) })),
  );
  const guesses = datasets.flatMap((dataset) =>
    nameableFields(dataset).flatMap(([path, field]) => {
      const isText = field.types.includes("String");
      if (/(^|\.)_id$/.test(path) || !(isText || holdsIds(field) || field.types.some(isNumeric))) return [];
      // A number may count what it is named after, as `seats` does, so its name must also say that it is a key.
      const named = isText ? byName.namedBy(dataset.name, path) : byName.targetOf(dataset.name, path, field);
      const ending = stemOf(path);
      const isNamed = ({ stem }: { stem: string }): boolean =>
        [stem, `${stem}s`].some((form) => ` ${ending}`.endsWith(` ${form}`));
      const likely = keys.filter((key) =>
        key.collection === named
          ? isNamed(key) || key.path === "_id" || (isText && key.field.types.includes("String"))
          : key.collection !== dataset.name && !field.isUnique && TELLING_KEY.test(key.stem) && isNamed(key),
      );
      // The guess from the name comes first, and so wins a tie.
      likely.sort((a, b) => Number(isNamed(b)) - Number(isNamed(a)));
      const targets = [
        ...likely.map((key) => ({ collection: key.collection, path: key.path })),
        ...(holdsIds(field) ? withIds : []),
      ];
      return {
        collection: dataset.name,
        path,
        targets,
        least: holdsIds(field) ? LEAST_SHARE.id : LEAST_SHARE.other,
      };
    }),
  );
  return borneOut(reader, guesses);
}

/** Those guesses for which a target holds at least that share of the field's keys. */
export async function borneOut(
  reader: VisibleReader,
  guesses: (KeyField & Pick<Candidate, "targets"> & { least: number })[],
): Promise<FoundReference[]> {
  const candidates = [];
  for (const guess of guesses)
    if (guess.targets.length > 0)
      candidates.push({ ...guess, keys: await sampleKeys(reader, guess, SEARCH) });
  return (await bestMatches(reader, candidates, SEARCH))
    .filter(({ held, keys, least }) => held.length > 0 && held.length >= keys.length * least)
    .map(({ collection, path, target, held, keys }) => ({
      collection,
      path,
      target,
      matched: held.length,
      sampled: keys.length,
    }));
}

/** A key that is equal for `productCodes` and `product_code`. */
export function stemOf(path: string): string {
  return wordsOf(path).map(singular).join(" ");
}
