import { isDocument } from "../../base/documents.js";
import { didYouMean } from "../../base/suggest.js";
import { quote } from "../../base/text.js";
import { fieldAt } from "../../mongo/catalog/schema.js";
import { isStored } from "../../mongo/spoilers/misses.js";
import { lookWith } from "../../mongo/spoilers/screen.js";
import type { Warning } from "../../results/table.js";
import type { Evaluation } from "../passes/evaluation.js";
import type { Read } from "../plan/nodes.js";
import { routeOf } from "../plan/routes.js";

const MOST_SOUGHT = 5;

/** For a figure that rests on no document: the values of the request's filter that are stored nowhere. */
export async function absentValues(reads: Read[], { known, running }: Evaluation): Promise<Warning[]> {
  const sought = reads.flatMap(({ source }) =>
    source.asked.flatMap(Object.entries).flatMap(([key, test]) => {
      const { collection, path } = routeOf(known.definitions, source.collection, key);
      const dataset = known.dataset(collection);
      const field = dataset?.schema && fieldAt(dataset.schema, path);
      const { values, reference } = dataset?.definition.fields.get(path) ?? {};
      if (!field?.types.includes("String") || field.dateText || values || reference) return [];
      const texts = [isDocument(test) ? (test.$eq ?? test.$in) : test]
        .flat()
        .filter((text) => typeof text === "string");
      return texts.flatMap((text) =>
        field.values.includes(text)
          ? []
          : [{ dataset: dataset as NonNullable<typeof dataset>, path, field, text }],
      );
    }),
  );
  const warnings = new Map<string, Warning>();
  for (const { field, text, ...place } of sought.slice(0, MOST_SOUGHT)) {
    const subject = `${place.dataset.name}.${place.path} ${text}`;
    if (warnings.has(subject) || (await isStored(place, text, lookWith(running.reader, running.caps))))
      continue;
    const forReader = `No document of ${place.dataset.name} has ${place.path} ${quote(text)}.`;
    warnings.set(subject, {
      code: "absent-value",
      subject,
      forReader,
      forModel: forReader + didYouMean(text, field.values),
    });
  }
  return [...warnings.values()];
}
