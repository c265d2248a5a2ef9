import { expect, it } from "vitest";
import { parseDefinitions } from "../../src/definitions/parse.js";
import { meaningOf } from "../../src/memory/meaning.js";
import { upgradedLesson } from "../../src/memory/upgrades.js";

const FILE = `
calendar: { yearStarts: 4, weekStarts: sunday }
collections:
  accounts:
    label: name
    defaults: { real: { description: No tests, filter: { isTest: { $ne: true }, isDemo: false } } }
    segments: { large: { filter: { seats: { $gte: 50 } } } }
    fields:
      tier: { values: { 1: free, 2: pro } }
      firstPaidAt: { rollup: { from: invoices, filter: { state: paid }, value: { $min: $issuedAt } } }
  invoices:
    fields:
      accountId: { references: accounts, as: account, inherit: true }
      currency: { as: rate, references: { collection: rates, field: code, asOf: { at: issuedAt, from: month } } }
      issuedAt: { stored: unix_seconds }
      fee: { currency: USD }
      net: { expression: { $subtract: [$amount, $fee] } }
  targets:
    fields: { region: { sameAs: { collection: accounts, field: region } } }
  subscriptions:
    fields: { owner: { references: accounts } }
metrics:
  revenue: { collection: invoices, value: { $sum: { $multiply: [$net, $rate.usd] } }, time: issuedAt, format: USD,
             dimensions: [state], target: { metric: goal, per: month } }
  goal: { collection: targets, value: { $sum: $planned }, time: startsOn }
  signups: { collection: accounts, distinct: email, time: createdAt }
  MRR: { collection: subscriptions, value: { $sum: $mrr }, active: [startedAt, endedAt] }
  slow: { collection: tickets, percentile: { of: wait, p: 90 }, unwind: replies }
  stock: { collection: counts, value: { $sum: $onHand }, snapshot: countedOn }
  yield: { formula: revenue / signups * 100 }
  earlier: { metric: revenue, filter: { state: open }, offset: 1 month, window: 28 days }
  opening: { metric: MRR, at: start }
  activation: { funnel: { of: accounts, steps: [signups, revenue], within: 14 days } }
  stickiness: { retention: { of: accounts, cohort: signups, activity: revenue } }
  moves: { movements: { of: accounts, metric: MRR } }
`;

const callsOf = (input) => [{ tool: "any", input: JSON.stringify(input) }];
const meaning = (input, file = FILE) => meaningOf(callsOf(input), parseDefinitions(file));
const metric = (name, rest = {}) => ({ metrics: [name], ...rest });
const count = (collection, filter = {}) => ({ operation: "count", collection, filter });

// Each row: a call, an edit that changes what it means, and its hash. A hash that moves takes every such badge away.
const CASES = [
  [metric("revenue"), "$amount", "$gross", "b32f816c89d447fd"],
  [metric("revenue"), "from: month", "from: day", "b32f816c89d447fd"],
  [metric("revenue"), "currency: USD", "currency: EUR", "b32f816c89d447fd"],
  [metric("revenue"), "unix_seconds", "unix_ms", "b32f816c89d447fd"],
  [metric("revenue"), "inherit: true", "inherit: false", "b32f816c89d447fd"],
  [metric("revenue", { period: "this year" }), "yearStarts: 4", "yearStarts: 5", "1a2eb4c7559df998"],
  [metric("revenue", { grain: "week" }), "sunday", "monday", "cdab0e15906bd45b"],
  [metric("revenue.attainment"), "per: month", "per: year", "4daed8ccc439ca7f"],
  [metric("goal", { by: ["region"] }), "field: region", "field: area", "6c6a18af2fa68aea"],
  [metric("signups"), "distinct: email", "distinct: phone", "8cdda14c1dc31143"],
  [metric("slow"), "p: 90", "p: 95", "9c43d22da3b24ee4"],
  [metric("stock"), "countedOn", "seenOn", "e03e15749adc68a7"],
  [metric("yield"), "* 100", "* 10", "65f78e50d3a357b7"],
  [metric("earlier"), "28 days", "month", "07bc4f09114a5e02"],
  [metric("opening"), "endedAt", "closedAt", "27a7330ca35b11c0"],
  [metric("activation"), "14 days", "7 days", "09842ce3009379d1"],
  [metric("stickiness"), "activity: revenue", "activity: signups", "622897b3c7506277"],
  [{ metric: "moves", period: "2026-01" }, "owner:", "payer:", "628f02f0ddc69279"],
  [count("accounts", { $segment: "large" }), "50", "60", "b37fde154081e1f0"],
  [count("accounts", { tier: "Pro" }), "2: pro", "3: pro", "75b4add0b85a9db5"],
  [count("accounts", { firstPaidAt: null }), "state: paid", "state: sent", "a934ec229b851c14"],
  [count("invoices"), "$ne: true", "$exists: false", "6f5e0305df5810b9"],
] as const;

it.each(CASES)("pins the meaning of %j, which rests on %s", (input, from, to, hash) => {
  expect(meaning(input)).toBe(hash);
  expect(meaning(input, FILE.replace(from, to))).not.toBe(hash);
});

it.each([
  ["No tests", "Only customers"],
  ["real:", "live:"],
  ["isTest: { $ne: true }, isDemo: false", "isDemo: false, isTest: { $ne: true }"],
  ["label: name", "label: title"],
  ["dimensions: [state]", "synonyms: [turnover]"],
  ["per: month", "per: year"],
  ["$gte: 50", "$gte: 60"],
  ["yearStarts: 4", "yearStarts: 5"],
  [/signups/g, "joiners"],
])("keeps a meaning when %s becomes %s", (from, to) => {
  expect(meaning(metric("yield"), FILE.replace(from, to))).toBe(meaning(metric("yield")));
});

it("gives no meaning to a query that rests on no definition", () => {
  expect(meaning(count("tickets"))).toBeUndefined();
  expect(meaning({ ...count("invoices"), ignore_defaults: ["real"] })).toBeUndefined();
});

it("gives an old approval no badge for a default that came after it", () => {
  const upgraded = (input) =>
    upgradedLesson({ question: "How many?", calls: callsOf(input) } as any, parseDefinitions(FILE)).meaning;
  const dated = { ...count("invoices", { issuedAt: null }), ignore_defaults: ["real"] };
  expect(upgraded(count("accounts"))).toBeUndefined();
  expect(meaning(dated)).toBeDefined();
  expect(upgraded(dated)).toBe(meaning(dated));
});
