import { BSONRegExp, type Document } from "mongodb";
import { narrowlyMissed } from "../../base/narrow-miss.js";
import { escapeRegex, quote } from "../../base/text.js";
import { acrossReference, ONLY_METRICS_FOLLOW, type Reference } from "../../definitions/definitions.js";
import type { Findings } from "../bind/values/findings.js";
import { keyForms } from "../bind/values/keys.js";
import type { Dataset } from "../catalog/dataset.js";
import { fieldAt } from "../catalog/schema.js";
import { similarPattern } from "./inspections.js";
import type { Spoiler } from "./spoiler.js";
import type { Use } from "./uses.js";

const MAX_SOUGHT = 10;
const MAX_SIMILAR = 2000;
/** A reference is tried on a few of its keys, and on many only if none of those matches. */
const KEYS_TRIED = [5, 5000];

/** Runs stages on the rows of a collection that the asker may see, with no defaults and no masks. */
export type Look = (collection: string, stages: Document[], rows: number) => Promise<Document[]>;

/** A search can be a scan, so what it finds to be in order is trusted for as long as the sample is. */
const inOrder = new WeakMap<Dataset, Set<string>>();

async function unlessInOrder(
  dataset: Dataset,
  key: unknown[],
  search: () => Promise<Spoiler[]>,
): Promise<Spoiler[]> {
  const [known, id] = [inOrder.get(dataset) ?? new Set<string>(), JSON.stringify(key)];
  inOrder.set(dataset, known);
  const spoilers = known.has(id) ? [] : await search();
  if (spoilers.length === 0 && known.size < 1000) known.add(id);
  return spoilers;
}

async function exists(collection: string, filter: Document, look: Look): Promise<boolean> {
  return (
    (await look(collection, [{ $match: filter }, { $limit: 1 }, { $project: { _id: 1 } }], 1)).length > 0
  );
}

/** Whether the text is stored in the field, in any case. */
export async function isStored(
  { dataset, path }: Pick<Use, "dataset" | "path">,
  text: string,
  look: Look,
): Promise<boolean> {
  const inAnyCase = new BSONRegExp(String.raw`^\s*${escapeRegex(text)}\s*$`, "i");
  return (
    (await exists(dataset.name, { [path]: text }, look)) || exists(dataset.name, { [path]: inAnyCase }, look)
  );
}

export function missedValue({ dataset, path }: Use, named: string, stored: string): Spoiler {
  return {
    code: "narrow-miss",
    collection: dataset.name,
    path,
    found: `No document of ${dataset.name} has ${path} ${quote(named)}, but some have ${quote(stored)}`,
    remedy: `Write ${quote(stored)} or, if the spelling is meant, add it to confirmed in the definitions file`,
  };
}

/** The values of a filter that the sample lacks, and that narrowly miss a stored one. */
export async function missedValues(use: Use, look: Look): Promise<Spoiler[]> {
  const { dataset, path } = use;
  const field = dataset.schema && fieldAt(dataset.schema, path);
  if (use.role !== "value" || !field?.types.includes("String")) return [];
  const { confirmed } = dataset.visibility.definitions;
  const unseen = use.filtered.filter((text) => typeof text === "string" && !field.values.includes(text));
  const search = async (text: string): Promise<Spoiler[]> => {
    // A few categories are all in the sample, and the query itself stops at a new one that is similar.
    if (field.isCategory && !narrowlyMissed(text, field.values, confirmed)) return [];
    if (await isStored(use, text, look)) return [];
    const similar = [
      { $match: { [path]: new BSONRegExp(similarPattern(text), "i") } },
      { $group: { _id: `$${path}` } },
      { $sort: { _id: 1 } },
    ];
    const stored = (await look(dataset.name, similar, MAX_SIMILAR)).flatMap(({ _id }) =>
      [_id].flat().map(String),
    );
    const meant = narrowlyMissed(text, stored, confirmed);
    return meant === undefined ? [] : [missedValue(use, text, meant)];
  };
  const searches = unseen
    .slice(0, MAX_SOUGHT)
    .map((text) => unlessInOrder(dataset, [path, text], () => search(String(text))));
  return (await Promise.all(searches)).flat();
}

/** The fields that are stored nowhere, and that narrowly miss one which is or lie behind a reference. */
export async function missedFields({ gaps }: Findings, look: Look): Promise<Spoiler[]> {
  const spoilers: Spoiler[] = [];
  for (const { dataset, path } of gaps.flatMap(({ places }) => places)) {
    const paths = dataset.fields.map(([each]) => each);
    const { definitions } = dataset.visibility;
    const meant = narrowlyMissed(path, paths, definitions.confirmed);
    if (meant === undefined && !acrossReference(definitions, dataset.name, path)) continue;
    if (await exists(dataset.name, { [path]: { $exists: true } }, look)) continue;
    const found = `No document of ${dataset.name} has ${quote(path)}`;
    spoilers.push({
      code: "narrow-miss",
      collection: dataset.name,
      path: meant ?? path,
      found: meant ? `${found}, but some have ${quote(meant)}` : found,
      remedy: meant
        ? `Write ${quote(meant)} or, if the spelling is meant, add it to confirmed in the definitions file`
        : ONLY_METRICS_FOLLOW,
    });
  }
  return spoilers;
}

/** A reference none of whose keys matches. `lookWhole` sees every row of the other side. */
export function deadReference(
  dataset: Dataset,
  path: string,
  { collection, field }: Reference,
  [look, lookWhole]: [Look, Look],
): Promise<Spoiler[]> {
  return unlessInOrder(dataset, ["reference", path], async () => {
    let tried = 0;
    for (const most of KEYS_TRIED) {
      const first = most === KEYS_TRIED[0] ? [{ $limit: most }] : [];
      const stages = [
        { $match: { [path]: { $ne: null } } },
        ...first,
        { $group: { _id: `$${path}` } },
        { $limit: most },
      ];
      const keys = (await look(dataset.name, stages, most)).flatMap(({ _id }) => [_id].flat(Infinity));
      const forms = keys.flatMap((key) => (key == null || key === "" ? [] : keyForms(key)));
      if (forms.length === 0 || (await exists(collection, { [field]: { $in: forms } }, lookWhole))) return [];
      tried = keys.length;
    }
    return [
      {
        code: "dead-reference",
        collection: dataset.name,
        path,
        found: `None of the ${tried.toLocaleString("en-US")} keys that were tried in ${dataset.name}.${path} matches a ${field} of ${collection}`,
        remedy:
          "Mend the reference in the definitions file, or give it a computed field that holds the bare key",
      },
    ];
  });
}
