import { deepStrictEqual } from "node:assert";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Document } from "mongodb";
import { aggregator, loadAccounts, loadInvoices } from "../support/company.js";
import { type Figure, ratio } from "../support/figures.js";
import type { Rig } from "../support/rig.js";
import { interleave, median, timed } from "../support/timing.js";

const ACCOUNTS = 1000;
const DEFAULTS = `
collections:
  accounts:
    defaults:
      real: { filter: { isTest: { $ne: true } } }
  invoices:
    defaults:
      issued: { filter: { state: { $ne: void } } }
`;
const INHERIT = `${DEFAULTS}    fields:
      accountId: { references: accounts, inherit: true }
`;
const BY_METHOD = [{ $group: { _id: "$method", cents: { $sum: "$cents" } } }, { $sort: { _id: 1 } }];
/** An indexed fifth of the invoices. */
const RECENT = { issuedAt: { $gte: new Date(1.7e12 + 80_000 * 1e5) } };

/** A query under defaults, against the same one written out by hand and sent through the bare driver. */
export async function defaults(rig: Rig): Promise<Figure[]> {
  const db = rig.mongod.client.db("company");
  await loadAccounts(db, ACCOUNTS);
  await loadInvoices(db, 100_000, ACCOUNTS);
  await db.collection("invoices").createIndex({ issuedAt: 1 });
  const folder = await mkdtemp(join(tmpdir(), "mango-defaults-"));
  rig.atEnd(() => rm(folder, { recursive: true }));

  const issued = { state: { $ne: "void" } };
  // The hand-written query is given its list of test accounts for nothing.
  const ofRealAccounts = {
    accountId: { $nin: await db.collection("accounts").distinct("_id", { isTest: true }) },
  };
  const cases: [name: string, file: string, filter: Document, written: Document, limit: number][] = [
    ["`$group` under a default", DEFAULTS, {}, issued, 1.1],
    ["`$group` of an indexed range under a default", DEFAULTS, RECENT, issued, 1.1],
    ["`$group` under an inherited default", INHERIT, {}, { ...issued, ...ofRealAccounts }, 1.5],
    [
      "`$group` of an indexed range under an inherited default",
      INHERIT,
      RECENT,
      { ...issued, ...ofRealAccounts },
      1.5,
    ],
  ];
  const figures: Figure[] = [];
  for (const [name, file, filter, written, limit] of cases) {
    const definitionsFile = join(folder, "mango.yml");
    await writeFile(definitionsFile, file);
    const aggregate = aggregator(db, { definitionsFile });
    const defined = () => aggregate("invoices", [{ $match: filter }, ...BY_METHOD]);
    const byHand = () =>
      db
        .collection("invoices")
        .aggregate([{ $match: { ...filter, ...written } }, ...BY_METHOD])
        .toArray();
    deepStrictEqual(await defined(), await byHand());
    const { tool, driver } = await interleave(
      { tool: () => timed(defined), driver: () => timed(byHand) },
      { rounds: 30, warmUp: 10 },
    );
    figures.push(ratio(`${name}, over the same written by hand`, median(tool), median(driver), limit));
  }
  return figures;
}
