import type { Db } from "mongodb";
import { says } from "../../test/support/model.js";
import { startSlack } from "../../test/support/slack.js";
import { atMost, type Figure, ratio, whole } from "../support/figures.js";
import { type ModelRequest, pathsIn, sizeOf } from "../support/requests.js";
import { ANSWER, answered, type Rig } from "../support/rig.js";
import { interleave, median } from "../support/timing.js";

const COLLECTIONS = 5_000;
const DOCUMENTS = 1_000_000;

interface Start {
  readyMs: number;
  /** From the start of the process, so that work which is put off until the first question counts too. */
  answeredMs: number;
  size: number;
}

/** A start on 5,000 collections, and on a million orders, over a start on the shop. */
export async function largeDatabase(rig: Rig): Promise<Figure[]> {
  await addTenants(rig.shop, rig.mongod.client.db("wide"));
  const deep = rig.mongod.client.db("deep");
  await rig.dataset.load(deep);
  await multiplyOrders(deep);
  // Or the server would still be writing all this out during the starts.
  await deep.admin().command({ fsync: 1 });

  const slack = await rig.chat(startSlack);
  rig.model.always(says(ANSWER));
  async function start(data: string, question: string, needs: string): Promise<Start> {
    const bot = await rig.bot([slack], { data });
    await answered(slack.ask(question));
    const answeredMs = performance.now() - bot.startedAt;
    await bot.stop();
    const [first] = rig.takeRequests() as [ModelRequest];
    if (!pathsIn(first, needs)) throw new Error(`The first request has no schema of ${needs}.`);
    return { readyMs: bot.readyMs, answeredMs, size: sizeOf(first) };
  }
  const { shop, ...large } = await interleave(
    {
      shop: () => start("shop", "How many orders are there?", "orders"),
      "5,000 collections": () => start("wide", "How many orders does tenant 317 have?", "tenant_317_orders"),
      "A million orders": () => start("deep", "How many orders are there?", "orders"),
    },
    { rounds: 5, warmUp: 1 },
  );

  return Object.entries(large).flatMap(([name, starts]) => {
    const overShop = (what: string, key: keyof Start): Figure => {
      const middle = (some: Start[]): number => median(some.map((each) => each[key]));
      return ratio(`${name}: ${what}, over the shop`, middle(starts), middle(shop), 2);
    };
    return [
      atMost(
        `${name}: first request, characters`,
        Math.max(...starts.map(({ size }) => size)),
        30_000,
        whole,
      ),
      overShop("time until ready", "readyMs"),
      overShop("time until a first answer", "answeredMs"),
    ];
  });
}

/** Gives each tenant the first documents of every collection of the shop. */
async function addTenants(shop: Db, wide: Db): Promise<void> {
  const collections = await shop.collections();
  const copies = collections.map(async (collection) => {
    const documents = await collection.find().limit(20).toArray();
    for (let tenant = 1; tenant <= COLLECTIONS / collections.length; tenant++) {
      await wide.collection(`tenant_${tenant}_${collection.collectionName}`).insertMany(documents);
    }
  });
  await Promise.all(copies);
}

async function multiplyOrders(db: Db): Promise<void> {
  const orders = db.collection("orders");
  const copies = Math.ceil(DOCUMENTS / (await orders.countDocuments()));
  const pipeline = [
    { $set: { copy: { $range: [0, copies] } } },
    { $unwind: "$copy" },
    { $unset: ["_id", "copy"] },
    { $limit: DOCUMENTS },
    { $out: "orders" },
  ];
  await orders.aggregate(pipeline).toArray();
}
