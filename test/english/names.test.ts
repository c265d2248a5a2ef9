import { expect, it } from "vitest";
import { inWords, wordsOf } from "../../src/english/names.js";

it.each([
  ["totalCents", "total cents", "total cents"],
  ["revenue_per_payer", "revenue per payer", "revenue per payer"],
  ["newMRR", "new mrr", "new MRR"],
  ["B2B_revenue", "b2 b revenue", "B2B revenue"],
  ["account.größe", "account größe", "account größe"],
])("%s is split into %j and read as %j", (name, words, read) => {
  expect([wordsOf(name).join(" "), inWords(name)]).toEqual([words, read]);
});

it("keeps the plural of an acronym whole", () => expect(wordsOf("userIDs")).toEqual(["user", "ids"]));
