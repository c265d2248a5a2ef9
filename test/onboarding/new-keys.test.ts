import { expect, it } from "vitest";
import { YamlText } from "../../src/definitions/yaml-text.js";
import { checkDefinitions } from "../../src/onboarding/check-definitions.js";
import { metricsOn } from "../metrics/support.js";
import { freshDb } from "../support/mongo.js";

const month = new Date("2025-01-01");
const db = await freshDb({
  accounts: [1, 2].map((_id) => ({
    _id,
    name: `Firm ${_id}`,
    region: "EMEA",
    createdAt: month,
    isTest: _id === 2,
  })),
  invoices: [
    {
      account: 1,
      amount: 5,
      currency: "EUR",
      state: "cancelled",
      issuedAt: month,
      endsAt: null,
      sent: "25/01/2025",
    },
  ],
  rates: [{ code: "EUR", month, usd: 1.1 }],
  twice: [1.1, 1.2].map((usd) => ({ code: "EUR", month, usd })),
  targets: [{ region: "EMEA", area: "Europe", month, goal: 9 }],
});

const FILE = `collections:
  accounts:
    label: name
    link: https://crm.example/{_id}
    defaults:
      real: { filter: { isTest: { $ne: true } } }
    fields:
      billed: { rollup: { from: invoices, value: { $max: $issuedAt } } }
  invoices:
    segments:
      kept: { filter: { state: cancelled } }
    fields:
      account: { references: accounts }
      sent: { stored: { text: "%d/%m/%Y" } }
      currency: { as: rate, references: { collection: rates, field: code, asOf: { at: issuedAt, from: month } } }
  targets:
    fields:
      region: { sameAs: { collection: accounts, field: region } }
metrics:
  revenue: { collection: invoices, value: { $sum: { $multiply: [$amount, $rate.usd] } }, time: issuedAt, target: { metric: goal, per: month } }
  goal: { collection: targets, value: { $sum: $goal }, time: month }
  signups: { collection: accounts, value: { $sum: 1 }, time: createdAt }
  level: { collection: invoices, value: { $sum: 1 }, active: [issuedAt, endsAt] }
  each: { formula: revenue / signups, dimensions: [account.region] }
  earlier: { metric: revenue, filter: { account.region: EMEA }, offset: 1 year }
  high: { collection: invoices, percentile: { of: amount, p: 90 }, time: sent }
  latest: { collection: targets, value: { $sum: 1 }, snapshot: month }
  activation: { funnel: { of: accounts, steps: [signups, revenue] }, dimensions: [region] }
  staying: { retention: { of: accounts, cohort: signups, activity: revenue }, dimensions: [name] }
  change: { movements: { of: accounts, metric: level }, dimensions: [createdAt] }
`;

async function check(text) {
  const { findings } = await checkDefinitions(metricsOn(db, text).database, { newest: 100 });
  const file = new YamlText(text, "mango.yml");
  return findings.map(({ at, problem }) => `${file.lineOf(at)}: ${problem}`);
}

it("finds nothing in a file that uses every kind and key rightly", async () => {
  expect(await check(FILE)).toEqual([]);
});

/** The slips of a row do not hide each other, so one check finds them all. */
it.each([
  [
    [
      ["label: name", "label: nmae", /^3: .*Did you mean "name"/],
      ["{_id}", "{regoin}", /^4: .*Did you mean "region"/],
      ["$max: $issuedAt", "$max: $isuedAt", /^8: .*Did you mean "issuedAt"/],
      ["state: cancelled", "state: canceled", /^11: .*"cancelled"/],
      ["%d/%m/%Y", "%m/%d/%Y", /^14: .*sent/],
      ["field: region }", "field: name }", /^18: Only 0 of 1 sampled keys match/],
      ["$rate.usd", "$rate.us_d", /^20: .*Did you mean "usd"/],
      ["of: amount", "of: amuont", /^26: .*Did you mean "amount"/],
      ["snapshot: month", "snapshot: monht", /^27: .*Did you mean "month"/],
    ],
  ],
  [
    [
      ["[account.region]", "[account.regoin]", /^24: .*region/],
      ["account.region: EMEA", "account.regon: EMEA", /^25: .*region/],
      ["dimensions: [region]", "dimensions: [amount]", /^28: .*amount/],
      ["dimensions: [name]", "dimensions: [nmae]", /^29: .*"name"/],
      ["[createdAt] }", "[craetedAt] }", /^30: .*"createdAt"/],
    ],
  ],
  [
    [
      ["collection: rates", "collection: twice", /^15: 2 documents of twice are in force at once for "EUR"/],
      ["{ isTest:", "{ is_tset:", /^6: No figure.*isTest/],
      ["$sum: $goal", "$sum: $area", /^2[01]: No figure.*area/],
    ],
  ],
  [[["from: month", "from: mnoth", /^15: .*Did you mean "month"/]]],
])("gives each mistake its line, its cause and the nearest name: %#", async (slips) => {
  const findings = await check(
    slips.reduce((text, [right, wrong]) => text.replace(right, () => wrong), FILE),
  );
  for (const [, , finding] of slips) expect.soft(findings).toContainEqual(expect.stringMatching(finding));
});
