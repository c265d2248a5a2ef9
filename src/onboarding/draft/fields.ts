import type { Dataset } from "../../mongo/catalog/dataset.js";
import { ANY_KEY, type Field, fieldAt } from "../../mongo/catalog/schema.js";
import { prefixesOf } from "../../mongo/language/values.js";

export const SEARCH = { maxTimeMS: 10_000 };

/** The fields that a definitions file can name: no keys that are data, and no names that read as operators. */
export function nameableFields({ fields }: Dataset): [path: string, field: Field][] {
  return fields.filter(
    ([path]) => !path.includes(ANY_KEY) && !/(^|\.)(\$|\.|$|__proto__)|^\s|\s$/.test(path),
  );
}

/** The fields that have one value in a document. */
export function plainFields(dataset: Dataset): [path: string, field: Field][] {
  const { schema } = dataset;
  return nameableFields(dataset).filter(
    ([path]) =>
      !prefixesOf(path).some((prefix) => schema && fieldAt(schema, prefix)?.types.includes("Array")),
  );
}

export function isPlain(dataset: Dataset, path: string): boolean {
  return plainFields(dataset).some(([each]) => each === path);
}

/** Whether a computed field or an alias may take the name. */
export function isFree(name: string, dataset: Dataset): boolean {
  return !dataset.hides(name) && !dataset.fields.some(([path]) => path === name);
}
