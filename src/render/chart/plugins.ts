import type { Plugin } from "chart.js";
import type { Series } from "../plot/plot.js";
import { barText, INK } from "./look.js";

/** A transparent picture cannot be read in a dark theme. */
export const whiteBackground: Plugin = {
  id: "whiteBackground",
  beforeDraw({ ctx, width, height }) {
    ctx.save();
    ctx.fillStyle = "#ffffff";
    ctx.fillRect(0, 0, width, height);
    ctx.restore();
  },
};

/** Writes each value at the end of its bar, unless neighbours would then overlap. */
export function barLabels(series: Series[], sideways: boolean, family: string): Plugin {
  return {
    id: "barLabels",
    afterDatasetsDraw(chart) {
      const { ctx } = chart;
      const marks = series.flatMap(({ values, format }, set) =>
        chart.getDatasetMeta(set).data.flatMap(({ x, y }, index) => {
          const value = values[index];
          return value == null ? [] : [{ x, y, text: barText(value, format), sign: value < 0 ? -1 : 1 }];
        }),
      );
      ctx.save();
      ctx.font = `12px ${family}`;
      ctx.fillStyle = INK;
      ctx.textAlign = "center";
      ctx.textBaseline = "middle";
      const places = marks.map(({ x }) => x).sort((a, b) => a - b);
      const room = Math.min(...places.map((x, index) => (places[index + 1] ?? Infinity) - x));
      if (sideways || marks.every(({ text }) => ctx.measureText(text).width < room)) {
        for (const { x, y, text, sign } of marks) {
          if (sideways) ctx.fillText(text, x + sign * (6 + ctx.measureText(text).width / 2), y);
          else ctx.fillText(text, x, y - sign * 10);
        }
      }
      ctx.restore();
    },
  };
}
