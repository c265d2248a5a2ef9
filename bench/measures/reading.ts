import { parseDefinitions } from "../../src/definitions/parse.js";
import { readQuestion } from "../../src/metrics/reading/read.js";
import { Database } from "../../src/mongo/database.js";
import { atMost, type Figure, millis, ratio } from "../support/figures.js";
import type { Rig } from "../support/rig.js";
import { interleave, median, timed } from "../support/timing.js";

const ACCOUNTS = 300_000;
const KINDS = "net gross booked billed deferred online retail partner renewal trial".split(" ");
const SUBJECTS =
  `revenue margin fees refunds credits discounts taxes payouts seats licences orders returns visits
  upgrades downgrades disputes shipments quotes invoices deposits`.split(/\s+/);
const QUESTIONS = [
  "net revenue",
  "hi, whats our total gross margin for nov pls",
  "top 10 accounts by billed revenue last quarter",
  "online orders and retail orders by region by month from jan to june 2025",
  "EMEA renewal fees October vs September",
];

/** How long the reader takes with 200 metrics, and to find one name among many. */
export async function reading(rig: Rig): Promise<Figure[]> {
  const db = rig.mongod.client.db("reading");
  const accounts = db.collection<{ _id: number; name: string }>("accounts");
  await accounts.insertMany(
    Array.from({ length: ACCOUNTS }, (_, _id) => ({ _id, name: `Firm ${_id.toString(36)} Ltd` })),
  );
  await db
    .collection("sales")
    .insertMany(["EMEA", "APAC"].map((region) => ({ region, accountId: 1, amount: 1, at: new Date() })));
  const metric = { collection: "sales", value: { $sum: "$amount" }, time: "at", dimensions: ["region"] };
  const open = (collections: object): Database => {
    const metrics = Object.fromEntries(
      KINDS.flatMap((kind) => SUBJECTS.map((subject) => [`${kind}_${subject}`, metric])),
    );
    const definitions = parseDefinitions(JSON.stringify({ collections, metrics }));
    const database = new Database(db, { definitions, timeZone: "America/New_York" });
    rig.atEnd(() => database.close());
    return database;
  };
  const readWith = (database: Database, question: string): Promise<number> =>
    timed(async () => {
      if (!(await readQuestion(question, { database })).calls) throw new Error(`Not read: ${question}`);
    });
  const labelled = open({
    accounts: { label: "name" },
    sales: { fields: { accountId: { references: "accounts", as: "account" } } },
  });
  // With no label to search, a value that is already loaded costs no look-up.
  const plain = open({});
  const sides = QUESTIONS.map((question) => [
    question,
    () => readWith(question.includes("accounts") ? labelled : plain, question),
  ]);
  const times = Object.values<number[]>(
    await interleave(Object.fromEntries(sides), { rounds: 100, warmUp: 20 }),
  ).map(median);
  const { lookUp, scan } = await interleave(
    {
      lookUp: () => readWith(labelled, "net revenue for firm 2bi Ltd"),
      scan: () => timed(() => accounts.find({ name: /^firm 2bi ltd$/i }).toArray()),
    },
    { rounds: 5, warmUp: 1 },
  );
  return [
    atMost(
      "Reading a question with 200 metrics",
      Math.max(...times),
      5,
      millis,
      `the slowest of ${times.length}`,
    ),
    ratio("Reading a name among 300,000, over one scan for it", median(lookUp), median(scan)),
  ];
}
