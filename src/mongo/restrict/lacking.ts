import { nearest } from "../../base/suggest.js";
import { quote } from "../../base/text.js";
import { acrossReference, ONLY_METRICS_FOLLOW } from "../../definitions/definitions.js";
import type { Warning } from "../../results/table.js";
import { fieldAt } from "../catalog/schema.js";
import type { VisibleReader } from "../catalog/visible-reader.js";
import type { Stored } from "../lineage/shape.js";
import type { DefaultsRule } from "./restrictions.js";

/** A field that a default tests and that no document was found to have. */
export interface Lack {
  path: string;
  /** Set if it looks like a slip. If not, it may only be that nothing has been flagged yet. */
  warning?: Warning;
}

/** A search can be a scan, so its answer is kept for as long as the sample that lacks the path. */
const searches = new WeakMap<Stored["dataset"], Map<string, Promise<boolean>>>();

/** For a default that the asker may see. */
export async function lackOf(
  { declared, findings }: DefaultsRule["own"][number],
  reader: VisibleReader,
): Promise<Lack | undefined> {
  const { name, collection } = declared;
  // The answer would tell of rows that may not be seen.
  if (reader.visibility.restrictsRows(collection)) return undefined;
  for (const place of findings.gaps.flatMap(({ places }) => places)) {
    if (place.dataset.fields.length === 0 || !(await isAbsent(place, reader.whole))) continue;
    const { path } = place;
    const [near] = nearest(
      path,
      (await reader.dataset(collection)).fields.map(([each]) => each),
    );
    const cause = acrossReference(reader.visibility.definitions, collection, path)
      ? ONLY_METRICS_FOLLOW
      : near && `There is ${near}, so the definitions file may be out of date`;
    if (!cause) return { path };
    const text = `The default ${quote(name)} tests ${path}, which no document of ${collection} has. ${cause}.`;
    return {
      path,
      warning: { code: "default-field-absent", subject: name, forModel: `${text} Say so.`, forReader: text },
    };
  }
  return undefined;
}

/** A reference that inherits leaves nothing out if the key is gone from either side. */
export async function brokenInherits(
  { collection, parents }: DefaultsRule,
  reader: VisibleReader,
): Promise<Warning[]> {
  const warnings: Warning[] = [];
  const ends = parents.flatMap(({ path, reference }) => [{ collection, field: path }, reference]);
  for (const { collection: name, field: path } of ends) {
    const outline = reader.visibility.restrictsRows(name) ? undefined : await reader.outline(name);
    if (!outline || outline.hides(path) || outline.definition.fields.get(path)?.expression !== undefined)
      continue;
    const dataset = await reader.whole.dataset(name);
    if (!dataset.schema || dataset.fields.length === 0 || fieldAt(dataset.schema, path)) continue;
    if (!(await isAbsent({ dataset, path }, reader.whole))) continue;
    const text = `No document of ${name} has ${path}, so the defaults that are inherited through it left nothing out. The definitions file may be out of date.`;
    warnings.push({
      code: "default-field-absent",
      subject: `${name}.${path}`,
      forModel: `${text} Say so.`,
      forReader: text,
    });
  }
  return warnings;
}

function isAbsent(
  { dataset, path }: Pick<Stored, "dataset" | "path">,
  whole: VisibleReader,
): Promise<boolean> {
  const known = searches.get(dataset) ?? new Map<string, Promise<boolean>>();
  const search =
    known.get(path) ??
    whole.findPaths(dataset.name, [path]).then(
      (found) => found.get(path) === false,
      // The query itself will report a server that is down.
      () => false,
    );
  searches.set(dataset, known.set(path, search));
  return search;
}
