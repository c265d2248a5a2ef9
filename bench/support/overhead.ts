import type { Document } from "mongodb";
import { fiveColumns } from "./dataset.js";
import { type Figure, ratio } from "./figures.js";
import type { Rig } from "./rig.js";
import { interleave, median, timed } from "./timing.js";

const BY_STATUS = [{ $group: { _id: "$status", orders: { $sum: 1 }, revenue: { $sum: "$total" } } }];

/** Times three queries through `run`, which gives a model's text for `run_mql` arguments, over the bare driver. */
export async function overDriver(rig: Rig, run: (request: Document) => Promise<string>): Promise<Figure[]> {
  const orders = rig.shop.collection("orders");
  const cases: [string, Document, number?][] = [
    ["`find` of 100 whole orders with its text", { operation: "find", limit: 100 }, 1.5],
    ["`find` of 100 orders x 5 columns with its text", fiveColumns(rig.dataset, 100), 1.5],
    ["`$group` with its text", { operation: "aggregate", pipeline: BY_STATUS }, 1.1],
  ];
  const figures: Figure[] = [];
  for (const [name, request, limit] of cases) {
    const { pipeline, projection, limit: rows } = request;
    const cursor = () =>
      pipeline ? orders.aggregate(pipeline) : orders.find({}, { projection, limit: rows });
    const { tool, driver } = await interleave(
      {
        tool: () => timed(() => run({ collection: "orders", ...request })),
        driver: () => timed(() => cursor().toArray()),
      },
      { rounds: 200, warmUp: 100 },
    );
    figures.push(ratio(`${name}, over the bare driver`, median(tool), median(driver), limit));
  }
  return figures;
}
