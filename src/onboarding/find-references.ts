import { wordsOf } from "../english/names.js";
import type { Place } from "../metrics/compile/routes.js";
import type { Dataset } from "../mongo/catalog/dataset.js";
import { References } from "../mongo/catalog/references.js";
import { ANY_KEY, type Field } from "../mongo/catalog/schema.js";
import type { VisibleReader } from "../mongo/catalog/visible-reader.js";
import { countAmong, type Keys, keysFoundAt, sampleKeys } from "./keys.js";

/** An ObjectId is unique everywhere, so half is proof. Numbers and names can match by chance. */
const LEAST_SHARE = { id: 0.5, other: 0.9 };

export interface FoundReference extends Place {
  target: Place;
  /** How many of the sampled keys the target holds. */
  matched: number;
  sampled: number;
}

/** The fields that a definitions file can name: no keys that are data, and no names that read as operators. */
export function nameableFields({ fields }: Dataset): [path: string, field: Field][] {
  return fields.filter(
    ([path]) => !path.includes(ANY_KEY) && !/(^|\.)(\$|\.|$|__proto__)|^\s|\s$/.test(path),
  );
}

function holdsIds({ types, isHexId, values }: Field): boolean {
  const isUuidText = /^[\da-f]{8}-[\da-f-]{27}$/i.test(values[0] ?? "");
  return Boolean(isHexId) || isUuidText || types.some((type) => /^(ObjectId|UUID|LegacyUUID)$/.test(type));
}

/** The references that a sample of their keys bears out. */
export async function findReferences(reader: VisibleReader, datasets: Dataset[]): Promise<FoundReference[]> {
  const byName = new References(datasets.map(({ name }) => name));
  const withIds = datasets.filter(({ fields }) =>
    fields.some(([path, field]) => path === "_id" && holdsIds(field)),
  );
  const candidates: (Place & { keys: Keys; targets: Place[]; least: number })[] = [];
  for (const dataset of datasets) {
    for (const [path, field] of nameableFields(dataset)) {
      if (/(^|\.)_id$/.test(path)) continue;
      const named = datasets.find(({ name }) => name === byName.targetOf(dataset.name, path, field));
      // The guess from the name comes first, and so wins a tie.
      const targets = [
        ...(named ? keyFieldsOf(named, path) : []),
        ...(holdsIds(field) ? withIds.map(({ name }) => ({ collection: name, path: "_id" })) : []),
      ];
      if (targets.length === 0) continue;
      const place = { collection: dataset.name, path };
      const least = holdsIds(field) ? LEAST_SHARE.id : LEAST_SHARE.other;
      candidates.push({ ...place, keys: await sampleKeys(reader, place), targets, least });
    }
  }

  // One query for each target, with the keys of all the fields that may refer to it.
  const idOf = ({ collection, path }: Place): string => JSON.stringify([collection, path]);
  const found = new Map<string, Keys | undefined>();
  for (const [id, target] of new Map(
    candidates.flatMap(({ targets }) => targets.map((each) => [idOf(each), each])),
  )) {
    const referrers = candidates.filter(({ targets }) => targets.some((each) => idOf(each) === id));
    found.set(id, await keysFoundAt(reader, target, new Map(referrers.flatMap(({ keys }) => [...keys]))));
  }
  return candidates.flatMap(({ collection, path, keys, targets, least }) => {
    const [best] = targets
      .map((target) => ({ target, matched: countAmong(keys, found.get(idOf(target))) }))
      .sort((a, b) => b.matched - a.matched);
    return best && best.matched > 0 && best.matched >= keys.size * least
      ? [{ collection, path, ...best, sampled: keys.size }]
      : [];
  });
}

/** `_id`, and any unique field that is named as the path ends: `code` or `productCode` for `productCode`. */
function keyFieldsOf(target: Dataset, path: string): Place[] {
  const ending = `_${wordsOf(path).join("_")}`;
  return nameableFields(target)
    .filter(
      ([own, { isUnique }]) => own === "_id" || (isUnique && ending.endsWith(`_${wordsOf(own).join("_")}`)),
    )
    .sort(([a], [b]) => Number(a === "_id") - Number(b === "_id"))
    .map(([own]) => ({ collection: target.name, path: own }));
}
