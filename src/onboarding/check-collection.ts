import type { Document } from "mongodb";
import { shorten } from "../base/text.js";
import type { Definitions, FieldDefinition } from "../definitions/definitions.js";
import type { Measure } from "../definitions/metric.js";
import { attributesBehind } from "../definitions/personal.js";
import type { At } from "../definitions/schema.js";
import type { Dataset } from "../mongo/catalog/dataset.js";
import { valueText } from "../mongo/tools/result-text.js";
import { broken, type Finding, warning } from "./finding.js";
import type { Trial } from "./trial.js";

const MAX_CODES_SHOWN = 10;

/** A name that no team would give a metric. A dot in it would begin a part. */
const counterOf = (collection: string, time = ""): string =>
  `count:${collection}:${time}`.replaceAll(".", ":");

/** A count of each collection, and one by each of its stored times, through which the engine inspects them. */
export function countersFor({ collections }: Definitions): Measure[] {
  return [...collections].flatMap(([collection, { fields }]) =>
    [undefined, ...[...fields].flatMap(([path, { stored }]) => (stored ? path : []))].map(
      (time): Measure => ({
        kind: "measure",
        name: counterOf(collection, time),
        collection,
        value: { $sum: 1 },
        synonyms: [],
        dimensions: [],
        ...(time && { time }),
      }),
    ),
  );
}

export async function checkCollection(
  { name: collection, definition, visibility }: Dataset,
  trial: Trial,
): Promise<Finding[]> {
  const findings: Finding[] = [];
  const at = ["collections", collection];
  const metrics = [counterOf(collection)];
  const defaults = definition.defaults.filter(({ isHidden }) => !isHidden);
  const ignore_defaults = defaults.map(({ name }) => name);
  /** Undefined if it cannot be counted. */
  const isEmpty = async (subject: string, input: Document, where: At): Promise<boolean | undefined> => {
    const outcome = await trial.call("query_metrics", { metrics, ignore_defaults, ...input });
    if (outcome.error === undefined) return outcome.table?.isEmpty === true;
    findings.push(broken(subject, outcome.error, [...at, ...where]));
    return undefined;
  };

  if ((await isEmpty(collection, {}, [])) !== false) return findings;
  const filters: [subject: string, input: Document, where: At][] = [
    ...defaults.map(({ name }): (typeof filters)[0] => [
      `default ${name}`,
      { ignore_defaults: ignore_defaults.filter((other) => other !== name) },
      ["defaults", name],
    ]),
    ...definition.segments.map(({ name }): (typeof filters)[0] => [
      `segment ${name} of ${collection}`,
      { filter: { $segment: name } },
      ["segments", name],
    ]),
  ];
  for (const [subject, input, where] of filters) {
    // Nobody is asking, so a filter with `$me` runs and finds nothing.
    const isPersonal = attributesBehind(input, visibility.definitions).length > 0;
    if ((await isEmpty(subject, input, where)) && !isPersonal)
      findings.push(
        warning(subject, `No document of ${collection} that was read matches it.`, [...at, ...where]),
      );
  }
  for (const [path, field] of definition.fields) {
    const subject = `${collection}.${path}`;
    if (field.stored)
      await isEmpty(subject, { metrics: [counterOf(collection, path)] }, ["fields", path, "stored"]);
    for (const [key, isBroken, problem] of await problemsOf(
      path,
      field,
      { collection, ignore_defaults },
      trial,
    ))
      findings.push({ isBroken, subject, problem, at: [...at, "fields", path, key] });
  }
  return findings;
}

/** Works a field out, and holds its labels and its dated documents against the data. */
async function problemsOf(
  path: string,
  { expression, rollup, values, reference }: FieldDefinition,
  own: { collection: string; ignore_defaults: string[] },
  { call, parts }: Trial,
): Promise<[key: string, isBroken: boolean, problem: string][]> {
  const problems: Awaited<ReturnType<typeof problemsOf>> = [];
  const run = async (
    key: string,
    stages: Document[],
    from: { collection: string } = own,
  ): Promise<Document[]> => {
    const pipeline = [{ $match: parts.get(from.collection) ?? {} }, ...stages];
    const { table, error } = await call("run_mql", {
      operation: "aggregate",
      ...from,
      pipeline,
    });
    if (error !== undefined) problems.push([key, true, error]);
    return table?.rows ?? [];
  };
  const workOut = (key: string, name: string): Promise<unknown> =>
    run(key, [{ $group: { _id: { $type: `$${name}` } } }]);

  if (expression !== undefined || rollup) await workOut(rollup ? "rollup" : "expression", path);
  if (reference?.asOf) {
    const { collection, field, as, asOf } = reference;
    const pairs = { $group: { _id: { key: `$${field}`, from: `$${asOf.from}` }, count: { $sum: 1 } } };
    const twice = { $match: { count: { $gt: 1 }, "_id.key": { $ne: null }, "_id.from": { $ne: null } } };
    const [clash] = await run("references", [pairs, twice, { $sort: { _id: 1 } }, { $limit: 1 }], {
      collection,
    });
    if (clash) {
      const [key, from] = [clash._id.key, clash._id.from].map((value) => valueText(value, "UTC", 60));
      const problem = `${clash.count} documents of ${collection} are in force at once for ${key}, from ${from}. Keep one, or give ${collection} a default that does.`;
      problems.push(["references", true, problem]);
    } else if (as && problems.length === 0) await workOut("references", `${as}.${field}`);
  }
  if (values && problems.length === 0) {
    const codes = (
      await run("values", [{ $unwind: `$${path}` }, { $group: { _id: `$${path}` } }, { $sort: { _id: 1 } }])
    )
      .map(({ _id }) => _id)
      .filter((code) => code != null && !values.has(String(code)));
    const shown = codes.slice(0, MAX_CODES_SHOWN).map((code) => shorten(String(code), 40));
    const more = codes.length > shown.length ? ` and ${codes.length - shown.length} more` : "";
    if (codes.length > 0)
      problems.push(["values", false, `Stored codes have no label: ${shown.join(", ")}${more}.`]);
  }
  return problems;
}
