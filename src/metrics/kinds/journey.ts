import { ToolExecutionError } from "../../base/tool-error.js";
import { type Ask, sourceOf } from "../plan/ask.js";
import type { AggregateNode, Source, Trail, Value } from "../plan/nodes.js";
import { pathsTo, routeOf } from "../plan/routes.js";

/** The entities of a funnel, a retention or movements. They alone take `by` and filters, so that nobody changes group. */
export function entitiesOf({ name, of }: { name: string; of: string }, ask: Ask): Source {
  return sourceOf({ name, collection: of }, ask);
}

/** A metric's documents, and the way from each to its entity. */
export function trailOf(
  metric: string,
  of: string,
  ask: Ask,
  only: Pick<Ask, "filters" | "asked"> = { filters: [], asked: {} },
): Trail & { value: Value } {
  const { definitions } = ask;
  // The definitions file allows only a measure here, with or without filters.
  const { source, dating, value } = ask.plan(metric, {
    ...ask,
    by: [],
    ...only,
  }) as AggregateNode;
  const paths = pathsTo(definitions, source.collection, { collection: of, path: "_id" });
  // Of a buyer and a seller, it is the one that the metric counts.
  const counted = paths.filter(
    (path) => value.of === `$${routeOf(definitions, source.collection, path).path}`,
  );
  const [entity, another] = counted.length > 0 ? counted : paths;
  if (entity && !another) return { source, dating, entity, value };
  throw new ToolExecutionError(
    entity
      ? `${metric} refers to ${of} in several ways: ${paths.join(", ")}. Use a metric whose distinct is one of them.`
      : `${metric} does not lead to ${of} within three references.`,
  );
}
