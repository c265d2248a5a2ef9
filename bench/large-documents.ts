// Peak memory of a find over 100 documents of 15 MB: npx tsx bench/large-documents.ts
import { execFileSync } from "node:child_process";
import { MongoClient } from "mongodb";
import { Database } from "../src/mongo/database.js";
import { mongoTools } from "../src/mongo/tools/tools.js";
import { ToolRegistry } from "../src/tools/registry.js";

const LIMIT_MB = 250;

async function measure(uri: string): Promise<void> {
  const client = await MongoClient.connect(uri);
  const tools = new ToolRegistry().addMany(mongoTools(new Database(client.db("large"))));
  const result = await tools.execute("run_mql", {
    operation: "find",
    collection: "files",
    show: { title: "Files" },
  });
  await client.close();
  if (!result.success) throw new Error(result.error);
  const peak = Math.round(process.resourceUsage().maxRSS / 1024);
  console.log(
    `${result.data.rows.length} row(s), truncated: ${result.data.truncated}, ${result.asText().length} characters for the model.`,
  );
  console.log(`Peak memory ${peak} MB; the limit is ${LIMIT_MB} MB.`);
  process.exitCode = peak < LIMIT_MB ? 0 : 1;
}

/** The query runs in a process of its own, so that loading the data does not count. */
async function loadAndMeasure(): Promise<void> {
  const { startMongod } = await import("./support/data.js");
  const mongod = await startMongod();
  try {
    const body = "x".repeat(15_000_000);
    for (let number = 0; number < 100; number++)
      await mongod.client.db("large").collection("files").insertOne({ number, body });
    execFileSync(process.execPath, [...process.execArgv, import.meta.filename, mongod.uri], {
      stdio: "inherit",
    });
  } finally {
    await mongod.stop();
  }
}

const uri = process.argv[2];
await (uri ? measure(uri) : loadAndMeasure());
