import { resultsOf } from "../../test/support/model.js";
import { startSlack } from "../../test/support/slack.js";
import { fiveColumns } from "../support/dataset.js";
import { atLeast, atMost, type Figure, times, whole } from "../support/figures.js";
import { type ModelRequest, pathsIn, sizeOf } from "../support/requests.js";
import { answered, type Rig } from "../support/rig.js";

const TEN_METRICS = JSON.stringify({
  metrics: Object.fromEntries(
    ["pending", "processing", "shipped", "delivered", "cancelled"]
      .flatMap((status) => [
        {
          name: `${status}_orders`,
          status,
          value: { $sum: 1 },
          description: `How many orders are ${status}.`,
        },
        {
          name: `${status}_revenue`,
          status,
          value: { $sum: "$total" },
          description: `The totals of ${status} orders.`,
        },
      ])
      .map(({ name, status, ...metric }) => [
        name,
        { ...metric, collection: "orders", filter: { status }, dimensions: ["status"] },
      ]),
  ),
});

/** The size of what the model reads: the first request, and a result of 100 rows. */
export async function firstRequest(rig: Rig): Promise<Figure[]> {
  const query = fiveColumns(rig.dataset, 100);
  rig.answerWith(query);
  // Credentials are hidden by default, and would count as missing paths.
  const mango = await rig.library({}, { secrets: false });
  await answered(mango.ask("List 100 orders."));
  const [first, second] = rig.takeRequests() as [ModelRequest, ModelRequest];

  const collections = await rig.shop.collections();
  const missing: string[] = [];
  let stored = 0;
  for (const collection of collections) {
    const paths = new Set((await collection.find().toArray()).flatMap((document) => leafPaths(document)));
    const sent = pathsIn(first, collection.collectionName) ?? [];
    stored += paths.size;
    for (const path of paths) if (!sent.includes(path)) missing.push(`${collection.collectionName}.${path}`);
  }

  const rows = await rig.shop.collection("orders").find({}, query).toArray();
  const text: string = resultsOf(second)[0].content;
  if (!text.startsWith("100 rows\n")) throw new Error(`Not all rows were sent: ${text.slice(0, 100)}`);
  const plain = await requestsInSlack(rig);
  const defined = await requestsInSlack(rig, TEN_METRICS);
  const coverage = missing.length > 0 ? `without ${missing.join(", ")}` : `${collections.length} collections`;
  return [
    atMost("First request in Slack, characters", sizeOf(plain[0] as ModelRequest), 13_000, whole),
    atMost("The same with ten metrics", sizeOf(defined[0] as ModelRequest), 17_000, whole),
    atMost("Model calls with ten metrics", defined.length, 2, whole),
    atLeast("Stored paths in the first request", stored - missing.length, stored, whole, coverage),
    atMost(
      "100 rows x 5 columns as sent, over compact JSON",
      text.length / JSON.stringify(rows).length,
      0.55,
      times,
    ),
  ];
}

/** A chat is offered every tool, and the library all but the one that proposes a schedule. */
async function requestsInSlack(rig: Rig, definitions?: string): Promise<ModelRequest[]> {
  const slack = await rig.chat(startSlack);
  const bot = await rig.bot([slack], { definitions });
  await answered(slack.ask("List 100 orders."));
  await bot.stop();
  return rig.takeRequests();
}

function leafPaths(value: unknown, path: string[] = []): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => leafPaths(item, path));
  if (value === null) return [];
  if (value?.constructor !== Object) return [path.join(".")];
  return Object.entries(value as object).flatMap(([key, item]) => leafPaths(item, [...path, key]));
}
