import { parseDefinitions } from "../../src/definitions/parse.js";
import { Database } from "../../src/mongo/database.js";
import { recordTools } from "../../src/records/tool.js";
import { ToolRegistry } from "../../src/tools/registry.js";
import { type Figure, ratio } from "../support/figures.js";
import type { Rig } from "../support/rig.js";
import { interleave, median, timed } from "../support/timing.js";

const ACCOUNTS = 300_000;
const TRADES = "Logistics Software Bakery Holdings Consulting Média Motors Textiles Energy Foods".split(" ");
/** A rare name, one with a slip, a short one, and one that begins like every label. */
const NAMES = ["Muller & Sohne", "Mueller & Söhne GmbH", "Acme", "Company 2bi"];

/** How long `find_record` takes for the slowest of a few names. */
export async function records(rig: Rig): Promise<Figure[]> {
  const db = rig.mongod.client.db("records");
  const accounts = db.collection<{ _id: number; name: string }>("accounts");
  const names = Array.from(
    { length: ACCOUNTS },
    (_, at) => `Company ${at.toString(36)} ${TRADES[at % 10]} Ltd`,
  );
  await accounts.insertMany([...names, "Müller & Söhne GmbH", "Acme"].map((name, _id) => ({ _id, name })));
  const database = new Database(db, {
    definitions: parseDefinitions("collections: { accounts: { label: name } }"),
  });
  rig.atEnd(() => database.close());
  const tools = new ToolRegistry().addMany(recordTools(database, []));
  const lookUp = (name: string) => async (): Promise<void> => {
    const { data, error } = await tools.execute("find_record", { name });
    if (!data?.matches.length) throw new Error(`${name}: ${error ?? "no match"}`);
  };
  const scan = (): Promise<unknown> => accounts.find({}, { projection: { name: 1 } }).toArray();
  const search = (): Promise<unknown> => accounts.find({ name: /muller & sohne/i }).toArray();
  const sides = [scan, search, ...NAMES.map(lookUp)].map((work, at) => [at, () => timed(work)]);
  const [base = 0, onServer = 0, ...times] = Object.values<number[]>(
    await interleave(Object.fromEntries(sides), { rounds: 3, warmUp: 1 }),
  ).map(median);
  const slowest = Math.max(...times);
  return [
    ratio("Finding a record among 300,000, over reading their labels", slowest, base, 2),
    ...NAMES.map((name, at) =>
      ratio(`Finding "${name}", over one pattern search on the server`, times[at] ?? 0, onServer),
    ),
  ];
}
