import type { Plot } from "../plot/plot.js";
import type { Painting } from "./brush.js";
import { shortenApart } from "./labels.js";
import { barText, INK, LEVEL, MUTED } from "./look.js";

const HEAD_HEIGHT = 44;
const MAX_HEIGHT = 1200;
const MAX_CELL = { width: 84, height: 28 };
/** The least room in which a cell or a row is given its text. */
const LEGIBLE = { width: 19, height: 13 };

/** A cohort in each row, darker where more of it came back. Where they are many, the rows grow thin and none is left out. */
export function heat({ places, series: [sizes, ...units], xName }: Plot): Painting {
  const names = shortenApart(
    places.map(({ label }) => label),
    30,
  );
  // Nearly everyone is active in the unit in which they join, which would leave the rest pale.
  const later = units.length > 1 ? units.slice(1) : units;
  const highest = later
    .flatMap(({ values }) => values)
    .reduce((most: number, share) => Math.max(most, share ?? 0), 0);
  const hasUnfinished = units.some(({ unfinished }) => unfinished?.includes(true));
  return {
    height: HEAD_HEIGHT + Math.min(MAX_HEIGHT, places.length * MAX_CELL.height),
    notes: [
      `The share of each cohort that was active, in percent.${hasUnfinished ? " A dashed cell is unfinished." : ""}`,
    ],
    paint(brush, area) {
      const sizeTexts = sizes?.values.map((size) => barText(size ?? 0, undefined)) ?? [];
      const widest = (texts: string[]): number =>
        Math.max(...[...new Set(texts)].map((text) => brush.widthOf(text, { size: 12 })));
      const left = area.left + widest([...names, "Cohort"]) + widest([...sizeTexts, "Size"]) + 24;
      const top = area.top + HEAD_HEIGHT;
      const width = Math.min(MAX_CELL.width, (area.right - left) / units.length);
      const height = Math.min(MAX_CELL.height, (area.bottom - top) / places.length);
      const muted = { colour: MUTED, size: 12 };
      brush.write(xName, left, top - 32, muted);
      brush.write("Cohort", area.left, top - 12, muted);
      brush.write("Size", left - 8, top - 12, { ...muted, align: "right" });
      for (let row = 0; row < places.length; row += Math.ceil(LEGIBLE.height / height)) {
        brush.write(names[row] ?? "", area.left, top + (row + 0.5) * height, { size: 12 });
        brush.write(sizeTexts[row] ?? "", left - 8, top + (row + 0.5) * height, { size: 12, align: "right" });
      }
      const isLegible = width >= LEGIBLE.width && height >= LEGIBLE.height;
      const gap = Math.min(width, height) >= 8 ? 1 : 0;
      for (const [at, { name, values, unfinished }] of units.entries()) {
        const x = left + at * width;
        if (at % Math.ceil((units.length > 100 ? 30 : LEGIBLE.width) / width) === 0)
          brush.write(name, x + width / 2, top - 12, { ...muted, size: 11, align: "center" });
        for (const [row, share] of values.entries()) {
          if (share === null) continue;
          const y = top + row * height;
          const depth = Math.min(1, share / Math.min(1, 1.3 * highest || 1)) * (unfinished?.[row] ? 0.4 : 1);
          const [x2, y2] = [x + width - gap, y + height - gap];
          brush.box(x, y, width - gap, height - gap, LEVEL + Math.round(16 + depth * 239).toString(16));
          if (unfinished?.[row])
            brush.line(
              [
                [x, y],
                [x2, y],
                [x2, y2],
                [x, y2],
                [x, y],
              ],
              MUTED,
              { dashed: true },
            );
          if (!isLegible) continue;
          const text =
            share > 0 && share < 0.01
              ? "<1"
              : String(Math.min(Math.round(share * 100), share < 1 ? 99 : 100));
          const lettering = { size: width < 30 ? 9 : 12, colour: depth > 0.6 ? "#ffffff" : INK };
          brush.write(text, x + width / 2, y + height / 2, { ...lettering, align: "center" });
        }
      }
    },
  };
}
