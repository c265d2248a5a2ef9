import { connect } from "../../src/store/connect.js";
import { openEmbedded } from "../../src/store/embedded.js";

// Stands in for a bot: owns the folder, writes, and on a signal writes once more before it closes.
const embedded = await openEmbedded(process.argv[3], { attach: false, say: console.error });
const client = await connect(embedded.uri, "URI");
const events = client.db("state").collection("events");
await events.insertOne({ name: "started" });

process.on("SIGINT", () => void drain());
console.log(embedded.uri);

async function drain() {
  await events.findOne({ $where: "sleep(300) || true" });
  await events.insertOne({ name: "drained" });
  await client.close();
  await embedded.close();
}
