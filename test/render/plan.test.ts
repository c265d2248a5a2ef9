import { describe, expect, it } from "vitest";
import { thinnedLine, thinnedScatter } from "../../src/render/chart/thin.js";
import { plotOf } from "../../src/render/plot/plan.js";
import { FIGURE, KEY, rowsOf, tableFrom, TOTAL } from "./support.js";

function plot(kind, rows, { kinds = {}, x = "x", y = ["y"], series, ...rest } = {}) {
  const made = plotOf(tableFrom(rows, kinds, rest), { kind, x, y, series });
  if ("obstacle" in made) return made;
  const values = Object.fromEntries(made.series.map((one) => [one.name, one.values]));
  return { ...made, labels: made.places.map(({ label }) => label), values };
}

const counted = { kinds: { x: KEY, y: TOTAL } };
const twos = (...xs) => xs.map((x) => ({ x, y: 2 }));
const may = (...days) => twos(...days.map((day) => new Date(Date.UTC(2026, 4, day))));

describe("time", () => {
  it.each([
    ["line", TOTAL, [2, 2, 0, 0, 2]],
    ["bar", TOTAL, [2, 2, 0, 0, 2]],
    ["line", FIGURE, [2, 2, null, null, 2]],
    ["line", {}, [2, 2, null, null, 2]],
  ])("a %s of %j has the absent days as %j", (kind, y, values) => {
    const made = plot(kind, may(5, 1, 2), { kinds: { y } });
    expect(made.labels).toEqual([1, 2, 3, 4, 5].map((day) => `2026-05-0${day}`));
    expect(made.values.y).toEqual(values);
  });

  it.each([
    [undefined, "2025-12", "2026-01", "2026-02"],
    [undefined, "2025-Q4", "2026-Q1", "2026-Q2"],
    [undefined, "2026-W52", "2026-W53", "2027-W01"],
    ["week", "2026-03-01", "2026-03-08", "2026-03-15"],
    ["quarter", "2026-02-01", "2026-05-01", "2026-08-01"],
    ["year", 2024, "2025", 2026],
  ])("with the grain %s, finds the period after %s", (grain, first, absent, last) => {
    const made = plot("line", twos(last, first), { kinds: { x: { grain }, y: TOTAL } });
    expect(made).toMatchObject({ labels: [String(first), absent, String(last)], values: { y: [2, 0, 2] } });
  });

  it("takes no day as absent between the firsts of months, or between readings", () => {
    expect(plot("line", twos("2026-01-01", "2026-02-01", "2026-03-01"), counted).values.y).toEqual([2, 2, 2]);
    expect(plot("line", twos("2026-01-01 10:07", "2026-01-03 11:30"), counted).values.y).toEqual([2, 2]);
  });

  it("has no zero for the hour that a clock change skips", () => {
    const rows = twos(...["00", "01", "04"].map((hour) => `2026-03-29 ${hour}:00`));
    const { labels } = plot("line", rows, { ...counted, timeZone: "Europe/Oslo" });
    expect(labels.map((label) => label.slice(11, 13))).toEqual(["00", "01", "03", "04"]);
  });

  it("draws no zero where rows were cut off", () => {
    expect(plot("line", may(1, 3), { ...counted, truncated: true })).toMatchObject({
      values: { y: [2, null, 2] },
      footnotes: ["Only the first 2 rows are drawn."],
    });
  });

  it("adds only the ends of a gap of centuries", () => {
    expect(plot("line", [...twos("1066-10-14"), ...may(1, 2)], counted).values.y).toEqual([2, 0, 0, 2, 2]);
  });

  it("marks an unfinished month, also when it is a year and a number", () => {
    const rows = [12, 11].map((month) => ({ _id: { year: 2026, month }, y: 1 }));
    const kinds = { "_id.month": { grain: "month", partial: ["2026-12-01"] } };
    for (const x of ["_id", "month"]) {
      expect(plot("line", rows, { kinds, x }).places).toMatchObject([
        { label: "2026-11", isPartial: false },
        { label: "2026-12", isPartial: true },
      ]);
    }
  });

  it("says that a group with no date is left out of a line", () => {
    expect(plot("line", twos(null, "2026-02", "2026-01"))).toMatchObject({
      labels: ["2026-01", "2026-02"],
      footnotes: ["Rows with no x are not drawn."],
    });
  });

  it("keeps the order of a ranking of days, and adds none", () => {
    const rows = may(9, 1, 5).map(({ x }, rank) => ({ x, y: 9 - rank }));
    expect(plot("bar", rows, counted).labels).toEqual(["2026-05-09", "2026-05-01", "2026-05-05"]);
  });
});

describe("series", () => {
  const countries = rowsOf(22, (n) => ({
    x: `2026-0${1 + (n % 2)}`,
    country: `c${n >> 1}`,
    y: 1 + (n >> 1),
  }));

  it.each(["country", undefined])("draws the largest and Other, with series: %s", (series) => {
    const { values } = plot("bar", countries, { ...counted, series });
    expect(Object.keys(values)).toEqual(["c10", "c9", "c8", "c7", "c6", "c5", "Other (5)"]);
    expect(values["Other (5)"]).toEqual([15, 15]);
  });

  it("never adds averages into Other", () => {
    const made = plot("line", countries, { kinds: { y: FIGURE }, series: "country" });
    expect(made.series).toHaveLength(6);
    expect(made.footnotes).toEqual(["The 6 largest of 11 are drawn."]);
  });

  it("names series by their labels, and has 0 where one has no row", () => {
    const rows = [
      { x: "a", s: 1, y: 1 },
      { x: "a", s: 2, y: 2 },
      { x: "b", s: 2, y: 3 },
    ];
    const kinds = {
      y: TOTAL,
      s: {
        labels: [
          ["1", "trial"],
          ["2", "active"],
        ],
      },
    };
    expect(plot("stacked", rows, { kinds, series: "s" }).values).toEqual({ active: [2, 3], trial: [1, 0] });
  });

  it("says what a pie's shares are of, and never adds averages up", () => {
    expect(plot("pie", twos("a", "b"), counted).footnotes).toEqual(["Shares are of these 2 rows together."]);
    const averages = Array.from({ length: 11 }, (_, at) => ({ x: "May", country: `C${at}`, y: 400 + at }));
    const { series, footnotes } = plot("stacked", averages, {
      series: "country",
      kinds: { y: { role: "figure" } },
    });
    expect([series.length, footnotes.at(-1)]).toEqual([6, "The 6 largest of 11 are drawn."]);
  });

  it.each([
    ["pie", FIGURE, "bar"],
    ["stacked", FIGURE, "bar"],
    ["pie", { ...FIGURE, isSum: true }, "pie"],
  ])("a %s of %j is drawn as a %s", (kind, y, drawn) => {
    expect(plot(kind, twos("a", "b"), { kinds: { y } }).kind).toBe(drawn);
  });

  it("draws no pie of several currencies", () => {
    const rows = ["USD", "EUR"].map((x) => ({ x, y: 2 }));
    expect(plot("pie", rows, { kinds: { y: { ...TOTAL, currencyIn: "x" } } }).kind).toBe("bar");
  });

  it("draws a line in place of hundreds of days, and the largest of hundreds of names", () => {
    expect(plot("bar", may(...rowsOf(300, (day) => day + 1)), counted).kind).toBe("line");
    const named = plot(
      "bar",
      rowsOf(300, (at) => ({ x: `n${at}`, y: (at * 7) % 300 })),
      counted,
    );
    expect(named.values.y).toEqual(rowsOf(30, (at) => 299 - at));
    expect(named.footnotes).toEqual(["The 30 largest of 300 are drawn."]);
  });

  it("draws the later period alone when the earlier has no figures", () => {
    const made = plot("bar", [{ x: "a", y: 2, z: null }], {
      kinds: { z: { earlierOf: "y" } },
      y: ["y", "z"],
    });
    expect(made.values).toEqual({ y: [2] });
  });

  it("keeps apart two records of one name", () => {
    const rows = rowsOf(4, (y) => ({ period: `2026-0${1 + (y >> 1)}-01`, s: "Acme", y }));
    const kinds = { period: { ...KEY, grain: "month" }, s: { ...KEY, heading: "Account" } };
    expect(plot("line", rows, { kinds, x: "period", series: "s" }).values).toEqual({
      Acme: [0, 2],
      "Acme (2)": [1, 3],
    });
  });

  it("names the periods in the legend of a comparison", () => {
    const kinds = { y: { heading: "Revenue" }, z: { earlierOf: "y", periodName: "October 2026" } };
    const made = plot("bar", [{ x: "a", y: 2, z: 1 }], { kinds, y: ["y", "z"] });
    expect(Object.keys(made.values)).toEqual(["Revenue", "October 2026"]);
  });

  it("puts a metric's hours in order, and marks the unfinished one", () => {
    const x = { ...KEY, grain: "hour", partial: ["2026-05-01T02:00"] };
    const { places } = plot("line", twos("2026-05-01T00:00", "2026-05-01T02:00"), { kinds: { x, y: TOTAL } });
    expect(places.map(({ label, isPartial }) => [label, isPartial])).toEqual(
      rowsOf(3, (hour) => [`2026-05-01 0${hour}:00`, hour === 2]),
    );
  });

  it("gathers a pie's small slices, so that it stays whole", () => {
    const { labels, values } = plot(
      "pie",
      rowsOf(10, (n) => ({ x: `c${n}`, y: n + 1 })),
    );
    expect(labels.at(-1)).toBe("Other (4)");
    expect(values.y).toEqual([10, 9, 8, 7, 6, 5, 10]);
  });

  it("keeps a scatter's points that share an x", () => {
    const rows = [
      { x: 1, s: "a", y: 1 },
      { x: 1, s: "a", y: 2 },
      { x: 0, s: "b", y: 3 },
    ];
    expect(plot("scatter", rows, { series: "s" })).toMatchObject({
      positions: [0, 1, 1],
      values: { a: [null, 1, 2], b: [3, null, null] },
    });
  });
});

it("thins points, and keeps each spike and break", () => {
  const positions = rowsOf(10_000, (n) => n);
  const values = positions.map((n) => (n === 8003 ? null : ({ 777: 99, 4321: -99 }[n] ?? n % 7)));
  const kept = thinnedLine(positions, values);
  expect(kept.length).toBeLessThan(2000);
  expect(kept).toEqual(expect.arrayContaining([0, 777, 4321, 8003, 9999]));
  expect(thinnedScatter([0, 0, 5], [1, 1, 1])).toHaveLength(2);
});

it.each([
  ['the result has no column "x", only "y"', "bar", [{ y: 1 }]],
  ['the result has no column "s", only "x", "y"', "bar", twos(1), "s"],
  ['"y" does not hold numbers', "bar", [{ x: 1, y: "12" }]],
  ["there are no numbers to draw", "bar", [{ x: 1, y: NaN }]],
  ["a line needs at least two points", "line", twos(1)],
  ['several rows have the same "x"', "line", twos(1, 1)],
  ['several rows have the same "x" and "s"', "stacked", rowsOf(2, () => ({ x: 1, s: "a", y: 1 })), "s"],
  ['"series" and "x" are the same column', "bar", twos(1), "x"],
  ["a negative number is no part of a whole", "pie", [{ x: 1, y: -1 }]],
  ['shares need "series", or more than one "y"', "share", twos(1, 2)],
  ['"x" holds neither numbers nor dates', "scatter", twos("a", "b")],
])("draws nothing when %s", (obstacle, kind, rows, series) => {
  expect(plot(kind, rows, { series })).toEqual({ obstacle });
});
