import type { Document } from "mongodb";
import { entriesWithin } from "../base/documents.js";
import { hashOf } from "../base/hash.js";
import type { Definitions } from "../definitions/definitions.js";
import { metricsWithin, splitFigure } from "../definitions/metric.js";
import { isSubject, termsOf } from "../search/terms.js";
import { inputOf, type Lesson } from "./entry.js";
import { collectionsIn } from "./query/literals.js";

/** A metric, a segment or a computed field that a question names, and that its queries do without. */
interface UnusedTerm {
  mark: string;
  /** Whether an approval that is older than any record of the definitions more likely came after it. */
  isLikelySeen: boolean;
}

type Asked = Pick<Lesson, "question" | "calls">;

export function unusedTerms(lesson: Asked, definitions: Definitions): string[] {
  return termsBeside(lesson, definitions).map(({ mark }) => mark);
}

/** A question that is nothing but a metric, or that names a segment, would have been answered with it. */
export function likelySeenTerms(lesson: Asked, definitions: Definitions): string[] {
  return termsBeside(lesson, definitions).flatMap(({ mark, isLikelySeen }) => (isLikelySeen ? mark : []));
}

function termsBeside({ question, calls }: Asked, { metrics, collections }: Definitions): UnusedTerm[] {
  const asked = termsOf(question);
  const inputs = calls.map((call): Document => ({ ...inputOf(call), show: undefined }));
  const json = JSON.stringify(inputs);
  const isNamed = (name: string): boolean => {
    const terms = termsOf(name);
    return terms.length > 0 && terms.every((term) => asked.includes(term));
  };
  const term = (names: string[], isLikelySeen: boolean): UnusedTerm => ({
    mark: hashOf(names, 8),
    isLikelySeen,
  });

  const called = inputs.flatMap((input) => [input.metrics, input.metric].flat());
  const used = metricsWithin(
    called.flatMap((name) => metrics.get(splitFigure(String(name))[0]) ?? []),
    metrics,
  );
  const ofMetrics = [...metrics.values()].flatMap((metric) => {
    const names = [metric.name, ...metric.synonyms].filter(isNamed);
    // "Net revenue" does not also ask for `revenue`.
    const isWithinUsed = used.some((other) =>
      termsOf(other.name).join(" ").includes(termsOf(metric.name).join(" ")),
    );
    if (names.length === 0 || isWithinUsed) return [];
    const own = termsOf([...names, ...metric.dimensions].join(" "));
    return term(
      ["metric", metric.name],
      used.length > 0 || !asked.filter(isSubject).every((each) => own.includes(each)),
    );
  });

  const read = [
    ...collectionsIn(inputs),
    ...used.flatMap((each) => ("collection" in each ? each.collection : [])),
  ];
  const conditions = [...entriesWithin([inputs, used])].map((entry) => JSON.stringify(entry));
  const isSpeltOut = (filter: Document): boolean =>
    Object.entries(filter).every((entry) => conditions.includes(JSON.stringify(entry)));
  const ofCollections = [...new Set(read)].flatMap((collection) => {
    const { segments = [], fields = [] } = collections.get(collection) ?? {};
    return [
      ...segments
        .filter(({ name, filter }) => isNamed(name) && !isSpeltOut({ $segment: name }) && !isSpeltOut(filter))
        .map(({ name }) => term(["segment", collection, name], false)),
      ...[...fields]
        .filter(
          ([path, field]) =>
            (field.expression ?? field.rollup) &&
            isNamed(path) &&
            !json.includes(`$${path}"`) &&
            !json.includes(`"${path}"`),
        )
        .map(([path]) => term(["field", collection, path], true)),
    ];
  });
  return [...ofMetrics, ...ofCollections];
}
