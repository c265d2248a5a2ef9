import { buildMongoTools, type MongoToolOptions, ToolRegistry } from "mango-bot";
import { type Collection, type Db, type Document, ObjectId } from "mongodb";

const REGIONS = ["NA", "EMEA", "APAC", "LATAM"];
const BATCH = 20_000;

export function revenueByRegion(from = "accounts"): Document[] {
  return [
    { $lookup: { from, localField: "accountId", foreignField: "_id", as: "account" } },
    { $unwind: "$account" },
    { $group: { _id: "$account.region", revenue: { $sum: "$cents" } } },
    { $sort: { _id: 1 } },
  ];
}

const accountId = (number: number): ObjectId => new ObjectId(number.toString(16).padStart(24, "0"));

/** One in twenty is a test account. */
export function loadAccounts(db: Db, count: number): Promise<void> {
  return load(db.collection("accounts"), count, (number) => ({
    _id: accountId(number),
    name: `Account ${number}`,
    region: REGIONS[number % REGIONS.length],
    seats: number % 200,
    createdAt: new Date(1e12 + number * 1e7),
    ...(number % 20 === 7 && { isTest: true }),
  }));
}

export function loadInvoices(db: Db, count: number, accounts: number): Promise<void> {
  return load(db.collection("invoices"), count, (number) => ({
    accountId: accountId((number * 7919) % accounts),
    cents: 100 * (number % 500),
    method: number % 3 ? "card" : "transfer",
    state: number % 25 ? "paid" : "void",
    issuedAt: new Date(1.7e12 + number * 1e5),
  }));
}

async function load(
  collection: Collection,
  count: number,
  make: (number: number) => Document,
): Promise<void> {
  for (let start = 0; start < count; start += BATCH)
    await collection.insertMany(
      Array.from({ length: Math.min(BATCH, count - start) }, (_, at) => make(start + at)),
    );
}

/** Runs a pipeline through `run_mql`, and gives its rows. */
export function aggregator(db: Db, options: MongoToolOptions) {
  const tools = new ToolRegistry().addMany(buildMongoTools(db, options));
  return async (collection: string, pipeline: Document[]): Promise<Document[]> => {
    const result = await tools.execute("run_mql", { operation: "aggregate", collection, pipeline });
    if (!result.success) throw new Error(result.error);
    return (result.data as { rows: Document[] }).rows;
  };
}
