import type { Document } from "mongodb";
import type { Dataset } from "../catalog/dataset.js";
import { decode } from "../language/decode.js";
import { Calendar } from "../language/time.js";
import { frameOf } from "./expression.js";
import { bindFilter } from "./filter.js";
import { Findings } from "./findings.js";

/**
 * Binds a default or a row filter, given as plain JSON, against a dataset in which nothing is hidden. Its findings
 * and its dates are kept apart from the query's, which the asker gets to see.
 */
export function bindTrustedFilter(
  filter: Document,
  dataset: Dataset,
  { zone, now, team }: Calendar,
): { filter: Document; findings: Findings } {
  const findings = new Findings(new Map([[dataset.name, dataset]]), new Calendar(zone, now, team));
  const frame = frameOf(findings.root(dataset.name), { findings });
  return { filter: bindFilter(decode(filter, findings.calendar), frame), findings };
}
