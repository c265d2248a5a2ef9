import { type Collection, type Db, type IndexDescription, MongoBulkWriteError } from "mongodb";
import { DAYS_OF_HISTORY, historyOf, ORDER_SETTLES_WITHIN } from "./history.js";
import { type CollectionName, DAY, type Row } from "./rows.js";

const DUPLICATE_KEY = 11_000;

const INDEXES: Record<CollectionName, IndexDescription[]> = {
  products: [{ key: { sku: 1 }, unique: true }],
  customers: [{ key: { email: 1 }, unique: true }],
  orders: [{ key: { placedAt: -1 } }, { key: { customerId: 1, placedAt: -1 } }],
  payments: [{ key: { orderId: 1 } }, { key: { status: 1, createdAt: -1 } }],
  reviews: [{ key: { productId: 1 } }],
  targets: [{ key: { month: 1 } }],
  subscriptions: [{ key: { customerId: 1 } }],
  expenses: [{ key: { paidAt: -1 } }],
  rates: [{ key: { currency: 1, month: -1 } }],
};

/**
 * Fills `db` with a sample shop, or brings the one there up to `now`. Every caller writes the same documents in
 * the same order, so callers may overlap, and one finishes what another left. `days` is the age of a new shop.
 */
export async function ensureSample(db: Db, now: Date = new Date(), days = DAYS_OF_HISTORY): Promise<void> {
  const history = historyOf(await openingOf(db, now, days), now);
  await reviseOrders(db.collection<Row>("orders"), history.orders, now);
  await Promise.all(
    Object.entries(history).map(async ([name, rows]) => {
      const collection = db.collection<Row>(name);
      await collection.createIndexes(INDEXES[name as CollectionName]);
      await append(collection, rows);
    }),
  );
}

/** The first product's date is the opening day, which spares the shop a collection of bookkeeping. */
async function openingOf(db: Db, now: Date, days: number): Promise<Date> {
  const proposed = new Date((Math.floor(now.getTime() / DAY) - days) * DAY);
  const [{ _id, ...fields }] = historyOf(proposed, proposed).products as [Row];
  const stored = await db
    .collection<Row>("products")
    .findOneAndUpdate({ _id }, { $setOnInsert: fields }, { upsert: true, returnDocument: "after" });
  return stored?.addedAt;
}

function latestOf(collection: Collection<Row>): Promise<Row | null> {
  return collection.findOne({}, { sort: { _id: -1 } });
}

/** Moves on the orders that were still under way when the latest one was written. */
async function reviseOrders(collection: Collection<Row>, orders: Row[], now: Date): Promise<void> {
  const latest = await latestOf(collection);
  if (!latest || latest.placedAt > now) return;
  const writes = orders
    .filter(
      ({ placedAt }) => placedAt <= latest.placedAt && latest.placedAt - placedAt <= ORDER_SETTLES_WITHIN,
    )
    .map((order) => ({ replaceOne: { filter: { _id: order._id }, replacement: order } }));
  if (writes.length > 0) await collection.bulkWrite(writes);
}

async function append(collection: Collection<Row>, rows: Row[]): Promise<void> {
  const latestId = (await latestOf(collection))?._id.toHexString() ?? "";
  const missing = rows.filter(({ _id }) => _id.toHexString() > latestId);
  if (missing.length === 0) return;
  try {
    await collection.insertMany(missing, { ordered: false });
  } catch (error) {
    const failures = error instanceof MongoBulkWriteError ? [error.writeErrors].flat() : [];
    const writtenByAnother = failures.length > 0 && failures.every(({ code }) => code === DUPLICATE_KEY);
    if (!writtenByAnother) throw error;
  }
}
