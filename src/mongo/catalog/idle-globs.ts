import type { Hide } from "../../tools/context.js";
import { Visibility } from "../visibility/visibility.js";
import type { Catalog } from "./catalog.js";

/** The globs that hide nothing, which is what a misspelt one does in silence. */
export async function idleGlobs(
  { collections = [], fields = [] }: Hide,
  catalog: Catalog,
): Promise<string[]> {
  const open = new Visibility({ secrets: false });
  const names = await catalog.names(open);
  if (fields.length > 0) await catalog.survey(names);
  const datasets = await catalog.sampled(names, open);

  const hidesAny = (hide: Hide): boolean => {
    const visibility = new Visibility({ ...hide, secrets: false });
    return (
      names.some((name) => visibility.hidesCollection(name)) ||
      datasets.some((dataset) => dataset.fields.some(([path]) => visibility.hidesField(dataset.name, path)))
    );
  };
  return [
    ...collections.filter((glob) => !hidesAny({ collections: [glob] })),
    ...fields.filter((glob) => !hidesAny({ fields: [glob] })),
  ];
}
