import type { Hide } from "../../tools/context.js";
import type { Catalog } from "./catalog.js";
import { Policy } from "../visibility/visibility.js";

/** The globs that hide nothing, which is what a misspelt one does in silence. */
export async function idleGlobs(
  { collections = [], fields = [] }: Hide,
  catalog: Catalog,
): Promise<string[]> {
  const open = new Policy({ secrets: false });
  const names = await catalog.names(open);
  if (fields.length > 0) await catalog.survey(names);
  const sources = await catalog.sampled(names, open);

  const hidesAny = (hide: Hide): boolean => {
    const policy = new Policy({ ...hide, secrets: false });
    return (
      names.some((name) => policy.hidesCollection(name)) ||
      sources.some((source) => source.fields.some(([path]) => policy.hidesField(source.name, path)))
    );
  };
  return [
    ...collections.filter((glob) => !hidesAny({ collections: [glob] })),
    ...fields.filter((glob) => !hidesAny({ fields: [glob] })),
  ];
}
