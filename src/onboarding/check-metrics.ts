import { quote } from "../base/text.js";
import type { Metric } from "../definitions/metric.js";
import { inWords } from "../english/names.js";
import { broken, type Finding, warning } from "./finding.js";
import type { Trial } from "./trial.js";

/** Reports what the engine finds as it works the metric out: why it gives no figure, or its warnings. */
export async function checkMetric(
  { name, kind, dimensions }: Metric,
  trial: Trial,
  isPersonal: boolean,
): Promise<Finding[]> {
  const [subject, at] = [`metric ${name}`, ["metrics", name]];
  const metrics = [name];
  const { error, table } = await trial.call("query_metrics", { metrics });
  if (error !== undefined) return [broken(subject, error, at)];
  const findings = (table?.warnings ?? []).map(({ forModel }) => warning(subject, forModel, at));
  // Another kind may be empty only because of its period, and a personal metric because nobody is asking.
  if (table?.isEmpty && kind === "measure" && !isPersonal)
    findings.push(warning(subject, "No document that was read counts towards it.", at));

  const errorBy = async (by: string[]): Promise<string | undefined> =>
    (await trial.call("query_metrics", { metrics, by, limit: 1 })).error;
  // One query tries every dimension. Only if it fails is each tried alone.
  if (dimensions.length === 0 || (await errorBy(dimensions)) === undefined) return findings;
  for (const [index, path] of dimensions.entries()) {
    const problem = await errorBy([path]);
    if (problem !== undefined)
      findings.push(broken(`${subject} by ${path}`, problem, [...at, "dimensions", index]));
  }
  return findings;
}

export function sharedNames(metrics: Metric[]): Finding[] {
  const owners = new Map<string, Set<string>>();
  for (const { name, synonyms } of metrics) {
    for (const word of [name, ...synonyms].map((each) => inWords(each).toLowerCase())) {
      owners.set(word, (owners.get(word) ?? new Set<string>()).add(name));
    }
  }
  return [...owners]
    .filter(([, names]) => names.size > 1)
    .map(([word, [first = "", ...others]]) =>
      warning(
        `metrics ${[first, ...others].join(" and ")}`,
        `They share the name ${quote(word)}, so a question that uses it needs the model.`,
        ["metrics", first],
      ),
    );
}
