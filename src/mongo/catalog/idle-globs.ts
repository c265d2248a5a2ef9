import type { Hide } from "../../tools/context.js";
import { matchesOf, splitPhrases } from "../visibility/globs.js";
import type { Visibility } from "../visibility/visibility.js";
import type { Collections } from "./collections.js";

type Kind = "collections" | "fields";
const KINDS: Kind[] = ["collections", "fields"];

/** The globs that match nothing, which is what a misspelt one does in silence. */
export async function idleGlobs(hide: Hide, catalog: { under(hide: Hide): Collections }): Promise<string[]> {
  const whole = catalog.under({ secrets: false });
  const rows = (hide.rows ?? []).map(({ collections }) => collections);
  const entries = { collections: [...(hide.collections ?? []), ...rows], fields: hide.fields ?? [] };
  const matches = await matcher(whole, entries.fields.length > 0);
  const idle = KINDS.flatMap((kind) =>
    entries[kind]
      .flatMap((entry) => splitPhrases(entry, (phrase) => matches(kind, phrase)).globs)
      .filter((glob) => !matches(kind, glob)),
  );
  const isUnknown = (glob: string): boolean => whole.down.some((name) => glob.startsWith(`${name}.`));
  return [...new Set(idle)].filter((glob) => !isUnknown(glob));
}

/** Tells a visibility which of its globs' spaces are part of a name. */
export async function settlePhrases(visibility: Visibility, whole: () => Collections): Promise<void> {
  const [collections = [], fields = []] = KINDS.map((kind) =>
    (visibility.hide[kind] ?? []).flatMap((entry) => splitPhrases(entry, () => false).phrases),
  );
  if (collections.length + fields.length === 0) return;
  const matches = await matcher(whole(), fields.length > 0);
  visibility.keepWhole({
    collections: collections.filter((phrase) => matches("collections", phrase)),
    fields: fields.filter((phrase) => matches("fields", phrase)),
  });
}

/** Tests whether a glob, taken whole, matches a collection, or a field that is sampled or defined. */
async function matcher(
  whole: Collections,
  needsFields: boolean,
): Promise<(kind: Kind, glob: string) => boolean> {
  const collections = await whole.names();
  if (needsFields) await whole.survey(collections);
  const fields = (await whole.sampled(collections)).flatMap(({ name, fields: sampled, definition }) =>
    [...sampled, ...definition.fields].map(([path]) => `${name}.${path}`),
  );
  return (kind, glob) =>
    matchesOf(kind, glob, kind === "fields" ? fields : collections, whole.visibility.databases).length > 0;
}
