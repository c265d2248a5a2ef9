import type { Document } from "mongodb";
import { quote, shorten } from "../base/text.js";
import type { Metric } from "../definitions/metric.js";
import { inWords } from "../english/names.js";
import { isDated } from "../metrics/kinds/traits.js";
import { offeredMetrics } from "../metrics/offered.js";
import type { Dataset } from "../mongo/catalog/dataset.js";
import type { Database } from "../mongo/database.js";
import { plainly } from "../mongo/driver/failure.js";
import type { ToolRegistry } from "../tools/registry.js";
import { broken, doubtField, type Finding, lackingFields, unlessDown, warning } from "./check-fields.js";

const MAX_CODES_SHOWN = 10;

/** The database, and its own tools. */
export interface Checked {
  database: Database;
  mongoTools: ToolRegistry;
}

/** Runs every definition on live data, under the database's own policy. */
export function checkDefinitions(checked: Checked): Promise<Finding[]> {
  const { database } = checked;
  const { definitions } = database;
  return plainly(async () => {
    const findings = await lackingFields(database);
    for (const collection of definitions.collections.keys()) {
      if (findings.some(({ isBroken, subject }) => isBroken && subject === collection)) continue;
      findings.push(...(await unlessDown(collection, () => checkCollection(collection, checked))));
    }
    findings.push(...(await bypassingViews(database)), ...sharedNames([...definitions.metrics.values()]));

    const offered = new Map((await offeredMetrics(database)).map((metric) => [metric.name, metric]));
    for (const name of definitions.metrics.keys()) {
      const metric = offered.get(name);
      if (metric) for await (const finding of runMetric(metric, checked)) findings.push(finding);
      else
        findings.push(
          warning(`metric ${name}`, "It reads something hidden, so it is not offered and was not run."),
        );
    }
    return findings;
  });
}

async function checkCollection(collection: string, checked: Checked): Promise<Finding[]> {
  const { database } = checked;
  const reader = database.reader();
  const findings: Finding[] = [];
  for (const [path, field] of database.definitions.collections.get(collection)?.fields ?? []) {
    for await (const finding of doubtField(reader.whole, { collection, path }, field)) findings.push(finding);
  }
  const dataset = await reader.outline(collection);
  if (dataset) for await (const finding of runCollection(dataset, checked)) findings.push(finding);
  return findings;
}

async function* runCollection(
  { name: collection, definition }: Dataset,
  { mongoTools }: Checked,
): AsyncGenerator<Finding> {
  const defaults = definition.defaults.filter(({ isHidden }) => !isHidden);
  const unfiltered = { collection, ignore_defaults: defaults.map(({ name }) => name) };
  async function* run(subject: string, request: Document): AsyncGenerator<Finding, Document[] | undefined> {
    const { data, error } = await mongoTools.execute("run_mql", request);
    if (error !== undefined) yield broken(subject, error);
    return data?.rows;
  }

  if (!(yield* run(collection, { operation: "count", collection }))) return;
  const [all] = (yield* run(collection, { operation: "count", ...unfiltered })) ?? [];
  const filters = [
    ...defaults.map(({ name, filter }) => [`default ${name}`, filter] as const),
    ...definition.segments.map(
      ({ name }) => [`segment ${name} of ${collection}`, { $segment: name }] as const,
    ),
  ];
  for (const [subject, filter] of filters) {
    const [some] = (yield* run(subject, { operation: "count", ...unfiltered, filter })) ?? [];
    if (some?.count === 0 && all?.count > 0)
      yield warning(subject, `No document of ${collection} matches it.`);
  }
  for (const [path, { expression, values }] of definition.fields) {
    const subject = `${collection}.${path}`;
    if (expression !== undefined) {
      const pipeline = [{ $group: { _id: { $type: `$${path}` } } }];
      if (!(yield* run(subject, { operation: "aggregate", ...unfiltered, pipeline }))) continue;
    }
    if (!values) continue;
    const rows = yield* run(subject, {
      operation: "distinct",
      ...unfiltered,
      distinct_field: path,
      limit: 10_000,
    });
    const unlabelled = (rows ?? [])
      .map((row) => row[path])
      .filter((code) => code != null && !values.has(String(code)));
    if (unlabelled.length === 0) continue;
    const shown = unlabelled.slice(0, MAX_CODES_SHOWN).map((code) => shorten(String(code), 40));
    const more = unlabelled.length > shown.length ? ` and ${unlabelled.length - shown.length} more` : "";
    yield warning(subject, `Stored codes have no label: ${shown.join(", ")}${more}.`);
  }
}

async function* runMetric(metric: Metric, { database, mongoTools }: Checked): AsyncGenerator<Finding> {
  const { name, dimensions } = metric;
  const subject = `metric ${name}`;
  const isSeries = isDated(metric, database.definitions);
  const whole = await mongoTools.execute("query_metrics", {
    metrics: [name],
    ...(isSeries && { grain: "year" }),
  });
  if (whole.error !== undefined) return yield broken(subject, whole.error);
  const [table] = mongoTools.tablesOf("query_metrics", whole);
  if (table?.isEmpty) yield warning(subject, "No document counts towards it.");
  for (const { forModel } of table?.warnings ?? []) yield warning(subject, forModel);
  for (const path of await unmarkedDays(metric, database)) {
    yield warning(
      subject,
      `${path} holds days at midnight UTC, which the time zone shifts. Give it "stored: utc_day".`,
    );
  }
  for (const path of dimensions) {
    const { error } = await mongoTools.execute("query_metrics", { metrics: [name], by: [path], limit: 1 });
    if (error !== undefined) yield broken(`${subject} by ${path}`, error);
  }
}

async function unmarkedDays(metric: Metric, database: Database): Promise<string[]> {
  if (metric.kind !== "measure" || database.timeZone === "UTC") return [];
  const { fields, definition } = await database.reader().dataset(metric.collection);
  const times = [metric.time, ...(metric.active ?? [])];
  return fields
    .filter(
      ([path, { dates }]) => times.includes(path) && dates?.areDays && !definition.fields.get(path)?.stored,
    )
    .map(([path]) => path);
}

/** A view is a collection of its own, so its source's defaults do not reach it. */
async function bypassingViews(database: Database): Promise<Finding[]> {
  const { collections } = database.definitions;
  const leavesOut = (name: string): boolean => {
    const { defaults = [], fields = new Map() } = collections.get(name) ?? {};
    return (
      defaults.length > 0 ||
      [...fields.values()].some(({ reference }) => reference?.inherit && leavesOut(reference.collection))
    );
  };
  const reader = database.reader();
  const findings: Finding[] = [];
  for (const name of await reader.names()) {
    if ((await reader.typeOf(name)) !== "view" || leavesOut(name)) continue;
    const bypassed = (await reader.require(name)).filter(leavesOut);
    if (bypassed.length === 0) continue;
    findings.push(
      warning(
        `view ${name}`,
        `It bypasses the defaults of ${bypassed.join(" and ")}. Give it its own, or hide it.`,
      ),
    );
  }
  return findings;
}

function sharedNames(metrics: Metric[]): Finding[] {
  const owners = new Map<string, Set<string>>();
  for (const { name, synonyms } of metrics) {
    for (const word of [name, ...synonyms].map((each) => inWords(each).toLowerCase())) {
      owners.set(word, (owners.get(word) ?? new Set<string>()).add(name));
    }
  }
  return [...owners]
    .filter(([, names]) => names.size > 1)
    .map(([word, names]) =>
      warning(
        `metrics ${[...names].join(" and ")}`,
        `They share the name ${quote(word)}, so a question that uses it needs the model.`,
      ),
    );
}
