import { type Db, type Document, ObjectId } from "mongodb";
import { parseDefinitions } from "../../src/definitions/parse.js";
import { metricTools } from "../../src/metrics/tools.js";
import { Database } from "../../src/mongo/database.js";
import { ToolRegistry } from "../../src/tools/registry.js";
import { type Figure, ratio } from "../support/figures.js";
import type { Rig } from "../support/rig.js";
import { interleave, median, timed } from "../support/timing.js";

const DOCUMENTS = 1_000_000;
const ACCOUNTS = 1000;
const START = Date.UTC(2024, 0);
const TWO_YEARS = Date.UTC(2026, 0) - START;

const DEFINITIONS = `
collections:
  invoices: { fields: { accountId: { references: accounts, as: account } } }
metrics:
  revenue: { collection: invoices, filter: { state: paid }, value: { $sum: $total }, time: issuedAt }
  invoices: { collection: invoices, filter: { state: paid }, value: { $sum: 1 }, time: issuedAt }
  payers: { collection: invoices, filter: { state: paid }, distinct: accountId, time: issuedAt }
`;

const PAID = { $match: { state: "paid" } };
const IN_JUNE = {
  $match: { issuedAt: { $gte: new Date("2025-06-01"), $lt: new Date("2025-07-01") }, state: "paid" },
};
const MONTH = { $dateTrunc: { date: "$issuedAt", unit: "month" } };
const REVENUE = { revenue: { $sum: "$total" } };

const CASES: [name: string, input: Document, byHand: Document[]][] = [
  [
    "one month by a field",
    { metrics: ["revenue"], period: "2025-06", by: ["method"] },
    [IN_JUNE, { $group: { _id: "$method", ...REVENUE } }],
  ],
  [
    "two metrics by month",
    { metrics: ["revenue", "invoices"], grain: "month" },
    [PAID, { $group: { _id: MONTH, ...REVENUE, invoices: { $sum: 1 } } }],
  ],
  [
    "a distinct count by month",
    { metrics: ["payers"], grain: "month" },
    [
      PAID,
      { $group: { _id: MONTH, payers: { $addToSet: "$accountId" } } },
      { $set: { payers: { $size: "$payers" } } },
    ],
  ],
  [
    "by a field of the account",
    { metrics: ["revenue"], by: ["account.region"] },
    [
      PAID,
      { $group: { _id: "$accountId", ...REVENUE } },
      { $lookup: { from: "accounts", localField: "_id", foreignField: "_id", as: "account" } },
      { $unwind: "$account" },
      { $group: { _id: "$account.region", revenue: { $sum: "$revenue" } } },
    ],
  ],
];

/** `query_metrics` on a million invoices, against pipelines written by hand. */
export async function metrics({ shop }: Pick<Rig, "shop">): Promise<Figure[]> {
  const db = shop.client.db("metrics");
  await fill(db);
  const database = new Database(db, { queryTimeoutMs: 120_000, definitions: parseDefinitions(DEFINITIONS) });
  const tools = new ToolRegistry().addMany(metricTools(database));
  const run = async (input: Document): Promise<string> => {
    const result = await tools.execute("query_metrics", input);
    if (!result.success) throw new Error(result.error);
    return result.asText();
  };
  const invoices = db.collection("invoices");
  const indexUses = async (): Promise<number> =>
    Number(
      (await invoices.aggregate([{ $indexStats: {} }, { $match: { name: "issuedAt_1" } }]).next())?.accesses
        .ops,
    );

  const figures: Figure[] = [];
  for (const [name, input, pipeline] of CASES) {
    const { metric, byHand } = await interleave(
      {
        metric: () => timed(() => run(input)),
        byHand: () => timed(() => invoices.aggregate(pipeline).toArray()),
      },
      { rounds: 5, warmUp: 1 },
    );
    figures.push(
      ratio(
        `A metric on a million documents, ${name}, over a hand-written pipeline`,
        median(metric),
        median(byHand),
        1.2,
      ),
    );
  }
  const before = await indexUses();
  await run({ metrics: ["revenue"], period: "2025-06" });
  const met = (await indexUses()) > before;
  figures.push({
    measure: "A metric's period uses the index on its time field",
    figure: met ? "yes" : "no",
    target: { text: "yes", met },
  });
  await database.close();
  await db.dropDatabase();
  return figures;
}

async function fill(db: Db): Promise<void> {
  const accounts = Array.from({ length: ACCOUNTS }, (_, at) => ({
    _id: new ObjectId(),
    region: `region ${at % 5}`,
  }));
  await db.collection("accounts").insertMany(accounts);
  const batch = 50_000;
  for (let first = 0; first < DOCUMENTS; first += batch) {
    const invoices = Array.from({ length: batch }, (_, offset) => first + offset).map((at) => ({
      accountId: accounts[(at * 7919) % ACCOUNTS]?._id,
      state: at % 11 === 0 ? "failed" : "paid",
      method: at % 3 === 0 ? "transfer" : "card",
      total: (at % 9973) / 100,
      issuedAt: new Date(START + Math.floor((at / DOCUMENTS) * TWO_YEARS)),
    }));
    await db.collection("invoices").insertMany(invoices);
  }
  await db.collection("invoices").createIndex({ issuedAt: 1 });
}
