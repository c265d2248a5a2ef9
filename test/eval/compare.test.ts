import { Decimal128, Long } from "mongodb";
import { expect, it } from "vitest";
import { haveSameValues } from "../../src/eval/compare.js";
import { tabulate } from "../../src/render/table/tabulate.js";

const same = (a, b, ordered = false) => haveSameValues(tabulate(a, "UTC"), tabulate(b, "UTC"), ordered);

it("ignores names, the order of columns and the type of a number", () => {
  expect(same([{ _id: "a", n: 0.1 + 0.2 }], [{ total: new Decimal128("0.30"), name: "a" }])).toBe(true);
  expect(same([{ count: 0 }], [])).toBe(true);
});

it("minds the order of rows only when asked", () => {
  const rows = [{ n: 1 }, { n: 2 }];
  expect([same(rows, rows.toReversed()), same(rows, rows.toReversed(), true)]).toEqual([true, false]);
});

it.each([
  [[{ n: 1 }], [{ n: 1 }, { n: 1 }]],
  [[{ n: 1 }], [{ n: "1" }]],
  [[{ n: 1 }], [{ n: 1, extra: 2 }]],
  [[{ n: 12_345_678_901 }], [{ n: 12_345_678_902 }]],
  [[{ n: Long.fromString("9007199254740993") }], [{ n: Long.fromString("9007199254740992") }]],
])("tells %j from %j", (a, b) => {
  expect(same(a, b)).toBe(false);
});
