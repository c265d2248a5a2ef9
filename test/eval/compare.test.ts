import { Decimal128, Long } from "mongodb";
import { expect, it } from "vitest";
import { haveSameValues, isNearMiss } from "../../src/eval/compare.js";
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

it.each([
  [[{ n: 1 }], [{ name: "a", n: 1 }], true],
  [[{ mean: 2.456 }], [{ mean: 2.46 }], true],
  [[{ mean: 2.46 }], [{ n: 7, mean: 2.456 }], true],
  [[{ mean: 2.456 }], [{ mean: 2.45 }], false],
  [[{ n: 1, name: "a" }], [{ n: 1 }], false],
  [
    [
      { k: "a", n: 1 },
      { k: "b", n: 2 },
    ],
    [
      { k: "a", n: 2, x: 0 },
      { k: "b", n: 1, x: 0 },
    ],
    false,
  ],
])("calls %j against %j a near miss: %s", (a, b, expected) => {
  expect(isNearMiss(tabulate(a, "UTC"), tabulate(b, "UTC"), false)).toBe(expected);
});
