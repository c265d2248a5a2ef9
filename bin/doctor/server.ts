import type { Db, Document } from "mongodb";
import type { Finding } from "../../src/chat/port/platform.js";
import { serverCode } from "../../src/mongo/driver/failure.js";
import { isAtLeast } from "../../src/store/versions.js";
import { warning } from "./findings.js";

const NOTHING = { $match: { _id: { $in: [] } } };
const computing = (value: Document): Document => ({ $addFields: { value } });

/** What Mango's queries use beyond the basics, as a stage on the collection. */
const needs = (collection: string): Record<string, Document> => ({
  $facet: { $facet: { all: [NOTHING] } },
  $unionWith: { $unionWith: { coll: collection, pipeline: [NOTHING] } },
  $setWindowFields: { $setWindowFields: { output: { value: { $sum: 1 } } } },
  "$lookup with a pipeline": {
    $lookup: { from: collection, localField: "_id", foreignField: "_id", pipeline: [NOTHING], as: "value" },
  },
  $dateTrunc: computing({ $dateTrunc: { date: "$at", unit: "day" } }),
  $dateFromParts: computing({ $dateFromParts: { year: "$year" } }),
  $getField: computing({ $getField: "at" }),
  $isNumber: computing({ $isNumber: "$at" }),
});

/** Tries each feature on no documents, since DocumentDB and its like report a version of MongoDB that they fall short of. */
export async function checkFeatures(subject: string, db: Db, collection: string): Promise<Finding[]> {
  const [{ msg }, { version }] = await Promise.all([db.command({ hello: 1 }), db.command({ buildInfo: 1 })]);
  if (msg === "isdbgrid" && !isAtLeast(version, "5.1")) {
    const detail =
      "Sharded MongoDB 5.0 cannot join into a sharded collection, so references, defaults and row filters that lead to one fail.";
    return [warning(subject, detail, "Upgrade to 6.0 or later, or leave those collections unsharded.")];
  }
  const runs = (...stages: Document[]): Promise<boolean> =>
    db
      .collection(collection)
      .aggregate([NOTHING, ...stages], { maxTimeMS: 5000 })
      .toArray()
      .then(
        () => true,
        (error: unknown) => (serverCode(error) === undefined ? Promise.reject(error) : false),
      );
  // A collection that cannot be read says nothing about the server.
  if (!(await runs())) return [];
  const lacking: string[] = [];
  for (const [name, stage] of Object.entries(needs(collection))) if (!(await runs(stage))) lacking.push(name);
  if (lacking.length === 0) return [];
  const detail = `The server lacks ${lacking.join(", ")}. Metrics, joins and checks that need them fail.`;
  return [
    warning(
      subject,
      detail,
      "Use MongoDB 5.0 or later, or the newest engine of a look-alike such as DocumentDB.",
    ),
  ];
}

export function isAtlas(db: Db): boolean {
  const { srvHost, hosts } = db.client.options;
  return [srvHost, ...hosts.map(({ host }) => host)].some((host) => /\.mongodb(gov)?\.net$/.test(host ?? ""));
}
