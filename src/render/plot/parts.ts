import { capitalised } from "../../base/text.js";
import { MOVEMENTS } from "../../definitions/metric.js";
import type { ChartSpec } from "../../results/table.js";
import { keysHeading, type PartFigures, partFiguresOf } from "../parts/figures.js";
import { openNote } from "../parts/funnel.js";
import { BRIDGE } from "../parts/movements.js";
import { displayOf } from "../parts/parts.js";
import { laterUnitsOf, type RetentionDisplay } from "../parts/retention.js";
import type { Column } from "../table/columns.js";
import type { Table } from "../table/table.js";
import { uncrowded } from "./crowded.js";
import type { Obstacle, Place, Plot, Series } from "./plot.js";
import { MAX_SERIES, numbersOf } from "./series.js";

/** Greens and blues for the gains, orange and red for the losses. */
const MOVEMENT_COLOURS = [2, 5, 1, 0, 3];

/** The picture of a funnel, a retention or movements. */
export function partsPlot(table: Table): Plot | Obstacle | undefined {
  const display = displayOf(table);
  if (!display || display.kind === "target") return undefined;
  const figures = partFiguresOf(table, display.metric);
  if (display.kind === "retention") return heatPlot(figures, display);

  const isFunnel = display.kind === "funnel";
  const isSingle = table.rows.length === 1;
  const columns = (isFunnel ? display.steps : isSingle ? BRIDGE : MOVEMENTS).flatMap((part) => {
    const column = figures.parts.get(part);
    return column ? { ...column, heading: isFunnel ? column.heading : capitalised(part) } : [];
  });
  if (!columns.some(({ cells }) => cells.some(Number)))
    return { obstacle: isFunnel ? "no step counts anyone yet" : "nothing moved" };
  const footnotes = isFunnel ? openNote(figures) : [];
  if (isSingle) {
    const values = columns.map((column) => numbersOf(column)[0] ?? 0);
    return {
      kind: isFunnel ? "funnel" : "waterfall",
      places: columns.map(({ heading, name }) => ({ label: heading, key: name, isPartial: false })),
      series: [{ name: "", values, format: columns[0]?.kind.format, absent: 0 }],
      xName: "",
      footnotes,
    };
  }
  // There are only so many colours, and a long funnel's last step matters most.
  const drawn = columns.filter((_, at) => at < MAX_SERIES - 1 || at === columns.length - 1);
  const plot: Plot = {
    kind: isFunnel ? "bar" : "stacked",
    places: placesOf(figures),
    series: drawn.map((column, at) => ({
      ...seriesOf(column),
      colour: isFunnel ? at : MOVEMENT_COLOURS[at],
    })),
    xName: keysHeading(figures),
    footnotes,
  };
  return uncrowded(plot, figures.keys, table.timeZone);
}

function placesOf({ names, isPartial }: PartFigures): Place[] {
  return names.map((name, row) => ({ label: name || "All", key: name, isPartial: isPartial[row] ?? false }));
}

function seriesOf(column: Column): Series {
  return { name: column.heading, values: numbersOf(column), format: column.kind.format, absent: 0 };
}

/** The first series holds the cohorts' sizes. */
function heatPlot(figures: PartFigures, display: RetentionDisplay): Plot | Obstacle {
  const size = figures.parts.get("size");
  const units = laterUnitsOf(figures, display);
  if (!size || units.length === 0) return { obstacle: "every cohort is empty" };
  return {
    kind: "heat",
    places: placesOf(figures),
    series: [
      seriesOf(size),
      ...units.map(({ part, shares, isUnfinished }): Series => ({
        name: String(part),
        values: shares,
        unfinished: isUnfinished,
        absent: null,
      })),
    ],
    xName: `${capitalised(display.grain)}s after joining`,
    footnotes: [],
  };
}

/** Groups against their targets get a chart unasked. */
export function usualChart({ display, columns, kinds = [], rows }: Table): ChartSpec | undefined {
  const [x, another] = columns.filter((_, at) => kinds[at]?.role === "key");
  if (display?.kind !== "target" || !x || another || rows.length < 2) return undefined;
  return { kind: "bar", x, y: [display.metric, `${display.metric}.expected`] };
}
