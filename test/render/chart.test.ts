import { createRequire } from "node:module";
import { createCanvas, loadImage } from "@napi-rs/canvas";
import { describe, expect, it } from "vitest";
import { chartObstacle, drawChart } from "../../src/render/chart/chart.js";
import { shortenApart } from "../../src/render/chart/labels.js";
import { tabulate } from "../../src/render/table/tabulate.js";
import { rowsOf } from "./support.js";

const draw = (kind, rows, y = ["y"], options = {}) =>
  drawChart(tabulate(rows, "UTC"), { kind, x: "x", y }, { title: "Orders", ...options });

const FIRST = "245,158,11,255";
const SECOND = "37,99,168,255";

async function pixelsOf({ png }) {
  const image = await loadImage(png);
  const context = createCanvas(image.width, image.height).getContext("2d");
  context.drawImage(image, 0, 0);
  const { data } = context.getImageData(0, 0, image.width, image.height);
  const words = new Uint32Array(data.buffer, data.byteOffset, data.length / 4);
  const count = (colour) => {
    const [word] = new Uint32Array(Uint8Array.from(colour.split(",")).buffer);
    return words.filter((other) => other === word).length;
  };
  return { corner: data.subarray(0, 4).join(), count };
}

it.each([
  [
    ["Enterprise renewal for region no. 1", "Enterprise renewal for region no. 12", "Free"],
    ["Enterprise …no. 1", "Enterprise …no. 12", "Free"],
  ],
  [
    ["Enterprise renewal for the north", "Starter renewal for the north"],
    ["Enterprise renewal for …", "Starter renewal for the…"],
  ],
])("shortens the labels %j so that they still differ", (labels, shortened) => {
  expect(shortenApart(labels, 24)).toEqual(shortened);
});

describe("the picture", () => {
  it.each([
    ["upright", "a"],
    ["sideways", "a long product name ".repeat(9)],
  ])("has %s bars in proportion, on white", async (_, name) => {
    const { corner, count } = await pixelsOf(await draw("bar", [{ x: name, y: 30, z: -10 }], ["y", "z"]));
    expect(corner).toBe("255,255,255,255");
    expect(count(FIRST) / count(SECOND)).toBeCloseTo(3, 0);
  });

  it("shows a count beside revenue on an axis of its own", async () => {
    const { count } = await pixelsOf(await draw("bar", [{ x: "EU", y: 2_000_000, z: 90 }], ["y", "z"]));
    expect(count(SECOND)).toBeGreaterThan(count(FIRST) / 2);
  });

  it("has a line for each series of 200 points", async () => {
    const rows = rowsOf(200, (x) => ({ x, y: x, z: 100 - x }));
    const { count } = await pixelsOf(await draw("line", rows, ["y", "z"]));
    expect(Math.min(count(FIRST), count(SECOND))).toBeGreaterThan(2000);
  });

  it.each(["stacked", "share"])("%s bars are in proportion", async (kind) => {
    const { count } = await pixelsOf(await draw(kind, [{ x: "a", y: 30, z: 10 }], ["y", "z"]));
    expect(count(FIRST) / count(SECOND)).toBeCloseTo(3, 0);
  });

  it("has slices in proportion", async () => {
    const { count } = await pixelsOf(
      await draw("pie", [
        { x: "a", y: 10 },
        { x: "b", y: 30 },
      ]),
    );
    expect(count(FIRST) / count(SECOND)).toBeCloseTo(3, 0);
  });

  it("moves a scatter's point with its value", async () => {
    const drawn = (y) =>
      draw("scatter", [
        { x: 0, y: 0 },
        { x: 5, y },
        { x: 9, y: 9 },
      ]);
    expect((await drawn(3)).png.equals((await drawn(4)).png)).toBe(false);
  });

  it("numbers a label that the font lacks, and says what it stands for", async () => {
    const chart = await draw("bar", [
      { x: "Oslo", y: 2 },
      { x: "\u{31350}", y: 1 },
    ]);
    expect(chart.key).toBe("The chart's font lacks some letters: [1] is \u{31350}.");
    expect((await pixelsOf(chart)).count(FIRST)).toBeGreaterThan(10_000);
  });

  it("takes the letters that it lacks from an extra font", async () => {
    const rows = [{ x: "𝐀", y: 1 }];
    const { resolve } = createRequire(import.meta.url);
    const drawIn = (font) =>
      draw("bar", rows, ["y"], { fontPath: resolve(`dejavu-fonts-ttf/ttf/${font}.ttf`) });
    const [serif, maths] = [await drawIn("DejaVuSerif-Bold"), await drawIn("DejaVuMathTeXGyre")];
    expect(serif.png.equals(maths.png)).toBe(false);
    expect(await draw("bar", rows, ["y"], { fontPath: "missing.ttf" })).toEqual({
      obstacle: expect.stringContaining("could not be loaded"),
    });
  });
});

it("passes on why a chart cannot be drawn", async () => {
  expect(await draw("bar", [])).toEqual({ obstacle: "there are no rows" });
});

it.each([5, 2000])("checks a chart of %i rows without drawing it", async (length) => {
  const table = tabulate(
    rowsOf(length, (x) => ({ x, y: 1 })),
    "UTC",
  );
  const check = (y) => chartObstacle({ ...table, chart: { kind: "line", x: "x", y } });
  expect(await check(["y"])).toBeUndefined();
  expect(await check(["z"])).toContain('no column "z"');
});
