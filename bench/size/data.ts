import { type Db, type Document, ObjectId } from "mongodb";

const START = Date.UTC(2024, 0);
const END = Date.UTC(2026, 0);
const DAY = 86_400_000;
const BATCH = 20_000;
const REGIONS = ["NA", "EMEA", "APAC", "LATAM"];
const CURRENCIES = ["USD", "EUR", "GBP", "JPY"];
const EVENTS = ["login", "login", "login", "login", "login", "login", "report", "report", "export", "invite"];
const MONTHS = Array.from({ length: 24 }, (_, month) => new Date(Date.UTC(2024, month)));

/** The same number between 0 and 1 for the same arguments. */
function chance(at: number, salt: number): number {
  let bits = Math.imul(at + 1, 0x9e_37_79_b1) ^ Math.imul(salt + 1, 0x85_eb_ca_6b);
  for (const factor of [0x7f_eb_35_2d, 0x84_6c_a6_8b]) bits = Math.imul(bits ^ (bits >>> 16), factor);
  return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
}

const below = (count: number, at: number, salt: number): number => Math.floor(chance(at, salt) * count);
const accountId = (at: number): ObjectId => new ObjectId(`65920080${at.toString(16).padStart(16, "0")}`);
const timeAt = (share: number): Date => new Date(START + Math.floor(share * (END - START)));

/** Fills the database unless that has been done. At scale 1 it has 300,000 accounts and six million documents. */
export async function fillOnce(db: Db, scale: number): Promise<void> {
  if (await db.collection("filled").findOne()) return;
  await db.dropDatabase();
  const accounts = 300_000 * scale;
  const fill = async (name: string, count: number, make: (at: number, share: number) => Document) => {
    for (let first = 0; first < count; first += BATCH) {
      const length = Math.min(BATCH, count - first);
      await db
        .collection(name)
        .insertMany(Array.from({ length }, (_, at) => make(first + at, (first + at) / count)));
    }
  };

  await fill("accounts", accounts, (at, share) => ({
    _id: accountId(at),
    name: `Account ${at}`,
    region: REGIONS[below(4, at, 0)],
    tier: chance(at, 1) < 16 / 30 ? "free" : "business",
    ...(at % 100 === 7 && { isTest: true }),
    signedUpAt: timeAt(share),
  }));
  await fill("plans", 20, (at) => ({ _id: at, price: 5 * (at + 1) }));
  await fill("rates", 96, (at) => ({ code: CURRENCIES[at % 4], month: MONTHS[at >> 2], usd: 1 + at / 128 }));
  await fill("targets", 24, (at) => ({ month: MONTHS[at], goal: 2_000_000 * scale }));
  await fill("invoices", 1_000_000 * scale, (at, share) => ({
    accountId: accountId(below(accounts, at, 2)),
    planId: below(20, at, 3),
    state: at % 11 === 0 ? "failed" : "paid",
    method: at % 3 === 0 ? "transfer" : "card",
    seats: 1 + below(9, at, 4),
    total: below(10_000, at, 5) / 100,
    cost: below(4000, at, 6) / 100,
    charge: { currency: CURRENCIES[below(4, at, 7)], amount: below(10_000, at, 8) },
    issuedAt: timeAt(share),
  }));
  await fill("subscriptions", 1_000_000 * scale, (at, share) => ({
    accountId: accountId(below(accounts, at, 9)),
    mrr: 5 * (1 + below(40, at, 10)),
    startedAt: timeAt(share),
    endedAt: chance(at, 11) < 0.3 ? null : new Date(+timeAt(share) + (1 + below(300, at, 12)) * DAY),
  }));
  // Most events are of accounts that signed up lately.
  await fill("events", 3_000_000 * scale, (at, share) => ({
    accountId: accountId(Math.floor(accounts * share * (1 - chance(at, 13) ** 4))),
    name: EVENTS[below(10, at, 14)],
    at: timeAt(share),
  }));
  await fill("bot_events", 1_000_000 * scale, (at, share) => ({
    accountId: accountId(0),
    name: EVENTS[below(10, at, 14)],
    at: timeAt(share),
  }));

  const indexes = {
    accounts: ["signedUpAt"],
    invoices: ["issuedAt", "accountId"],
    subscriptions: ["startedAt"],
    events: ["at"],
  };
  for (const [name, paths] of Object.entries(indexes))
    await db.collection(name).createIndexes(paths.map((path) => ({ key: { [path]: 1 } })));
  await db.collection("filled").insertOne({});
}
