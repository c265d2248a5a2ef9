import { createRequire } from "node:module";
import { createCanvas, loadImage } from "@napi-rs/canvas";
import { describe, expect, it } from "vitest";
import { drawChart } from "../../src/render/chart/chart.js";
import { shortenApart } from "../../src/render/chart/labels.js";
import { plotOf } from "../../src/render/chart/plot.js";
import { tabulate } from "../../src/render/table/tabulate.js";

const plot = (kind, rows, x = "x", y = ["y"]) => plotOf(tabulate(rows, "UTC"), { kind, x, y });
const draw = (kind, rows, y = ["y"], options = {}) =>
  drawChart(tabulate(rows, "UTC"), { kind, x: "x", y }, { title: "Orders", ...options });
const rowsOf = (length, row) => Array.from({ length }, (_, index) => row(index));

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

describe("what is plotted", () => {
  it("puts dates in order and to scale, with gaps for missing values", () => {
    const rows = [
      [11, 3],
      [2, NaN],
      [1, 5],
    ].map(([day, y]) => ({ x: new Date(Date.UTC(2026, 0, day)), y }));
    const { labels, positions, series } = plot("line", rows);
    expect(labels).toEqual(["2026-01-01", "2026-01-02", "2026-01-11"]);
    expect(positions.map((time) => (time - positions[0]) / 86_400_000)).toEqual([0, 1, 10]);
    expect(series[0].values).toEqual([5, null, 3]);
  });

  it("keeps time in order beside a group with no date, and says that it is left out", () => {
    const rows = [null, "2026-03", "2026-01"].map((x, y) => ({ x, y }));
    expect(plot("line", rows)).toMatchObject({
      labels: ["2026-01", "2026-03"],
      series: [{ values: [2, 1] }],
      xName: "x (null is not drawn)",
    });
  });

  it("keeps the order of a ranking", () => {
    expect(
      plot("bar", [
        { x: 2026, y: 9 },
        { x: 2024, y: 1 },
      ]).labels,
    ).toEqual(["2026", "2024"]);
  });

  it("labels by every part of a compound key", () => {
    expect(plot("bar", [{ _id: { year: 2026, month: 3 }, y: 1 }], "_id").labels).toEqual(["2026 / 3"]);
  });

  it("makes a series of each group in a second dimension", () => {
    const rows = [
      ["Jan", "free", 1],
      ["Jan", "pro", 2],
      ["Feb", "pro", 3],
    ].map(([month, plan, y]) => ({ _id: { month, plan }, y }));
    expect(plot("line", rows, "month")).toMatchObject({
      labels: ["Jan", "Feb"],
      series: [
        { name: "free", values: [1, null] },
        { name: "pro", values: [2, 3] },
      ],
    });
  });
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

it.each([
  ["there are no rows", "bar", []],
  ['the result has no column "x"', "bar", [{ y: 1 }]],
  ['the result has no column "y"', "bar", [{ x: 1 }]],
  ['"y" does not hold numbers', "bar", [{ x: 1, y: "12" }]],
  ["there are no numbers to draw", "bar", [{ x: 1, y: NaN }]],
  ["a line needs at least two points", "line", [{ x: 1, y: 1 }]],
  [
    'several rows have the same "x"',
    "line",
    [
      { x: 1, y: 1 },
      { x: 1, y: 2 },
    ],
  ],
  ["its labels are in a script that the chart's font lacks", "bar", [{ x: "\u{31350}", y: 1 }]],
  ["it would have more than 500 bars", "bar", rowsOf(501, (x) => ({ x, y: 1 }))],
])("draws nothing when %s", async (obstacle, kind, rows) => {
  expect(await draw(kind, rows)).toEqual({ obstacle });
});
