import { expect, it } from "vitest";
import { toCsv } from "../../src/render/table/csv.js";

const csvOf = (columns, ...rows) => toCsv({ columns, numeric: columns.map(() => false), rows }).toString();
const fieldOf = (cell) => csvOf(["a", "b"], [cell, 1]).slice("\uFEFFa,b\r\n".length, -",1\r\n".length);

it("writes UTF-8 with a byte order mark, Windows line ends and quoting", () => {
  expect(csvOf(["city", "note", "ok", "n"], ["東京", 'a,"b"\nc', false, null])).toBe(
    '\uFEFFcity,note,ok,n\r\n東京,"a,""b""\nc",false,\r\n',
  );
});

it.each(["=1+1", "+1", "-1+1", "@SUM(A1)", "  =1", "\u200B=1", "＝1", "-Infinity"])(
  "makes %j text, as a cell and as a heading",
  (text) => {
    expect(csvOf([text], [text])).toBe(`\uFEFF'${text}\r\n'${text}\r\n`);
  },
);

it.each([-5, -0.25, -1e-7, "-12.50", "-1.5E+30", "-9007199254740993"])(
  "leaves the number %j intact",
  (cell) => {
    expect(fieldOf(cell)).toBe(String(cell));
  },
);

it("keeps a row whose only cell is empty", () => {
  expect(csvOf(["a"], [null], [1])).toBe('\uFEFFa\r\n""\r\n1\r\n');
});

it("writes times so that Excel shows all of them", () => {
  expect(fieldOf("2026-03-01 10:00:05")).toBe("2026-03-01 10:00:05");
  expect(fieldOf("2026-03-01 10:00:05.120")).toBe("2026-03-01T10:00:05.120");
});

it("cuts a cell that would spill into the next row, and says so", () => {
  const field = fieldOf("x".repeat(40_000));
  expect(field).toHaveLength(32_767);
  expect(field).toMatch(/cut from 40000 characters]$/);
});
