import { deepStrictEqual } from "node:assert";
import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { aggregator, loadAccounts, loadInvoices, revenueByRegion } from "../support/company.js";
import { type Figure, millis, ratio, whole } from "../support/figures.js";
import type { Rig } from "../support/rig.js";
import { interleave, median, timed } from "../support/timing.js";

const INVOICES = 100_000;
const ONE_JOIN = fileURLToPath(new URL("../support/one-join.ts", import.meta.url));

/** A join across databases, its fetch included, against the server's own join within one. */
export async function joins(rig: Rig): Promise<Figure[]> {
  const { client, uri } = rig.mongod;
  const figures: Figure[] = [];
  for (const [accounts, limit] of [
    [1000, 0.3],
    [50_000, 1],
  ] as const) {
    const open = (name: string) => client.db(`${name}_${accounts}`);
    const [app, billing, large] = [open("app"), open("billing"), open("large")];
    await loadAccounts(app, accounts);
    for (const db of [app, billing]) await loadInvoices(db, INVOICES, accounts);
    const aggregate = aggregator(app, { databases: { billing } });
    const across = () => aggregate("billing.invoices", revenueByRegion());
    const within = () => app.collection("invoices").aggregate(revenueByRegion()).toArray();
    deepStrictEqual(await across(), await within());
    const { tool, server } = await interleave(
      { tool: () => timed(across), server: () => timed(within) },
      { rounds: 3, warmUp: 0 },
    );
    const name = (invoices: number): string =>
      `${whole(invoices)} invoices by a field of ${whole(accounts)} accounts in another database`;
    figures.push(
      ratio(`${name(INVOICES)}, over the server's own \`$lookup\``, median(tool), median(server), limit),
    );

    await loadInvoices(large, INVOICES * 10, accounts);
    const args = [...process.execArgv, ONE_JOIN, uri, app.databaseName, large.databaseName];
    const { ms, beforeMb, peakMb } = JSON.parse((await promisify(execFile)(process.execPath, args)).stdout);
    const figure = `${millis(ms)}; Mango's memory peaks at ${whole(peakMb)} MB, from ${whole(beforeMb)} MB`;
    figures.push({ measure: name(INVOICES * 10), figure });
  }
  return figures;
}
