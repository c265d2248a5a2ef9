import fc from "fast-check";
import stringWidth from "string-width";
import { expect, it } from "vitest";
import { alignedLines, cellText } from "../../src/render/table/text-table.js";

it("aligns numbers right and lines up wide characters", () => {
  const rows = [
    ["東京", 5],
    ["👩‍👩‍👧", "1200.50"],
    ["Oslo", null],
  ];
  expect(alignedLines({ columns: ["city", "total"], numeric: [false, true], rows })).toEqual({
    header: ["city    total", "----  -------"],
    rows: ["東京        5", "👩‍👩‍👧    1200.50", "Oslo     null"],
    clipped: false,
    dropped: [],
  });
});

it.each([
  [2026, "2026"],
  [0.1 + 0.2, "0.3"],
  [1234567.891, "1234567.891"],
  [9007199254740991, "9007199254740991"],
  ["a\r\nb\tc", "a b c"],
  ["\u001b[31mred\u001b[0m", "red"],
  ["\u001b]0;title\u0007", "\uFFFD]0;title\uFFFD"],
  ["a\n[b]", "a [b]"],
  ["abc\u202Efed", "abcfed"],
])("writes %j as %j", (cell, text) => {
  expect(cellText(cell)).toBe(text);
});

it("shortens text to fit, and leaves a column out rather than cut its numbers", () => {
  const table = {
    columns: ["note", "n", "big"],
    numeric: [false, true, true],
    rows: [["x".repeat(5000), 12345, "9".repeat(20)]],
  };
  expect(alignedLines(table, { maxLineWidth: 30 })).toMatchObject({
    rows: [`${"x".repeat(22)}…  12345`],
    clipped: true,
  });
  expect(alignedLines(table, { maxCellWidth: 3 }).rows).toEqual([`xx…  12345  ${"9".repeat(20)}`]);
});

it("leaves a column out rather than cut a date", () => {
  const table = { columns: ["day", "n"], numeric: [false, true], rows: [["2026-12-01 (partial)", 1]] };
  expect(alignedLines(table, { maxLineWidth: 22 })).toMatchObject({ clipped: false, dropped: ["n"] });
});

it("bounds a cell of combining marks, which have no width", () => {
  const { rows, clipped } = alignedLines({
    columns: ["a"],
    numeric: [false],
    rows: [[`e${"\u0301".repeat(5000)}`]],
  });
  expect(rows[0].length).toBeLessThan(400);
  expect(clipped).toBe(true);
});

it("keeps any table within the line width and free of controls", () => {
  const text = fc.oneof(fc.string({ unit: "binary", maxLength: 60 }), fc.string({ unit: "grapheme" }));
  const cell = fc.oneof(text, fc.double(), fc.boolean(), fc.constant(null));
  const tables = fc.integer({ min: 1, max: 8 }).chain((length) => {
    const row = (of) => fc.array(of, { minLength: length, maxLength: length });
    return fc.record({
      columns: row(text),
      numeric: row(fc.boolean()),
      rows: fc.array(row(cell), { maxLength: 4 }),
    });
  });
  const property = fc.property(tables, fc.integer({ min: 10, max: 120 }), (table, maxLineWidth) => {
    const { header, rows } = alignedLines(table, { maxLineWidth });
    expect(rows).toHaveLength(table.rows.length);
    for (const line of [...header, ...rows]) {
      expect(stringWidth(line)).toBeLessThanOrEqual(maxLineWidth);
      expect(line).not.toMatch(/[\p{Cc}\p{Cs}\p{Bidi_Control}]/u);
    }
  });
  fc.assert(property, { seed: 4, numRuns: 200 });
});
