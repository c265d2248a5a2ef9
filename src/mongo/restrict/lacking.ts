import { nearest } from "../../base/suggest.js";
import { quote } from "../../base/text.js";
import type { Warning } from "../../tools/table.js";
import type { VisibleReader } from "../catalog/visible-reader.js";
import type { Stored } from "../lineage/shape.js";
import type { DefaultsRule } from "./restrictions.js";

/** A field that a default tests and that no document was found to have. */
export interface Lack {
  path: string;
  /** Set if the data has a field of nearly that name. If not, it may only be that nothing has been flagged yet. */
  warning?: Warning;
}

/** A search can be a scan, so its answer is kept for as long as the sample that lacks the path. */
const searches = new WeakMap<Stored["dataset"], Map<string, Promise<boolean>>>();

/** For a default that the asker may see. */
export async function lackOf(
  { source, findings }: DefaultsRule["own"][number],
  reader: VisibleReader,
): Promise<Lack | undefined> {
  const { name, collection } = source;
  // The answer would tell of rows that may not be seen.
  if (reader.visibility.restrictsRows(collection)) return undefined;
  for (const place of findings.gaps.flatMap(({ places }) => places)) {
    if (place.dataset.fields.length === 0 || !(await isAbsent(place, reader.whole))) continue;
    const { path } = place;
    const [near] = nearest(
      path,
      (await reader.dataset(collection)).fields.map(([each]) => each),
    );
    if (!near) return { path };
    const text = `The default ${quote(name)} tests ${path}, which no document of ${collection} has. There is ${near}, so the definitions file may be out of date.`;
    return {
      path,
      warning: { code: "default-field-absent", subject: name, forModel: `${text} Say so.`, forReader: text },
    };
  }
  return undefined;
}

function isAbsent({ dataset, path }: Stored, whole: VisibleReader): Promise<boolean> {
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
