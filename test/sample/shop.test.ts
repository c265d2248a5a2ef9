import { beforeAll, expect, it } from "vitest";
import { ensureSample } from "../../src/sample/shop.js";
import { freshDb } from "../support/mongo.js";

const DAY = 86_400_000;
const now = new Date("2031-03-10T09:30:00Z");
const daysOn = (days) => new Date(now.getTime() + days * DAY);
const contentsOf = async (db) => (await db.command({ dbHash: 1 })).collections;

const fill = (db, until = now) => ensureSample(db, until, 40);

let shop;
beforeAll(async () => {
  shop = await freshDb();
  await fill(shop);
});

it("has 18 months of orders, up to now and no further", async () => {
  const whole = await freshDb();
  await ensureSample(whole, now);
  const orders = await whole.collection("orders").find().toArray();
  const times = orders
    .flatMap((order) => Object.values(order).filter((value) => value instanceof Date))
    .map(Number);

  expect(Math.min(...times)).toBeLessThan(daysOn(-540).getTime());
  expect(Math.max(...times)).toBeGreaterThan(daysOn(-1).getTime());
  expect(Math.max(...times)).toBeLessThanOrEqual(now.getTime());
  expect(new Set(orders.map(({ status }) => status))).toEqual(
    new Set(["processing", "shipped", "delivered", "cancelled"]),
  );
  expect(await whole.collection("reviews").countDocuments({ createdAt: { $gt: now } })).toBe(0);
});

it("has books that balance and references that resolve", async () => {
  const goods = {
    $sum: { $map: { input: "$items", in: { $multiply: ["$$this.quantity", "$$this.unitPrice"] } } },
  };
  const orders = shop.collection("orders");
  expect(
    await orders.countDocuments({ $expr: { $ne: ["$total", { $add: [goods, "$shipping.fee"] }] } }),
  ).toBe(0);

  const paid = await shop.collection("payments").distinct("orderId", { status: "succeeded" });
  expect(await orders.distinct("status", { _id: { $nin: paid }, placedAt: { $lt: daysOn(-1) } })).toEqual([
    "cancelled",
  ]);

  for (const [from, path, to] of [
    ["orders", "customerId", "customers"],
    ["orders", "items.productId", "products"],
    ["payments", "orderId", "orders"],
    ["reviews", "customerId", "customers"],
    ["subscriptions", "customerId", "customers"],
  ]) {
    const ids = await shop.collection(from).distinct(path);
    expect(await shop.collection(to).countDocuments({ _id: { $in: ids } })).toBe(ids.length);
  }
});

it("ends up the same when filled twice at once, or after a fill that broke off", async () => {
  const db = await freshDb();
  await Promise.all([fill(db), fill(db)]);
  expect(await contentsOf(db)).toEqual(await contentsOf(shop));

  await db.collection("orders").deleteMany({ placedAt: { $gt: daysOn(-20) } });
  await db.collection("reviews").drop();
  await fill(db);
  expect(await contentsOf(db)).toEqual(await contentsOf(shop));
  expect(await db.collection("reviews").indexExists("productId_1")).toBe(true);
});

it("carries on to a later day, whatever the steps, and never back", async () => {
  const [inSteps, atOnce] = [await freshDb(), await freshDb()];
  for (const days of [0, 0.5, 3, 40, 20]) await fill(inSteps, daysOn(days));
  for (const days of [0, 40]) await fill(atOnce, daysOn(days));
  expect(await contentsOf(inSteps)).toEqual(await contentsOf(atOnce));

  const orders = inSteps.collection("orders");
  expect(await orders.countDocuments({ placedAt: { $gt: daysOn(33) } })).toBeGreaterThan(30);
  expect(await orders.distinct("status", { placedAt: { $lte: now } })).toEqual(["cancelled", "delivered"]);
  expect(await orders.countDocuments({ placedAt: { $lte: now } })).toBe(
    await shop.collection("orders").countDocuments(),
  );
});
