import { parseDefinitions } from "../../src/definitions/parse.js";
import { Database } from "../../src/mongo/database.js";
import { checkDefinitions } from "../../src/onboarding/check-definitions.js";
import { NEWEST_DOCUMENTS } from "../../src/onboarding/trial.js";
import { loadAccounts, loadInvoices } from "../support/company.js";
import { atMost, type Figure, millis, times, whole } from "../support/figures.js";
import type { Rig } from "../support/rig.js";
import { timed } from "../support/timing.js";

const INVOICES = Number(process.env.BENCH_INVOICES ?? 1_000_000);
const ACCOUNTS_AN_INVOICE = 0.3;
const DEFINITIONS = parseDefinitions(`
collections:
  accounts: { label: name, defaults: { real: { filter: { isTest: { $ne: true } } } } }
  invoices:
    segments: { card: { filter: { method: card } } }
    fields:
      accountId: { references: accounts, as: account, inherit: true }
      total: { expression: { $divide: [$cents, 100] } }
metrics:
  revenue: { collection: invoices, filter: { state: paid }, value: { $sum: $total }, time: issuedAt, dimensions: [method, account.region] }
  payers: { collection: invoices, distinct: accountId, time: issuedAt, dimensions: [method] }
  signups: { collection: accounts, value: { $sum: 1 }, time: createdAt, dimensions: [region] }
  per_payer: { formula: revenue / payers }
  staying: { retention: { of: accounts, cohort: signups, activity: revenue } }
`);

/** The documents that the server examines while every definition is checked. */
export async function check(rig: Rig): Promise<Figure[]> {
  const admin = rig.mongod.client.db("admin");
  const examined = async (): Promise<number> =>
    Number((await admin.command({ serverStatus: 1 })).metrics.queryExecutor.scannedObjects);
  const measure = async (invoices: number, newest?: number): Promise<{ documents: number; ms: number }> => {
    const db = rig.mongod.client.db(`company_${invoices}`);
    const accounts = invoices * ACCOUNTS_AN_INVOICE;
    if (!(await db.collection("invoices").findOne()))
      await Promise.all([loadAccounts(db, accounts), loadInvoices(db, invoices, accounts)]);
    const database = new Database(db, { definitions: DEFINITIONS, queryTimeoutMs: 300_000 });
    const before = await examined();
    const ms = await timed(async () => {
      const fault = (await checkDefinitions(database, { newest })).findings.find(({ isBroken }) => isBroken);
      if (fault) throw new Error(`${fault.subject}: ${fault.problem}`);
    });
    await database.close();
    return { documents: (await examined()) - before, ms };
  };
  const tenth = await measure(INVOICES / 10, NEWEST_DOCUMENTS);
  const all = await measure(INVOICES / 10);
  const full = await measure(INVOICES, NEWEST_DOCUMENTS);
  const figure = (measured: string, { documents, ms }: typeof full): Figure => ({
    measure: `${measured}: documents read`,
    figure: `${whole(documents)} (${millis(ms)})`,
  });
  return [
    figure(`mango check, ${whole(INVOICES)} invoices`, full),
    figure("mango check, a tenth of the data", tenth),
    figure("mango check --all, a tenth of the data", all),
    atMost("mango check: documents read for ten times the data", full.documents / tenth.documents, 2, times),
  ];
}
