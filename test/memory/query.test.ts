import { describe, expect, it } from "vitest";
import { NO_DEFINITIONS } from "../../src/definitions/definitions.js";
import { questionKey } from "../../src/english/wording.js";
import { filled, fillingsFor } from "../../src/memory/query/fill.js";
import { literalsOf } from "../../src/memory/query/literals.js";
import { pointsTo } from "../../src/memory/query/pointing.js";
import { patternOf, restsOn, textOf } from "../../src/memory/query/slots.js";
import { hasUnstatedDate } from "../../src/memory/query/sources.js";

const count = (filter) => ({ operation: "count", collection: "orders", filter });
const stages = (...pipeline) => ({ operation: "aggregate", collection: "orders", pipeline });
const in2025 = { $gte: "2025-01-01", $lt: "2026-01-01" };
const byMonth = stages({ $match: { at: { $period: "2025" } } }, { $group: { _id: { $month: "$at" } } });
const month = (offset) => ({ $time: { startOf: "month", offset } });

describe("the same question", () => {
  it.each([
    "**What is** our *revenue*",
    "What’s our revenue?",
    "Hi! What's our revenue, please? 🙏",
    "hey mango what is our revenue? Thanks! :pray:",
    "👋 Good morning, please what is our revenue 🙂",
  ])("is %j", (wording) => {
    expect(questionKey(wording)).toBe("what is our revenue");
  });

  it.each([
    ["Orders 🇳🇴", "Orders 🇨🇱"],
    ["Orders 🇳🇴", "Orders"],
    ["Hello Kitty sales", "Kitty sales"],
    ["HI orders", "orders"],
    ["Reviews that say thanks", "Reviews that say please"],
    ["Reviews with 🙏", "Reviews with 👍"],
    ["Orders that aren't open", "Orders that are open"],
    ["2 * 3 * 4", "2 3 4"],
    ["Ann's orders", "Ann is orders"],
  ])("is not both %j and %j", (a, b) => {
    expect(questionKey(a)).not.toBe(questionKey(b));
  });
});

describe("literals", () => {
  const valuesOf = (input) => literalsOf(input).map(({ value }) => value);

  it("leave out mere structure", () => {
    const share = { $round: [{ $multiply: [{ $divide: ["$paid", "$n"] }, 100] }, 1] };
    const input = stages(
      { $match: { deletedAt: null, isTest: { $ne: true }, note: { $exists: true }, total: { $gt: 0 } } },
      { $lookup: { from: "people", localField: "by", foreignField: "_id", as: "by" } },
      { $unwind: { path: "$by", preserveNullAndEmptyArrays: true } },
      {
        $group: {
          _id: { $dateToString: { format: "%Y-%m", date: "$at" } },
          n: { $sum: 1 },
          paid: { $sum: { $cond: ["$isPaid", 1, 0] } },
        },
      },
      { $project: { _id: 0, n: 1, share, name: { $concat: ["$a", " ", "$b"] } } },
      { $sort: { n: -1 } },
      { $limit: 1 },
    );
    expect(valuesOf(input)).toEqual([]);
  });

  it.each([
    [stages({ $project: { share: { $divide: ["$n", 100] } } }), 100],
    [stages({ $project: { share: { $divide: ["$n", 1] } } }), 1],
    [stages({ $project: { total: { $literal: 1 } } }), 1],
    [stages({ $addFields: { format: "pdf" } }), "pdf"],
    [stages({ $group: { _id: { unit: "kg" } } }), "kg"],
    [stages({ $facet: { a: [{ $match: { stock: 0 } }] } }), 0],
    [stages({ $lookup: { from: "x", as: "x", pipeline: [{ $match: { _id: { $oid: "abc" } } }] } }), "abc"],
    [stages({ $unionWith: { coll: "x", pipeline: [{ $limit: 3 }] } }), 3],
    [stages({ $bucket: { groupBy: "$n", boundaries: [37] } }), 37],
    [count({ $expr: { $gt: ["$total", 81.5] } }), 81.5],
    [count({ $expr: { $lte: ["$seats", 0] } }), 0],
    [count({ items: { $elemMatch: { sku: { $in: ["a1"] } } } }), "a1"],
  ])("of %j include %j", (input, value) => {
    expect(valuesOf(input)).toEqual([value]);
  });
});

it.each([
  ["Orders in 2025", in2025, false],
  ["Orders in March 2025", { $gte: { $date: "2025-03-01T00:00:00Z" }, $lte: "2025-03-31" }, false],
  ["Orders on 5 March 2025", "2025-03-05", false],
  ["Orders in Q1 2025", { $period: "2025-Q1" }, false],
  ["Orders after 2025", { $gte: "2026-01-01" }, false],
  ["Orders in March", { $gte: "2025-03-01", $lt: "2025-04-01" }, true],
  ["Orders last year", in2025, true],
  ["Orders this year against 2025", { $gte: "2025-01-01" }, true],
  ["Orders since 2025", { $gte: "2025-01-01", $lte: "2026-06-12" }, true],
  ["Orders since 2025", { $period: "2025" }, true],
  ["Orders since 2025", in2025, true],
  ["Orders from Norway in 2026", { $gte: "2026-01-01" }, true],
  ["Orders from March 2026", { $gte: "2026-03-01" }, false],
  ["Orders after season 2025", { $gt: "2025-12-31" }, false],
  ["Orders in 2026 or later", { $gte: "2026-01-01" }, false],
  ["Orders since 2025", { $gte: "2025-01-01" }, false],
  ["Orders in 2025", { $period: "2024" }, true],
  ["Orders in March", { $period: "march" }, false],
  ["Orders in March 2025", { $period: "mar 2025" }, false],
  ["Orders this month", { $period: "December" }, true],
  ["Orders last month", { $period: "nov 2026" }, true],
  ["Orders this quarter", { $period: "Q4" }, true],
  ["Orders this year", { $period: "ytd" }, false],
])("in %j, the dates %j are unstated: %s", (question, placedAt, expected) => {
  expect(hasUnstatedDate(count({ placedAt }), question)).toBe(expected);
});

it.each([
  ["Tickets assigned to me", { owner: "ann" }, "personal"],
  ["How many deals did I close?", { closedBy: { $oid: "65a000000000000000000001" } }, "personal"],
  ["My open tickets", { owner: { $me: "email" }, status: "new" }, undefined],
  ["Show me the orders from Germany", { country: "DE" }, undefined],
  ["I need our open orders", { status: { $in: ["new", "waiting"] } }, undefined],
  ["How many open orders do I have?", { status: "open" }, "personal"],
  ["Crashes in the latest version", { build: "kestrel" }, "moving"],
  ["Crashes in the current release", { app: "4.2.0" }, "moving"],
  ["Points in this sprint", { sprintId: 14 }, "moving"],
  ["Deals this quarter", { closes: "Q4" }, "moving"],
  ["Shifts today", { weekday: 3 }, "moving"],
  ["Crashes in version 4.2", { version: "4.2" }, undefined],
  ["Our current customers", { status: "active" }, undefined],
  [
    "Large German orders this quarter",
    { country: "DE", total: { $gt: 500 }, at: { $period: "this quarter" } },
    undefined,
  ],
])("%j, answered with %j, is %s", (question, filter, expected) => {
  expect(pointsTo(question, [count(filter)], NO_DEFINITIONS)).toBe(expected);
});

describe("slots", () => {
  const pattern = (question, input) => patternOf(question, [input], "Europe/Oslo");
  function slotsOf(question, input, notes = []) {
    const found = pattern(question, input);
    return found &&
      restsOn(
        found,
        notes.map((text) => ({ text })),
      )
      ? found.slots.map((slot) => textOf(question, slot))
      : [];
  }
  function fill(question, input, asked) {
    const found = pattern(question, input);
    const fillings = fillingsFor(found, asked);
    return fillings && filled(found, fillings, asked)[0];
  }

  it.each([
    ["Orders from Norway in 2025", count({ country: "Norway", at: in2025 }), ["Norway", "2025"]],
    ["Top 5 orders over 1,000", { ...count({ total: { $gt: 1000 } }), limit: 5 }, ["5", "1,000"]],
    ["Orders last month", count({ at: { $gte: month(-1), $lt: month(0) } }), ["last month"]],
    ["Orders from Norway", count({ country: "Norway", status: { $ne: "void" }, isTest: false }), ["Norway"]],
    ["Orders from Norway", count({ country: "Norway", currency: "NOK" }), []],
    ["Shipped orders", count({ status: "shipped", shippedAt: { $ne: null } }), []],
    ["Orders from Norway", stages({ $match: { country: "Norway" } }, { $count: "norwegian" }), []],
    ["Orders from Norway to Norway", count({ from: "Norway", to: "Norway" }), []],
    ["Orders within Norway", count({ from: "Norway", to: "Norway" }), []],
    ["Orders not from Norway", count({ country: { $ne: "Norway" } }), []],
    ["Top 1 order", { ...count({}), limit: 1 }, []],
    ["Orders over 100", count({ total: { $gte: 101 } }), []],
    ["Orders since 2025", count({ at: { $gte: "2025-01-01" } }), []],
    ["Mean of the top 5", stages({ $limit: 5 }, { $project: { mean: { $divide: ["$sum", 5] } } }), []],
    [
      "Orders last month and before",
      count({ $or: [{ at: { $period: "last month" } }, { at: { $lt: month(-1) } }] }),
      [],
    ],
    ["Active users", count({ state: "active", seenAt: { $period: "last 30 days" } }), []],
    ["Active users", count({ state: "active", seenAt: { $gte: { $time: { ago: { days: 30 } } } } }), []],
    ["Active users", count({ state: "active", endsAt: { $gt: { $time: "now" } } }), []],
    ["Open orders this month", count({ state: "open", at: { $gte: month(0) } }), ["Open"]],
    ["Orders since 2025", count({ at: { $period: "2025" } }), []],
    ["Orders in 2025 and later", count({ at: in2025 }), []],
    ["By month in 2025", byMonth, ["2025"]],
    ["Orders from Norway", count({ $expr: { $eq: [{ $toLower: "$country" }, "norway"] } }), []],
    ["Cancelled orders", { ...count({ status: "cancelled" }), ignore_defaults: ["not_cancelled"] }, []],
    ["Open orders with tests", { ...count({ status: "open" }), ignore_defaults: ["no_tests"] }, ["Open"]],
    ["Orders in March", count({ at: { $period: "March" } }), ["March"]],
    ["Orders of 1000 to 2000", count({ total: { $gte: 1000, $lte: 2000 } }), ["1000", "2000"]],
    ["Is there a student", count({ grade: "a" }), []],
  ])("of %j with %j are %j", (question, input, expected) => {
    expect(slotsOf(question, input)).toEqual(expected);
  });

  it("may rest on a note, unless the note is about the slot's value", () => {
    const input = count({ country: "Norway", currency: "NOK" });
    expect(slotsOf("Orders from Norway", input, ["Count only orders in NOK"])).toEqual(["Norway"]);
    expect(slotsOf("Orders from Norway", input, ["Norway pays in NOK"])).toEqual([]);
  });

  it.each([
    ["Orders in 2024", { $gte: "2024-01-01", $lt: "2025-01-01" }],
    ["orders in February 2024", { $gte: "2024-02-01", $lt: "2024-03-01" }],
    ["Orders in H1 2024", { $gte: "2024-01-01", $lt: "2024-07-01" }],
    ["Orders in the past 6 months", { $period: "last 6 months" }],
    ["Orders in last month", { $period: "last month" }],
  ])("take the period of %j", (asked, at) => {
    expect(fill("Orders in 2025", count({ at: in2025 }), asked)).toEqual(count({ at }));
  });

  it.each([
    ["Orders over 100", count({ total: { $gt: 100 } }), "Orders under 100"],
    ["Orders over 100", count({ total: { $gt: 100 } }), "Orders over -5"],
    ["Orders over 100", count({ total: { $gt: 100 } }), "Orders over 5k"],
    ["Orders over 100", count({ total: { $gt: 100 } }), "Orders over 1.000"],
    ["Orders of 10 to 20", count({ total: { $gte: 10, $lte: 20 } }), "Orders of 30 to 20"],
    ["Open orders", count({ status: { $eq: "open", $ne: "void" } }), "Void orders"],
    ["Open orders", count({ status: "open", refunded: false }), "Refunded orders"],
    ["Cars built after 2015", count({ built: { $gt: 2015 } }), "Cars built after 15"],
    ["Exactly 6 orders", stages({ $match: { n: 6 } }), "Exactly 0 orders"],
    ["By month in 2025", byMonth, "By month in last 24 months"],
    ["By month in 2025", byMonth, "By month in 2024..2025"],
    [
      "Daily orders last 30 days",
      stages({ $match: { at: { $period: "last 30 days" } } }, { $project: { n: { $divide: ["$n", 30] } } }),
      "Daily orders last 7 days",
    ],
    ["Top 5 orders", { ...count({}), limit: 5 }, "Top 0 orders"],
    ["Orders in 2025", count({ at: in2025 }), "Orders in 2025-02-30"],
    ["Red Ford cars", count({ colour: "red", make: "Ford" }), "Dark blue Ford cars"],
  ])("of %j with %j do not take %j", (question, input, asked) => {
    expect(fill(question, input, asked)).toBeUndefined();
  });

  it.each([
    ["Orders from Norway", "Orders from Chile"],
    ["Order count", "Order count"],
    ["Norwegian orders", "How many orders from Chile"],
  ])("turn the title %j into %j", (title, expected) => {
    const input = { ...count({ country: "Norway" }), show: { title } };
    expect(fill("How many orders from Norway", input, "How many orders from Chile").show.title).toBe(
      expected,
    );
  });
});
