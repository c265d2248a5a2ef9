import type { Document } from "mongodb";
import type { Attributes } from "../../base/attributes.js";
import { Calendar } from "../../time/calendar.js";
import type { Dataset } from "../catalog/dataset.js";
import { bindFilter } from "./filter.js";
import { bindQuery } from "./query.js";
import { withComputedInline } from "./values/computed.js";
import { Findings } from "./values/findings.js";
import { frameOf } from "./values/frame.js";

/**
 * Binds a default or a row filter, given as plain JSON, against a dataset in which nothing is hidden. Its findings
 * and its dates are kept apart from the query's, which the asker gets to see.
 */
export function bindTrustedFilter(
  filter: Document,
  dataset: Dataset,
  { zone, now, team }: Calendar,
  me?: Attributes,
): { filter: Document; findings: Findings } {
  const datasets = new Map([[dataset.name, dataset]]);
  const findings = new Findings(datasets, new Calendar(zone, now, team), [], new Map(), new Map(), me);
  const feed = findings.enter(dataset.name);
  const frame = frameOf(feed.root, { findings, step: findings.start(feed) });
  const stored = withComputedInline(findings.decode(filter) as Document, dataset, findings);
  const bound = bindFilter(stored, frame);
  findings.finish();
  return { filter: bound, findings };
}

/** What can be told, without the other collection, of a default that reads one. */
export function findingsOfJoined(
  filter: Document,
  dataset: Dataset,
  { zone, now, team }: Calendar,
  me?: Attributes,
): Findings {
  const request = { operation: "count", collection: dataset.name, filter } as const;
  return bindQuery(
    request,
    new Map([[dataset.name, dataset]]),
    new Calendar(zone, now, team),
    [],
    undefined,
    me,
  ).findings;
}
