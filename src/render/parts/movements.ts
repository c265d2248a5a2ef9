import { capitalised } from "../../base/text.js";
import { MOVEMENTS } from "../../definitions/metric.js";
import { textsOf } from "../table/columns.js";
import { earlierHeading, type Readable } from "../table/readable.js";
import { keysHeading, markedNames, type PartFigures, UNFINISHED_NOTE } from "./figures.js";

export const BRIDGE = ["opening", ...MOVEMENTS, "closing"];
const LINES = [...BRIDGE, "net_retention", "gross_retention"];

/** From opening down to closing, with a column for each period or group, as in a statement of accounts. */
export function bridge(figures: PartFigures): Readable {
  const opening = figures.parts.get("opening");
  const earlier = figures.names.length === 1 ? figures.earlierOf(opening) : undefined;
  const names = markedNames(figures).map((name) => name || capitalised(opening?.kind.periodName ?? "amount"));
  const columns = [
    keysHeading(figures) || "Movement",
    ...names,
    ...(earlier && opening ? [earlierHeading(earlier, opening)] : []),
  ];
  return {
    columns,
    numeric: columns.map((_, at) => at > 0),
    rows: LINES.flatMap((part) => {
      const column = figures.parts.get(part);
      const then = earlier && figures.earlierOf(column);
      return column
        ? [[capitalised(part.replace("_", " ")), ...textsOf(column), ...(then ? textsOf(then) : [])]]
        : [];
    }),
    // Where there is no room for every period, the oldest go first.
    ids: figures.keys[0]?.kind.grain ? names.map((_, at) => names.length - at) : [],
    about: figures.isPartial.includes(true) ? UNFINISHED_NOTE : "",
  };
}
