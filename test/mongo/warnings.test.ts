import { beforeAll, describe, expect, it } from "vitest";
import { fixtureDb, fixtureHide, toolsOn } from "./support.js";

let shop;
beforeAll(async () => {
  shop = toolsOn(await fixtureDb(), { hide: fixtureHide });
});

describe("a warning", () => {
  it.each([
    ["users", [{ $match: { name: "ada" } }], 'Did you mean "Ada"'],
    ["orders", [{ $match: { status: "Refunded" } }], '"Shipped", "Pending", "Cancelled"'],
    ["orders", [{ $match: { status: "/ship/i" } }], "$regex"],
    ["orders", [{ $match: { createdAt: { $gte: "2025-01-01" } } }], "to 2024-03-10"],
    ["orders", [{ $group: { _id: "$status" } }, { $sort: { status: 1 } }], 'left no field "status"'],
    [
      "orders",
      [
        { $lookup: { from: "users", localField: "userId", foreignField: "_id", as: "u" } },
        { $sort: { "u.nmae": 1 } },
      ],
      '"u.name"',
    ],
    ["orders", [{ $group: { _id: null, n: { $sum: "total" } } }], 'write "$total"'],
    ["logs", [{ $group: { _id: null, n: { $sum: "$amountText" } } }], "that are text"],
    ["logs", [{ $match: { amountText: { $gt: 6 } } }], "stored as String"],
    ["logs", [{ $match: { createdAt: { $lte: "2024-01-15" } } }], "time of day"],
  ])("on %s %j says %s", async (collection, pipeline, advice) => {
    expect((await shop.aggregate(collection, ...pipeline)).data.warnings.join(" ")).toContain(advice);
  });

  it("is not given for a true zero", async () => {
    const filter = { status: "Pending", "shipping.country": "Peru", createdAt: { $lt: "2030-01-01" } };
    const { data } = await shop.run({ operation: "count", collection: "orders", filter });
    expect(data).toMatchObject({ rows: [{ count: 0 }], warnings: [] });
  });
});
