import { createRequire } from "node:module";
import { createCanvas, GlobalFonts } from "@napi-rs/canvas";
import { Chart, type ChartItem, registerables } from "chart.js";
import type { ChartSpec } from "../../results/table.js";
import { type ChartTable, plotOf } from "../plot/plan.js";
import type { Obstacle } from "../plot/plot.js";
import { cellText } from "../table/text-table.js";
import { withKnownLetters } from "./lettering.js";
import { styleOf } from "./style.js";

export { obstacleOf } from "../plot/plan.js";

export interface ChartJob {
  table: ChartTable;
  request: ChartSpec | undefined;
  title: string;
  fontPath: string | undefined;
}

export interface Picture {
  png: Uint8Array;
  /** A sentence without which the picture cannot be read. */
  key?: string | undefined;
}

// Each weight is a family of its own: under one alias, the canvas uses the last file for both.
const REGULAR = "DejaVuSans";
const BOLD = "DejaVuSans-Bold";

Chart.register(...registerables);
for (const name of [REGULAR, BOLD])
  register(createRequire(import.meta.url).resolve(`dejavu-fonts-ttf/ttf/${name}.ttf`), name);

export default function draw({ table, request, title, fontPath }: ChartJob): Picture | Obstacle {
  const plot = plotOf(table, request);
  if ("obstacle" in plot) return plot;
  const extra = fontPath && `Mango${Buffer.from(fontPath).toString("hex")}`;
  if (fontPath && extra && !register(fontPath, extra))
    return { obstacle: "the font file in Mango's settings could not be loaded" };

  const fallback = extra ? `, "${extra}"` : "";
  const fonts = { regular: `"${REGULAR}"${fallback}`, bold: `"${BOLD}", "${REGULAR}"${fallback}` };
  const lettered = withKnownLetters(plot, cellText(title), lackingIn(fonts.regular));
  const { width, height, config } = styleOf(lettered.plot, lettered.title, fonts);
  const canvas = createCanvas(width, height);
  // chart.js is typed for a browser's canvas, which this one imitates.
  const chart = new Chart(canvas as unknown as ChartItem, config);
  try {
    return { png: canvas.encodeSync("png"), key: lettered.key };
  } finally {
    chart.destroy();
  }
}

/** Fonts belong to the process, so an earlier thread may have registered this one. */
function register(path: string, family: string): boolean {
  return GlobalFonts.has(family) || Boolean(GlobalFonts.registerFromPath(path, family));
}

/** A character that no font has is drawn as the same box as a code point that is no character. */
function lackingIn(family: string): (character: string) => boolean {
  const context = createCanvas(1, 1).getContext("2d");
  context.font = `100px ${family}`;
  const outlines = new Map<string, string>();
  const outline = (character: string): string | undefined => {
    if (!outlines.has(character)) {
      const { width, actualBoundingBoxAscent, actualBoundingBoxDescent } = context.measureText(character);
      outlines.set(character, [width, actualBoundingBoxAscent, actualBoundingBoxDescent].join());
    }
    return outlines.get(character);
  };
  return (character) => outline(character) === outline("\u{10FFFF}");
}
