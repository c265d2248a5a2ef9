import type { Db, Document } from "mongodb";
import { parseDefinitions } from "../../src/definitions/parse.js";
import { Database } from "../../src/mongo/database.js";
import { mongoTools } from "../../src/mongo/tools/tools.js";
import { ToolRegistry } from "../../src/tools/registry.js";
import { type Figure, ratio } from "../support/figures.js";
import type { Rig } from "../support/rig.js";
import { interleave, median, timed } from "../support/timing.js";

const CURRENCIES = ["USD", "EUR", "GBP", "JPY"];
const MONTHS = 24;
const START = Date.UTC(2024, 0);

const DEFINITIONS = `
collections:
  accounts:
    fields:
      paid: { rollup: { from: invoices, filter: { state: paid }, value: { $sum: $seats } } }
  invoices:
    fields:
      account: { references: accounts }
      currency: { as: rate, references: { collection: rates, field: code, asOf: { at: issuedAt, from: month } } }
`;

const PAID = { $match: { state: "paid" } };
const CASES: [name: string, collection: string, pipeline: Document[], byHand: Document[]][] = [
  [
    "A sum at each month's rate",
    "invoices",
    [PAID, { $group: { _id: null, usd: { $sum: { $multiply: ["$amount", "$rate.usd"] } } } }],
    [
      PAID,
      {
        $group: {
          _id: { code: "$currency", month: { $dateTrunc: { date: "$issuedAt", unit: "month" } } },
          amount: { $sum: "$amount" },
        },
      },
      { $lookup: { from: "rates", localField: "_id.code", foreignField: "code", as: "rate" } },
      { $unwind: "$rate" },
      { $match: { $expr: { $eq: ["$rate.month", "$_id.month"] } } },
      { $group: { _id: null, usd: { $sum: { $multiply: ["$amount", "$rate.usd"] } } } },
    ],
  ],
  [
    "A filter on a rollup",
    "accounts",
    [{ $match: { paid: { $gt: 20 } } }, { $count: "count" }],
    [
      PAID,
      { $group: { _id: "$account", paid: { $sum: "$seats" } } },
      { $match: { paid: { $gt: 20 } } },
      { $count: "count" },
    ],
  ],
];

/** Written queries that read a dated rate or a rollup, against pipelines on the invoices that are written by hand. */
export async function joinedFields({ shop }: Pick<Rig, "shop">, invoices = 1_000_000): Promise<Figure[]> {
  const db = shop.client.db("joined");
  await fill(db, invoices);
  const database = new Database(db, { queryTimeoutMs: 120_000, definitions: parseDefinitions(DEFINITIONS) });
  const tools = new ToolRegistry().addMany(mongoTools(database));
  const figures: Figure[] = [];
  for (const [name, collection, pipeline, byHand] of CASES) {
    const expected = await db.collection("invoices").aggregate(byHand).toArray();
    const run = async (): Promise<void> => {
      const result = await tools.execute("run_mql", { operation: "aggregate", collection, pipeline });
      const { rows } = (result.data ?? {}) as Document;
      if (JSON.stringify(rows) !== JSON.stringify(expected)) throw new Error(result.asText());
    };
    const times = await interleave(
      {
        mango: () => timed(run),
        byHand: () => timed(() => db.collection("invoices").aggregate(byHand).toArray()),
      },
      { rounds: 3, warmUp: 1 },
    );
    const measure = `${name}, on ${invoices.toLocaleString("en-US")} invoices, over a hand-written pipeline`;
    figures.push(ratio(measure, median(times.mango), median(times.byHand), 1.5));
  }
  await database.close();
  await db.dropDatabase();
  return figures;
}

async function fill(db: Db, count: number): Promise<void> {
  const accounts = count / 20;
  const months = Array.from({ length: MONTHS }, (_, month) => new Date(Date.UTC(2024, month)));
  await db
    .collection("rates")
    .insertMany(
      CURRENCIES.flatMap((code, place) => months.map((month, at) => ({ code, month, usd: 1 + place + at }))),
    );
  await db
    .collection<Document & { _id: number }>("accounts")
    .insertMany(Array.from({ length: accounts }, (_, _id) => ({ _id })));
  const batch = 50_000;
  for (let first = 0; first < count; first += batch) {
    const invoices = Array.from({ length: batch }, (_, offset) => first + offset).map((at) => ({
      account: (at * 7919) % accounts,
      state: at % 11 === 0 ? "failed" : "paid",
      currency: CURRENCIES[at % CURRENCIES.length],
      amount: at % 9973,
      seats: at % 3,
      issuedAt: new Date(START + Math.floor((at / count) * (Date.UTC(2024, MONTHS) - START))),
    }));
    await db.collection("invoices").insertMany(invoices);
  }
}
