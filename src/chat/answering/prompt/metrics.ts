import { clip } from "../../../base/text.js";
import { type Metric, partsOf, TARGET_PARTS } from "../../../definitions/metric.js";
import { offeredMetrics } from "../../../metrics/offered.js";
import { workingsOf } from "../../../metrics/terms.js";
import type { Database } from "../../../mongo/database.js";
import type { Hide } from "../../../tools/context.js";

const MAX_DESCRIPTION = 200;
const MAX_WORKINGS = 200;
const LEAD =
  'The team\'s metrics. Prefer query_metrics to your own query wherever one fits. Its columns are "period" (with a grain), each `by` path and each metric. Ask for a part as metric.part.';

/** The list of metrics for the cached part of the prompt. Empty if none is offered. */
export async function metricsPrompt(database: Database, hide?: Hide): Promise<string> {
  const metrics = await offeredMetrics(database, hide);
  const lines = metrics.map((metric) => {
    const parts = [...partsOf(metric, database.definitions.metrics), ...(metric.target ? TARGET_PARTS : [])];
    const facts = [
      ...factsOf(metric),
      metric.synonyms.length > 0 && `also ${metric.synonyms.join(", ")}`,
      parts.length > 0 && `parts ${parts.join(", ")}`,
      metric.dimensions.length > 0 && `by ${metric.dimensions.join(", ")}`,
    ];
    return `${metric.name} (${facts.filter(Boolean).join("; ")}) ${clip(metric.description ?? "", MAX_DESCRIPTION)}`.trim();
  });
  return lines.length > 0 ? [LEAD, ...lines].join("\n") : "";
}

/** What it counts and by which date, in fewer characters than a sentence takes. */
function factsOf(metric: Metric): string[] {
  if (metric.kind !== "measure") return [clip(workingsOf(metric), MAX_WORKINGS)];
  const { collection, filter, time, active, snapshot } = metric;
  const level = active?.join(" to ") ?? snapshot;
  return [
    filter ? `${collection} ${clip(JSON.stringify(filter), MAX_WORKINGS)}` : collection,
    time ? `dated ${time}` : level ? `at a period's end, by ${level}` : "no period",
  ];
}
