import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Document } from "mongodb";
import { fiveColumns } from "../support/dataset.js";
import { type Figure, times, whole } from "../support/figures.js";
import { overDriver } from "../support/overhead.js";
import { installPeer, startPeer } from "../support/peer.js";
import { sizeOf } from "../support/requests.js";
import type { Rig } from "../support/rig.js";

/** The same sizes and queries, through MongoDB's MCP server. */
export async function peer(rig: Rig): Promise<Figure[]> {
  const folder = await mkdtemp(join(tmpdir(), "mango-peer-"));
  rig.atEnd(() => rm(folder, { recursive: true }));
  await installPeer(folder);
  const server = await startPeer(rig, folder);
  const run = ({ operation, ...input }: Document): Promise<string> => server.call(operation, input);

  const query = fiveColumns(rig.dataset, 100);
  const json = JSON.stringify(await rig.shop.collection("orders").find({}, query).toArray());
  const figures = [
    {
      measure: "first request, characters",
      figure: whole(sizeOf({ ...(await server.opening()), messages: [] })),
    },
    {
      measure: "100 rows x 5 columns as sent, over compact JSON",
      figure: times((await run(query)).length / json.length),
    },
    ...(await overDriver(rig, run)),
  ];
  return figures.map(({ measure, figure }) => ({ measure: `MCP server: ${measure}`, figure }));
}
