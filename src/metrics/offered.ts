import type { Definitions, Metric } from "../definitions/definitions.js";
import type { VisibleReader } from "../mongo/catalog/visible-reader.js";
import type { Database } from "../mongo/database.js";
import type { Hide } from "../tools/context.js";
import { dimensionsOf, isDated, measuresOf, placesNeededBy } from "./measures.js";
import { pathFor, type Place, placesOn, routeOf } from "./routes.js";
import { clip } from "../base/text.js";

const MAX_DESCRIPTION = 200;

/** The metrics that read nothing hidden, each with only the dimensions that read nothing hidden. */
export async function offeredMetrics(database: Database, hide?: Hide): Promise<Metric[]> {
  const { definitions } = database;
  const reader = database.under(hide);
  const offered: Metric[] = [];
  for (const metric of definitions.metrics.values()) {
    if (!(await isOffered(metric, definitions, reader))) continue;
    const measures = measuresOf([metric], definitions);
    const dimensions: string[] = [];
    for (const path of dimensionsOf(metric, definitions)) {
      const places = measures.flatMap((measure) =>
        placesOn(routeOf(definitions, measure.collection, pathFor(definitions, measure, measures, path))),
      );
      if (await areVisible(places, reader)) dimensions.push(path);
    }
    offered.push({ ...metric, dimensions });
  }
  return offered;
}

async function isOffered(metric: Metric, definitions: Definitions, reader: VisibleReader): Promise<boolean> {
  for (const measure of measuresOf([metric], definitions)) {
    const dataset = await reader.outline(measure.collection);
    if (!dataset || dataset.readsHidden({ expression: measure.value })) return false;
    if (!(await areVisible(placesNeededBy(measure, definitions), reader))) return false;
  }
  return true;
}

export async function areVisible(places: Place[], reader: VisibleReader): Promise<boolean> {
  for (const { collection, path } of places) {
    const dataset = await reader.outline(collection);
    if (!dataset || dataset.hides(path)) return false;
  }
  return true;
}

/** The list of metrics for the cached part of the prompt. Empty if none is offered. */
export async function metricsPrompt(database: Database, hide?: Hide): Promise<string> {
  const { definitions } = database;
  const lines = (await offeredMetrics(database, hide)).map((metric) => {
    const measures = measuresOf([metric], definitions);
    const facts = [
      "ratio" in metric ? metric.ratio.join("/") : metric.collection,
      metric.synonyms.length > 0 && `also ${metric.synonyms.join(", ")}`,
      metric.dimensions.length > 0 && `by ${metric.dimensions.join(", ")}`,
      isDated(metric, definitions) ? measures.every(({ active }) => active) && "at a period's end" : "no period",
    ];
    return `${metric.name} (${facts.filter(Boolean).join("; ")}) ${clip(metric.description ?? "", MAX_DESCRIPTION)}`.trim();
  });
  if (lines.length === 0) return "";
  return ["The team's metrics. Prefer query_metrics to your own query wherever one fits:", ...lines].join("\n");
}
