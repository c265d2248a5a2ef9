import { createRequire } from "node:module";
import type { SKRSContext2D } from "@napi-rs/canvas";
import type { ChartItem } from "chart.js";
import type { ChartSpec } from "../../tools/table.js";
import type { Table } from "../table/table.js";
import { cellText } from "../table/text-table.js";
import { type Obstacle, plotOf } from "./plot.js";
import { styleOf } from "./style.js";

// Each weight is a family of its own: under one alias, the canvas uses the last file for both.
const REGULAR = "DejaVuSans";
const BOLD = "DejaVuSans-Bold";

let libraries: ReturnType<typeof loadLibraries> | undefined;
/** The family that each extra font was registered under, by its path. */
const extraFamilies = new Map<string, string>();

/** `fontPath` is a font for the scripts that the bundled one lacks, such as Chinese and Japanese. */
export async function drawChart(
  table: Table,
  spec: ChartSpec,
  { title, fontPath }: { title: string; fontPath?: string },
): Promise<{ png: Buffer } | Obstacle> {
  const plot = plotOf(table, spec);
  if ("obstacle" in plot) return plot;
  const { Chart, createCanvas, GlobalFonts } = await (libraries ??= loadLibraries());

  let fallback = "";
  if (fontPath) {
    const extra = extraFamilies.get(fontPath) ?? `Mango Extra ${extraFamilies.size}`;
    if (!extraFamilies.has(fontPath) && !GlobalFonts.registerFromPath(fontPath, extra)) {
      return { obstacle: "the font file in Mango's settings could not be loaded" };
    }
    extraFamilies.set(fontPath, extra);
    fallback = `, "${extra}"`;
  }

  const fonts = { regular: `"${REGULAR}"${fallback}`, bold: `"${BOLD}", "${REGULAR}"${fallback}` };
  const { width, height, config } = styleOf(
    plot,
    spec.kind === "line" ? "line" : "bar",
    cellText(title),
    fonts,
  );
  const canvas = createCanvas(width, height);
  const texts = [title, ...(config.data.labels ?? []), ...plot.series.map(({ name }) => name)];
  if (lacksLetters(canvas.getContext("2d"), fonts.regular, texts.join(""))) {
    return { obstacle: "its labels are in a script that the chart's font lacks" };
  }
  // chart.js is typed for a browser's canvas, which this one imitates.
  const chart = new Chart(canvas as unknown as ChartItem, config);
  try {
    return { png: await canvas.encode("png") };
  } finally {
    chart.destroy();
  }
}

async function loadLibraries() {
  const [{ Chart, registerables }, { createCanvas, GlobalFonts }] = await Promise.all([
    import("chart.js"),
    import("@napi-rs/canvas"),
  ]);
  Chart.register(...registerables);
  const { resolve } = createRequire(import.meta.url);
  for (const name of [REGULAR, BOLD]) {
    GlobalFonts.registerFromPath(resolve(`dejavu-fonts-ttf/ttf/${name}.ttf`), name);
  }
  return { Chart, createCanvas, GlobalFonts };
}

/** A letter that no font has is drawn as the same box as a code point that is no character. */
function lacksLetters(context: SKRSContext2D, family: string, text: string): boolean {
  context.font = `100px ${family}`;
  const outline = (character: string): string => {
    const { width, actualBoundingBoxAscent, actualBoundingBoxDescent } = context.measureText(character);
    return [width, actualBoundingBoxAscent, actualBoundingBoxDescent].join();
  };
  const box = outline("\u{10FFFF}");
  return [...new Set(text.match(/(?!\p{ASCII})\p{L}/gu))].some((letter) => outline(letter) === box);
}
