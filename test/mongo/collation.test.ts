import { beforeAll, expect, it } from "vitest";
import { collationProof } from "../../src/mongo/language/collation.js";
import { freshDb } from "../support/mongo.js";

const LOOSE = { collation: { locale: "en", strength: 1, numericOrdering: true, alternate: "shifted" } };
const regions = [
  "EMEA",
  "emea",
  "ÉMEA",
  "EMEA\n",
  "E.EA",
  "E-MEA",
  "07",
  "7",
  7,
  null,
  ["NA", "EMEA"],
  ["na"],
  [{ code: "NA" }],
  [{ code: "na" }],
];

let accounts;
beforeAll(async () => {
  accounts = (await freshDb({ accounts: regions.map((region, _id) => ({ _id, region })) })).collection(
    "accounts",
  );
});

it.each([
  { region: "EMEA" },
  { region: "E.EA" },
  { region: { $in: ["7", 7, null] } },
  { region: { $ne: "EMEA", $nin: ["07"], $exists: true } },
  { region: { $not: { $eq: "EMEA" } } },
  { region: { $all: ["NA", "EMEA"] } },
  { region: { $elemMatch: { code: "NA" } } },
  { region: { $elemMatch: { $in: ["NA"] } } },
  { $nor: [{ region: "emea" }, { $expr: { $gt: ["$_id", 5] } }] },
  { region: { $in: [...Array.from({ length: 5000 }, (_, n) => `region ${n}`), "EMEA"] } },
])("filter %# matches the same documents under any collation", async (filter) => {
  const plain = await accounts.distinct("_id", filter);
  expect(plain).not.toEqual([]);
  expect(await accounts.distinct("_id", collationProof(filter), LOOSE)).toEqual(plain);
});

it.each([{ region: { $gte: "E" } }, { region: ["NA"] }, { $expr: { $eq: ["$region", "EMEA"] } }])(
  "%j cannot be kept exact, and is refused",
  (filter) => {
    expect(() => collationProof(filter)).toThrow("Leave it out");
  },
);
