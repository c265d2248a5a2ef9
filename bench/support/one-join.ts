// One join across databases in a process of its own, so that loading the data does not count towards its memory.
import { MongoClient } from "mongodb";
import { aggregator, revenueByRegion } from "./company.js";
import { timed } from "./timing.js";

const [uri = "", accounts, invoices] = process.argv.slice(2);
const client = await MongoClient.connect(uri);
const aggregate = aggregator(client.db(accounts), { databases: { billing: client.db(invoices) } });
const peakMb = (): number => process.resourceUsage().maxRSS / 1024;

await aggregate("accounts", [
  { $limit: 1 },
  { $unionWith: { coll: "billing.invoices", pipeline: [{ $limit: 1 }] } },
]);
const beforeMb = peakMb();
const ms = await timed(() => aggregate("billing.invoices", revenueByRegion()));
console.log(JSON.stringify({ ms, beforeMb, peakMb: peakMb() }));
await client.close();
