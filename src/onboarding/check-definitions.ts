import { standIns } from "../base/attributes.js";
import { attributesAskedBy, attributesBehind, everyAttribute } from "../definitions/personal.js";
import { offeredMetrics } from "../metrics/offered.js";
import type { Database } from "../mongo/database.js";
import { plainly } from "../mongo/driver/failure.js";
import { checkCollection, countersFor } from "./check-collection.js";
import { doubtField, lackingFields } from "./check-fields.js";
import { checkMetric, sharedNames } from "./check-metrics.js";
import { type Finding, unlessDown, warning } from "./finding.js";
import { openTrial } from "./trial.js";

export interface CheckOptions {
  /** How many of each collection's newest documents are read. Default: all. */
  newest?: number | undefined;
  /** Called as each collection or metric is begun. */
  onProgress?: (subject: string) => void;
}

/** Runs every definition on live data, under the database's own policy. `partial` are the collections not read whole. */
export function checkDefinitions(
  own: Database,
  { newest, onProgress }: CheckOptions = {},
): Promise<{ findings: Finding[]; partial: string[] }> {
  const { definitions } = own;
  const database = withNobodyAsking(own);
  const reader = database.reader();
  return plainly(async () => {
    const findings = await lackingFields(database);
    const trial = await openTrial(database, countersFor(definitions), newest);
    for (const [collection, { fields }] of definitions.collections) {
      onProgress?.(collection);
      if (findings.some(({ isBroken, subject }) => isBroken && subject === collection)) continue;
      const check = async (): Promise<Finding[]> => {
        const dataset = await reader.outline(collection);
        const found = dataset ? await checkCollection(dataset, trial) : [];
        for (const [path, field] of fields)
          found.push(...(await doubtField(reader.whole, { collection, path }, field)));
        return found;
      };
      findings.push(...(await unlessDown(collection, check)));
    }
    findings.push(...(await bypassingViews(database)), ...sharedNames([...definitions.metrics.values()]));

    const offered = new Map((await offeredMetrics(database)).map((metric) => [metric.name, metric]));
    const ofMetrics: Finding[] = [];
    for (const name of definitions.metrics.keys()) {
      onProgress?.(`metric ${name}`);
      const metric = offered.get(name);
      const hidden = warning(
        `metric ${name}`,
        "It reads something hidden, so it is not offered and was not run.",
        ["metrics", name],
      );
      const isPersonal = attributesAskedBy({ metric: name }, definitions).length > 0;
      ofMetrics.push(...(metric ? await checkMetric(metric, trial, isPersonal) : [hidden]));
    }
    return { findings: [...findings, ...withoutEchoes(ofMetrics)], partial: [...trial.parts.keys()] };
  });
}

/** `$me` is blank in segments. A row filter that uses it would leave nothing to check, so it lets every row through. */
function withNobodyAsking(database: Database): Database {
  const { definitions } = database;
  const { hide } = database.reader().visibility;
  const isPersonal = (filter: unknown): boolean => attributesBehind(filter, definitions).length > 0;
  const rows = hide.rows?.map((entry) =>
    isPersonal(entry.filter) ? { ...entry, filter: { $and: [{}] } } : entry,
  );
  return database.withDefinitions(definitions, { ...hide, rows, me: standIns(everyAttribute(definitions)) });
}

/** One fault breaks every metric that is built on it, and is spelt out only for the first. */
function withoutEchoes(findings: Finding[]): Finding[] {
  return findings.map((finding) => {
    const first = findings.find(({ problem }) => problem === finding.problem);
    return finding.isBroken && first && first !== finding
      ? { ...finding, problem: `As for ${first.subject}.` }
      : finding;
  });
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
