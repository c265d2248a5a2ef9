import { expect, it } from "vitest";
import { trends } from "../../src/render/chart/trends.js";

it.each([
  [3, ["A hollow point is unfinished."]],
  [null, []],
])("explains the hollow point only when one is drawn, for an unfinished value of %s", (value, notes) => {
  const points = [
    { period: "2026-03-01", value: 5 },
    { period: "2026-03-02", value, mark: "partial" },
  ];
  expect(trends({ trends: [{ name: "Orders", grain: "day", points }] }).notes).toEqual(notes);
});
