import type { Variant } from "../../definitions/metric.js";
import { allTime, hasNoEarlierHours, movedBack, soFar, windowTo } from "../../time/spans.js";
import type { Ask, Row } from "../plan/ask.js";
import type { Node } from "../plan/nodes.js";

/** A variant only changes the rows and the filters that its metric is planned over, so it works for every kind. */
export function planVariant(variant: Variant, part: string | undefined, ask: Ask): Node {
  const rows = ask.rows.map((row) => row && rowFor(variant, row, ask));
  const filters = variant.filter ? [...ask.filters, variant.filter] : ask.filters;
  return ask.plan(part ? `${variant.metric}.${part}` : variant.metric, { ...ask, rows, filters });
}

function rowFor({ offset, window, at }: Variant, asked: Row, { now, definitions }: Ask): Row | undefined {
  if (offset && hasNoEarlierHours(asked, offset)) return undefined;
  const row = offset ? movedBack(asked, offset) : asked;
  if (!window && !at) return row;
  const passed = soFar(row, now);
  if (!passed) return undefined;
  return window
    ? windowTo(passed.end, window, definitions.calendar)
    : { start: allTime(now).start, end: row.start };
}
