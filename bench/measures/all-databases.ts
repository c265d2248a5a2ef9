import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { says } from "../../test/support/model.js";
import { loadFolder } from "../support/data.js";
import { collectionsOf, questionsIn } from "../support/dataset.js";
import { atLeast, atMost, type Figure, percent, whole } from "../support/figures.js";
import { type ModelRequest, pathsIn, sizeOf } from "../support/requests.js";
import { ANSWER, answered, type Rig } from "../support/rig.js";
import { median } from "../support/timing.js";

/** With every collection of the data folder in one database, whether the first request has the right schemas. */
export async function allDatabases(rig: Rig): Promise<Figure[]> {
  const measure = "All databases in one: questions given every schema that they need";
  const { folder } = rig.dataset;
  if (!folder) return [{ measure, figure: "needs a data folder" }];
  const all = rig.mongod.client.db("all");
  for (const name of await readdir(join(folder, "dbs")))
    await loadFolder(all, join(folder, "dbs", name), `${name}_`);

  const mango = await rig.library({ data: all.databaseName });
  rig.model.always(says(ANSWER));
  const sizes: number[] = [];
  let covered = 0;
  for (const { db, question, request } of await questionsIn(folder)) {
    await answered(mango.ask(question));
    const [first] = rig.takeRequests() as [ModelRequest];
    sizes.push(sizeOf(first));
    if (collectionsOf(request).every((name) => pathsIn(first, `${db}_${name}`))) covered++;
  }
  const extent = `${whole(sizes.length)} questions, ${(await all.collections()).length} collections`;
  const usual = `median ${whole(median(sizes))}`;
  return [
    atLeast(measure, covered / sizes.length, 0.9, percent, extent),
    atMost(
      "All databases in one: largest first request, characters",
      Math.max(...sizes),
      30_000,
      whole,
      usual,
    ),
  ];
}
