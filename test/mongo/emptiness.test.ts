import { expect, it } from "vitest";
import { bindQuery } from "../../src/mongo/bind/query.js";
import { Dataset } from "../../src/mongo/catalog/dataset.js";
import { foundNothing } from "../../src/mongo/lineage/emptiness.js";
import { Visibility } from "../../src/mongo/visibility/visibility.js";
import { Calendar } from "../../src/time/calendar.js";

const datasets = new Map([["x", new Dataset("x", undefined, new Visibility({}), ["x"])]]);
const isNothing = (request, rows) =>
  foundNothing(rows, bindQuery(request, datasets, new Calendar("UTC", new Date(0))).shape);

const tally = { $group: { _id: "all", n: { $sum: { $cond: ["$late", 1, 0] } } } };

it.each([
  ["no rows", [], [], true],
  ["a tally of zero", [tally], [{ _id: "all", n: 0 }], true],
  ["a renamed one", [tally, { $project: { _id: 0, late: "$n" } }], [{ late: 0 }], true],
  [
    "empty facets",
    [{ $facet: { a: [{ $count: "n" }], b: [tally] } }],
    [{ a: [], b: [{ _id: "all", n: 0 }] }],
    true,
  ],
  [
    "a count taken out of a facet",
    [{ $facet: { a: [{ $count: "n" }] } }, { $project: { n: { $ifNull: [{ $first: "$a.n" }, 0] } } }],
    [{ n: 0 }],
    true,
  ],
  ["a tally of one", [tally], [{ _id: "all", n: 1 }], false],
  [
    "a stock of zero",
    [{ $match: { tags: { $size: 2 } } }, { $project: { _id: 0, stock: 1 } }],
    [{ stock: 0 }],
    false,
  ],
  [
    "a lowest stock of zero",
    [{ $group: { _id: null, least: { $min: "$stock" } } }],
    [{ _id: null, least: 0 }],
    false,
  ],
  [
    "a shortest list of zero",
    [{ $group: { _id: null, n: { $min: { $size: "$tags" } } } }],
    [{ _id: null, n: 0 }],
    false,
  ],
  [
    "a group with a tally of zero",
    [{ $group: { ...tally.$group, _id: "$team" } }],
    [{ _id: "Oslo", n: 0 }],
    false,
  ],
])("knows whether %s is nothing", (_what, pipeline, rows, isEmpty) => {
  expect(isNothing({ operation: "aggregate", collection: "x", pipeline }, rows)).toBe(isEmpty);
});

it("takes a count of zero for nothing, and a stored zero for something", () => {
  expect(isNothing({ operation: "count", collection: "x" }, [{ count: 0 }])).toBe(true);
  expect(isNothing({ operation: "find", collection: "x" }, [{ count: 0 }])).toBe(false);
});
